//! A clone's folder on disk, which processes take turns with. Everything here blocks.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

const KEEP_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The file that holds the folder's lock, or `None` if another has it. Its time says when the clone was last used.
pub fn try_lock(folder: &Path) -> io::Result<Option<File>> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let file = File::create(folder.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => file.set_modified(SystemTime::now()).map(|()| Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Removes the locks and half-received packs that a git leaves when it is killed.
pub fn remove_leftovers(history: &Path) -> io::Result<()> {
    for inner in ["", "refs", "objects", "objects/pack"] {
        for entry in fs::read_dir(history.join(inner)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".lock") || name.starts_with("tmp_") {
                remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Removes the clones in `parent` that no process has used for a long time.
pub fn remove_unused(parent: &Path) {
    for lock in fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let age = lock.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        let folder = lock.with_extension("");
        if folder != lock
            && age.is_some_and(|age| age > KEEP_UNUSED)
            && let Ok(Some(_held)) = try_lock(&folder)
            && let Err(error) = remove(&folder).and_then(|()| remove(&lock))
        {
            tracing::warn!("cannot remove the unused clone {}: {error}", folder.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unused_clones_expire() {
        let parent = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| parent.path().join(name));
        try_lock(&old).unwrap().unwrap().set_modified(SystemTime::now() - 2 * KEEP_UNUSED).unwrap();
        let _held = try_lock(&new).unwrap().unwrap();
        assert!(try_lock(&new).unwrap().is_none());
        remove_unused(parent.path());
        assert_eq!((old.exists(), old.with_extension("lock").exists(), new.exists()), (false, false, true));
    }
}
