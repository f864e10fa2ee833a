//! From a fetched page to what is served for it. These can be slow: run them off the I/O threads.

use url::Url;

use super::{folder, html};
use crate::limits;
use crate::site::Kind;
use crate::upstream::{Fetched, Scope};

const TEXT_EXTENSIONS: [&str; 4] = ["md", "markdown", "mdx", "txt"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// A host's catch-all or error page. It never replaces a good copy.
    #[error("the site answered with an HTML page instead of the file")]
    CatchAll,
    #[error("the site answered with something that is not text")]
    NotText,
    #[error("the page has no text of its own; it may need JavaScript to show any")]
    NoContent,
    #[error("the page is nested deeper than the limit of {} HTML elements", limits::HTML_DEPTH)]
    TooDeep,
    #[error("the page has more markup than the limit of {} HTML tags allows for", limits::HTML_TAGS)]
    TooComplex,
    /// The file has become a draft since it was listed.
    #[error("the post is no longer published")]
    Draft,
}

/// A post's body as Markdown.
pub fn post_text(kind: Kind, scope: &Scope, asked: &Url, fetched: &Fetched) -> Result<String, PageError> {
    if kind == Kind::Markdown {
        return folder::body(fetched);
    }
    if kind == Kind::Pdc || has_extension(asked, &TEXT_EXTENSIONS) {
        return file_text(fetched, false);
    }
    let text = file_text(fetched, true)?;
    if !is_html_page(fetched, &text) {
        return Ok(text);
    }
    html::to_markdown(&text, &scope.public_url(&fetched.url).unwrap_or_else(|| fetched.url.clone()))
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
    let mut rest = text.trim_start();
    let past = |rest: &'_ str, open, close| {
        rest.strip_prefix(open)?.find(close).map(|at| at + str::len(open) + str::len(close))
    };
    while let Some(end) = past(rest, "<!--", "-->").or_else(|| past(rest, "<?xml", "?>")) {
        rest = rest[end..].trim_start();
    }
    ["<!doctype html", "<html", "<head", "<body"].into_iter().any(|tag| {
        rest.split_at_checked(tag.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(tag) && tail.starts_with(|c: char| c == '>' || c.is_whitespace())
        })
    })
}

/// Markdown may start with a tag too, so a page with no `<html>` must also be labelled as one.
fn is_html_page(fetched: &Fetched, text: &str) -> bool {
    let is_labelled = fetched.content_type.as_deref().is_some_and(|label| label.contains("html"))
        || has_extension(&fetched.url, &["html", "htm"]);
    let has_markup = || text.trim_start().starts_with('<') || text.contains("</html>");
    is_html_document(text) || (is_labelled && !has_extension(&fetched.url, &TEXT_EXTENSIONS) && has_markup())
}

fn has_extension(url: &Url, extensions: &[&str]) -> bool {
    let extension = url.path().rsplit_once('.').map_or("", |(_, extension)| extension);
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
