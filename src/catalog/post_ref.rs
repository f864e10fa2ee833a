//! A post together with the site that serves it.

use std::ops::Range;
use std::sync::Arc;

use url::Url;

use super::resources::post_uri;
use super::served_site::ServedSite;
use crate::content::Body;
use crate::location::{decode, encode_path, without_credentials};
use crate::markdown::{Section, find_section};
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

    /// [`Self::url`], opened at a section if it can be.
    pub fn section_url(&self, anchor: Option<&str>) -> String {
        let url = self.url();
        match anchor.and_then(|anchor| self.fragment_of(anchor)) {
            Some(fragment) => format!("{}#{fragment}", url.split('#').next().unwrap_or(&url)),
            None => url,
        }
    }

    fn fragment_of(&self, anchor: &str) -> Option<String> {
        match self.post.places.as_ref().and_then(|places| places.sections.get(anchor)) {
            Some(Some(fragment)) => Some(fragment.clone()),
            // A `pdc://` URI is opened by `fetch`, which knows every anchor.
            Some(None) if self.post.url.is_some() => None,
            _ => Some(encode_path(anchor).into()),
        }
    }

    /// The bytes of its text that an anchor, a heading or a PDF's `page=2` stands for.
    pub fn part(&self, sections: &[Section], wanted: &str) -> Option<Range<usize>> {
        let headings = || sections.iter().map(|section| section.range.start).collect::<Vec<_>>();
        let page = self.post.places.as_ref().and_then(|places| places.page(wanted, &headings()));
        page.or_else(|| Some(find_section(sections, wanted)?.range.clone()))
    }

    /// The anchor of the section that its page opens at `fragment`, where the two differ.
    pub fn anchor_at(&self, fragment: &str) -> Option<String> {
        let mut sections =
            self.post.places.as_ref().filter(|places| places.page_starts.is_empty())?.sections.iter();
        sections
            .find(|(_, own)| own.as_ref().is_some_and(|own| decode(own) == fragment))
            .map(|(anchor, _)| anchor.clone())
    }

    /// The anchor at the end of the `id` by which this post was found, unless that is a part of the post's own name.
    pub fn anchor_in(&self, id: &str) -> Option<String> {
        let anchor = decode(id.trim().rsplit_once('#')?.1);
        // After an id or a URI, an anchor is the gateway's own.
        let on_page = self.anchor_at(&anchor).filter(|_| id.trim().starts_with("http") && id.contains("://"));
        (!self.is_named_by(&anchor) && !anchor.is_empty())
            .then(|| on_page.unwrap_or_else(|| anchor.into_owned()))
    }

    /// Whether `fragment` tells it from other posts on the same page, rather than naming a section.
    pub fn is_named_by(&self, fragment: &str) -> bool {
        self.post.url.as_ref().and_then(Url::fragment).is_some_and(|own| decode(own) == fragment)
            || self.post.slug.as_str().ends_with(&format!("#{}", fragment.trim_end_matches(".md")))
    }

    /// The page a person would open, else the `pdc://` URI.
    pub fn url(&self) -> String {
        match self.post.url.clone() {
            Some(url) => without_credentials(url).into(),
            None => post_uri(self.site.namespace(), &self.post.slug),
        }
    }
}
