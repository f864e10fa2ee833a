//! Decides which of a site's pages are posts, and what each is called and dated. No I/O.
//!
//! What many pages share is the site's and not a page's: its name in titles, its sidebar, the day it was built.

mod candidate;
mod shared;
#[cfg(test)]
mod tests;
mod titles;

use std::collections::HashSet;

use crate::convert::facts::{PageFacts, page_key};
use crate::site::{PostDate, Skip};
pub use candidate::Candidate;
use shared::{Passages, Tally};
use titles::SiteName;

/// On a blog, a list may have an introduction, such as its author's life. This much prose is more than that.
const ESSAY: usize = 1_000;
/// More than the line that says what a list is of.
const SENTENCE: usize = 60;
/// The most that a theme suggests below a post.
const RELATED_POSTS: usize = 8;
/// So many posts with one date were not all written on that day.
const MANY_IN_A_DAY: usize = 5;

#[derive(Debug, Default)]
pub struct PostFields {
    pub title: String,
    pub description: String,
    pub date: Option<PostDate>,
    pub updated: Option<PostDate>,
    pub categories: Vec<String>,
    pub tags: Vec<String>,
}

#[derive(Default)]
pub struct Verdicts {
    /// One for each candidate, in order.
    pub pages: Vec<Result<PostFields, Skip>>,
    pub title: String,
    pub description: String,
    pub language: Option<String>,
}

pub fn judge(pages: &[Candidate<'_>]) -> Verdicts {
    let home = pages.iter().find(|page| page.is_home).map(|page| page.facts);
    let name = SiteName::of(pages);
    let skips = skips(pages);
    let posts: Vec<_> =
        pages.iter().zip(&skips).filter(|(_, skip)| skip.is_none()).map(|(page, _)| page.facts).collect();
    let descriptions = Tally::of(pages.iter().map(|page| page.facts.description.as_str()));
    let labels = Tally::of(posts.iter().flat_map(|facts| facts.tags.iter().chain(&facts.categories)));
    let keywords = Tally::of(pages.iter().map(|page| &page.facts.keywords));
    let build_day = |date: fn(&PageFacts) -> Option<PostDate>| {
        let (day, count) = Tally::of(posts.iter().filter_map(|facts| Some(date(facts)?.day))).commonest()?;
        let is_on_home = home.and_then(date).is_some_and(|date| date.day == day);
        let is_many = count >= MANY_IN_A_DAY || (count > 1 && is_on_home);
        (is_many && count * 5 >= posts.len() * 4).then_some(day)
    };
    let built = [build_day(|facts| facts.declared_date), build_day(|facts| facts.shown_date)];
    let rebuilt = build_day(|facts| facts.updated);

    let fields = |facts: &PageFacts| {
        let own = |date: Option<PostDate>, built| date.filter(|date| Some(date.day) != built);
        let is_sites = |description: &str| {
            let count = descriptions.count(&description);
            count > 2 || (count > 1 && home.is_some_and(|home| home.description == description))
        };
        // Many labels that nearly every post has are a cloud beside the post.
        let own_labels = |all: &[String]| -> Vec<String> {
            let is_everywhere = |label: &String| labels.count(&label) * 10 >= posts.len().max(3) * 9;
            let is_cloud = all.iter().filter(|label| is_everywhere(label)).count() > 2;
            all.iter().filter(|label| !is_cloud || !is_everywhere(label)).cloned().collect()
        };
        let title = name.title_of(facts);
        let mut tags = own_labels(&facts.tags);
        let are_sites_keywords = keywords.count(&&facts.keywords) * 2 > pages.len().max(2)
            || home.is_some_and(|home| home.keywords == facts.keywords);
        if tags.is_empty() && !are_sites_keywords && !facts.keywords.contains(&title) {
            tags.clone_from(&facts.keywords);
        }
        PostFields {
            title,
            description: if is_sites(&facts.description) { String::new() } else { facts.description.clone() },
            date: date_from(
                own(facts.declared_date, built[0]),
                own(facts.shown_date, built[1]),
                facts.url_date,
            ),
            updated: own(facts.updated, rebuilt),
            categories: own_labels(&facts.categories),
            tags,
        }
    };
    let languages = Tally::of(posts.iter().filter_map(|facts| facts.language.as_ref()));
    Verdicts {
        pages: pages
            .iter()
            .zip(skips)
            .map(|(page, skip)| skip.map_or_else(|| Ok(fields(page.facts)), Err))
            .collect(),
        title: name.to_string(),
        description: home.map(|home| home.description.clone()).unwrap_or_default(),
        language: languages.commonest().map(|(tag, _)| tag.clone()).or_else(|| home?.language.clone()),
    }
}

/// For each page, why it is not a post.
fn skips(pages: &[Candidate<'_>]) -> Vec<Option<Skip>> {
    let passages = Passages::of(pages);
    let introduced: HashSet<_> = pages.iter().flat_map(|page| &page.facts.entries).collect();
    let skip = |page: &Candidate<'_>| {
        let facts = page.facts;
        let prose = passages.own_weight(facts);
        let is_introduced = introduced.contains(&page_key(&page.url));
        let is_dated_article = facts.is_dated() && (facts.is_article || facts.url_date.is_some());
        let has_only_related = facts.is_article && facts.entries.len() <= RELATED_POSTS;
        // However little it says, a dated page that a list introduces is one of that list's posts.
        let is_listed_post = is_introduced
            && facts.is_dated()
            && (!facts.lists_entries || prose >= SENTENCE || has_only_related);
        if facts.text_bytes == 0 {
            Some(Skip::NoText)
        } else if facts.is_error && !is_listed_post {
            Some(Skip::ErrorPage)
        } else if is_listed_post || facts.reads_as_post(prose, is_dated_article) {
            None
        } else if facts.linked > 0 || !facts.entries.is_empty() {
            Some(Skip::List)
        } else {
            Some(Skip::NoText)
        }
    };
    let mut skips: Vec<_> = pages.iter().map(skip).collect();

    let others = || pages.iter().zip(&skips).filter(|(page, skip)| !page.is_home && skip.is_none());
    let (posts, dated) = (others().count(), others().filter(|(page, _)| page.facts.is_dated()).count());
    let is_blog = dated * 2 > posts;
    for (page, skip) in pages.iter().zip(&mut skips) {
        let facts = page.facts;
        let is_unlike_posts =
            !facts.is_dated() && !facts.is_article && !introduced.contains(&page_key(&page.url));
        let is_front = page.is_home && (facts.linked > 0 || !facts.entries.is_empty());
        let has_list = is_front || (facts.lists_entries && is_unlike_posts);
        if pages.len() == 1 && facts.text_bytes > 0 && facts.linked == 0 && !facts.is_error {
            *skip = None;
        } else if is_blog && has_list && passages.own_weight(facts) < ESSAY {
            *skip = Some(Skip::List);
        }
    }
    skips
}

/// Metadata is often in UTC, while the page and its address have the author's day.
fn date_from(
    declared: Option<PostDate>,
    shown: Option<PostDate>,
    in_url: Option<PostDate>,
) -> Option<PostDate> {
    let is_near = |a: &PostDate, b: &PostDate| (a.day - b.day).get_days().abs() <= 1;
    let date = declared.or(shown).or(in_url)?;
    let authors = [in_url, shown].into_iter().flatten().find(|other| is_near(other, &date));
    Some(PostDate { day: authors.map_or(date.day, |authors| authors.day), ..date })
}
