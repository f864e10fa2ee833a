//! A site's `include` and `exclude`.

use std::sync::Arc;

use url::Url;

use super::values::Globs;
use crate::location::is_web;
use crate::site::{Format, Post};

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

    /// Whether `exclude` names the file at `path`, which need not be a post.
    pub fn excludes_file(&self, path: &str) -> bool {
        self.exclude.matches(path) || possible_slugs(path).iter().any(|name| self.exclude.matches(name))
    }

    /// Part of a source's id, and so of the cache's format.
    pub(super) fn id(&self) -> Vec<u8> {
        let patterns = (self.include.as_ref().map(Globs::patterns), self.exclude.patterns());
        serde_json::to_vec(&patterns).unwrap_or_default()
    }
}

pub(super) fn admits(include: Option<&Globs>, exclude: &Globs, post: &Post, base: &Url) -> bool {
    let matches = |globs: &Globs, names: &[String]| names.iter().any(|name| globs.matches(name));
    let names = names(post, base);
    include.is_none_or(|include| matches(include, &names))
        && !matches(exclude, &names)
        && !matches(exclude, &other_names(post, base))
}

/// A warning for each pattern that names none of `posts`. They are for the operator alone.
pub(super) fn idle_patterns(
    include: Option<&Globs>,
    exclude: &Globs,
    posts: &[Arc<Post>],
    base: &Url,
) -> Vec<String> {
    let own = || posts.iter().flat_map(|post| names(post, base));
    let others = posts.iter().flat_map(|post| other_names(post, base));
    let included = include.into_iter().flat_map(|include| include.unmatched(own()));
    let excluded = exclude.unmatched(own().chain(others));
    let idle = included.map(|it| ("include", it)).chain(excluded.into_iter().map(|it| ("exclude", it)));
    let example = posts.first().map(|post| format!("; patterns start where slugs do, as in `{}`", post.slug));
    let example = example.unwrap_or_default();
    idle.map(|(key, pattern)| format!("`{pattern}` in `{key}` matches none of its posts{example}")).collect()
}

/// People write globs for files and folders too, so a post's file name and `notes/` cover the slug `notes`.
fn names(post: &Post, base: &Url) -> [String; 3] {
    [post.slug.to_string(), format!("{}/", post.slug), file_name(post, base)]
}

/// A file's slug depends on the files beside it, and a new one of those must not bring it out of `exclude`.
/// These do not count for `include`, where they would serve more than it names.
fn other_names(post: &Post, base: &Url) -> Vec<String> {
    let path = if is_web(base) { None } else { post.body.path_under(base) };
    let path = path.filter(|path| path.starts_with(post.slug.as_str()));
    path.map(|path| possible_slugs(&path)).unwrap_or_default()
}

/// Each also as a folder.
fn possible_slugs(path: &str) -> Vec<String> {
    let stem = path.rsplit_once('.').map(|(stem, _)| stem).filter(|_| Format::of_path(path).is_some());
    let slugs = stem.into_iter().chain(stem.and_then(|stem| stem.strip_suffix("/index")));
    slugs.flat_map(|slug| [slug.to_owned(), format!("{slug}/")]).collect()
}

/// The path that a post's slug was cut from, else the slug as a Markdown file.
fn file_name(post: &Post, base: &Url) -> String {
    let extends_slug = |path: &String| {
        path.strip_prefix(post.slug.as_str()).is_some_and(|rest| rest.starts_with(['.', '/']))
    };
    post.body.path_under(base).filter(extends_slug).unwrap_or_else(|| format!("{}.md", post.slug))
}
