//! The vectors of all sites, in memory.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};

use super::pieces::Place;
use super::table::{self, Entry, Table};
use super::vector::Vector;
use crate::blocking::lock;
use crate::search::filter::Filter;
use crate::search::post::SiteKey;
use crate::site::{Post, Slug};

/// A post with as many of its pieces as have vectors. If there are any, that of its title is the first.
pub struct EmbeddedPost {
    pub post: Arc<Post>,
    /// As in the word index. Vectors count only while the two agree, so those of outdated text never do.
    pub fingerprint: u64,
    pub pieces: Vec<(Place, Vector)>,
    pub is_whole: bool,
}

struct Held {
    site: SiteKey,
    post: Arc<Post>,
    fingerprint: u64,
    /// One for each of its vectors.
    places: Box<[Place]>,
    is_whole: bool,
}

/// How near one post is to a query.
pub struct Near {
    pub site: SiteKey,
    pub post: Arc<Post>,
    pub fingerprint: u64,
    pub is_whole: bool,
    /// The cosines of its title and description, and of the nearest piece of its body.
    pub title: f32,
    pub body: Option<f32>,
    pub pieces: usize,
    /// The nearest piece that can be shown.
    pub place: Place,
}

/// One site's part of the index, which lasts as long as its writer holds it.
pub struct SiteVectors {
    site: SiteKey,
    /// Written only off the I/O threads, since a rebuild takes time in proportion to the site.
    table: RwLock<Table<Held>>,
    /// The bits of an `f32`.
    embedded: AtomicU32,
}

impl SiteVectors {
    /// It blocks.
    pub fn update(&self, posts: Vec<EmbeddedPost>, removed: &[Slug]) {
        let (site, mut table) = (self.site, self.table.write().unwrap_or_else(PoisonError::into_inner));
        removed.iter().for_each(|slug| table.remove(site.post_id(slug)));
        for EmbeddedPost { post, fingerprint, pieces, is_whole } in posts {
            let (id, (places, vectors)): (_, (Vec<_>, Vec<_>)) =
                (site.post_id(&post.slug), pieces.into_iter().unzip());
            let post = Held { site, post, fingerprint, places: places.into(), is_whole };
            table.insert(Entry { id, post, vectors: vectors.into() });
        }
    }

    pub fn set_embedded(&self, share: f32) {
        self.embedded.store(share.to_bits(), Relaxed);
    }

    fn table(&self) -> RwLockReadGuard<'_, Table<Held>> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct VectorIndex {
    /// Locked only to look sites up.
    sites: Mutex<HashMap<SiteKey, Weak<SiteVectors>>>,
}

impl VectorIndex {
    /// Starts a site afresh.
    pub fn add_site(&self, site: SiteKey) -> Arc<SiteVectors> {
        let vectors = Arc::new(SiteVectors { site, table: RwLock::default(), embedded: AtomicU32::new(0) });
        let mut sites = lock(&self.sites);
        if sites.len() == sites.capacity() {
            sites.retain(|_, site| site.strong_count() > 0);
        }
        sites.insert(site, Arc::downgrade(&vectors));
        vectors
    }

    fn site(&self, site: SiteKey) -> Option<Arc<SiteVectors>> {
        lock(&self.sites).get(&site)?.upgrade()
    }

    /// The share of the site's posts that have all their vectors.
    pub fn embedded(&self, site: SiteKey) -> f32 {
        self.site(site).map_or(0.0, |site| f32::from_bits(site.embedded.load(Relaxed)))
    }

    pub fn has_vectors(&self, site: SiteKey) -> bool {
        // A table that is being written has some, or is about to.
        self.site(site).is_some_and(|site| !site.table.try_read().is_ok_and(|table| table.is_empty()))
    }

    /// Up to `count` posts, nearest first. It blocks.
    pub fn nearest(&self, sites: &[SiteKey], query: &Vector, filter: &Filter, count: usize) -> Vec<Near> {
        let mut sites: Vec<_> = sites.iter().filter_map(|&site| self.site(site)).collect();
        // Two searches that took the locks in different orders could each wait behind a writer for the other.
        sites.sort_unstable_by_key(|vectors| vectors.site.0);
        let tables: Vec<_> = sites.iter().map(|site| site.table()).collect();
        let tables: Vec<_> = tables.iter().map(|table| &**table).collect();
        let found = table::nearest(&tables, query, |held| filter.admits(&held.post), count);
        found.into_iter().map(|entry| near(entry, query)).collect()
    }

    /// Of the post with this id. It blocks.
    pub fn nearness(&self, site: SiteKey, id: u64, query: &Vector) -> Option<Near> {
        Some(near(self.site(site)?.table().get(id)?, query))
    }
}

fn near(Entry { post: held, vectors, .. }: &Entry<Held>, query: &Vector) -> Near {
    let cosines: Vec<_> = vectors.iter().map(|vector| query.cosine(vector)).zip(&held.places).collect();
    let shown = cosines.iter().rev().filter(|(_, place)| place.section > 0);
    Near {
        site: held.site,
        post: held.post.clone(),
        fingerprint: held.fingerprint,
        is_whole: held.is_whole,
        title: cosines.first().map_or(0.0, |(cosine, _)| *cosine),
        body: cosines.iter().skip(1).map(|(cosine, _)| *cosine).reduce(f32::max),
        pieces: cosines.len(),
        place: shown.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| **place).unwrap_or_default(),
    }
}
