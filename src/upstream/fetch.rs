//! One way to get a file, whether it is on the web, in a folder or built in.

use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use super::answer::{FetchError, Fetched, SizeLimit, Validators};
use super::local::{self, Arrival};
use super::scope::Scope;
use super::web::WebFetcher;
use crate::blocking::CpuPool;
use crate::limits;
use crate::location::is_web;

/// Gets any file that a [`Scope`] allows. Cheap to clone; clones share connection pools and per-host limits.
#[derive(Clone, Default)]
pub struct Fetcher {
    web: Arc<WebFetcher>,
    /// For parsing what was fetched.
    pub cpu: CpuPool,
}

impl Fetcher {
    /// Trusts these PEM certificates besides the system's.
    pub fn trust(&self, roots: Option<Bytes>) {
        self.web.trust(roots);
    }

    /// Fails if the site is a folder with nothing at all in it, which is what an unmounted share leaves.
    pub async fn check_mounted(&self, scope: &Scope) -> Result<(), FetchError> {
        let Some(folder) = scope.source().folder() else { return Ok(()) };
        let is_empty = move || std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        match tokio::task::spawn_blocking(is_empty).await {
            Ok(true) => Err(FetchError::Unreachable(
                "it is empty, as when a share is not mounted; to serve no posts, put a file such as `.keep` in it"
                    .into(),
            )),
            _ => Ok(()),
        }
    }

    /// Whether `url` is on the web at public addresses only. `None` if its name cannot be looked up.
    pub async fn is_public(&self, url: &Url) -> Option<bool> {
        let Some(host) = url.host_str().filter(|_| crate::location::is_web(url)) else { return Some(false) };
        let mut addresses = tokio::net::lookup_host(format!("{host}:0")).await.ok()?;
        Some(addresses.all(|address| super::address::is_public(address.ip())))
    }

    pub async fn get(&self, scope: &Scope, url: &Url, limit: SizeLimit) -> Result<Fetched, FetchError> {
        let fetched = self.get_if_changed(scope, url, limit, &Validators::default()).await?;
        fetched.ok_or(FetchError::Status { status: 304, retry_after: None })
    }

    /// `None` when the copy that `held` describes is still current.
    pub async fn get_if_changed(
        &self,
        scope: &Scope,
        url: &Url,
        limit: SizeLimit,
        held: &Validators,
    ) -> Result<Option<Fetched>, FetchError> {
        let url = scope.locate(url).ok_or_else(FetchError::outside)?;
        if is_web(&url) {
            return self.web.get(scope, url, limit, held, Vec::new()).await;
        }
        let (owned_scope, owned_held) = (scope.clone(), held.clone());
        let read = tokio::task::spawn_blocking(move || local::follow(&owned_scope, url, limit, &owned_held));
        match tokio::time::timeout(limits::FETCH_TIMEOUT, read).await {
            Ok(Ok(arrival)) => match arrival? {
                Arrival::File(fetched) => Ok(fetched),
                Arrival::Web { url, visited } => self.web.get(scope, url, limit, held, visited).await,
            },
            Ok(Err(error)) => Err(FetchError::Unreachable(error.to_string())),
            Err(_) => Err(FetchError::Timeout),
        }
    }
}
