//! hyper wakes a connection's own task whenever a request's body is read. The runtime takes that for a yield: it
//! queues the task again and wakes another thread, for every POST. Polling once more on the spot is cheaper.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

const HOLDING: u8 = 1;
const WOKEN: u8 = 2;

/// Notes the wake-ups that come while it is `HOLDING`, and passes on the others.
#[derive(Default)]
struct Relay {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(WOKEN, AcqRel) & HOLDING == 0 {
            self.task.wake();
        }
    }
}

/// Only once a turn, so that a future which keeps waking itself still yields to others.
pub async fn repolled<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    let relay = Arc::<Relay>::default();
    let waker = Waker::from(relay.clone());
    poll_fn(|task| {
        let mut poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
        relay.task.register(task.waker());
        relay.state.swap(HOLDING, AcqRel);
        let outcome = poll();
        let was_woken = relay.state.swap(0, AcqRel) & WOKEN != 0;
        match outcome {
            Poll::Pending if was_woken => poll(),
            outcome => outcome,
        }
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn yielding(mut times: u32) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            let Some(left) = times.checked_sub(1) else { return Poll::Ready(()) };
            times = left;
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }

    #[test]
    fn one_yield_a_turn_is_absorbed_and_no_more() {
        assert!(repolled(pin!(yielding(1))).now_or_never().is_some());
        assert!(repolled(pin!(yielding(2))).now_or_never().is_none());
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn no_wake_up_is_lost() {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        std::thread::spawn(move || (0..5_000).try_for_each(|number| sender.blocking_send(number)));
        let count = async {
            let mut count = 0;
            while let Some(number) = receiver.recv().await {
                yielding(number % 3).await;
                count += 1;
            }
            count
        };
        let patience = std::time::Duration::from_secs(60);
        assert_eq!(tokio::time::timeout(patience, repolled(pin!(count))).await, Ok(5_000));
    }
}
