//! What a read of a post or file gives.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use serde_json::value::{RawValue, to_raw_value};

use crate::blocking::Crashed;
use crate::convert::ConvertError;
use crate::limits;
use crate::site::Content;
use crate::upstream::FetchError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the site does not have it")]
    Missing,
    #[error("the post is encrypted, so its text is not available")]
    Encrypted,
    #[error("more than the limit of {} pages are waiting for this site", limits::WAITING_PAGES_PER_SITE)]
    Busy,
    #[error("the site answered with broken JSON")]
    BrokenJson,
    /// With that page's digest.
    #[error(
        "the site answered with a page that stands in for several posts, such as a consent or sign-in page"
    )]
    StandIn(u64),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Page(#[from] ConvertError),
    #[error(transparent)]
    Crashed(#[from] Crashed),
}

impl ReadError {
    /// The sentence for a caller who asked for `name`.
    pub fn about(&self, name: &str) -> String {
        format!("`{name}` cannot be read: {self}.")
    }

    /// Whether the site has no such file, as opposed to failing to give it.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Missing | Self::Page(ConvertError::CatchAll))
    }

    /// Whether the site answered 200 with something that cannot be the file.
    pub fn is_garbage(&self) -> bool {
        matches!(self, Self::BrokenJson | Self::Page(ConvertError::CatchAll | ConvertError::NotText))
    }

    /// Whether asking again at once might get another answer.
    pub(super) fn is_passing(&self) -> bool {
        matches!(self, Self::Busy) || matches!(self, Self::Fetch(error) if error.is_outage())
    }
}

/// A post's text or a file's bytes, ready to be sent.
pub struct Body {
    pub content: Arc<Content>,
    json: OnceLock<Box<RawValue>>,
}

impl Body {
    /// Empty for a binary file.
    pub fn text(&self) -> &str {
        match &*self.content {
            Content::Text(text) => text,
            Content::Blob(_) => "",
        }
    }

    /// As a JSON string, base64 for a binary file. It is escaped once, however often it is sent.
    pub fn json(&self) -> &RawValue {
        self.json.get_or_init(|| {
            let json = match &*self.content {
                Content::Text(text) => to_raw_value(text),
                Content::Blob(bytes) => {
                    to_raw_value(&base64::engine::general_purpose::STANDARD.encode(bytes))
                }
            };
            json.unwrap_or_default()
        })
    }
}

impl From<Arc<Content>> for Body {
    fn from(content: Arc<Content>) -> Self {
        Self { content, json: OnceLock::new() }
    }
}
