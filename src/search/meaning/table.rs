//! One site's vectors, and the search for those nearest to a query.
//!
//! Comparing a query with every vector would read too much memory. So each has a sketch of one bit a dimension:
//! on which side of the site's average it lies. The sketches give a shortlist, which is then compared exactly.
//! The average is the site's own, so that no site affects another's results.

use std::collections::{HashMap, HashSet};
use std::f32::consts::PI;

use rten_simd::{Isa, SimdOp};

use super::vector::Vector;

/// How many vectors are compared exactly, at least.
const SHORTLIST: usize = 2_000;
const ROW_UNIT: f32 = 1.0 / 16_000.0;

pub struct Entry<P> {
    pub id: u64,
    pub post: P,
    pub vectors: Box<[Vector]>,
}

/// Posts of type `P`, by id. All vectors must have the same number of dimensions.
pub struct Table<P> {
    /// `None` where a post has gone since the last rebuild.
    entries: Vec<Option<Entry<P>>>,
    first_rows: Vec<u32>,
    slots: HashMap<u64, u32>,
    /// One for each vector, as are the sketches that lie end to end in `sketches`.
    rows: Vec<Row>,
    sketches: Vec<u64>,
    average: Vec<f32>,
    /// Rows added or removed since `average` was taken, and how many it was taken of.
    changed_rows: usize,
    averaged_rows: usize,
}

/// Small, since a search reads every one.
struct Row {
    slot: u32,
    /// Of the vector less the average, in `ROW_UNIT`s: its length, and its dot product with the average.
    distance: i16,
    along_average: i16,
}

impl<P> Default for Table<P> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            first_rows: Vec::new(),
            slots: HashMap::new(),
            rows: Vec::new(),
            sketches: Vec::new(),
            average: Vec::new(),
            changed_rows: 0,
            averaged_rows: 0,
        }
    }
}

impl<P> Table<P> {
    pub fn get(&self, id: u64) -> Option<&Entry<P>> {
        self.entries[*self.slots.get(&id)? as usize].as_ref()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn remove(&mut self, id: u64) {
        let gone = self.slots.remove(&id).and_then(|slot| self.entries[slot as usize].take());
        self.changed_rows += gone.map_or(0, |entry| entry.vectors.len());
    }

    pub fn insert(&mut self, entry: Entry<P>) {
        self.remove(entry.id);
        if entry.vectors.is_empty() {
            return;
        }
        self.changed_rows += entry.vectors.len();
        if self.changed_rows > self.averaged_rows {
            self.entries.push(Some(entry));
            self.rebuild();
        } else {
            self.push(entry);
        }
    }

    fn push(&mut self, entry: Entry<P>) {
        let slot = self.entries.len() as u32;
        self.first_rows.push(self.rows.len() as u32);
        for vector in &entry.vectors {
            let (distance, along_average) = sketch(vector, &self.average, &mut self.sketches);
            let [distance, along_average] = [distance, along_average].map(|value| (value / ROW_UNIT) as i16);
            self.rows.push(Row { slot, distance, along_average });
        }
        self.slots.insert(entry.id, slot);
        self.entries.push(Some(entry));
    }

    /// Drops the rows of posts that have gone, and sketches the rest around a new average.
    fn rebuild(&mut self) {
        let entries: Vec<_> = self.entries.drain(..).flatten().collect();
        let vectors = || entries.iter().flat_map(|entry| &entry.vectors);
        (self.averaged_rows, self.changed_rows) = (vectors().count(), 0);
        self.average = vec![0.0; vectors().next().map_or(0, Vector::dimensions)];
        let share = (self.averaged_rows as f32).recip();
        for vector in vectors() {
            self.average.iter_mut().zip(vector.floats()).for_each(|(sum, value)| *sum += value * share);
        }
        self.first_rows.clear();
        self.slots.clear();
        self.rows.clear();
        self.sketches.clear();
        entries.into_iter().for_each(|entry| self.push(entry));
    }
}

/// Appends the bits, and gives what a [`Row`] holds.
fn sketch(vector: &Vector, average: &[f32], bits: &mut Vec<u64>) -> (f32, f32) {
    let (mut squares, mut along_average, mut floats) = (0.0, 0.0, vector.floats());
    for averages in average.chunks(64) {
        let mut word = 0;
        for (average, value) in averages.iter().zip(&mut floats) {
            let apart = value - average;
            squares += apart * apart;
            along_average += apart * average;
            word = word << 1 | u64::from(apart > 0.0);
        }
        bits.push(word);
    }
    (f32::sqrt(squares), along_average)
}

/// Up to `count` of the posts that `admits`, by their nearest vector, nearest first.
pub fn nearest<'a, P>(
    tables: &[&'a Table<P>],
    query: &Vector,
    admits: impl Fn(&P) -> bool,
    count: usize,
) -> Vec<&'a Entry<P>> {
    let shortlist = Shortlist { found: Vec::new(), floor: f32::MIN, length: SHORTLIST.max(20 * count) };
    let mut found = Search { tables, query, admits, shortlist }.dispatch();
    found.sort_unstable_by(|a, b| b.cosine.total_cmp(&a.cosine).then(b.entry.id.cmp(&a.entry.id)));
    let mut seen = HashSet::new();
    found.into_iter().map(|found| found.entry).filter(|entry| seen.insert(entry.id)).take(count).collect()
}

