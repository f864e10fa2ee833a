//! A site's listing, ready to be served.

use std::sync::Arc;

use jiff::Timestamp;

use crate::config::{SiteConfig, Source};
use crate::content::BodyVersions;
use crate::content::store::DocumentState;
use crate::site::{Document, Post, Prompt, Site};
use crate::source::Listing;
use crate::upstream::Scope;

/// What a site lists, corrected by what its bodies showed: dead links, encrypted posts and prompts' arguments.
/// It is the same for every config; `include` and `exclude` are applied later.
#[derive(Debug, Clone)]
pub struct ResolvedListing {
    pub site: Arc<Site>,
    pub scope: Scope,
    /// Why its kind was chosen.
    pub reason: String,
    /// Files fetched before this may predate the listing.
    pub listed_at: Timestamp,
    /// Less the dead ones, and with those marked that turned out to be encrypted.
    pub posts: Vec<Arc<Post>>,
    pub prompts: Vec<Prompt>,
    pub is_crawled: bool,
}

impl ResolvedListing {
    /// With nothing corrected yet.
    pub fn as_listed(source: &Arc<Source>, listing: &Listing, listed_at: Timestamp) -> Arc<Self> {
        let site = listing.site.clone();
        let (scope, reason) = (Scope::of_site(source.clone(), &site), listing.reason.clone());
        Arc::new(Self {
            scope,
            reason,
            listed_at,
            posts: site.posts.clone(),
            prompts: Vec::new(),
            is_crawled: listing.is_crawled(),
            site,
        })
    }

    pub fn language<'a>(&'a self, config: &'a SiteConfig) -> Option<&'a str> {
        config.language.as_deref().or(self.site.language.as_deref())
    }

    /// Whether only its body can tell if the post is a prompt, and with which arguments.
    pub fn may_be_prompt(&self, post: &Post) -> bool {
        let name = post.slug.as_str().rsplit('/').next().unwrap_or_default();
        let is_marked = post.slug.as_str().starts_with("prompt-")
            || name.starts_with("prompt-")
            || post.prompt_args.is_some();
        is_marked && self.site.manifest.is_none() && !post.encrypted
    }

    /// Whether the post is a link to nothing, and so no post.
    pub fn is_dead(&self, post: &Post, versions: &BodyVersions) -> bool {
        let is_missing = |document: &Document| versions.state_of(document) == Some(DocumentState::Missing);
        !self.site.kind.traits().keeps_dead_posts
            && (is_missing(&post.body) || self.page_to_watch(post).as_ref().is_some_and(is_missing))
    }

    /// An entry that aged off its feed lives as long as its page, although its text came with the feed.
    pub fn page_to_watch(&self, post: &Post) -> Option<Document> {
        let page = post.url.as_ref().filter(|_| post.aged_off && post.body.url().is_none())?;
        self.scope.locate(page).as_ref().map(Document::at)
    }
}
