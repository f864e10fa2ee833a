//! The worker's dealings with its site's listing: restoring it, refreshing it, and taking in a new one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::holdings::{Holdings, errands};
use super::schedule::{Backoff, jittered, sweep_period};
use super::{URGENT_WAIT, Worker, edition};
use crate::blocking::Crashed;
use crate::catalog::member::Edition;
use crate::clock::is_within;
use crate::site::{Content, Document, ENCRYPTED_MARKER, Post};
use crate::source::{self, Depth, Inline, Listing, SourceError};
use crate::upstream::store::{DocumentState, Record, Update};
use crate::upstream::{Scope, Validators};
use crate::watch::Watch;

/// How long a site gets to answer before a copy that is due for a refresh is served.
const HEAD_START: Duration = Duration::from_millis(500);

pub struct Refreshed {
    depth: Depth,
    /// The store has lost its copies, so the listing was read afresh for the bodies that come with it.
    is_after_loss: bool,
    outcome: Result<(Listing, Inline), SourceError>,
    folder_watch: Option<Watch>,
}

impl Worker {
    /// Serves the stored copy while the site is first asked.
    pub(super) async fn restore(&mut self) {
        if let Some(stored) = self.library.shelf.restore().await
            && let Ok(Ok(listing)) =
                self.catalog.fetcher.cpu.run(move || serde_json::from_str::<Listing>(&stored.listing)).await
        {
            let listing = listing.without(|post| {
                stored.outdated.contains(&post.body) || stored.outdated.contains(&Document::entry(&post.slug))
            });
            // Files that only templates reach were deleted with the last change of listing.
            let edition = edition::as_listed(&self.config.source, &listing, Timestamp::UNIX_EPOCH);
            self.holdings = Holdings::new(stored.documents);
            (self.progress.fetched_at, self.swept_at) =
                (Some(stored.visit.fetched_at), stored.visit.swept_at);
            if !stored.outdated.is_empty() {
                self.store(&listing, &edition, Vec::new(), None).await;
            }
            self.copy = Some((listing, edition));
        }
        self.has_made_up_for_loss = self.library.shelf.has_lost_copies().await;
        self.start_refresh();
        // A folder is quick to read, and an answer from its old copy would only surprise.
        match self.progress.fetched_at.filter(|_| !self.is_local()) {
            // A process that lives for one request would otherwise never get past its old copy.
            Some(time) if !is_within(time, self.config.refresh) => {
                self.settle_at = Some(Instant::now() + HEAD_START)
            }
            Some(_) => self.settle().await,
            None => {}
        }
    }

    pub(super) fn start_refresh(&mut self) {
        self.refresh_at = None;
        let is_sweep_due =
            self.swept_at.is_none_or(|time| !is_within(time, sweep_period(self.config.refresh)));
        let is_under_way = self.progress.confirmed && self.swept_at.is_none();
        let depth =
            if self.is_local() || (is_sweep_due && !is_under_way) { Depth::Sweep } else { Depth::Poll };
        let previous = self.copy.as_ref().map(|(listing, edition)| self.less_the_departed(listing, edition));
        let (catalog, config) = (self.catalog.clone(), self.config.clone());
        let (watch, changed) = (self.folder_watch.take(), self.folder_changed.clone());
        let (library, may_have_lost) = (self.library.clone(), !self.has_made_up_for_loss);
        self.refreshing.spawn(async move {
            let mut folder_watch = None;
            if let Some(folder) = Some(&config.source.base)
                .filter(|base| base.scheme() == "file")
                .and_then(|base| base.to_file_path().ok())
            {
                let (folders, site) = (catalog.folders.clone(), config.namespace.clone());
                // A build may have replaced the folder, and the old one's watch hears nothing.
                let renew = move || {
                    let warn = |error: &_| {
                        tracing::warn!(
                            "site {site} is not watched, so changes show at its next refresh: {error}"
                        )
                    };
                    let start =
                        || folder.is_dir().then(|| folders.watch(&folder, changed).inspect_err(warn).ok())?;
                    watch.filter(|watch| watch.covers(&folder)).or_else(start)
                };
                folder_watch = tokio::task::spawn_blocking(renew).await.ok().flatten();
            }
            let is_after_loss = may_have_lost && library.shelf.has_lost_copies().await;
            let previous = if is_after_loss { previous.map(Listing::without_bodies) } else { previous };
            let mut outcome =
                source::refresh(&catalog.fetcher, &config.source, previous.as_ref(), depth).await;
            if previous.is_some_and(|previous| !previous.site.posts.is_empty())
                && let Err(error) = catalog.fetcher.check_mounted(&Scope::new(config.source.clone())).await
            {
                outcome = Err(SourceError::Fetch { file: "the folder".into(), error });
            }
            Refreshed { depth, is_after_loss, outcome, folder_watch }
        });
    }

