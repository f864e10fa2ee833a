//! The hub's lists of posts and sites, their feeds, and the page on joining.

use dom_query::Document;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Fault, Gateway, Site, entry, field, until};
use crate::web::{NO_QUOTA, Page, folder_with, site_with};

const HEAD_FEED: &str = "head link[rel=alternate]";

/// Serves one PDC site, "Tea Notes", as `blog` on the hub "Hub".
async fn hub_of(posts: Value, body: &'static str) -> (Site, Gateway) {
    let site = site_with(json!({"site": "Tea Notes", "posts": posts}), body).await;
    let gateway =
        Gateway::ready(&format!("[gateway]\nname = \"Hub\"\n{NO_QUOTA}{}", site.entry("blog"))).await;
    (site, gateway)
}

async fn titles(gateway: &Gateway, path: &str) -> Vec<String> {
    Page::at(gateway, path).await.texts(".posts h3")
}

async fn feed_titles(gateway: &Gateway, path: &str) -> Vec<String> {
    let entries = Page::at(gateway, path).await.feed().entries;
    entries.into_iter().map(|entry| entry.title.unwrap().content).collect()
}

#[tokio::test]
async fn each_list_links_its_own_feed_under_its_own_title() {
    let posts = json!([
        {"slug": "a", "title": "Kettle kettle", "date": "2026-01-01", "tags": ["C++ & 茶"]},
        {"slug": "b", "title": "A kettle", "date": "2026-02-01", "categories": ["Tools"]},
        {"slug": "c", "title": "Cups", "date": "2026-03-01", "categories": ["Tools"]},
    ]);
    let (_site, gateway) = hub_of(posts, "Text.").await;
    for (path, title, entries) in [
        ("/search?tag=C%2B%2B+%26+%E8%8C%B6", "Tag: C++ & 茶 · Hub", &["Kettle kettle"][..]),
        ("/search?category=Tools", "Category: Tools · Hub", &["Cups", "A kettle"]),
        ("/search?q=kettle", "“kettle” · Hub", &["A kettle", "Kettle kettle"]),
        ("/search?q=kettle&page=2", "“kettle” · Hub", &["A kettle", "Kettle kettle"]),
        (
            "/search?q=kettle&site=blog&until=2026-01",
            "“kettle” · Tea Notes · Until 2026-01 · Hub",
            &["Kettle kettle"],
        ),
        ("/sites/blog", "Tea Notes · Hub", &["Cups", "A kettle", "Kettle kettle"]),
    ] {
        let page = Page::at(&gateway, path).await;
        let [href] = page.links(&format!("{HEAD_FEED}[title='{title}']")).try_into().expect(path);
        assert_eq!([page.links(HEAD_FEED), page.links("main a.feed")], [[&*href]; 2], "{path}");
        assert_eq!(page.texts("title"), [title]);
        let feed = Page::at(&gateway, &href).await.feed();
        assert_eq!((&*feed.title.unwrap().content, feed.id), (title, format!("{}{href}", gateway.base)));
        assert_eq!(feed_titles(&gateway, &href).await, entries, "{path}");
    }
    assert_eq!(Page::at(&gateway, &format!("/feed.xml?q={}", "a".repeat(1_001))).await.status, 400);
}

#[tokio::test]
async fn a_searchs_feed_has_the_newest_matches_however_low_they_rank() {
    let post = |n: i64| {
        let date = "2026-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(n);
        let title = if n < 220 { format!("Kettle {n}") } else { format!("Post {n}") };
        json!({"slug": format!("p{n}"), "title": title, "date": date.to_string()})
    };
    let (_site, gateway) = hub_of((0..260).map(post).collect(), "About a kettle.").await;
    assert!(titles(&gateway, "/search?q=kettle").await.iter().all(|title| title.starts_with("Kettle")));
    let newest: Vec<_> = (210..260).rev().map(|n| post(n)["title"].as_str().unwrap().to_owned()).collect();
    assert_eq!(feed_titles(&gateway, "/feed.xml?q=kettle").await, newest);
    // Every post has one of these words, and none answers the question.
    assert!(feed_titles(&gateway, "/feed.xml?q=kettle+limescale+vinegar").await.is_empty());
}

