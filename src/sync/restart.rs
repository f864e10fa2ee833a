//! Keeps a background task running through panics.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

use super::backoff::Backoff;

const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

/// Runs `task`, and after a panic calls `on_panic`, pauses ever longer, and runs it afresh.
pub async fn on_panic<F: Future<Output = ()>>(name: String, task: impl Fn() -> F, on_panic: impl Fn()) {
    let mut backoff = Backoff::default();
    while AssertUnwindSafe(task()).catch_unwind().await.is_err() {
        on_panic();
        let pause = backoff.next_up_to(LONGEST_PAUSE, None);
        tracing::error!("{name} stopped with an internal error, and restarts in {pause:.0?}");
        tokio::time::sleep(pause).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    #[tokio::test(start_paused = true)]
    async fn a_task_that_panics_is_reported_and_restarted_ever_more_slowly() {
        let (runs, reports, began) = (Cell::new(0), Cell::new(0), tokio::time::Instant::now());
        let task = || async { assert!(runs.replace(runs.get() + 1) >= 3, "a planned panic") };
        super::on_panic("the task".into(), task, || reports.set(reports.get() + 1)).await;
        assert_eq!((runs.get(), reports.get()), (4, 3));
        assert!((5.25..=7.1).contains(&began.elapsed().as_secs_f64()));
    }
}