    /// Nothing else would ever remove an entry that has left its feed and lost its page.
    fn less_the_departed(&self, listing: &Listing, edition: &Edition) -> Listing {
        let has_departed =
            |post: &Arc<Post>| post.aged_off && edition::is_dead(edition, &self.holdings, post);
        let mut listing = listing.clone();
        if listing.site.posts.iter().any(has_departed) {
            Arc::make_mut(&mut listing.site).posts.retain(|post| !has_departed(post));
        }
        listing
    }

    pub(super) async fn on_refreshed(&mut self, refreshed: Option<Refreshed>) {
        let crashed = || Refreshed {
            depth: Depth::Poll,
            is_after_loss: false,
            outcome: Err(Crashed.into()),
            folder_watch: None,
        };
        let Refreshed { depth, is_after_loss, outcome, folder_watch } = refreshed.unwrap_or_else(crashed);
        self.folder_watch = folder_watch;
        match outcome {
            Ok((listing, inline)) => {
                self.backoff = Backoff::default();
                let until =
                    |time: Timestamp| time.duration_since(Timestamp::now()).try_into().unwrap_or_default();
                let until_change = listing.site.changes_at.map_or(Duration::MAX, until);
                self.refresh_at = Some(Instant::now() + jittered(self.config.refresh).min(until_change));
                if is_after_loss {
                    self.has_made_up_for_loss = true;
                    (self.copy, self.holdings) = (None, Holdings::default());
                }
                self.take_in(listing, inline, depth).await;
            }
            Err(error) => {
                if let SourceError::Fetch { error, .. } = &error {
                    self.library.heed(error);
                }
                self.refresh_at =
                    Some(Instant::now() + self.backoff.next(self.config.refresh, error.retry_after()));
                self.copy.take_if(|(listing, _)| listing.is_discredited_by(&error));
                self.fail(&error).await;
            }
        }
    }

    async fn fail(&mut self, error: &SourceError) {
        let error = crate::text::one_line(&error.to_string(), crate::limits::DESCRIPTION_CHARS);
        if self.progress.error.as_ref() != Some(&error) {
            let (site, place) = (&self.config.namespace, crate::location::shown(&self.config.source.base));
            let effect = if self.copy.is_some() { "stale" } else { "down" };
            tracing::warn!(
                "site {site} is {effect}: {error}. It will be tried again; check {place}, or run `pdc-gateway check`"
            );
        }
        self.progress.error = Some(error);
        self.holdings.postpone_all();
        self.resume_at = None;
        self.settle().await;
    }

