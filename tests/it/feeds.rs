//! Feeds with further pages, failing pages and moved posts, and the pages behind an llms.txt.

use serde_json::{Value, json};

use crate::support::{Fault, Gateway, Home, Site, entry, run, until};

fn config(rest: &str) -> String {
    format!("[rate_limit]\nenabled = false\n[gateway]\nrefresh = \"1s\"\n{rest}")
}

fn feed_entry(site: &Site) -> String {
    config(&entry("s", &format!("{}/feed.xml", site.url)))
}

fn rss(head: &str, items: &str) -> String {
    format!(
        r#"<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel>{head}{items}</channel></rss>"#
    )
}

fn page(title: &str, text: &str) -> String {
    format!(
        "<!doctype html><html><title>{title}</title><article><h1>{title}</h1><p>{text}</p></article></html>"
    )
}

/// Entries with a summary, and their pages.
fn items(site: &Site, names: &[impl AsRef<str>]) -> String {
    let item = |name: &str| {
        site.put(&format!("a/{name}"), page(name, &format!("The whole of {name}.")));
        format!(
            "<item><title>{name}</title><link>/a/{name}</link><description>Teaser of {name}</description></item>"
        )
    };
    names.iter().map(|name| item(name.as_ref())).collect()
}

/// Posts `p1` to `pCOUNT`, newest first and three a page.
fn publish_pages(site: &Site, count: usize, head: impl Fn(Option<usize>) -> String) {
    let names: Vec<_> = (1..=count).rev().map(|number| format!("p{number}")).collect();
    for (number, names) in names.chunks(3).enumerate().map(|(at, names)| (at + 1, names)).rev() {
        let path = if number == 1 { "feed.xml".into() } else { format!("feed.xml?paged={number}") };
        site.put(&path, rss(&head((number * 3 < count).then_some(number + 1)), &items(site, names)));
    }
}

