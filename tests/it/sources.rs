//! Sites of the other kinds, and directories, as full members.

use serde_json::json;

use crate::support::{Fault, Gateway, Home, Site, Stdio, entry, field, request, run, until};

async fn documentation() -> Site {
    let site = Site::empty().await;
    let links = "- [Start](/guide/start.md): First steps\n- [Page](page/)\n- [Locked](locked.md)\n- [Dead](dead.md)\n- [Away](https://elsewhere.example/a.md)";
    site.put("llms.txt", format!("# Docs\n\n## Guide\n\n{links}\n"));
    site.put("guide/start.md", "Boil the kettle.");
    site.put("page/", "<!doctype html><html><body><nav>Menu</nav><main><h1>Page</h1><p>Warm the <b>teapot</b>.</p></main></body></html>");
    site.put("locked.md", "<!-- This post is encrypted. Content is not available. -->\n");
    site
}

#[tokio::test]
async fn an_llms_txt_site_is_read_and_searched() {
    let site = documentation().await;
    let gateway = Gateway::ready(&site.entry("docs")).await;
    let resources = &gateway.result("resources/list", json!({})).await["resources"];
    assert_eq!(
        field(resources, "uri"),
        ["guide/start", "page", "locked"].map(|slug| format!("pdc://docs/api/posts/{slug}.md"))
    );
    assert_eq!(resources[2]["description"], "[encrypted]");
    assert_eq!(gateway.read(&format!("{}/guide/start.md", site.url)).await.unwrap(), "Boil the kettle.");
    assert_eq!(
        gateway.read("pdc://docs/api/posts/page.md").await.unwrap().trim(),
        "# Page\n\nWarm the **teapot**."
    );
    assert_eq!(gateway.search("teapot").await, ["docs/page"]);
    assert_eq!(gateway.read("pdc://docs/llms.txt").await.unwrap_err()["code"], -32002);
}

#[tokio::test]
async fn check_reports_what_was_found_and_what_is_wrong() {
    let (site, dead) = (documentation().await, Site::empty().await);
    let home = Home::new(&site.entry("docs"));
    let (status, table, _) = run(&home, &["check"]).await;
    assert_eq!(status, 0);
    assert!(
        table.contains("docs  ready    llms-txt      3")
            && table.contains("dead.md is not found")
            && table.contains("also_fetch"),
        "{table}"
    );

    home.write_config(&(site.entry("docs") + &entry("dead", &dead.url)));
    let (status, report, _) = run(&home, &["check", "--json"]).await;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        (status, &report["ok"], field(&report["sites"], "state")),
        (1, &json!(false), vec!["ready", "down"])
    );
    let asked = dead.visits().len();
    assert_eq!((run(&home, &["check", "--offline"]).await.0, dead.visits().len()), (0, asked));
}

#[tokio::test]
async fn a_folder_is_watched_even_when_it_is_replaced() {
    let home = Home::new("[[sites]]\nnamespace = \"notes\"\npath = \"notes\"\nrefresh = \"1h\"");
    home.write("notes/a.md", "# A\n\nkettle");
    let gateway = Gateway::start(&home).await;
    let finds =
        async |query: &str, ids: &[&str]| until(query, async || gateway.search(query).await == ids).await;
    finds("kettle", &["notes/a"]).await;

    home.write("notes/a.md", "# A\n\nteapot");
    finds("teapot", &["notes/a"]).await;
    home.write("notes/deep/er/b.md", "saucer");
    finds("saucer", &["notes/deep/er/b"]).await;
    home.write("notes/a.md", "---\npassword: hunter2\n---\nteapot");
    finds("teapot", &[]).await;
    assert!(gateway.call("get_post", json!({"slug": "a"})).await.unwrap_err().contains("encrypted"));

    std::fs::remove_dir_all(home.path("notes")).unwrap();
    home.write("notes/c.md", "strainer");
    finds("strainer", &["notes/c"]).await;
    home.write("notes/c.md", "samovar");
    finds("samovar", &["notes/c"]).await;
}

