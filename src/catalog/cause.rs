//! What kind of failure a site or a page had, and what its owner can do about it.

use serde::Serialize;

use crate::content::ReadError;
use crate::convert::ConvertError;
use crate::source::SourceError;
use crate::upstream::git::GitError;
use crate::upstream::{ConnectFault, FetchError};

/// Failures that have the same remedy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Dns,
    ConnectionRefused,
    Tls,
    Unreachable,
    Timeout,
    Forbidden,
    NotFound,
    RateLimited,
    ServerError,
    UnexpectedAnswer,
    RedirectLoop,
    OutsideSite,
    TooLarge,
    TooManyPosts,
    NothingFound,
    BadFile,
    NoText,
    AwaitsDirectory,
    GitMissing,
    GitDenied,
    GitNotFound,
    GitFailed,
    #[default]
    Internal,
}

impl Cause {
    /// Fixed text, so it is safe to show to any caller.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Dns => {
                "The host's name does not resolve. Check its spelling, and that its DNS record is visible from the gateway's machine."
            }
            Self::ConnectionRefused => {
                "Nothing listens at that address. Start the web server, or correct the scheme and port."
            }
            Self::Tls => {
                "Renew the certificate and serve its whole chain, under this host's name. Name a private CA in `gateway.ca_file`, and write `http://` for a port that has no TLS."
            }
            Self::Unreachable => {
                "For a folder, check that it exists, is mounted and may be read. For a web site, check its server's log, and any proxy or firewall on the way."
            }
            Self::Timeout => {
                "The host is down, overloaded or behind a firewall that drops requests. Try the address from the gateway's machine, and set `HTTPS_PROXY` if that needs a proxy."
            }
            Self::Forbidden => {
                "The host turns the gateway away. Give its credentials in the site's `headers`, or let the user agent `pdc-gateway` through its bot protection."
            }
            Self::NotFound => "Nothing is at that address. Correct it, or publish the file there.",
            Self::RateLimited => {
                "The host asks for fewer requests. Raise its limit for the user agent `pdc-gateway`, or set a longer `refresh`."
            }
            Self::ServerError => "The host's server fails. Its error log says why.",
            Self::UnexpectedAnswer => {
                "The host sends something else in place of the file. Publish the file, and check the host's rewrite and catch-all rules."
            }
            Self::RedirectLoop => "Mend the host's redirect rules, or give the address at which they end.",
            Self::OutsideSite => {
                "The address leads where the gateway may not follow. If the site has moved, give its new address as `url`; a private address needs a `[[sites]]` entry of its own."
            }
            Self::TooLarge => "The limit is fixed. Split the file into smaller ones.",
            Self::TooManyPosts => {
                "The limit is fixed. Give each part of the site a `[[sites]]` entry of its own."
            }
            Self::NothingFound => {
                "Check that the address is the site's home page, or give its feed's address. A site needs a feed, a sitemap, an llms.txt or plain links to its posts."
            }
            Self::BadFile => "Correct the file, or build and publish the site again.",
            Self::NoText => {
                "The gateway runs no JavaScript. Have the generator render the text into the HTML, or publish it in a feed or an llms.txt."
            }
            Self::AwaitsDirectory => "Mend that directory. `pdc-gateway check` says what is wrong with it.",
            Self::GitMissing => "Install git 2.31 or later, and put it on the gateway's PATH.",
            Self::GitDenied => {
                "git may ask no questions here. Make `git ls-remote` work without any for the gateway's user, with a credential helper or an ssh key and a known host, or give a token in the site's `headers`."
            }
            Self::GitNotFound => {
                "Correct the site's `git`, `branch` or `dir`, or push what it names. A host may also hide a private repository from credentials that cannot read it."
            }
            Self::GitFailed => {
                "Run `git ls-remote` with the site's address as the gateway's user, to see all that git says, and check that the cache folder can be written and has room."
            }
            Self::Internal => "This is a fault in the gateway. Report it with the lines from its log.",
        }
    }
}

impl From<&FetchError> for Cause {
    fn from(error: &FetchError) -> Self {
        match error {
            FetchError::Missing => Self::NotFound,
            FetchError::Status { status: 401 | 403 | 407 | 451, .. } => Self::Forbidden,
            FetchError::Status { status: 429, .. } => Self::RateLimited,
            FetchError::Status { status: 408, .. } | FetchError::ConnectTimeout | FetchError::Timeout => {
                Self::Timeout
            }
            FetchError::Status { status: 500.., .. } => Self::ServerError,
            FetchError::Status { .. } => Self::UnexpectedAnswer,
            FetchError::Connect(ConnectFault::Dns, _) => Self::Dns,
            FetchError::Connect(ConnectFault::Refused, _) => Self::ConnectionRefused,
            FetchError::Connect(ConnectFault::Tls, _) => Self::Tls,
            FetchError::Unreachable(_) => Self::Unreachable,
            FetchError::TooLarge(_) => Self::TooLarge,
            FetchError::TooManyRedirects => Self::RedirectLoop,
            FetchError::Refused(_) => Self::OutsideSite,
        }
    }
}

impl From<&SourceError> for Cause {
    fn from(error: &SourceError) -> Self {
        match error {
            SourceError::Fetch { error, .. } => error.into(),
            SourceError::Unusable { .. } | SourceError::Damaged { .. } | SourceError::Undecided { .. } => {
                Self::BadFile
            }
            SourceError::NothingFound { fault: Some(fault), .. } => fault.as_ref().into(),
            SourceError::NothingFound { .. } => Self::NothingFound,
            SourceError::TooManyPosts => Self::TooManyPosts,
            SourceError::Git(error) => error.into(),
            SourceError::Crashed(_) => Self::Internal,
        }
    }
}

impl From<&GitError> for Cause {
    fn from(error: &GitError) -> Self {
        match error {
            GitError::NotInstalled => Self::GitMissing,
            GitError::Denied | GitError::UnknownHostKey => Self::GitDenied,
            GitError::NoRepository
            | GitError::NoBranch(_)
            | GitError::NoDefaultBranch
            | GitError::NoFolder(_) => Self::GitNotFound,
            GitError::Timeout(_) => Self::Timeout,
            GitError::Disk(_) | GitError::Failed(_) => Self::GitFailed,
        }
    }
}

impl From<&ReadError> for Cause {
    fn from(error: &ReadError) -> Self {
        match error {
            ReadError::Fetch(error) => error.into(),
            ReadError::Missing | ReadError::Page(ConvertError::Draft) => Self::NotFound,
            ReadError::Encrypted | ReadError::StandIn(_) => Self::Forbidden,
            ReadError::Busy => Self::Timeout,
            ReadError::BrokenJson => Self::BadFile,
            ReadError::Page(ConvertError::NoContent) => Self::NoText,
            ReadError::Page(ConvertError::TooDeep | ConvertError::TooComplex | ConvertError::HeavyPdf) => {
                Self::TooLarge
            }
            ReadError::Page(
                ConvertError::BrokenPdf
                | ConvertError::EncryptedPdf
                | ConvertError::TextlessPdf
                | ConvertError::BrokenNotebook,
            ) => Self::BadFile,
            ReadError::Page(ConvertError::CatchAll | ConvertError::NotText) => Self::UnexpectedAnswer,
            ReadError::Crashed(_) => Self::Internal,
        }
    }
}
