//! Reads a picture for whoever may read a post that uses it.

use bytes::Bytes;
use tokio::sync::Semaphore;

use super::post_ref::PostRef;
use crate::blocking::Crashed;
use crate::content::ReadError;
use crate::limits;
use crate::site::picture_type;
use crate::upstream::{self, FetchError, Scope, SizeLimit};

/// Bounds the threads and the memory that pictures take, also while a disk hangs.
static READS: Semaphore = Semaphore::const_new(16);

impl PostRef<'_> {
    /// The media type and the bytes of the picture that the post's text calls `written`.
    pub async fn picture(&self, written: &str) -> Result<(&'static str, Bytes), ReadError> {
        let path = self.post.pictures.get(written).ok_or(ReadError::Missing)?.clone();
        let media_type = picture_type(&path).ok_or(ReadError::Missing)?;
        // It may have been locked or withdrawn since it was listed.
        self.site.read_post(self.post).await?;
        let scope = Scope::new(self.site.config.source.clone());
        let read = async {
            let turn = READS.acquire().await.map_err(|_| Crashed)?;
            let read = move || {
                let _held_until_done = turn;
                upstream::read_unlinked(&scope, &path, SizeLimit::Picture)
            };
            tokio::task::spawn_blocking(read).await.map_err(|_| Crashed)
        };
        match tokio::time::timeout(limits::FETCH_TIMEOUT, read).await.map_err(|_| FetchError::Timeout)?? {
            Ok(file) => Ok((media_type, file.bytes)),
            Err(FetchError::Missing | FetchError::Refused(_)) => Err(ReadError::Missing),
            Err(error) => Err(error.into()),
        }
    }
}
