//! Marks the documents whose copy on disk is out of date, while the disk takes no writes.
//!
//! Each mark is an empty file, which even a full disk can hold. Without them, a restart would serve what a
//! site withdrew in the meantime.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::private_files::create_private_file;
use crate::site::Document;

const PREFIX: &str = "outdated.";

/// Some documents of one source, known by the digests of their keys.
#[derive(Debug, Clone, Default)]
pub struct Outdated(HashSet<u64>);

impl Outdated {
    /// Marks a source whose copy on disk could not be compared with the site, so that any of it may be outdated.
    pub fn unknown() -> Document {
        Document::from_key("")
    }

    pub fn contains(&self, document: &Document) -> bool {
        self.0.contains(&digest(document))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Default)]
pub struct Tombstones {
    folder: Option<PathBuf>,
    by_source: HashMap<String, Outdated>,
}

impl Tombstones {
    pub fn load(folder: &Path) -> Self {
        let mut by_source: HashMap<String, Outdated> = HashMap::new();
        for name in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()) {
            if let Some((source, hex)) =
                name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split_once('.'))
            {
                by_source.entry(source.into()).or_default().0.extend(u64::from_str_radix(hex, 16));
            }
        }
        Self { folder: Some(folder.into()), by_source }
    }

    pub fn of(&self, source: &str) -> Option<&Outdated> {
        self.by_source.get(source)
    }

    pub fn add(&mut self, source: &str, documents: &[Document]) {
        let Some(folder) = self.folder.as_ref().filter(|folder| !documents.is_empty() && folder.is_dir())
        else {
            return;
        };
        let marked = &mut self.by_source.entry(source.into()).or_default().0;
        let new = documents.iter().map(digest).filter(|digest| marked.insert(*digest));
        let errors = new.filter_map(|digest| create_private_file(&file(folder, source, digest)).err());
        if let Some(error) = errors.filter(|error| error.kind() != std::io::ErrorKind::AlreadyExists).last() {
            let folder = folder.display();
            tracing::error!(
                "the cache holds text that its site has withdrawn, and cannot be told so: {error}. \
                 Delete {folder} before the next start"
            );
        }
    }

    pub fn clear(&mut self, source: &str) {
        if let (Some(folder), Some(outdated)) = (&self.folder, self.by_source.remove(source)) {
            outdated.0.into_iter().for_each(|digest| _ = fs::remove_file(file(folder, source, digest)));
        }
    }
}

fn digest(document: &Document) -> u64 {
    xxh3_64(document.key().as_bytes())
}

fn file(folder: &Path, source: &str, digest: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{source}.{digest:016x}"))
}
