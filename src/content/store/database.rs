//! Opening the database: its place, its format version and its bounds.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::tables::MIGRATIONS;
use crate::limits::{CACHE_BYTES, MEMORY_CACHE_BYTES};
use crate::private_files::{create_private_file, create_private_folder};

pub const FILE_NAME: &str = "store.sqlite3";
const FORMAT_VERSION: i64 = MIGRATIONS.len() as i64;
const PAGE_BYTES: u64 = 4096;
/// For another process that is creating or migrating the same file.
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
/// For another process's write. It is short, since every cold read waits too; memory then takes the write.
const WRITE_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it has format {0}, from a newer pdc-gateway, and is left untouched")]
    Newer(i64),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

pub fn open(folder: &Path) -> Result<Connection, OpenError> {
    create_private_folder(folder)?;
    let file = folder.join(FILE_NAME);
    let found_damaged = damage_mark(&file).exists();
    match (!found_damaged).then(|| open_file(&file)) {
        Some(Err(OpenError::Sqlite(error))) if is_damage(&error) => {}
        Some(outcome) => return outcome,
        None => {}
    }
    tracing::warn!("the cache {} is corrupt and is started afresh", file.display());
    for suffix in ["-wal", "-shm", "", ".damaged"] {
        let _ = fs::remove_file(folder.join(format!("{FILE_NAME}{suffix}")));
    }
    open_file(&file)
}

pub fn in_memory() -> Result<Connection, OpenError> {
    let mut database = Connection::open_in_memory()?;
    prepare(&mut database, MEMORY_CACHE_BYTES)?;
    Ok(database)
}

/// Runs `work` so that it fails at once if another process is in the way.
pub fn without_waiting<T>(
    database: &Connection,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    database.busy_timeout(Duration::ZERO)?;
    let outcome = work(database);
    database.busy_timeout(WRITE_TIMEOUT).and(outcome)
}

pub fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Damage deep in the file does not show on opening, so the next start has to be told.
pub fn mark_damaged(database: &Connection) {
    if let Some(file) = database.path() {
        let _ = create_private_file(&damage_mark(Path::new(file)));
    }
}

fn damage_mark(file: &Path) -> PathBuf {
    file.with_added_extension("damaged")
}

fn open_file(file: &Path) -> Result<Connection, OpenError> {
    // SQLite gives its side files the mode of this one. If this fails, so does opening, with a better message.
    let _ = create_private_file(file);
    let started = Instant::now();
    loop {
        match connect(file) {
            // Switching to WAL does not wait for another process that is doing the same.
            Err(OpenError::Sqlite(error))
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < OPEN_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
            }
            outcome => return outcome,
        }
    }
}

fn connect(file: &Path) -> Result<Connection, OpenError> {
    let mut database = Connection::open(file)?;
    database.busy_timeout(WRITE_TIMEOUT)?;
    check_version(&database)?;
    database.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;",
    )?;
    prepare(&mut database, CACHE_BYTES)?;
    Ok(database)
}

fn check_version(database: &Connection) -> Result<i64, OpenError> {
    match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
        newer if newer > FORMAT_VERSION => Err(OpenError::Newer(newer)),
        version => Ok(version),
    }
}

fn prepare(database: &mut Connection, max_bytes: u64) -> Result<(), OpenError> {
    if check_version(database)? < FORMAT_VERSION {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have migrated it in the meantime.
        let version = usize::try_from(check_version(&transaction)?).unwrap_or_default();
        MIGRATIONS.iter().skip(version).try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        transaction.commit()?;
    }
    database.set_transaction_behavior(TransactionBehavior::Immediate);
    Ok(database.execute_batch(&format!("PRAGMA max_page_count = {}", max_bytes / PAGE_BYTES))?)
}
