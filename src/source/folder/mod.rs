//! A folder of Markdown files: a generator's source tree, a docs folder or a vault of notes.
//!
//! The listing holds no bodies. Each is read as a document of its own, so an unchanged one is never stored twice.

mod files;
mod generator;
mod gitignore;
mod publication;
mod settings;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use url::Url;

use crate::convert::markdown_file::front_matter::{Note, Restrictions};
use crate::convert::markdown_file::{COMMENTS_HIDDEN, COMMENTS_SHOWN, comments};
use crate::site::{Document, ENCRYPTED_MARKER, Kind, Post, PostDate, Site, Skip, Slug};
use crate::source::error::SourceError;
use crate::source::listing::{Inline, Loaded};
use crate::source::reader::SiteReader;
use crate::upstream::{self, Scope};
use crate::{limits, location};
use files::{Files, folders_of};
use generator::Generators;
use publication::Publication;

pub(super) async fn load(reader: &mut SiteReader) -> Result<Loaded, SourceError> {
    let scope = reader.scope.clone();
    let site = reader.fetcher.cpu.run(move || scan(&scope, Timestamp::now())).await??;
    let reason = format!("the folder holds {} Markdown posts", site.posts.len());
    Ok(Loaded { site, inline: Inline::new(), reason })
}

fn scan(scope: &Scope, now: Timestamp) -> Result<Site, SourceError> {
    let outage = |error| SourceError::Fetch { file: "the folder".into(), error };
    let root = upstream::root(scope).map_err(outage)?;
    let (files, mut warnings) = (Files { scope, root: &root }, Vec::new());
    let generators = Generators::detect(&files, &mut warnings)?;
    let found = walk::markdown_files(scope, &root, &generators.machinery()).map_err(outage)?;
    let mut publication = Publication::new(&files, &generators, &found.files, now, &mut warnings)?;
    for (path, problem) in &found.problems {
        if publication.leaves_out_path(path)?.is_none() {
            warnings.push(format!("{path}: {problem}"));
        }
    }

    let setting = |keys| generators.setting(keys).unwrap_or_default().to_owned();
    let mut site = Site {
        title: setting(&["title", "site_name"]),
        description: setting(&["description", "site_description"]),
        warnings,
        ..Site::new(Kind::Markdown)
    };
    // Those that are left out keep their slugs, so that no post's id depends on what else is published.
    for (path, slug) in found.files.iter().zip(slugs(&found.files)) {
        let is_in_vault = || folders_of(path).any(|folder| files.has(&format!("{folder}.obsidian")));
        let shows_comments = generators.are_present() && !is_in_vault();
        let mut file =
            PostFile { scope, generators: &generators, path, shows_comments, warnings: Vec::new() };
        let post = match publication.leaves_out_path(path)? {
            Some(reason) => Err(reason),
            None => file.post(slug, &files, &mut publication),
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
    site.changes_at = publication.changes_at;
    Ok(site)
}

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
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

/// One file on its way to becoming a post.
struct PostFile<'a> {
    scope: &'a Scope,
    generators: &'a Generators,
    path: &'a str,
    /// A generator publishes `%%` as it is typed.
    shows_comments: bool,
    warnings: Vec<String>,
}

impl PostFile<'_> {
    fn post(
        &mut self,
        slug: &str,
        files: &Files<'_>,
        publication: &mut Publication<'_>,
    ) -> Result<Post, Skip> {
        let named = Slug::new(slug).zip(walk::url_of(self.scope, self.path));
        let read = named
            .ok_or("its name cannot be a slug".to_owned())
            .and_then(|named| Ok((named, files.post(self.path)?)));
        let ((slug, mut url), text) = read.map_err(|problem| {
            self.warnings.push(problem);
            Skip::Unreadable
        })?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            self.warnings.push("some of its characters could not be read; save it as UTF-8".into());
        }
        let mut note = Note::parse(&text);
        note.access.draft &= !self.scope.source().unpublished;
        if note.malformed {
            let outcome = match note.access {
                Restrictions { draft: true, .. } => "may mark a draft, so it is left out",
                Restrictions { locked: true, .. } => "may set a password, so it is locked",
                _ => "was read key by key",
            };
            self.warnings.push(format!("its front matter is malformed and {outcome}"));
        }
        if let Some(reason) = publication.leaves_out(self.path, &note, &mut self.warnings) {
            return Err(reason);
        }

        let body =
            note.body().filter(|body| body.trim() != ENCRYPTED_MARKER && !self.generators.encrypt(&note));
        if body.is_some_and(|body| body.contains(comments::MARK)) {
            url.set_fragment(Some(if self.shows_comments { COMMENTS_SHOWN } else { COMMENTS_HIDDEN }));
        }
        let body = body.map(|body| self.shown(body));
        let name = slug.as_str().rsplit('/').next().unwrap_or_default();
        let title = note.fields.text_of(&["title"]).map(|title| self.shown(title));
        let title = title.or_else(|| first_heading(body.as_ref()?)).unwrap_or_else(|| name.into());
        let date = self.date(&note).or_else(|| PostDate::parse(name.get(..10)?));
        // The other keys tend to hold a piece of the body.
        let summaries: &[_] =
            if body.is_some() { &["description", "summary", "excerpt"] } else { &["description"] };
        Ok(Post {
            description: self.shown(note.fields.text_of(summaries).unwrap_or_default()),
            date,
            categories: note.labels(["categories", "category"]),
            tags: note.labels(["tags", "tag"]),
            url: self.page_url(&note, date),
            encrypted: body.is_none(),
            prompt_args: body.and_then(|_| note.prompt_args()),
            ..Post::new(slug, title, Document::from_key(url.as_str()))
        })
    }

    fn shown(&mut self, text: &str) -> String {
        if self.shows_comments {
            return text.into();
        }
        let removed = comments::remove(text);
        if removed.is_cut_short {
            self.warnings.push("a %% comment is never closed, so all that follows it is left out".into());
        }
        removed.text
    }

    fn date(&mut self, note: &Note<'_>) -> Option<PostDate> {
        let others = ["publishDate", "pubDate", "published", "created", "updated", "lastmod"];
        let date = note.fields.text_of(&["date"]).map(PostDate::parse);
        if date == Some(None) {
            self.warnings.push("its `date` was not understood; write it as 2026-01-31".into());
        }
        date.flatten()
            .or_else(|| others.iter().find_map(|key| PostDate::parse(note.fields.get(key)?.text()?)))
    }

    fn page_url(&self, note: &Note<'_>, date: Option<PostDate>) -> Option<Url> {
        let origin = self.scope.public_base()?;
        // In a clipped note, `url` is where the text came from.
        let own = note.fields.text_of(&["permalink", "url"]).filter(|path| !path.contains(':'));
        let own =
            own.map(|path| location::encode_path(&location::decode(path.trim_start_matches('/'))).into());
        location::join(origin, &own.unwrap_or_else(|| self.generators.page_path(stem(self.path), date)), None)
    }
}

fn first_heading(markdown: &str) -> Option<String> {
    let events = Parser::new_ext(markdown, Options::ENABLE_HEADING_ATTRIBUTES)
        .skip_while(|event| !matches!(event, Event::Start(Tag::Heading { .. })))
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let mut heading = String::new();
    for event in events {
        match event {
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::SoftBreak => heading.push(' '),
            _ => {}
        }
    }
    Some(heading).filter(|heading| !heading.trim().is_empty())
}
