//! The tools that work across sites.

use serde_json::json;

use crate::support::{Fault, Gateway, Home, Site, field, until};

const GUIDE: &str = "Intro.\n\n## Setup\n\nInstall the kettle.\n\n### Water\n\n```sh\n# not a heading\n```\n\n## Setup\n\nDescale with citric acid.\n";

async fn dated(posts: &[(&str, &str, &str)]) -> Site {
    let site = Site::empty().await;
    posts.iter().for_each(|(slug, _, body)| site.put(&format!("api/posts/{slug}.md"), body.to_string()));
    let entry = |(slug, date, _): &(&str, &str, &str)| json!({"slug": slug, "title": slug, "date": date, "tags": [slug], "url": format!("{}/{slug}/", site.url)});
    site.put_json("api/index.json", &posts.iter().map(entry).collect());
    site
}

#[tokio::test]
async fn a_hit_leads_to_its_section() {
    let site = dated(&[("guide", "2026-07-01", GUIDE)]).await;
    let gateway = Gateway::ready(&site.entry("blog")).await;
    let result = gateway
        .result("tools/call", json!({"name": "search", "arguments": {"query": "how do I descale?"}}))
        .await;
    let (found, url) = (&result["structuredContent"], format!("{}/guide/", site.url));
    assert_eq!(
        found,
        &serde_json::from_str::<serde_json::Value>(result["content"][0]["text"].as_str().unwrap()).unwrap()
    );
    let hit = &found["results"][0];
    assert_eq!(
        [&hit["id"], &hit["url"], &hit["site"], &hit["date"], &hit["section"]],
        ["blog/guide", &url, "blog", "2026-07-01", "setup-1"]
    );

    for id in ["blog/guide", "guide", "pdc://blog/api/posts/guide.md", &url] {
        let fetched = gateway.ask("fetch", json!({"id": id, "section": "setup-1"})).await;
        assert_eq!(
            [&fetched["id"], &fetched["text"]],
            ["blog/guide", "## Setup\n\nDescale with citric acid.\n"],
            "{id}"
        );
    }
    let outline = gateway.ask("outline", json!({"id": "blog/guide"})).await;
    assert_eq!(field(&outline["sections"], "section"), ["setup", "water", "setup-1"]);
    assert_eq!(
        outline["sections"][2],
        json!({"section": "setup-1", "heading": "Setup", "level": 2, "chars": 36})
    );

    let (mut joined, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let piece =
            gateway.ask("fetch", json!({"id": "blog/guide", "offset": offset, "max_chars": "20"})).await;
        joined.push_str(piece["text"].as_str().unwrap());
        offset = piece["metadata"]["next_offset"].clone();
    }
    assert_eq!(joined, GUIDE);
}

#[tokio::test]
async fn a_mistake_names_the_way_out() {
    let site = dated(&[("guide", "2026-07-01", GUIDE)]).await;
    let gateway = Gateway::ready(&(site.entry("blog") + &site.entry("news"))).await;
    let mistakes = [
        ("search", json!({}), "`query` is required"),
        ("search", json!({"query": "x", "site": "news,blgo"}), "Nearest: `blog`"),
        ("search", json!({"query": "x", "since": "last week"}), "2026-07-01"),
        ("search", json!({"query": "字".repeat(1_001)}), "limit of 1000 characters"),
        ("recent_posts", json!({"limit": -1}), "whole number"),
        ("fetch", json!({"id": "blog/giude"}), "`blog/guide`"),
        ("fetch", json!({"id": "blgo/guide"}), "Nearest: `blog`"),
        ("fetch", json!({"id": "blog/guide", "section": "watre"}), "Nearest: `water`"),
        ("fetch", json!({"id": "blog/guide", "offset": 1e30}), "past the end"),
    ];
    for (tool, arguments, hint) in mistakes {
        let problem = gateway.call(tool, arguments).await.unwrap_err();
        assert!(problem.contains(hint), "{problem}");
    }
    assert_eq!(
        gateway.ask("search", json!({"query": "kettle", "offset": u64::MAX})).await["results"],
        json!([])
    );
    assert!(
        gateway.ask("search", json!({"query": "kettel"})).await["notes"][0]
            .as_str()
            .unwrap()
            .contains("typo")
    );
}

