//! A site's own table of contents.

use serde::{Deserialize, Serialize};

use super::names::Slug;

/// A post, a group of entries, or both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NavEntry {
    pub title: String,
    pub slug: Option<Slug>,
    pub children: Vec<NavEntry>,
}
