//! A site's `include` and `exclude`.

use url::Url;

use super::values::Globs;
use crate::site::Post;

/// Chooses among a site's posts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PostFilter {
    pub include: Option<Globs>,
    pub exclude: Globs,
}

impl PostFilter {
    /// `base` is that of the post's site.
    pub fn admits(&self, post: &Post, base: &Url) -> bool {
        admits(self.include.as_ref(), &self.exclude, post, base)
    }

    /// Part of a source's id, and so of the cache's format.
    pub(super) fn id(&self) -> Vec<u8> {
        let patterns = (self.include.as_ref().map(Globs::patterns), self.exclude.patterns());
        serde_json::to_vec(&patterns).unwrap_or_default()
    }
}

/// People write globs for files and folders too, so a post's file name and `notes/` cover the slug `notes`.
pub(super) fn admits(include: Option<&Globs>, exclude: &Globs, post: &Post, base: &Url) -> bool {
    let names = [post.slug.to_string(), format!("{}/", post.slug), file_name(post, base)];
    let matches = |globs: &Globs| names.iter().any(|name| globs.matches(name));
    include.is_none_or(matches) && !matches(exclude)
}

/// The path that a post's slug was cut from, else the slug as a Markdown file.
fn file_name(post: &Post, base: &Url) -> String {
    let extends_slug = |path: &String| {
        path.strip_prefix(post.slug.as_str()).is_some_and(|rest| rest.starts_with(['.', '/']))
    };
    post.body.path_under(base).filter(extends_slug).unwrap_or_else(|| format!("{}.md", post.slug))
}
