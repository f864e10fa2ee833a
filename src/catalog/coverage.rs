//! How much of a site is searchable, and why the rest is not.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cause::Cause;
use super::status::SiteStatus;
use crate::config::SiteConfig;
use crate::content::store::DocumentState;
use crate::site::{Post, Skip, Skipped};

/// Every page that was found is counted once: as indexed, or under one reason.
#[derive(Default)]
pub struct Coverage {
    /// Posts whose text is held, and so searched.
    pub indexed: usize,
    skipped: BTreeMap<Reason, usize>,
}

/// With the failure behind it, where a page was asked for and could not be had.
type Reason = (Skip, Option<Cause>);

/// The pages that were skipped for one reason.
#[derive(Serialize)]
pub struct SkippedPages {
    pub reason: Skip,
    pub cause: Option<Cause>,
    pub count: usize,
    pub remedy: &'static str,
}

/// Why a site that answers has no post to read. It gives no number, and names no post.
#[derive(Clone)]
pub struct NothingToRead {
    pub error: String,
    pub remedy: &'static str,
}

impl Coverage {
    /// For the operator: it also counts what is unpublished, and what `include` or `exclude` hides.
    pub fn complete(status: &SiteStatus, config: &SiteConfig) -> Self {
        let mut coverage = Self::of_served_posts(status, config);
        coverage.add_unlisted(status, |_| true);
        let listed = status.listing.iter().flat_map(|listing| &listing.site.posts);
        coverage.add((Skip::Filtered, None), listed.filter(|post| !config.serves(post)).count());
        coverage
    }

    /// For any caller who sees the site: it counts nothing that they may not see.
    pub fn public(status: &SiteStatus, config: &SiteConfig) -> Self {
        let mut coverage = Self::of_served_posts(status, config);
        // The source's counts do not tell hidden pages from the others.
        coverage.add_unlisted(status, |reason| !hides_pages(config) && !is_unpublished(reason));
        coverage
    }

    fn of_served_posts(status: &SiteStatus, config: &SiteConfig) -> Self {
        let mut coverage = Self::default();
        let Some(listing) = &status.listing else { return coverage };
        for post in listing.posts.iter().filter(|post| config.serves(post)) {
            match why_not_indexed(post, status) {
                Some(reason) => coverage.add(reason, 1),
                None => coverage.indexed += 1,
            }
        }
        let listed = listing.site.posts.iter().filter(|post| config.serves(post)).count();
        coverage.add((Skip::Dead, None), listed.saturating_sub(coverage.found()));
        coverage
    }

    /// Adds what the source found and made no post of.
    fn add_unlisted(&mut self, status: &SiteStatus, keep: impl Fn(Skip) -> bool) {
        let counts = status.listing.iter().flat_map(|listing| listing.site.skipped.iter());
        for (reason, count) in counts.filter(|(reason, _)| keep(*reason)) {
            self.add((reason, None), count);
        }
    }

    fn add(&mut self, reason: Reason, count: usize) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count;
        }
    }

    pub fn found(&self) -> usize {
        self.indexed + self.skipped.values().sum::<usize>()
    }

    pub fn skipped(&self) -> Skipped {
        self.skipped.iter().map(|(&(reason, _), &count)| (reason, count)).collect()
    }

    pub fn details(&self) -> Vec<SkippedPages> {
        let pages = |(&(reason, cause), &count): (&Reason, &usize)| {
            let remedy = cause.map_or_else(|| remedy(reason), Cause::remedy);
            SkippedPages { reason, cause, count, remedy }
        };
        self.skipped.iter().map(pages).collect()
    }
}

impl NothingToRead {
    /// `None` if any post can be read, or if the site simply has none.
    pub fn of(status: &SiteStatus, config: &SiteConfig) -> Option<Self> {
        let listing = status.listing.as_ref().filter(|_| status.is_searchable)?;
        let is_sound =
            |post: &Post| matches!(why_not_indexed(post, status), None | Some((Skip::Encrypted, _)));
        if listing.posts.iter().any(|post| is_sound(post) && config.serves(post)) {
            return None;
        }
        let mut coverage = Coverage::of_served_posts(status, config);
        coverage.add_unlisted(status, |_| listing.site.posts.is_empty());
        let faults = coverage.details().into_iter().filter_map(|pages| Some((fault(pages.reason)?, pages)));
        let (fault, commonest) = faults.max_by_key(|(_, pages)| pages.count)?;
        let errors = listing.posts.iter().filter(|post| config.serves(post));
        let mut errors = errors.filter_map(|post| status.read_errors.get(&post.body));
        let example = errors.find(|&error| Some(error.into()) == commonest.cause);
        let why = example.map_or_else(|| fault.to_owned(), ToString::to_string);
        Some(Self { error: format!("none of its posts can be read: {why}"), remedy: commonest.remedy })
    }
}

