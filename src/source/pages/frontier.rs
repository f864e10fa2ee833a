//! Which pages a crawl knows of, and which to ask for next. No I/O.
//!
//! A site can make up pages without end, as a calendar or a set of filters does. Addresses that differ only in their
//! numbers or their query form a series, and a series whose pages keep bringing nothing is not followed further.

use std::collections::{HashMap, HashSet, VecDeque};

use url::Url;

use super::record::{Crawl, Outcome, PageRecord, page_key};
use crate::digest::fingerprint;

/// How many pages of a series in a row may bring nothing new.
const FRUITLESS_PAGES: usize = 25;
/// An undated page with less text may be an empty day of a calendar.
const SHORTEST_FRUITFUL_POST: usize = 100;
/// A page that fails is tried at so many refreshes, and then only at sweeps.
pub const QUICK_TRIES: u8 = 3;

#[derive(Default)]
struct Series {
    fetched: usize,
    posts: usize,
    fruitless: usize,
    /// What its pages have linked outside it.
    links_digests: HashSet<u64>,
}

pub struct Frontier {
    pub crawl: Crawl,
    /// Places in `crawl.pages`, by [`page_key`].
    places: HashMap<String, usize>,
    /// Pages never read come before those that are only asked after.
    queues: [VecDeque<usize>; 2],
    series: HashMap<String, Series>,
    /// The first page with each text.
    texts: HashMap<u64, usize>,
    posts: usize,
    answered: usize,
}

/// The address with each number as `0`, and without its query's values.
pub fn series_of(url: &Url) -> String {
    let mut series = String::new();
    for c in crate::location::decode(url.path()).trim_end_matches("index.html").trim_end_matches('/').chars()
    {
        if !(c.is_ascii_digit() && series.ends_with('0')) {
            series.push(if c.is_ascii_digit() { '0' } else { c });
        }
    }
    let mut keys: Vec<_> = url.query_pairs().map(|(key, _)| key).collect();
    keys.sort_unstable();
    // Filters can be combined without end, so all addresses with several keys are one series.
    match &keys[..] {
        [] => series,
        [key] => format!("{series}?{key}"),
        _ => series + "?",
    }
}

impl Frontier {
    pub fn new(crawl: Crawl) -> Self {
        let places = crawl.pages.iter().map(|page| page_key(&page.url)).zip(0..).collect();
        let (queues, series, texts) = Default::default();
        let mut frontier = Self { crawl, places, queues, series, texts, posts: 0, answered: 0 };
        (0..frontier.crawl.pages.len()).for_each(|place| frontier.count(place));
        frontier
    }

    /// Queues the pages that are due. Those that have failed wait for the next refresh, which `retries`.
    pub fn queue_due(&mut self, retries: bool) {
        self.queues = Default::default();
        for (place, page) in self.crawl.pages.iter().enumerate() {
            if page.is_due && (retries || page.failure.is_none()) {
                self.queues[usize::from(page.outcome.is_some())].push_back(place);
            }
        }
    }

    pub fn place_of(&self, url: &Url) -> Option<usize> {
        self.places.get(&page_key(url)).copied()
    }

    /// The page's place, and whether it is new. `None` if there is no room to remember it.
    pub fn add(&mut self, url: Url) -> Option<(usize, bool)> {
        let (key, place) = (page_key(&url), self.crawl.pages.len());
        if let Some(&known) = self.places.get(&key) {
            return Some((known, false));
        } else if place >= 4 * self.max_pages() + 1_000 {
            self.crawl.has_overflowed = true;
            return None;
        }
        self.places.insert(key, place);
        self.crawl.pages.push(PageRecord::new(url));
        self.queues[0].push_back(place);
        Some((place, true))
    }

    /// Notes a link on a page of `series`.
    pub fn add_link(&mut self, url: Url, series: &str) -> Option<usize> {
        let is_in_series = series_of(&url) == series;
        let (place, is_new) = self.add(url)?;
        let page = &mut self.crawl.pages[place];
        let was_in_series = std::mem::replace(&mut page.is_in_series, false);
        page.is_in_series = is_in_series && (is_new || was_in_series);
        if was_in_series && !is_in_series && page.outcome.is_none() {
            self.queues[0].push_back(place);
        }
        Some(place)
    }

    pub fn make_due(&mut self, place: usize) {
        if !std::mem::replace(&mut self.crawl.pages[place].is_due, true) {
            self.queues[1].push_back(place);
        }
    }

    /// The next page to ask for. It is no longer due.
    pub fn next(&mut self) -> Option<usize> {
        while let Some(place) = self.queues[0].pop_front().or_else(|| self.queues[1].pop_front()) {
            let page = &self.crawl.pages[place];
            let is_barred = page.outcome.is_none() && (self.is_full() || self.is_in_endless_series(page));
            if page.is_due && !is_barred {
                self.crawl.pages[place].is_due = false;
                return Some(place);
            }
        }
        None
    }

    pub fn has_queued(&self) -> bool {
        self.queues.iter().any(|queue| !queue.is_empty())
    }

    pub fn set_outcome(&mut self, place: usize, outcome: Outcome) {
        let is_first = self.crawl.pages[place].outcome.replace(outcome).is_none();
        if is_first {
            self.count(place);
        }
    }

    /// The page that first had this page's text, if that is another.
    pub fn original_of(&self, place: usize, digest: u64) -> Option<usize> {
        self.texts.get(&digest).copied().filter(|&first| first != place)
    }

    pub fn max_pages(&self) -> usize {
        self.crawl.settings.1
    }

    /// Lists of posts may be as many again as the posts.
    pub fn is_full(&self) -> bool {
        self.posts >= self.max_pages() || self.answered >= 2 * self.max_pages()
    }

    pub fn is_in_endless_series(&self, page: &PageRecord) -> bool {
        let is_endless = |series: &Series| series.fruitless >= FRUITLESS_PAGES;
        page.is_in_series
            && page.sitemap.is_none()
            && self.series.get(&series_of(&page.url)).is_some_and(is_endless)
    }

    /// A digest of those `links` of a page of `series` that may lead to posts.
    pub fn links_digest(&self, links: &[Url], series: &str) -> u64 {
        let is_barren = |series: &Series| series.posts == 0 && series.fetched >= FRUITLESS_PAGES;
        let leads_out = |link: &&Url| {
            let other = series_of(link);
            other != series && !self.series.get(&other).is_some_and(is_barren)
        };
        fingerprint(&links.iter().filter(leads_out).collect::<Vec<_>>())
    }

    fn count(&mut self, place: usize) {
        let page = &self.crawl.pages[place];
        if page.outcome.is_none() {
            return;
        }
        let is_original =
            page.html().is_some_and(|html| *self.texts.entry(html.digest).or_insert(place) == place);
        let is_post = is_original && page.seems_post();
        let series = self.series.entry(series_of(&page.url)).or_default();
        let is_fruitful = page.html().filter(|_| is_original).is_some_and(|html| {
            series.links_digests.insert(html.links_digest)
                || (is_post
                    && (html.facts.text_bytes >= SHORTEST_FRUITFUL_POST
                        || html.facts.declared_date.is_some()))
        });
        series.fetched += 1;
        series.posts += usize::from(is_post);
        series.fruitless = if is_fruitful { 0 } else { series.fruitless + usize::from(page.is_in_series) };
        self.posts += usize::from(is_post && place > 0);
        self.answered += 1;
    }
}
