//! The pages for people, the feed and llms.txt, read as a browser or a feed reader parses them.

use dom_query::Document;
use feed_rs::model::Feed;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Client, Fault, Gateway, Home, Site, entry};

pub const TOKEN: &str = "a-token-for-these-tests-only";
pub const NO_QUOTA: &str = "[rate_limit]\nenabled = false\n";

pub struct Page {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub source: String,
}

impl Page {
    pub async fn at(client: &Client, path: &str) -> Self {
        let response = client.request(Method::GET, path).header("accept", "text/html").send().await.unwrap();
        let (status, mut headers) = (response.status().as_u16(), response.headers().clone());
        headers.remove("date");
        Self { status, headers, source: response.text().await.unwrap() }
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        Document::from(&*self.source).select(selector).iter().map(|node| words(&node.text())).collect()
    }

    pub fn links(&self, selector: &str) -> Vec<String> {
        let page = Document::from(&*self.source);
        page.select(selector)
            .iter()
            .map(|node| node.attr_or("href", &node.attr_or("action", "")).into())
            .collect()
    }

    pub fn feed(&self) -> Feed {
        feed_rs::parser::parse(self.source.as_bytes()).unwrap()
    }
}

/// A PDC site with this index, each of whose posts has `body`.
pub async fn site_with(mut index: Value, body: &'static str) -> Site {
    let site = Site::empty().await;
    for post in index["posts"].as_array_mut().unwrap() {
        post.as_object_mut().unwrap().entry("title").or_insert("A post".into());
        site.put(&format!("api/posts/{}.md", post["slug"].as_str().unwrap()), body);
    }
    site.put_json("api/index.json", &index);
    site
}

/// Serves `files` as the Markdown folder `notes`, with `more` after its entry.
pub async fn folder_with(files: &[(&str, &str)], more: &str) -> Gateway {
    let home = Home::new(&format!("[[sites]]\nnamespace = \"notes\"\npath = \"notes\"\n{more}"));
    files.iter().for_each(|(name, text)| home.write(&format!("notes/{name}"), text));
    let gateway = Gateway::start(&home).await;
    gateway.wait_until_ready().await;
    gateway
}

pub fn member_config() -> String {
    format!(
        "[auth]\nanonymous = true\n[[clients]]\nname = \"a\"\ntoken = \"{TOKEN}\"\ngroups = [\"staff\"]\n"
    )
}

#[tokio::test]
async fn every_link_of_the_demo_leads_to_a_page_with_the_guarding_headers() {
    let gateway = Gateway::demo().await;
    let (mut found, mut next) = (vec!["/".to_owned()], 0);
    while let Some(path) = found.get(next).cloned() {
        let page = Page::at(&gateway, &path).await;
        assert_eq!(page.status, 200, "{path}");
        assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none';"));
        assert_eq!(page.headers["x-content-type-options"], "nosniff");
        assert_eq!(page.headers["referrer-policy"], "no-referrer");
        let is_html = page.headers["content-type"] == "text/html; charset=utf-8";
        for link in page.links("[href], [action]").iter().filter(|link| is_html && !link.starts_with('#')) {
            let link = link.split('#').next().unwrap().to_owned();
            assert!(link.starts_with('/'), "{path} links to {link}");
            if !found.contains(&link) {
                found.push(link);
            }
        }
        next += 1;
    }
    assert_eq!(found.iter().filter(|path| path.starts_with("/posts/")).count(), 15);
}