/// Whether a filter, or a more private site at the same place, keeps some of its pages from callers.
pub fn hides_pages(config: &SiteConfig) -> bool {
    config.is_filtered() || !config.source.excluded_prefixes.is_empty()
}

pub(super) fn why_not_indexed(post: &Post, status: &SiteStatus) -> Option<Reason> {
    if post.encrypted {
        return Some((Skip::Encrypted, None));
    }
    Some(match (status.versions.state_of(&post.body), status.read_errors.get(&post.body).map(Cause::from)) {
        (Some(DocumentState::Present), _) => return None,
        (Some(DocumentState::Encrypted), _) => (Skip::Encrypted, None),
        (Some(DocumentState::Missing), _) => (Skip::Dead, None),
        (None, Some(Cause::NoText)) => (Skip::NoText, None),
        (None, Some(cause)) => (Skip::Unreadable, Some(cause)),
        (None, None) => (Skip::NotFetched, None),
    })
}

/// Whether even the number of such pages is the author's secret.
fn is_unpublished(reason: Skip) -> bool {
    use Skip::*;
    match reason {
        Draft | Future | Expired | Unlisted | Excluded | NotAPage | GitIgnored | Attachment | Format
        | Filtered => true,
        Unreadable | List | ErrorPage | NoText | Duplicate | Elsewhere | Noindex | Robots | Dead
        | OverLimit | Encrypted | NotFetched => false,
    }
}

/// What has gone wrong, if this reason is why a site has no post at all.
fn fault(reason: Skip) -> Option<&'static str> {
    Some(match reason {
        Skip::Dead => "their links are dead",
        Skip::Unreadable => "their files are unreadable",
        Skip::NoText => "their pages have no text, or need JavaScript to show it",
        Skip::ErrorPage => "their addresses give an error page",
        Skip::Robots => "robots.txt forbids crawling them",
        Skip::Elsewhere => "they redirect to another site",
        Skip::Noindex => "they are marked noindex",
        _ => return None,
    })
}

fn remedy(reason: Skip) -> &'static str {
    match reason {
        Skip::Draft => "Remove the draft mark to publish one, or set `unpublished = true` to serve them all.",
        Skip::Future => "Each appears by itself on its date. If that is wrong, correct it.",
        Skip::Expired => "Remove or move the expiry date to bring one back.",
        Skip::Unlisted => "Remove the mark that hides it from the post's front matter.",
        Skip::Excluded => {
            "The generator's config or naming rules leave these out. Change those to publish one."
        }
        Skip::NotAPage => {
            "The generator makes no page of these. Check the front matter of any that is a post."
        }
        Skip::GitIgnored => "Take any that is a post out of `.gitignore`.",
        Skip::Attachment => {
            "These lie in the folder of a post that is locked or left out, and are served when it is."
        }
        Skip::Format => "Add their format to the site's `formats`: md, rst, adoc, ipynb, html, txt or pdf.",
        Skip::Unreadable => {
            "The warnings say what is wrong with each. Correct that, or let the gateway read it."
        }
        Skip::List => {
            "These list other pages, as home, tag and archive pages do. Name any that is a post in a feed."
        }
        Skip::ErrorPage => "These say that a page was not found. Correct any links that lead to them.",
        Skip::NoText => Cause::NoText.remedy(),
        Skip::Duplicate => {
            "These are other addresses of a page. If one is a post of its own, correct its canonical link."
        }
        Skip::Elsewhere => {
            "These redirect to another site. Add that site too, or give its address as `url` if this one has moved."
        }
        Skip::Noindex => "Remove `noindex` from those that should be found, or name them in a feed.",
        Skip::Robots => "Allow the user agent `pdc-gateway` in robots.txt, or name the posts in a feed.",
        Skip::Dead => {
            "Publish the pages that are not found, or correct the links to them and the generator's base URL."
        }
        Skip::OverLimit => {
            "The crawl stopped at a limit, which a warning names. Raise `max_pages` if it is that one."
        }
        Skip::Encrypted => {
            "Only their titles are searched. Publish a post without a password to have its text found."
        }
        Skip::Filtered => "The site's `include` or `exclude` hides these. Change it to serve them.",
        Skip::NotFetched => {
            "Only their titles are searched so far. They follow once the site keeps answering, unless a warning names a limit."
        }
    }
}
