//! When a site's listing is next asked for, and how thoroughly. No I/O.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::event::Now;
use crate::clock::is_within;
use crate::sync::backoff::{Backoff, jittered};
use crate::watch::DEBOUNCE;

const REFRESHES_A_SWEEP: u32 = 12;
const SHORTEST_SWEEP: Duration = Duration::from_secs(20);

/// How often every body is asked after, although no listing changed.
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
    /// When every body was last asked after; `None` while some are due.
    pub swept_at: Option<Timestamp>,
    backoff: Backoff,
}

impl Schedule {
    pub fn deadline(&self) -> Option<Instant> {
        match self.phase {
            RefreshPhase::Waiting { until } | RefreshPhase::BackingOff { until } => Some(until),
            RefreshPhase::Restoring | RefreshPhase::Refreshing { .. } => None,
        }
    }

    pub fn is_sweep_due(&self, period: Duration, now: Now) -> bool {
        self.swept_at.is_none_or(|time| !is_within(time, sweep_period(period), now.wall))
    }

    /// `changes_at` is when the site said that a post appears or expires.
    pub fn succeeded(&mut self, period: Duration, changes_at: Option<Timestamp>, now: Now) {
        self.backoff = Backoff::default();
        let until_change =
            changes_at.map(|time| time.duration_since(now.wall).try_into().unwrap_or(DEBOUNCE));
        let wait = jittered(period).min(until_change.unwrap_or(Duration::MAX));
        self.end_refresh(RefreshPhase::Waiting { until: now.instant + wait }, now);
    }

    pub fn failed(&mut self, period: Duration, retry_after: Option<Duration>, now: Now) {
        let until = now.instant + self.backoff.next(period, retry_after);
        self.end_refresh(RefreshPhase::BackingOff { until }, now);
    }

    fn end_refresh(&mut self, next: RefreshPhase, now: Now) {
        if std::mem::replace(&mut self.phase, next) == (RefreshPhase::Refreshing { again: true }) {
            self.refresh_soon(now);
        }
    }

    /// Not at once, since saving a file takes several steps.
    pub fn refresh_soon(&mut self, now: Now) {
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
