//! Opens the index, on disk where that works and else in memory.

use std::fs::{self, File, TryLockError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use tantivy::directory::{MmapDirectory, RamDirectory};
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::{Directory, Index, IndexSettings, IndexWriter, TantivyError};

use super::schema::{LAYOUT, TOKENIZER};
use super::snapshot::Snapshot;
use super::terms::TermListTokenizer;
use crate::limits::MIB;

pub struct Storage {
    pub writer: IndexWriter,
    /// Our own and not tantivy's, which lives inside the folder and so cannot guard its rebuilding.
    lock: Option<File>,
}

impl Storage {
    pub fn open(folder: Option<&Path>) -> tantivy::Result<(Self, Snapshot)> {
        if let Some(folder) = folder {
            let shown = folder.display();
            match Self::on_disk(folder) {
                Ok(Some(opened)) => return Ok(opened),
                Ok(None) => tracing::info!("another process holds the search index in {shown}; using memory"),
                Err(error) => {
                    tracing::warn!("cannot keep the search index in {shown} ({error}); using memory")
                }
            }
        }
        Self::in_directory(RamDirectory::create())
    }

    pub fn is_on_disk(&self) -> bool {
        self.lock.is_some()
    }

    fn on_disk(folder: &Path) -> tantivy::Result<Option<(Self, Snapshot)>> {
        fs::create_dir_all(folder)?;
        let path = folder.join(LAYOUT);
        let lock = File::create(path.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let open = || {
            fs::create_dir_all(&path)?;
            contained(|| Self::in_directory(MmapDirectory::open(&path)?))
        };
        let (storage, snapshot) = open().or_else(|error| {
            tracing::warn!("rebuilding the search index in {} ({error})", path.display());
            fs::remove_dir_all(&path)?;
            open()
        })?;
        Ok(Some((Self { lock: Some(lock), ..storage }, snapshot)))
    }

    fn in_directory(directory: impl Directory) -> tantivy::Result<(Self, Snapshot)> {
        let empty = Snapshot::empty();
        // Each hit unpacks one block, so they are small.
        let settings = IndexSettings { docstore_blocksize: 2048, ..IndexSettings::default() };
        let index = Index::builder()
            .schema(empty.fields.schema.clone())
            .settings(settings)
            .open_or_create(directory)?;
        index.tokenizers().register(TOKENIZER, TermListTokenizer::default());
        if !index.validate_checksum()?.is_empty() {
            return Err(TantivyError::InternalError("a file is damaged".into()));
        }
        let snapshot = empty.reloaded(&index)?;

        // One indexing thread keeps a site's posts next to each other.
        let options = IndexWriterOptions::builder().memory_budget_per_thread(64 * MIB).num_merge_threads(1);
        let writer = index.writer_with_options(options.build())?;
        // Every segment costs every search a look-up of each term, so merging starts early.
        let mut merging = LogMergePolicy::default();
        merging.set_min_num_segments(4);
        merging.set_min_layer_size(2_000);
        merging.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(merging));
        Ok((Self { writer, lock: None }, snapshot))
    }
}

/// Tantivy trusts its files and can panic on damaged ones. This makes that an error.
pub fn contained<T>(work: impl FnOnce() -> tantivy::Result<T>) -> tantivy::Result<T> {
    let panicked = |_| Err(TantivyError::InternalError("the search index panicked".into()));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}
