//! The little that a stdio client's connection remembers.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use super::subscription::WatchedUris;
use crate::blocking::lock;
use crate::mcp::{Method, Request, RequestId};

type Running = Arc<Mutex<HashMap<String, Arc<Notify>>>>;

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

impl Cancellation {
    pub async fn requested(&self) {
        self.signal.notified().await;
    }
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
