//! Finds a site's post by a name, as a wiki link gives it: its file's name, an alias, or else its title.

use std::collections::HashMap;
use std::sync::Arc;

use crate::markdown::links::folded;
use crate::site::{Format, Post, Slug};

/// Places in a site's posts, by each kind of name in turn.
pub struct Names([HashMap<String, Vec<usize>>; 3]);

impl Names {
    pub fn of(posts: &[Arc<Post>]) -> Self {
        let mut maps: [HashMap<String, Vec<usize>>; 3] = Default::default();
        for (place, post) in posts.iter().enumerate() {
            let mut files: Vec<_> =
                paths(post).map(|path| (0, path.rsplit('/').next().unwrap_or(path))).collect();
            files.dedup();
            let aliases = post.aliases.iter().map(|alias| (1, alias.as_str()));
            for (kind, name) in files.into_iter().chain([(2, post.title.as_str())]).chain(aliases) {
                maps[kind].entry(folded(name)).or_default().push(place);
            }
        }
        Self(maps)
    }

    /// The posts that have the best kind of name that any has. A file's name may come with its last folders.
    pub fn find<'a>(&self, posts: &'a [Arc<Post>], name: &str) -> Vec<&'a Arc<Post>> {
        let name = folded(name);
        let path = name.strip_suffix(".md").unwrap_or(&name).trim_start_matches('/');
        let named = |kind: usize, name: &str| -> Vec<_> {
            self.0[kind].get(name).into_iter().flatten().map(|&place| &posts[place]).collect()
        };
        let mut files = named(0, path.rsplit('/').next().unwrap_or(path));
        files
            .retain(|post| paths(post).any(|own| format!("/{}", folded(own)).ends_with(&format!("/{path}"))));
        [files, named(1, &name), named(2, &name)]
            .into_iter()
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

/// Its slug, and its file's path where that names it too.
fn paths(post: &Post) -> impl Iterator<Item = &str> {
    let others = post.former_slugs.iter().map(Slug::as_str).filter(|path| Format::of_path(path).is_some());
    [post.slug.as_str()].into_iter().chain(others)
}