struct Found<'a, P> {
    cosine: f32,
    entry: &'a Entry<P>,
    vector: u32,
}

struct Shortlist<'a, P> {
    found: Vec<Found<'a, P>>,
    /// A vector that is no nearer than this cannot get in.
    floor: f32,
    length: usize,
}

impl<P> Shortlist<'_, P> {
    fn cut(&mut self) {
        if self.found.len() > self.length {
            let first_out =
                self.found.select_nth_unstable_by(self.length, |a, b| b.cosine.total_cmp(&a.cosine));
            self.floor = first_out.1.cosine;
            self.found.truncate(self.length);
        }
    }
}

/// As a `SimdOp` it is compiled once for each set of vector instructions, and the best is chosen at run time.
struct Search<'a, 'b, P, F> {
    tables: &'b [&'a Table<P>],
    query: &'b Vector,
    admits: F,
    shortlist: Shortlist<'a, P>,
}

impl<'a, P, F: Fn(&P) -> bool> SimdOp for Search<'a, '_, P, F> {
    type Output = Vec<Found<'a, P>>;

    #[inline(always)]
    fn eval<I: Isa>(mut self, _: I) -> Self::Output {
        // The share of bits that differ tells the angle between two vectors.
        let bits = self.query.dimensions();
        let cosines: Vec<_> =
            (0..=bits).map(|differing| (PI * differing as f32 / bits as f32).cos()).collect();
        for &table in self.tables.iter().filter(|table| table.average.len() == bits && bits > 0) {
            // With the usual sizes known to the compiler, it unrolls the count of bits.
            match bits.div_ceil(64) {
                6 => self.scan(table, &cosines, 6),
                12 => self.scan(table, &cosines, 12),
                words => self.scan(table, &cosines, words),
            }
        }
        self.shortlist.cut();
        for found in &mut self.shortlist.found {
            found.cosine = self.query.cosine(&found.entry.vectors[found.vector as usize]);
        }
        self.shortlist.found
    }
}

impl<'a, P, F: Fn(&P) -> bool> Search<'a, '_, P, F> {
    #[inline(always)]
    fn scan(&mut self, table: &'a Table<P>, cosines: &[f32], words: usize) {
        let mut own = Vec::with_capacity(words);
        let (distance, _) = sketch(self.query, &table.average, &mut own);
        let to_average: f32 = self.query.floats().zip(&table.average).map(|(a, b)| a * b).sum();
        let own = &own[..words];
        // A post's rows are together, so it is asked about once.
        let (mut last_slot, mut admitted) = (u32::MAX, None);
        for ((row, sketch), number) in table.rows.iter().zip(table.sketches.chunks_exact(words)).zip(0..) {
            let differing: u32 = own.iter().zip(sketch).map(|(a, b)| (a ^ b).count_ones()).sum();
            let between = distance * f32::from(row.distance) * cosines[differing as usize];
            let cosine = to_average + (f32::from(row.along_average) + between) * ROW_UNIT;
            if cosine <= self.shortlist.floor {
                continue;
            }
            if last_slot != row.slot {
                last_slot = row.slot;
                admitted =
                    table.entries[row.slot as usize].as_ref().filter(|entry| (self.admits)(&entry.post));
            }
            let vector = number - table.first_rows[row.slot as usize];
            self.shortlist.found.extend(admitted.map(|entry| Found { cosine, entry, vector }));
            if self.shortlist.found.len() >= 2 * self.shortlist.length {
                self.shortlist.cut();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Like a real model's, they all point much the same way.
    fn vector(random: &mut fastrand::Rng, subject: u64) -> Vector {
        let mut subject = fastrand::Rng::with_seed(subject);
        Vector::new(&(0..100).map(|_| 2.0 + subject.f32() + random.f32()).collect::<Vec<_>>())
    }

    #[test]
    fn the_shortlist_finds_what_comparing_all_would_also_after_removals() {
        let (mut random, mut table) = (fastrand::Rng::with_seed(1), Table::default());
        for id in (0..4_000).chain(0..1_000) {
            let vectors = [vector(&mut random, id % 100), vector(&mut random, id % 97)];
            table.insert(Entry { id, post: id, vectors: vectors.into() });
        }
        (0..4_000).step_by(5).for_each(|id| table.remove(id));
        for subject in 0..5 {
            let query = vector(&mut random, subject);
            let cosine =
                |entry: &Entry<_>| entry.vectors.iter().map(|own| query.cosine(own)).fold(0.0, f32::max);
            let mut all: Vec<_> = (0..4_000).filter(|id| id % 7 > 0).filter_map(|id| table.get(id)).collect();
            all.sort_by(|a, b| cosine(b).total_cmp(&cosine(a)));
            let found = nearest(&[&table], &query, |post| post % 7 > 0, 10);
            assert!(found.iter().map(|entry| entry.id).eq(all[..10].iter().map(|entry| entry.id)));
        }
    }
}
