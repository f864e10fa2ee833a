//! A document of the issuer's that is kept, and fetched again no more often than it can bear.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::issuer::Issuer;
use crate::text::one_line;

/// However many unknown keys callers name, the issuer is asked no more often.
const BETWEEN_FETCHES: Duration = Duration::from_secs(5);
/// How long a withdrawn key goes on working.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// How long an issuer's outage can be ridden out.
const USABLE_FOR: Duration = Duration::from_secs(24 * 3600);

/// Something that an issuer publishes.
pub trait Published: Send + Sync + Sized + 'static {
    /// What the log calls it.
    const NAME: &str;

    fn fetch(issuer: &Issuer) -> impl Future<Output = Result<Self, String>> + Send;
}

/// The last copy of what an issuer publishes. Nothing is fetched until it is first asked for.
pub struct Cached<T> {
    issuer: Arc<Issuer>,
    /// Swapped whole, so that using the copy never waits for a fetch.
    held: ArcSwapOption<(Arc<T>, Instant)>,
    /// An async mutex, held for the length of a fetch, so that callers who miss together cause one fetch.
    last_fetch: Arc<Mutex<Option<Fetch>>>,
}

#[derive(Clone, Copy)]
struct Fetch {
    ended: Instant,
    succeeded: bool,
}

impl<T: Published> Cached<T> {
    pub fn new(issuer: Arc<Issuer>) -> Arc<Self> {
        Arc::new(Self { issuer, held: ArcSwapOption::empty(), last_fetch: Arc::default() })
    }

    pub fn held(&self) -> Option<Arc<T>> {
        self.younger_than(USABLE_FOR)
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<T>> {
        self.held
            .load()
            .as_deref()
            .filter(|(_, fetched)| fetched.elapsed() < age)
            .map(|(copy, _)| copy.clone())
    }

    pub async fn held_or_latest(self: &Arc<Self>) -> Option<Arc<T>> {
        match self.held() {
            Some(copy) => Some(copy),
            None => self.latest().await,
        }
    }

    /// As of a moment ago, or `None` if the issuer cannot be reached.
    pub async fn latest(self: &Arc<Self>) -> Option<Arc<T>> {
        let mut last = self.last_fetch.clone().lock_owned().await;
        if let Some(recent) = last.filter(|fetch| fetch.ended.elapsed() < BETWEEN_FETCHES) {
            return self.held().filter(|_| recent.succeeded);
        }
        // In a task of its own, or callers who hang up could restart it at will.
        let cached = self.clone();
        let fetch = tokio::spawn(async move {
            let copy = cached.fetch(last.is_some_and(|fetch| !fetch.succeeded)).await;
            *last = Some(Fetch { ended: Instant::now(), succeeded: copy.is_some() });
            copy
        });
        fetch.await.ok().flatten()
    }

    pub async fn refresh_if_old(self: &Arc<Self>) {
        if self.held().is_some() && self.younger_than(FRESH_FOR).is_none() {
            self.latest().await;
        }
    }

    async fn fetch(&self, was_failing: bool) -> Option<Arc<T>> {
        let (name, issuer) = (T::NAME, self.issuer.name());
        match T::fetch(&self.issuer).await.map(Arc::new) {
            Ok(copy) => {
                self.held.store(Some(Arc::new((copy.clone(), Instant::now()))));
                if was_failing {
                    tracing::info!("the {name} of {issuer} can be fetched again");
                }
                Some(copy)
            }
            Err(_) if was_failing => None,
            Err(problem) => {
                let problem = one_line(&problem, 1000);
                tracing::warn!("cannot fetch the {name} of auth.oauth.issuer {issuer}: {problem}");
                None
            }
        }
    }
}
