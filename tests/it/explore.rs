//! `browse`, `links`, names and anchors, and the filters on paths and changes.

use serde_json::{Value, json};

use crate::support::{Client, Gateway, Home, Site, field};

const STAFF: &str = "staff-0123456789abcdef0123456789abcdef";

fn folder(namespace: &str) -> String {
    format!("\n[[sites]]\nnamespace = \"{namespace}\"\npath = \"{namespace}\"\n")
}

async fn start(config: &str, files: &[(&str, &str)]) -> Gateway {
    let home = Home::new(config);
    files.iter().for_each(|(path, text)| home.write(path, text));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    gateway
}

/// Each entry as `path:title`, with `*` for a post and the count for a group.
async fn level(client: &Client, arguments: Value) -> Vec<String> {
    let entry = |entry: &Value| {
        let (path, title) = (entry["path"].as_str().unwrap(), entry["title"].as_str().unwrap());
        let (post, count) = (if entry["id"].is_string() { "*" } else { "" }, entry["posts"].as_u64());
        format!("{path}:{title}{post}{}", count.map(|count| format!(" {count}")).unwrap_or_default())
    };
    client.ask("browse", arguments).await["entries"].as_array().unwrap().iter().map(entry).collect()
}

#[tokio::test]
async fn browse_goes_by_folders_and_hides_what_is_not_served() {
    let files = [
        ("n/about.md", "# About"),
        ("n/guide/index.md", "# The guide"),
        ("n/guide/deep/a.md", "# A"),
        ("n/guide/b.md", "# B"),
        ("n/hidden/c.md", "# C"),
    ];
    let gateway = start(&(folder("n") + "exclude = [\"hidden/**\"]"), &files).await;
    assert_eq!(level(&gateway, json!({"site": "n"})).await, ["about:About*", "guide:The guide* 2"]);
    assert_eq!(
        level(&gateway, json!({"site": "n", "path": "/Guide/"})).await,
        ["guide/b:B*", "guide/deep:deep 1"]
    );
    let second = gateway.ask("browse", json!({"site": "n", "limit": 1, "offset": 1})).await;
    assert_eq!((&second["total"], field(&second["entries"], "id")), (&json!(2), vec!["n/guide"]));
    assert!(
        gateway
            .call("browse", json!({"site": "n", "path": "hidden"}))
            .await
            .unwrap_err()
            .contains("nothing at")
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn browse_tells_apart_folders_that_differ_only_in_case() {
    let gateway = start(&folder("n"), &[("n/Api/a.md", "# A"), ("n/api/b.md", "# B")]).await;
    assert_eq!(level(&gateway, json!({"site": "n", "path": "api"})).await, ["api/b:B*"]);
    assert_eq!(level(&gateway, json!({"site": "n", "path": "Api"})).await, ["Api/a:A*"]);
}

#[tokio::test]
async fn browse_follows_the_headings_of_an_llms_txt() {
    let list = "# Docs\n## Start here\n- [Z](z.md)\n- [A](x/a.md)\n## More\n### Deep\n- [M](m.md)\n";
    let gateway =
        start(&folder("d"), &[("d/llms.txt", list), ("d/z.md", "z"), ("d/x/a.md", "a"), ("d/m.md", "m")])
            .await;
    assert_eq!(level(&gateway, json!({"site": "d"})).await, ["start-here:Start here 2", "more:More 1"]);
    assert_eq!(level(&gateway, json!({"site": "d", "path": "start-here"})).await, ["z:Z*", "x/a:A*"]);
    assert_eq!(level(&gateway, json!({"site": "d", "path": "more/deep"})).await, ["m:M*"]);
    assert_eq!(level(&gateway, json!({"site": "d", "path": "x"})).await, ["x/a:A*"]);
}

#[tokio::test]
async fn links_span_sites_within_the_callers_grants() {
    let blog = Site::with_posts(&[("tea", "See [the rota](https://kb.example/rota).")]).await;
    let index = json!({"posts": [{"slug": "tea", "title": "Tea", "url": format!("{}/2026/tea/", blog.url)}]});
    blog.put_json("api/index.json", &index);
    let rota = format!(
        "[[Compost bins#Size|bins]], [up](sub/index.md), [tea]({}/2026/tea/#top), [pay](https://hr.example/pay), \
         [[Nowhere]], `[[Tools]]`, [self](rota.md)",
        blog.url
    );
    let config = format!(
        "[auth]\nanonymous = true\n[[clients]]\nname = \"staff\"\ntoken = \"{STAFF}\"\ngroups = [\"staff\"]\n\
         {}{}page_url = \"https://kb.example/{{+slug}}\"{}page_url = \"https://hr.example/{{+slug}}\"\nallow = [\"staff\"]",
        blog.entry("blog"),
        folder("kb"),
        folder("hr")
    );
    let files = [
        ("kb/rota.md", rota.as_str()),
        ("kb/Areas/Compost bins.md", "Text"),
        ("kb/Tools.md", "[Another rota](https://elsewhere.example/rota)"),
        ("kb/sub/index.md", "[back](../rota.md)"),
        ("hr/pay.md", "[rota](https://kb.example/rota)"),
    ];
    let gateway = start(&config, &files).await;
    for (client, private) in [((*gateway).clone(), vec![]), (gateway.with_token(STAFF), vec!["hr/pay"])] {
        let found = client.ask("links", json!({"id": "kb/rota"})).await;
        assert_eq!(
            field(&found["links"], "id"),
            [vec!["kb/Areas/Compost bins", "kb/sub", "blog/tea"], private.clone()].concat()
        );
        assert_eq!(field(&found["backlinks"], "id"), [vec!["blog/tea"], private, vec!["kb/sub"]].concat());
    }
    let bins = gateway.ask("links", json!({"id": "kb/Compost bins"})).await;
    assert_eq!(field(&bins["backlinks"], "id"), ["kb/rota"]);
}

#[tokio::test]
async fn fetch_takes_an_anchor_and_a_name_that_one_post_has() {
    let files =
        [("n/a/Kettle.md", "Intro\n\n## Descaling\n\nVinegar.\n"), ("n/a/Pot.md", "A"), ("n/b/Pot.md", "B")];
    let gateway = start(&(folder("n") + "page_url = \"https://n.example/{+stem}.html\""), &files).await;
    let hit = gateway.ask("search", json!({"query": "vinegar"})).await["results"][0].take();
    assert_eq!(hit["section_url"], "https://n.example/a/Kettle.html#descaling");
    for id in
        [&hit["section_url"], &json!("n/kettle#descaling"), &json!("pdc://n/api/posts/a/Kettle.md#descaling")]
    {
        assert_eq!(
            gateway.ask("fetch", json!({"id": id})).await["text"],
            "## Descaling\n\nVinegar.\n",
            "{id}"
        );
    }
    let whole = gateway.ask("fetch", json!({"id": "n/a/Kettle#top"})).await;
    assert!(
        whole["text"].as_str().unwrap().starts_with("Intro") && whole["notes"].to_string().contains("`top`")
    );
    let error = gateway.call("fetch", json!({"id": "n/Pot"})).await.unwrap_err();
    assert!(error.contains("n/a/Pot") && error.contains("n/b/Pot"), "{error}");
}

#[tokio::test]
async fn filters_take_a_path_and_a_time_of_change_and_say_what_they_cannot_place() {
    let post = |slug: &str, dates: Value| {
        let mut post = json!({"slug": slug, "title": "Tea"});
        post.as_object_mut().unwrap().extend(dates.as_object().unwrap().clone());
        post
    };
    let site =
        Site::with_posts(&[("ops/old", "Tea"), ("ops/none", "Tea"), ("opsx/new", "Tea"), ("edited", "Tea")])
            .await;
    let posts = [
        post("ops/old", json!({"date": "2020-01-01", "updated": "2026-03-09"})),
        post("ops/none", json!({})),
        post("opsx/new", json!({"date": "2026-03-05"})),
        post("edited", json!({"updated": "2021-01-01"})),
    ];
    site.put_json("api/index.json", &json!({"posts": posts}));
    let gateway = Gateway::ready(&site.entry("s")).await;
    for tool in ["search", "recent_posts"] {
        let ask = async |mut arguments: Value| {
            if tool == "search" {
                arguments["query"] = "tea".into();
            }
            let found = gateway.ask(tool, arguments).await;
            let mut ids = field(&found["results"], "id");
            ids.sort_unstable();
            (ids.join(" "), found["notes"].to_string().contains("1 post has no date"))
        };
        assert_eq!(ask(json!({"path": "ops/"})).await, ("s/ops/none s/ops/old".into(), false));
        assert_eq!(ask(json!({"updated_since": "2026-03"})).await, ("s/ops/old s/opsx/new".into(), true));
        assert_eq!(ask(json!({"since": "2021", "until": "2021"})).await, ("s/edited".into(), true));
    }
    let changed = gateway.ask("recent_posts", json!({"updated_since": "2026"})).await;
    assert_eq!(
        (field(&changed["results"], "id")[0], &changed["results"][0]["updated"]),
        ("s/ops/old", &json!("2026-03-09"))
    );
}

#[tokio::test]
async fn an_unknown_argument_gets_a_note() {
    let gateway = Gateway::demo().await;
    let found = gateway.ask("search", json!({"query": "compost", "sites": "garden"})).await;
    assert!(found["notes"][0].as_str().unwrap().contains("`sites` was ignored"), "{found}");
    let call = json!({"name": "garden__get_post", "arguments": {"slug": "compost-basics", "section": "x"}});
    let content = gateway.result("tools/call", call).await["content"].take();
    assert!(
        content[0]["text"].to_string().contains("ompost")
            && content[1]["text"].to_string().contains("`section`")
    );
    let tools = gateway.result("tools/list", json!({})).await["tools"].take();
    let of_hub: Vec<_> =
        tools.as_array().unwrap().iter().filter(|tool| !tool["name"].to_string().contains("__")).collect();
    assert!(of_hub.len() == 7 && json!(of_hub).to_string().len() < 6_000);
}
