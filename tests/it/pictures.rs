//! Which of a folder's pictures a post shows, and that no other is served.

use serde_json::json;

use crate::reading::{TOKEN, folder, found, home_with, hub, start};
use crate::support::{Client, run, until};

const DRAFT: &str = "---\ndraft: true\n---\n![](chart.png)";
const LOCKED: &str = "---\npassword: x\n---\n![](cover.png)";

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
            "![](pot.png) ![](/logo.png) ![](../../public/built.png) ![](logo.png) ![](secret.png)",
        ),
        ("notes/content/tea/pot.png", "pot"),
        ("notes/content/tea/secret.png", "secret"),
        ("notes/static/logo.png", "logo"),
        ("notes/public/built.png", "built"),
    ];
    let gateway = hub(&files, "").await;
    assert_eq!(pictures(&gateway, "notes/content/tea").await, ["pot", "logo"]);
    assert_eq!(picture_status(&gateway, "notes/content/tea", "secret.png").await, 404);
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
async fn a_name_is_enough_only_in_an_embed_or_within_a_vault() {
    let files = [
        ("notes/plain.md", "![](a.png) <img src=\"b.png\"> ![[c.png]]"),
        ("notes/vault/.obsidian/app.json", "{}"),
        ("notes/vault/note.md", "![](a.png) ![](b.png)"),
        ("notes/vault/files/a.png", "a"),
        ("notes/files/b.png", "b"),
        ("notes/files/c.png", "c"),
    ];
    let gateway = hub(&files, "").await;
    assert_eq!(pictures(&gateway, "notes/plain").await, ["c"]);
    assert_eq!(picture_status(&gateway, "notes/plain", "a.png").await, 404);
    assert_eq!(pictures(&gateway, "notes/vault/note").await, ["a"]);
}

#[tokio::test]
async fn a_name_finds_no_picture_among_withheld_posts() {
    let names = ["pay.png", "deep.png", "chart.png", "cover.png", "top.png"];
    let post: String = names.iter().chain(&["mixed.png", "p.png"]).map(|it| format!("![[{it}]]\n")).collect();
    let files = [
        ("notes/public/a.md", post.as_str()),
        ("notes/hr/pay.md", "![](pay.png)"),
        ("notes/hr/pay.png", "secret"),
        ("notes/hr/img/deep.png", "secret"),
        ("notes/public/plans/next.md", DRAFT),
        ("notes/public/plans/chart.png", "secret"),
        ("notes/public/plans/done/old.md", "Done."),
        ("notes/public/diary/may.md", LOCKED),
        ("notes/public/diary/cover.png", "secret"),
        ("notes/home.md", "![](top.png)"),
        ("notes/top.png", "secret"),
        ("notes/public/mixed/draft.md", DRAFT),
        ("notes/public/mixed/open.md", "Open."),
        ("notes/public/mixed/mixed.png", "mixed"),
        ("notes/.gitignore", "old/"),
        ("notes/old/p.png", "secret"),
        ("notes/hr/p.png", "secret"),
        ("notes/assets/img/p.png", "p"),
    ];
    let gateway = hub(&files, "include = [\"public/**\"]").await;
    assert_eq!(pictures(&gateway, "notes/public/a").await, ["mixed", "p"]);
    for name in names {
        assert_eq!(picture_status(&gateway, "notes/public/a", name).await, 404, "{name}");
    }
}

#[tokio::test]
async fn an_inner_projects_build_output_is_not_served() {
    let post = "![[b.png]] ![](blog/public/b.png) ![](api/c.png) ![](blog/static/d.png) ![](old/out/e.png)";
    let files = [
        ("notes/a.md", post),
        ("notes/blog/hugo.toml", "title = \"A\""),
        ("notes/blog/public/b.png", "built"),
        ("notes/blog/static/d.png", "d"),
        ("notes/old/hugo.toml", "publishDir = \"out"),
        ("notes/old/out/e.png", "built"),
        ("notes/api/.buildinfo", ""),
        ("notes/api/c.png", "built"),
    ];
    let gateway = hub(&files, "").await;
    assert_eq!(pictures(&gateway, "notes/a").await, ["d"]);
}

