//! A post's reading page: its links, its pictures and its place in its site.

use dom_query::Document;
use serde_json::json;

use crate::support::{Client, Gateway, Home, Site, field, run, until};

const TOKEN: &str = "a-token-for-these-tests-only";

/// Serves `files`, of which those under `notes/` are the folder `notes`. `more` follows its entry.
async fn hub(files: &[(&str, &str)], more: &str) -> Gateway {
    start(&home_with(files, more)).await
}

fn home_with(files: &[(&str, &str)], more: &str) -> Home {
    let home = Home::new(&format!(
        "[auth]\nanonymous = true\n[[clients]]\nname = \"a\"\ntoken = \"{TOKEN}\"\ngroups = [\"staff\"]\n{}{more}",
        folder("notes", "notes")
    ));
    files.iter().for_each(|(name, text)| home.write(name, text));
    home
}

fn folder(namespace: &str, path: &str) -> String {
    format!("\n[[sites]]\nnamespace = \"{namespace}\"\npath = \"{path}\"\n")
}

async fn start(home: &Home) -> Gateway {
    let gateway = Gateway::start(home).await;
    gateway.wait_until_ready().await;
    gateway
}

/// That attribute of each element that `selector` finds on a post's page, or with `text` its words.
async fn found(client: &Client, id: &str, selector: &str, attribute: &str) -> Vec<String> {
    let response = client.get(&format!("/posts/{id}")).await;
    assert_eq!(response.status(), 200, "{id}");
    let page = Document::from(response.text().await.unwrap());
    let value =
        |node: dom_query::Selection<'_>| node.attr(attribute).unwrap_or_else(|| node.text()).trim().into();
    page.select(selector).iter().map(value).collect()
}

/// What each picture on a post's page holds. The files of these tests hold text.
async fn pictures(client: &Client, id: &str) -> Vec<String> {
    let mut contents = Vec::new();
    for address in found(client, id, ".prose img", "src").await {
        contents.push(client.get(&address).await.error_for_status().unwrap().text().await.unwrap());
    }
    contents
}

