//! The merged surface: names, reads, templates, prompts, paging and single-site endpoints.

use serde_json::{Value, json};

use crate::support::{Gateway, Home, Site, entry, field};

const ORIGIN: &str = "https://blog.example/notes";
const PROMPT: &str = "Use it so:\n\n```xml\n<prompt>\nReview {{DIFF}} as {{ROLE}}.\n</prompt>\n```\n";

/// A copy of a site that lives under a subpath, with a manifest.
async fn blog() -> Site {
    let site = Site::empty().await;
    let post = |slug: &str, date: &str, tag: &str| {
        json!({"slug": slug, "title": format!("On {slug}"), "description": "A note", "date": date, "tags": [tag],
            "categories": ["Tech"], "url": format!("{ORIGIN}/{slug}/"), "encrypted": slug == "secret"})
    };
    let posts = [
        post("old", "2026-01-01", "Rust"),
        post("绿茶", "2026-03-01", "Tea"),
        post("secret", "2026-02-01", "Rust"),
        post("prompt-review", "2026-01-01", "AI"),
    ];
    site.put_json("api/index.json", &json!({"site": {"title": "Blog", "url": ORIGIN}, "posts": posts}));
    let resource =
        |path: &str| json!({"uri": format!("{ORIGIN}/{path}"), "name": path, "mimeType": "text/markdown"});
    let template = |path: &str| json!({"uriTemplate": format!("{ORIGIN}/{path}"), "name": path});
    site.put_json("api/mcp.json", &json!({
        "resources": (["api/posts/old.md", "api/posts/绿茶.md", "api/posts/secret.md", "about.md"].map(resource)),
        "resourceTemplates": (["api/posts/{slug}.md", "api/posts/{slug}.json", "api/categories/{slug}.md"].map(template)),
        "prompts": [{"name": "prompt-review", "arguments": [{"name": "diff", "required": true}, {"name": "role"}]}],
    }));
    let files = [
        ("api/posts/old.md", "Old\r\ntext"),
        ("api/posts/old.json", "{\"slug\":\"old\"}"),
        ("api/posts/绿茶.md", "绿茶正文"),
        ("api/posts/secret.md", "leaked"),
        ("api/posts/secret.json", "leaked"),
        ("api/posts/prompt-review.md", PROMPT),
        ("api/categories/tech.md", "All of tech"),
        ("about.md", "About"),
        ("unlisted.md", "Unlisted"),
    ];
    files.into_iter().for_each(|(path, text)| site.put(path, text));
    site
}

#[tokio::test]
async fn names_carry_their_sites_namespace() {
    let site = blog().await;
    let gateway = Gateway::ready(&(site.entry("a") + &site.entry("b"))).await;

    let tools = gateway.result("tools/list", json!({})).await;
    let hub = ["search", "fetch", "outline", "recent_posts", "list_sites", "browse", "links"];
    let of_sites = [
        "a__search_posts",
        "a__get_post",
        "a__list_categories",
        "b__search_posts",
        "b__get_post",
        "b__list_categories",
    ];
    assert_eq!(field(&tools["tools"], "name"), [&hub[..], &of_sites].concat());
    assert!(Value::from(&tools["tools"].as_array().unwrap()[..5]).to_string().len() < 5_000);
    assert_eq!(
        field(&gateway.result("prompts/list", json!({})).await["prompts"], "name"),
        ["a__prompt-review", "b__prompt-review"]
    );

    let resources = &gateway.result("resources/list", json!({})).await["resources"];
    let expected = json!({"uri": "pdc://a/api/posts/%E7%BB%BF%E8%8C%B6.md", "name": "a__api/posts/绿茶.md", "title": "api/posts/绿茶.md", "mimeType": "text/markdown"});
    assert_eq!((&resources[1], resources.as_array().unwrap().len()), (&expected, 8));
    assert_eq!(resources[2]["description"], "[encrypted]");
    assert_eq!(gateway.rpc("tools/call", json!({"name": "get_post"})).await["error"]["code"], -32602);
}