#[tokio::test]
async fn only_a_served_post_makes_a_withheld_posts_folder_a_section() {
    let files = [
        ("notes/a.md", "![](d/cover.png) ![](e/cover.png) ![](f/cover.png) ![](g/cover.png)"),
        ("notes/d/index.md", LOCKED),
        ("notes/d/notes.md", DRAFT),
        ("notes/d/cover.png", "secret"),
        ("notes/e.md", DRAFT),
        ("notes/e/filtered.md", "Filtered."),
        ("notes/e/cover.png", "secret"),
        ("notes/f/index.md", LOCKED),
        ("notes/f/open.md", "Open."),
        ("notes/f/cover.png", "f"),
        ("notes/g/index.md", LOCKED),
        ("notes/g/open.md", "Open."),
        ("notes/g/cover.png", "g"),
    ];
    // The index of `g` is withheld twice over, and is still one post.
    let gateway = hub(&files, "exclude = [\"e/filtered\", \"g/index.md\"]").await;
    assert_eq!(pictures(&gateway, "notes/a").await, ["f", "g"]);
}

#[tokio::test]
async fn an_embedded_notes_pictures_are_its_own() {
    let files = [
        ("notes/e/host.md", "![](own.png)\n\n![[part]]"),
        ("notes/e/clash.md", "![](i.png)\n\n![[part]]"),
        ("notes/e/label.md", "![][logo]\n\n[logo]: own.png\n\n![[labelled]]"),
        ("notes/f/part.md", "![](i.png) ![](lost.png)\n\n![[inner]]"),
        ("notes/f/labelled.md", "![][logo]\n\n[logo]: i.png"),
        ("notes/g/inner.md", "![](j.png)"),
        ("notes/e/own.png", "own"),
        ("notes/e/i.png", "wrong"),
        ("notes/e/lost.png", "wrong"),
        ("notes/f/i.png", "i"),
        ("notes/f/j.png", "wrong"),
        ("notes/g/j.png", "j"),
    ];
    let home = home_with(&files, "");
    let gateway = start(&home).await;
    assert_eq!(pictures(&gateway, "notes/e/host").await, ["own", "i", "j"]);
    assert_eq!(pictures(&gateway, "notes/e/clash").await, ["j"]);
    assert_eq!(pictures(&gateway, "notes/e/label").await, [""; 0]);
    let fetched = gateway.ask("fetch", json!({"id": "notes/e/host"})).await.to_string();
    assert!(fetched.contains("![](i.png) ![](lost.png)"), "{fetched}");
    let (_, report, _) = run(&home, &["check", "-c", "sites.toml"]).await;
    assert!(report.contains("e/clash.md: `i.png` is not shown"), "{report}");
}

#[tokio::test]
async fn a_pasted_files_pictures_lie_beside_it_or_beside_the_post() {
    let files = [
        ("notes/book.toml", "[book]\ntitle = \"A\""),
        ("notes/src/SUMMARY.md", "- [A](a.md)\n- [P](parts/p.md)\n- [Q](parts/q.md)"),
        ("notes/src/a.md", "{{#include parts/p.md}}\n\n```\n{{#include parts/q.md}}\n```"),
        ("notes/src/parts/p.md", "![](own.png) ![](host.png) ![](both.png)"),
        ("notes/src/parts/q.md", "![](code.png)"),
        ("notes/src/parts/own.png", "own"),
        ("notes/src/host.png", "host"),
        ("notes/src/both.png", "one"),
        ("notes/src/parts/both.png", "another"),
        ("notes/src/parts/code.png", "code"),
    ];
    let gateway = hub(&files, "").await;
    assert_eq!(pictures(&gateway, "notes/src/a").await, ["own", "host"]);
    assert_eq!(picture_status(&gateway, "notes/src/a", "code.png").await, 404);
}
