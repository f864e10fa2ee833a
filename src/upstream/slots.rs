//! Shares a number of fetch slots among sites, so that those that hang cannot shut out the others.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, timeout_at};

use crate::keyed::KeyedSemaphore;

/// A fetch that has taken this long is taken to hang.
const STALL: Duration = Duration::from_secs(1);

/// Gives out slots in order of arrival. While every fetch under way hangs, a site that is waiting may have
/// one slot beyond the limit, so a host gets at most one more connection a second, and one a site.
pub struct Slots {
    /// The slots within the limit.
    regular: Arc<Semaphore>,
    /// One extra slot a site.
    extra: KeyedSemaphore<u64>,
    /// Held by the one site that is next in line for an extra slot. Tokio's mutex is fair.
    next_for_extra: Mutex<()>,
    /// When each fetch under way began, oldest first.
    started: watch::Sender<Vec<Instant>>,
}

/// Frees its slot when dropped.
pub struct Slot<'a> {
    slots: &'a Slots,
    started: Instant,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self {
            regular: Arc::new(Semaphore::new(count)),
            extra: KeyedSemaphore::new(1),
            next_for_extra: Mutex::default(),
            started: watch::Sender::default(),
        }
    }

    pub async fn take(&self, site: u64) -> Slot<'_> {
        tokio::select! {
            biased;
            permit = self.regular.clone().acquire_owned() => self.start(permit.ok()),
            slot = self.take_extra(site) => slot,
        }
    }

    async fn take_extra(&self, site: u64) -> Slot<'_> {
        let permit = self.extra.take(site).await;
        let _next = self.next_for_extra.lock().await;
        let mut started = self.started.subscribe();
        loop {
            let youngest = started.borrow_and_update().last().copied().unwrap_or_else(Instant::now);
            if timeout_at(youngest + STALL, started.changed()).await.is_err() {
                return self.start(permit);
            }
        }
    }

    fn start(&self, permit: Option<OwnedSemaphorePermit>) -> Slot<'_> {
        let started = Instant::now();
        self.started.send_modify(|all| all.push(started));
        Slot { slots: self, started, _permit: permit }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.slots.started.send_modify(|all| {
            if let Some(own) = all.iter().position(|started| *started == self.started) {
                all.remove(own);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_slots_that_hang_are_added_to_and_only_once_a_site() {
        let (slots, began) = (Slots::new(2), Instant::now());
        let _hanging = (slots.take(1).await, slots.take(1).await);
        drop(slots.take(2).await);
        assert_eq!(began.elapsed(), STALL);
        let _extra = slots.take(2).await;
        assert_eq!(began.elapsed(), STALL);
        assert!(tokio::time::timeout(STALL * 20, slots.take(2)).await.is_err());
    }
}
