//! What the store holds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::tombstones::Outdated;
use crate::site::{Content, Document, ENCRYPTED_MARKER};
use crate::upstream::Validators;

/// What was last seen of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BodyVersion {
    pub state: DocumentState,
    pub digest: u64,
    pub size: usize,
    pub validators: Validators,
    /// The revision of the converter that made the stored text.
    pub converter: u32,
}

impl BodyVersion {
    /// `None` if there is no text.
    pub fn text_digest(&self) -> Option<u64> {
        (self.state == DocumentState::Present).then_some(self.digest)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DocumentState {
    Present,
    Missing,
    Encrypted,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StoredBody {
    pub version: BodyVersion,
    pub fetched_at: Timestamp,
    /// `None` unless the state is `Present`.
    pub content: Option<Arc<Content>>,
}

impl StoredBody {
    pub fn post(text: String, validators: Validators) -> Self {
        match text.trim() {
            ENCRYPTED_MARKER => Self::absent(DocumentState::Encrypted, validators),
            _ => Self::present(Content::Text(text), validators),
        }
    }

    pub fn present(content: Content, validators: Validators) -> Self {
        let (digest, size) = (xxh3_64(content.as_bytes()), content.as_bytes().len());
        let version = BodyVersion { state: DocumentState::Present, digest, size, validators, converter: 1 };
        Self { version, fetched_at: Timestamp::now(), content: Some(Arc::new(content)) }
    }

    pub fn absent(state: DocumentState, validators: Validators) -> Self {
        let version = BodyVersion { state, digest: state as u64, size: 0, validators, converter: 1 };
        Self { version, fetched_at: Timestamp::now(), content: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RefreshTimes {
    /// When the site last confirmed the copy; `None` if the copy must not be served before it has.
    pub fetched_at: Option<Timestamp>,
    /// When every body was last asked after; `None` while some are due.
    pub swept_at: Option<Timestamp>,
    /// How long the copy may still be served, and so how long other processes must leave it.
    pub keep_for: Duration,
}

/// A source's copy, as a start finds it.
pub struct Stored {
    /// JSON.
    pub listing: String,
    pub times: RefreshTimes,
    pub documents: HashMap<Document, BodyVersion>,
    /// What the site has changed or withdrawn since, while the disk took no writes. It must not be served.
    pub outdated: Outdated,
}

/// A new listing and all that has to change with it, in one transaction.
pub struct Update {
    pub listing: String,
    pub times: RefreshTimes,
    pub inline: Vec<(Document, StoredBody)>,
    /// Every other document of the source is deleted.
    pub listed: Arc<HashSet<Document>>,
    /// The documents of the listing before that this one changes or drops.
    pub outdated: Vec<Document>,
    /// The listing is built on the one before, and holds posts that its site no longer lists.
    pub keeps_old_posts: bool,
}
