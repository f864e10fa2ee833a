//! Lets only so many tasks at once work on one key.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::blocking::lock;

pub struct Turns<K> {
    at_once: usize,
    queues: Mutex<HashMap<K, Weak<Semaphore>>>,
}

impl<K: Eq + Hash> Turns<K> {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, queues: Mutex::default() }
    }

    /// The turn lasts until the result is dropped.
    pub async fn take(&self, key: K) -> Option<OwnedSemaphorePermit> {
        self.queue(key).acquire_owned().await.ok()
    }

    fn queue(&self, key: K) -> Arc<Semaphore> {
        let mut queues = lock(&self.queues);
        queues.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if queues.len() == queues.capacity() {
                queues.retain(|_, queue| queue.strong_count() > 0);
            }
            let queue = Arc::new(Semaphore::new(self.at_once));
            queues.insert(key, Arc::downgrade(&queue));
            queue
        })
    }
}
