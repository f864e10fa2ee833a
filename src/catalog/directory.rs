//! Follows one member directory, and keeps its last good list.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::refresh::{Backoff, jittered};
use super::{Catalog, State};
use crate::config::{DirectoryConfig, Source};
use crate::location::{is_web, shown};
use crate::site::Document;
use crate::source::directory::{self, Directory};
use crate::upstream::store::{Update, Visit};
use crate::upstream::{Scope, SizeLimit, Validators};

#[derive(Clone, Default, PartialEq)]
pub struct Report {
    listed: Option<Arc<Directory>>,
    pub error: Option<String>,
    pub settled: bool,
}

pub struct DirectoryStatus {
    pub config: DirectoryConfig,
    pub listed: Option<Arc<Directory>>,
    pub error: Option<String>,
    /// It has been asked at least once.
    pub(super) settled: bool,
}

impl DirectoryStatus {
    pub(super) fn new(config: &DirectoryConfig, report: &Report) -> Self {
        let Report { listed, error, settled } = report.clone();
        Self { config: config.clone(), listed, error, settled }
    }

    pub fn state(&self) -> State {
        match (&self.listed, &self.error) {
            (None, None) => State::Loading,
            (None, Some(_)) => State::Down,
            (Some(_), None) if self.settled => State::Ready,
            (Some(_), _) => State::Stale,
        }
    }
}

/// Stored in the cache as JSON.
#[derive(Serialize, Deserialize)]
struct Copy {
    directory: Arc<Directory>,
    validators: Validators,
}

pub async fn follow(catalog: Arc<Catalog>, url: Url) {
    // The operator chose this URL, so a redirect within its host is as trusted as it is.
    let base = url.join(if is_web(&url) { "/" } else { "./" }).unwrap_or_else(|_| url.clone());
    let source = Arc::new(Source { feed: Some(url.clone()), ..Source::at(base) });
    let (shelf, scope) = (catalog.store.shelf(&format!("directory-{}", source.id())), Scope::new(source));
    let stored = shelf.restore().await.filter(|stored| stored.outdated.is_empty());
    let mut copy: Option<Copy> = stored.and_then(|stored| serde_json::from_str(&stored.listing).ok());
    let mut report = Report { listed: copy.as_ref().map(|copy| copy.directory.clone()), ..Report::default() };
    if is_web(&url) {
        catalog.report_directory(&url, report.clone());
    }
    let mut backoff = Backoff::default();
    loop {
        let outcome = fetch(&catalog, &scope, &url, copy.as_ref()).await;
        let config = catalog.config();
        let visit = Visit { fetched_at: Timestamp::now(), swept_at: None, keep_for: config.max_stale };
        let error = outcome.as_ref().err().map(|(error, _)| error.clone());
        let delay = match outcome {
            Ok(changed) => {
                match changed.as_ref().and_then(|changed| serde_json::to_string(changed).ok()) {
                    Some(listing) => {
                        // Who is a member decides what is served and what is private, so no older list may be used.
                        let is_other = copy
                            .as_ref()
                            .zip(changed.as_ref())
                            .is_some_and(|(old, new)| old.directory != new.directory);
                        let outdated = is_other.then(|| Document::at(&url)).into_iter().collect();
                        shelf
                            .update(Update {
                                listing,
                                visit,
                                inline: Vec::new(),
                                listed: Arc::default(),
                                outdated,
                            })
                            .await
                    }
                    None => shelf.note_visit(visit).await,
                }
                copy = changed.or(copy);
                backoff = Backoff::default();
                jittered(config.refresh)
            }
            Err((error, retry_after)) => {
                if report.error.as_ref() != Some(&error) {
                    tracing::warn!(
                        "the directory {} cannot be read, so its members stay as they are: {error}",
                        shown(&url)
                    );
                }
                backoff.next(config.refresh, retry_after)
            }
        };
        report = Report { listed: copy.as_ref().map(|copy| copy.directory.clone()), error, settled: true };
        catalog.report_directory(&url, report.clone());
        let mut changes = catalog.changes();
        let new_period = async {
            while catalog.with_config(|now| now.refresh == config.refresh) && changes.changed().await.is_ok()
            {
            }
        };
        let _ = tokio::time::timeout(delay, new_period).await;
    }
}

/// `None` when `held` is still current. An error comes with the site's `Retry-After`.
async fn fetch(
    catalog: &Catalog,
    scope: &Scope,
    url: &Url,
    held: Option<&Copy>,
) -> Result<Option<Copy>, (String, Option<Duration>)> {
    let validators = held.map(|copy| copy.validators.clone()).unwrap_or_default();
    let fetched = catalog.fetcher.get_if_changed(scope, url, SizeLimit::Listing, &validators).await;
    let Some(fetched) = fetched.map_err(|error| (error.to_string(), error.retry_after()))? else {
        return Ok(None);
    };
    let parse = move || {
        let directory = Arc::new(directory::parse(&fetched.text(), &fetched.url)?);
        Ok(Some(Copy { directory, validators: fetched.validators }))
    };
    catalog
        .fetcher
        .cpu
        .run(parse)
        .await
        .unwrap_or_else(|crashed| Err(crashed.to_string()))
        .map_err(|error| (error, None))
}
