//! The thread that applies changes to the index and decides when to commit them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use tantivy::indexer::UserOperation;
use tokio::sync::{mpsc, oneshot, watch};

use super::document::{analysed, documents, drafts};
use super::language::Language;
use super::schema::Key;
use super::snapshot::IndexSnapshot;
use super::storage::{Storage, contained};
use super::terms::Analyzer;
use super::{IndexedPost, SiteKey};
use crate::limits::MIB;
use crate::site::Slug;

/// Tantivy's own queue is bounded by count only. Committing drains it, which bounds it by size.
const MAX_UNCOMMITTED_BYTES: usize = 12 * MIB;
/// How long a change waits for others when nobody waits for it.
const LINGER: Duration = Duration::from_millis(300);
/// How long a change waits at most while others keep coming.
const MAX_DELAY: Duration = Duration::from_secs(3);
/// The longest time between two looks for finished merges.
const MAX_IDLE: Duration = Duration::from_secs(60);
/// Purging rewrites whole segments, so the next purge waits this long for each document that was copied.
const REST_PER_PURGED_DOCUMENT: Duration = Duration::from_millis(1);

/// What the writer thread is asked to do. It carries commands out in the order they were sent.
pub enum Command {
    Update {
        site: SiteKey,
        language: Option<Language>,
        entries: Vec<IndexedPost>,
        removed: Vec<Slug>,
    },
    Retain(HashSet<SiteKey>),
    /// Ends, by dropping `done`, once earlier changes are searchable: those of one site, or all.
    Flush {
        site: Option<SiteKey>,
        done: oneshot::Sender<()>,
    },
}

/// What the writer tells readers.
pub struct Published {
    /// Swapped whole at each commit, so that a search takes no lock and never waits for the writer.
    pub snapshot: ArcSwap<IndexSnapshot>,
    pub resets: watch::Sender<u64>,
}

/// Runs until every sender is gone.
pub fn run(
    folder: Option<PathBuf>,
    commands: mpsc::Receiver<Command>,
    published: &Published,
) -> tantivy::Result<()> {
    let (storage, snapshot) = Storage::open(folder.as_deref())?;
    published.snapshot.store(Arc::new(snapshot));
    let now = Instant::now();
    let analyzer = Analyzer::default();
    let writer = Writer {
        storage,
        published,
        analyzer,
        batch: None,
        rested_at: now,
        next_look: now + MAX_IDLE,
        next_purge: now,
    };
    // The runtime is only there to wait for a command or a time, whichever comes first.
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(writer.serve(commands))
}

struct Writer<'a> {
    storage: Storage,
    published: &'a Published,
    analyzer: Analyzer,
    batch: Option<Batch>,
    /// After a commit the writer rests for as long as it took, so that callers get to share the next.
    rested_at: Instant,
    /// Merges end unannounced some time after a commit, so the writer looks again, ever more rarely.
    next_look: Instant,
    next_purge: Instant,
}

/// The changes since the last commit.
struct Batch {
    started: Instant,
    sites: HashSet<SiteKey>,
    bytes: usize,
    waiting: Vec<oneshot::Sender<()>>,
}

