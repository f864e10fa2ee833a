//! Why a file gives no text.

use crate::limits;

/// Callers see these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    /// A host's catch-all or error page. It never replaces a good copy.
    #[error("the site answered with an HTML page instead of the file")]
    CatchAll,
    #[error("the site answered with something that is not text")]
    NotText,
    #[error("the page has no text of its own; it may need JavaScript to show any")]
    NoContent,
    #[error("the page is nested deeper than the limit of {} HTML elements", limits::HTML_DEPTH)]
    TooDeep,
    #[error(
        "the page's markup is past the limit of {} HTML tags, or would take as much work",
        limits::HTML_TAGS
    )]
    TooComplex,
    /// The file has become a draft since it was listed.
    #[error("the post is no longer published")]
    Draft,
}
