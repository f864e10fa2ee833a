//! Turns a file's bytes into Markdown. There is no I/O here, but it can be slow: run it off the I/O threads.
//!
//! Each converter has a `REVISION`. It is stored with each body, so that raising it has stored bodies made again.

pub mod document;
mod error;
pub mod facts;
pub mod html;
pub mod markdown_file;
pub mod outlinks;
mod post;
pub mod text;

pub use error::ConvertError;
pub use post::{post_revision, post_text};
