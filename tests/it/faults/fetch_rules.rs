//! Where a site can and cannot send the gateway. Every address here is a mock's own.

use super::*;
use crate::support::entry;

/// Ways to write a mock's address.
fn spellings(site: &Site) -> [String; 5] {
    ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433", "0x7f.1"]
        .map(|host| site.url.replace("127.0.0.1", host))
}

async fn refusal(gateway: &Gateway, path: &str) -> String {
    gateway.read(&format!("pdc://blog/{path}")).await.unwrap_err().to_string()
}

#[tokio::test]
async fn no_hop_of_a_redirect_reaches_a_private_address_outside_the_site() {
    let (site, inner) = (Site::empty().await, Site::empty().await);
    let home = Home::new(&calm_config(&entry("blog", &format!("{}/blog", site.url))));
    let own_host =
        ["/private", "../../../private", "/blog/..%2fprivate", "/blog-old/private"].map(String::from);
    let file = url::Url::from_file_path(home.path("sites.toml")).unwrap().into();
    let targets: Vec<_> = spellings(&inner).into_iter().chain(own_host).chain([file]).collect();
    let posts: Vec<_> =
        (0..targets.len()).map(|at| json!({"slug": format!("p{at}"), "title": "T"})).collect();
    site.put_json("blog/api/index.json", &json!({"posts": posts}));
    for (at, target) in targets.iter().enumerate() {
        site.fail(&format!("blog/api/posts/p{at}.md"), redirect(&format!("moved-{at}.md")));
        site.fail(&format!("blog/api/posts/moved-{at}.md"), redirect(target));
    }
    let gateway = ready_in(&home).await;
    for (at, target) in targets.iter().enumerate() {
        let refusal = text(&gateway, &format!("blog/p{at}")).await.unwrap_err();
        assert!(refusal.contains("refused: "), "{target}: {refusal}");
    }
    assert!(inner.visits().is_empty());
    assert!(site.visits().iter().all(|visit| !visit.path.contains("private")));
}

#[tokio::test]
async fn five_redirects_are_followed_and_no_more() {
    let site = site_with_template("").await;
    site.put("files/6", "Arrived");
    (0..6).for_each(|at| site.fail(&format!("files/{at}"), redirect(&(at + 1).to_string())));
    let gateway = Gateway::ready(&calm_config(&site.entry("blog"))).await;
    assert_eq!(gateway.read("pdc://blog/files/1").await.unwrap(), "Arrived");
    assert!(refusal(&gateway, "files/0").await.contains("limit of 5 redirects"));
}

#[tokio::test]
async fn a_sites_headers_go_to_its_own_origin_only() {
    let (site, cdn) = (Site::with_posts(&[("a", "")]).await, Site::empty().await);
    cdn.put("pages/a.md", "Alpha");
    site.fail("api/posts/a.md", redirect(&format!("{}/pages/a.md", cdn.url)));
    let keys = format!("headers = {{ X-Key = \"secret\" }}\nalso_fetch = [\"{}/pages/\"]", cdn.url);
    let gateway = Gateway::ready(&calm_config(&(site.entry("blog") + &keys))).await;
    assert_eq!(text(&gateway, "blog/a").await.unwrap(), "Alpha");
    assert!(site.visits().iter().all(|visit| visit.headers["x-key"] == "secret"));
    assert!(cdn.visits().iter().all(|visit| !visit.headers.contains_key("x-key")));
}

#[tokio::test]
async fn a_directorys_members_must_be_public() {
    let (hub, member) = (Site::empty().await, Site::with_posts(&[("a", "Alpha")]).await);
    let outlines = spellings(&member).map(|url| format!("<outline text=\"A\" htmlUrl=\"{url}\"/>")).concat();
    hub.put("roll.opml", format!("<opml><body>{outlines}</body></opml>"));
    let directory = format!("[[directories]]\nurl = \"{}/roll.opml\"\n", hub.url);
    let gateway = Gateway::ready(&calm_config(&directory)).await;
    assert!(member.visits().is_empty());
    gateway.reload(&calm_config(&(directory + "allow_private = true"))).await;
    until("a member is read", async || !gateway.search("alpha").await.is_empty()).await;
}

const CLIMBS: [&str; 10] = [
    "../../../private",
    "..%2f..%2f..%2fprivate",
    "%2e%2e/%2E%2E/%2e%2e/private",
    ".%2e/.%2e/.%2e/private",
    "%252e%252e%252f%252e%252e%252fprivate",
    "..\\..\\..\\private",
    "..%5c..%5c..%5cprivate",
    ".\t./.\t./.\t./private",
    "..;/..;/..;/private",
    "a/../../../../private",
];

#[tokio::test]
async fn no_slug_link_or_template_value_leaves_the_base() {
    let (site, inner) = (site_with_template("blog/").await, Site::empty().await);
    let links = [format!("{}/private.md", inner.url), format!("{}/private.md", site.url)];
    let by_link = links.iter().map(String::as_str).chain(CLIMBS).enumerate();
    let posts = by_link.map(|(at, link)| json!({"slug": format!("p{at}"), "title": "T", "api_md_url": link}));
    let posts: Vec<_> = posts.chain(CLIMBS.map(|slug| json!({"slug": slug, "title": "T"}))).collect();
    site.put_json("blog/api/index.json", &json!({"posts": posts}));
    let gateway = Gateway::ready(&calm_config(&entry("blog", &format!("{}/blog", site.url)))).await;
    for climb in CLIMBS {
        refusal(&gateway, &format!("files/{climb}")).await;
        refusal(&gateway, &format!("api/posts/{climb}.md")).await;
        gateway.read(&format!("{}/blog/files/{climb}", site.url)).await.unwrap_err();
    }
    assert!(inner.visits().is_empty());
    // The mock decodes a path once, as a server does.
    for visit in site.visits() {
        let climbs = visit.path.split(['/', '\\']).any(|part| part.split(';').next() == Some(".."));
        assert!(visit.path.starts_with("blog/") && !climbs, "{}", visit.path);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_leaves_a_folder() {
    let home = Home::new(&calm_config(
        "[[sites]]\nnamespace = \"blog\"\npath = \"site\"\norigin = \"https://a.example\"",
    ));
    let slugs = ["a", "link"].into_iter().chain(CLIMBS);
    let posts: Vec<_> = slugs.clone().map(|slug| json!({"slug": slug, "title": "T"})).collect();
    home.write("site/api/index.json", json!({"posts": posts}).to_string());
    let template = json!({"uriTemplate": "https://a.example/api/posts/{+path}", "name": "File"});
    home.write("site/api/mcp.json", json!({"resourceTemplates": [template]}).to_string());
    home.write("site/api/posts/a.md", "Alpha");
    home.write("private.md", "Secret");
    std::os::unix::fs::symlink(home.path("private.md"), home.path("site/api/posts/link.md")).unwrap();
    std::os::unix::fs::symlink(home.path(""), home.path("site/api/posts/up")).unwrap();
    let gateway = ready_in(&home).await;
    for slug in slugs.chain(["up/private"]) {
        assert_eq!(
            text(&gateway, &format!("blog/{slug}")).await.ok(),
            (slug == "a").then(|| "Alpha".into()),
            "{slug}"
        );
    }
    assert!(gateway.search("secret").await.is_empty());
}
