//! Why a site's posts could not be listed.

use std::time::Duration;

use crate::blocking::Crashed;
use crate::limits;
use crate::upstream::FetchError;
use crate::upstream::git::GitError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// `file` is relative to the base, since callers see these.
    #[error("{file}: {error}")]
    Fetch { file: String, error: FetchError },
    /// The file is there, but is not what this kind of site publishes.
    #[error("{file}: {problem}")]
    Unusable { file: String, problem: String },
    /// The file starts as it should, but is cut short or broken.
    #[error("{file}: {problem}")]
    Damaged { file: String, problem: String },
    /// A file that says which of a folder's posts are published cannot be read.
    #[error("{file}: {problem}; without it, there is no telling which posts are published")]
    Undecided { file: String, problem: String },
    /// What was found in each place that was tried.
    #[error("no {wanted} was found ({})", .findings.join("; "))]
    NothingFound {
        wanted: &'static str,
        findings: Vec<String>,
        /// A finding that was more than an absence, such as a 403, and so may be why.
        fault: Option<Box<Self>>,
    },
    #[error("more than the limit of {} posts a site", limits::POSTS_PER_SITE)]
    TooManyPosts,
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Crashed(#[from] Crashed),
}

impl SourceError {
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Fetch { error, .. } => error.retry_after(),
            _ => None,
        }
    }

    pub(super) fn is_outage(&self) -> bool {
        matches!(self, Self::Fetch { error, .. } if error.is_outage())
    }

    pub(super) fn is_missing(&self) -> bool {
        matches!(self, Self::Fetch { error: FetchError::Missing, .. })
    }

    /// Whether the site has nothing usable in that place, as opposed to failing or passing a limit.
    pub(super) fn is_absence(&self) -> bool {
        match self {
            Self::Fetch { error, .. } => !error.is_outage() && !matches!(error, FetchError::TooLarge(_)),
            Self::Unusable { .. } | Self::Damaged { .. } | Self::NothingFound { .. } => true,
            Self::Undecided { .. } | Self::TooManyPosts | Self::Git(_) | Self::Crashed(_) => false,
        }
    }
}
