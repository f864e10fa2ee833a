//! What a refresh costs, and what may replace a good listing.

use proptest::prelude::*;

use super::*;
use crate::site::Kind;

const NESTED: &str = "# T\n- [A](a.md)\n- [More](more/llms.txt)";

#[tokio::test]
async fn a_fault_never_replaces_a_good_listing() {
    let feed = rss("a b");
    let long_text = "The service is unavailable. ".repeat(20);
    let cases = [
        vec![("/api/index.json", INDEX), ("/llms.txt", LLMS)],
        vec![("/llms.txt", LLMS), ("/atom.xml", &feed)],
        vec![("/more/llms.txt", LLMS), ("/llms.txt", NESTED)],
        vec![("/atom.xml", &feed), ("/rss.xml", &feed)],
    ];
    for files in cases {
        let (path, good) = files[0];
        let site = MockSite::with(&files).await;
        let listing = site.load().await;
        let faults: [(u16, &[u8]); 10] = [
            (500, b""),
            (429, b""),
            (403, b""),
            (200, b""),
            (200, ERROR_PAGE.as_bytes()),
            (200, br#"{"error": "try later"}"#),
            (200, &[0xff, 0, 0x9c, 0x80, 1, 0xfe]),
            (200, long_text.as_bytes()),
            (200, b"# 502 Bad Gateway\n\nTry later.\n"),
            (200, &good.as_bytes()[..good.len() - 12]),
        ];
        for (status, body) in faults {
            site.set(path, status, body);
            for depth in [Depth::Poll, Depth::Sweep(crate::source::Recheck::newest(0))] {
                let outcome = site.refresh(Some(&listing), depth).await;
                assert!(outcome.is_err(), "{path} as {status} {}", String::from_utf8_lossy(body));
            }
        }
        site.set(path, 200, good);
        assert!(Arc::ptr_eq(&site.poll(&listing).await.unwrap().site, &listing.site));
    }
}

#[tokio::test]
async fn a_site_in_trouble_is_asked_once() {
    let site = MockSite::with(&[("/atom.xml", &rss("a"))]).await;
    let listing = site.load().await;
    site.set("*", 503, "");
    site.set("/atom.xml", 503, "");
    assert_eq!(site.poll(&listing).await.unwrap_err().to_string(), "atom.xml: HTTP 503");
    assert_eq!(site.log().len(), 1);
    assert_eq!(site.refresh(None, Depth::Poll).await.unwrap_err().to_string(), "api/index.json: HTTP 503");
}

#[tokio::test]
async fn a_richer_kind_that_fails_is_watched_and_holds_nothing_up() {
    let site = MockSite::with(&[("/llms.txt", LLMS)]).await;
    let first = site.load().await;
    site.set("/llms.txt", 200, format!("{LLMS}- [C](c.md)"));
    for (status, body) in [(500, ""), (200, &INDEX[..20])] {
        site.set("/api/index.json", status, body);
        let listing = site.poll(&first).await.unwrap();
        assert_eq!(slugs(&listing), ["a", "b", "c"]);
        assert!(listing.site.warnings[0].ends_with("the site is read as llms-txt"));
        site.set("/api/index.json", 200, INDEX);
        assert_eq!(site.poll(&listing).await.unwrap().site.kind, Kind::Pdc);
    }
}

#[tokio::test]
async fn a_manifest_outlasts_a_fault_but_not_a_404() {
    let site = MockSite::with(&[("/api/index.json", INDEX), ("/api/mcp.json", MANIFEST)]).await;
    let mut listing = site.load().await;
    let manifest = listing.site.manifest.clone().unwrap();
    for (status, body) in
        [(200, ERROR_PAGE), (200, &MANIFEST[..20]), (200, r#"{"error": "later"}"#), (500, "")]
    {
        site.set("/api/mcp.json", status, body);
        listing = site.poll(&listing).await.unwrap();
        assert_eq!(listing.site.manifest.as_ref(), Some(&manifest), "{body}");
    }
    site.set("/api/mcp.json", 404, "");
    assert_eq!(site.poll(&listing).await.unwrap().site.manifest, None);
}

#[tokio::test]
async fn an_unchanged_site_costs_at_most_three_conditional_requests() {
    let lists: String = (0..6).map(|number| format!("- [L]({number}/llms.txt)\n")).collect();
    let feed = rss("a");
    for (files, cost) in [
        (vec![("/api/index.json", INDEX), ("/api/mcp.json", MANIFEST)], 2),
        (vec![("/llms.txt", LLMS)], 1),
        (vec![("/llms.txt", &lists), ("*", LLMS)], 3),
        (vec![("/feed.json", &feed), ("*", ERROR_PAGE)], 1),
    ] {
        let site = MockSite::with(&files).await;
        let listing = site.load().await;
        assert!(Arc::ptr_eq(&site.poll(&listing).await.unwrap().site, &listing.site));
        let log = site.log();
        assert!(log.len() == cost && log.iter().all(|line| line.starts_with("304")), "{log:?}");
    }
}

/// A good file with pieces of syntax and arbitrary bytes spliced into it.
fn mangled(good: &str) -> impl Strategy<Value = Vec<u8>> + use<> {
    let syntax =
        r#"(<|>|</|/>|&|&#|;|"|\[|\]|\(|\)|\{|\}|,|:|\n|# |\.\./|%2e|<!\[CDATA\[|<item>|null|茶){0,3}"#;
    let piece =
        prop_oneof![4 => syntax.prop_map(String::into_bytes), 1 => prop::collection::vec(any::<u8>(), 0..6)];
    let good = good.as_bytes().to_vec();
    prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, piece), 1..4).prop_map(move |edits| {
        let mut bytes = good.clone();
        for (at, length, piece) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), piece);
        }
        bytes
    })
}

