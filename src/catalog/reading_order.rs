//! A site's contents laid out in a row, so that a post's neighbours are found without going through them all.

use std::collections::HashMap;
use std::sync::Arc;

use super::contents::Node;
use crate::site::{Post, Slug};

/// How many entries of one level are given on either side of the one that leads to the post.
const NEIGHBOURS: usize = 12;
/// Of a deeper post's levels, the innermost are given.
const LEVELS: usize = 6;

struct Item {
    title: String,
    post: Option<Arc<Post>>,
    parent: usize,
    children: Vec<usize>,
}

/// The first item is the top, and each is followed by those below it.
pub struct ReadingOrder {
    items: Vec<Item>,
    places: HashMap<Slug, usize>,
}

/// A post's place in its site's contents.
#[derive(Default)]
pub struct Surroundings {
    pub previous: Option<Arc<Post>>,
    pub next: Option<Arc<Post>>,
    /// The contents, unfolded along the way to the post.
    pub rows: Vec<Row>,
}

pub struct Row {
    pub depth: usize,
    pub kind: RowKind,
    /// The entry's own post, or else the first below it.
    pub leads_to: Arc<Post>,
}

pub enum RowKind {
    Entry {
        title: String,
        is_current: bool,
        is_group: bool,
    },
    /// Stands for so many entries, and leads to the nearest.
    Omitted(usize),
}

impl ReadingOrder {
    pub(super) fn of(top: Node) -> Self {
        let mut order = Self { items: Vec::new(), places: HashMap::new() };
        let mut pending = vec![(top, 0)];
        while let Some((Node { title, post, children, .. }, parent)) = pending.pop() {
            let place = order.items.len();
            if let Some(parent) = order.items.get_mut(parent) {
                parent.children.push(place);
            }
            if let Some(post) = &post {
                order.places.entry(post.slug.clone()).or_insert(place);
            }
            order.items.push(Item { title, post, parent, children: Vec::new() });
            pending.extend(children.into_iter().rev().map(|child| (child, place)));
        }
        order
    }

    pub fn around(&self, post: &Post) -> Surroundings {
        let Some(&place) = self.places.get(&post.slug) else { return Surroundings::default() };
        // A post that is listed twice is read at its first place, or `next` would go round in a circle.
        let first_listed =
            |at: usize| self.items[at].post.clone().filter(|post| self.places.get(&post.slug) == Some(&at));
        let upward = std::iter::successors(Some(place), |&at| (at > 0).then(|| self.items[at].parent));
        let mut trail: Vec<_> = upward.take(LEVELS).collect();
        trail.reverse();
        let mut rows = Vec::new();
        self.unfold(&trail, 0, &mut rows);
        Surroundings {
            previous: (0..place).rev().find_map(first_listed),
            next: (place + 1..self.items.len()).find_map(first_listed),
            rows,
        }
    }

    /// Adds the rows below `trail[depth]`. The trail ends at the current post.
    fn unfold(&self, trail: &[usize], depth: usize, rows: &mut Vec<Row>) {
        let (children, onward) = (&self.items[trail[depth]].children, trail.get(depth + 1));
        let middle = onward.and_then(|place| children.binary_search(place).ok()).unwrap_or(0);
        let end = (middle.max(NEIGHBOURS) + NEIGHBOURS + 1).min(children.len());
        let start = end.saturating_sub(2 * NEIGHBOURS + 1);
        let row = |place: usize, kind| {
            Some(Row {
                depth,
                kind,
                leads_to: self.items[place..].iter().find_map(|item| item.post.clone())?,
            })
        };
        rows.extend(children[..start].last().and_then(|&place| row(place, RowKind::Omitted(start))));
        for place in &children[start..end] {
            let item = &self.items[*place];
            let (is_current, is_group) = (trail.last() == Some(place), !item.children.is_empty());
            rows.extend(row(*place, RowKind::Entry { title: item.title.clone(), is_current, is_group }));
            if onward == Some(place) {
                self.unfold(trail, depth + 1, rows);
            }
        }
        rows.extend(children.get(end).and_then(|&place| row(place, RowKind::Omitted(children.len() - end))));
    }
}
