//! Shared state for each of any number of keys, such as hosts or callers.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::blocking::lock;

/// Lets only so many tasks at once work on one key. The others wait in order of arrival.
pub struct KeyedSemaphore<K> {
    at_once: usize,
    queues: PerKey<K, Semaphore>,
}

impl<K: Eq + Hash> KeyedSemaphore<K> {
    pub fn new(at_once: usize) -> Self {
        Self { at_once, queues: PerKey::default() }
    }

    /// The turn lasts until the result is dropped.
    pub async fn take(&self, key: K) -> Option<OwnedSemaphorePermit> {
        self.queues.get(key, || Semaphore::new(self.at_once)).acquire_owned().await.ok()
    }
}

/// One shared value a key, which lives only while someone holds it. The map is locked for one look-up.
pub struct PerKey<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for PerKey<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> PerKey<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut values = lock(&self.0);
        values.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if values.len() == values.capacity() {
                values.retain(|_, value| value.strong_count() > 0);
            }
            let value = Arc::new(make());
            values.insert(key, Arc::downgrade(&value));
            value
        })
    }
}
