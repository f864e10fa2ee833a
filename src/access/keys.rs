//! An issuer's signing keys, kept current.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use serde::Deserialize;
use serde_json::Value;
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

/// An OAuth issuer's signing keys, fetched when a token names an unknown one or when they are old.
pub struct Keys {
    pub issuer: Issuer,
    /// Swapped whole, so that checking a token with a known key never waits for a fetch.
    held: ArcSwapOption<KeySet>,
    /// An async mutex, held for the length of a fetch, so that callers who miss a key together cause one
    /// fetch.
    last_fetch: Arc<Mutex<Option<Fetch>>>,
}

#[derive(Clone, Copy)]
struct Fetch {
    ended: Instant,
    succeeded: bool,
}

pub struct KeySet {
    keys: Vec<Key>,
    fetched: Instant,
}

struct Key {
    id: Option<String>,
    /// The one algorithm that the issuer uses it with, if it says.
    algorithm: Option<Algorithm>,
    public: DecodingKey,
}

impl Keys {
    pub fn new(issuer: Issuer) -> Self {
        Self { issuer, held: ArcSwapOption::empty(), last_fetch: Arc::default() }
    }

    pub fn held(&self) -> Option<Arc<KeySet>> {
        self.held.load_full().filter(|set| set.fetched.elapsed() < USABLE_FOR)
    }

    /// The issuer's keys as of a moment ago, or `None` if it cannot be reached.
    pub async fn latest(self: &Arc<Self>) -> Option<Arc<KeySet>> {
        let mut last = self.last_fetch.clone().lock_owned().await;
        if let Some(recent) = last.filter(|fetch| fetch.ended.elapsed() < BETWEEN_FETCHES) {
            return self.held().filter(|_| recent.succeeded);
        }
        // In a task of its own, or callers who hang up could restart it at will.
        let keys = self.clone();
        let fetch = tokio::spawn(async move {
            let set = keys.fetch(last.is_some_and(|fetch| !fetch.succeeded)).await;
            *last = Some(Fetch { ended: Instant::now(), succeeded: set.is_some() });
            set
        });
        fetch.await.ok().flatten()
    }

    pub async fn refresh_if_old(self: &Arc<Self>) {
        if self.held().is_some_and(|set| set.fetched.elapsed() >= FRESH_FOR) {
            self.latest().await;
        }
    }

    async fn fetch(&self, was_failing: bool) -> Option<Arc<KeySet>> {
        let issuer = self.issuer.name();
        match self.issuer.fetch_keys().await {
            Ok(published) => {
                let keys = published.iter().filter_map(Key::read).collect();
                let set = Arc::new(KeySet { keys, fetched: Instant::now() });
                self.held.store(Some(set.clone()));
                if was_failing {
                    tracing::info!("the keys of {issuer} can be fetched again");
                }
                Some(set)
            }
            Err(_) if was_failing => None,
            Err(problem) => {
                tracing::warn!(
                    "cannot fetch the keys of auth.oauth.issuer {issuer}: {}",
                    one_line(&problem, 1000)
                );
                None
            }
        }
    }
}

impl KeySet {
    pub fn has(&self, id: &str) -> bool {
        self.keys.iter().any(|key| key.id.as_deref() == Some(id))
    }

    /// The keys that could have signed a token with this header.
    pub fn fitting(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |key: &&Key| {
            key.public.family() == header.alg.family()
                && key.algorithm.is_none_or(|algorithm| algorithm == header.alg)
                && key.id.as_ref().zip(header.kid.as_ref()).is_none_or(|(id, wanted)| id == wanted)
        };
        self.keys.iter().filter(fits).map(|key| &key.public)
    }
}

impl Key {
    /// `None` unless it is a public key for signatures. Anyone could sign with a published HMAC secret.
    fn read(published: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(published).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let algorithm = published["alg"].as_str().map(str::parse).transpose().ok()?;
        let signs = published["use"].as_str().is_none_or(|purpose| purpose == "sig");
        signs.then_some(Self { id: jwk.common.key_id, algorithm, public })
    }
}
