//! A post together with the site that serves it.

use std::sync::Arc;

use url::Url;

use super::resources::post_uri;
use super::served_site::ServedSite;
use crate::content::Body;
use crate::location::{decode, encode_path, without_credentials};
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

    /// [`Self::url`], opened at a section.
    pub fn section_url(&self, anchor: Option<&str>) -> String {
        let url = self.url();
        anchor.map_or_else(
            || url.clone(),
            |anchor| format!("{}#{}", url.split('#').next().unwrap_or(&url), encode_path(anchor)),
        )
    }

    /// The anchor at the end of the `id` by which this post was found, unless that is a part of the post's own name.
    pub fn anchor_in(&self, id: &str) -> Option<String> {
        let anchor = decode(id.trim().rsplit_once('#')?.1);
        let is_own = self.post.url.as_ref().and_then(Url::fragment).is_some_and(|own| decode(own) == anchor)
            || self.post.slug.as_str().ends_with(&format!("#{}", anchor.trim_end_matches(".md")));
        (!is_own && !anchor.is_empty()).then(|| anchor.into_owned())
    }

    /// The page a person would open, else the `pdc://` URI.
    pub fn url(&self) -> String {
        match self.post.url.clone() {
            Some(url) => without_credentials(url).into(),
            None => post_uri(self.site.namespace(), &self.post.slug),
        }
    }
}
