//! A page that may be a post.

use url::Url;

use crate::convert::facts::PageFacts;

pub struct Candidate<'a> {
    /// Where people find it.
    pub url: Url,
    pub is_home: bool,
    pub facts: &'a PageFacts,
}
