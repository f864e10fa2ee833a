//! Brings one file's bytes into the cache: under a lock, going on from an earlier attempt, and checked.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{Context, SHA256};
use reqwest::StatusCode;

use super::super::error::ModelError;
use super::cache::{Cache, create};
use super::client::{Client, Remote, root_cause};

const ATTEMPTS: usize = 3;
/// The lock is polled, because a thread that waited for it could not be cancelled.
const LOCK_PAUSE: Duration = Duration::from_millis(100);

/// A blob that is being written. Work on another thread holds the lock through it, even if the download has
/// been dropped.
struct Partial {
    path: PathBuf,
    file: File,
    _lock: File,
}

/// `progress` gets the number of bytes that are there, whichever process is fetching them.
pub async fn fetch(
    client: &Client,
    cache: &Cache,
    remote: &Remote,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<(), ModelError> {
    let blob = cache.blob(&remote.etag);
    let path = blob.with_added_extension("incomplete");
    let open = |path: &Path| File::options().read(true).append(true).create(true).open(path);
    let lock = create(&cache.lock(&remote.etag), open)?;
    // On a file system without locks, the size and the digest still guard the result.
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
        if let Some(length) = length_of(&path) {
            progress(length.min(remote.size));
        }
        tokio::time::sleep(LOCK_PAUSE).await;
    }
    if length_of(&blob) != Some(remote.size) {
        let partial = Arc::new(Partial { file: create(&path, open)?, path, _lock: lock });
        for attempt in 1..=ATTEMPTS {
            match complete(client, remote, &partial, progress).await {
                Ok(()) => break,
                Err(ModelError::Network { .. }) if attempt < ATTEMPTS => {}
                Err(error) => return Err(error),
            }
        }
        on_disk(&partial, |partial| partial.file.sync_all().and_then(|()| fs::rename(&partial.path, blob)))
            .await?;
    }
    progress(remote.size);
    Ok(())
}

/// Fetches what `partial` lacks. If the result is not the file that was described, it is emptied.
async fn complete(
    client: &Client,
    remote: &Remote,
    partial: &Arc<Partial>,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<(), ModelError> {
    let mut done = length_of(&partial.path).unwrap_or(0);
    if done < remote.size {
        let mut response = client.get(remote, done).await?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            on_disk(partial, |partial| partial.file.set_len(0)).await?;
            done = 0;
        }
        while done <= remote.size
            && let Some(chunk) = response.chunk().await.map_err(|error| client.failed(root_cause(&error)))?
        {
            done += chunk.len() as u64;
            on_disk(partial, move |partial| (&partial.file).write_all(&chunk)).await?;
            progress(done.min(remote.size));
        }
    }
    // The ETag of a large file is its SHA-256.
    let is_digest = remote.etag.len() == 64 && remote.etag.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_whole = length_of(&partial.path) == Some(remote.size);
    if is_whole && (!is_digest || on_disk(partial, sha256).await?.eq_ignore_ascii_case(&remote.etag)) {
        return Ok(());
    }
    on_disk(partial, |partial| partial.file.set_len(0)).await?;
    Err(client.failed(format!("{} arrived with the wrong size or checksum", remote.file)))
}

async fn on_disk<T: Send + 'static>(
    partial: &Arc<Partial>,
    work: impl FnOnce(&Partial) -> io::Result<T> + Send + 'static,
) -> Result<T, ModelError> {
    let shared = Arc::clone(partial);
    let done = tokio::task::spawn_blocking(move || work(&shared)).await.map_err(ModelError::internal)?;
    done.map_err(|cause| ModelError::Unwritable { path: partial.path.clone(), cause })
}

fn sha256(partial: &Partial) -> io::Result<String> {
    let (mut file, mut digest, mut buffer) = (&partial.file, Context::new(&SHA256), vec![0; 1 << 16]);
    file.rewind()?;
    while let length @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..length]);
    }
    Ok(digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn length_of(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.len())
}
