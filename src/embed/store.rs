//! Vectors on disk, by model and text. A vector stays for as long as some post uses it. Everything here blocks.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use crate::content::store::is_damage;
use crate::private_files::{create_private_file, create_private_folder};
use crate::search::Vector;

/// All in it can be computed again, so another layout gets another folder rather than a migration.
const FOLDER: &str = "vectors-v1";
const FILE_NAME: &str = "vectors.sqlite3";
const KEEP_UNUSED_DAYS: i64 = 30;
const LOCK_FILES: u8 = 16;

const TABLES: &str = "
    PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS owners (owner BLOB PRIMARY KEY, used_on INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS uses (owner BLOB, post BLOB, key BLOB, PRIMARY KEY (owner, post, key)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS uses_by_key ON uses (key);
    CREATE TRIGGER IF NOT EXISTS last_use AFTER DELETE ON uses
        WHEN NOT EXISTS (SELECT 1 FROM uses WHERE key = old.key)
        BEGIN DELETE FROM vectors WHERE key = old.key; END;";

/// A digest that names a text under a model, a site under a model (an owner), or a post of an owner.
pub type Key = [u8; 16];

/// The texts that one post uses.
pub struct Uses {
    pub post: Key,
    pub texts: Vec<Key>,
    /// It keeps those that it had, too.
    pub is_partial: bool,
}

impl Uses {
    pub fn only(post: Key, texts: Vec<Key>) -> Self {
        Self { post, texts, is_partial: false }
    }
}

/// No call fails: what the disk refuses is kept in memory.
pub struct VectorStore {
    folder: Option<PathBuf>,
    disk: Option<Connection>,
    memory: Option<Connection>,
    has_warned: bool,
}

/// While one is held, no other process embeds the same source's texts.
pub struct Claim(#[expect(dead_code, reason = "closing it releases the lock")] Option<File>);

impl VectorStore {
    pub fn open(cache_dir: Option<&Path>) -> Self {
        let folder = cache_dir.map(|folder| folder.join(FOLDER));
        let mut store = Self { folder: folder.clone(), disk: None, memory: None, has_warned: false };
        if let Some(folder) = folder {
            let mut open = || open_file(&folder).inspect_err(|error| store.note_failure(error));
            // The first failure has removed a damaged file.
            store.disk = open().or_else(|_| open()).ok();
        }
        store
    }

    /// `None` while another process holds it.
    pub fn claim(&self, source: Key) -> Option<Claim> {
        let path = self.folder.as_ref().map(|folder| folder.join(format!("{}.lock", source[0] % LOCK_FILES)));
        let file = path.and_then(|path| File::create(path).ok());
        let is_taken =
            file.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
        (!is_taken).then_some(Claim(file))
    }

    pub fn get(&mut self, keys: &[Key]) -> Vec<Option<Vector>> {
        let mut found = vec![None; keys.len()];
        let read = |database: &mut Connection| {
            let transaction = database.transaction()?;
            let mut select = transaction.prepare_cached("SELECT vector FROM vectors WHERE key = ?")?;
            for (key, found) in keys.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                let bytes: Option<Vec<u8>> = select.query_row([key], |row| row.get(0)).optional()?;
                *found = bytes.as_deref().map(Vector::from_bytes);
            }
            Ok(())
        };
        let outcomes: Vec<_> = self.disk.iter_mut().chain(&mut self.memory).map(read).collect();
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err())
            .for_each(|error| self.note_failure(error));
        found
    }

    pub fn put(&mut self, vectors: &[(Key, Vector)]) {
        self.write(false, |database| {
            let mut insert = database.prepare_cached("INSERT OR REPLACE INTO vectors VALUES (?, ?)")?;
            vectors
                .iter()
                .try_for_each(|(key, vector)| insert.execute(params![key, vector.to_bytes()]).map(drop))
        });
    }

    pub fn set_uses(&mut self, owner: Key, posts: &[Uses]) {
        self.write(true, |database| {
            let mut select = database.prepare_cached("SELECT key FROM uses WHERE owner = ? AND post = ?")?;
            let mut insert = database.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)")?;
            let mut delete =
                database.prepare_cached("DELETE FROM uses WHERE owner = ? AND post = ? AND key = ?")?;
            let mut unused = Vec::new();
            for Uses { post, texts, is_partial } in posts {
                let mut before: HashSet<Key> =
                    select.query_map([owner, *post], |row| row.get(0))?.collect::<Result<_, _>>()?;
                for key in texts.iter().filter(|key| !before.remove(*key)) {
                    insert.execute([owner, *post, *key])?;
                }
                unused.extend(before.into_iter().filter(|_| !is_partial).map(|key| [owner, *post, key]));
            }
            // Last, since a text may have moved to another of these posts.
            unused.into_iter().try_for_each(|row| delete.execute(row).map(drop))?;
            renew(database, owner)
        });
    }

    /// Removes the owner's other posts.
    pub fn keep_posts(&mut self, owner: Key, kept: &HashSet<Key>) {
        self.write(true, |database| {
            let mut select = database.prepare_cached("SELECT DISTINCT post FROM uses WHERE owner = ?")?;
            let posts: Vec<Key> = select.query_map([owner], |row| row.get(0))?.collect::<Result<_, _>>()?;
            for post in posts.into_iter().filter(|post| !kept.contains(post)) {
                database.execute("DELETE FROM uses WHERE owner = ? AND post = ?", [owner, post])?;
            }
            renew(database, owner)
        });
    }

    /// Removes the owners that no process has used for a month.
    pub fn expire(&mut self) {
        self.write(true, |database| {
            let oldest = today() - KEEP_UNUSED_DAYS;
            database.execute(
                "DELETE FROM uses WHERE owner IN (SELECT owner FROM owners WHERE used_on < ?)",
                [oldest],
            )?;
            database.execute("DELETE FROM owners WHERE used_on < ?", [oldest]).map(drop)
        });
    }

    /// The same, where no model is in use.
    pub fn expire_in(cache_dir: &Path) {
        if cache_dir.join(FOLDER).join(FILE_NAME).exists() {
            Self::open(Some(cache_dir)).expire();
        }
    }

    /// On disk, or else in memory. With `both`, also in memory if something is there.
    fn write(&mut self, both: bool, work: impl Fn(&Transaction<'_>) -> rusqlite::Result<()>) {
        let run = |database: &mut Connection| {
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction).and_then(|()| transaction.commit())
        };
        let on_disk = self.disk.as_mut().map(run);
        match &on_disk {
            Some(Ok(())) if !both || self.memory.is_none() => return,
            Some(Err(error)) => self.note_failure(error),
            _ => {}
        }
        self.memory = self.memory.take().or_else(|| Connection::open_in_memory().and_then(prepared).ok());
        if let Some(Err(error)) = self.memory.as_mut().map(run) {
            tracing::error!("cannot keep vectors in memory: {error}");
        }
    }

    fn note_failure(&mut self, error: &rusqlite::Error) {
        let Some(file) = self.folder.as_ref().map(|folder| folder.join(FILE_NAME)) else { return };
        if is_damage(error) {
            tracing::warn!("{} is corrupt, so posts are embedded again", file.display());
            self.disk = None;
            let _ = fs::remove_file(file);
        } else if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("cannot use {} ({error}); new vectors are kept in memory", file.display());
        }
    }
}

