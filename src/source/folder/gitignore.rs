//! The `.gitignore` files inside a folder. Those above it, and the user's own, have no say.

use std::collections::HashMap;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::files::{Files, folders_of, steps, undecided};
use crate::source::error::SourceError;

pub struct Gitignores<'a> {
    files: &'a Files<'a>,
    by_folder: HashMap<String, Gitignore>,
}

impl<'a> Gitignores<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self { files, by_folder: HashMap::new() }
    }

    /// As git has it: the nearest file decides, and nothing comes back from an ignored folder.
    pub fn ignore(&mut self, path: &str) -> Result<bool, SourceError> {
        for step in steps(path) {
            for folder in folders_of(step) {
                let found = self.of(folder)?.matched(&step[folder.len()..], step != path);
                if found.is_ignore() {
                    return Ok(true);
                } else if found.is_whitelist() {
                    break;
                }
            }
        }
        Ok(false)
    }

    fn of(&mut self, folder: &str) -> Result<&Gitignore, SourceError> {
        if !self.by_folder.contains_key(folder) {
            let file = format!("{folder}.gitignore");
            let text = if self.files.has(&file) { self.files.rules(&file)? } else { None };
            let parsed = parse(text.unwrap_or_default().lines());
            self.by_folder
                .insert(folder.into(), parsed.ok_or_else(|| undecided(&file, "it has too many patterns"))?);
        }
        Ok(&self.by_folder[folder])
    }
}

pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        // To git, a brace is a character like any other, and a malformed pattern matches nothing.
        let literal = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
        let _ = builder.add_line(None, &literal);
    }
    builder.build().ok()
}
