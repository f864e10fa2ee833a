//! What a fetch gives, or why it fails.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::limits;

/// What a conditional request sends to ask whether a stored copy is still current.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// The digest of the URL that gave them, if a redirect led there. They say nothing about any other URL.
    #[serde(default)]
    pub redirected_to: Option<u64>,
}

/// A whole file, as the site sent it but for its compression.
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

/// Which limit a file's size must keep to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SizeLimit {
    Listing,
    Page,
    CrawledPage,
}

impl SizeLimit {
    pub fn bytes(self) -> usize {
        match self {
            Self::Listing => limits::LISTING_BYTES,
            Self::Page | Self::CrawledPage => limits::PAGE_BYTES,
        }
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if *self == Self::Listing { "listing" } else { "page" };
        write!(f, "the limit of {} MiB a {what}", self.bytes() / limits::MIB)
    }
}

/// Why no connection was made, where that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConnectFault {
    Dns,
    Refused,
    Tls,
}

impl ConnectFault {
    pub(super) fn of(error: &reqwest::Error) -> Option<Self> {
        let io_kind = crate::http_client::root_cause(error).downcast_ref().map(io::Error::kind);
        match io_kind {
            _ if error.is_dns() => Some(Self::Dns),
            Some(io::ErrorKind::ConnectionRefused) => Some(Self::Refused),
            _ => (error.is_connect() && is_from_tls(error)).then_some(Self::Tls),
        }
    }
}

fn is_from_tls(error: &(dyn Error + 'static)) -> bool {
    // An I/O error's `source` passes over the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => is_from_tls(wrapped),
        None => error.is::<rustls::Error>() || error.source().is_some_and(is_from_tls),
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
    #[error("{1}")]
    Connect(ConnectFault, String),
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
            Self::Unreachable(_) | Self::Connect(..) | Self::ConnectTimeout | Self::Timeout => true,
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

#[cfg(test)]
mod tests {
    use reqwest::dns::{Name, Resolve, Resolving};

    use super::*;

    #[tokio::test]
    async fn a_name_that_does_not_resolve_is_told_from_other_faults() {
        struct NoNames;
        impl Resolve for NoNames {
            fn resolve(&self, _: Name) -> Resolving {
                Box::pin(async { Err("no such name".into()) })
            }
        }
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).dns_resolver(NoNames).build();
        let error = client.unwrap().get("http://blog.invalid/").send().await.unwrap_err();
        assert_eq!(ConnectFault::of(&error), Some(ConnectFault::Dns));
    }
}
