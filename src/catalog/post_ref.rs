//! A post together with the site that serves it.

use std::sync::Arc;

use super::resources::post_uri;
use super::served_site::ServedSite;
use crate::content::Body;
use crate::location::without_credentials;
use crate::site::Post;

#[derive(Clone, Copy)]
pub struct PostRef<'a> {
    pub site: &'a Arc<ServedSite>,
    pub post: &'a Arc<Post>,
}

impl PostRef<'_> {
    pub fn id(&self) -> String {
        format!("{}/{}", self.site.namespace(), self.post.slug)
    }

    /// The error is a sentence for the caller.
    pub async fn read(&self) -> Result<Arc<Body>, String> {
        self.site.read_post(self.post).await.map_err(|error| error.about(&self.id()))
    }

    /// The page a person would open, else the `pdc://` URI.
    pub fn url(&self) -> String {
        match self.post.url.clone() {
            Some(url) => without_credentials(url).into(),
            None => post_uri(self.site.namespace(), &self.post.slug),
        }
    }
}