#[tokio::test]
async fn the_front_page_shows_each_sites_state() {
    let (live, dead) = (Site::with_posts(&[("a", "A"), ("b", "B")]).await, Site::empty().await);
    dead.fail("", Fault::status(500));
    let config = format!("[gateway]\nname = \"Tea & co\"\n{}{}", live.entry("live"), dead.entry("dead"));
    let gateway = Gateway::ready(&config).await;

    let home = Page::at(&gateway, "/").await;
    assert_eq!(home.texts("h1"), ["Tea & co"]);
    assert_eq!(home.texts(".posts h3"), ["Title of a", "Title of b"]);
    assert_eq!(home.texts(".sites .meta"), ["ready 2 posts copied just now", "down"]);
    assert_eq!(Page::at(&gateway, "/sites?q=DOWN").await.links(".sites a"), ["/sites/dead"]);
    assert!(Page::at(&gateway, "/sites/dead").await.texts(".remedy")[0].contains("HTTP 500"));
    let found = Page::at(&gateway, "/search?q=title").await;
    assert_eq!(found.texts(".notice"), ["Results may be incomplete: “dead” is unavailable."]);
    assert_eq!(Page::at(&gateway, "/posts/dead/a").await.status, 503);
}

#[tokio::test]
async fn a_stale_sites_posts_can_be_read_on_the_hub() {
    let site = site_with(json!({"posts": [{"slug": "a", "url": "https://a.example/a"}]}), "Kept.").await;
    let gateway = Gateway::ready(&format!("{NO_QUOTA}{}refresh = \"1s\"", site.entry("blog"))).await;
    site.fail("", Fault::status(503));
    gateway.wait_for_state("blog", "stale").await;
    let list = Page::at(&gateway, "/sites/blog").await;
    assert_eq!(list.links(".posts a"), ["https://a.example/a", "/posts/blog/a"]);
    assert_eq!(Page::at(&gateway, "/posts/blog/a").await.texts(".prose"), ["Kept."]);
}

#[tokio::test]
async fn snippets_and_links_follow_the_public_url() {
    let site = Site::with_posts(&[("a", "A")]).await;
    let head = "[gateway]\nname = \"Our Hub\"\n[http]\npublic_url = \"https://example.org/hub\"\n";
    let gateway = Gateway::ready(&format!("{head}{}{}", member_config(), site.entry("blog"))).await;

    let open = Page::at(&gateway, "/").await;
    assert_eq!(
        open.texts(".clients pre")[0],
        "claude mcp add --transport http our-hub https://example.org/hub/mcp"
    );
    assert!(
        open.links("[href], [action]").iter().all(|link| link.starts_with("/hub/") || link.starts_with('#'))
    );
    assert_eq!(open.headers["cache-control"], "private, no-cache");

    let signed_in = Page::at(&gateway.with_token(TOKEN), "/sites/blog").await;
    let (url, headers) =
        ("https://example.org/hub/sites/blog/mcp", json!({"Authorization": "Bearer YOUR_TOKEN"}));
    let [claude, cursor, vs_code, chatgpt, qoder] = signed_in.texts(".clients pre").try_into().unwrap();
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(
        claude,
        format!("claude mcp add --transport http blog {url} --header \"Authorization: Bearer YOUR_TOKEN\"")
    );
    assert_eq!(parsed(&cursor), json!({"mcpServers": {"blog": {"url": url, "headers": headers}}}));
    assert_eq!(
        parsed(&vs_code),
        json!({"servers": {"blog": {"type": "http", "url": url, "headers": headers}}})
    );
    assert_eq!(
        parsed(&qoder),
        json!({"mcpServers": {"blog": {"type": "http", "url": url, "headers": headers}}})
    );
    assert_eq!(chatgpt, url);
    assert!(!signed_in.source.contains(TOKEN));
}

