//! Finds the file that an include names, and reads it if the site's readers may see it. Everything here blocks.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::files::{Files, folders_of, name_of};
use super::generator::Generators;
use super::gitignore::Gitignores;
use super::publication::Publication;
use super::walk::{stem, url_of};
use crate::convert::markdown_file::front_matter::Note;
use crate::convert::markdown_file::includes::Syntax;
use crate::convert::markdown_file::value::Value;
use crate::site::{Format, Skip, picture_type};

const MKDOCS_CONFIGS: [&str; 2] = ["mkdocs.yml", "mkdocs.yaml"];
/// What looks like front matter in these is their data.
const DATA_EXTENSIONS: [&str; 4] = [".json", ".yaml", ".yml", ".toml"];

/// The files of one site that its posts may include.
pub struct Includable<'a, 'p> {
    files: &'a Files<'a>,
    generators: &'p Generators,
    publication: &'p mut Publication<'a>,
    /// These hold for files other than posts even with `unpublished`.
    gitignores: Gitignores<'a>,
    /// Folders of templates and build output.
    machinery: Vec<String>,
    /// The file of each post, of any format, and whether its text is served.
    posts: HashMap<String, bool>,
    /// The Markdown files, by the comparable form of the name less its extension.
    by_name: HashMap<String, Vec<&'a str>>,
    /// The settings of the MkDocs project in each folder.
    mkdocs: HashMap<String, Value>,
}

impl<'a, 'p> Includable<'a, 'p> {
    pub fn new(
        files: &'a Files<'a>,
        generators: &'p Generators,
        publication: &'p mut Publication<'a>,
        notes: &'a [String],
        posts: HashMap<String, bool>,
    ) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in notes {
            by_name.entry(comparable(stem(name_of(path)))).or_default().push(path.as_str());
        }
        Self {
            files,
            generators,
            publication,
            gitignores: Gitignores::new(files),
            machinery: generators.machinery(),
            posts,
            by_name,
            mkdocs: HashMap::new(),
        }
    }

    /// The path that `written` means in the file at `from`.
    pub fn locate(&mut self, syntax: Syntax, written: &str, from: &str) -> Option<String> {
        let beside = folders_of(from).next().unwrap_or_default();
        let folders = match syntax {
            Syntax::Embed if written.is_empty() => return Some(from.into()),
            Syntax::Embed => return self.note_named(written, beside),
            Syntax::MdBook => vec![beside.to_owned()],
            Syntax::Plugin if written.starts_with('.') => vec![beside.to_owned()],
            Syntax::Plugin => {
                let (top, settings) = self.mkdocs_around(from)?;
                vec![
                    format!("{top}{}/", settings.text_of(&["docs_dir"]).unwrap_or("docs")),
                    beside.to_owned(),
                ]
            }
            Syntax::Snippet => {
                let (top, settings) = self.mkdocs_around(from)?;
                snippet_folders(settings).iter().map(|folder| format!("{top}{folder}/")).collect()
            }
        };
        let paths = folders.iter().filter_map(|folder| joined(folder, written));
        paths.into_iter().find_map(|path| self.as_spelled_on_disk(&path))
    }

    /// A file's whole text, unless it or the file that it is a link to is kept from readers.
    pub fn read(&mut self, path: &str) -> Option<String> {
        let real = self.files.real_path(path)?;
        // Under another extension, a note would keep its front matter and comments.
        if !self.is_open(path) || !self.is_open(&real) || (is_markdown(&real) && !is_markdown(path)) {
            return None;
        }
        let text = self.files.post(path).ok()?;
        let mut note = Note::parse(&text);
        note.access.draft &= !self.files.scope.source().unpublished;
        (self.is_published(path, &note) && self.is_published(&real, &note)).then_some(text)
    }

    /// What can be told without reading the file.
    pub fn is_open(&mut self, path: &str) -> bool {
        let format = Format::of_path(path);
        match (self.posts.get(path), format) {
            (Some(false), _) => return false,
            (Some(true), Some(Format::Md)) => return true,
            // Markdown that is no post was left out. Only its converter knows what a notebook says of itself.
            (None, Some(format)) if format == Format::Md || !format.is_typed() => return false,
            _ => {}
        }
        let scope = self.files.scope;
        // What lies above a repository's `dir` is not the site's.
        let Some(inner) = path.strip_prefix(&scope.source().served_prefix()) else { return false };
        // `exclude` hides a document whether or not its format is chosen.
        url_of(scope, path).is_some_and(|url| !scope.is_excluded(&url))
            && scope.source().filter.as_ref().is_none_or(|filter| !filter.excludes_file(inner))
            && !path.split('/').any(|name| name.starts_with('.'))
            && !folders_of(path)
                .any(|folder| self.machinery.iter().any(|it| it == folder.trim_end_matches('/')))
            && matches!(self.gitignores.ignore(path), Ok(false))
            && match self.publication.leaves_out_path(path) {
                // A picture is never a page, and is published all the same.
                Ok(Some(Skip::NotAPage)) => picture_type(path).is_some(),
                outcome => matches!(outcome, Ok(None)),
            }
    }

    /// Front matter has the same say as in a post, whether or not the site reads files of this format.
    fn is_published(&mut self, path: &str, note: &Note<'_>) -> bool {
        let is_data = DATA_EXTENSIONS.iter().any(|extension| path.to_lowercase().ends_with(extension));
        !note.access.locked
            && !self.generators.encrypt(note)
            && (is_data || self.publication.leaves_out(path, note, &mut Vec::new()).is_none())
    }

    /// As Obsidian has it: a path from the top, then one from the note's folder, then the shortest that ends so.
    fn note_named(&self, written: &str, beside: &str) -> Option<String> {
        let wanted = comparable(if is_markdown(written) { stem(written) } else { written });
        let wanted = wanted.trim_start_matches('/');
        let (relative, ending) = (joined(&comparable(beside), wanted), format!("/{wanted}"));
        let ranked = self.by_name.get(name_of(wanted))?.iter().filter_map(|path| {
            let name = comparable(stem(path));
            let fits = [name == wanted, Some(&name) == relative.as_ref(), name.ends_with(&ending)];
            Some((fits.iter().position(|fits| *fits)?, path.len(), *path))
        });
        ranked.min().map(|(.., path)| path.into())
    }

    /// macOS saves names decomposed, and keyboards type them composed.
    fn as_spelled_on_disk(&self, path: &str) -> Option<String> {
        path.split('/').try_fold(String::new(), |folder, name| {
            let forms = [name.to_owned(), name.nfc().collect(), name.nfd().collect()];
            let mut paths = forms
                .into_iter()
                .map(|name| if folder.is_empty() { name } else { format!("{folder}/{name}") });
            paths.find(|path| self.files.has(path))
        })
    }

    fn mkdocs_around<'f>(&mut self, path: &'f str) -> Option<(&'f str, &Value)> {
        let top = folder_with(self.files, path, &MKDOCS_CONFIGS)?;
        if !self.mkdocs.contains_key(top) {
            let config = self.files.first_config(&MKDOCS_CONFIGS.map(|name| format!("{top}{name}")));
            self.mkdocs.insert(top.into(), config.ok()??.settings);
        }
        Some((top, self.mkdocs.get(top)?))
    }
}

