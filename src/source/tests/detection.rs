//! Which kind a site is taken for, and which files are followed.

use super::*;
use crate::site::Kind;

#[tokio::test]
async fn the_richest_kind_is_taken() {
    let site =
        MockSite::with(&[("/api/index.json", INDEX), ("/llms.txt", LLMS), ("/atom.xml", &rss("a b"))]).await;
    let mut listing = site.load().await;
    for (kind, file) in [(Kind::Pdc, "/api/index.json"), (Kind::LlmsTxt, "/llms.txt")] {
        assert_eq!((listing.site.kind, slugs(&listing)), (kind, vec!["a", "b"]));
        site.set(file, 410, "");
        listing = site.poll(&listing).await.unwrap();
    }
    assert_eq!(listing.reason, "atom.xml is a feed (api/index.json: not found; llms.txt: not found)");

    site.set("/llms.txt", 200, LLMS);
    assert_eq!(
        site.refresh(Some(&listing), Depth::Sweep(crate::source::Recheck::newest(0)))
            .await
            .unwrap()
            .0
            .site
            .kind,
        Kind::LlmsTxt
    );
}

#[tokio::test]
async fn a_written_kind_is_the_only_one_tried() {
    let mut site = MockSite::with(&[("/api/index.json", INDEX), ("/llms.txt", LLMS)]).await;
    site.source.kind = Some(Kind::LlmsTxt);
    assert_eq!(site.load().await.site.kind, Kind::LlmsTxt);
    assert_eq!(site.log(), ["200 /llms.txt", "404 /b", "404 /b.html", "404 /b/"]);
}

