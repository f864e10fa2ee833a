//! A folder of Markdown files: a generator's source tree, a docs folder or a vault of notes.
//!
//! The listing holds no bodies. Each is read as a document of its own, so an unchanged one is never stored twice.

mod front_matter;
mod generator;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use url::Url;

use super::page::{self, PageError};
use super::{Inline, Loaded, Probe, SourceError};
use crate::site::{Document, ENCRYPTED_MARKER, Kind, Post, PostDate, Site, Slug};
use crate::upstream::{self, Fetched, Scope, SizeLimit};
use crate::{limits, location};
use front_matter::{Access, Note};
use generator::Generator;

pub(super) async fn load(probe: &mut Probe) -> Result<Loaded, SourceError> {
    let scope = probe.scope.clone();
    let site = probe.fetcher.cpu.run(move || scan(&scope)).await??;
    let reason = format!("the folder holds {} Markdown posts", site.posts.len());
    Ok(Loaded { site, inline: Inline::new(), reason })
}

/// What is served for a file. It may have changed since it was listed, so its front matter decides afresh.
pub(super) fn body(file: &Fetched) -> Result<String, PageError> {
    let text = text_of(file)?;
    let note = Note::parse(&text);
    if note.access.draft && !note.access.locked {
        return Err(PageError::Draft);
    }
    Ok(note.body().unwrap_or(ENCRYPTED_MARKER).to_owned())
}

fn text_of(file: &Fetched) -> Result<String, PageError> {
    let text = page::file_text(file, true)?;
    // UTF-16 with no byte-order mark can pass for text, and would hide a `password` from the parser.
    if text.contains('\0') {
        return Err(PageError::NotText);
    }
    Ok(with_line_feeds(&text))
}

/// Whether this Markdown's front matter sets a password, or may.
pub(super) fn is_locked(markdown: &str) -> bool {
    Note::parse(&with_line_feeds(markdown)).access.locked
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn scan(scope: &Scope) -> Result<Site, SourceError> {
    let generator = Generator::detect(scope);
    let found = walk::markdown_files(scope, &generator)
        .map_err(|error| SourceError::Fetch { file: "the folder".into(), error })?;

    let setting = |keys| generator.config.text_of(keys).map(str::to_owned);
    let mut site = Site {
        title: setting(&["title", "site_name"]).unwrap_or_default(),
        description: setting(&["description", "site_description"]).unwrap_or_default(),
        warnings: found.warnings,
        ..Site::new(Kind::Markdown)
    };
    if found.files.is_empty() {
        site.warnings.push("the folder holds no Markdown files".into());
    }
    for (path, slug) in found.files.iter().zip(slugs(&found.files)) {
        let mut file = File { scope, generator: &generator, path, warnings: Vec::new() };
        match file.post(slug) {
            Ok(post) => site.posts.extend(post.map(Arc::new)),
            Err(problem) => file.warnings.push(problem),
        }
        site.warnings.extend(file.warnings.iter().map(|problem| format!("{path}: {problem}")));
        if site.posts.len() > limits::POSTS_PER_SITE {
            return Err(SourceError::TooManyPosts);
        }
    }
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

struct File<'a> {
    scope: &'a Scope,
    generator: &'a Generator,
    path: &'a str,
    warnings: Vec<String>,
}

impl File<'_> {
    /// `None` for a draft.
    fn post(&mut self, slug: &str) -> Result<Option<Post>, String> {
        let (slug, url) =
            Slug::new(slug).zip(walk::url_of(self.scope, self.path)).ok_or("its name cannot be a slug")?;
        let file = upstream::read_file(self.scope, &url, SizeLimit::Page).map_err(|e| e.to_string())?;
        let text =
            text_of(&file).map_err(|_| "it holds NUL or other bytes that are not text; save it as UTF-8")?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            self.warnings.push("some of its characters could not be read; save it as UTF-8".into());
        }
        let note = Note::parse(&text);
        if note.malformed {
            let outcome = match note.access {
                Access { draft: true, .. } => "may mark a draft, so it is left out",
                Access { locked: true, .. } => "may set a password, so it is locked",
                _ => "was read key by key",
            };
            self.warnings.push(format!("its front matter is malformed and {outcome}"));
        }
        if note.access.draft {
            return Ok(None);
        }

        let tags = note.labels(["tags", "tag"]);
        let body =
            note.body().filter(|body| body.trim() != ENCRYPTED_MARKER && !self.generator.encrypts(&tags));
        let name = slug.as_str().rsplit('/').next().unwrap_or_default();
        let title = note.fields.text_of(&["title"]).map(str::to_owned);
        let title = title.or_else(|| first_heading(body?)).unwrap_or_else(|| name.into());
        let date = self.date(&note).or_else(|| PostDate::parse(name.get(..10)?));
        // The other keys tend to hold a piece of the body.
        let summaries: &[_] =
            if body.is_some() { &["description", "summary", "excerpt"] } else { &["description"] };
        Ok(Some(Post {
            description: note.fields.text_of(summaries).unwrap_or_default().into(),
            date,
            categories: note.labels(["categories", "category"]),
            tags,
            url: self.page_url(&note, date),
            encrypted: body.is_none(),
            prompt_args: body.and_then(|_| note.prompt_args()),
            ..Post::new(slug, title, Document::at(&url))
        }))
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
        location::join(origin, &own.unwrap_or_else(|| self.generator.page_path(stem(self.path), date)), None)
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
