//! What a fetch gives, or why it fails.

use std::borrow::Cow;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::markup::{self, is_html_document};
use crate::limits;
use crate::location::{is_web, shown};
use crate::site::Format;
use crate::text::one_line;

/// What a conditional request sends to ask whether a stored copy is still current.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// The digest of the URL that gave them, if a redirect led there. They say nothing about any other URL.
    #[serde(default)]
    pub redirected_to: Option<u64>,
}

impl Validators {
    /// What to ask `url` with, after `visited` redirected there. A page that redirects is always read anew.
    pub(super) fn for_hop(&self, url: &Url, visited: &[Url]) -> Self {
        let redirected_to = (!visited.is_empty()).then(|| xxh3_64(url.as_str().as_bytes()));
        if self.redirected_to == redirected_to {
            self.clone()
        } else {
            Self { redirected_to, ..Self::default() }
        }
    }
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
    /// Decodes by the byte-order mark, else the XML declaration, the header or a page's `<meta>`, else as UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        let charset = self.content_type.as_deref().and_then(|value| value.split_once("charset="));
        let label = charset.and_then(|(_, rest)| rest.split(';').next()).map(|label| label.trim_matches('"'));
        let start = self.start(markup::DECLARATION_BYTES);
        // What could be read as ASCII is not UTF-16, whatever it says. `output_encoding` sees to that.
        let declared = markup::xml_encoding(&start)
            .map(Encoding::output_encoding)
            .or_else(|| Encoding::for_label(label?.as_bytes()))
            .or_else(|| {
                self.is_html(&start).then(|| markup::html_encoding(&start))?.map(Encoding::output_encoding)
            });
        declared.unwrap_or(UTF_8).decode(&self.bytes).0
    }

    /// Whether the site says that it is Markdown, as it may of any URL when Markdown is asked for.
    pub fn is_labelled_markdown(&self) -> bool {
        self.content_type.as_deref().is_some_and(|label| label.contains("markdown"))
    }

    /// Where it sends its readers, as written, if it is a page that only stands for another.
    pub fn refresh_link(&self) -> Option<String> {
        let start =
            Self { bytes: self.bytes.slice(..self.bytes.len().min(markup::REFRESH_BYTES)), ..self.clone() };
        let text = start.text();
        self.is_html(&text).then(|| markup::refresh_link(&text))?
    }

    fn start(&self, bytes: usize) -> Cow<'_, str> {
        UTF_8.decode(&self.bytes[..self.bytes.len().min(bytes)]).0
    }

    /// Markdown may start with a tag too, and quote a `<meta>`, so a page with no `<html>` needs a page's name.
    fn is_html(&self, start: &str) -> bool {
        let name = self.url.path().rsplit('/').next().unwrap_or_default();
        let has_page_name = name.rsplit_once('.').is_none_or(|(_, extension)| extension.contains("htm"));
        is_html_document(start)
            || (start.trim_start().starts_with('<') && has_page_name && !self.is_labelled_markdown())
    }
}

/// Which limit a file's size must keep to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SizeLimit {
    Listing,
    /// A post, which is best had as Markdown.
    Page,
    /// A page that is crawled, or a file that is served as it is.
    PageAsIs,
    /// A folder's PDF or notebook.
    Document,
    Picture,
}

impl SizeLimit {
    /// For the file behind a folder's post.
    pub fn of_file(url: &Url) -> Self {
        if Format::of_path(url.path()).is_none_or(Format::is_typed) { Self::Page } else { Self::Document }
    }

    /// The `Accept` header for such a file.
    pub(super) fn accept(self) -> &'static str {
        match self {
            Self::Listing | Self::Document | Self::Picture => "*/*",
            Self::Page => "text/markdown, text/html;q=0.9, */*;q=0.8",
            Self::PageAsIs => "text/html, */*;q=0.8",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Listing => limits::LISTING_BYTES,
            Self::Picture => limits::PICTURE_BYTES,
            Self::Document => limits::DOCUMENT_BYTES,
            Self::Page | Self::PageAsIs => limits::PAGE_BYTES,
        }
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Listing => "listing",
            Self::Document => "document",
            Self::Picture => "picture",
            Self::Page | Self::PageAsIs => "page",
        };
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

    /// Has a refusal say where the redirect led. Never call it with an excluded address.
    pub(super) fn after_redirect(self, target: &Url) -> Self {
        let Self::Refused(reason) = self else { return self };
        let place = if is_web(target) {
            let mut target = target.clone();
            target.set_fragment(None);
            shown(&target)
        } else {
            format!("a `{}:` address", target.scheme())
        };
        Self::Refused(format!("it redirects to {}, and {reason}", one_line(&place, 200)))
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