#[tokio::test]
async fn filters_and_pages_span_sites() {
    let a = dated(&[("june", "2026-06-30", "tea"), ("august", "2026-08-01", "tea")]).await;
    let b = dated(&[("july", "2026-07-31T23:00:00Z", "tea"), ("undated", "", "tea")]).await;
    let gateway = Gateway::ready(&(a.entry("a") + &b.entry("b"))).await;
    let ids = async |tool, arguments| field(&gateway.ask(tool, arguments).await["results"], "id").join(" ");
    assert_eq!(
        ids("recent_posts", json!({"site": "", "tag": null})).await,
        "a/august b/july a/june b/undated"
    );
    assert_eq!(ids("recent_posts", json!({"limit": 2, "offset": 1})).await, "b/july a/june");
    assert_eq!(ids("recent_posts", json!({"site": ["b"], "since": "2026/7/1"})).await, "b/july");
    assert_eq!(
        ids("search", json!({"query": "tea", "since": "2026-07", "until": "2026-07", "limit": 1})).await,
        "b/july"
    );
    assert_eq!(ids("search", json!({"query": "tea", "site": "a", "tag": "JUNE"})).await, "a/june");
    let sites = gateway.ask("list_sites", json!({"limit": 1, "offset": 1})).await;
    assert_eq!(
        (&sites["total"], field(&sites["sites"], "namespace"), &sites["sites"][0]["posts"]),
        (&json!(2), vec!["b"], &json!(2))
    );
}

#[tokio::test]
async fn sites_that_are_down_take_one_short_line() {
    let (up, down) = (Site::with_posts(&[("one", "A kettle")]).await, Site::empty().await);
    let names = ["a", "b", "c", "d"];
    let gateway = Gateway::ready(&up.entry("up")).await;
    gateway.reload(&(up.entry("up") + &names.map(|name| down.entry(name)).concat())).await;
    for name in names {
        gateway.wait_for_state(name, "down").await;
    }
    for (sites, line) in [("", "4 sites are down"), ("up,a,b", "`a`, `b` are down"), ("c", "`c` is down")] {
        let notes = json!([format!("Results may be incomplete: {line}.")]);
        assert_eq!(gateway.ask("search", json!({"query": "kettle", "site": sites})).await["notes"], notes);
        assert_eq!(gateway.ask("recent_posts", json!({"site": sites})).await["notes"], notes);
    }
    let listed = gateway.ask("list_sites", json!({"limit": 2})).await;
    assert_eq!(
        listed["notes"],
        json!([format!("Site `a` is down ({}).", listed["sites"][1]["error"].as_str().unwrap())])
    );
}

#[tokio::test]
async fn titles_are_found_before_bodies_arrive() {
    let site = Site::with_posts(&[("kettle", "citric acid")]).await;
    site.fail("api/posts/", Fault::Hang);
    let gateway = Gateway::ready("[gateway]\nname = \"Empty\"").await;
    gateway.reload(&site.entry("blog")).await;
    until("the title is found", async || gateway.search("kettle").await == ["blog/kettle"]).await;
    assert!(
        gateway.ask("search", json!({"query": "kettle"})).await["notes"][0]
            .as_str()
            .unwrap()
            .contains("`blog` is loading")
    );
    site.recover();
    until("the body is found", async || gateway.search("citric").await == ["blog/kettle"]).await;
}

#[tokio::test]
async fn what_is_withdrawn_leaves_the_results_with_that_refresh() {
    let (site, leaving) = (
        Site::with_posts(&[("kept", "tea"), ("gone", "tea"), ("locked", "tea")]).await,
        Site::with_posts(&[("x", "tea")]).await,
    );
    let config = site.entry("blog") + "refresh = \"1s\"\n";
    let home = Home::new(&(config.clone() + &leaving.entry("leaving")));
    let gateway = Gateway::start(&home).await;
    until("all are found", async || gateway.search("tea").await.len() == 4).await;

    site.put_json(
        "api/index.json",
        &json!([{"slug": "kept", "title": "K"}, {"slug": "locked", "title": "Padlock", "encrypted": true}]),
    );
    until("the refresh", async || gateway.site("blog").await["posts"] == 2).await;
    gateway.reload(&config).await;
    assert!(gateway.search("tea").await.iter().all(|id| id == "blog/kept"));
    let locked =
        async || gateway.ask("search", json!({"query": "Padlock"})).await["results"][0]["encrypted"] == true;
    until("the locked post is found by its title", locked).await;
    until("the rest is still found", async || gateway.search("tea").await == ["blog/kept"]).await;
}
