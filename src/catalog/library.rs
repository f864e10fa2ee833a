//! One site's bodies and files: from memory, else the store, else the site.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use base64::Engine;
use jiff::Timestamp;
use moka::future::Cache;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use crate::blocking::{Crashed, lock};
use crate::clock::is_since;
use crate::limits;
use crate::search::SiteKey;
use crate::site::{Content, Document, ENCRYPTED_MARKER, Kind};
use crate::source::page::{self, PageError};
use crate::upstream::store::{DocumentState, Held, Record, Shelf};
use crate::upstream::{FetchError, Fetched, Fetcher, Scope, SizeLimit, Turns, Validators};

const HOT_BYTES: u64 = 64 * limits::MIB as u64;
/// How long a reader waits for a newer copy of a file before it gets the one that is held.
const REVALIDATION_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the site does not have it")]
    Missing,
    #[error("the post is encrypted, so its text is not available")]
    Encrypted,
    #[error("more than the limit of {} pages are waiting for this site", limits::WAITING_PAGES_PER_SITE)]
    Busy,
    #[error("the site answered with broken JSON")]
    BrokenJson,
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Page(#[from] PageError),
    #[error(transparent)]
    Crashed(#[from] Crashed),
}

impl ReadError {
    /// The sentence for a caller who asked for `name`.
    pub fn about(&self, name: &str) -> String {
        format!("`{name}` cannot be read: {self}.")
    }

    /// Whether the site has no such file, as opposed to failing to give it.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Missing | Self::Page(PageError::CatchAll))
    }

    /// Whether the site answered 200 with something that cannot be the file.
    pub fn is_garbage(&self) -> bool {
        matches!(self, Self::BrokenJson | Self::Page(PageError::CatchAll | PageError::NotText))
    }

    /// Whether asking again at once might get another answer.
    fn is_passing(&self) -> bool {
        matches!(self, Self::Busy) || matches!(self, Self::Fetch(error) if error.is_outage())
    }
}

pub struct Body {
    pub content: Arc<Content>,
    json: OnceLock<Box<RawValue>>,
}

impl Body {
    /// Empty for a binary file.
    pub fn text(&self) -> &str {
        match &*self.content {
            Content::Text(text) => text,
            Content::Blob(_) => "",
        }
    }

    /// As a JSON string, base64 for a binary file. It is escaped once, however often it is sent.
    pub fn json(&self) -> &RawValue {
        self.json.get_or_init(|| {
            let json = match &*self.content {
                Content::Text(text) => to_raw_value(text),
                Content::Blob(bytes) => {
                    to_raw_value(&base64::engine::general_purpose::STANDARD.encode(bytes))
                }
            };
            json.unwrap_or_default()
        })
    }
}

impl From<Arc<Content>> for Body {
    fn from(content: Arc<Content>) -> Self {
        Self { content, json: OnceLock::new() }
    }
}

/// A document, and what to make of its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted {
    pub document: Document,
    pub form: Form,
    /// Whether the site lists it, as opposed to a template matching it.
    pub is_listed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Post(Kind),
    Text {
        may_be_html: bool,
    },
    Binary,
    /// Only whether it is still there.
    Presence,
}

/// Which copy of a document a reader is content with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Version {
    /// The worker keeps it fresh, and last saw this digest.
    Held(u64),
    Fetched {
        since: Timestamp,
        listed_at: Timestamp,
    },
}

/// Where reads were answered from.
#[derive(Default)]
pub struct BodyCounts {
    pub memory: AtomicU64,
    pub store: AtomicU64,
    pub site: AtomicU64,
}

type Outcome = Result<Arc<Body>, ReadError>;

/// Shared by all sites. A changed body has a new key, so nothing is ever invalidated.
pub struct HotBodies {
    cache: Cache<(SiteKey, Document, Version), Outcome, xxhash_rust::xxh3::Xxh3Builder>,
    pub counts: BodyCounts,
}

impl Default for HotBodies {
    fn default() -> Self {
        let weigh = |(_, document, _): &(SiteKey, Document, Version), outcome: &Outcome| {
            let text_and_json = outcome.as_ref().map_or(0, |body| 2 * body.content.as_bytes().len());
            u32::try_from(512 + document.key().len() + text_and_json).unwrap_or(u32::MAX)
        };
        let hasher = xxhash_rust::xxh3::Xxh3Builder::new().with_seed(fastrand::u64(..));
        let cache = Cache::builder().max_capacity(HOT_BYTES).weigher(weigh).build_with_hasher(hasher);
        Self { cache, counts: BodyCounts::default() }
    }
}