#[tokio::test]
async fn directory_members_join_and_leave_under_steady_names() {
    let (list, a, b) =
        (Site::empty().await, Site::with_posts(&[("a", "A")]).await, Site::with_posts(&[("b", "B")]).await);
    let publish = |members: &[&Site]| {
        list.put_json("adopters.json", &members.iter().map(|site| json!({"url": site.url})).collect())
    };
    publish(&[&a]);
    let config =
        format!("[gateway]\nrefresh = \"1s\"\n[[directories]]\nurl = \"{}/adopters.json\"\n", list.url);
    let gateway = Gateway::ready(&config).await;
    let member = gateway.site(&name_of(&a)).await;
    assert!(
        member["state"] == "down"
            && member["error"].as_str().unwrap().contains("public")
            && a.visits().is_empty(),
        "{member}"
    );

    let config = config + "allow_private = true\n";
    gateway.reload(&config).await;
    let lists = async |names: &[String]| {
        until("the members", async || {
            field(&gateway.ask("list_sites", json!({})).await["sites"], "namespace") == names
        })
        .await;
    };
    publish(&[&b, &a]);
    lists(&[name_of(&b), name_of(&a)]).await;
    assert_eq!(gateway.ask("fetch", json!({"id": format!("{}/a", name_of(&a))})).await["text"], "A");
    gateway.reload(&(config + &a.entry("better"))).await;
    lists(&["better".into(), name_of(&b)]).await;
    publish(&[&a]);
    lists(&["better".into()]).await;
}

#[tokio::test]
async fn a_sites_own_api_posts_folder_is_not_taken_for_the_gateways() {
    let site = Site::empty().await;
    site.put("llms.txt", "# Docs\n\n- [Inner](api/posts/create.md)\n- [Outer](create.md)\n");
    site.put("api/posts/create.md", "Inner");
    site.put("create.md", "Outer");
    let gateway = Gateway::ready(&site.entry("docs")).await;
    let url = format!("{}/api/posts/create.md", site.url);
    let inner =
        ["docs/api/posts/create", &url, "pdc://docs/api/posts/api/posts/create.md"].map(|id| (id, "Inner"));
    for (id, text) in inner.into_iter().chain([("pdc://docs/api/posts/create.md", "Outer")]) {
        assert_eq!(gateway.ask("fetch", json!({"id": id})).await["text"], text, "{id}");
    }
}

#[tokio::test]
async fn a_members_tool_waits_for_its_directory_and_a_new_refresh_reaches_it() {
    let (list, own, member) =
        (Site::empty().await, Site::with_posts(&[]).await, Site::with_posts(&[("a", "A")]).await);
    list.put_json("list.json", &json!([{"url": member.url}]));
    list.fail("", Fault::Hang);
    let config = |refresh: &str| {
        let directory = format!("[[directories]]\nurl = \"{}/list.json\"\nallow_private = true\n", list.url);
        format!("[gateway]\nrefresh = \"{refresh}\"\n{directory}{}", own.entry("own"))
    };
    let home = Home::new(&config("1h"));
    let mut gateway = Stdio::start(&home, &[]);
    gateway
        .send(&request(
            "tools/call",
            json!({"name": format!("{}__get_post", name_of(&member)), "arguments": {"slug": "a"}}),
        ))
        .await;
    assert_eq!(gateway.ask(&request("ping", json!({}))).await["result"], json!({}));
    list.recover();
    assert_eq!(gateway.next().await.unwrap()["result"]["content"][0]["text"], "A");

    let gateway = Gateway::ready(&config("1h")).await;
    list.put_json("list.json", &json!([{"url": own.url}]));
    gateway.reload(&config("1s")).await;
    until("the member leaves", async || gateway.site(&name_of(&member)).await.is_null()).await;
}

#[tokio::test]
async fn an_entry_for_one_feed_leaves_its_neighbours_in_the_directory() {
    let host = Site::empty().await;
    let outline = |name| format!("<outline type=\"rss\" xmlUrl=\"{}/feeds/{name}.xml\"/>", host.url);
    host.put("roll.opml", format!("<opml><body>{}{}</body></opml>", outline("a"), outline("b")));
    let directory = format!("[[directories]]\nurl = \"{}/roll.opml\"\nallow_private = true\n", host.url);
    let gateway = Gateway::ready(&(directory + &entry("a", &format!("{}/feeds/a.xml", host.url)))).await;
    assert_eq!(gateway.ask("list_sites", json!({})).await["total"], 2);
}

fn name_of(site: &Site) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, format!("{}/", site.url).as_bytes());
    format!("site-{:02x}{:02x}{:02x}", digest.as_ref()[0], digest.as_ref()[1], digest.as_ref()[2])
}