fn files() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    let atom = r#"<?xml version="1.0" encoding="utf-8"?><feed xml:base="/x/"><link rel="self" href="https://a.example/atom.xml"/>
        <entry><id>1</id><title type="html">A &amp;amp; b</title><link href="a/"/><updated>2026-07-01T09:00:00Z</updated>
        <category term="c"/><content type="xhtml"><div><p>Text</p></div></content></entry></feed>"#;
    let json = r#"{"version": "https://jsonfeed.org/version/1", "items": [{"id": "1", "url": "/a", "tags": ["t"]}]}"#;
    let home = r#"<html><link rel="alternate" type="application/rss+xml" href="/feed">"#;
    let samples = [
        ("api/index.json", INDEX),
        ("api/mcp.json", MANIFEST),
        ("llms.txt", LLMS),
        ("index.html", home),
        ("atom.xml", atom),
        ("rss.xml", &rss("a b")),
        ("feed.json", json),
    ];
    let sample = |(path, good): (&'static str, &str)| {
        (Just(path), prop_oneof![9 => mangled(good), 1 => any::<Vec<u8>>()])
    };
    prop::strategy::Union::new(samples.map(sample))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]

    #[test]
    fn no_bytes_crash_a_parser_or_lead_out_of_the_site((path, bytes) in files()) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("api")).unwrap();
        if path == "api/mcp.json" {
            std::fs::write(folder.path().join("api/index.json"), INDEX).unwrap();
        }
        std::fs::write(folder.path().join(path), bytes).unwrap();
        let source = Arc::new(Source::at(Url::from_directory_path(folder.path()).unwrap()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        match runtime.block_on(refresh(&Fetcher::default(), &source, None, Depth::Poll)) {
            Ok((listing, inline)) => for post in &listing.site.posts {
                match post.body.url() {
                    Some(url) => prop_assert!(crate::location::path_under(&source.base, &url).is_some(), "{url}"),
                    None => prop_assert!(inline.iter().any(|(document, _)| *document == post.body)),
                }
            },
            Err(error) => prop_assert!(!matches!(error, SourceError::Crashed(_))),
        }
    }
}
