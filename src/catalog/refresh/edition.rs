//! Corrects a listing by what its bodies showed: dead links, encrypted posts, prompts' arguments.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::holdings::{Holdings, page_to_watch};
use crate::catalog::member::Edition;
use crate::config::Source;
use crate::prompt;
use crate::site::{Content, Document, Kind, Post, Prompt, PromptArgument, Site};
use crate::source::Listing;
use crate::upstream::Scope;
use crate::upstream::store::{DocumentState, Shelf};

const MAX_ARGUMENTS: usize = 32;

/// An edition that takes the listing at its word.
pub fn as_listed(source: &Arc<Source>, listing: &Listing, listed_at: Timestamp) -> Arc<Edition> {
    let site = listing.site.clone();
    Arc::new(Edition {
        scope: Scope::of_site(source.clone(), &site),
        reason: listing.reason.clone(),
        listed_at,
        posts: site.posts.clone(),
        prompts: Vec::new(),
        site,
    })
}

/// Whether only its body can tell if the post is a prompt, and with which arguments.
pub fn may_be_prompt(site: &Site, post: &Post) -> bool {
    let name = post.slug.as_str().rsplit('/').next().unwrap_or_default();
    let is_marked = post.slug.as_str().starts_with("prompt-")
        || name.starts_with("prompt-")
        || post.prompt_args.is_some();
    is_marked && site.manifest.is_none() && !post.encrypted
}

/// PDC's index has the last word on its posts; elsewhere a link to nothing is no post.
pub fn is_dead(edition: &Edition, holdings: &Holdings, post: &Post) -> bool {
    let is_missing = |document: &Document| holdings.state_of(document) == Some(DocumentState::Missing);
    edition.site.kind != Kind::Pdc
        && (is_missing(&post.body) || page_to_watch(edition, post).as_ref().is_some_and(is_missing))
}

#[derive(Default)]
pub struct Editor {
    /// The placeholders in each body's prompt, by the body's digest; `None` where it has no prompt.
    placeholders: HashMap<u64, Option<Vec<String>>>,
}

impl Editor {
    /// The same `edition` if nothing needs correcting.
    pub async fn corrected(
        &mut self,
        edition: &Arc<Edition>,
        holdings: &Holdings,
        shelf: &Shelf,
    ) -> Arc<Edition> {
        let living = edition.site.posts.iter().filter(|post| !is_dead(edition, holdings, post));
        let posts: Vec<_> = living
            .map(|post| match holdings.state_of(&post.body) {
                Some(DocumentState::Encrypted) => Arc::new(Post { encrypted: true, ..(**post).clone() }),
                _ => post.clone(),
            })
            .collect();
        let prompts = match &edition.site.manifest {
            Some(manifest) => manifest.prompts.clone(),
            None => self.prompts(&edition.site, &posts, holdings, shelf).await,
        };
        if posts == edition.posts && prompts == edition.prompts {
            return edition.clone();
        }
        let Edition { site, scope, reason, listed_at, .. } = &**edition;
        Arc::new(Edition {
            site: site.clone(),
            scope: scope.clone(),
            reason: reason.clone(),
            listed_at: *listed_at,
            posts,
            prompts,
        })
    }

    async fn prompts(
        &mut self,
        site: &Site,
        posts: &[Arc<Post>],
        holdings: &Holdings,
        shelf: &Shelf,
    ) -> Vec<Prompt> {
        let mut known = std::mem::take(&mut self.placeholders);
        let mut prompts = Vec::new();
        for post in posts.iter().filter(|post| may_be_prompt(site, post)) {
            let mut names = Some(Vec::new());
            if let Some(held) = holdings.held().get(&post.body) {
                names = match known.remove(&held.digest) {
                    Some(names) => names,
                    None => placeholders(shelf, &post.body).await,
                };
                self.placeholders.insert(held.digest, names.clone());
            }
            let Some(names) = names else { continue };
            let optional = |name| PromptArgument { name, description: String::new(), required: false };
            prompts.push(Prompt {
                slug: post.slug.clone(),
                title: post.title.clone(),
                description: post.description.clone(),
                arguments: post
                    .prompt_args
                    .clone()
                    .unwrap_or_else(|| names.into_iter().map(optional).collect()),
            });
        }
        prompts
    }
}

async fn placeholders(shelf: &Shelf, document: &Document) -> Option<Vec<String>> {
    let content = shelf.record(document).await?.content?;
    let Content::Text(text) = &*content else { return None };
    Some(prompt::argument_names(prompt::block(text)?, MAX_ARGUMENTS))
}