#[tokio::test]
async fn a_catch_all_is_not_there() {
    for (status, body) in
        [(200, ERROR_PAGE), (200, r#"{"error": "no such page"}"#), (200, "Not found"), (403, "")]
    {
        let site = MockSite::with(&[("/rss.xml", &rss("a"))]).await;
        site.set("*", status, body);
        let listing = site.load().await;
        assert_eq!((listing.site.kind, &listing.site.warnings), (Kind::Feed, &Vec::new()), "{body}");
    }
}

#[tokio::test]
async fn finding_only_pages_names_every_place_that_was_tried() {
    let page =
        r#"<html><link rel="alternate" type="application/rss+xml" href="https://feeds.example/a/rss">"#;
    let site = MockSite::with(&[("*", page)]).await;
    let Listing { site, reason, .. } = site.load().await;
    assert_eq!(site.kind, Kind::Pages);
    for part in [
        "api/index.json: an HTML page",
        "llms.txt: ",
        "`also_fetch = [\"https://feeds.example/a/\"]`",
        "atom.xml",
    ] {
        assert!(reason.contains(part), "{reason}");
    }
}

#[tokio::test]
async fn a_feed_is_the_url_itself_or_linked_from_the_home_page() {
    let home = r#"<html><link rel="alternate" type="application/rss+xml" href="/feeds/all">"#;
    for (typed, served) in [
        ("/blog", "/feeds/all"),
        ("/rss", "/rss"),
        ("/feed/", "/feed/"),
        ("/x/news.xml", "/x/news.xml"),
        ("/?feed=rss2", "/?feed=rss2"),
    ] {
        let site = MockSite::with(&[("/blog/", home), (served, &rss("a"))]).await.typed_as(typed);
        let listing = site.load().await;
        assert_eq!(listing.site.posts[0].body.url(), site.root.join("a/").ok(), "{typed}");
        site.poll(&listing).await.unwrap();
        assert_eq!(site.log(), [format!("304 {served}")]);
    }
}

#[tokio::test]
async fn entries_outlive_the_feed_until_they_are_removed() {
    let site = MockSite::with(&[("/atom.xml", &rss("b a"))]).await;
    let mut listing = site.load().await;
    let aged_off =
        |listing: &Listing| listing.site.posts.iter().map(|post| post.aged_off).collect::<Vec<_>>();
    for pages in ["c b", "d c"] {
        site.set("/atom.xml", 200, rss(pages));
        let stored = serde_json::to_string(&listing).unwrap();
        listing = site.poll(&serde_json::from_str(&stored).unwrap()).await.unwrap();
    }
    assert_eq!(
        (slugs(&listing), aged_off(&listing)),
        (vec!["d", "c", "b", "a"], vec![false, false, true, true])
    );

    Arc::make_mut(&mut listing.site).posts.remove(2);
    site.set("/atom.xml", 200, rss("a d"));
    listing = site.poll(&listing).await.unwrap();
    assert_eq!((slugs(&listing), aged_off(&listing)), (vec!["a", "d", "c"], vec![false, false, true]));
}

#[tokio::test]
async fn further_lists_are_followed_two_levels_without_cycles() {
    let site = MockSite::with(&[
        ("/llms.txt", "# T\n- [Guide](one/llms.txt)\n- [Gone](gone/llms.txt)"),
        ("/one/llms.txt", "- [A](a.md)\n- [Up](../llms.txt)\n- [Two](/two/llms.txt)"),
        ("/two/llms.txt", "- [B](b.md)\n- [One](/one/llms.txt)\n- [Three](/three/llms.txt)"),
        ("/three/llms.txt", "- [C](c.md)"),
    ])
    .await;
    let listing = site.load().await;
    assert_eq!(slugs(&listing), ["one/a", "two/b"]);
    assert_eq!(site.log()[5..], ["404 /two/b", "404 /two/b.html", "404 /two/b/"]);
    assert_eq!(listing.site.posts[0].categories, ["Guide"]);
    assert_eq!(listing.site.warnings[0], "gone/llms.txt: not found");
    assert!(listing.site.warnings[1].starts_with("three/llms.txt: past the limit of 2 levels"));
}

#[tokio::test]
async fn a_linked_file_of_prose_is_served_beside_the_pages() {
    let list = format!("{LLMS}- [Notes](notes-llms.txt)\n");
    let site = MockSite::with(&[("/llms.txt", &list), ("/notes-llms.txt", "# Notes\nold")]).await;
    let listing = site.load().await;
    site.set("/notes-llms.txt", 200, "# Notes\nnew");
    let (listing, inline) = site.refresh(Some(&listing), Depth::Poll).await.unwrap();
    assert_eq!((slugs(&listing), &*inline[0].1), (vec!["a", "b", "notes"], "# Notes\nnew\n"));
}

#[tokio::test]
async fn with_no_page_list_the_full_text_is_served_or_else_the_file() {
    let list = "# T\nAbout\n## Sets\n- [Small](llms-small.txt)\n- [All](llms-full.txt)";
    let site =
        MockSite::with(&[("/llms.txt", list), ("/llms-full.txt", "# One\nfirst\n# Two\nsecond")]).await;
    let (listing, inline) = site.refresh(None, Depth::Poll).await.unwrap();
    assert_eq!((slugs(&listing), &*inline[1].1), (vec!["one", "two"], "# Two\nsecond\n"));
    site.set("/llms-full.txt", 404, "");
    assert_eq!(slugs(&site.poll(&listing).await.unwrap()), ["t", "sets"]);
}

#[tokio::test]
async fn a_folder_is_a_built_site_or_else_markdown() {
    let folder = tempfile::tempdir().unwrap();
    let source = Arc::new(Source::at(Url::from_directory_path(folder.path()).unwrap()));
    let load = async |previous| {
        refresh(&Fetcher::default(), &source, previous, Depth::Poll).await.map(|loaded| loaded.0)
    };
    let (note, feed) = (folder.path().join("note.md"), folder.path().join("feed.xml"));

    std::fs::write(&note, "# Note").unwrap();
    std::fs::write(&feed, format!("---\nlayout: null\n---\n{}", rss("a"))).unwrap();
    let notes = load(None).await.unwrap();
    assert_eq!(notes.site.kind, Kind::Markdown);

    std::fs::write(&feed, rss("a")).unwrap();
    let built = load(Some(&notes)).await.unwrap();
    assert_eq!((built.site.kind, slugs(&built)), (Kind::Feed, vec!["a"]));

    [note, feed].iter().for_each(|file| std::fs::remove_file(file).unwrap());
    assert!(load(Some(&built)).await.unwrap_err().to_string().contains("it is empty"));
    std::fs::write(folder.path().join("style.css"), "").unwrap();
    assert!(matches!(load(Some(&built)).await, Err(SourceError::NothingFound { .. })));
}
