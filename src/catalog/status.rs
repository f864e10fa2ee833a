//! How far a site has loaded, and whether it answers.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::cause::Cause;
use super::listing::ResolvedListing;
use crate::content::{BodyVersions, ReadError};
use crate::site::Document;

/// Callers see this, so it does not name the directory.
pub(super) const AWAITS_RESTRICTIONS: &str =
    "it waits until a restricted directory has answered, to know which pages are private";

/// A site's or directory's status in one word, as callers see it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Loading,
    Ready,
    /// Serving its last good copy.
    Stale,
    /// It has no copy to serve, or none of its posts can be read.
    Down,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Loading, Self::Ready, Self::Stale, Self::Down];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Loading => "loading",
            Self::Ready => "ready",
            Self::Stale => "stale",
            Self::Down => "down",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// What a site's worker last reported. Cheap to clone.
#[derive(Clone, Default)]
pub struct SiteStatus {
    /// The last good one.
    pub listing: Option<Arc<ResolvedListing>>,
    pub versions: BodyVersions,
    /// Pages that could not be had.
    pub problems: Vec<String>,
    /// Why the last try at each of these bodies failed.
    pub read_errors: Arc<HashMap<Document, ReadError>>,
    /// When the site last confirmed the listing.
    pub fetched_at: Option<Timestamp>,
    /// Why the last refresh failed.
    pub error: Option<String>,
    /// What kind of failure `error` is, while there is one.
    pub cause: Cause,
    /// The site has answered this process.
    pub is_confirmed: bool,
    /// Its bodies have been gone through and indexed once.
    pub is_searchable: bool,
    /// Its first load is over, one way or the other.
    pub has_loaded: bool,
    /// It has no worker, since a restricted directory has yet to say which pages it must keep out of.
    pub awaits_restrictions: bool,
}

impl SiteStatus {
    /// The site is loading, or down if the directory `has_failed`.
    pub fn awaiting_restrictions(has_failed: bool) -> Self {
        let error = has_failed.then(|| AWAITS_RESTRICTIONS.into());
        Self {
            awaits_restrictions: true,
            error,
            cause: Cause::AwaitsDirectory,
            has_loaded: has_failed,
            ..Self::default()
        }
    }

    pub fn has_listing_of(&self, other: &Self) -> bool {
        self.listing.as_ref().map(Arc::as_ptr) == other.listing.as_ref().map(Arc::as_ptr)
    }
}
