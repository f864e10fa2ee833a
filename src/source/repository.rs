//! What a repository says of its posts besides their text: when each changed, and where its host shows it.

use std::sync::Arc;

use crate::config::Repository;
use crate::site::Site;
use crate::upstream::git::Checkout;

/// Fills in only what a post, its generator and the config have left open.
pub fn complete(site: &mut Site, repository: &Repository, checkout: &Checkout) {
    for post in &mut site.posts {
        let Some(path) = post.body.file().and_then(|url| repository.path_of(&url)) else { continue };
        let post = Arc::make_mut(post);
        post.updated = post.updated.or_else(|| checkout.revision.date_of(&path));
        post.date = post.date.or(post.updated);
        // A locked post's file holds its text and its password.
        if post.url.is_none() && !post.encrypted {
            post.url = repository.web_page_of(&checkout.reference, &path);
        }
    }
    if checkout.has_submodules {
        site.warnings.push("the repository's submodules are not read; give each a site of its own".into());
    }
}
