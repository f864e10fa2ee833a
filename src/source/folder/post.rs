//! Makes a post of one file of a folder.

use std::sync::Arc;

use super::address::Addresses;
use super::files::Files;
use super::generator::Generators;
use super::includable::is_used;
use super::pictures::UsedPictures;
use super::publication::Publication;
use super::walk;
use crate::convert::markdown_file::front_matter::{Note, Restrictions};
use crate::convert::markdown_file::{COMMENTS_HIDDEN, COMMENTS_SHOWN, comments, includes};
use crate::markdown::{inline_tags, leading_title};
use crate::site::{Document, ENCRYPTED_MARKER, Post, PostDate, Skip, Slug};
use crate::upstream::Scope;

const UPDATED_KEYS: [&str; 4] = ["updated", "lastmod", "modified", "last_modified_at"];

/// A post that asks for other files' text, which has to wait until it is known which of them are served.
pub struct Unfinished<'a> {
    pub path: &'a str,
    pub body: String,
    /// Otherwise an included heading may be its title.
    pub is_titled: bool,
}

/// One file on its way to becoming a post.
pub struct PostFile<'a, 'b> {
    pub scope: &'a Scope,
    pub generators: &'a Generators,
    pub pictures: &'b mut UsedPictures,
    pub path: &'a str,
    /// A generator publishes `%%` as it is typed.
    pub shows_comments: bool,
    pub warnings: Vec<String>,
    pub unfinished: &'b mut Vec<Unfinished<'a>>,
}

impl PostFile<'_, '_> {
    pub fn post(
        &mut self,
        slug: &str,
        files: &Files<'_>,
        publication: &mut Publication<'_>,
        addresses: &mut Addresses<'_>,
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
        let title = title.or_else(|| leading_title(body.as_ref()?));
        if let Some(body) = &body
            && !includes::find(body, |syntax| is_used(files, self.path, syntax, self.shows_comments))
                .is_empty()
        {
            self.unfinished.push(Unfinished {
                path: self.path,
                body: body.clone(),
                is_titled: title.is_some(),
            });
        }
        let title = title.unwrap_or_else(|| name.into());
        let date = date(&note, &mut self.warnings).or_else(|| PostDate::parse(name.get(..10)?));
        // The other keys tend to hold a piece of the body.
        let summaries: &[_] =
            if body.is_some() { &["description", "summary", "excerpt"] } else { &["description"] };
        let address = addresses.of(self.path, &slug, &note);
        let places = address.as_ref().and_then(|_| addresses.heading_ids().places(body.as_ref()?));
        self.pictures.note(self.path, body.as_deref().unwrap_or_default());
        Ok(Post {
            description: self.shown(note.fields.text_of(summaries).unwrap_or_default()),
            date,
            categories: self.labels(&note, ["categories", "category"]),
            tags: self.tags(&note, body.as_deref()),
            updated: updated(&note),
            aliases: self.names(&note, ["aliases", "alias"], body.is_some()),
            keywords: [self.names(&note, ["keywords", "keyword"], body.is_some()), unsaid(name, &title)]
                .concat(),
            url: address,
            places: places.map(Arc::new),
            encrypted: body.is_none(),
            prompt_args: body.and_then(|_| note.prompt_args()),
            ..Post::new(slug, title, Document::from_key(url.as_str()))
        })
    }

    fn labels(&self, note: &Note<'_>, keys: [&str; 2]) -> Vec<String> {
        if self.generators.has_jekyll() { note.spaced_labels(keys) } else { note.labels(keys) }
    }

    fn tags(&self, note: &Note<'_>, body: Option<&str>) -> Vec<String> {
        let mut tags = self.labels(note, ["tags", "tag"]);
        // To a generator, `#word` is text like any other.
        let body = body.filter(|body| !self.shows_comments && body.contains('#'));
        tags.extend(body.into_iter().flat_map(inline_tags).map(str::to_owned));
        tags
    }

    /// Those of a locked post are not shown. Hugo's `aliases` are former addresses, and not names.
    fn names(&mut self, note: &Note<'_>, keys: [&str; 2], is_open: bool) -> Vec<String> {
        let names = note.labels(keys).into_iter().filter(|name| is_open && !name.starts_with(['/', '.']));
        names.map(|name| self.shown(&name)).collect()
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
}

pub fn date(note: &Note<'_>, warnings: &mut Vec<String>) -> Option<PostDate> {
    let others = ["publishDate", "pubDate", "published", "created", "updated", "lastmod"];
    let date = note.fields.text_of(&["date"]).map(PostDate::parse);
    if date == Some(None) {
        warnings.push("its `date` was not understood; write it as 2026-01-31".into());
    }
    date.flatten().or_else(|| others.iter().find_map(|key| PostDate::parse(note.fields.get(key)?.text()?)))
}

pub fn updated(note: &Note<'_>) -> Option<PostDate> {
    UPDATED_KEYS.iter().find_map(|key| PostDate::parse(note.fields.get(key)?.text()?))
}

/// Whether a generator publishes the file at `path`, and it is in no vault.
pub fn shows_comments(files: &Files<'_>, generators: &Generators, path: &str) -> bool {
    generators.are_present() && files.vault_around(path).is_none()
}

/// A file's name, unless its title has all the same words.
fn unsaid(name: &str, title: &str) -> Vec<String> {
    let words = |text: &str| -> Vec<_> {
        text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect()
    };
    let said = words(title);
    let is_said = words(name).iter().all(|word| word.is_empty() || said.contains(word));
    if is_said { Vec::new() } else { vec![name.replace('_', " ")] }
}
