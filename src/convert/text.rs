//! Bytes to text, which every other converter starts from.

use super::error::ConvertError;
use crate::upstream::Fetched;

/// Raise it when a file may give another text than before.
pub const REVISION: u32 = 1;

/// A text file as published.
pub fn file_text(fetched: &Fetched, may_be_html: bool) -> Result<String, ConvertError> {
    let text = fetched.text();
    let damaged = text.chars().filter(|&c| c == '\0' || c == char::REPLACEMENT_CHARACTER).count();
    if damaged * 20 > text.len() {
        return Err(ConvertError::NotText);
    }
    if !may_be_html && is_html_document(&text) {
        return Err(ConvertError::CatchAll);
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

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
