//! A post's reading page: its links and its place in its site.

use dom_query::Document;
use serde_json::json;

use crate::support::{Client, Gateway, Home, Site, field};

pub const TOKEN: &str = "a-token-for-these-tests-only";

/// Serves `files`, of which those under `notes/` are the folder `notes`. `more` follows its entry.
pub async fn hub(files: &[(&str, &str)], more: &str) -> Gateway {
    start(&home_with(files, more)).await
}

pub fn home_with(files: &[(&str, &str)], more: &str) -> Home {
    let home = Home::new(&format!(
        "[auth]\nanonymous = true\n[[clients]]\nname = \"a\"\ntoken = \"{TOKEN}\"\ngroups = [\"staff\"]\n{}{more}",
        folder("notes", "notes")
    ));
    files.iter().for_each(|(name, text)| home.write(name, text));
    home
}

pub fn folder(namespace: &str, path: &str) -> String {
    format!("\n[[sites]]\nnamespace = \"{namespace}\"\npath = \"{path}\"\n")
}

pub async fn start(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

/// That attribute of each element that `selector` finds on a post's page, or with `text` its words.
pub async fn found(client: &Client, id: &str, selector: &str, attribute: &str) -> Vec<String> {
    let response = client.get(&format!("/posts/{id}")).await;
    assert_eq!(response.status(), 200, "{id}");
    let page = Document::from(response.text().await.unwrap());
    let value =
        |node: dom_query::Selection<'_>| node.attr(attribute).unwrap_or_else(|| node.text()).trim().into();
    page.select(selector).iter().map(value).collect()
}

#[tokio::test]
async fn every_way_to_write_a_link_leads_to_the_post_and_its_section() {
    let links = "[a](/docs/guide/tea) [b](./tea.html#Hot-Water) [[Tea#Hot water|c]] [[green#^f00d]] \
        <a href=\"tea.md#V1.2\">d</a> [[#Own part]] [[Nowhere]]\n\n\
        <Card title=\"e\" href=\"/guide/tea\" />\n\n!!! note\n\n    [f](../guide/tea/#old)\n\n## Own part";
    let tea = "---\naliases: [green]\n---\n## Hot water {#hot}\n\nBoil. ^f00d\n\n## B {#V1.2}\n\n<a name=\"old\"></a>";
    let gateway = hub(&[("notes/guide/start.md", links), ("notes/guide/tea.md", tea)], "").await;

    let fragments = ["", "#hot-water", "#hot-water", "#f00d", "#v12", "", "#old"];
    let mut expected = fragments.map(|fragment| format!("/posts/notes/guide/tea{fragment}")).to_vec();
    expected.insert(5, "#own-part".into());
    assert_eq!(found(&gateway, "notes/guide/start", ".prose a", "href").await, expected);
    let ids = found(&gateway, "notes/guide/tea", ".prose [id]", "id").await;
    assert_eq!(ids, ["hot", "hot-water", "f00d", "V1.2", "v12", "b", "old"]);
}

#[tokio::test]
async fn links_and_backlinks_cross_only_to_sites_that_the_caller_sees() {
    let files = [
        ("notes/a.md", "[pay](https://hr.example/pay)"),
        ("hr/pay.md", "# Pay scales\n\n<Card title=\"A\" href=\"https://notes.example/a\" />"),
    ];
    let more = format!(
        "page_url = \"https://notes.example/{{slug}}\"\n{}page_url = \"https://hr.example/{{slug}}\"\nallow = [\"staff\"]",
        folder("hr", "hr")
    );
    let gateway = hub(&files, &more).await;
    let member = gateway.with_token(TOKEN);
    let links = ".prose a, .backlinks a";
    assert_eq!(found(&member, "notes/a", links, "href").await, ["/posts/hr/pay"; 2]);
    assert_eq!(field(&member.ask("links", json!({"id": "notes/a"})).await["backlinks"], "id"), ["hr/pay"]);
    assert_eq!(found(&gateway, "notes/a", links, "href").await, ["https://hr.example/pay"]);
}

#[tokio::test]
async fn an_llms_txt_pages_links_start_from_its_file_or_its_folder() {
    let site = Site::empty().await;
    site.put("llms.txt", "# Tea\n\n## Docs\n\n- [API](/docs/api.md)\n- [Brew](/docs/api/brew.md)\n");
    site.put("docs/api.md", "[brew](./brew) [far](/blog/docs/api)");
    site.put("docs/api/brew.md", "[api](./) [api](/docs/api/)");
    let gateway = Gateway::ready(&site.entry("tea")).await;
    assert_eq!(
        found(&gateway, "tea/docs/api", ".prose a[href^='/']", "href").await,
        ["/posts/tea/docs/api/brew"]
    );
    assert_eq!(found(&gateway, "tea/docs/api/brew", ".prose a", "href").await, ["/posts/tea/docs/api"; 2]);
}

#[tokio::test]
async fn a_page_has_its_sites_contents_in_the_authors_order() {
    let nav = "site_name: A\nnav:\n- Start: z.md\n- Secret plans: hidden.md\n- Guides:\n  - m.md\n  - a.md\n- Other:\n  - o.md";
    let files = [
        ("notes/mkdocs.yml", nav),
        ("notes/docs/z.md", "# Z\n[m](m.md)"),
        ("notes/docs/hidden.md", "# Hidden\n[m](m.md)"),
        ("notes/docs/m.md", "# M\n## One\n## Two\n## Three"),
        ("notes/docs/a.md", "# A"),
        ("notes/docs/o.md", "# O"),
    ];
    let gateway = hub(&files, "exclude = [\"docs/hidden\"]").await;
    let on_page = async |selector, attribute| found(&gateway, "notes/docs/m", selector, attribute).await;
    assert_eq!(on_page(".in-site a", "text").await, ["Start", "Guides", "M", "A", "Other"]);
    assert_eq!(on_page("[aria-current=page]", "text").await, ["M"]);
    assert_eq!(on_page(".onward a", "href").await, ["/posts/notes/docs/z", "/posts/notes/docs/a"]);
    assert_eq!(on_page(".backlinks a", "text").await, ["Z"]);
    assert_eq!(on_page(".on-page a", "href").await, ["#one", "#two", "#three"]);
    assert_eq!(found(&gateway, "notes/docs/o", ".onward a", "rel").await, ["prev"]);
}

#[tokio::test]
async fn a_large_sites_contents_and_backlinks_are_cut_short_and_say_so() {
    let home = home_with(&[], "");
    (100..400).for_each(|number| home.write(&format!("notes/p{number}.md"), "[[p250]]"));
    let gateway = start(&home).await;
    let on_page = async |selector, attribute| found(&gateway, "notes/p250", selector, attribute).await;
    assert_eq!(on_page(".in-site a", "href").await.len(), 27);
    assert_eq!(on_page(".omitted", "text").await, ["138 more…", "137 more…"]);
    assert_eq!(on_page(".omitted", "href").await, ["/posts/notes/p237", "/posts/notes/p263"]);
    assert!((199..=200).contains(&on_page(".backlinks a", "href").await.len()));
    assert!(on_page(".backlinks .hint", "text").await[0].contains("not all were checked"));
}
