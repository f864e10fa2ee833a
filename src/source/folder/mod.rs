//! A folder of Markdown files: a generator's source tree, a docs folder or a vault of notes.
//!
//! A body is read as a document of its own, so an unchanged one is never stored twice. Only those that include
//! other files come with the listing.

mod above;
mod address;
mod compose;
mod document;
mod files;
mod generator;
mod gitignore;
mod includable;
mod navigation;
mod pictures;
mod post;
mod publication;
mod settings;
#[cfg(test)]
mod tests;
mod walk;
mod withheld;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Source;
use crate::limits;
use crate::site::{Conversion, Format, Kind, LLMS_TXT, PDC_INDEX, Site, Skip};
use crate::source::error::SourceError;
use crate::source::listing::{Inline, Loaded};
use crate::source::pages;
use crate::source::reader::SiteReader;
use crate::upstream::{self, Scope};
use address::Addresses;
use document::Documents;
use files::Files;
use generator::Generators;
use includable::Includable;
use pictures::UsedPictures;
use post::PostFile;
use publication::Publication;
use walk::stem;
use withheld::Withheld;

pub(super) async fn load(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let scope = reader.scope.clone();
    let known = previous.map(|site| site.conversions.clone()).unwrap_or_default();
    let (site, inline) = reader
        .fetcher
        .cpu
        .run(move || scan(&above::generator_scope(&scope)?, Timestamp::now(), &known))
        .await??;
    let posts = if site.conversions.is_empty() { "Markdown posts" } else { "posts" };
    let reason = format!("the folder holds {} {posts}", site.posts.len());
    Ok(Loaded { site, inline, reason })
}

/// The formats of the documents that a folder has and does not read. None if it is a built site. It blocks.
pub fn unchosen_formats(source: Arc<Source>) -> Option<Vec<Format>> {
    let scope = Scope::new(source);
    let root = upstream::root(&scope).ok()?;
    let files = Files { scope: &scope, root: &root, under: "" };
    let has_pages = (files.has("index.html") || files.has("sitemap.xml")) && pages::is_built(files.folder()?);
    if has_pages || files.has(PDC_INDEX) || files.has(LLMS_TXT) {
        return None;
    }
    let generators = Generators::detect(&files, &mut Vec::new()).ok()?;
    let mut found = walk::markdown_files(&scope, &root, &generators.machinery()).ok()?;
    withheld::drop_build_output(&files, &mut found, "");
    let mut publication =
        Publication::new(&files, &generators, &found.files, Timestamp::now(), &mut Vec::new()).ok()?;
    Some(document::count_unchosen(&found.unchosen, &generators, &mut publication).into_keys().collect())
}

fn scan(
    scope: &Scope,
    now: Timestamp,
    known: &BTreeMap<String, Conversion>,
) -> Result<(Site, Inline), SourceError> {
    let outage = |error| SourceError::Fetch { file: "the folder".into(), error };
    let root = upstream::root(scope).map_err(outage)?;
    let (files, mut warnings) = (Files { scope, root: &root, under: "" }, Vec::new());
    let generators = Generators::detect(&files, &mut warnings)?;
    let mut found = walk::markdown_files(scope, &root, &generators.machinery()).map_err(outage)?;
    let mut publication = Publication::new(&files, &generators, &found.files, now, &mut warnings)?;
    // Of a generator's tree, a repository's `dir` may be only a part.
    let served = scope.source().served_prefix();
    withheld::drop_build_output(&files, &mut found, &served);
    found.keep_under(&served);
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
    let mut documents = Documents { scope, generators: &generators, known, conversions: BTreeMap::new() };
    let markdown_slugs = slugs(&inner_paths);
    let others = document::with_slugs(&found.documents, &served, &markdown_slugs);
    let mut withheld = Withheld::new(&files, &found);
    let mut pictures = UsedPictures::new(&found);
    // Those that are left out keep their slugs, so that no post's id depends on what else is published.
    for (path, slug) in found.files.iter().zip(markdown_slugs).chain(others) {
        let shows_comments = post::shows_comments(&files, &generators, path);
        let mut file = PostFile {
            scope,
            generators: &generators,
            pictures: &mut pictures,
            path,
            shows_comments,
            warnings: Vec::new(),
            unfinished: &mut unfinished,
        };
        let is_markdown = Format::of_path(path) == Some(Format::Md);
        let post = match publication.leaves_out_path(path)? {
            Some(reason) => Err(reason),
            None if !is_markdown => {
                withheld.check(path, &mut publication, &mut file.warnings).and_then(|()| {
                    documents.post(path, slug, &mut publication, &mut addresses, &mut file.warnings)
                })
            }
            None => file.post(slug, &files, &mut publication, &mut addresses),
        };
        if is_markdown && !post.as_ref().is_ok_and(|post| !post.encrypted) {
            withheld.add(path);
        }
        match post {
            Ok(post) => site.posts.push(Arc::new(post)),
            Err(reason) => site.skipped.add(reason),
        }
        site.warnings.extend(file.warnings.iter().map(|problem| format!("{path}: {problem}")));
        if site.posts.len() > limits::POSTS_PER_SITE {
            return Err(SourceError::TooManyPosts);
        }
    }
    let unchosen = document::count_unchosen(&found.unchosen, &generators, &mut publication);
    (0..unchosen.values().sum::<usize>()).for_each(|_| site.skipped.add(Skip::Format));
    // Whoever wrote `formats` has chosen.
    let has_chosen = scope.source().formats.is_some();
    if !has_chosen && !unchosen.is_empty() {
        site.warnings.insert(0, document::unchosen_warning(&unchosen));
    }
    let heading_ids = addresses.heading_ids();
    addresses.finish(&mut site);
    if found.files.is_empty() && found.documents.is_empty() {
        let files = if has_chosen { "files of its `formats`" } else { "Markdown files" };
        site.warnings.push(format!("the folder holds no {files}"));
    }
    site.conversions = documents.conversions;
    site.changes_at = publication.changes_at;
    let inline = compose::complete(
        &mut site,
        unfinished,
        &found.files,
        &files,
        &generators,
        &mut pictures,
        &mut publication,
    );
    let source = scope.source();
    // A post that a filter hides keeps its pictures to itself, as a draft does.
    for post in site.posts.iter().filter(|post| source.hides(post)) {
        if let Some(path) = post.body.path_under(&source.base) {
            withheld.add(&path);
        }
    }
    let mut includable = Includable::new(&files, &generators, &mut publication, &[], HashMap::new());
    pictures.serve(&mut site, &found, &files, &generators, &mut includable, &withheld);
    let composed: HashMap<_, _> = inline.iter().map(|(body, text)| (body, text)).collect();
    for post in site.posts.iter_mut().filter(|post| post.url.is_some()) {
        if let Some(text) = composed.get(&post.body) {
            Arc::make_mut(post).places = heading_ids.places(text).map(Arc::new);
        }
    }
    // A file is named as `include` and `exclude` would name it.
    for warning in site.warnings.iter_mut().filter(|warning| warning.starts_with(&served)) {
        warning.drain(..served.len());
    }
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