pub struct Library {
    pub key: SiteKey,
    pub shelf: Shelf,
    fetcher: Fetcher,
    hot: Arc<HotBodies>,
    /// Makes the worker and a reader who want the same page share one fetch.
    turns: Turns<Document>,
    waiting: Semaphore,
    /// Until when the site asked to be left alone, and with which status.
    pause: Mutex<Option<(Instant, u16)>>,
}

impl Library {
    pub fn new(key: SiteKey, shelf: Shelf, fetcher: Fetcher, hot: Arc<HotBodies>) -> Self {
        Self {
            key,
            shelf,
            fetcher,
            hot,
            turns: Turns::new(1),
            waiting: Semaphore::new(limits::WAITING_PAGES_PER_SITE),
            pause: Mutex::default(),
        }
    }

    pub async fn read(self: &Arc<Self>, scope: &Scope, wanted: &Wanted, version: Version) -> Outcome {
        match self.hot.cache.get(&(self.key, wanted.document.clone(), version)).await {
            Some(outcome) => {
                self.hot.counts.memory.fetch_add(1, Relaxed);
                outcome
            }
            // Boxed, so that the common path's future stays small.
            None => Box::pin(self.read_cold(scope, wanted, version)).await,
        }
    }

    async fn read_cold(self: &Arc<Self>, scope: &Scope, wanted: &Wanted, version: Version) -> Outcome {
        let (library, scope, owned) = (self.clone(), scope.clone(), wanted.clone());
        // Spawned, so that a caller who gives up does not restart the fetch for the others.
        let mut loading = tokio::spawn(async move {
            let key = (library.key, owned.document.clone(), version);
            let loaded = library.hot.cache.try_get_with(key, library.load(&scope, &owned, version)).await;
            loaded.unwrap_or_else(Arc::unwrap_or_clone)
        });
        let joined = match timeout(REVALIDATION_WAIT, &mut loading).await {
            Ok(joined) => joined,
            Err(_) => match self.shelf.record(&wanted.document).await {
                Some(stored) if stored.content.is_some() => return outcome_of(stored),
                _ => loading.await,
            },
        };
        joined.map_err(|_| Crashed)?
    }

    /// `Ok` is to be remembered as this version; `Err` is only for those who are waiting now.
    async fn load(&self, scope: &Scope, wanted: &Wanted, version: Version) -> Result<Outcome, Outcome> {
        let since = match version {
            Version::Held(_) => None,
            Version::Fetched { since, .. } => Some(since),
        };
        // The store may be ahead of the reader, and the site may yet go back to the reader's version.
        let answer = |record: Record| match version {
            Version::Held(digest) if digest != record.held.digest => Err(outcome_of(record)),
            _ => Ok(outcome_of(record)),
        };
        if let Some(stored) = self
            .shelf
            .record(&wanted.document)
            .await
            .filter(|stored| since.is_none_or(|since| is_since(stored.fetched_at, since)))
        {
            self.hot.counts.store.fetch_add(1, Relaxed);
            return answer(stored);
        }
        self.hot.counts.site.fetch_add(1, Relaxed);
        let fetched = match self.waiting.try_acquire() {
            // The wait for a turn counts here, or a queue of these could keep the listing waiting for long.
            Ok(_place) => {
                timeout(limits::FETCH_TIMEOUT, self.obtain(scope, wanted, since.unwrap_or(Timestamp::MIN)))
                    .await
                    .unwrap_or(Err(FetchError::Timeout.into()))
            }
            Err(_) => Err(ReadError::Busy),
        };
        match fetched {
            Ok(record) => answer(record),
            Err(error) => match self.shelf.record(&wanted.document).await {
                Some(stored) if stored.content.is_some() => answer(stored),
                // Hosts also say "no such file" with a 403, a redirect or their home page.
                _ if !wanted.is_listed && !error.is_passing() => Ok(Err(error)),
                _ => Err(Err(error)),
            },
        }
    }

    /// Keeps readers and the worker from asking for pages for as long as the site's `Retry-After` says.
    pub fn heed(&self, error: &FetchError) {
        if let FetchError::Status { status, retry_after: Some(pause) } = *error
            && error.is_outage()
        {
            let mut asked = lock(&self.pause);
            *asked = (*asked).max(Some((Instant::now() + pause, status)));
        }
    }

    pub fn paused_until(&self) -> Option<Instant> {
        lock(&self.pause).map(|(until, _)| until).filter(|until| *until > Instant::now())
    }

