//! One model's place in the Hugging Face cache.
//!
//! ```text
//! models--OWNER--NAME/blobs/ETAG              a file's bytes
//! models--OWNER--NAME/snapshots/COMMIT/FILE   a link to its blob
//! models--OWNER--NAME/refs/main               the commit in use
//! .locks/models--OWNER--NAME/ETAG.lock        held while that blob is written
//! ```

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::super::error::ModelError;
use super::super::settings::{self, CONFIG, MODULES, TOKENIZER, WEIGHTS};

pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

/// Whether a part of a model's name, a commit or an ETag is safe as a file's name and in a URL.
pub fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=128).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(is_allowed)
}

/// Makes the folder that `path` is in, and then has `write` make the file.
pub fn create<T>(path: &Path, write: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, ModelError> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write(path));
    written.map_err(|cause| ModelError::Unwritable { path: path.into(), cause })
}

impl Cache {
    pub fn new(root: &Path, name: &str) -> Result<Self, ModelError> {
        if name.contains("--") || !name.splitn(2, '/').all(is_plain) {
            return Err(ModelError::Name(name.into()));
        }
        let folder = format!("models--{}", name.replace('/', "--"));
        Ok(Self { folder: root.join(&folder), locks: root.join(".locks").join(folder) })
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub fn blob(&self, etag: &str) -> PathBuf {
        self.folder.join("blobs").join(etag)
    }

    pub fn lock(&self, etag: &str) -> PathBuf {
        self.locks.join(format!("{etag}.lock"))
    }

    /// Another program may have fetched only some files, so each is looked for.
    pub fn complete_snapshot(&self) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).ok()?;
        let folder = self.snapshot(Some(commit.trim()).filter(|commit| is_plain(commit))?);
        let has = |file: &str| folder.join(file).is_file();
        // What is wrong with a list of modules is for loading to report.
        let has_pooling = settings::pooling_file(&folder).map_or(true, |file| has(&file));
        (has_pooling && [CONFIG, MODULES, TOKENIZER, WEIGHTS].into_iter().all(has)).then_some(folder)
    }

    pub fn link(&self, commit: &str, file: &str, etag: &str) -> Result<(), ModelError> {
        let blob = self.blob(etag);
        create(&self.snapshot(commit).join(file), |path| {
            replace(path, |new| {
                #[cfg(unix)]
                {
                    let up = "../".repeat(2 + file.matches('/').count());
                    if std::os::unix::fs::symlink(format!("{up}blobs/{etag}"), new).is_ok() {
                        return Ok(());
                    }
                }
                fs::hard_link(&blob, new).or_else(|_| fs::copy(&blob, new).map(drop))
            })
        })
    }

    /// Tells Python's client that the hub has no such file, so that it can load this model offline too.
    pub fn note_absent(&self, commit: &str, file: &str) -> Result<(), ModelError> {
        create(&self.folder.join(".no_exist").join(commit).join(file), |path| fs::write(path, ""))
    }

    pub fn set_main(&self, commit: &str) -> Result<(), ModelError> {
        create(&self.folder.join("refs/main"), |path| replace(path, |new| fs::write(new, commit)))
    }
}

/// Has `write` make the file under another name first, so that nobody sees a part of it.
fn replace(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let new = path.with_added_extension(format!("{:016x}", fastrand::u64(..)));
    let replaced = write(&new).and_then(|()| fs::rename(&new, path));
    // It is still there after a failure, or if both names were links to one file.
    let _ = fs::remove_file(&new);
    replaced
}
