//! Reads a feed's post during its site's first load, before the worker has chosen between page and summary.

use std::sync::Arc;
use std::time::Duration;

use super::listing::ResolvedListing;
use crate::content::{Body, BodyRequest, ReadError};
use crate::site::{Document, Post};

/// How long another post's page may hold up the answer.
const NEIGHBOUR_WAIT: Duration = Duration::from_secs(1);

/// The summary if the page fails or is another post's too. The worker shares both fetches.
pub async fn page_or_summary<F: Future<Output = Result<Arc<Body>, ReadError>>>(
    listing: &ResolvedListing,
    post: &Post,
    summary: Document,
    read: impl Fn(BodyRequest) -> F,
) -> Result<Arc<Body>, ReadError> {
    let request = |post: &Post| BodyRequest::post(post, listing.site.kind);
    let page = read(request(post)).await;
    let is_own = match &page {
        Ok(page) => {
            match listing.posts.iter().find(|other| other.summary.is_some() && other.title != post.title) {
                Some(other) => {
                    let other = tokio::time::timeout(NEIGHBOUR_WAIT, read(request(other))).await;
                    !matches!(other, Ok(Ok(other)) if other.content == page.content)
                }
                None => true,
            }
        }
        Err(error) => matches!(error, ReadError::Missing | ReadError::Encrypted),
    };
    if is_own { page } else { read(BodyRequest { document: summary, ..request(post) }).await.or(page) }
}
