//! Makes a generator's table of contents into one of the posts that are served.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::generator::Chapter;
use super::walk::stem;
use crate::limits;
use crate::site::{NavEntry, Post, Slug};
use crate::text::one_line;

const MAX_DEPTH: usize = 16;

/// A served file, as its generator sees it.
pub struct Placed {
    pub path: String,
    pub slug: Slug,
    pub position: Option<f64>,
    pub has_page: bool,
}

pub fn of(mut contents: Vec<Chapter>, placed: &[Placed], posts: &[Arc<Post>]) -> Vec<NavEntry> {
    if placed.iter().any(|file| file.position.is_some()) {
        let pages = placed
            .iter()
            .filter(|file| file.has_page)
            .map(|file| (file.path.trim_start_matches("../"), file));
        let mut top = by_position("", pages.collect(), 0).1;
        // The folder that holds all the content is no group.
        while top.path.is_none() && top.children.len() == 1 && !top.children[0].children.is_empty() {
            top = top.children.remove(0);
        }
        contents = top
            .path
            .map(|path| Chapter { path: Some(path), ..Chapter::default() })
            .into_iter()
            .chain(top.children)
            .collect();
    }
    let by_slug: HashMap<_, _> = posts.iter().map(|post| (&post.slug, &**post)).collect();
    let served = placed.iter().filter_map(|file| Some((file.path.as_str(), *by_slug.get(&file.slug)?)));
    entries(contents, &served.collect())
}

/// A folder with its index's position, and in it first what has a position, then the rest by name.
fn by_position(name: &str, files: Vec<(&str, &Placed)>, depth: usize) -> (Option<f64>, Chapter) {
    let (mut position, mut folder) = (None, Chapter { title: name.into(), ..Chapter::default() });
    let (mut inner, mut members) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (rest, file) in files {
        match rest.split_once('/').filter(|_| depth < MAX_DEPTH) {
            Some((name, rest)) => inner.entry(name).or_default().push((rest, file)),
            None if folder.path.is_none() && ["index", "_index", "README"].contains(&stem(rest)) => {
                (position, folder) =
                    (file.position, Chapter { path: Some(file.path.clone()), ..Chapter::default() });
            }
            None => members.push((
                rest,
                (file.position, Chapter { path: Some(file.path.clone()), ..Chapter::default() }),
            )),
        }
    }
    members.extend(inner.into_iter().map(|(name, files)| (name, by_position(name, files, depth + 1))));
    let rank = |position: &Option<f64>| position.unwrap_or(f64::INFINITY);
    members.sort_by(|(a, (at_a, _)), (b, (at_b, _))| rank(at_a).total_cmp(&rank(at_b)).then(a.cmp(b)));
    folder.children = members.into_iter().map(|(_, (_, chapter))| chapter).collect();
    (position.or_else(|| name.split(['-', '_']).next()?.parse::<u8>().ok().map(f64::from)), folder)
}

fn entries(chapters: Vec<Chapter>, served: &HashMap<&str, &Post>) -> Vec<NavEntry> {
    let mut found = Vec::new();
    for Chapter { title, path, children } in chapters {
        let children = entries(children, served);
        let post = path.as_deref().and_then(|path| served.get(path));
        // Not even the title of a post that is left out is told.
        if post.is_none() && (path.is_some() || children.is_empty()) {
            found.extend(children);
            continue;
        }
        let title = post.filter(|_| title.is_empty()).map_or(&title, |post| &post.title);
        found.push(NavEntry {
            title: one_line(title, limits::TITLE_CHARS),
            slug: post.map(|post| post.slug.clone()),
            children,
        });
    }
    found
}
