//! Finds the best posts by BM25 over their whole text.
//!
//! This is the MaxScore algorithm: once enough posts are held, terms that together cannot lift a post among
//! them no longer propose posts, and are only looked up for the posts that rarer terms propose.
//!
//! tantivy's BM25 ranks differently even with a `Bm25StatisticsProvider`, which supplies only corpus-wide counts:
//! - It adds one score for each term and field. Here a word's forms count as one term, and a match in the title
//!   adds a share of that term's weight (`a_post_named_for_a_word_beats_a_shorter_one_that_mentions_it_more`).
//! - It adds floats and breaks ties by position in the index, which other sites' posts and merges move
//!   (`other_sites_change_nothing`, `pages_join_to_the_whole_ranking`).

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::io;

use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, TERMINATED};

use super::corpus::{Corpus, CorpusPart};
use super::cursor::{AnyOf, PhraseCursor};
use super::filter::Filter;
use super::plan::{HEAD_SHARE, Plan, head_share, saturated};
use super::schema::Key;

/// Scores are summed as whole numbers, so that the order of adding cannot reorder posts between pages.
pub const POINTS: f32 = (1u64 << 32) as f32;

/// A matching post and its score, in `POINTS`. Candidates order by score, and then by `id`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub points: u64,
    pub id: u64,
    /// Which part of the corpus.
    pub part: usize,
    pub doc: DocId,
}

/// At most `count` posts, best first.
pub fn best_posts(
    corpus: &Corpus<'_>,
    plan: &Plan<'_>,
    filter: &Filter,
    only: Option<&HashSet<u64>>,
    count: usize,
) -> tantivy::Result<Vec<Candidate>> {
    let mut best = Best { heap: BinaryHeap::new(), count };
    for (index, part) in corpus.parts.iter().enumerate() {
        let mut scorers = scorers(plan, part, index)?;
        let mut required = Required::open(corpus, part, plan, filter)?;
        // The first `proposing` scorers are those that a post needs one of.
        let mut proposing = scorers.len();
        let mut from = 0;
        loop {
            let floor = best.floor();
            while proposing > 0 && scorers[proposing - 1].most_from_here < floor {
                proposing -= 1;
            }
            let proposed = scorers[..proposing].iter_mut().map(|scorer| scorer.text.seek(from)).min();
            let Some(doc) = proposed.filter(|&doc| doc != TERMINATED) else { break };
            let Some(possible) = part.visible_from(required.seek(doc)) else { break };
            from = possible.max(doc + 1);
            let post = part.segment.post(doc).filter(|post| possible == doc && filter.admits_date(post.date));
            let Some(post) = post.filter(|post| only.is_none_or(|only| only.contains(&post.id))) else {
                continue;
            };
            if let Some(points) = score(&mut scorers, doc, post.length as f32 / corpus.average_length, floor)
                && required.phrases.iter_mut().all(|phrase| !phrase.starts(doc).is_empty())
            {
                best.offer(Candidate { points, id: post.id, part: index, doc });
            }
        }
    }
    Ok(best.heap.into_sorted_vec().into_iter().map(|candidate| candidate.0).collect())
}

/// Gives each of these posts the points that [`best_posts`] would, or none. It reorders them.
pub fn score_each(corpus: &Corpus<'_>, plan: &Plan<'_>, posts: &mut [Candidate]) -> io::Result<()> {
    posts.sort_unstable_by_key(|post| (post.part, post.doc));
    for posts in posts.chunk_by_mut(|a, b| a.part == b.part) {
        let part = &corpus.parts[posts[0].part];
        let mut scorers = scorers(plan, part, posts[0].part)?;
        for post in posts {
            let length = part.segment.post(post.doc).map_or(0, |post| post.length);
            post.points =
                score(&mut scorers, post.doc, length as f32 / corpus.average_length, 0).unwrap_or(0);
        }
    }
    Ok(())
}

struct Best {
    heap: BinaryHeap<Reverse<Candidate>>,
    count: usize,
}

impl Best {
    /// A post with fewer points cannot get in.
    fn floor(&self) -> u64 {
        self.heap.peek().filter(|_| self.heap.len() >= self.count).map_or(0, |worst| worst.0.points)
    }

    fn offer(&mut self, candidate: Candidate) {
        self.heap.push(Reverse(candidate));
        if self.heap.len() > self.count {
            self.heap.pop();
        }
    }
}

struct Scorer {
    text: AnyOf,
    head: AnyOf,
    weight: f32,
    /// The most that this scorer and all after it can give.
    most_from_here: u64,
}

fn scorers(plan: &Plan<'_>, part: &CorpusPart<'_>, index: usize) -> io::Result<Vec<Scorer>> {
    let mut scorers = Vec::new();
    let mut most_from_here = 0;
    for clause in plan.clauses.iter().rev().filter(|clause| clause.selects && !clause.found[index].is_empty())
    {
        let text = AnyOf::open(&part.segment.text, &clause.found[index], IndexRecordOption::WithFreqs)?;
        let head = AnyOf::look_up(&part.segment.head, clause.terms, IndexRecordOption::WithFreqs)?;
        let weight = clause.weight * POINTS;
        most_from_here += (weight * if head.is_empty() { 1.0 } else { 1.0 + HEAD_SHARE }) as u64;
        scorers.push(Scorer { text, head, weight, most_from_here });
    }
    scorers.reverse();
    Ok(scorers)
}

/// `None` as soon as the post cannot reach `floor`.
fn score(scorers: &mut [Scorer], doc: DocId, relative_length: f32, floor: u64) -> Option<u64> {
    let mut points = 0;
    for scorer in scorers {
        if points + scorer.most_from_here < floor {
            return None;
        }
        let count = scorer.text.count(doc);
        if count > 0 {
            let share = saturated(count, relative_length) + head_share(scorer.head.count(doc));
            points += (scorer.weight * share) as u64;
        }
    }
    (points >= floor).then_some(points)
}

/// What every hit must have.
struct Required {
    labels: Vec<AnyOf>,
    phrases: Vec<PhraseCursor>,
}

impl Required {
    fn open(
        corpus: &Corpus<'_>,
        part: &CorpusPart<'_>,
        plan: &Plan<'_>,
        filter: &Filter,
    ) -> tantivy::Result<Self> {
        let keys = [filter.category.as_deref().map(Key::category), filter.tag.as_deref().map(Key::tag)];
        let mut labels = Vec::new();
        for term in keys.iter().flatten().map(|key| corpus.fields.term(key)) {
            let field = part.segment.reader.inverted_index(term.field())?;
            labels.push(AnyOf::look_up(&field, &[term.serialized_value_bytes()], IndexRecordOption::Basic)?);
        }
        let phrases = plan.phrases.iter().map(|phrase| PhraseCursor::open(&part.segment.text, phrase));
        Ok(Self { labels, phrases: phrases.collect::<Result<_, _>>()? })
    }

    /// No post from `doc` up to the answer has it all.
    fn seek(&mut self, doc: DocId) -> DocId {
        let doc = self.labels.iter_mut().fold(doc, |doc, label| label.seek(doc));
        self.phrases.iter_mut().fold(doc, |doc, phrase| phrase.seek(doc))
    }
}
