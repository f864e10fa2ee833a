//! Times the search among 500,000 vectors. Embedding that many texts would take hours, so each is a random
//! mixture of three real ones.

#[path = "../src/search/meaning/table.rs"]
#[allow(unused)]
mod table;
#[path = "../src/search/meaning/vector.rs"]
#[allow(unused)]
mod vector;

use serde_json::{Value, json};
use table::{Entry, Table, nearest};
use vector::Vector;

const SITES: usize = 100;
const POSTS: u64 = 50_000;
const PIECES: usize = 10;
/// As many as a search asks for.
const PROPOSED: usize = 50;

/// As large as what the gateway holds of a post.
type Post = (Box<[u64]>, [u64; 4]);

#[derive(Default)]
pub struct Sites(Vec<Table<Post>>);

impl Sites {
    pub fn new(real: &[Vec<f32>]) -> Self {
        let dimensions = real[0].len();
        let mean = |at| real.iter().map(|vector: &Vec<f32>| vector[at]).sum::<f32>() / real.len() as f32;
        let average: Vec<f32> = (0..dimensions).map(mean).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut mixture = || {
            let parts = [(); 3].map(|()| (&real[random.usize(..real.len())], random.f32()));
            // So that it lies as far from the average as a real one.
            let length = parts.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
            let apart =
                |at: usize| parts.iter().map(|(part, weight)| weight * (part[at] - average[at])).sum::<f32>();
            Vector::new(&(0..dimensions).map(|at| average[at] + apart(at) / length).collect::<Vec<_>>())
        };
        let mut sites: Vec<_> = (0..SITES).map(|_| Table::default()).collect();
        for id in 0..POSTS {
            let (post, vectors) = (([0; PIECES].into(), [0; 4]), (0..PIECES).map(|_| mixture()).collect());
            sites[id as usize % SITES].insert(Entry { id, post, vectors });
        }
        Self(sites)
    }

    /// The ids of the first ten posts.
    pub fn search(&self, query: &[f32]) -> Value {
        let found = nearest(&self.0.iter().collect::<Vec<_>>(), &Vector::new(query), |_| true, PROPOSED);
        found.iter().take(10).map(|entry| entry.id).collect()
    }

    /// The same, by comparing the query with every vector.
    pub fn search_exactly(&self, query: &[f32]) -> Value {
        let query = Vector::new(query);
        let entries = (0..POSTS).filter_map(|id| self.0[id as usize % SITES].get(id));
        let cosine =
            |entry: &Entry<Post>| entry.vectors.iter().map(|own| query.cosine(own)).fold(-1.0, f32::max);
        let mut all: Vec<_> = entries.map(|entry| (cosine(entry), entry.id)).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        json!(all.iter().take(10).map(|(_, id)| id).collect::<Vec<_>>())
    }
}
