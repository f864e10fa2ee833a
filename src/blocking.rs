//! What blocks a thread: CPU-heavy work, kept off the threads that do I/O, and short locks.

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;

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
        Self(Arc::new(Semaphore::new(jobs * std::thread::available_parallelism().map_or(1, NonZero::get))))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Crashed> {
        let permit = self.0.clone().acquire_owned().await.map_err(|_| Crashed)?;
        let job = tokio::task::spawn_blocking(move || {
            let _held_until_done = permit;
            work()
        });
        job.await.map_err(|_| Crashed)
    }
}

/// Every critical section in this crate leaves its value whole, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
