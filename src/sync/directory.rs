//! Follows one member directory, and keeps its last good list.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use url::Url;

use super::backoff::{Backoff, jittered};
use super::services::Services;
use crate::catalog::{Cause, DirectoryProgress};
use crate::config::{Config, Source};
use crate::content::store::{RefreshTimes, Update};
use crate::location::{is_web, shown};
use crate::site::Document;
use crate::source::directory::{self, Directory};
use crate::upstream::{Fetcher, Scope, SizeLimit, Validators};

/// Stored in the cache as JSON.
#[derive(Serialize, Deserialize)]
struct StoredDirectory {
    directory: Arc<Directory>,
    validators: Validators,
}

pub async fn follow(
    services: &Services,
    url: &Url,
    mut configs: watch::Receiver<Arc<Config>>,
    report: &(impl Fn(&DirectoryProgress) + Sync),
) {
    // The operator chose this URL, so a redirect within its host is as trusted as it is.
    let base = url.join(if is_web(url) { "/" } else { "./" }).unwrap_or_else(|_| url.clone());
    let source = Arc::new(Source { feed: Some(url.clone()), ..Source::at(base) });
    let (store, scope) =
        (services.store.of_source(&format!("directory-{}", source.id())), Scope::new(source));
    let stored = store.restore().await.filter(|stored| stored.outdated.is_empty());
    let stored: Option<StoredDirectory> =
        stored.and_then(|stored| serde_json::from_str(&stored.listing).ok());
    let (listed, validators) = stored.map(|stored| (stored.directory, stored.validators)).unzip();
    let (mut progress, mut validators) =
        (DirectoryProgress { listed, ..Default::default() }, validators.unwrap_or_default());
    if is_web(url) {
        report(&progress);
    }
    let mut backoff = Backoff::default();
    loop {
        let outcome = fetch(&services.fetcher, &scope, url, &validators).await;
        let config = configs.borrow().clone();
        let times =
            RefreshTimes { fetched_at: Some(Timestamp::now()), swept_at: None, keep_for: config.max_stale };
        let last_error = progress.error.take();
        let delay = match outcome {
            Ok(changed) => {
                if let Some(changed) = changed {
                    let listing = serde_json::to_string(&changed).unwrap_or_default();
                    // The members decide what is served and what is private, so no older list may be used.
                    let is_other = progress.listed.is_some_and(|old| old != changed.directory);
                    let outdated = is_other.then(|| Document::at(url)).into_iter().collect();
                    store
                        .update(Update {
                            listing,
                            times,
                            inline: Vec::new(),
                            listed: Arc::default(),
                            outdated,
                            keeps_old_posts: false,
                        })
                        .await;
                    (progress.listed, validators) = (Some(changed.directory), changed.validators);
                } else {
                    store.note_refresh(times).await;
                }
                backoff = Backoff::default();
                jittered(config.refresh)
            }
            Err((error, cause, retry_after)) => {
                if last_error.as_ref() != Some(&error) {
                    let url = shown(url);
                    tracing::warn!(
                        "the directory {url} cannot be read, so its members stay as they are: {error}"
                    );
                }
                (progress.error, progress.cause) = (Some(error), cause);
                backoff.next(config.refresh, retry_after)
            }
        };
        progress.was_asked = true;
        report(&progress);
        let _ = tokio::time::timeout(delay, configs.wait_for(|now| now.refresh != config.refresh)).await;
    }
}

/// `None` when the copy with these `validators` is still current. An error comes with the site's `Retry-After`.
async fn fetch(
    fetcher: &Fetcher,
    scope: &Scope,
    url: &Url,
    validators: &Validators,
) -> Result<Option<StoredDirectory>, (String, Cause, Option<Duration>)> {
    let fetched = fetcher.get_if_changed(scope, url, SizeLimit::Listing, validators).await;
    let Some(fetched) =
        fetched.map_err(|error| (error.to_string(), Cause::from(&error), error.retry_after()))?
    else {
        return Ok(None);
    };
    let parse = move || {
        let directory = Arc::new(directory::parse(&fetched.text(), &fetched.url)?);
        Ok(Some(StoredDirectory { directory, validators: fetched.validators }))
    };
    let parsed = fetcher.cpu.run(parse).await.unwrap_or_else(|crashed| Err(crashed.to_string()));
    parsed.map_err(|error| (error, Cause::BadFile, None))
}
