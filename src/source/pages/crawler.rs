//! One step of a crawl: asks for the pages that are due, a few at a time, until there are none or its time is up.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use tokio::time::Instant;
use url::Url;

use super::frontier::{Frontier, QUICK_TRIES, series_of};
use super::page::{self, Answer, ReadPage};
use super::record::{HtmlPage, Outcome};
use super::robots::Rules;
use super::site_links::{aliased, learn_from_home, page_url};
use crate::digest::fingerprint;
use crate::limits;
use crate::location::shown;
use crate::site::{Document, ENCRYPTED_MARKER, Skip};
use crate::source::listing::Inline;
use crate::upstream::{FetchError, Fetcher, Scope};

pub const HOME: usize = 0;

/// Half of what a host is allowed, so that readers are not queued behind a crawl.
const FETCHES_AT_ONCE: usize = limits::FETCHES_PER_HOST / 2;
/// Each step ends in storing the whole crawl, so steps grow with it.
const SHORTEST_STEP: Duration = Duration::from_secs(1);
const STEP_PER_KNOWN_PAGE: Duration = Duration::from_millis(1);
const TEXT_BYTES_A_STEP: usize = 8 * limits::MIB;
/// Failures in a row after which the rest waits for the next refresh. A timeout counts four times.
const MAX_FAILURES_IN_A_ROW: u32 = 12;

pub struct Crawler<'a> {
    pub fetcher: &'a Fetcher,
    pub scope: &'a Scope,
    pub rules: Rules,
    pub frontier: Frontier,
    /// The text of the pages that were read.
    pub inline: Inline,
    pub failures_in_a_row: u32,
}

