//! Closes connections that do nothing. One clock serves them all, so that a request sets no timer.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use hyper::Version;
use tokio::sync::Notify;

use crate::limits;

pub const TICK: Duration = Duration::from_secs(1);

/// What one connection is doing.
#[derive(Default)]
pub struct Activity {
    /// Answers being worked on, and open streams. Waiting for the client to send or to read is not work.
    busy: AtomicU32,
    /// Rises when a request arrives and when one is answered.
    steps: AtomicU64,
    speaks_http2: AtomicBool,
    close: Notify,
}

/// Keeps a connection from counting as idle for as long as it is held.
pub struct Busy(Arc<Activity>);

impl Activity {
    pub fn note_request(&self, version: Version) {
        self.steps.fetch_add(1, Relaxed);
        self.speaks_http2.store(version == Version::HTTP_2, Relaxed);
    }

    pub fn speaks_http2(&self) -> bool {
        self.speaks_http2.load(Relaxed)
    }

    pub fn work(self: &Arc<Self>) -> Busy {
        self.busy.fetch_add(1, Relaxed);
        Busy(self.clone())
    }

    pub fn is_busy(&self) -> bool {
        self.busy.load(Relaxed) > 0
    }

    pub async fn told_to_close(&self) {
        self.close.notified().await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.steps.fetch_add(1, Relaxed);
        self.0.busy.fetch_sub(1, Relaxed);
    }
}

/// A listener's connections, each with how long it has been idle. The accept loop owns it, so it needs no
/// lock.
#[derive(Default)]
pub struct Watchdog(Vec<Watched>);

struct Watched {
    activity: Weak<Activity>,
    steps: u64,
    idle: Duration,
}

impl Watchdog {
    pub fn watch(&mut self) -> Arc<Activity> {
        let activity = Arc::default();
        self.0.push(Watched { activity: Arc::downgrade(&activity), steps: 0, idle: Duration::ZERO });
        activity
    }

    /// When `is_crowded`, a connection that idled for two ticks makes room.
    pub fn tick(&mut self, is_crowded: bool) {
        self.0.retain_mut(|watched| {
            let Some(activity) = watched.activity.upgrade() else { return false };
            let steps = activity.steps.load(Relaxed);
            let has_moved = std::mem::replace(&mut watched.steps, steps) != steps || activity.is_busy();
            watched.idle = if has_moved { Duration::ZERO } else { watched.idle + TICK };
            let patience = match steps {
                _ if is_crowded => TICK,
                0 => limits::FIRST_REQUEST_TIMEOUT,
                _ => limits::IDLE_TIMEOUT,
            };
            if watched.idle > patience {
                activity.close.notify_one();
            }
            true
        });
    }

    pub fn close_all(self) {
        self.0
            .iter()
            .filter_map(|watched| watched.activity.upgrade())
            .for_each(|activity| activity.close.notify_one());
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn ticks_until_closed(watchdog: &mut Watchdog, activity: &Activity, is_crowded: bool) -> Option<u64> {
        (1..200).find(|_| {
            watchdog.tick(is_crowded);
            activity.told_to_close().now_or_never().is_some()
        })
    }

    #[test]
    fn patience_depends_on_what_a_connection_has_done() {
        let mut watchdog = Watchdog::default();
        let silent = watchdog.watch();
        assert_eq!(ticks_until_closed(&mut watchdog, &silent, false), Some(11));

        let streaming = watchdog.watch();
        let busy = streaming.work();
        assert_eq!(ticks_until_closed(&mut watchdog, &streaming, true), None);
        drop(busy);
        assert_eq!(ticks_until_closed(&mut watchdog, &streaming, false), Some(77));

        let crowded_out = watchdog.watch();
        assert_eq!(ticks_until_closed(&mut watchdog, &crowded_out, true), Some(2));
    }
}