/// Whether the file at `path` is in a project that follows this syntax. Elsewhere it is text like any other.
pub fn is_used(files: &Files<'_>, path: &str, syntax: Syntax, shows_comments: bool) -> bool {
    match syntax {
        Syntax::MdBook => folder_with(files, path, &["book.toml", "SUMMARY.md"]).is_some(),
        Syntax::Snippet | Syntax::Plugin => folder_with(files, path, &MKDOCS_CONFIGS).is_some(),
        Syntax::Embed => !shows_comments,
    }
}

pub fn is_markdown(path: &str) -> bool {
    let extension = name_of(path).rsplit_once('.').map_or("", |(_, extension)| extension);
    ["md", "markdown", "mdx", "mdown", "mkd"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn folder_with<'f>(files: &Files<'_>, path: &'f str, names: &[&str]) -> Option<&'f str> {
    folders_of(path).find(|folder| names.iter().any(|name| files.has(&format!("{folder}{name}"))))
}

/// The `base_path` of the snippets extension, and its default.
fn snippet_folders(settings: &Value) -> Vec<&str> {
    let extension = settings.each("markdown_extensions").iter().find_map(|it| it.get("pymdownx.snippets"));
    let named = extension.into_iter().flat_map(|it| it.each("base_path")).filter_map(Value::text);
    let named = named.map(|folder| match folder {
        "$docs_dir" => settings.text_of(&["docs_dir"]).unwrap_or("docs"),
        folder => folder,
    });
    named.chain(["."]).collect()
}

/// `None` if that leaves the site.
pub fn joined(folder: &str, written: &str) -> Option<String> {
    if written.starts_with('/') || written.contains(':') {
        return None;
    }
    let mut names = Vec::new();
    for name in folder.split('/').chain(written.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => names.pop().map(drop)?,
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

pub fn comparable(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}
