//! The worker's pass through its site's bodies, a few at a time.

use jiff::Timestamp;
use tokio::time::Instant;

use super::Worker;
use super::holdings::{Errand, Holdings, errands};
use super::schedule::{Backoff, sweep_period};
use crate::catalog::library::{Form, ReadError};
use crate::site::Document;
use crate::upstream::store::{DocumentState, Record};

/// Half of what a host is allowed, so that readers and listings are not queued behind a pass.
const FETCHES_AT_ONCE: usize = crate::limits::FETCHES_PER_HOST / 2;

/// With `None` where the held copy is still current.
pub type Fetched = (Errand, Result<Option<Record>, ReadError>);

impl Worker {
    pub(super) fn begin_pass(&mut self, is_due: impl Fn(&Holdings, &Document) -> bool) {
        let Some(edition) =
            self.edition().filter(|_| self.progress.confirmed || self.progress.error.is_some())
        else {
            return;
        };
        let mut errands = errands(edition);
        errands.retain(|errand| errand.is_to_fetch(&self.config));
        self.holdings.queue(errands, &self.urgent, is_due);
        // The site asked for a pause, or is not answering.
        if self.progress.error.is_some() || self.library.paused_until().is_some() {
            self.holdings.postpone_all();
            self.urgent.clear();
        }
        self.pass_began.get_or_insert_with(Instant::now);
        self.settle_soon();
    }

    pub(super) fn resume(&mut self) {
        self.resume_at = None;
        self.holdings.resume();
        self.pass_began.get_or_insert_with(Instant::now);
    }

    pub(super) fn start_fetches(&mut self) {
        self.in_flight.retain(|(_, task)| !task.is_finished());
        while self.fetches.len() < FETCHES_AT_ONCE
            && let Some(edition) = self.edition().cloned()
            && let Some((errand, held)) = self.holdings.next()
        {
            let (library, document) = (self.library.clone(), errand.document().clone());
            let task = self.fetches.spawn(async move {
                let outcome = match held {
                    Some(held) => library.revalidate(&edition.scope, &errand.wanted, &held).await,
                    None => library.obtain(&edition.scope, &errand.wanted, edition.listed_at).await.map(Some),
                };
                (errand, outcome)
            });
            self.in_flight.push((document, task));
        }
    }

    /// `None` is a fetch that a new listing made pointless.
    pub(super) async fn on_fetched(&mut self, fetched: Option<Fetched>) {
        let Some((errand, outcome)) = fetched else { return };
        let was_last_urgent = self.urgent.remove(errand.document()) && self.urgent.is_empty();
        let is_news = !matches!(outcome, Ok(None));
        match outcome {
            Ok(changed) => {
                self.holdings.succeeded(errand.document());
                if let Some(record) = changed {
                    let was_missing =
                        self.holdings.state_of(errand.document()) == Some(DocumentState::Missing);
                    if record.held.state == DocumentState::Missing && !was_missing && self.progress.indexed {
                        self.doubted.insert(errand.document().clone());
                    }
                    self.holdings.hold(errand.document(), record.held.clone());
                    if let (Some((_, edition)), Some(post), Form::Post(_)) =
                        (&self.copy, &errand.post, errand.wanted.form)
                    {
                        self.indexer.add(edition, &self.config, post, record).await;
                    }
                }
            }
            Err(error) => self.holdings.failed(errand, error),
        }
        if was_last_urgent {
            self.publish().await;
        }
        if self.urgent.is_empty() && (is_news || was_last_urgent) {
            self.settle_soon();
        }
    }

    pub(super) async fn end_pass(&mut self) {
        if self.pass_began.take().is_none() || self.progress.error.is_some() {
            return;
        }
        if self.holdings.has_postponed() {
            let pause = self.page_backoff.next_up_to(sweep_period(self.config.refresh), None);
            self.resume_at = self.library.paused_until().max(Some(Instant::now() + pause));
        } else {
            self.page_backoff = Backoff::default();
        }
        // A page that always fails must not keep the others from their next sweep.
        self.swept_at.get_or_insert_with(Timestamp::now);
        self.note_visit().await;
    }
}
