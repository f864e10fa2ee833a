//! Listings of real sites, served on loopback from the folder that `PDC_DATA_DIR` names.

use std::path::PathBuf;

use super::*;
use crate::site::{ENCRYPTED_MARKER, Kind};
use crate::upstream::{FetchError, SizeLimit};

fn data(folder: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PDC_DATA_DIR").expect("PDC_DATA_DIR names the data folder")).join(folder)
}

async fn serve(folder: &str, keep: fn(&str) -> bool) -> MockSite {
    let (site, root) = (MockSite::with(&[]).await, data(folder));
    for file in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let path = format!("/{}", file.path().strip_prefix(&root).unwrap().display());
        if file.file_type().is_file() && keep(&path) {
            site.set(
                path.strip_suffix("index.html").unwrap_or(&path),
                200,
                std::fs::read(file.path()).unwrap(),
            );
        }
    }
    site
}

/// The pages that can be fetched, and how many are dead.
async fn pages(site: &MockSite, listing: &Listing) -> (Vec<Fetched>, usize) {
    let scope = Scope::of_site(site.source.clone().into(), &listing.site);
    let (mut pages, mut dead) = (Vec::new(), 0);
    for post in &listing.site.posts {
        match site.fetcher.get(&scope, &post.body.url().unwrap(), SizeLimit::Page).await {
            Err(FetchError::Missing) => dead += 1,
            answer => pages.push(answer.unwrap()),
        }
    }
    (pages, dead)
}

#[tokio::test]
#[ignore = "needs PDC_DATA_DIR"]
async fn sinon_lists_222_pages() {
    let site = serve("sinon", |_| true).await;
    let listing = site.load().await;
    let (pages, dead) = pages(&site, &listing).await;
    assert_eq!((pages.len(), dead, &listing.site.warnings), (222, 0, &Vec::new()));
}

#[tokio::test]
#[ignore = "needs PDC_DATA_DIR"]
async fn faststream_lists_122_pages_and_6_dead_links() {
    let mut site = serve("faststream", |_| true).await.typed_as("latest");
    site.source.origin = "https://faststream.ag2.ai/latest/".parse().ok();
    let (pages, dead) = pages(&site, &site.load().await).await;
    assert_eq!((pages.len(), dead), (122, 6));
}

#[tokio::test]
#[ignore = "needs PDC_DATA_DIR"]
async fn the_pdc_site_lists_73_pages_in_its_llms_txt() {
    let site = serve("pdc-site", |path| path == "/llms.txt" || path.ends_with(".md")).await;
    let (pages, dead) = pages(&site, &site.load().await).await;
    let encrypted = pages.iter().filter(|page| page.text().trim() == ENCRYPTED_MARKER).count();
    assert_eq!((pages.len(), dead, encrypted), (73, 0, 1));
}

#[tokio::test]
#[ignore = "needs PDC_DATA_DIR"]
async fn the_pdc_site_has_20_whole_posts_in_its_feed() {
    let site = serve("pdc-site", |path| path == "/atom.xml").await;
    let (listing, inline) = site.refresh(None, Depth::Poll).await.unwrap();
    let Listing { site, .. } = listing;
    assert_eq!(
        (site.kind, site.posts.len(), inline.len(), &site.warnings),
        (Kind::Feed, 20, 20, &Vec::new())
    );
    assert!(
        site.posts
            .iter()
            .all(|post| post.date.is_some() && !post.categories.is_empty() && !post.tags.is_empty())
    );
    assert!(inline.iter().all(|(_, body)| body.contains("\n## ") && !body.starts_with('<')));
}

#[tokio::test]
#[ignore = "needs PDC_DATA_DIR"]
async fn every_llms_txt_gives_posts() {
    for (name, origin, posts) in [
        ("567-labs__instructor", None, 8),
        ("AnswerDotAI__llms-txt-sample", Some("https://fastht.ml/docs/"), 1),
        ("AnswerDotAI__llms-txt", Some("https://llmstxt.org/"), 3),
        ("JuanNiangDev__JuanNiang-Docs", Some("https://docs.juan.team/"), 35),
        ("NaturalDevCR__atemporal", None, 53),
        ("feature-sliced__documentation", Some("https://fsd.how/"), 3),
        ("mak00s__cdcom-gatsby-netlify", Some("https://concept-diagram.com/"), 10),
        ("nibzard__llm-answer-watcher", Some("https://nibzard.github.io/llm-answer-watcher/"), 61),
        ("transaurus__staging-fastify-website", None, 8),
    ] {
        let text = std::fs::read_to_string(data("llms-txt").join(format!("{name}.txt"))).unwrap();
        let mut site = MockSite::with(&[("/llms.txt", &text)]).await;
        let alone = site.load().await.site;
        assert!(!alone.title.is_empty() && !alone.posts.is_empty(), "{name}");
        site.source.origin = origin.map(|origin| origin.parse().unwrap());
        assert_eq!(site.load().await.site.posts.len(), posts, "{name}");
    }
}
