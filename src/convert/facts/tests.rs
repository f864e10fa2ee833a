use super::*;

fn facts_at(path: &str, head: &str, body: &str) -> PageFacts {
    let html = format!("<html lang=en_GB><head>{head}</head><body>{body}</body></html>");
    let url = Url::parse("https://tea.example").and_then(|site| site.join(path)).expect("a URL");
    let markdown = crate::convert::html::to_markdown(&html, &url).unwrap_or_default();
    read(&Document::from(html), &url, &markdown)
}

fn day(date: Option<PostDate>) -> String {
    date.map(|date| date.to_string()).unwrap_or_default()
}

#[test]
fn json_ld_is_read_from_a_graph_and_broken_json_is_passed_over() {
    let head = r#"<script type="application/ld+json">{broken</script>
        <script type="application/ld+json">{"@graph": [{"@type": "WebSite"}, {"@type": ["BlogPosting"],
        "headline": "Oolong", "description": "Half
        way", "keywords": ["tea", "leaves"], "datePublished": "2021-03-04T10:00:00+08:00",
        "dateModified": "2022-01-01"}]}</script>"#;
    let facts = facts_at("/a/", head, "<p>Steep it three times.</p>");
    assert_eq!((&*facts.title, &*facts.description), ("Oolong", "Half way"));
    assert_eq!((day(facts.declared_date), day(facts.updated)), ("2021-03-04".into(), "2022-01-01".into()));
    assert_eq!(facts.tags, ["tea", "leaves"]);
    assert_eq!(facts.language.as_deref(), Some("en-GB"));
    assert!(facts.is_article && facts.seems_post());
}

#[test]
fn a_visible_date_is_read_as_themes_write_it() {
    for dateline in [
        "<time datetime='2021-03-04 10:00:00 +0000 UTC'>long ago</time>",
        "<p>Posted on March 4th, 2021 by me</p>",
        "<div><span>Thu 04 Mar 2021</span> · 5 min</div>",
        "<p>4. März 2021</p>",
        "<p>4 de marzo de 2021</p>",
        "<p>04.03.2021</p>",
        "<span class=post-date>发表于 2021年3月4日 更新于 2022-01-01</span>",
        "<p>2021년 03월 04일</p>",
        "<p>Updated <time datetime=2022-01-01></time>, written <time datetime=2021-03-04></time></p>",
    ] {
        let facts =
            facts_at("/a/", "<title>Oolong</title>", &format!("<h1>Oolong</h1>{dateline}<p>Steep it.</p>"));
        assert_eq!(day(facts.shown_date), "2021-03-04", "{dateline}");
    }
}

#[test]
fn other_dates_are_not_the_pages() {
    for other in [
        "<p>03/04/2021</p>",
        "<p>Last updated on 2021-03-04</p>",
        "<pre>2021-03-04 started</pre>",
        "<footer>Built <time datetime=2021-03-04>today</time></footer>",
        "<div><h3><a href=/b/>Sencha</a></h3><time datetime=2021-03-04></time></div>",
        "<time datetime=1970-01-01></time>",
        "<p>The harvest that began on 4 March 2021 was the wettest that anyone in the valley could remember.</p>",
    ] {
        let facts = facts_at("/a/", "<title>Oolong</title>", &format!("<h1>Oolong</h1>{other}"));
        assert_eq!(facts.shown_date, None, "{other}");
    }
}

#[test]
fn an_address_dates_a_page_only_by_a_whole_day() {
    for (path, date) in [
        ("/2021/03/04/a/", "2021-03-04"),
        ("/posts/2021-03-04-a.html", "2021-03-04"),
        ("/2021/03/04/green/a/", "2021-03-04"),
        ("/2021/03/04/index.html", ""),
        ("/2021/03/04/page/2/", ""),
        ("/2021/03/a/", ""),
        ("/2021/03/10-teas/", ""),
        ("/2021/13/04/a/", ""),
    ] {
        assert_eq!(day(facts_at(path, "", "").url_date), date, "{path}");
    }
}

#[test]
fn tags_are_the_posts_and_not_the_sidebars() {
    let body = "<h1>Oolong</h1><div class=post-tags><a href=/tags/tea/>#tea</a></div>\
        <aside><a rel=tag href=/tags/cake/>cake</a></aside>";
    assert_eq!(facts_at("/a/", "", body).tags, ["tea"]);
}

#[test]
fn an_error_page_is_told_from_a_post_about_errors() {
    for (title, is_error) in [
        ("404 Page not found | Leaves", true),
        ("Not Found", true),
        ("404 - Leaves", true),
        ("404 ways to brew", false),
        ("Fixing a 404", false),
    ] {
        let facts =
            facts_at("/a/", &format!("<title>{title}</title>"), "<p>There is little to read here.</p>");
        assert_eq!((facts.is_error, facts.seems_post()), (is_error, !is_error), "{title}");
    }
}

#[test]
fn facts_stay_small_however_long_the_page() {
    let item =
        |n| format!("<p>Paragraph {n} of a very long page.</p><div><h2><a href=/{n}/>Tea</a></h2></div>");
    let facts = facts_at("/a/", "", &format!("<h1>All</h1>{}", (0..500).map(item).collect::<String>()));
    assert!(serde_json::to_string(&facts).expect("JSON").len() < 1_000);
}
