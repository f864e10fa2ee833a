//! Where the clones of git sites are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::SiteConfig;
use crate::upstream::git;

#[derive(Clone)]
pub struct Clones {
    /// Made with the first clone.
    folder: PathBuf,
    is_temporary: bool,
}

impl Clones {
    pub fn new(cache_dir: Option<&Path>) -> Self {
        let temporary = || std::env::temp_dir().join(format!("pdc-gateway-{:032x}", fastrand::u128(..)));
        let folder = cache_dir.map_or_else(temporary, |cache| cache.join("git"));
        Self { folder, is_temporary: cache_dir.is_none() }
    }

    /// Gives a git site the folder of its clone.
    pub fn place(&self, mut site: SiteConfig) -> SiteConfig {
        if let Some(name) = site.source.clone_id()
            && let Some(repository) = &mut Arc::make_mut(&mut site.source).repository
        {
            repository.clone_folder = Some(self.folder.join(name));
        }
        site
    }

    /// Blocks.
    pub fn remove_unused(&self) {
        git::remove_unused(&self.folder);
    }

    /// For the end of the process.
    pub fn remove_if_temporary(&self) {
        if self.is_temporary {
            let _ = std::fs::remove_dir_all(&self.folder);
        }
    }
}