#[tokio::test]
async fn paging_keeps_the_filters_and_shows_each_post_once() {
    let post = |n| {
        json!({"slug": format!("p{n}"), "date": "2026-03-01", "tags": [if n < 45 { "C++ & 茶" } else { "other" }],
               "url": format!("https://a.example/{n}")})
    };
    let site = site_with(json!({"posts": (0..50).map(post).collect::<Vec<_>>()}), "About a kettle.").await;
    let gateway = Gateway::ready(&site.entry("blog")).await;
    for (first, total) in [
        ("/search?q=kettles&tag=c%2B%2B+%26+%E8%8C%B6&since=2026&site=blog", 45),
        ("/search?tag=c%2B%2B+%26+%E8%8C%B6", 45),
        ("/sites/blog", 50),
    ] {
        let (mut next, mut seen) = (Some(first.to_owned()), Vec::new());
        while let Some(path) = next {
            let page = Page::at(&gateway, &path).await;
            assert!(page.links(".posts h3 a").len() <= 20);
            seen.extend(page.links(".posts h3 a"));
            next = page.links("[rel=next]").pop();
        }
        let mut expected: Vec<_> = (0..total).map(|n| format!("https://a.example/{n}")).collect();
        seen.sort();
        expected.sort();
        assert_eq!(seen, expected, "{first}");
    }
    assert_eq!(Page::at(&gateway, "/search?q=kettles").await.texts("mark"), ["kettle"; 20]);
    assert_eq!(Page::at(&gateway, "/sites/blog?page=9").await.links(".empty a"), ["/sites/blog"]);
    assert_eq!(
        Page::at(&gateway, "/search?q=kettle&until=2025").await.links(".empty a"),
        ["/search?q=kettle"]
    );
}

#[tokio::test]
async fn a_thousand_sites_make_small_pages() {
    let site = Site::empty().await;
    let entries: String = (0..1_000).map(|n| entry(&format!("s{n}"), &format!("{}/{n}", site.url))).collect();
    let gateway = Gateway::ready(&entries).await;
    for path in ["/", "/search", "/sites"] {
        assert!(Page::at(&gateway, path).await.source.len() < 30_000, "{path}");
    }
    let last = Page::at(&gateway, "/sites?page=21").await;
    assert_eq!((last.links(".sites a").len(), last.texts(".pager span")), (40, vec!["Page 21 of 21".into()]));
    assert_eq!(Page::at(&gateway, "/sites?q=s999").await.links(".sites a"), ["/sites/s999"]);
}

#[tokio::test]
async fn a_mistake_in_the_form_is_named_and_the_words_are_kept() {
    let gateway = Gateway::demo().await;
    for (query, named) in [
        ("q=tea&since=soon".into(), "not a date"),
        ("q=tea&site=gardn".into(), "Nearest: The Small Garden"),
        ("q=tea&page=0".into(), "from 1 to 2500"),
        ("q=tea&page=99999999999999999999".into(), "from 1 to 2500"),
        (format!("q=tea{}", "a".repeat(1_000)), "limit of 1000 characters"),
    ] {
        let page = Page::at(&gateway, &format!("/search?{query}")).await;
        assert_eq!((page.status, page.texts("input[value^=tea]").len()), (400, 1), "{query}");
        assert!(page.texts("[role=alert]")[0].contains(named), "{query}");
    }
    assert_eq!(Page::at(&gateway, "/search?q=%FF%00%&&=&site=").await.status, 200);
}

