//! A folder of Markdown files: a generator's source tree, a docs folder or a vault of notes.
//!
//! A body is read as a document of its own, so an unchanged one is never stored twice. Only those that include
//! other files come with the listing.

mod above;
mod address;
mod compose;
mod files;
mod generator;
mod gitignore;
mod includable;
mod navigation;
mod post;
mod publication;
mod settings;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::limits;
use crate::site::{Kind, Site};
use crate::source::error::SourceError;
use crate::source::listing::{Inline, Loaded};
use crate::source::reader::SiteReader;
use crate::upstream::{self, Scope};
use address::Addresses;
use files::Files;
use generator::Generators;
use post::PostFile;
use publication::Publication;
use walk::stem;

pub(super) async fn load(reader: &mut SiteReader) -> Result<Loaded, SourceError> {
    let scope = reader.scope.clone();
    let (site, inline) =
        reader.fetcher.cpu.run(move || scan(&above::generator_scope(&scope)?, Timestamp::now())).await??;
    let reason = format!("the folder holds {} Markdown posts", site.posts.len());
    Ok(Loaded { site, inline, reason })
}

fn scan(scope: &Scope, now: Timestamp) -> Result<(Site, Inline), SourceError> {
    let outage = |error| SourceError::Fetch { file: "the folder".into(), error };
    let root = upstream::root(scope).map_err(outage)?;
    let (files, mut warnings) = (Files { scope, root: &root, under: "" }, Vec::new());
    let generators = Generators::detect(&files, &mut warnings)?;
    let mut found = walk::markdown_files(scope, &root, &generators.machinery()).map_err(outage)?;
    let mut publication = Publication::new(&files, &generators, &found.files, now, &mut warnings)?;
    // Of a generator's tree, a repository's `dir` may be only a part.
    let served = scope.source().served_prefix();
    found.files.retain(|path| path.starts_with(&served));
    found.problems.retain(|(path, _)| path.starts_with(&served));
    let inner_paths: Vec<_> = found.files.iter().map(|path| path[served.len()..].to_owned()).collect();
    for (path, problem) in &found.problems {
        if publication.leaves_out_path(path)?.is_none() {
            warnings.push(format!("{path}: {problem}"));
        }
    }

    let mut addresses = Addresses::new(&files, &generators, &found.files, now);
    let setting = |keys| generators.setting(keys).unwrap_or_default().to_owned();
    let mut site = Site {
        title: setting(&["title", "site_name"]),
        description: setting(&["description", "site_description"]),
        warnings,
        ..Site::new(Kind::Markdown)
    };
    let mut unfinished = Vec::new();
    // Those that are left out keep their slugs, so that no post's id depends on what else is published.
    for (path, slug) in found.files.iter().zip(slugs(&inner_paths)) {
        let shows_comments = post::shows_comments(&files, &generators, path);
        let mut file = PostFile {
            scope,
            generators: &generators,
            path,
            shows_comments,
            warnings: Vec::new(),
            unfinished: &mut unfinished,
        };
        let post = match publication.leaves_out_path(path)? {
            Some(reason) => Err(reason),
            None => file.post(slug, &files, &mut publication, &mut addresses),
        };
        match post {
            Ok(post) => site.posts.push(Arc::new(post)),
            Err(reason) => site.skipped.add(reason),
        }
        site.warnings.extend(file.warnings.iter().map(|problem| format!("{path}: {problem}")));
        if site.posts.len() > limits::POSTS_PER_SITE {
            return Err(SourceError::TooManyPosts);
        }
    }
    if found.files.is_empty() {
        site.warnings.push("the folder holds no Markdown files".into());
    }
    addresses.finish(&mut site);
    site.changes_at = publication.changes_at;
    let inline =
        compose::complete(&mut site, unfinished, &found.files, &files, &generators, &mut publication);
    Ok((site, inline))
}

/// Each path less its extension and a last `index`, or as much more of it as tells it from another.
fn slugs(paths: &[String]) -> Vec<&str> {
    let stems: HashSet<_> = paths.iter().map(|path| stem(path)).collect();
    let mut taken = HashSet::new();
    let mut slugs = Vec::new();
    for path in paths {
        let folder = stem(path).strip_suffix("/index").filter(|folder| !stems.contains(folder));
        slugs.push(folder.into_iter().chain([stem(path)]).find(|slug| taken.insert(*slug)).unwrap_or(path));
    }
    slugs
}