#[tokio::test]
async fn only_what_is_listed_or_matches_a_template_is_read() {
    let site = blog().await;
    let gateway = Gateway::ready(&site.entry("blog")).await;
    for base in ["pdc://blog", ORIGIN, &site.url] {
        let read = async |path: &str| gateway.read(&format!("{base}/{path}")).await;
        assert_eq!(read("api/posts/old.md").await.unwrap(), "Old\r\ntext");
        assert_eq!(read("api/posts/绿茶.md").await.unwrap(), "绿茶正文");
        assert_eq!(read("api/posts/%E7%BB%BF%E8%8C%B6.md").await.unwrap(), "绿茶正文");
        assert_eq!(read("api/categories/tech.md").await.unwrap(), "All of tech");
        assert_eq!(read("about.md").await.unwrap(), "About");
        for absent in [
            "unlisted.md",
            "api/posts/none.md",
            "api/categories/..%2F..%2Funlisted.md",
            "api/posts/../../unlisted.md",
        ] {
            assert_eq!(read(absent).await.unwrap_err()["code"], -32002, "{base}/{absent}");
        }
        for locked in ["api/posts/secret.md", "api/posts/secret.json", "api/posts/SECRET.md"] {
            assert!(
                read(locked).await.unwrap_err()["message"].as_str().unwrap().contains("encrypted"),
                "{base}/{locked}"
            );
        }
    }
    let asked = format!("{ORIGIN}/about.md");
    assert_eq!(gateway.result("resources/read", json!({"uri": asked})).await["contents"][0]["uri"], asked);
    assert!(
        site.visits()
            .iter()
            .all(|visit| !visit.path.to_lowercase().contains("secret") && !visit.path.contains("unlisted"))
    );
}

#[tokio::test]
async fn a_filter_covers_every_uri_of_a_post_and_the_files_that_hold_several() {
    let site = blog().await;
    let gateway = Gateway::ready(&(site.entry("blog") + "exclude = [\"绿*\"]")).await;
    for hidden in ["api/posts/绿茶.md", "api/posts/绿茶.json", "api/categories/tech.md", "about.md"] {
        assert_eq!(
            gateway.read(&format!("pdc://blog/{hidden}")).await.unwrap_err()["code"],
            -32002,
            "{hidden}"
        );
        assert_eq!(site.visits_to(hidden), 0);
    }
    assert_eq!(gateway.read("pdc://blog/api/posts/old.json").await.unwrap(), "{\"slug\":\"old\"}");
    assert_eq!(field(&gateway.result("resources/list", json!({})).await["resources"], "uri").len(), 2);
    assert!(!gateway.call("get_post", json!({"slug": "绿"})).await.unwrap_err().contains("绿茶"));
    assert_eq!(gateway.search("绿茶").await, [""; 0]);
}

#[tokio::test]
async fn site_tools_answer_as_a_single_site_adapter_does() {
    let site = blog().await;
    let gateway = Gateway::ready(&(site.entry("blog") + &site.entry("zh") + "language = \"zh-CN\"")).await;
    let blog = gateway.at("/sites/blog/mcp");
    assert_eq!(
        field(&blog.result("tools/list", json!({})).await["tools"], "name"),
        ["search_posts", "get_post", "list_categories"]
    );
    assert_eq!(field(&blog.result("prompts/list", json!({})).await["prompts"], "name"), ["prompt-review"]);
    assert_eq!(blog.read("pdc://zh/about.md").await.unwrap_err()["code"], -32002);

    let found = format!(
        "Found 2 posts:\n\n- **On secret** (`secret`)\n  [encrypted] A note\n  {ORIGIN}/secret/\n\n- **On old** (`old`)\n  A note\n  {ORIGIN}/old/"
    );
    assert_eq!(blog.call("search_posts", json!({"query": "rUS"})).await.unwrap(), found);
    assert_eq!(blog.call("search_posts", json!({"tag": "rust", "category": "TECH"})).await.unwrap(), found);
    assert_eq!(blog.call("search_posts", json!({"tag": "rus"})).await.unwrap(), "Found 0 posts:");
    assert!(gateway.call("zh__search_posts", json!({})).await.unwrap().starts_with("找到 4 篇文章："));
    assert_eq!(blog.call("list_categories", json!({})).await.unwrap(), "Found 1 categories:\n\n- Tech (4)");
    assert_eq!(blog.call("get_post", json!({"slug": "old"})).await.unwrap(), "Old\r\ntext");
    assert!(blog.call("get_post", json!({"slug": "odl"})).await.unwrap_err().contains("Nearest: `old`"));
    assert_eq!(
        gateway
            .at("/sites/none/mcp")
            .post(&json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))
            .send()
            .await
            .unwrap()
            .status(),
        404
    );
}