#[tokio::test]
async fn a_folders_links_lead_to_its_posts_and_to_no_other_file() {
    let links = "[a](../茶%20经.md#水) [b](/guide/) [c](<../茶 经>) [d](#top) \
        [hidden](../drafts/plan.md) [up](../../sites.toml) [far](https://a.example/x)";
    let files = [
        ("guide/start.md", links),
        ("guide/index.md", "# Guide"),
        ("茶 经.md", "## 水\n山水上"),
        ("drafts/plan.md", "Unready."),
        ("locked.md", "---\npassword: x\n---\nUnreadable."),
    ];
    let gateway = folder_with(&files, "exclude = [\"drafts/**\"]").await;
    let tea = "/posts/notes/%E8%8C%B6%20%E7%BB%8F";
    let section = format!("{tea}#%E6%B0%B4");
    let page = Page::at(&gateway, "/posts/notes/guide/start").await;
    assert_eq!(page.links(".prose a"), [&section, "/posts/notes/guide", tea, "#top", "https://a.example/x"]);
    assert_eq!(Page::at(&gateway, "/search?q=山水").await.links(".posts h3 a"), [section]);
    assert_eq!(Page::at(&gateway, tea).await.texts(".prose p"), ["山水上"]);

    let locked = Page::at(&gateway, "/posts/notes/locked").await;
    assert_eq!(locked.texts(".empty h2"), ["This post is encrypted"]);
    assert!(!locked.source.contains("Unreadable"));
    for path in ["/posts/notes/drafts/plan", "/posts/notes/..%2Fsites.toml"] {
        assert_eq!(Page::at(&gateway, path).await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn a_filtered_site_only_counts_its_warnings() {
    let files = [("open.md", "Open."), ("drafts/merger.md", "---\ndate: someday\n---\nText.")];
    let whole = Page::at(&*folder_with(&files, "").await, "/sites/notes").await;
    assert!(whole.texts(".warnings li")[0].starts_with("drafts/merger.md: "));
    let filtered = Page::at(&*folder_with(&files, "exclude = [\"drafts/**\"]").await, "/sites/notes").await;
    assert!(filtered.source.contains("1 warning.") && !filtered.source.contains("merger"));
}

#[tokio::test]
async fn a_private_folder_inside_an_open_one_is_in_none_of_its_warnings() {
    let files = [("open.md", "Open."), ("hr/merger.md", "---\ndate: someday\n---\nText.")];
    let inner = "[[sites]]\nnamespace = \"hr\"\npath = \"notes/hr\"\nallow = [\"staff\"]\n";
    let gateway = folder_with(&files, &format!("{inner}{}", member_config())).await;
    assert!(Page::at(&gateway.with_token(TOKEN), "/sites/hr").await.source.contains("merger.md"));
    assert!(!Page::at(&gateway, "/sites/notes").await.source.contains("merger"));
}

#[tokio::test]
async fn a_link_into_a_private_site_is_in_no_warning() {
    let site = Site::empty().await;
    site.put("llms.txt", "# Docs\n\n## Pages\n\n- [Open](/open.md)\n- [Plan](/hr/merger.md)\n");
    site.put("open.md", "Open.");
    let private = entry("hr", &format!("{}/hr", site.url)) + "allow = [\"staff\"]";
    let gateway = Gateway::ready(&(member_config() + &site.entry("docs") + &private)).await;
    let page = Page::at(&gateway, "/sites/docs").await;
    assert_eq!(page.texts(".posts h3"), ["Open"]);
    assert!(!page.source.contains("merger"));
}

#[tokio::test]
async fn a_hidden_site_answers_as_it_does_once_removed() {
    let open = Site::with_posts(&[("a", "Tea.")]).await;
    let index = json!({"site": "Payroll", "posts": [{"slug": "pay", "date": "2026-01-01"}]});
    let private = site_with(index, "Tea money.").await;
    let without = member_config() + &open.entry("open");
    let gateway = Gateway::ready(&format!("{without}{}allow = [\"staff\"]", private.entry("hr"))).await;
    let paths = "/ /sites /sites?q=hr /sites/hr /sites/hr?page=x /posts/hr/pay /search /search?q=tea \
        /search?q=tea&site=hr /feed.xml /feed.xml?site=hr /llms.txt /sites.opml \
        /search?site=Payroll /search?site=Payrol /feed.xml?site=Payroll /feed.xml?q=tea";

    let mut while_hidden = Vec::new();
    for path in paths.split(' ') {
        let page = Page::at(&gateway, path).await;
        assert_ne!(page.source, Page::at(&gateway.with_token(TOKEN), path).await.source, "{path}");
        while_hidden.push((path, page));
    }
    gateway.reload(&without).await;
    for (path, hidden) in while_hidden {
        let gone = Page::at(&gateway, path).await;
        assert_eq!(
            (hidden.status, hidden.source, hidden.headers),
            (gone.status, gone.source, gone.headers),
            "{path}"
        );
    }
    assert_eq!(Page::at(&gateway, "/sites/hr").await.source, Page::at(&gateway, "/sites/other").await.source);
}

#[tokio::test]
async fn the_feed_merges_sites_newest_first() {
    let posts = json!([{"slug": "old", "date": "2026-01-01"}, {"slug": "new", "date": "2026-03-01"}, {"slug": "undated"}]);
    let one = site_with(json!({"site": "One", "posts": posts}), "Text.").await;
    let posts =
        json!([{"slug": "mid", "date": "2026-02-01T08:00:00+08:00", "url": "https://two.example/?a=1&b=2"}]);
    let two = site_with(json!({"site": "Two", "posts": posts}), "Text.").await;
    let gateway = Gateway::ready(&(one.entry("one") + &two.entry("two"))).await;

    let page = Page::at(&gateway, "/feed.xml").await;
    assert_eq!(page.headers["content-type"], "application/atom+xml; charset=utf-8");
    let feed = page.feed();
    let ids: Vec<_> =
        feed.entries.iter().map(|entry| entry.id.strip_prefix(&gateway.base).unwrap()).collect();
    assert_eq!(ids, ["/posts/one/new", "/posts/two/mid", "/posts/one/old"]);
    assert_eq!(feed.updated, feed.entries[0].updated);
    let mid = &feed.entries[1];
    assert_eq!(
        (&*mid.links[0].href, mid.updated.unwrap().timestamp()),
        ("https://two.example/?a=1&b=2", 1_769_904_000)
    );
    assert_eq!(Page::at(&gateway, "/feed.xml?site=two").await.feed().entries.len(), 1);
}

#[tokio::test]
async fn another_gateway_can_read_the_feed() {
    let first = Gateway::demo().await;
    let second = Gateway::ready(&entry("relay", &format!("{}/feed.xml", first.base))).await;
    assert!(second.search("wheelbarrows").await[0].ends_with("borrowing-tools"));
}

#[tokio::test]
async fn a_sites_and_a_visitors_text_stays_text() {
    const TRAP: &str = "\"'><x-trap>]]>&amp; ](javascript:x) [y](https://trap.example)";
    let post = json!({"slug": "a", "title": format!("{TRAP}\u{ffff}"), "description": TRAP, "date": "2026-01-01",
                      "tags": [TRAP], "categories": [TRAP], "url": "javascript:alert(1)"});
    let index = json!({"site": TRAP, "description": TRAP, "language": TRAP, "posts": [post]});
    let site = site_with(index, TRAP).await;
    let gateway = Gateway::ready(&site.entry("blog")).await;

    let typed: String = url::form_urlencoded::byte_serialize(TRAP.as_bytes()).collect();
    let echoes =
        ["/sites?q=", "/sites?q=no", "/search?q=", "/search?site=", "/search?tag=", "/search?since="];
    let paths = echoes.map(|path| format!("{path}{typed}"));
    for path in paths.iter().map(String::as_str).chain(["/", "/sites/blog", "/posts/blog/a"]) {
        let page = Page::at(&gateway, path).await;
        assert!(
            page.source.contains("x-trap") && page.texts("x-trap, [href^=javascript]").is_empty(),
            "{path}"
        );
    }
    assert_eq!(Page::at(&gateway, "/sites/blog").await.texts("h1"), [TRAP]);
    let feed = Page::at(&gateway, "/feed.xml").await.feed();
    assert_eq!(feed.entries[0].title.as_ref().unwrap().content, TRAP);

    let mut html = String::new();
    let list = Page::at(&gateway, "/llms.txt").await;
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&list.source));
    let list = Page { source: html, ..list };
    assert_eq!(list.links("a"), [format!("{}/", site.url), format!("{}/feed.xml", gateway.base)]);
    assert_eq!((&*list.texts("a")[0], list.texts("x-trap").len()), (TRAP, 0));
}
