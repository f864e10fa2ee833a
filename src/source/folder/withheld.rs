//! Which files that are not Markdown would give away text that is kept back elsewhere. Everything here blocks.

use std::collections::{BTreeSet, HashSet};

use super::address::tidied;
use super::files::{Files, folders_of, name_of};
use super::generator::Generators;
use super::publication::Publication;
use super::walk::{FoundFiles, stem, url_of};
use crate::site::{Format, Skip};
use crate::upstream;

/// Each folder costs some dozens of looks for a config.
const MAX_PROJECT_DEPTH: usize = 3;

/// Takes out the documents that a generator has built, which hold the text of any of its pages.
pub fn drop_build_output(files: &Files<'_>, found: &mut FoundFiles, served: &str) {
    if found.documents.is_empty() && found.unchosen.is_empty() {
        return;
    }
    let paths = found.files.iter().chain(&found.documents).chain(&found.unchosen);
    let folders = paths.flat_map(|path| folders_of(path));
    let folders: BTreeSet<_> = folders.filter(|it| it.matches('/').count() <= MAX_PROJECT_DEPTH).collect();
    let mut built = HashSet::new();
    for under in folders {
        let files = Files { under, ..*files };
        // Sphinx marks its output.
        built.extend(files.has(".buildinfo").then(|| under.to_owned()));
        let outputs = Generators::detect(&files, &mut Vec::new()).map(|it| it.outputs()).unwrap_or_default();
        built.extend(outputs.iter().map(|output| tidied(&format!("{under}{output}"))));
    }
    // Whoever made a build the site has asked for it.
    built.retain(|folder| !served.starts_with(folder));
    for paths in [&mut found.documents, &mut found.unchosen] {
        paths.retain(|path| !folders_of(path).any(|folder| built.contains(folder)));
    }
}

/// What one scan has learnt of the posts whose text is not served.
pub struct Withheld<'a> {
    files: &'a Files<'a>,
    found: &'a FoundFiles,
    /// Those posts' own folders.
    folders: HashSet<String>,
}

impl<'a> Withheld<'a> {
    pub fn new(files: &'a Files<'a>, found: &'a FoundFiles) -> Self {
        Self { files, found, folders: HashSet::new() }
    }

    /// Notes a Markdown file that is locked or left out. Its attachments lie in a folder of its name, as Hexo has it,
    /// or in the one whose index it is. A folder with other posts in it is a section instead.
    pub fn add(&mut self, path: &str) {
        let beside = folders_of(path).next().unwrap_or_default();
        let is_index = matches!(stem(name_of(path)), "index" | "_index");
        let folder = if is_index { beside.to_owned() } else { format!("{}/", stem(path)) };
        let from = &self.found.files[self.found.files.partition_point(|other| *other < folder)..];
        let has_posts = from.iter().take_while(|other| other.starts_with(&folder)).any(|other| other != path);
        if !folder.is_empty() && (!has_posts || (!is_index && path.contains("_posts/"))) {
            self.folders.insert(folder);
        }
    }

    /// Why the document at `path` is left out, for all that it may itself say.
    pub fn check(
        &self,
        path: &str,
        publication: &mut Publication<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<(), Skip> {
        if self.is_attachment(path) {
            return Err(Skip::Attachment);
        }
        let source = self.files.scope.source();
        let mut is_served = |real: &String| {
            let inner = real.strip_prefix(&source.served_prefix()).unwrap_or(real);
            // In another format it would be read by other rules.
            Format::of_path(real) == Format::of_path(path)
                && self.found.documents.binary_search(real).is_ok()
                && !self.is_attachment(real)
                && !source.filter.as_ref().is_some_and(|filter| filter.excludes_file(inner))
                && matches!(publication.leaves_out_path(real), Ok(None))
        };
        if self.real_path(path).is_some_and(|real| real != path && !is_served(&real)) {
            warnings.push("it is a link to a file that is not served, or that has another format".into());
            return Err(Skip::Unreadable);
        }
        Ok(())
    }

    pub fn is_attachment(&self, path: &str) -> bool {
        folders_of(path).any(|folder| self.folders.contains(folder))
    }

    /// `None` where reading it will fail too.
    fn real_path(&self, path: &str) -> Option<String> {
        let root = self.files.folder()?;
        let file = upstream::real_path(self.files.scope, &url_of(self.files.scope, path)?).ok()?;
        let names = file.strip_prefix(root).into_iter().flatten().map(|name| name.to_string_lossy());
        Some(names.collect::<Vec<_>>().join("/"))
    }
}