async fn picture_status(client: &Client, id: &str, written: &str) -> u16 {
    client.get(&format!("/pictures/{id}?src={written}")).await.status().as_u16()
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
async fn pictures_are_found_however_a_post_writes_them() {
    let post = "![a](a.png) ![b](<../img/茶 b.JPG?v=1>) <img src=\"/img/c.gif\" width=9> ![[d.webp|40]] ![e](/e.svg) \
        ![f](/base/img/c.gif) ![[part]] ![far](https://a.example/a.png) ![none](none.png) `![code](g.png)`";
    let files = [
        ("notes/guide/post.md", post),
        ("notes/part.md", "![[h.avif]]"),
        ("notes/guide/a.png", "a"),
        ("notes/img/茶 b.JPG", "b"),
        ("notes/img/c.gif", "c"),
        ("notes/files/d.webp", "d"),
        ("notes/static/e.svg", "e"),
        ("notes/guide/g.png", "g"),
        ("notes/files/h.avif", "h"),
    ];
    let gateway = hub(&files, "").await;
    let id = "notes/guide/post";
    assert_eq!(pictures(&gateway, id).await, ["a", "b", "c", "d", "e", "c", "h"]);
    assert_eq!(found(&gateway, id, "img[loading=lazy][width]", "width").await, ["9", "40"]);
    assert_eq!(found(&gateway, id, ".image", "text").await, ["far", "none"]);
    assert_eq!(picture_status(&gateway, id, "g.png").await, 404);
    assert_eq!(picture_status(&gateway, "notes/part", "a.png").await, 404);

    let svg = gateway.get("/pictures/notes/guide/post?src=/e.svg").await;
    let header = |name: &str| svg.headers()[name].to_str().unwrap();
    assert_eq!((header("content-type"), header("x-content-type-options")), ("image/svg+xml", "nosniff"));
    assert!(header("content-security-policy").starts_with("sandbox; default-src 'none';"));
    assert_eq!(header("cache-control"), "private, max-age=300");
}

#[tokio::test]
async fn a_generators_pictures_follow_its_rules() {
    let files = [
        ("notes/hugo.toml", "title = \"A\"\nignoreFiles = [\"secret\"]"),
        (
            "notes/content/tea/index.md",
            "![](pot.png) ![](/logo.png) ![](../../public/built.png) ![](logo.png)",
        ),
        ("notes/content/tea/pot.png", "pot"),
        ("notes/static/logo.png", "logo"),
        ("notes/public/built.png", "built"),
    ];
    let gateway = hub(&files, "").await;
    assert_eq!(pictures(&gateway, "notes/content/tea").await, ["pot", "logo"]);
}

#[cfg(unix)]
#[tokio::test]
async fn no_picture_is_served_that_the_folder_keeps_back() {
    let kept_back = "ignored.png private/a.png .hidden/a.png _drafts/a.png draft/a.png locked/a.png filtered/a.png \
        hr/a.png ../outside.png page.html large.png";
    let links = [
        ("out.png", "../outside.png"),
        ("in.png", "ignored.png"),
        ("text.png", "page.html"),
        ("pay.png", "hr/a.png"),
    ];
    let names = || kept_back.split(' ').chain(links.map(|(name, _)| name));
    let post: String =
        names().chain(["open.png", "alias.png"]).map(|name| format!("![]({name})\n")).collect();
    let files = [
        ("notes/post.md", post.as_str()),
        ("notes/.gitignore", "ignored.png"),
        ("notes/draft/index.md", "---\ndraft: true\n---\n![](../open.png)"),
        ("notes/locked/index.md", "---\npassword: x\n---\n![](../open.png)"),
        ("notes/filtered/index.md", "![](../open.png)"),
        ("notes/hr/pay.md", "![](a.png)"),
        ("notes/open.png", "open"),
    ];
    let more =
        format!("exclude = [\"private/**\", \"filtered\"]{}allow = [\"staff\"]", folder("hr", "notes/hr"));
    let home = home_with(&files, &more);
    kept_back.split(' ').for_each(|name| home.write(&format!("notes/{name}"), "secret"));
    home.write("notes/large.png", vec![0; 16 * 1024 * 1024 + 1]);
    let link =
        |name: &str, target| std::os::unix::fs::symlink(target, home.path(&format!("notes/{name}"))).unwrap();
    links.into_iter().chain([("alias.png", "open.png")]).for_each(|(name, target)| link(name, target));
    let gateway = start(&home).await;

    assert_eq!(pictures(&gateway, "notes/post").await, ["open"; 2]);
    for name in names() {
        assert_eq!(picture_status(&gateway, "notes/post", name).await, 404, "{name}");
    }
    for id in ["notes/draft", "notes/locked", "notes/filtered"] {
        assert_eq!(picture_status(&gateway, id, "../open.png").await, 404, "{id}");
    }
    assert_eq!(picture_status(&gateway, "hr/pay", "a.png").await, 404);
    assert_eq!(pictures(&gateway.with_token(TOKEN), "hr/pay").await, ["secret"]);
    let (_, report, _) = run(&home, &["check", "-c", "sites.toml"]).await;
    assert!(report.contains("large.png: it is not shown, being larger than the limit of 16 MiB"), "{report}");

    // Whether or not the folder has been read again since.
    std::fs::remove_file(home.path("notes/open.png")).unwrap();
    link("open.png", "ignored.png");
    assert_eq!(picture_status(&gateway, "notes/post", "open.png").await, 404);
}

#[tokio::test]
async fn a_picture_comes_and_goes_with_its_file_and_its_post() {
    let gateway = hub(&[("notes/a.md", "![](a.png)")], "refresh = \"1s\"").await;
    let status = async || picture_status(&gateway, "notes/a", "a.png").await;
    assert_eq!(status().await, 404);
    gateway.home.write("notes/a.png", "a");
    until("the picture is served", async || status().await == 200).await;
    gateway.home.write("notes/a.md", "No more.");
    until("the picture is withdrawn", async || status().await == 404).await;
}

#[tokio::test]
async fn a_page_of_many_pictures_fits_the_default_quota() {
    let post: String = (0..250).map(|number| format!("![]({number}.png)\n")).collect();
    let home = home_with(&[("notes/a.md", &post)], "");
    (0..250).for_each(|number| home.write(&format!("notes/{number}.png"), "a"));
    let gateway = start(&home).await;
    assert_eq!(pictures(&gateway, "notes/a").await.len(), 100);
    assert_eq!(found(&gateway, "notes/a", ".prose a[href^='/pictures/']", "href").await.len(), 150);
    assert!(found(&gateway, "notes/a", ".notice", "text").await[0].contains("the later ones are links"));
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
