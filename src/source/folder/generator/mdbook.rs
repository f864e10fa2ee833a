//! mdBook: the chapters that `SUMMARY.md` lists are its pages, and its table of contents.

use std::collections::HashSet;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::pages::{Chapter, PageFile, PagePath, Pages, Unknown, split, with_base};
use super::rules::{Generator, Tree, prefix};
use crate::convert::markdown_file::value::Value;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files, undecided};

pub const GENERATOR: Generator = Generator {
    find,
    content: ("src", "src"),
    machinery: &["book"],
    output: "build-dir",
    rules: None,
    pages,
};

const MAX_DEPTH: usize = 16;

fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    Ok(files.first_config(&["book.toml"])?.map(|ConfigFile { file, settings }| {
        // Where the others keep a title and their folders.
        let [book, build] = ["book", "build"].map(|table| settings.get(table).cloned().unwrap_or_default());
        ConfigFile { file, settings: settings.overlaid(book).overlaid(build) }
    }))
}

struct Book {
    settings: Value,
    content: String,
    chapters: Vec<Chapter>,
    listed: HashSet<String>,
}

fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    let file = format!("{}SUMMARY.md", tree.content);
    let summary = tree.files.post(&file).map_err(|problem| undecided(&file, problem))?;
    let entries = entries(&summary, &tree.content);
    let listed = entries.iter().filter_map(|(_, chapter)| chapter.path.clone()).collect();
    let mut chapters: Vec<Chapter> = Vec::new();
    for (depth, chapter) in entries {
        let mut level = &mut chapters;
        for _ in 0..depth.min(MAX_DEPTH) {
            let Some(last) = level.len().checked_sub(1) else { break };
            level = &mut level[last].children;
        }
        level.push(chapter);
    }
    Ok(Box::new(Book { settings: tree.settings().clone(), content: tree.content.clone(), chapters, listed }))
}

/// Each link and part title, with how deep it lies. A heading that comes first is the summary's own title.
fn entries(summary: &str, content: &str) -> Vec<(usize, Chapter)> {
    let (mut entries, mut open) = (Vec::new(), None::<Chapter>);
    let (mut lists, mut is_in_part, mut is_first) = (0, false, true);
    for event in Parser::new(summary) {
        match event {
            Event::Start(Tag::List(_)) => lists += 1,
            Event::End(TagEnd::List(_)) => lists -= 1,
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => open = Some(Chapter::default()),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let path = format!("{content}{}", prefix(&dest_url.replace("%20", " ")));
                let path = Some(path.trim_end_matches('/').to_owned()).filter(|_| !dest_url.is_empty());
                open = Some(Chapter { path, ..Chapter::default() });
            }
            Event::Text(text) | Event::Code(text) => open.iter_mut().for_each(|open| open.title += &text),
            Event::End(TagEnd::Heading(HeadingLevel::H1)) => {
                is_in_part = !std::mem::take(&mut is_first);
                entries.extend(open.take().filter(|_| is_in_part).map(|part| (0, part)));
            }
            Event::End(TagEnd::Link) => {
                is_first = false;
                is_in_part &= lists > 0;
                let depth = if lists == 0 { 0 } else { lists - 1 + usize::from(is_in_part) };
                entries.extend(open.take().map(|chapter| (depth, chapter)));
            }
            _ => {}
        }
    }
    entries
}

impl Pages for Book {
    fn home(&self) -> Result<Option<String>, Unknown> {
        let setting = |key| self.settings.at(&["output", "html", key]).and_then(Value::text);
        Ok(match setting("site-url").unwrap_or_default() {
            whole if whole.contains("://") => Some(whole.into()),
            base => setting("cname").map(|host| with_base(&format!("https://{host}"), base)),
        })
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let Some(inner) = file.within(&self.content) else { return Ok(None) };
        let (folder, stem, extension) = split(inner);
        if !self.listed.contains(file.path) {
            // Other files are copied as they are.
            return Ok((extension != "md").then(|| inner.into()));
        }
        let renames = self.settings.at(&["build", "use-default-preprocessors"]).and_then(Value::as_bool)
            != Some(false)
            || self.settings.at(&["preprocessor", "index"]).is_some();
        Ok(Some(format!(
            "{folder}{}.html",
            if renames && stem.eq_ignore_ascii_case("readme") { "index" } else { stem }
        )))
    }

    fn knows_documents(&self) -> bool {
        true
    }

    fn contents(&self) -> Vec<Chapter> {
        self.chapters.clone()
    }
}
