//! Bytes to text, which every other converter starts from.

use super::error::ConvertError;
use crate::upstream::Fetched;
pub use crate::upstream::is_html_document;

/// Raise it when a file may give another text than before.
pub const REVISION: u32 = 2;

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

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
