//! Finds a site's post by the URL of its page or its body, without going through them all.

use std::borrow::Cow;
use std::sync::Arc;

use url::Url;

use crate::digest::fingerprint;
use crate::location::decode;
use crate::site::{Document, Post};

/// Digests of addresses, sorted, each with its post's place.
pub struct Addresses(Vec<(u64, usize)>);

impl Addresses {
    pub fn of(posts: &[Arc<Post>]) -> Self {
        let mut entries = Vec::new();
        for (place, post) in posts.iter().enumerate() {
            entries.push((fingerprint(&post.body), place));
            if let Some(url) = &post.url {
                entries.extend(
                    [None, url.fragment()].map(|fragment| (fingerprint(&(page(url), fragment)), place)),
                );
            }
        }
        entries.sort_unstable();
        entries.dedup();
        Self(entries)
    }

    /// The sections of one page differ only in their fragments; any other fragment means the page.
    pub fn page<'a>(&self, posts: &'a [Arc<Post>], url: &Url) -> Option<&'a Arc<Post>> {
        let wanted = page(url);
        let is_it = |post: &&Arc<Post>| post.url.as_ref().is_some_and(|known| page(known) == wanted);
        [url.fragment(), None]
            .into_iter()
            .find_map(|fragment| self.at(posts, fingerprint(&(&wanted, fragment))).find(is_it))
    }

    pub fn body<'a>(&self, posts: &'a [Arc<Post>], document: &Document) -> Option<&'a Arc<Post>> {
        self.at(posts, fingerprint(document)).find(|post| post.body == *document)
    }

    fn at<'a>(&self, posts: &'a [Arc<Post>], digest: u64) -> impl Iterator<Item = &'a Arc<Post>> {
        let from = &self.0[self.0.partition_point(|&(known, _)| known < digest)..];
        from.iter().take_while(move |&&(known, _)| known == digest).filter_map(|&(_, place)| posts.get(place))
    }
}

/// What all spellings of a page's URL share.
fn page(url: &Url) -> (Option<&str>, Option<u16>, Cow<'_, str>, Option<&str>) {
    (
        url.host_str(),
        url.port(),
        decode(url.path().trim_end_matches("index.html").trim_end_matches('/')),
        url.query(),
    )
}