    /// Asks the site whether `held` is current. `None` when it is.
    pub async fn revalidate(
        &self,
        scope: &Scope,
        wanted: &Wanted,
        held: &Held,
    ) -> Result<Option<Record>, ReadError> {
        let _turn = self.turns.take(wanted.document.clone()).await;
        // Readers get what is stored, which another process may have replaced or deleted.
        let stored = self.shelf.held(&wanted.document).await;
        match self.fetch(scope, wanted, stored.as_ref()).await? {
            None if stored.as_ref() != Some(held) => Ok(self.shelf.record(&wanted.document).await),
            changed => Ok(changed),
        }
    }

    /// The stored record if it was fetched since `since`, else the site's.
    pub async fn obtain(
        &self,
        scope: &Scope,
        wanted: &Wanted,
        since: Timestamp,
    ) -> Result<Record, ReadError> {
        let _turn = self.turns.take(wanted.document.clone()).await;
        let stored = self.shelf.record(&wanted.document).await;
        if let Some(stored) = stored.as_ref().filter(|stored| is_since(stored.fetched_at, since)) {
            return Ok(stored.clone());
        }
        let changed = self.fetch(scope, wanted, stored.as_ref().map(|stored| &stored.held)).await?;
        changed.or(stored).ok_or(FetchError::Status { status: 304, retry_after: None }.into())
    }

    /// Asks the site and stores its answer. `None` when that is what is `held`.
    async fn fetch(
        &self,
        scope: &Scope,
        wanted: &Wanted,
        held: Option<&Held>,
    ) -> Result<Option<Record>, ReadError> {
        let url = wanted.document.url().ok_or(ReadError::Missing)?;
        if let Some((until, status)) = lock(&self.pause).filter(|(until, _)| *until > Instant::now()) {
            return Err(FetchError::Status { status, retry_after: Some(until - Instant::now()) }.into());
        }
        let has_copy = held.is_some_and(|held| held.state == DocumentState::Present);
        let validators = held.map(|held| held.validators.clone()).unwrap_or_default();
        let record = match self.fetcher.get_if_changed(scope, &url, SizeLimit::Page, &validators).await {
            Ok(None) => return Ok(None),
            Ok(Some(fetched)) => {
                let (scope, form) = (scope.clone(), wanted.form);
                let read = move || {
                    let record = record_of(form, &scope, &url, fetched)?;
                    if has_copy && is_broken_json(&url, &record) {
                        Err(ReadError::BrokenJson)
                    } else {
                        Ok(record)
                    }
                };
                self.fetcher.cpu.run(read).await??
            }
            Err(FetchError::Missing) => {
                self.fetcher.check_mounted(scope).await?;
                Record::absent(DocumentState::Missing, Validators::default())
            }
            Err(error) => {
                self.heed(&error);
                return Err(error.into());
            }
        };
        if held == Some(&record.held) {
            return Ok(None);
        }
        // Guessed URLs must not push real files out of the store.
        if wanted.is_listed || held.is_some() || record.content.is_some() {
            self.shelf.put(&wanted.document, &record, wanted.is_listed).await;
        }
        Ok(Some(record))
    }
}

fn record_of(form: Form, scope: &Scope, asked: &url::Url, fetched: Fetched) -> Result<Record, PageError> {
    let content = match form {
        Form::Post(kind) => match page::post_text(kind, scope, asked, &fetched) {
            Ok(text) if text.trim() == ENCRYPTED_MARKER => {
                return Ok(Record::absent(DocumentState::Encrypted, fetched.validators));
            }
            Err(PageError::Draft) => return Ok(Record::absent(DocumentState::Missing, fetched.validators)),
            text => Content::Text(text?),
        },
        Form::Text { may_be_html } => Content::Text(page::file_text(&fetched, may_be_html)?),
        Form::Binary if page::is_html_document(&String::from_utf8_lossy(&fetched.bytes)) => {
            return Err(PageError::CatchAll);
        }
        Form::Binary => Content::Blob(fetched.bytes.into()),
        Form::Presence => Content::Blob(Vec::new()),
    };
    Ok(Record::present(content, fetched.validators))
}

fn is_broken_json(url: &url::Url, record: &Record) -> bool {
    let Some(Content::Text(text)) = record.content.as_deref() else { return false };
    url.path().ends_with(".json") && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
}

fn outcome_of(record: Record) -> Outcome {
    match (record.content, record.held.state) {
        (Some(content), _) => Ok(Arc::new(content.into())),
        (None, DocumentState::Encrypted) => Err(ReadError::Encrypted),
        (None, _) => Err(ReadError::Missing),
    }
}