fn open_file(folder: &Path) -> rusqlite::Result<Connection> {
    let file = folder.join(FILE_NAME);
    // If these fail, so does opening, with a better message.
    let _ = create_private_folder(folder).and_then(|()| create_private_file(&file));
    Connection::open(file).and_then(prepared)
}

fn prepared(database: Connection) -> rusqlite::Result<Connection> {
    database.busy_timeout(Duration::from_secs(5))?;
    database.execute_batch(TABLES).map(|()| database)
}

fn renew(database: &Connection, owner: Key) -> rusqlite::Result<()> {
    let renew =
        "INSERT INTO owners VALUES (?1, ?2) ON CONFLICT DO UPDATE SET used_on = ?2 WHERE used_on != ?2";
    database.prepare_cached(renew)?.execute(params![owner, today()]).map(drop)
}

fn today() -> i64 {
    Timestamp::now().as_second() / (24 * 3600)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(store: &mut VectorStore) -> Vec<bool> {
        store.get(&[[1; 16], [2; 16]]).iter().map(Option::is_some).collect()
    }

    fn filled(cache_dir: &Path) -> VectorStore {
        let mut store = VectorStore::open(Some(cache_dir));
        store.set_uses([0; 16], &[Uses::only([7; 16], vec![[1; 16], [2; 16]])]);
        store.set_uses([9; 16], &[Uses::only([7; 16], vec![[2; 16]])]);
        store.put(&[1, 2].map(|number| ([number; 16], Vector::new(&[1.0, 0.5]))));
        store
    }

    #[test]
    fn an_owner_that_is_unused_for_a_month_takes_its_own_vectors_with_it() {
        let cache = tempfile::tempdir().unwrap();
        let mut store = filled(cache.path());
        VectorStore::expire_in(cache.path());
        assert_eq!(held(&mut store), [true, true]);
        store
            .disk
            .as_ref()
            .unwrap()
            .execute("UPDATE owners SET used_on = used_on - 31 WHERE owner = ?", [[0u8; 16]])
            .unwrap();
        VectorStore::expire_in(cache.path());
        assert_eq!(held(&mut store), [false, true]);
    }

    #[test]
    fn a_disk_that_refuses_writes_is_still_read_and_memory_takes_the_rest() {
        let cache = tempfile::tempdir().unwrap();
        let mut store = filled(cache.path());
        store.keep_posts([0; 16], &HashSet::new());
        store.disk.as_ref().unwrap().execute_batch("PRAGMA query_only = ON").unwrap();
        assert_eq!(held(&mut store), [false, true]);
        store.put(&[([1; 16], Vector::new(&[1.0, 0.5]))]);
        assert_eq!(held(&mut store), [true, true]);
    }
}
