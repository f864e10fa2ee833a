//! A site's posts as a tree, in its authors' order: by its own navigation or headings, and else by folders.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::markdown::links::folded;
use crate::markdown::slugify;
use crate::site::{NavEntry, Post, Site};

/// A post, a group of them, or both.
#[derive(Default)]
pub struct Node {
    /// Names it among all of the site's nodes.
    pub path: String,
    pub title: String,
    pub post: Option<Arc<Post>>,
    pub children: Vec<Node>,
}

impl Node {
    /// How many posts lie below it.
    pub fn post_count(&self) -> usize {
        self.children.iter().map(|child| usize::from(child.post.is_some()) + child.post_count()).sum()
    }

    fn take(&mut self, is_it: &impl Fn(&str) -> bool) -> Option<Self> {
        if is_it(&self.path) {
            Some(std::mem::take(self))
        } else {
            self.children.iter_mut().find_map(|child| child.take(is_it))
        }
    }

    fn of(post: &Arc<Post>) -> Self {
        Self {
            path: post.slug.to_string(),
            title: post.title.clone(),
            post: Some(post.clone()),
            children: Vec::new(),
        }
    }
}

/// The node at `path`, which is empty for the top. `posts` are those that are served, in the site's order.
/// A folder of slugs is found also where the navigation groups them otherwise.
pub fn node_at(site: &Site, posts: &[Arc<Post>], path: &str) -> Option<Node> {
    let path = path.trim_matches('/');
    let by_slug: HashMap<_, _> = posts.iter().map(|post| (post.slug.as_str(), post)).collect();
    let mut placed = HashSet::new();
    let mut children = if site.kind.traits().has_headings {
        by_headings(posts)
    } else {
        by_navigation(&site.navigation, &by_slug)
    };
    name_groups(&mut children, "", &by_slug, &mut placed);
    let rest = posts.iter().filter(|post| !placed.contains(post.slug.as_str()));
    let places: HashMap<_, _> =
        children.iter().enumerate().rev().map(|(place, known)| (known.path.clone(), place)).collect();
    for node in by_folders(rest.collect(), 0) {
        match places.get(&node.path) {
            Some(&place) => children[place].children.extend(node.children),
            None => children.push(node),
        }
    }
    let top = |children| Node { children, ..Node::default() };
    let (mut own, mut folders) = (top(children), None);
    let mut take = |is_it: &dyn Fn(&str) -> bool| {
        let by_folders = || top(by_folders(posts.iter().collect(), 0));
        own.take(&is_it).or_else(|| folders.get_or_insert_with(by_folders).take(&is_it))
    };
    // Two folders may differ only in case.
    let loose = folded(path);
    take(&|own| own == path).or_else(|| take(&|own| folded(own) == loose))
}

/// An entry whose post is not served is left out, title and all.
fn by_navigation(entries: &[NavEntry], posts: &HashMap<&str, &Arc<Post>>) -> Vec<Node> {
    let mut nodes = Vec::new();
    for entry in entries {
        let (title, children) = (entry.title.clone(), by_navigation(&entry.children, posts));
        match entry.slug.as_ref().map(|slug| posts.get(slug.as_str())) {
            Some(Some(post)) if title.is_empty() => nodes.push(Node { children, ..Node::of(post) }),
            Some(Some(post)) => nodes.push(Node { title, children, ..Node::of(post) }),
            None if !children.is_empty() => nodes.push(Node { title, children, ..Node::default() }),
            _ => nodes.extend(children),
        }
    }
    nodes
}

/// A post's categories are the headings above it, and then those above any other place that lists it.
fn by_headings(posts: &[Arc<Post>]) -> Vec<Node> {
    let top: HashSet<_> = posts.iter().filter_map(|post| post.categories.first()).collect();
    let with_headings = posts.iter().filter(|post| !post.categories.is_empty() && !post.is_crawled);
    let placed = with_headings.map(|post| {
        let depth = 1 + post.categories[1..].iter().take_while(|heading| !top.contains(heading)).count();
        (post.categories[..depth].iter().map(String::as_str).collect(), post)
    });
    let mut nodes = grouped(placed.collect(), 0);
    // One heading above everything, such as "Table of Contents", groups nothing.
    match nodes.pop_if(|only| top.len() == 1 && only.children.iter().all(|child| child.post.is_none())) {
        Some(only) => only.children,
        None => nodes,
    }
}

/// A post, and the headings that it stands under.
type Placed<'a> = (Vec<&'a str>, &'a Arc<Post>);

fn grouped(posts: Vec<Placed<'_>>, depth: usize) -> Vec<Node> {
    let group = |(heading, mut posts): (Option<&str>, Vec<Placed<'_>>)| match heading {
        Some(title) => {
            Some(Node { title: title.into(), children: grouped(posts, depth + 1), ..Node::default() })
        }
        None => posts.pop().map(|(_, post)| Node::of(post)),
    };
    in_groups(posts, |(headings, _)| headings.get(depth).copied()).into_iter().filter_map(group).collect()
}

/// `start` is the length of the folder that all these slugs begin with.
fn by_folders(posts: Vec<&Arc<Post>>, start: usize) -> Vec<Node> {
    fn first_step(post: &Post, start: usize) -> &str {
        let slug = post.slug.as_str();
        slug[start..].find('/').map_or(slug, |end| &slug[..start + end])
    }
    let node = |(path, posts): (Option<&str>, Vec<&Arc<Post>>)| {
        let path = path.unwrap_or_default();
        let (own, below): (Vec<_>, Vec<_>) = posts.into_iter().partition(|post| post.slug.as_str() == path);
        let folder = || Node { path: path.into(), title: path[start..].into(), ..Node::default() };
        Node {
            children: by_folders(below, path.len() + 1),
            ..own.first().map_or_else(folder, |post| Node::of(post))
        }
    };
    in_groups(posts, |&post| Some(first_step(post, start))).into_iter().map(node).collect()
}

/// In the order in which each key first occurs. An item with no key is a group of its own.
fn in_groups<'a, T>(items: Vec<T>, key: impl Fn(&T) -> Option<&'a str>) -> Vec<(Option<&'a str>, Vec<T>)> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for item in items {
        let key = key(&item);
        let place = key.map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(item);
    }
    groups
}

/// Gives each group that is no post a path made of its title, and notes every path that is `taken`.
fn name_groups(
    nodes: &mut [Node],
    above: &str,
    posts: &HashMap<&str, &Arc<Post>>,
    taken: &mut HashSet<String>,
) {
    let mut numbers = HashMap::new();
    for node in nodes {
        if node.post.is_none() {
            let name = Some(slugify(&node.title)).filter(|name| !name.is_empty());
            let plain = format!("{above}{}", name.as_deref().unwrap_or("group"));
            let untried = numbers.entry(plain.clone()).or_insert(2..);
            let mut paths =
                std::iter::once(plain.clone()).chain(untried.map(|number| format!("{plain}-{number}")));
            node.path = paths
                .find(|path| !taken.contains(path) && !posts.contains_key(path.as_str()))
                .unwrap_or_default();
        }
        taken.insert(node.path.clone());
        name_groups(&mut node.children, &format!("{}/", node.path), posts, taken);
    }
}