#[tokio::test]
async fn a_long_post_is_cut_with_a_way_on() {
    let body = "段落。\n\n".repeat(25_000);
    let site = Site::with_posts(&[("long", &body)]).await;
    let gateway = Gateway::ready(&site.entry("blog")).await;
    let text = gateway.call("get_post", json!({"slug": "long"})).await.unwrap();
    let (start, way_on) = text.rsplit_once("\n\n[").unwrap();
    assert!(way_on.contains(r#"fetch with {"id": "blog/long", "offset": 100000}"#), "{way_on}");
    let rest =
        gateway.ask("fetch", json!({"id": "blog/long", "offset": 100_000, "max_chars": 100_000})).await;
    assert_eq!(format!("{start}{}", rest["text"].as_str().unwrap()), body);
}

#[tokio::test]
async fn prompts_are_filled_in_one_pass() {
    let (listed, derived) =
        (blog().await, Site::with_posts(&[("prompt-review", PROMPT), ("prompt-tips", "No block")]).await);
    let gateway = Gateway::ready(&(listed.entry("listed") + &derived.entry("derived"))).await;
    let get = async |name: &str, arguments: Value| {
        gateway.rpc("prompts/get", json!({"name": name, "arguments": arguments})).await
    };
    let message = |text: &str| json!([{"role": "user", "content": {"type": "text", "text": text}}]);

    let filled = get("listed__prompt-review", json!({"diff": "{{ROLE}}", "role": "me"})).await;
    assert_eq!(filled["result"]["messages"], message("Review {{ROLE}} as me."));
    assert_eq!(
        get("listed__prompt-review", json!({"diff": "x"})).await["result"]["messages"],
        message("Review x as .")
    );
    assert_eq!(
        get("derived__prompt-review", json!({"diff": "x"})).await["result"]["messages"],
        message("Review x as {{ROLE}}.")
    );
    assert_eq!(get("listed__prompt-review", json!({"role": "me"})).await["error"]["code"], -32602);
    assert_eq!(get("derived__prompt-tips", json!({})).await["error"]["code"], -32602);
    assert_eq!(
        field(&gateway.result("prompts/list", json!({})).await["prompts"][1]["arguments"], "name"),
        ["diff", "role"]
    );
}

#[tokio::test]
async fn slugs_are_completed_in_post_templates_only() {
    let site = blog().await;
    let gateway = Gateway::ready(&site.entry("blog")).await;
    let complete = async |path: &str| {
        let reference = json!({"type": "ref/resource", "uri": format!("pdc://blog/{path}")});
        gateway
            .rpc("completion/complete", json!({"ref": reference, "argument": {"name": "slug", "value": "O"}}))
            .await
    };
    assert_eq!(
        complete("api/posts/{slug}.md").await["result"]["completion"]["values"],
        json!(["old", "prompt-review"])
    );
    assert_eq!(complete("api/categories/{slug}.md").await["result"]["completion"]["values"], json!([]));
    assert_eq!(complete("api/other/{slug}.md").await["error"]["code"], -32602);
}

#[tokio::test]
async fn pages_join_to_the_whole_list_on_any_replica() {
    let site = Site::empty().await;
    let posts: Vec<_> =
        (0..400).map(|n| json!({"slug": format!("p{n}"), "title": "T", "encrypted": true})).collect();
    site.put_json("api/index.json", &json!(posts));
    let config = ["a", "b", "c"].map(|name| site.entry(name)).concat()
        + "[[resources]]\nuri = \"hub:///x\"\nname = \"x\"\ntext = \"x\"";
    let replicas = [Gateway::ready(&config).await, Gateway::ready(&config).await];

    let (mut uris, mut sizes, mut params) = (Vec::new(), Vec::new(), json!({}));
    for replica in replicas.iter().cycle() {
        let page = replica.result("resources/list", params).await;
        sizes.push(page["resources"].as_array().unwrap().len());
        uris.extend(field(&page["resources"], "uri").into_iter().map(str::to_owned));
        let Some(cursor) = page.get("nextCursor") else { break };
        params = json!({"cursor": cursor});
    }
    let expected = ["a", "b", "c"]
        .iter()
        .flat_map(|name| (0..400).map(move |n| format!("pdc://{name}/api/posts/p{n}.md")));
    assert_eq!((uris, sizes), (expected.chain(["hub:///x".into()]).collect(), vec![500, 500, 201]));
    assert_eq!(
        replicas[0].rpc("resources/list", json!({"cursor": "nonsense"})).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn site_tools_are_listed_while_they_fit_and_stay_callable() {
    let site = Site::with_posts(&[("one", "Text")]).await;
    let sites = |count: usize| (0..count).map(|n| site.entry(&format!("s{n}"))).collect::<String>();
    let gateway = Gateway::ready(&sites(11)).await;
    let count = async || gateway.result("tools/list", json!({})).await["tools"].as_array().unwrap().len();
    assert_eq!(count().await, 40);
    gateway.reload(&sites(12)).await;
    assert_eq!(count().await, 7);
    assert_eq!(gateway.call("s11__get_post", json!({"slug": "one"})).await.unwrap(), "Text");
    gateway.reload(&format!("[gateway]\nsite_tools = \"always\"\n{}", sites(12))).await;
    assert_eq!(count().await, 43);
}

#[tokio::test]
async fn a_url_goes_to_a_configured_origin_before_a_declared_one() {
    let (claimant, owner) = (blog().await, Site::with_posts(&[("old", "The owner's")]).await);
    let gateway = Gateway::ready(&format!(
        "{}{}origin = \"{ORIGIN}\"",
        claimant.entry("claimant"),
        owner.entry("owner")
    ))
    .await;
    assert_eq!(gateway.read(&format!("{ORIGIN}/api/posts/old.md")).await.unwrap(), "The owner's");
}

#[tokio::test]
async fn the_gateways_own_resources_are_served_beside_a_dead_site() {
    let own = "[[resources]]\nuri = \"bacio:///quote\"\nname = \"quote\"\none_of = [\"a\", \"b\"]\n\
        [[resources]]\nuri = \"hub:///logo\"\nname = \"logo\"\nfile = \"logo.png\"\nmime_type = \"image/png\"\n";
    let dead = Site::empty().await;
    let home = Home::new(&(own.to_owned() + &entry("dead", &dead.url)));
    home.write("logo.png", [0, 255, 1]);
    let gateway = Gateway::start(&home).await;

    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..40 {
        seen.insert(gateway.read("bacio:///quote").await.unwrap());
    }
    assert_eq!(Vec::from_iter(seen), ["a", "b"]);
    assert_eq!(
        gateway.result("resources/read", json!({"uri": "hub:///logo"})).await["contents"][0]["blob"],
        "AP8B"
    );
    assert!(
        gateway.call("dead__search_posts", json!({})).await.unwrap_err().starts_with("Site `dead` is down")
    );
}
