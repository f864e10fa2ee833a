//! What a page is told of the HTTP request for it.

use url::Url;

/// A request for a page, from a caller who has been admitted.
pub struct PageRequest<'a> {
    pub path: &'a str,
    pub query: &'a str,
    /// Where visitors find the hub. It ends in `/`, and may have a path that a proxy strips.
    pub base_url: &'a Url,
    /// The caller signed in, so a client of theirs needs a token too.
    pub needs_token: bool,
}
