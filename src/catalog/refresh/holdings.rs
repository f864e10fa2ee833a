//! Which of a site's documents are held, and which to ask for next. No I/O.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::catalog::library::{Form, ReadError, Wanted};
use crate::catalog::member::Edition;
use crate::config::SiteConfig;
use crate::limits;
use crate::location::{decode, shown};
use crate::site::{Document, Post, post_slug_in};
use crate::upstream::FetchError;
use crate::upstream::store::{DocumentState, Held};

/// Failures in a row after which the rest of a pass is put off. A timeout counts four times.
const STRIKES: u32 = 12;
const MAX_PROBLEMS: usize = 500;

#[derive(Clone)]
pub struct Errand {
    pub wanted: Wanted,
    /// The post whose body it is.
    pub post: Option<Arc<Post>>,
}

/// Every document that a site lists, but for encrypted posts' bodies.
pub fn errands(edition: &Edition) -> Vec<Errand> {
    let site = &edition.site;
    let mut errands = Vec::new();
    for post in site.posts.iter().filter(|post| !post.encrypted) {
        errands.push(Errand { wanted: Wanted::post(post, site.kind), post: Some(post.clone()) });
        let page = page_to_watch(edition, post).map(|document| Wanted {
            document,
            form: Form::Presence,
            is_listed: true,
        });
        errands.extend(page.map(|wanted| Errand { wanted, post: Some(post.clone()) }));
    }
    let slugs: HashMap<_, _> = site.posts.iter().map(|post| (post.slug.as_str(), post)).collect();
    let encrypted: HashSet<_> =
        site.posts.iter().filter(|post| post.encrypted).map(|post| &post.body).collect();
    for listed in site.manifest.iter().flat_map(|manifest| &manifest.resources) {
        let path = decode(listed.path.split('?').next().unwrap_or_default());
        let post = post_slug_in(&path).and_then(|slug| slugs.get(slug));
        if post.is_none_or(|post| !post.encrypted && !listed.path.ends_with(".md")) {
            let wanted = Wanted::file(edition, &listed.path, listed, true)
                .filter(|wanted| !encrypted.contains(&wanted.document));
            errands.extend(wanted.map(|wanted| Errand { wanted, post: post.copied().cloned() }));
        }
    }
    errands
}

/// An entry that aged off its feed lives as long as its page, although its text came with the feed.
pub fn page_to_watch(edition: &Edition, post: &Post) -> Option<Document> {
    let page = post.url.as_ref().filter(|_| post.aged_off && post.body.url().is_none())?;
    edition.scope.locate(page).as_ref().map(Document::at)
}

impl Errand {
    pub fn document(&self) -> &Document {
        &self.wanted.document
    }

    /// What a filter hides is never fetched.
    pub fn is_to_fetch(&self, config: &SiteConfig) -> bool {
        let is_served = self.post.as_ref().map_or(!config.is_filtered(), |post| config.serves(post));
        is_served && self.document().url().is_some()
    }
}

#[derive(Default)]
pub struct Holdings {
    held: Arc<HashMap<Document, Held>>,
    bytes: usize,
    due: VecDeque<Errand>,
    /// Failed through the site's trouble, or not tried because of it.
    postponed: Vec<Errand>,
    strikes: u32,
    failures: HashMap<Document, ReadError>,
    is_over_budget: bool,
}

impl Holdings {
    pub fn new(held: HashMap<Document, Held>) -> Self {
        Self { bytes: held.values().map(|held| held.size).sum(), held: Arc::new(held), ..Self::default() }
    }

    pub fn held(&self) -> &Arc<HashMap<Document, Held>> {
        &self.held
    }

    pub fn state_of(&self, document: &Document) -> Option<DocumentState> {
        self.held.get(document).map(|held| held.state)
    }

    pub fn hold(&mut self, document: &Document, held: Held) {
        if self.held.get(document) != Some(&held) {
            self.bytes += held.size;
            self.bytes -=
                Arc::make_mut(&mut self.held).insert(document.clone(), held).map_or(0, |old| old.size);
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Document) -> bool) {
        if !self.held.keys().all(&keep) {
            Arc::make_mut(&mut self.held).retain(|document, _| keep(document));
            self.bytes = self.held.values().map(|held| held.size).sum();
        }
        self.failures.retain(|document, _| keep(document));
    }