#[tokio::test]
async fn no_list_links_an_empty_feed() {
    let undated = json!({"slug": "a", "title": "Kettle", "tags": ["old"]});
    let (_site, gateway) = hub_of(json!([undated, {"slug": "b", "date": "2100-01-01"}]), "Text.").await;
    let (_other, mixed) = hub_of(json!([undated, {"slug": "b", "date": "2026-01-01"}]), "Text.").await;
    let searches = ["/search?q=kettle", "/search?tag=old", "/search?tag=none", "/search?since=soon"];
    let whole = ["/", "/search", "/sites/blog"];
    for (gateway, paths, count) in [(&gateway, &whole[..], 0), (&mixed, &searches, 0), (&mixed, &whole, 1)] {
        for path in paths {
            let page = Page::at(gateway, path).await;
            assert_eq!(page.links(HEAD_FEED).len(), count, "{path}");
            assert!(page.links("main [href*='feed.xml']").len() <= count, "{path}");
        }
    }
    assert!(!Page::at(&gateway, "/llms.txt").await.source.contains("feed.xml"));
}

#[tokio::test]
async fn a_post_from_the_future_comes_last_and_is_still_found() {
    // Its author's day has begun, east of Greenwich.
    let today = (Timestamp::now() + SignedDuration::from_hours(13)).strftime("%F").to_string();
    let posts = json!([
        {"slug": "future", "title": "Future", "date": "2100-01-01"},
        {"slug": "undated", "title": "Undated"},
        {"slug": "old", "title": "Old", "date": "2020-01-01"},
        {"slug": "today", "title": "Today", "date": today},
    ]);
    let (_site, gateway) = hub_of(posts, "Text.").await;
    for path in ["/", "/search", "/sites/blog"] {
        assert_eq!(titles(&gateway, path).await, ["Today", "Old", "Undated", "Future"], "{path}");
    }
    for path in ["/feed.xml", "/feed.xml?q=text", "/feed.xml?q=text&until=2200"] {
        assert_eq!(feed_titles(&gateway, path).await, ["Today", "Old"], "{path}");
    }
    let changed = gateway.ask("recent_posts", json!({"updated_since": "2019"})).await;
    assert_eq!(field(&changed["results"], "title"), ["Today", "Old", "Future"]);
    let listed = gateway.call("blog__search_posts", json!({})).await.unwrap();
    assert!(listed.find("Old").unwrap() < listed.find("Future").unwrap(), "{listed}");
    for path in ["/search?q=future", "/search?since=2099"] {
        assert_eq!(titles(&gateway, path).await, ["Future"], "{path}");
    }
}

#[tokio::test]
async fn a_word_that_a_filter_leaves_out_is_no_typo() {
    let posts = json!([
        {"slug": "a", "title": "Kettle"},
        {"slug": "b", "title": "Nettle", "date": "2026-01-01", "tags": ["herbs"]},
    ]);
    let (_site, gateway) = hub_of(posts, "Text.").await;
    let undated = "1 post has no date, so the date filter leaves it out.";
    for (filter, notes) in [("since=2020", &[undated][..]), ("tag=herbs", &[])] {
        let page = Page::at(&gateway, &format!("/search?q=kettle&{filter}")).await;
        assert_eq!(page.texts(".notice p"), notes);
        assert_eq!(page.texts(".empty h3"), ["Nothing matches “kettle” with these filters"]);
    }
    let found = gateway.ask("search", json!({"query": "kettle", "since": "2020"})).await;
    assert_eq!(found, json!({"results": [], "notes": [undated]}));
    let mistyped = Page::at(&gateway, "/search?q=nettke&since=2020").await;
    assert_eq!(mistyped.texts(".posts h3"), ["Nettle"]);
    assert!(mistyped.texts(".notice p")[0].starts_with("Nothing matched as written"));
}

