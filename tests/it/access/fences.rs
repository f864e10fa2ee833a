//! A private site cannot be read through a visible one that contains it.

use serde_json::Value;

use super::*;
use crate::support::{Fault, Gateway, Home, Site, entry, field};

const ORIGIN: &str = "https://kb.example";

fn folder(namespace: &str, path: &str) -> String {
    format!("\n[[sites]]\nnamespace = \"{namespace}\"\npath = \"{path}\"\n")
}

fn index(posts: Value) -> String {
    json!({"url": ORIGIN, "posts": posts}).to_string()
}

/// A PDC site whose template matches any path, around a private one under `hr/`.
fn nested_sites() -> Vec<(&'static str, String)> {
    let hello = format!("{ORIGIN}/api/posts/hello.md");
    let moved = json!({"slug": "moved", "title": CANARY, "url": format!("{ORIGIN}/hr/pay/"),
        "api_md_url": format!("{ORIGIN}/hr/api/posts/pay.md")});
    let manifest = json!({
        "resources": [{"uri": hello, "name": "hello"},
            {"uri": format!("{ORIGIN}/hr/api/posts/pay.md"), "name": CANARY}],
        "resourceTemplates": [{"uriTemplate": format!("{ORIGIN}/{{+path}}"), "name": "any"}],
    });
    vec![
        ("api/index.json", index(json!([{"slug": "hello", "title": "Hello", "api_md_url": hello}, moved]))),
        ("api/mcp.json", manifest.to_string()),
        ("api/posts/hello.md", "Hello".into()),
        ("notes.txt", "Notes".into()),
        ("hr/api/index.json", json!([{"slug": "pay", "title": CANARY}]).to_string()),
        ("hr/api/posts/pay.md", CANARY.into()),
    ]
}

fn feed(items: &[(String, &str)]) -> String {
    let item = |(link, text): &(String, &str)| {
        format!(
            "<item><title>{text}</title><link>{link}</link><content:encoded>{text}</content:encoded></item>"
        )
    };
    format!(
        "<rss version=\"2.0\" xmlns:content=\"http://purl.org/rss/1.0/modules/content/\"><channel><title>News</title>\
        <link>{ORIGIN}/</link>{}</channel></rss>",
        items.iter().map(item).collect::<String>()
    )
}

