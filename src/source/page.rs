//! From a fetched page to what is served for it. These can be slow: run them off the I/O threads.

use crate::site::Kind;
use crate::upstream::{Fetched, Scope};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// A host's catch-all or error page. It never replaces a good copy.
    #[error("the site answered with an HTML page instead of the file")]
    CatchAll,
    #[error("the site answered with something that is not text")]
    NotText,
}

/// A post's body as Markdown.
pub fn post_text(
    _kind: Kind,
    _scope: &Scope,
    _asked: &url::Url,
    fetched: &Fetched,
) -> Result<String, PageError> {
    file_text(fetched, false)
}

/// A text file as published.
pub fn file_text(fetched: &Fetched, may_be_html: bool) -> Result<String, PageError> {
    let text = fetched.text();
    let damaged = text.chars().filter(|&c| c == '\0' || c == char::REPLACEMENT_CHARACTER).count();
    if damaged * 20 > text.len() {
        return Err(PageError::NotText);
    }
    if !may_be_html && is_html_document(&text) {
        return Err(PageError::CatchAll);
    }
    Ok(text.into_owned())
}

/// Judged by content, since static hosts label files carelessly.
pub fn is_html_document(text: &str) -> bool {
    let start = text.trim_start().as_bytes();
    let starts_with =
        |tag: &str| start.get(..tag.len()).is_some_and(|head| head.eq_ignore_ascii_case(tag.as_bytes()));
    ["<!doctype html", "<html", "<head>", "<body"].into_iter().any(starts_with)
}