#[tokio::test]
async fn a_result_opens_at_its_section_here_and_there() {
    let posts = json!([
        {"slug": "a", "url": "https://a.example/a"},
        {"slug": "locked", "title": "Vinegar", "url": "https://a.example/locked", "encrypted": true},
    ]);
    let (_site, gateway) = hub_of(posts, "Intro.\n\n## Descaling it\n\nUse lemons.").await;
    let links = async |path| Page::at(&gateway, path).await.links(".posts h3 a, .posts .copy");
    assert_eq!(
        links("/search?q=lemons").await,
        ["https://a.example/a#descaling-it", "/posts/blog/a#descaling-it"]
    );
    assert_eq!(links("/search?q=vinegar").await, ["https://a.example/locked"]);
    assert_eq!(links("/").await, ["https://a.example/a", "/posts/blog/a", "https://a.example/locked"]);
}

#[tokio::test]
async fn outages_are_told_by_title_and_in_plain_words() {
    let titled = async |title| site_with(json!({"site": title, "posts": [{"slug": "a"}]}), "Text.").await;
    let (stale, fine) = (titled("Tea `Notes`").await, titled("Markdown tips").await);
    // Bound and never listening, so it refuses connections.
    let held = tokio::net::TcpSocket::new_v4().unwrap();
    held.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let dead = entry("dead", &format!("http://{}", held.local_addr().unwrap())) + "title = \"Old Shed\"\n";
    let config = format!("{NO_QUOTA}{dead}{}{}refresh = \"1s\"", fine.entry("fine"), stale.entry("tea"));
    let gateway = Gateway::ready(&config).await;
    stale.fail("", Fault::status(503));
    gateway.wait_for_state("tea", "stale").await;

    let said = async |path, selector| Page::at(&gateway, path).await.texts(selector);
    let note =
        "Results may be incomplete: “Old Shed” is unavailable; “Tea `Notes`” is shown from an older copy.";
    for path in ["/search", "/search?q=text"] {
        assert_eq!(said(path, ".notice").await, [note]);
    }
    assert_eq!(
        said("/sites/dead", ".notice > p").await,
        ["“Old Shed” is unavailable: its server is not answering."]
    );
    let start = "“Tea `Notes`” is unavailable: its server reports a fault. The hub shows its copy from ";
    assert!(said("/sites/tea", ".notice > p").await[0].starts_with(start));
    assert_eq!(
        said("/sites", ".outage").await,
        ["its server is not answering", "its server reports a fault"]
    );
    for path in ["/", "/sites", "/sites/dead", "/search"] {
        assert!(!Page::at(&gateway, path).await.source.contains("os error"), "{path}");
    }
    assert!(gateway.site("dead").await["error"].as_str().unwrap().contains("os error"));

    for (words, found) in [
        ("down", &["Old Shed", "Tea `Notes`"][..]),
        ("stale", &["Tea `Notes`"]),
        ("ready", &["Markdown tips"]),
        ("markd", &["Markdown tips"]),
    ] {
        assert_eq!(Page::at(&gateway, &format!("/sites?q={words}")).await.texts(".sites h3"), found);
    }
}

