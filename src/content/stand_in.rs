//! Keeps a page that stands in for many posts, such as a consent page, from replacing a post's good copy.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::format::BodyRequest;
use super::store::StoredBody;
use crate::site::Content;
use crate::upstream::{Fetcher, Scope, SizeLimit};

/// Whether most of `new` is not in `old`, which an edit rarely brings about.
pub fn is_unlike(old: &StoredBody, new: &StoredBody) -> bool {
    let (Some(Content::Text(old)), Some(Content::Text(new))) =
        (old.content.as_deref(), new.content.as_deref())
    else {
        return false;
    };
    let known: HashSet<_> = old.lines().collect();
    2 * new.lines().filter(|line| known.contains(line)).map(str::len).sum::<usize>() < new.len()
}

/// Whether the neighbour's page has the same text as `body`, or is redirected to the same address.
pub async fn is_shared(fetcher: &Fetcher, scope: &Scope, request: &BodyRequest, body: &StoredBody) -> bool {
    let Some(url) = request.neighbour.as_ref().and_then(|document| document.url()) else { return false };
    let Ok(fetched) = fetcher.get(scope, &url, SizeLimit::Page).await else { return false };
    let arrived = fetched.validators.redirected_to;
    // A page that now redirects to the neighbour's own address has been merged into it.
    if arrived.is_none()
        && body.version.validators.redirected_to == Some(xxh3_64(fetched.url.as_str().as_bytes()))
    {
        return false;
    }
    if arrived.is_some() && arrived == body.version.validators.redirected_to {
        return true;
    }
    let (scope, format) = (scope.clone(), request.format);
    let other = fetcher.cpu.run(move || format.convert(&scope, &url, fetched)).await;
    matches!(other, Ok(Ok(other)) if other.version.text_digest() == Some(body.version.digest))
}
