//! When a site's listing is next asked for, and how thoroughly. No I/O.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::event::Now;
use crate::clock::is_within;
use crate::source::{Depth, Listing, Recheck};
use crate::sync::backoff::{Backoff, jittered};
use crate::watch::DEBOUNCE;

const REFRESHES_A_SWEEP: u32 = 12;
const SHORTEST_SWEEP: Duration = Duration::from_secs(20);
/// Anyone who sees a site may ask for a refresh, so this bounds what they can cost it.
const REQUESTED_REFRESH_GAP: Duration = Duration::from_secs(30);
/// How many of the newest pages such a refresh asks after: few if it has found a new post, which explains the
/// request, and else as many as an edit is likely to be among.
const PAGES_AFTER_A_NEW_POST: usize = 3;
const PAGES_IN_SEARCH_OF_AN_EDIT: usize = 500;

/// How far a refresh that someone asked for has come. A step that fails is made up for by the next refresh.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum RequestPhase {
    Polling,
    Rechecking { has_new_post: bool },
}

/// How often pages are asked after, although no listing changed.
pub fn sweep_period(refresh: Duration) -> Duration {
    refresh.saturating_mul(REFRESHES_A_SWEEP).max(SHORTEST_SWEEP)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum RefreshPhase {
    /// The stored copy is being read.
    #[default]
    Restoring,
    /// The site is being asked. With `again`, its answer may predate a change that has been announced since.
    Refreshing { again: bool },
    /// The site answered.
    Waiting { until: Instant },
    /// The site failed.
    BackingOff { until: Instant },
}

#[derive(Default)]
pub struct Schedule {
    pub phase: RefreshPhase,
    /// When the last sweep that the site answered began.
    pub swept_at: Option<Timestamp>,
    /// When the refresh that someone has asked for is due.
    requested_at: Option<Instant>,
    /// Until then, another such request is put off.
    next_request_at: Option<Instant>,
    request: Option<RequestPhase>,
    /// The site's crawl has more to do.
    is_crawling: bool,
    backoff: Backoff,
}

impl Schedule {
    pub fn deadline(&self) -> Option<Instant> {
        match self.phase {
            RefreshPhase::Waiting { until } | RefreshPhase::BackingOff { until } => {
                Some(self.requested_at.map_or(until, |time| time.min(until)))
            }
            RefreshPhase::Restoring | RefreshPhase::Refreshing { .. } => None,
        }
    }

    /// Begins a refresh. A folder `is_local`, and reading all of it costs nobody anything.
    pub fn start(&mut self, period: Duration, is_local: bool, now: Now) -> Depth {
        self.phase = RefreshPhase::Refreshing { again: false };
        if self.requested_at.take_if(|time| *time <= now.instant).is_some() {
            (self.next_request_at, self.request) =
                (Some(now.instant + REQUESTED_REFRESH_GAP), Some(RequestPhase::Polling));
        }
        let sweep_period = sweep_period(period);
        let mut sweep = Recheck::sweep(self.swept_at, now.wall, sweep_period.as_secs());
        let is_swept = self.swept_at.is_some_and(|time| is_within(time, sweep_period, now.wall));
        match self.request {
            None if self.is_crawling => return Depth::Continue,
            _ if is_local => (self.request, sweep.newest) = (None, usize::MAX),
            Some(RequestPhase::Polling) => return Depth::Poll,
            Some(RequestPhase::Rechecking { has_new_post: true }) => {
                return Depth::Newest(PAGES_AFTER_A_NEW_POST);
            }
            Some(RequestPhase::Rechecking { has_new_post: false }) => {
                sweep.newest = PAGES_IN_SEARCH_OF_AN_EDIT
            }
            None if is_swept => return Depth::Poll,
            None => {}
        }
        Depth::Sweep(sweep)
    }

    pub fn succeeded(
        &mut self,
        period: Duration,
        depth: Depth,
        listing: &Listing,
        has_new_post: bool,
        now: Now,
    ) {
        self.backoff = Backoff::default();
        self.request = (self.request == Some(RequestPhase::Polling))
            .then_some(RequestPhase::Rechecking { has_new_post });
        self.is_crawling = listing.is_unfinished();
        if let Depth::Sweep(_) = depth {
            self.swept_at = Some(now.wall);
        }
        let until = |time: Timestamp| time.duration_since(now.wall).try_into().unwrap_or(DEBOUNCE);
        let wait = jittered(period).min(listing.site.changes_at.map_or(Duration::MAX, until));
        let until = if self.is_crawling || self.request.is_some() { now.instant } else { now.instant + wait };
        self.end_refresh(RefreshPhase::Waiting { until }, now);
    }

    pub fn request(&mut self, now: Now) {
        self.requested_at =
            [Some(now.instant), self.next_request_at, now.paused_until].into_iter().max().flatten();
    }

    pub fn failed(&mut self, period: Duration, retry_after: Option<Duration>, now: Now) {
        let until = now.instant + self.backoff.next(period, retry_after);
        self.end_refresh(RefreshPhase::BackingOff { until }, now);
    }

    fn end_refresh(&mut self, next: RefreshPhase, now: Now) {
        let again = std::mem::replace(&mut self.phase, next) == (RefreshPhase::Refreshing { again: true });
        if again {
            self.refresh_soon(now);
        }
    }

    /// Not at once, since saving a file takes several steps.
    pub fn refresh_soon(&mut self, now: Now) {
        self.is_crawling = false;
        match &mut self.phase {
            RefreshPhase::Waiting { until } | RefreshPhase::BackingOff { until } => {
                *until = (*until).min(now.instant + DEBOUNCE);
            }
            RefreshPhase::Refreshing { again } => *again = true,
            RefreshPhase::Restoring => {}
        }
    }

    pub fn set_period(&mut self, period: Duration, now: Now) {
        if let RefreshPhase::Waiting { until } = &mut self.phase {
            *until = (*until).min(now.instant + jittered(period));
        }
    }
}
