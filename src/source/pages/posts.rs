//! Adds what a crawl found to a site: one post a page, and an account of every page that is none. No I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use url::Url;

use super::crawler::HOME;
use super::frontier::{Frontier, series_of};
use super::judge::{Candidate, PostFields, judge};
use super::record::{Outcome, PageRecord, page_key};
use super::site_links::aliased;
use crate::limits;
use crate::site::{Crawled, Document, Post, Site, Skip, Slug};
use crate::source::links::name_of;
use crate::source::slugs::Slugs;
use crate::upstream::Scope;

const MAX_HOPS: usize = 5;

/// `site` has what its feed or index lists, if anything, and that wins over what the crawl found of the same page.
pub fn add_to(site: &mut Site, frontier: &Frontier, scope: &Scope) {
    let (pages, aliased) = (&frontier.crawl.pages, aliased(scope, &frontier.crawl));
    let slug_of = |page: &PageRecord| page.slug(scope);
    let real = real_pages(frontier);
    let listed = Listed::of(site, &aliased);
    let mut other_names: HashMap<usize, Vec<&PageRecord>> = HashMap::new();
    pages.iter().enumerate().for_each(|(place, page)| other_names.entry(real[place]).or_default().push(page));

    let is_candidate =
        |&place: &usize| real[place] == place && pages[place].html().is_some_and(|html| !html.is_noindex);
    let places: Vec<_> = (0..pages.len()).filter(is_candidate).collect();
    let candidate = |&place: &usize| {
        let url = aliased.public_url(&pages[place].url).unwrap_or_else(|| pages[place].url.clone());
        Some(Candidate { url, is_home: real.get(HOME) == Some(&place), facts: &pages[place].html()?.facts })
    };
    let verdicts = judge(&places.iter().filter_map(candidate).collect::<Vec<_>>());
    for (own, found) in [(&mut site.title, verdicts.title), (&mut site.description, verdicts.description)] {
        if own.is_empty() {
            *own = found;
        }
    }
    site.language = site.language.take().or(verdicts.language);

    let is_build_time = is_build_time(pages);
    let room = frontier.max_pages().min(limits::POSTS_PER_SITE.saturating_sub(site.posts.len()));
    let (mut posts, mut slugs, mut is_over_limit) = (Vec::new(), Slugs::default(), false);
    for (place, verdict) in places.into_iter().zip(verdicts.pages) {
        let (page, names) = (&pages[place], &other_names[&place]);
        let Some(html) = page.html().filter(|_| !names.iter().any(|name| listed.has(name, &slug_of(name))))
        else {
            continue;
        };
        // A site that lists its posts would have listed its home page if that were one.
        let is_front = real.get(HOME) == Some(&place) && site.kind.traits().crawled != Crawled::Always;
        let verdict = if is_front { Err(Skip::List) } else { verdict };
        // Its lock is all that an encrypted post shows.
        let locked = || PostFields { title: html.facts.title.clone(), ..PostFields::default() };
        let fields = verdict.or_else(|reason| html.is_encrypted.then(locked).ok_or(reason));
        let fields =
            fields.and_then(|fields| if posts.len() < room { Ok(fields) } else { Err(Skip::OverLimit) });
        let slug =
            |fields| Ok((slugs.claim(&slug_of(page), &page_key(&page.url)).ok_or(Skip::Duplicate)?, fields));
        let (slug, fields) = match fields.and_then(slug) {
            Ok(post) => post,
            Err(reason) => {
                is_over_limit |= reason == Skip::OverLimit;
                site.skipped.add(reason);
                continue;
            }
        };
        let updated = fields.updated.or(page.modified.filter(|_| !is_build_time));
        let former = names.iter().filter_map(|name| Slug::new(&slug_of(name))).filter(|name| *name != slug);
        posts.push(Post {
            description: fields.description,
            date: fields.date.or(updated),
            updated,
            categories: fields.categories,
            tags: fields.tags,
            url: scope.public_url(&page.url),
            encrypted: html.is_encrypted,
            is_crawled: true,
            former_slugs: former.take(MAX_HOPS).collect(),
            ..Post::new(slug.clone(), fields.title, Document::at(&page.url))
        });
    }
    posts.sort_by_cached_key(|post| Reverse(post.date.map(|date| date.timestamp())));
    site.posts.extend(posts.into_iter().map(Arc::new));
    account_for_the_rest(site, frontier, scope, &real, is_over_limit, |page| {
        listed.has(page, &slug_of(page))
    });
}

/// The pages that a site's feed or index lists.
pub struct Listed {
    slugs: HashSet<Slug>,
    keys: HashSet<String>,
}

impl Listed {
    pub fn of(site: &Site, scope: &Scope) -> Self {
        let slugs = site.posts.iter().flat_map(|post| post.former_slugs.iter().chain([&post.slug]));
        let urls = site.posts.iter().flat_map(|post| post.url.clone().into_iter().chain(post.body.url()));
        let key = |url: Url| scope.locate(&url).map(|located| page_key(&located));
        Self { slugs: slugs.cloned().collect(), keys: urls.filter_map(key).collect() }
    }