async fn start(home: &Home, sites: &str) -> Gateway {
    home.write_config(&format!("{OPEN}{}{sites}", clients()));
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

/// Reads all that an anonymous caller is offered, and gives the posts' ids.
async fn only_an_insider_finds_it(gateway: &Gateway) -> Vec<String> {
    assert!(!gateway.with_token(INSIDER).search(CANARY).await.is_empty(), "the private site did not load");
    assert_eq!(gateway.search(CANARY).await, [""; 0]);
    let (resources, posts) =
        (gateway.result("resources/list", json!({})).await, gateway.ask("recent_posts", json!({})).await);
    let mut seen = format!("{resources}{posts}{}", gateway.ask("list_sites", json!({})).await);
    for uri in field(&resources["resources"], "uri") {
        seen += &format!("{:?}", gateway.read(uri).await);
    }
    assert!(!seen.contains(CANARY), "{seen}");
    field(&posts["results"], "id").into_iter().map(Into::into).collect()
}

async fn is_not_found(gateway: &Gateway, paths: &str) {
    assert_eq!(gateway.read("pdc://outer/notes.txt").await.unwrap(), "Notes");
    for path in paths.split_whitespace() {
        for uri in [format!("pdc://outer/{path}"), format!("{ORIGIN}/{path}")] {
            assert_eq!(
                gateway.read(&uri).await.map_err(|error| error["code"].clone()),
                Err(json!(-32002)),
                "{uri}"
            );
        }
    }
}

const SPELLINGS: &str = "hr/api/posts/pay.md hr/api/index.json %68r/api/posts/pay.md %2568r/api/posts/pay.md \
    HR/api/posts/pay.md hr%2Fapi/posts/pay.md /hr/api/posts/pay.md ./hr/api/posts/pay.md x/../hr/api/posts/pay.md \
    x/%2e%2e/hr/api/posts/pay.md hr;x/api/posts/pay.md hr\\api/posts/pay.md hr/api/posts/pay.md?x=1 \
    alias/api/posts/pay.md alias/api/posts/none.md";

#[tokio::test]
async fn no_spelling_or_redirect_reaches_it_on_the_web() {
    let host = Site::empty().await;
    nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
    let headers = vec![("location", "/hr/api/posts/pay.md".into())];
    host.fail("alias/api/posts/pay.md", Fault::Answer { status: 302, headers, body: "".into() });
    let sites = host.entry("outer") + &entry("hr", &format!("{}/hr", host.url)) + STAFF_ONLY;
    let gateway = start(&Home::empty(), &sites).await;
    assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"]);
    is_not_found(&gateway, SPELLINGS).await;
}

#[cfg(unix)]
#[tokio::test]
async fn no_spelling_or_symlink_reaches_it_in_a_built_folder() {
    for private in ["path = \"site/hr\"", "path = \"link\"", "path = \"site/api/../hr/\""] {
        let home = Home::empty();
        nested_sites().into_iter().for_each(|(path, text)| home.write(&format!("site/{path}"), text));
        std::os::unix::fs::symlink("hr", home.path("site/alias")).unwrap();
        std::os::unix::fs::symlink("site/hr", home.path("link")).unwrap();
        let sites =
            format!("{}[[sites]]\nnamespace = \"hr\"\n{private}\n{STAFF_ONLY}", folder("outer", "site"));
        let gateway = start(&home, &sites).await;
        assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"], "{private}");
        is_not_found(&gateway, SPELLINGS).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_markdown_folder_leaves_out_a_private_subfolder_from_the_reload_on() {
    let home = Home::empty();
    home.write("docs/hello.md", "# Hello");
    home.write(&format!("docs/人事 hr/{CANARY}.md"), format!("# {CANARY}"));
    std::os::unix::fs::symlink("人事 hr", home.path("docs/alias")).unwrap();
    std::os::unix::fs::symlink(format!("人事 hr/{CANARY}.md"), home.path("docs/copy.md")).unwrap();
    let gateway = start(&home, &folder("outer", "docs")).await;
    assert!(!gateway.search(CANARY).await.is_empty());

    let sites = folder("outer", "docs") + &folder("hr", "docs/人事 hr") + STAFF_ONLY;
    gateway.reload(&format!("{OPEN}{}{sites}", clients())).await;
    assert_eq!(gateway.search(CANARY).await, [""; 0]);
    for namespace in ["outer", "hr"] {
        gateway.with_token(INSIDER).wait_for_state(namespace, "ready").await;
    }
    assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"]);
}

#[tokio::test]
async fn a_copy_is_fenced_by_its_origin() {
    let (home, private) = (Home::empty(), Site::with_posts(&[("pay", CANARY)]).await);
    nested_sites().into_iter().for_each(|(path, text)| home.write(&format!("site/{path}"), text));
    let sites = format!(
        "{}origin = \"{ORIGIN}\"\n{}origin = \"{ORIGIN}/hr\"\n{STAFF_ONLY}",
        folder("outer", "site"),
        private.entry("hr")
    );
    let gateway = start(&home, &sites).await;
    assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"]);
    is_not_found(&gateway, SPELLINGS).await;
}

#[tokio::test]
async fn a_feed_of_the_whole_host_loses_its_private_entries() {
    let host = Site::empty().await;
    nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
    let items = [
        (format!("{ORIGIN}/hello/"), "Hello"),
        (format!("{ORIGIN}/hr/pay/"), CANARY),
        (format!("{}/hr/bonus/", host.url), CANARY),
    ];
    host.put("rss.xml", feed(&items));
    let sites = entry("outer", &format!("{}/rss.xml", host.url)) + &entry("hr", &format!("{}/hr", host.url));
    let gateway = start(&Home::empty(), &(sites + STAFF_ONLY)).await;
    assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"]);
}

#[tokio::test]
async fn an_llms_txt_loses_its_private_links() {
    let host = Site::empty().await;
    nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
    let links = format!("- [Hello](api/posts/hello.md)\n- [{CANARY}](hr/api/posts/pay.md): {CANARY}\n");
    host.put("llms.txt", format!("# Docs\n\n## Pages\n\n{links}"));
    let sites = host.entry("outer") + "kind = \"llms-txt\"\n" + &entry("hr", &format!("{}/hr", host.url));
    let gateway = start(&Home::empty(), &(sites + STAFF_ONLY)).await;
    assert_eq!(only_an_insider_finds_it(&gateway).await.len(), 1);
}

#[tokio::test]
async fn a_private_sites_feed_and_also_fetch_are_fenced_too() {
    let host = Site::empty().await;
    nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
    host.put("staff.xml", feed(&[(format!("{}/hr/pay/", host.url), CANARY)]));
    let private = entry("hr", &format!("{}/staff.xml", host.url));
    let sites = format!("{}{private}also_fetch = [\"{}/hr\"]\n{STAFF_ONLY}", host.entry("outer"), host.url);
    let gateway = start(&Home::empty(), &sites).await;
    assert_eq!(only_an_insider_finds_it(&gateway).await, ["outer/hello"]);
    is_not_found(&gateway, "staff.xml hr/api/posts/pay.md").await;
}

#[tokio::test]
async fn a_public_directory_cannot_publish_it() {
    let (host, stranger) = (Site::empty().await, Site::empty().await);
    nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
    host.put("hr/news/rss.xml", feed(&[(format!("{ORIGIN}/elsewhere/"), CANARY)]));
    let (url, by_name) = (&host.url, host.url.replace("127.0.0.1", "localhost"));
    let members = [
        format!("{url}/hr"),
        format!("{url}/%68r/"),
        format!("{by_name}/hr"),
        format!("{url}/hr/news/rss.xml"),
    ];
    let outlines: String =
        members.iter().chain([url]).map(|url| format!("<outline text=\"A\" htmlUrl=\"{url}\"/>")).collect();
    let borrowed =
        format!("<outline text=\"B\" htmlUrl=\"{}\" xmlUrl=\"{url}/hr/news/rss.xml\"/>", stranger.url);
    let home = Home::empty();
    home.write("roll.opml", format!("<opml version=\"2.0\"><body>{outlines}{borrowed}</body></opml>"));
    let directory = "[[directories]]\npath = \"roll.opml\"\nallow_private = true\n";
    let gateway =
        start(&home, &format!("{}{STAFF_ONLY}{directory}", entry("hr", &format!("{url}/hr")))).await;
    let ids = only_an_insider_finds_it(&gateway).await;
    assert!(matches!(&ids[..], [id] if id.ends_with("/hello")), "{ids:?}");
}

#[tokio::test]
async fn a_visible_site_inside_a_private_one_keeps_its_pages() {
    let host = Site::with_posts(&[("pay", CANARY)]).await;
    host.put("open/rss.xml", feed(&[(format!("{}/open/hello/", host.url), "Hello")]));
    let open = format!("{}/open/rss.xml", host.url);
    let sites = host.entry("hr") + STAFF_ONLY + &entry("again", &open) + STAFF_ONLY + &entry("open", &open);
    assert_eq!(only_an_insider_finds_it(&start(&Home::empty(), &sites).await).await, ["open/hello"]);
}

#[tokio::test]
async fn a_site_waits_while_a_restricted_directory_has_not_said_what_is_private() {
    for fault in [Fault::status(500), Fault::Hang] {
        let (host, hub, home) = (Site::empty().await, Site::empty().await, Home::empty());
        nested_sites().into_iter().for_each(|(path, text)| host.put(path, text));
        let links = format!("- [Hello](api/posts/hello.md)\n- [{CANARY}](hr/api/posts/pay.md)\n");
        host.put("llms.txt", format!("# Docs\n\n## Pages\n\n{links}"));
        hub.put(
            "roll.opml",
            format!("<opml><body><outline text=\"A\" htmlUrl=\"{}/hr\"/></body></opml>", host.url),
        );
        hub.fail("", fault);
        home.write("notes/a.md", "Alpha");
        let directory = format!("[[directories]]\nurl = \"{}/roll.opml\"\nallow_private = true\n", hub.url);
        let sites = host.entry("outer") + "kind = \"llms-txt\"\n" + &folder("notes", "notes");
        home.write_config(&format!("{OPEN}{}{sites}{directory}{STAFF_ONLY}", clients()));
        let gateway = Gateway::start(&home).await;

        // A folder cannot reach the web, and does not wait.
        gateway.wait_for_state("notes", "ready").await;
        let recent = gateway.ask("recent_posts", json!({})).await;
        assert_eq!(field(&recent["results"], "id"), ["notes/a"]);
        let line = recent["notes"].to_string();
        assert!(line.contains("`outer` is ") && !line.contains(&hub.url), "{line}");
        let notes = gateway.ask("list_sites", json!({})).await["notes"].to_string();
        assert!(notes.contains("waits until a restricted directory") && !notes.contains(&hub.url), "{notes}");
        assert!(host.visits().is_empty());

        hub.recover();
        gateway.wait_for_state("outer", "ready").await;
        let insider = gateway.with_token(INSIDER);
        crate::support::until("the member", async || !insider.search(CANARY).await.is_empty()).await;
        assert_eq!(only_an_insider_finds_it(&gateway).await.len(), 2);
    }
}
