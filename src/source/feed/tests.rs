use super::model::FeedError;
use super::{home, posts};
use crate::config::Source;
use crate::site::{ENCRYPTED_MARKER, Site};
use crate::source::Inline;
use crate::source::tests::{BASE, fetched, scope};
use crate::upstream::{Fetched, Scope};

fn read_in(scope: Scope, bytes: impl AsRef<[u8]>) -> Result<(Site, Inline), FeedError> {
    let file = Fetched { url: scope.source().file("atom.xml"), ..fetched("", bytes) };
    let posts::FeedPage { mut site, inline, .. } = posts::parse(&file, &file.url, scope.with_whole_host())?;
    site.tidy();
    Ok((site, inline))
}

fn read(bytes: impl AsRef<[u8]>) -> (Site, Inline) {
    read_in(scope(), bytes).unwrap()
}

fn rss(items: &str) -> String {
    format!(
        r#"<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"
            xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Tea</title>{items}</channel></rss>"#
    )
}

fn atom(entry: &str) -> String {
    format!(r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="a/"/>{entry}</entry></feed>"#)
}

fn slugs(site: &Site) -> Vec<&str> {
    site.posts.iter().map(|post| post.slug.as_str()).collect()
}

#[test]
fn every_format_gives_the_same_post() {
    let feeds = [
        atom(
            r#"<title>Green</title><published>2026-07-01T01:00:00+08:00</published><category term="Leaf"/>
            <summary>Short</summary><content type="html">&lt;p>See &lt;a href="../b/">b&lt;/a>&lt;/p></content>"#,
        ),
        rss(
            r#"<item><title>Green</title><link>https://a.example/blog/a/</link><category>Leaf</category>
            <pubDate>Wed, 01 Jul 2026 01:00:00 +0800</pubDate><description>&lt;p>Short&lt;/p></description>
            <content:encoded><![CDATA[<p>See <a href="/blog/b/">b</a></p>]]></content:encoded></item>"#,
        ),
        r#"{"version": "https://jsonfeed.org/version/1.1", "items": [{"id": 7, "url": "/blog/a/", "title": "Green",
            "tags": ["Leaf"], "date_published": "2026-07-01T01:00:00+08:00", "summary": "Short",
            "content_html": "<p>See <a href='../b/'>b</a></p>"}]}"#
            .into(),
    ];
    for feed in feeds {
        let (site, inline) = read(&feed);
        let post = &site.posts[0];
        let date = post.date.unwrap();
        assert_eq!(
            format!(
                "{} {} {} {:?} {date} {}",
                post.slug,
                post.title,
                post.description,
                post.categories,
                date.timestamp()
            ),
            r#"a Green Short ["Leaf"] 2026-07-01 2026-06-30T17:00:00Z"#,
            "{feed}"
        );
        assert_eq!(post.url.as_ref().unwrap().as_str(), "https://a.example/blog/a/");
        assert_eq!(inline, [(post.body.clone(), "See [b](https://a.example/blog/b/)\n".into())]);
    }
}