#[tokio::test]
async fn the_site_filter_takes_titles() {
    let site = Site::with_posts(&[("a", "A kettle.")]).await;
    let title = |n| match n {
        0 => "Tea, Cake & Co".into(),
        1 | 2 => "Twins".into(),
        n => format!("Site {n}"),
    };
    let entries = (0..101).map(|n| format!("{}title = \"{}\"\n", site.entry(&format!("s{n}")), title(n)));
    let gateway = Gateway::ready(&(NO_QUOTA.to_owned() + &entries.collect::<String>())).await;
    for (typed, sites, shown) in [
        ("tea,+cake+%26+co", &["/sites/s0"][..], "Tea, Cake & Co"),
        ("s7", &["/sites/s7"], "Site 7"),
        ("s1", &["/sites/s1"], "s1"),
        ("Twins", &["/sites/s1", "/sites/s2"], "s1,s2"),
        ("Twins,TWINS,,twins", &["/sites/s1", "/sites/s2"], "s1,s2"),
        ("Site+8,+s9", &["/sites/s8", "/sites/s9"], "s8,s9"),
    ] {
        for words in ["", "kettle"] {
            let page = Page::at(&gateway, &format!("/search?q={words}&site={typed}")).await;
            let mut found = page.links(".posts .source");
            found.sort();
            assert_eq!(found, sites, "{typed}");
            assert_eq!(page.texts(&format!("input[name=site][value='{shown}']")).len(), 1, "{typed}");
        }
    }
    assert_eq!(Page::at(&gateway, "/feed.xml?site=Site+7").await.status, 200);
    let slip = Page::at(&gateway, "/search?site=Twnis").await;
    assert!(slip.texts("[role=alert]")[0].starts_with("There is no site Twnis. Nearest: Twins"));
}

#[tokio::test]
async fn the_opml_serves_a_feed_reader_and_another_gateway() {
    let index = json!({"site": "Tea & <co>\u{ffff}", "posts": [{"slug": "a", "date": "2026-01-01"}]});
    let (dated, undated) = (site_with(index, "Oolong.").await, Site::with_posts(&[("b", "Rooibos.")]).await);
    let note = "---\ndate: 2026-01-02\n---\n# Shed\n\nThe wheelbarrow is kept behind the shed, under the old tarpaulin.";
    let more = dated.entry("dated") + &undated.entry("undated") + NO_QUOTA;
    let first = folder_with(&[("shed.md", note)], &more).await;

    let opml = Page::at(&first, "/sites.opml").await;
    assert!(!opml.source.contains(first.home.path("").to_str().unwrap()));
    let document = Document::from(&*opml.source);
    let values = |name| -> Vec<String> {
        document.select("outline").iter().filter_map(|node| Some(node.attr(name)?.into())).collect()
    };
    assert_eq!(values("text"), ["notes", "Tea & <co>", "undated"]);
    assert_eq!(values("htmlurl"), [format!("{}/sites/notes", first.base), format!("{}/", dated.url)]);
    assert_eq!(values("url"), [format!("{}/", undated.url)]);
    assert_eq!(values("xmlurl").len(), 2);
    for feed in values("xmlurl") {
        assert_eq!(feed_titles(&first, feed.strip_prefix(&first.base).unwrap()).await.len(), 1);
    }

    let directory = format!("[[directories]]\nurl = \"{}/sites.opml\"\nallow_private = true\n", first.base);
    let second = Gateway::ready(&(directory + NO_QUOTA)).await;
    for word in ["oolong", "rooibos", "tarpaulin"] {
        until(word, async || second.search(word).await.len() == 1).await;
    }
    let sites = second.ask("list_sites", json!({})).await;
    assert_eq!(field(&sites["sites"], "kind"), ["feed", "pdc", "pdc"]);
}

#[tokio::test]
async fn the_join_page_is_there_once_it_is_written() {
    let rest = "[auth]\nanonymous = true\n[http]\npublic_url = \"https://example.org/hub\"\n";
    let site = Site::with_posts(&[("a", "A")]).await;
    let gateway = Gateway::ready(&format!("{rest}{}", site.entry("blog"))).await;
    assert_eq!(Page::at(&gateway, "/join").await.status, 404);

    let text = "**Write** to [us](mailto:a@b.example), see [who](/sites) or [how](https://a.example/how). \
        [No](javascript:alert(1)) <script>alert(1)</script>";
    gateway.reload(&format!("[gateway]\njoin = \"{text}\"\n{rest}{}", site.entry("blog"))).await;
    let page = Page::at(&gateway, "/join").await;
    assert_eq!((page.texts(".prose strong"), page.texts("script").len()), (vec!["Write".into()], 0));
    assert_eq!(
        page.links(".prose a"),
        ["mailto:a@b.example", "https://example.org/hub/sites", "https://a.example/how"]
    );
}
