//! What a feed's posts keep from the listing before: entries that aged off, and the slugs of those that moved.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::limits;
use crate::site::{Post, Site, Slug};
use crate::upstream::Scope;

const MAX_FORMER_SLUGS: usize = 16;

/// Adds the posts that the feed no longer shows. One whose page cannot be asked after leaves with its
/// entry, since nothing could ever withdraw it, unless that has only gone on to the feed's next page.
pub fn carry_over(previous: &Site, site: &mut Site, scope: &Scope, is_paged: bool) {
    site.tidy();
    site.origin = site.origin.take().or_else(|| previous.origin.clone());
    let scope = scope.clone().with_origin(site.origin.as_ref());
    let places = places_now(previous, site);
    let last_shown = previous
        .posts
        .iter()
        .rposition(|post| places.get(&post.slug).is_some_and(|&place| !site.posts[place].aged_off));
    let mut aged_off = Vec::new();
    for (number, old) in previous.posts.iter().enumerate() {
        if let Some(&place) = places.get(&old.slug) {
            inherit_slugs(old, &mut site.posts[place]);
            continue;
        }
        let has_page = old.body.url().or_else(|| scope.locate(old.url.as_ref()?)).is_some();
        if has_page || (is_paged && (old.aged_off || last_shown.is_some_and(|last| last < number))) {
            aged_off.push(Arc::new(Post { aged_off: true, ..Post::clone(old) }));
        }
    }
    aged_off.truncate(limits::POSTS_PER_SITE.saturating_sub(site.posts.len()));
    site.posts.extend(aged_off);
}

fn inherit_slugs(old: &Post, post: &mut Arc<Post>) {
    let slugs = std::iter::once(&old.slug).chain(&old.former_slugs).filter(|slug| **slug != post.slug);
    let slugs: Vec<_> = slugs.take(MAX_FORMER_SLUGS).cloned().collect();
    if !slugs.is_empty() {
        Arc::make_mut(post).former_slugs = slugs;
    }
}

/// The place in `site` of each post of `previous` that is still there, under whatever slug.
fn places_now<'a>(previous: &'a Site, site: &Site) -> HashMap<&'a Slug, usize> {
    let mut new: HashMap<_, _> =
        site.posts.iter().zip(0..).map(|(post, place)| (&post.slug, place)).collect();
    let mut places: HashMap<_, _> =
        previous.posts.iter().filter_map(|old| Some((&old.slug, new.remove(&old.slug)?))).collect();
    let gone: Vec<&Post> =
        previous.posts.iter().map(|old| &**old).filter(|old| !places.contains_key(&old.slug)).collect();
    let new: Vec<_> = new.into_values().map(|place| (place, &*site.posts[place])).collect();
    let moves = [
        // An id alone is not enough: some feeds number their entries by position.
        pairs(&gone, &new, |post| Some((post.entry_id?, post.title.clone()))),
        pairs(&gone, &new, |post| Some((post.entry_id?, post.date?))),
        // An entry's slug changes when a second one comes to share its page.
        pairs(&gone, &new, |post| Some((post.url.clone()?, post.title.clone(), post.date))),
        // Most generators make the id from the address, so both change at once.
        pairs(&gone, &new, |post| Some((post.title.clone(), post.description.clone(), post.date?))),
    ];
    let mut taken = HashSet::new();
    for (slug, place) in moves.into_iter().flatten() {
        if !places.contains_key(slug) && taken.insert(place) {
            places.insert(slug, place);
        }
    }
    places
}

/// Those of `gone` and `new` that are alone on their side with the same key.
fn pairs<'a, K: Hash + Eq>(
    gone: &[&'a Post],
    new: &[(usize, &Post)],
    key: impl Fn(&Post) -> Option<K>,
) -> Vec<(&'a Slug, usize)> {
    let mut sides: HashMap<K, (Vec<&Slug>, Vec<usize>)> = HashMap::new();
    for (key, old) in gone.iter().filter_map(|old| Some((key(old)?, *old))) {
        sides.entry(key).or_default().0.push(&old.slug);
    }
    for (key, place) in new.iter().filter_map(|(place, post)| Some((key(post)?, *place))) {
        sides.entry(key).or_default().1.push(place);
    }
    let alone = sides.into_values().filter(|(slugs, places)| slugs.len() == 1 && places.len() == 1);
    let mut pairs: Vec<_> = alone.map(|(slugs, places)| (slugs[0], places[0])).collect();
    pairs.sort_unstable();
    pairs
}