fn linking(rel: &'static str) -> impl Fn(Option<usize>) -> String {
    move |next| {
        next.map_or_else(String::new, |next| format!(r#"<atom:link rel="{rel}" href="?paged={next}"/>"#))
    }
}

fn further_visits(site: &Site) -> usize {
    site.visits().iter().filter(|visit| visit.path.contains("paged")).count()
}

async fn wait_for_posts(gateway: &Gateway, count: usize) {
    until(&format!("{count} posts"), async || gateway.site("s").await["posts"] == count).await;
}

async fn wait_for_refreshes(site: &Site, more: usize) {
    let wanted = site.visits_to("feed.xml") + more;
    until("refreshes", async || site.visits_to("feed.xml") >= wanted).await;
}

async fn fetch(gateway: &Gateway, id: &str) -> Value {
    gateway.ask("fetch", json!({"id": id})).await
}

async fn text(gateway: &Gateway, id: &str) -> String {
    fetch(gateway, id).await["text"].as_str().unwrap().into()
}

async fn report(config: &str) -> String {
    run(&Home::new(config), &["check"]).await.1
}

fn redirect(location: &str) -> Fault {
    Fault::Answer { status: 302, headers: vec![("location", location.into())], body: "".into() }
}

#[tokio::test]
async fn further_pages_are_read_once() {
    let wordpress = |_| "<generator>https://wordpress.org/?v=6.8</generator>".to_owned();
    let heads: [&dyn Fn(Option<usize>) -> String; 3] =
        [&linking("next"), &linking("prev-archive"), &wordpress];
    for head in heads {
        let site = Site::empty().await;
        publish_pages(&site, 11, head);
        let gateway = Gateway::ready(&feed_entry(&site)).await;
        assert!(text(&gateway, "s/a/p1").await.contains("The whole of p1."));
        let asked = further_visits(&site);
        publish_pages(&site, 12, head);
        wait_for_posts(&gateway, 12).await;
        assert_eq!(further_visits(&site), asked);

        // More new posts than a page holds.
        publish_pages(&site, 16, head);
        wait_for_posts(&gateway, 16).await;
        assert_eq!(further_visits(&site), asked + 1);
    }
}

#[tokio::test]
async fn a_further_page_that_fails_is_reported_and_taken_up_again() {
    let site = Site::empty().await;
    publish_pages(&site, 12, linking("next"));
    site.fail("feed.xml?paged=3", Fault::status(503));
    assert!(report(&feed_entry(&site)).await.contains("older posts may be missing"));
    let gateway = Gateway::ready(&feed_entry(&site)).await;
    assert_eq!(gateway.site("s").await["posts"], 6);
    site.recover();
    wait_for_posts(&gateway, 12).await;

    site.fail("feed.xml?paged=2", Fault::status(404));
    publish_pages(&site, 17, linking("next"));
    wait_for_posts(&gateway, 15).await;
    site.recover();
    wait_for_posts(&gateway, 17).await;
}

#[tokio::test]
async fn a_json_feed_in_a_circle_ends_and_keeps_notes_that_have_no_page() {
    let site = Site::empty().await;
    let put = |path: &str, next: &str, ids: &[u32]| {
        let items: Vec<_> =
            ids.iter().map(|id| json!({"id": id, "content_text": format!("Note {id}")})).collect();
        site.put_json(
            path,
            &json!({"version": "https://jsonfeed.org/version/1.1", "next_url": next, "items": items}),
        );
    };
    put("feed.json", "2.json", &[4, 3]);
    put("2.json", "feed.json", &[2, 1]);
    let gateway = Gateway::ready(&config(&entry("s", &format!("{}/feed.json", site.url)))).await;
    assert_eq!(gateway.site("s").await["posts"], 4);
    put("feed.json", "2.json", &[5, 4]);
    wait_for_posts(&gateway, 5).await;
}

#[tokio::test]
async fn a_failing_page_gives_the_summary_until_it_is_back() {
    for status in [403, 404, 503] {
        let site = Site::empty().await;
        site.put("feed.xml", rss("", &items(&site, &["oolong", "sencha"])));
        site.fail("a/oolong", Fault::status(status));
        assert!(
            report(&feed_entry(&site)).await.contains("1 posts have only the feed's summary"),
            "{status}"
        );
        let gateway = Gateway::ready(&feed_entry(&site)).await;
        let summary = text(&gateway, "s/a/oolong").await;
        assert!(summary.contains("only the summary") && summary.contains("Teaser of oolong"), "{summary}");

        site.recover();
        site.put("feed.xml", rss("", &items(&site, &["oolong", "sencha"]).replace("Teaser", "Start")));
        until("the page", async || text(&gateway, "s/a/oolong").await.contains("The whole of")).await;
    }
}

#[tokio::test]
async fn summaries_do_not_hide_that_every_link_is_dead() {
    let site = Site::empty().await;
    site.put("feed.xml", rss("", &items(&site, &["oolong"])));
    site.remove("a/oolong");
    assert_eq!(Gateway::ready(&feed_entry(&site)).await.site("s").await["posts"], 0);
}

#[tokio::test]
async fn a_page_that_stands_in_for_many_is_neither_served_nor_found() {
    let wall = page("One moment", "Agree to our trackers.");
    for fault in [redirect("/wall"), Fault::body(wall.clone())] {
        let site = Site::empty().await;
        site.put("wall", wall.clone());
        site.put("feed.xml", rss("", &items(&site, &["oolong", "sencha"])));
        site.fail("a/", fault);
        assert!(report(&feed_entry(&site)).await.contains("2 posts give one and the same page"));
        let gateway = Gateway::ready(&feed_entry(&site)).await;
        assert!(text(&gateway, "s/a/sencha").await.contains("Teaser of sencha"));
        assert_eq!((gateway.search("trackers").await.len(), gateway.search("teaser").await.len()), (0, 2));
    }
}

#[tokio::test]
async fn a_read_during_the_first_load_gives_the_summary_too() {
    for fault in [Fault::status(403), Fault::body(page("One moment", "Agree to our trackers."))] {
        let site = Site::empty().await;
        site.put("feed.xml", rss("", &items(&site, &["oolong", "sencha", "slow"])));
        site.fail("a/", fault);
        site.fail("a/slow", Fault::Hang);
        let gateway = Gateway::start(&Home::new(&feed_entry(&site))).await;
        assert!(text(&gateway, "s/a/sencha").await.contains("Teaser of sencha"));
    }
}

#[tokio::test]
async fn a_page_that_stands_in_for_many_replaces_no_good_copy() {
    let site = Site::empty().await;
    site.put("wall", page("One moment", "Agree to our trackers."));
    site.put("feed.xml", rss("", &items(&site, &["oolong", "sencha"])));
    let gateway = Gateway::ready(&feed_entry(&site)).await;
    site.fail("a/", redirect("/wall"));
    site.put("feed.xml", rss("", &items(&site, &["assam", "oolong", "sencha"]).replace("Teaser", "Start")));
    wait_for_posts(&gateway, 3).await;
    wait_for_refreshes(&site, 2).await;
    assert!(text(&gateway, "s/a/assam").await.contains("Start of assam"));
    for name in ["oolong", "sencha"] {
        assert!(text(&gateway, &format!("s/a/{name}")).await.contains(&format!("The whole of {name}")));
    }
    until("no hit", async || gateway.search("trackers").await.is_empty()).await;
}

#[tokio::test]
async fn a_moved_post_is_one_post_that_its_old_ids_still_name() {
    let site = Site::empty().await;
    let publish = |path: &str, id: &str, title: &str| {
        site.put(path, page("Rooibos", "Red leaves."));
        let fields =
            format!("<title>{title}</title><link>/{path}</link><guid isPermaLink='false'>{id}</guid>");
        site.put("feed.xml", rss("", &format!("<item>{fields}<pubDate>2026-01-05</pubDate></item>")));
    };
    publish("one", "7", "Rooibos");
    let gateway = Gateway::ready(&feed_entry(&site)).await;
    for (path, id) in [("two", "7"), ("three", "8")] {
        publish(path, id, "On rooibos");
        until(path, async || gateway.search("leaves").await == [format!("s/{path}")]).await;
    }
    assert_eq!(gateway.site("s").await["posts"], 1);
    for old in ["one", "two"] {
        assert_eq!(fetch(&gateway, &format!("s/{old}")).await["id"], "s/three");
        assert!(gateway.read(&format!("pdc://s/api/posts/{old}.md")).await.unwrap().contains("Red leaves"));
        assert!(gateway.call("s__get_post", json!({"slug": old})).await.unwrap().contains("Red leaves"));
    }
}

const STEMS: [&str; 7] = ["guide", "guide/a", "guide/b", "guide/c", "guide/d", "guide/e", "api/index"];

/// The files of a documentation site, without and with its pages.
fn documentation(has_pages: bool) -> Vec<(String, String)> {
    let list: String = STEMS.iter().map(|stem| format!("- [{stem}](/{stem}.md)\n")).collect();
    let mut files = vec![("llms.txt".to_owned(), format!("# Docs\n{list}"))];
    for stem in STEMS {
        files.push((format!("{stem}.md"), format!("About {stem}")));
        let path = if stem == "guide" { "guide/index.html".into() } else { format!("{stem}.html") };
        files.extend(has_pages.then(|| (path, page(stem, "For people"))));
    }
    files
}

async fn cited(gateway: &Gateway, base: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for stem in ["guide", "guide/b", "api/index"] {
        let post = fetch(gateway, &format!("{base}/{stem}.md")).await;
        assert!(post["text"].as_str().unwrap().contains(&format!("About {stem}")));
        paths.push(post["url"].as_str().unwrap().strip_prefix(base).unwrap().to_owned());
    }
    paths
}

const PAGES: [&str; 3] = ["/guide/", "/guide/b.html", "/api/"];
const MARKDOWN: [&str; 3] = ["/guide.md", "/guide/b.md", "/api/index.md"];

#[tokio::test]
async fn markdown_is_cited_by_its_page_only_where_that_exists() {
    for (has_pages, has_catch_all, wanted) in
        [(true, false, PAGES), (false, false, MARKDOWN), (false, true, MARKDOWN)]
    {
        let site = Site::empty().await;
        if has_catch_all {
            site.fail("", Fault::body(page("App", "Loading")));
        }
        site.put("guide/", page("Index of /guide", "a.md b.md"));
        for (path, text) in documentation(has_pages) {
            site.fail(&path, Fault::body(text.clone()));
            site.put(path.trim_end_matches("index.html"), text);
        }
        let gateway = Gateway::ready(&site.entry("s")).await;
        assert_eq!(cited(&gateway, &site.url).await, wanted);
        assert_eq!(site.visits_to("guide/b.html"), 0);
    }
}

#[tokio::test]
async fn in_a_folder_the_pages_are_looked_for() {
    for (has_pages, wanted) in [(true, PAGES), (false, MARKDOWN)] {
        let home =
            Home::new("[[sites]]\nnamespace = \"s\"\npath = \"docs\"\norigin = \"https://docs.example\"");
        documentation(has_pages).iter().for_each(|(path, text)| home.write(&format!("docs/{path}"), text));
        let gateway = Gateway::start(&home).await;
        gateway.wait_until_ready().await;
        assert_eq!(cited(&gateway, "https://docs.example").await, wanted);
    }
}

#[tokio::test]
async fn a_pasted_full_text_is_served_unless_the_site_lists_its_posts() {
    let site = Site::empty().await;
    site.put("llms-full.txt", "# Brewing\nUse a kettle.\n# Storing\nUse a caddy.\n");
    let config = entry("s", &format!("{}/llms-full.txt", site.url));
    assert_eq!(Gateway::ready(&config).await.search("caddy").await, ["s/storing"]);
    site.put("feed.xml", rss("", &items(&site, &["oolong"])));
    assert_eq!(Gateway::ready(&config).await.search("oolong").await, ["s/a/oolong"]);
    site.put("llms.txt", "# Tea\nAll about it.");
    assert_eq!(Gateway::ready(&config).await.search("caddy").await, ["s/storing"]);
}