impl Crawler<'_> {
    /// Asks for the home page alone, since it tells by which addresses the site knows itself.
    pub async fn visit_home(&mut self) -> Result<(), FetchError> {
        self.frontier.crawl.pages[HOME].is_due = false;
        let Some(fetch) = self.start(HOME) else { return Ok(()) };
        let (_, answer) = fetch.await;
        let was_there = self.frontier.crawl.pages[HOME]
            .outcome
            .as_ref()
            .is_some_and(|was| !matches!(was, Outcome::Skipped(_)));
        match answer {
            Answer::Failed(error) if was_there || error.is_outage() => return Err(error),
            answer => self.take(HOME, answer),
        }
        Ok(())
    }

    pub async fn run(&mut self) {
        let known = u32::try_from(self.frontier.crawl.pages.len()).unwrap_or(u32::MAX);
        let end = Instant::now() + SHORTEST_STEP.max(STEP_PER_KNOWN_PAGE * known);
        let (mut fetches, mut text_bytes) = (FuturesUnordered::new(), 0);
        loop {
            let has_room = Instant::now() < end && text_bytes < TEXT_BYTES_A_STEP && !self.is_site_failing();
            while has_room
                && fetches.len() < FETCHES_AT_ONCE
                && let Some(place) = self.frontier.next()
            {
                fetches.extend(self.start(place));
            }
            let Some((place, answer)) = fetches.next().await else { break };
            if let Answer::Html(page) = &answer {
                text_bytes += page.markdown.len();
            }
            self.take(place, answer);
        }
        self.frontier.crawl.is_unfinished = self.frontier.has_queued() && !self.is_site_failing();
    }

    fn is_site_failing(&self) -> bool {
        self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW
    }

    /// `None` if robots.txt forbids it.
    fn start(&mut self, place: usize) -> Option<impl Future<Output = (usize, Answer)> + use<>> {
        let aliased = aliased(self.scope, &self.frontier.crawl);
        let record = &mut self.frontier.crawl.pages[place];
        if !self.rules.allow(&aliased, &record.url) {
            (record.validators, record.failure) = Default::default();
            self.frontier.set_outcome(place, Outcome::Skipped(Skip::Robots));
            return None;
        }
        let fetch = page::fetch(
            self.fetcher.clone(),
            self.scope.clone(),
            aliased,
            record.url.clone(),
            record.validators.clone(),
        );
        Some(async move { (place, fetch.await) })
    }

    fn take(&mut self, place: usize, answer: Answer) {
        let was_post = self.frontier.crawl.pages[place].seems_post();
        if !matches!(&answer, Answer::Failed(error) if error.is_outage()) {
            self.failures_in_a_row = 0;
        }
        let failure = match answer {
            Answer::Unchanged => None,
            Answer::Html(page) => self.take_html(place, *page).err(),
            Answer::Other if was_post => Some("it is no longer an HTML page".into()),
            Answer::Other => self.skip(place, Skip::NotAPage),
            Answer::Failed(FetchError::Missing) => {
                self.skip(place, Skip::Dead);
                // A deploy may have been under way, so the next refresh asks once more.
                let record = &mut self.frontier.crawl.pages[place];
                (record.is_due, record.failure) =
                    (was_post, was_post.then(|| (FetchError::Missing.to_string(), 0)));
                return;
            }
            Answer::Failed(FetchError::Refused(_)) => self.skip(place, Skip::Elsewhere),
            Answer::Failed(error) => return self.note_failure(place, &error),
            Answer::Unreadable(problem) => Some(problem),
        };
        self.frontier.crawl.pages[place].failure = failure.map(|problem| (problem, QUICK_TRIES));
    }

    fn skip(&mut self, place: usize, reason: Skip) -> Option<String> {
        self.frontier.crawl.pages[place].validators = Default::default();
        self.frontier.set_outcome(place, Outcome::Skipped(reason));
        None
    }

    /// The page stays what it was.
    fn note_failure(&mut self, place: usize, error: &FetchError) {
        let record = &mut self.frontier.crawl.pages[place];
        let tries = record.failure.as_ref().map_or(0, |(_, tries)| *tries).saturating_add(1);
        (record.is_due, record.failure) =
            (error.is_outage() && tries < QUICK_TRIES, Some((error.to_string(), tries)));
        self.failures_in_a_row += match error {
            FetchError::Timeout | FetchError::ConnectTimeout => 4,
            _ => u32::from(error.is_outage()),
        };
        if let Some(pause) = error.retry_after().filter(|_| error.is_outage()) {
            self.frontier.crawl.paused_until = Timestamp::now().checked_add(pause).ok();
            self.failures_in_a_row = MAX_FAILURES_IN_A_ROW;
        }
    }

    /// The error says why this page is not taken in place of the post that was there.
    fn take_html(&mut self, asked: usize, page: ReadPage) -> Result<(), String> {
        if asked == HOME {
            learn_from_home(&mut self.frontier.crawl, self.scope, &page.arrived, &page.outlinks);
        }
        let scope = aliased(self.scope, &self.frontier.crawl);
        let arrived = page_url(&scope, page.arrived.as_str(), scope.base());
        let arrived = arrived.or_else(|| scope.path_of(&page.arrived).map(|_| page.arrived.clone()));
        let place = arrived.as_ref().and_then(|url| self.frontier.add(url.clone())).map(|(place, _)| place);
        let digest = fingerprint(&(&page.facts.title, &page.markdown));
        self.refuse_stand_in(asked, place, digest, &page)?;
        let (Some(place), Some(url)) = (place, arrived) else {
            self.skip(asked, Skip::Elsewhere);
            return Ok(());
        };
        if place != asked {
            self.frontier.crawl.pages[asked].validators = page.validators.clone();
            self.frontier.set_outcome(asked, Outcome::Moved(url.clone()));
            self.frontier.crawl.pages[place].is_due = false;
            if !self.rules.allow(&scope, &url) {
                self.skip(place, Skip::Robots);
                return Ok(());
            }
        }

        let from = page
            .outlinks
            .base
            .as_ref()
            .and_then(|base| scope.resolve(base, &url))
            .unwrap_or_else(|| url.clone());
        let links: Vec<_> =
            page.outlinks.links.iter().filter_map(|link| page_url(&scope, link, &from)).collect();
        let canonical = page.outlinks.canonical.as_ref().and_then(|link| page_url(&scope, link, &from));
        let canonical = canonical.filter(|other| self.frontier.place_of(other) != Some(place));
        let series = series_of(&url);
        let html = HtmlPage {
            facts: page.facts,
            digest,
            canonical: canonical.clone(),
            is_encrypted: page.markdown.trim() == ENCRYPTED_MARKER,
            is_noindex: page.outlinks.is_noindex,
            link_count: links.len(),
            links_digest: self.frontier.links_digest(&links, &series),
        };
        let record = &mut self.frontier.crawl.pages[place];
        let has_new_links = record.html().is_some_and(|before| before.links_digest != html.links_digest);
        record.validators =
            if record.url == page.arrived || place == asked { page.validators } else { Default::default() };
        if !html.is_noindex && !html.is_encrypted && html.facts.seems_post() {
            self.inline.push((Document::at(&record.url), page.markdown));
        }
        self.frontier.set_outcome(place, Outcome::Html(Arc::new(html)));
        self.follow(place, digest, links.into_iter().chain(canonical), &series, has_new_links);
        Ok(())
    }

    fn follow(
        &mut self,
        place: usize,
        digest: u64,
        links: impl Iterator<Item = Url>,
        series: &str,
        are_new: bool,
    ) {
        // A host that answers every address with one page would make new ones of its relative links for ever.
        let is_copy = self.frontier.original_of(place, digest).is_some();
        let has_text = self.frontier.crawl.pages[place].html().is_some_and(|html| html.facts.text_bytes > 0);
        for link in links.filter(|link| !(is_copy && (has_text || repeats_a_folder(link)))) {
            let Some(linked) = self.frontier.add_link(link, series) else { continue };
            if are_new && self.frontier.crawl.pages[linked].outcome == Some(Outcome::Skipped(Skip::Dead)) {
                self.frontier.make_due(linked);
            }
        }
    }

    /// An error page, a consent page or the home page that comes in place of a post is not taken for its end.
    fn refuse_stand_in(
        &self,
        asked: usize,
        place: Option<usize>,
        digest: u64,
        page: &ReadPage,
    ) -> Result<(), String> {
        let pages = &self.frontier.crawl.pages;
        let Some(before) = pages[asked].html().filter(|_| asked != HOME && pages[asked].seems_post()) else {
            return Ok(());
        };
        let is_locked = page.markdown.trim() == ENCRYPTED_MARKER;
        let is_withdrawn = page.outlinks.is_noindex && place == Some(asked);
        if is_locked || is_withdrawn || (before.facts.title == page.facts.title && !page.markdown.is_empty())
        {
            return Ok(());
        }
        let is_anothers = self.frontier.original_of(asked, digest).is_some();
        match place {
            Some(_) if page.facts.seems_post() && !is_anothers => Ok(()),
            Some(place) if place == asked => Err("the site answers with another page in its place".into()),
            _ => Err(format!("it now leads to {}, which is another page", shown(&page.arrived))),
        }
    }
}

fn repeats_a_folder(url: &Url) -> bool {
    let folders: Vec<_> = url.path().split('/').filter(|name| !name.is_empty()).collect();
    folders.iter().enumerate().any(|(at, name)| folders[..at].contains(name))
}
