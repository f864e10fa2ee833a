//! The little that a stdio client's connection remembers.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use crate::blocking::lock;
use crate::mcp::{Method, Request, RequestId};

/// The URIs that a client has subscribed to. Requests add to them while the subscription reads them, and neither
/// awaits meanwhile, so a blocking mutex does.
pub type WatchedUris = Arc<Mutex<BTreeMap<String, Seen>>>;

/// What was last seen at a URI.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// Its site has not answered yet.
    Pending,
    Absent,
    /// Not held by the worker, so only a new listing hints at a change.
    ListedAt(Option<Timestamp>),
    Digest(u64),
}

/// The requests under way, by id. A blocking mutex, since each takes itself out in `Drop`, which cannot await.
type Running = Arc<Mutex<HashMap<String, Arc<Notify>>>>;

/// A stdio client's running requests and subscribed URIs. HTTP has no sessions.
#[derive(Default)]
pub struct Session {
    running: Running,
    has_begun: AtomicBool,
    /// What an older client subscribed to.
    pub(super) uris: WatchedUris,
}

/// Lets a request be cancelled for as long as it is held.
pub struct Cancellation {
    running: Running,
    key: String,
    signal: Arc<Notify>,
}

impl Session {
    /// Whether this is the first `initialize`.
    pub(super) fn begin(&self) -> bool {
        !self.has_begun.swap(true, Relaxed)
    }

    pub(super) fn track(&self, id: RequestId<'_>) -> Cancellation {
        let (key, signal) = (id.key(), Arc::<Notify>::default());
        lock(&self.running).insert(key.clone(), signal.clone());
        Cancellation { running: self.running.clone(), key, signal }
    }

    pub(super) fn notify(&self, notification: &Request<'_>) {
        #[derive(Deserialize)]
        struct Params<'a> {
            #[serde(borrow, rename = "requestId")]
            id: &'a RawValue,
        }
        if notification.method == Method::Cancelled
            && let Some(id) =
                notification.params::<Params<'_>>().ok().and_then(|params| RequestId::new(params.id))
            && let Some(signal) = lock(&self.running).get(&id.key())
        {
            signal.notify_one();
        }
    }
}

/// Resolves once the client cancels the request, which is never if it has no way to.
pub async fn cancelled(cancellation: Option<&Cancellation>) {
    let Some(cancellation) = cancellation else { return std::future::pending().await };
    cancellation.signal.notified().await;
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        let mut running = lock(&self.running);
        // A client may have used the id again.
        if running.get(&self.key).is_some_and(|signal| Arc::ptr_eq(signal, &self.signal)) {
            running.remove(&self.key);
        }
    }
}