    async fn take_in(&mut self, listing: Listing, inline: Inline, depth: Depth) {
        let has_recovered = self.progress.error.take().is_some();
        if has_recovered && self.progress.indexed {
            tracing::info!("site {} answers again", self.config.namespace);
        }
        self.progress.fetched_at = Some(Timestamp::now());
        let is_first_answer = !std::mem::replace(&mut self.progress.confirmed, true);

        let inline: Vec<_> =
            inline.into_iter().map(|(document, text)| (document, inline_record(text))).collect();
        let is_new = |(document, record): &(Document, Record)| {
            self.holdings.held().get(document) != Some(&record.held)
        };
        let inline: Vec<_> = inline.into_iter().filter(is_new).collect();
        let before = self.copy.take();
        let is_stored = inline.is_empty() && before.as_ref().is_some_and(|(known, _)| *known == listing);
        let (edition, has_changed) = match &before {
            Some((known, edition)) if inline.is_empty() && listing.is_same_as(known) => {
                (edition.clone(), false)
            }
            _ => (edition::as_listed(&self.config.source, &listing, Timestamp::now()), true),
        };
        let revalidates = has_changed || depth == Depth::Sweep;
        if revalidates {
            self.swept_at = None;
        }
        if is_stored {
            self.note_visit().await;
        } else {
            self.store(&listing, &edition, inline, before.as_ref().map(|(_, edition)| &**edition)).await;
        }
        self.urgent = if revalidates {
            self.urgent_documents(&edition, before.as_ref().map(|(_, edition)| &**edition))
        } else {
            HashSet::new()
        };
        self.copy = Some((listing, edition));

        let doubted = std::mem::take(&mut self.doubted);
        // Another config may have stored this copy with other posts filtered out.
        if revalidates || has_recovered || is_first_answer || !doubted.is_empty() {
            self.begin_pass(|holdings, document| {
                revalidates || doubted.contains(document) || holdings.state_of(document).is_none()
            });
        }
        if self.urgent.is_empty() {
            self.publish().await;
        } else {
            self.settle_at = Some(Instant::now() + URGENT_WAIT);
        }
    }

    /// Stores a listing, and forgets all that it no longer names.
    async fn store(
        &mut self,
        listing: &Listing,
        edition: &Edition,
        mut inline: Vec<(Document, Record)>,
        before: Option<&Edition>,
    ) {
        let listed: HashSet<_> = errands(edition).into_iter().map(|errand| errand.wanted.document).collect();
        self.in_flight
            .iter()
            .filter(|(document, _)| !listed.contains(document))
            .for_each(|(_, task)| task.abort());
        let posts: HashSet<_> = edition.site.posts.iter().collect();
        let changed =
            before.iter().flat_map(|before| &before.site.posts).filter(|post| !posts.contains(post));
        let held = self.holdings.held();
        let dropped = held.keys().filter(|document| !listed.contains(document));
        let replaced =
            inline.iter().map(|(document, _)| document).filter(|document| held.contains_key(document));
        // Marking an entry that only aged off its feed would lose it for good.
        let changed =
            changed.filter(|post| !posts.contains(&Arc::new(Post { aged_off: true, ..(***post).clone() })));
        let outdated =
            dropped.chain(replaced).cloned().chain(changed.map(|post| Document::entry(&post.slug))).collect();
        self.holdings.retain(|document| listed.contains(document));
        inline.retain(|(document, _)| listed.contains(document));
        inline.iter().for_each(|(document, record)| self.holdings.hold(document, record.held.clone()));
        let copy = listing.clone();
        if let (Ok(Ok(listing)), Some(visit)) =
            (self.catalog.fetcher.cpu.run(move || serde_json::to_string(&copy)).await, self.visit())
        {
            self.library
                .shelf
                .update(Update { listing, visit, inline, listed: Arc::new(listed), outdated })
                .await;
        }
    }

    pub(super) async fn note_visit(&self) {
        if let Some(visit) = self.visit() {
            self.library.shelf.note_visit(visit).await;
        }
    }

    /// Prompts not yet read, and held bodies that are likely to have changed.
    fn urgent_documents(&self, edition: &Edition, before: Option<&Edition>) -> HashSet<Document> {
        let known: HashMap<_, _> =
            before.iter().flat_map(|before| &before.site.posts).map(|post| (&post.slug, post)).collect();
        let fetched = edition
            .site
            .posts
            .iter()
            .filter(|post| !post.encrypted && self.config.serves(post) && post.body.url().is_some());
        let urgent = fetched.filter(|post| match self.holdings.state_of(&post.body) {
            Some(_) => self.is_local() || known.get(&post.slug) != Some(post),
            None => edition::may_be_prompt(&edition.site, post),
        });
        urgent.map(|post| post.body.clone()).collect()
    }
}

fn inline_record(text: String) -> Record {
    match text.trim() {
        ENCRYPTED_MARKER => Record::absent(DocumentState::Encrypted, Validators::default()),
        _ => Record::present(Content::Text(text), Validators::default()),
    }
}