impl Writer<'_> {
    async fn serve(mut self, mut commands: mpsc::Receiver<Command>) -> tantivy::Result<()> {
        loop {
            let wait = match &self.batch {
                Some(batch) if batch.waiting.is_empty() => LINGER.saturating_sub(batch.started.elapsed()),
                Some(_) => self.rested_at.saturating_duration_since(Instant::now()),
                None => self.next_look.saturating_duration_since(Instant::now()),
            };
            let outcome = match tokio::time::timeout(wait, commands.recv()).await {
                Ok(Some(command)) => contained(|| self.apply(command)),
                Ok(None) => return self.commit(),
                Err(_) if self.batch.is_some() => contained(|| self.commit()),
                Err(_) => contained(|| self.look_for_merges()),
            };
            if let Err(error) = outcome {
                self.start_over(&error)?;
            }
        }
    }

    fn apply(&mut self, command: Command) -> tantivy::Result<()> {
        match command {
            Command::Update { site, language, entries, removed } => {
                self.update(site, language, &entries, &removed)?
            }
            Command::Retain(kept) => self.retain(&kept),
            Command::Flush { site, done } => {
                let is_affected = |batch: &&mut Batch| site.is_none_or(|site| batch.sites.contains(&site));
                if let Some(batch) = self.batch.as_mut().filter(is_affected) {
                    batch.waiting.push(done);
                }
            }
        }
        let is_due =
            |batch: &Batch| batch.bytes > MAX_UNCOMMITTED_BYTES || batch.started.elapsed() > MAX_DELAY;
        if self.batch.as_ref().is_some_and(is_due) { self.commit() } else { Ok(()) }
    }

    fn update(
        &mut self,
        site: SiteKey,
        language: Option<Language>,
        entries: &[IndexedPost],
        removed: &[Slug],
    ) -> tantivy::Result<()> {
        self.touch(site).bytes += entries.iter().map(IndexedPost::bytes).sum::<usize>();
        let fields = &self.published.snapshot.load_full().fields;
        // An entry's earlier text goes even if the new one cannot be analysed.
        for slug in removed.iter().chain(entries.iter().map(|entry| &entry.post.slug)) {
            self.storage.writer.delete_term(fields.term(&Key::post(site, slug)));
        }
        for draft in drafts(entries, language) {
            let analysis = || documents(fields, &mut self.analyzer, site, &draft);
            if let Some(documents) = analysed(draft.entry, analysis) {
                // One call keeps a post's documents together in one segment.
                self.storage.writer.run(documents.into_iter().map(UserOperation::Add))?;
            }
        }
        Ok(())
    }

    fn retain(&mut self, kept: &HashSet<SiteKey>) {
        let snapshot = self.published.snapshot.load_full();
        let uncommitted = self.batch.iter().flat_map(|batch| &batch.sites).copied();
        let gone: HashSet<_> =
            snapshot.sites().chain(uncommitted).filter(|site| !kept.contains(site)).collect();
        for site in gone {
            self.touch(site);
            self.storage.writer.delete_term(snapshot.fields.term(&Key::site(site)));
        }
    }

    fn touch(&mut self, site: SiteKey) -> &mut Batch {
        let start =
            || Batch { started: Instant::now(), sites: HashSet::new(), bytes: 0, waiting: Vec::new() };
        let batch = self.batch.get_or_insert_with(start);
        batch.sites.insert(site);
        batch
    }

    fn commit(&mut self) -> tantivy::Result<()> {
        if self.batch.is_some() {
            let started = Instant::now();
            self.storage.writer.commit()?;
            self.publish()?;
            self.batch = None;
            self.rested_at = Instant::now() + started.elapsed().min(LINGER);
            self.next_look = self.rested_at + LINGER;
        }
        Ok(())
    }

    fn look_for_merges(&mut self) -> tantivy::Result<()> {
        // An idle writer gives back the memory of the words it remembers.
        self.analyzer = Analyzer::default();
        self.next_look = Instant::now() + self.rested_at.elapsed().clamp(LINGER, MAX_IDLE);
        self.purge()?;
        self.publish()
    }

    /// A deleted post's text stays in its segment's files until they are rewritten.
    fn purge(&mut self) -> tantivy::Result<()> {
        if self.storage.is_on_disk() && self.next_purge <= Instant::now() {
            self.next_purge = Instant::now();
            let segments = self.storage.writer.index().searchable_segment_metas()?;
            for segment in segments.into_iter().filter(tantivy::SegmentMeta::has_deletes) {
                self.next_purge += LINGER + REST_PER_PURGED_DOCUMENT * segment.num_docs();
                // It goes on in the background.
                drop(self.storage.writer.merge(&[segment.id()]));
            }
        }
        Ok(())
    }

    fn publish(&self) -> tantivy::Result<()> {
        let snapshot = self.published.snapshot.load_full().reloaded(self.storage.writer.index())?;
        self.published.snapshot.store(Arc::new(snapshot));
        Ok(())
    }

    /// Goes on with an empty index in memory. Those who wait are released only after the reset is announced.
    fn start_over(&mut self, error: &tantivy::TantivyError) -> tantivy::Result<()> {
        let place = if self.storage.is_on_disk() { "on disk" } else { "in memory" };
        tracing::warn!("the search index {place} failed ({error}); building a new one in memory");
        let (storage, snapshot) = Storage::open(None)?;
        self.storage = storage;
        self.published.snapshot.store(Arc::new(snapshot));
        self.published.resets.send_modify(|resets| *resets += 1);
        self.batch = None;
        Ok(())
    }
}
