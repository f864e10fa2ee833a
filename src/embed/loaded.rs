//! A backend that works, with the store in front of it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::backend::Backend;
use super::error::EmbedError;
use super::probes::{self, PROBES};
use super::store::{Key, VectorStore};
use crate::blocking::lock;
use crate::digest::sha256;
use crate::model::Role;
use crate::search::{Scale, Vector};
use crate::site::Slug;

/// Owns the probes' vectors in the store. No site has this name.
const PROBES_OWNER: &str = "";

/// Which of a post's texts are embedded now. Titles give most of the gain for a small part of the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Titles,
    Sections,
}

/// A post's texts, that of its title first.
pub type PostTexts = (Slug, Vec<String>);

pub struct Loaded {
    pub backend: Backend,
    pub scale: Scale,
    dimensions: usize,
    /// A connection serves one thread at a time. It is locked only off the I/O threads.
    store: Arc<Mutex<VectorStore>>,
}

/// What one step came to.
#[derive(Default)]
pub struct Step {
    /// For each text of each post, if there is one by now.
    pub vectors: Vec<Vec<Option<Vector>>>,
    /// Another process is embedding the same site.
    pub is_elsewhere: bool,
    /// `None` if nothing was asked of the backend.
    pub outcome: Option<Result<(), EmbedError>>,
}

impl Loaded {
    pub async fn new(backend: Backend, store: Arc<Mutex<VectorStore>>) -> Result<Self, EmbedError> {
        let unmeasured = Self { backend, scale: probes::scale(&[], &[]), dimensions: 0, store };
        let questions = unmeasured.probe(&PROBES.map(|probe| probe.0), Role::Query).await?;
        let passages = unmeasured.probe(&PROBES.map(|probe| probe.1), Role::Passage).await?;
        let dimensions = questions.first().map_or(0, Vector::dimensions);
        Ok(Self { scale: probes::scale(&questions, &passages), dimensions, ..unmeasured })
    }

    /// They are stored like a post's, so that a start does not need the server.
    async fn probe(&self, texts: &[&str], role: Role) -> Result<Vec<Vector>, EmbedError> {
        let keys: Vec<_> = texts.iter().map(|text| self.key(text)).collect();
        let (owner, uses) = (self.key(PROBES_OWNER), [(self.key(texts[0]), keys.clone())]);
        let look_up = move |store: &mut VectorStore| {
            store.set_uses(owner, &uses);
            store.get(&uses[0].1).into_iter().collect()
        };
        if let Some(stored) = self.with_store(look_up).await {
            return Ok(stored);
        }
        let vectors = self.backend.embed_in_background(texts, role).await?;
        let new: Vec<_> = keys.into_iter().zip(vectors.clone()).collect();
        self.with_store(move |store| store.put(&new)).await;
        Ok(vectors)
    }

    /// How many texts one step embeds: few enough that titles and removals do not wait long for it.
    pub fn step_size(&self, stage: Stage) -> usize {
        self.backend.threads * if stage == Stage::Titles { 32 } else { 16 }
    }

    /// Finds the posts' vectors, embeds some of those that are missing, and drops those that they no longer use.
    pub async fn step(&self, site: &str, posts: &[PostTexts], stage: Stage) -> Step {
        let keys_of = |texts: &[String]| texts.iter().map(|text| self.key(text)).collect::<Vec<_>>();
        let uses: Vec<_> =
            posts.iter().map(|(slug, texts)| (self.key(slug.as_str()), keys_of(texts))).collect();
        let (owner, keys) = (self.key(site), uses.iter().map(|(_, keys)| keys.clone()).collect::<Vec<_>>());
        let look_up = move |store: &mut VectorStore| {
            // Before the look-up, or another process could embed between the two.
            let claim = store.claim(owner);
            store.set_uses(owner, &uses);
            let keys: Vec<_> = uses.into_iter().flat_map(|(_, keys)| keys).collect();
            let found = keys.iter().zip(store.get(&keys)).filter_map(|(key, vector)| Some((*key, vector?)));
            (claim, found.collect::<HashMap<_, _>>())
        };
        let (claim, mut known) = self.with_store(look_up).await;
        known.retain(|_, vector| self.check(vector).is_ok());

        let (per_post, mut seen) = (if stage == Stage::Titles { 1 } else { usize::MAX }, HashSet::new());
        let due =
            posts.iter().zip(&keys).flat_map(|((_, texts), keys)| keys.iter().zip(texts).take(per_post));
        let missing = due.filter(|(key, _)| !known.contains_key(*key) && seen.insert(**key));
        let missing: Vec<_> = missing.take(self.step_size(stage)).collect();
        let mut step = Step { is_elsewhere: !missing.is_empty() && claim.is_none(), ..Step::default() };
        if !missing.is_empty() && claim.is_some() {
            step.outcome = Some(self.embed(missing).await.map(|new| known.extend(new)));
        }
        step.vectors =
            keys.iter().map(|keys| keys.iter().map(|key| known.get(key).cloned()).collect()).collect();
        step
    }

    async fn embed(&self, texts: Vec<(&Key, &String)>) -> Result<Vec<(Key, Vector)>, EmbedError> {
        let (keys, texts): (Vec<Key>, Vec<_>) =
            texts.into_iter().map(|(key, text)| (key, text.as_str())).unzip();
        let vectors = self.backend.embed_in_background(&texts, Role::Passage).await?;
        vectors.iter().try_for_each(|vector| self.check(vector))?;
        let new: Vec<_> = keys.into_iter().zip(vectors).collect();
        let put = move |store: &mut VectorStore| {
            store.put(&new);
            new
        };
        Ok(self.with_store(put).await)
    }

    pub fn check(&self, vector: &Vector) -> Result<(), EmbedError> {
        let (before, now) = (self.dimensions, vector.dimensions());
        if before == now { Ok(()) } else { Err(EmbedError::Dimensions { before, now }) }
    }

    /// Deletes the vectors that only the site's other posts use. It also marks the site as in use.
    pub async fn keep_posts(&self, site: &str, kept: impl Iterator<Item = &Slug>) {
        let (owner, kept) = (self.key(site), kept.map(|slug| self.key(slug.as_str())).collect());
        self.with_store(move |store| store.keep_posts(owner, &kept)).await;
    }

    /// The same for posts that are named.
    pub async fn remove_posts(&self, site: &str, removed: &[Slug]) {
        let uses: Vec<_> = removed.iter().map(|slug| (self.key(slug.as_str()), Vec::new())).collect();
        let owner = self.key(site);
        self.with_store(move |store| store.set_uses(owner, &uses)).await;
    }

    /// A cryptographic digest, since a site that could choose a collision would get another's vector.
    fn key(&self, text: &str) -> Key {
        let digest = sha256(format!("{}\0{text}", self.backend.id).as_bytes());
        std::array::from_fn(|at| digest[at])
    }

    async fn with_store<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut VectorStore) -> T + Send + 'static,
    ) -> T {
        let store = self.store.clone();
        tokio::task::spawn_blocking(move || work(&mut lock(&store))).await.unwrap_or_default()
    }
}
