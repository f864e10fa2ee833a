//! A Markdown file as its author keeps it: front matter and comments are cut, and a locked body is withheld.

pub mod comments;
pub mod front_matter;
pub mod includes;
pub mod selection;
pub mod value;

use url::Url;

use super::error::ConvertError;
use super::text::{file_text, with_line_feeds};
use crate::site::ENCRYPTED_MARKER;
use crate::upstream::Fetched;
use front_matter::Note;

/// Raise it when a file may give another body than before. Since 2, `%%comments%%` are cut.
pub const REVISION: u32 = 2;

/// These end the address of a body that has `%%comments%%`. A stored body is kept for as long as its file is
/// unchanged, so what is done with them has to be part of its name.
pub const COMMENTS_SHOWN: &str = "comments-shown";
pub const COMMENTS_HIDDEN: &str = "comments-hidden";

/// What is served for a file. It may have changed since it was listed, so its front matter decides afresh.
pub fn body(asked: &Url, file: &Fetched, serves_drafts: bool) -> Result<String, ConvertError> {
    let text = text_of(file)?;
    let mut note = Note::parse(&text);
    note.access.draft &= !serves_drafts;
    match note.body() {
        Some(body) if asked.fragment() == Some(COMMENTS_SHOWN) => Ok(body.into()),
        Some(body) => Ok(comments::remove(body).text),
        None if note.access.locked => Ok(ENCRYPTED_MARKER.into()),
        None => Err(ConvertError::Draft),
    }
}

/// Whether this Markdown's front matter sets a password, or may.
pub fn is_locked(markdown: &str) -> bool {
    Note::parse(&with_line_feeds(markdown)).access.locked
}

/// The whole file, with `\n` line ends.
pub fn text_of(file: &Fetched) -> Result<String, ConvertError> {
    let text = file_text(file, true)?;
    // UTF-16 with no byte-order mark can pass for text, and would hide a `password` from the parser.
    if text.contains('\0') {
        return Err(ConvertError::NotText);
    }
    Ok(with_line_feeds(&text))
}