    /// Of `errands`, queues those still waiting and those that `is_due` picks. `first` go to the front.
    pub fn queue(
        &mut self,
        errands: Vec<Errand>,
        first: &HashSet<Document>,
        is_due: impl Fn(&Self, &Document) -> bool,
    ) {
        let waiting: HashSet<_> =
            self.due.drain(..).chain(self.postponed.drain(..)).map(|errand| errand.wanted.document).collect();
        let mut seen = HashSet::new();
        let mut due: Vec<_> = errands
            .into_iter()
            .filter(|errand| {
                (waiting.contains(errand.document()) || is_due(self, errand.document()))
                    && seen.insert(errand.document().clone())
            })
            .collect();
        // A listing that changes faster than a pass takes must not starve the end of the queue.
        due.sort_by_cached_key(|errand| {
            (
                !first.contains(errand.document()),
                self.held.contains_key(errand.document()),
                !waiting.contains(errand.document()),
            )
        });
        (self.due, self.strikes, self.is_over_budget) = (due.into(), 0, false);
    }

    pub fn next(&mut self) -> Option<(Errand, Option<Held>)> {
        while let Some(errand) = self.due.pop_front() {
            let held = self.held.get(errand.document()).cloned();
            if held.is_some() || self.bytes < limits::PREFETCH_BYTES_PER_SITE {
                return Some((errand, held));
            }
            self.is_over_budget = true;
        }
        self.due.shrink_to_fit();
        None
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn has_postponed(&self) -> bool {
        !self.postponed.is_empty()
    }

    pub fn succeeded(&mut self, document: &Document) {
        self.strikes = 0;
        self.failures.remove(document);
    }

    pub fn failed(&mut self, errand: Errand, error: ReadError) {
        self.failures.insert(errand.document().clone(), error.clone());
        // A page that was good before is likely to be so again, and its edit should not wait for a sweep.
        if error.is_garbage() && self.state_of(errand.document()) == Some(DocumentState::Present) {
            return self.postponed.push(errand);
        }
        let ReadError::Fetch(error) = error else { return };
        if error.is_outage() {
            self.strikes +=
                if matches!(error, FetchError::Timeout | FetchError::ConnectTimeout) { 4 } else { 1 };
            if self.strikes >= STRIKES || error.retry_after().is_some() {
                self.postpone_all();
            }
            self.postponed.push(errand);
        }
    }

    /// Those not yet tried come before those that failed, so a few bad pages cannot block the rest for good.
    pub fn postpone_all(&mut self) {
        self.postponed.splice(..0, self.due.drain(..));
    }

    pub fn resume(&mut self) {
        self.due.extend(self.postponed.drain(..));
        self.strikes = 0;
    }

    pub fn problems(&self, edition: &Edition) -> Vec<String> {
        let name = |document: &Document| {
            let url = document.url()?;
            let public = edition.scope.public_url(&url).map(|url| shown(&url));
            public.or_else(|| Some(decode(edition.scope.path_of(&url)?).into_owned()))
        };
        let dead = self.held.iter().filter(|(_, held)| held.state == DocumentState::Missing);
        let dead =
            dead.filter_map(|(document, _)| Some(format!("dead link: {} is not found", name(document)?)));
        let failed = self
            .failures
            .iter()
            .filter_map(|(document, error)| Some(format!("{} cannot be read: {error}", name(document)?)));
        let mut problems: Vec<_> = dead
            .chain(failed)
            .map(|problem| crate::text::one_line(&problem, limits::DESCRIPTION_CHARS))
            .collect();
        problems.sort_unstable();
        if let more @ 1.. = problems.len().saturating_sub(MAX_PROBLEMS) {
            problems.truncate(MAX_PROBLEMS);
            problems.push(format!("and {more} more pages cannot be read"));
        }
        if self.is_over_budget {
            let limit = limits::PREFETCH_BYTES_PER_SITE / limits::MIB;
            problems.push(format!("past the limit of {limit} MiB a site, pages are fetched on demand and only their titles are searched"));
        }
        problems
    }
}