#[test]
fn rss_1_and_odd_roots_are_read() {
    let item = "<item><title>A</title><link>a</link></item>";
    let rdf =
        format!(r#"<rdf:RDF xmlns:rdf="r" xmlns="http://purl.org/rss/1.0/"><channel/>{item}</rdf:RDF>"#);
    let odd = format!(r#"<rss xmlns="http://backend.userland.com/rss2"><channel>{item}</channel></rss>"#);
    for feed in [rdf, odd] {
        assert_eq!(slugs(&read(&feed).0), ["a"], "{feed}");
    }
}

#[test]
fn xml_base_holds_within_its_element() {
    let (site, _) = read(
        r#"<feed xml:base="https://a.example/blog/x/"><entry xml:base="y/"><link href="a"/></entry>
        <entry><link href="b"/></entry></feed>"#,
    );
    assert_eq!(slugs(&site), ["x/y/a", "x/b"]);
}

#[test]
fn a_relative_xml_base_starts_at_the_feed_and_holds_for_content() {
    let feed = r#"<feed xml:base="x/"><entry><link href="a"/>
        <content type="html" xml:base="../img/">&lt;a href="b">b&lt;/a></content></entry></feed>"#;
    let (site, inline) = read(feed);
    assert_eq!((slugs(&site), &*inline[0].1), (vec!["x/a"], "[b](https://a.example/blog/img/b)\n"));
    let folder = Scope::new(Source::at("file:///srv/copy/".parse().unwrap()).into());
    assert_eq!(slugs(&read_in(folder, feed).unwrap().0), ["x/a"]);
}

#[test]
fn a_guid_that_is_no_link_is_neither_fetched_nor_cited() {
    let (site, inline) = read(rss(
        r#"<item><guid isPermaLink="false">https://a.example/blog/7</guid><description>Note</description></item>"#,
    ));
    assert_eq!((slugs(&site), &site.posts[0].url, &*inline[0].1), (vec!["7"], &None, "Note\n"));
}

#[test]
fn a_videos_description_is_its_text_but_a_caption_is_not() {
    let description = "<m:title>No</m:title><m:description>Whisk it</m:description>";
    let with = |media: &str| {
        read(atom(media).replace("<feed ", r#"<feed xmlns:m="http://search.yahoo.com/mrss/" "#))
    };
    let (site, inline) = with(&format!("<title>Matcha</title><m:group>{description}</m:group>"));
    assert_eq!(
        (&*site.posts[0].title, &inline[..]),
        ("Matcha", &[(site.posts[0].body.clone(), "Whisk it\n".into())][..])
    );
    let (site, _) = with(description);
    assert_eq!((site.posts[0].body.url().is_some(), &*site.posts[0].description), (true, "Whisk it"));
}

#[test]
fn an_edited_entry_is_another_post() {
    let post = |updated: &str, end: &str| {
        let summary = format!("<summary>{} {end}</summary>", "tea ".repeat(200));
        read(atom(&format!("<published>2026-01-01</published><updated>{updated}</updated>{summary}"))).0.posts
    };
    assert_ne!(post("2026-02-01T10:00:00Z", "a"), post("2026-02-01T11:00:00Z", "a"));
    assert_ne!(post("2026-02-01", "a"), post("2026-02-01", "b"));
}

#[test]
fn fields_are_known_by_their_namespace_and_parent() {
    let (site, inline) = read(rss(
        r#"<image><title>Logo</title></image><item xmlns:c="http://purl.org/rss/1.0/modules/content/">
        <title>A</title><link>a</link><c:encoded>Text</c:encoded><media:title>B</media:title>
        <title xmlns="urn:other">C</title><source><title>D</title></source></item>"#,
    ));
    assert_eq!((&*site.title, &*site.posts[0].title, &*inline[0].1), ("Tea", "A", "Text\n"));
}

#[test]
fn content_is_converted_only_if_it_is_html() {
    for (content, body) in [
        ("<content><![CDATA[<p>One <em>two</em></p>]]></content>", "One *two*\n"),
        (
            r#"<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><h2>a <em>b</em></h2></div></content>"#,
            "## a *b*\n",
        ),
        ("<content>a_b *c*\n\n    code</content>", "a_b *c*\n\n    code\n"),
        (r#"<content type="text/markdown">&lt;b>x&lt;/b> *c*</content>"#, "<b>x</b> *c*\n"),
    ] {
        assert_eq!(read(atom(content)).1[0].1, body);
    }
}

#[test]
fn without_full_content_the_page_is_the_body() {
    for entry in ["<summary>Teaser</summary>", "<content/>", "<content type='html'> </content>"] {
        let (site, inline) = read(atom(entry));
        assert_eq!(
            (site.posts[0].body.key(), inline.len()),
            (&*format!("{BASE}a/"), usize::from(entry.contains("Teaser")))
        );
    }
    let (site, _) = read(rss("<item><guid>https://a.example/blog/by-guid</guid></item>"));
    assert_eq!(site.posts[0].body.key(), format!("{BASE}by-guid"));
}

#[test]
fn an_off_site_page_leaves_the_summary_and_a_warning() {
    let (site, inline) =
        read(rss("<item><link>https://b.example/p/x</link><description>Teaser</description></item>"));
    assert_eq!((slugs(&site), &*inline[0].1), (vec!["p/x"], "Teaser\n"));
    assert!(site.warnings[0].contains("`also_fetch = [\"https://b.example/p/\"]`"), "{:?}", site.warnings);
}

#[test]
fn slugs_do_not_depend_on_the_order() {
    let items = [
        "<item><link>/blog/?p=7&amp;utm_source=rss</link></item>",
        "<item><link>news#v1</link><description>One</description></item>",
        "<item><link>news#v2</link><description>Two</description></item>",
        "<item><description>A note with no page</description></item>",
    ];
    let (site, inline) = read(rss(&items.concat()));
    assert_eq!((site.posts.len(), inline.len(), slugs(&site)[0]), (4, 3, "index?p=7"));
    assert_eq!(site.posts[2].url.as_ref().unwrap().as_str(), "https://a.example/blog/news#v2");
    assert_eq!(site.posts[3].title, "A note with no page");
    let (reversed, _) = read(rss(&items.into_iter().rev().chain(items).collect::<String>()));
    assert!(slugs(&reversed).iter().rev().eq(&slugs(&site)));
}

#[test]
fn titles_lose_entities_but_keep_their_text() {
    for (title, plain) in [
        ("<title>Vec&lt;T> &amp;amp; it&amp;#8217;s</title>", "Vec<T> & it’s"),
        ("<title>Q&A & more&nbsp;tea</title>", "Q&A & more tea"),
        ("<title type='html'>&lt;code>a &amp;lt; b&lt;/code></title>", "a < b"),
    ] {
        assert_eq!(read(atom(title)).0.posts[0].title, plain);
    }
}

#[test]
fn a_scheme_tells_tags_from_categories() {
    let (site, _) = read(atom(
        r#"<category term="a" label="A" scheme="https://a.example/categories/tags/"/><category term="b" scheme="https://a.example/tags/b/"/>"#,
    ));
    assert_eq!(
        (&site.posts[0].categories[..], &site.posts[0].tags[..]),
        (&["A".into()][..], &["b".into()][..])
    );
}

#[test]
fn dates_are_read_as_typed_or_reported() {
    let dated = |date: &str| read(rss(&format!("<item><link>a</link><pubDate>{date}</pubDate></item>"))).0;
    for date in [
        "Mon, 1 Jul 2026 09:00:00 GMT",
        "周三, 01 Jul 2026 09:00:00 UTC",
        "Wednesday, 01 July 2026 09:00 +0200",
        "2026-07-01 09:00:00",
        "Mi, Jul 01 2026 09:00:00 PM Europe/Berlin",
    ] {
        assert_eq!(
            dated(date).posts[0].date.map(|date| date.to_string()).as_deref(),
            Some("2026-07-01"),
            "{date}"
        );
    }
    let undated = dated("Mon, 01 Jan 0001 00:00:00 +0000");
    assert_eq!((undated.posts[0].date, undated.warnings.len()), (None, 0));
    assert!(
        dated("01/07/2026").warnings[0].starts_with("atom.xml: entry 1: the date `01/07/2026` is unclear")
    );
}

#[test]
fn a_feed_as_saved_reads_like_a_clean_one() {
    let feed = rss("<item><title>绿茶</title><link>a</link><author>张三（z@a.example）</author></item>");
    let declared = |encoding: &str| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>\r\n{feed}");
    let saved = [
        format!("\u{feff}\n\n{}<script>cached</script", declared("UTF-8")).into_bytes(),
        encoding_rs::GBK.encode(&declared("GB2312")).0.into_owned(),
        format!("\u{feff}{}", declared("UTF-8")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for bytes in saved {
        assert_eq!(read(bytes).0.posts[0].title, "绿茶");
    }
}

#[test]
fn an_encrypted_entry_is_marked() {
    let (site, inline) =
        read(atom(r#"<content><![CDATA[<div><script id="hbeData">9f2c</script></div>]]></content>"#));
    assert_eq!((site.posts[0].encrypted, inline[0].1.trim()), (true, ENCRYPTED_MARKER));
}

#[test]
fn a_copy_is_known_by_the_feeds_own_address() {
    let origin = |base: &str, links: &str| {
        let feed = format!(r#"<feed>{links}<entry><link href="https://a.example/blog/x"/></entry></feed>"#);
        let (site, _) = read_in(Scope::new(Source::at(base.parse().unwrap()).into()), feed).unwrap();
        site.origin.map(String::from)
    };
    let (own, home) = (
        r#"<link rel="self" href="https://a.example/blog/atom.xml"/>"#,
        r#"<link href="https://a.example/blog"/>"#,
    );
    assert_eq!(origin("https://mirror.example/", own).unwrap(), "https://a.example/blog/");
    assert_eq!(origin("file:///srv/copy/", home).unwrap(), "https://a.example/blog/");
    assert_eq!(origin("https://feeds.example/a/", home), None);
    assert_eq!(origin("https://a.example/feeds/", own), None);
}

#[test]
fn no_part_of_a_feed_passes_for_the_whole() {
    let feed = rss("<item><link>a</link></item><item><link>b</link></item>");
    for end in 0..feed.len() {
        assert!(read_in(scope(), &feed[..end]).is_err(), "{}", &feed[..end]);
    }
    for text in [r#"{"items": []}"#, "<urlset></urlset>", &format!("---\nlayout: null\n---\n{feed}")] {
        assert_eq!(read_in(scope(), text), Err(FeedError::Shape), "{text}");
    }
}

#[test]
fn too_many_entries_are_refused() {
    let feed = rss(&"<item/>".repeat(crate::limits::POSTS_PER_SITE + 1));
    assert_eq!(read_in(scope(), feed), Err(FeedError::TooManyEntries));
}

#[test]
fn a_home_page_announces_feeds_in_any_spelling() {
    let page = r#"<!doctype html><link rel=stylesheet href=a.css><link rel="alternate" hreflang="de" href="/de/">
        <link rel="alternate" type="application/json" href="feed.json">
        <link rel="alternate" type="application/rss+xml" href="/comments/feed/" />
        <LINK HREF='/?feed=rss&amp;l=1' TYPE="application/RSS+xml" REL="alternate home"/>
        <link rel=alternate type=application/atom+xml href=/atom.xml>"#;
    assert_eq!(home::feed_links(page).unwrap(), ["/?feed=rss&l=1", "/atom.xml", "feed.json"]);
    assert_eq!(
        home::feed_links(&atom(r#"<link rel="alternate" type="application/atom+xml" href="x"/>"#)),
        None
    );
}