    pub fn has(&self, page: &PageRecord, slug: &str) -> bool {
        self.slugs.contains(slug) || self.keys.contains(&page_key(&page.url))
    }
}

/// For each page, the place of the one that stands for it: itself, unless it redirects to another, names another
/// with the same title as canonical, or has the text of another.
fn real_pages(frontier: &Frontier) -> Vec<usize> {
    let pages = &frontier.crawl.pages;
    let named = |place: usize| match &pages[place].outcome {
        Some(Outcome::Moved(target)) => frontier.place_of(target),
        // Some themes give every page the home page's canonical link.
        Some(Outcome::Html(html)) => frontier.place_of(html.canonical.as_ref()?).filter(|&other| {
            pages[other].html().is_some_and(|other| other.facts.title == html.facts.title) && other != HOME
        }),
        _ => None,
    };
    // Pages that name each other in a circle stand for themselves.
    let end_of = |place: usize| {
        let mut hops = std::iter::successors(Some(place), |&place| named(place)).take(MAX_HOPS);
        hops.find(|&place| named(place).is_none()).unwrap_or(place)
    };
    let mut real: Vec<_> = (0..pages.len()).map(end_of).collect();
    let text_of =
        |place: usize| pages[place].html().filter(|html| html.facts.text_bytes > 0 && !html.is_noindex);
    let mut ends: Vec<_> = (0..pages.len()).filter(|&place| real[place] == place).collect();
    ends.sort_by_key(|&place| {
        (place != real[HOME], pages[place].url.query().is_some(), pages[place].sitemap.is_none())
    });
    let mut first_with = HashMap::new();
    for place in ends {
        text_of(place).inspect(|html| _ = first_with.entry(html.digest).or_insert(place));
    }
    real.iter_mut()
        .for_each(|place| *place = text_of(*place).map_or(*place, |html| first_with[&html.digest]));
    real
}

/// Whether most pages have one day as their `lastmod`.
fn is_build_time(pages: &[PageRecord]) -> bool {
    let mut days: HashMap<_, usize> = HashMap::new();
    pages.iter().filter_map(|page| page.modified).for_each(|date| *days.entry(date.day).or_default() += 1);
    days.values().max().is_some_and(|most| most * 2 > days.values().sum())
}

fn account_for_the_rest(
    site: &mut Site,
    frontier: &Frontier,
    scope: &Scope,
    real: &[usize],
    mut is_over_limit: bool,
    is_listed: impl Fn(&PageRecord) -> bool,
) {
    let crawl = &frontier.crawl;
    let (mut endless, mut problems, mut waiting) = (BTreeMap::new(), Vec::new(), 0);
    for (place, page) in crawl.pages.iter().enumerate().filter(|(_, page)| !is_listed(page)) {
        let name = || name_of(scope, &page.url);
        match (&page.outcome, &page.failure) {
            (Some(Outcome::Skipped(Skip::Dead)), _) if page.sitemap.is_some() => {
                problems.push(format!("dead link: {} is in the sitemap, but is not found", name()));
            }
            (Some(Outcome::Skipped(Skip::Dead)), _) | (_, None) => {}
            (_, Some((problem, _))) => problems.push(format!("{} cannot be read: {problem}", name())),
        }
        site.skipped.add(match &page.outcome {
            Some(Outcome::Skipped(reason)) => *reason,
            Some(Outcome::Html(html)) if html.is_noindex => Skip::Noindex,
            Some(Outcome::Html(_)) if real[place] == place => continue,
            Some(_) => Skip::Duplicate,
            None if page.failure.is_some() => Skip::Unreadable,
            None if frontier.is_in_endless_series(page) => {
                endless.entry(series_of(&page.url)).or_insert_with(name);
                Skip::OverLimit
            }
            None if frontier.is_full() => {
                is_over_limit = true;
                Skip::OverLimit
            }
            None => {
                waiting += 1;
                continue;
            }
        });
    }
    site.warnings.extend(
        crawl.problem.iter().map(|problem| format!("{problem}; so its pages are not crawled just now")),
    );
    if is_over_limit || crawl.has_overflowed {
        let limit = frontier.max_pages();
        site.warnings.push(format!(
            "the crawl has reached `max_pages = {limit}`, or twice as many pages with lists and the like, so further pages and new posts are left out; raise it"
        ));
    }
    if waiting > 0 && !crawl.is_unfinished {
        site.warnings.push(format!("the site keeps failing, so {waiting} pages wait for the next refresh"));
    }
    site.warnings.extend(endless.into_values().map(|example| {
        format!("pages like {example} go on without end, as a calendar or a filter does, and are followed no further")
    }));
    site.warnings.extend(crawl.robots.iter().filter_map(|robots| robots.problem.clone()));
    let sitemaps = crawl.sitemaps.iter().filter_map(|sitemap| sitemap.problem.as_ref());
    site.warnings
        .extend(sitemaps.map(|problem| format!("{problem}; known pages stay, and links find others")));
    site.warnings.extend(problems);
}
