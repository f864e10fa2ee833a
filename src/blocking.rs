//! What blocks a thread: CPU-heavy work, kept off the threads that do I/O, and short locks.

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The work panicked, which in a third-party parser must cost only that one input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("an internal error stopped the work")]
pub struct Crashed;

/// Runs a few jobs at a time, so that a backlog queues instead of growing threads.
#[derive(Debug, Clone)]
pub struct CpuPool(Arc<Semaphore>);

impl Default for CpuPool {
    fn default() -> Self {
        Self::with_jobs_per_core(1)
    }
}

impl CpuPool {
    pub fn with_jobs_per_core(jobs: usize) -> Self {
        Self(Arc::new(Semaphore::new(jobs * cores())))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Crashed> {
        self.place().await?.run(work).await
    }

    /// Waits for room to run one job. Places are given in the order they were asked for.
    pub async fn place(&self) -> Result<Place, Crashed> {
        self.0.clone().acquire_owned().await.map(Place).map_err(|_| Crashed)
    }
}

pub struct Place(OwnedSemaphorePermit);

impl Place {
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Crashed> {
        let job = tokio::task::spawn_blocking(move || {
            let _held_until_done = self.0;
            work()
        });
        job.await.map_err(|_| Crashed)
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Every critical section in this crate leaves its value whole, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
