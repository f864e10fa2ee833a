//! One way to get a file, whether it is on the web, in a folder or built in.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use url::Url;

use super::web::Web;
use super::{Scope, folder};
use crate::blocking::CpuPool;
use crate::limits;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// The digest of the URL that gave them, if a redirect led there. They say nothing about any other URL.
    #[serde(default)]
    pub redirected_to: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct Fetched {
    /// After redirects.
    pub url: Url,
    pub bytes: Bytes,
    pub content_type: Option<String>,
    pub validators: Validators,
}

impl Fetched {
    /// Decodes by the byte-order mark, else the declared charset, else as UTF-8.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        let charset = self.content_type.as_deref().and_then(|value| value.split_once("charset="));
        let label = charset.and_then(|(_, rest)| rest.split(';').next()).map(|label| label.trim_matches('"'));
        let declared = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
        declared.unwrap_or(encoding_rs::UTF_8).decode(&self.bytes).0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SizeLimit {
    Listing,
    Page,
}

impl SizeLimit {
    pub fn bytes(self) -> usize {
        match self {
            Self::Listing => limits::LISTING_BYTES,
            Self::Page => limits::PAGE_BYTES,
        }
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if *self == Self::Page { "page" } else { "listing" };
        write!(f, "the limit of {} MiB a {what}", self.bytes() / limits::MIB)
    }
}

/// Callers see these, so none names a local path, a query or a header.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// 404, 410 or no such file: the only answers that withdraw something.
    #[error("not found")]
    Missing,
    #[error("HTTP {status}")]
    Status { status: u16, retry_after: Option<Duration> },
    #[error("{0}")]
    Unreachable(String),
    #[error("no connection within the limit of {} s", limits::CONNECT_TIMEOUT.as_secs())]
    ConnectTimeout,
    #[error("no complete answer within the limit of {} s a fetch", limits::FETCH_TIMEOUT.as_secs())]
    Timeout,
    #[error("larger than {0}")]
    TooLarge(SizeLimit),
    #[error("more than the limit of {} redirects", limits::REDIRECTS)]
    TooManyRedirects,
    #[error("refused: {0}")]
    Refused(String),
}

impl FetchError {
    /// Whether the site is in trouble, as opposed to having nothing usable at this URL.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Status { status, .. } => matches!(status, 408 | 429 | 500..),
            Self::Unreachable(_) | Self::ConnectTimeout | Self::Timeout => true,
            Self::Missing | Self::TooLarge(_) | Self::TooManyRedirects | Self::Refused(_) => false,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    pub(super) fn outside() -> Self {
        Self::Refused("it is outside the site".into())
    }
}

/// Cheap to clone; clones share connection pools and per-host limits.
#[derive(Clone, Default)]
pub struct Fetcher {
    web: Arc<Web>,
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
        if crate::location::is_web(&url) {
            return self.web.get(scope, url, limit, held).await;
        }
        let (scope, held) = (scope.clone(), held.clone());
        let read = tokio::task::spawn_blocking(move || folder::read_if_changed(&scope, &url, limit, &held));
        match tokio::time::timeout(limits::FETCH_TIMEOUT, read).await {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => Err(FetchError::Unreachable(error.to_string())),
            Err(_) => Err(FetchError::Timeout),
        }
    }
}
