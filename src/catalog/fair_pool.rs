//! Shares the cores between callers, so that one caller's backlog delays only that caller.

use crate::access::Identity;
use crate::blocking::{CpuPool, Crashed, cores};
use crate::keyed::KeyedSemaphore;

/// Jobs are short: with one a core, cores idle while the next is handed over.
const JOBS_PER_CORE: usize = 3;
/// Fewer, so that one caller always leaves room for another.
const OWN_JOBS_PER_CORE: usize = 2;

pub struct FairPool {
    pool: CpuPool,
    running: KeyedSemaphore<Identity>,
    /// A caller has one job in the pool's queue, so callers take turns when it is full.
    queued: KeyedSemaphore<Identity>,
}

impl Default for FairPool {
    fn default() -> Self {
        Self {
            pool: CpuPool::with_jobs_per_core(JOBS_PER_CORE),
            running: KeyedSemaphore::new(OWN_JOBS_PER_CORE * cores()),
            queued: KeyedSemaphore::new(1),
        }
    }
}

impl FairPool {
    pub async fn run<T: Send + 'static>(
        &self,
        caller: &Identity,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Crashed> {
        let running = self.running.take(caller.clone()).await;
        let queued = self.queued.take(caller.clone()).await;
        let place = self.pool.place().await?;
        drop(queued);
        let job = move || {
            // The job goes on when its caller hangs up, and so it still counts.
            let _held_until_done = running;
            work()
        };
        place.run(job).await
    }
}
