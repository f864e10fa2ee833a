//! A site with an Atom, RSS or JSON feed: finding the feed, and keeping the entries that age off it.

mod elements;
mod home;
mod json;
mod model;
pub(super) mod posts;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::HashSet;
use std::sync::Arc;

use url::Url;

use super::links::{Links, name_of};
use crate::limits;
use crate::site::{Post, Site};
use crate::source::error::SourceError;
use crate::source::listing::Loaded;
use crate::source::reader::SiteReader;
use crate::upstream::Scope;
use model::FeedError;

/// Where generators put a feed, for a site whose home page links none.
const USUAL_FILES: [&str; 5] = ["atom.xml", "feed.xml", "index.xml", "rss.xml", "feed.json"];

pub async fn load(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    reader.scope = reader.scope.clone().with_whole_host();
    let mut loaded = FeedSearch { reader, previous, findings: Vec::new(), damage: None }.run().await?;
    if let Some(previous) = previous {
        carry_over(previous, &mut loaded.site, &reader.scope);
    }
    Ok(loaded)
}

/// Looks for a site's feed in one place after another.
struct FeedSearch<'a> {
    reader: &'a mut SiteReader,
    previous: Option<&'a Site>,
    /// What was in each place that had no feed, for the error if none has.
    findings: Vec<String>,
    /// The first feed that was there but broken.
    damage: Option<SourceError>,
}

impl FeedSearch<'_> {
    async fn run(mut self) -> Result<Loaded, SourceError> {
        let source = self.reader.scope.source().clone();
        // Where the kind is not being detected, a feed that was named is the only one to try.
        if let Some(named) = source.feed.as_ref().filter(|_| source.kind.is_some()) {
            return read(self.reader, named).await;
        }
        // The feed of last time is the site's feed until it is gone.
        let known = self.reader.relied_on_before().first().filter(|_| self.previous.is_some()).cloned();
        if let Some(known) = known {
            match read(self.reader, &known).await {
                Err(error) if error.is_missing() => {}
                outcome => return outcome,
            }
        }
        if let Some(loaded) = self.first_of(source.feed.clone()).await? {
            return Ok(loaded);
        }
        let linked = self.feeds_of_home().await?;
        if let Some(loaded) = self.first_of(linked).await? {
            return Ok(loaded);
        }
        let told = self.findings.len();
        if let Some(loaded) = self.first_of(USUAL_FILES.map(|file| source.file(file))).await? {
            return Ok(loaded);
        }
        self.findings.truncate(told);
        self.findings.push(format!("{}: no feed", USUAL_FILES.join(", ")));
        Err(self.damage.unwrap_or(SourceError::NothingFound {
            wanted: "feed",
            findings: self.findings,
            fault: None,
        }))
    }

    async fn first_of(&mut self, urls: impl IntoIterator<Item = Url>) -> Result<Option<Loaded>, SourceError> {
        for url in urls {
            match read(self.reader, &url).await {
                Ok(loaded) => return Ok(Some(loaded)),
                Err(error) => self.pass_over(error)?,
            }
        }
        Ok(None)
    }

    fn pass_over(&mut self, error: SourceError) -> Result<(), SourceError> {
        if !error.is_absence() {
            return Err(error);
        }
        self.findings.push(error.to_string());
        if matches!(error, SourceError::Damaged { .. }) {
            self.damage.get_or_insert(error);
        }
        Ok(())
    }

    /// The feeds that the home page links, or else the page itself, which may be one.
    async fn feeds_of_home(&mut self) -> Result<Vec<Url>, SourceError> {
        let mut url = self.reader.scope.base().clone();
        let mut answer = self.reader.get(&url).await;
        // A base ends in `/` even where what was typed, such as `/rss`, did not.
        if answer.as_ref().is_err_and(SourceError::is_absence)
            && !self.reader.scope.source().is_local()
            && url.path() != "/"
        {
            url.set_path(self.reader.scope.base().path().trim_end_matches('/'));
            answer = self.reader.get(&url).await;
        }
        let page = match answer {
            Ok(page) => page,
            Err(error) => return self.pass_over(error).map(|()| Vec::new()),
        };
        let arrived = page.url.clone();
        let Some(hrefs) = self.reader.fetcher.cpu.run(move || home::feed_links(&page.text())).await? else {
            return Ok(vec![url]);
        };
        if hrefs.is_empty() {
            self.findings.push("the home page: it links no feed".into());
        }
        let hrefs: Vec<_> = hrefs.iter().map(String::as_str).collect();
        let mut links = Links::new(&self.reader.scope, &url, &arrived, &hrefs);
        let feeds = hrefs.iter().filter_map(|href| links.admit(href)).collect();
        self.findings.extend(links.warnings());
        Ok(feeds)
    }
}

async fn read(reader: &mut SiteReader, url: &Url) -> Result<Loaded, SourceError> {
    let (file, scope, asked) = (reader.get(url).await?, reader.scope.clone(), url.clone());
    let parsed = reader.fetcher.cpu.run(move || posts::parse(&file, &asked, scope)).await?;
    let (site, inline) = parsed.map_err(|problem| match problem {
        FeedError::Html | FeedError::Shape => reader.unusable(url, problem),
        FeedError::TooManyEntries => SourceError::TooManyPosts,
        FeedError::Broken(_) | FeedError::TooLarge => reader.damaged(url, problem),
    })?;
    reader.rely_on(url);
    Ok(Loaded { site, inline, reason: format!("{} is a feed", name_of(&reader.scope, url)) })
}

/// Adds the posts that the feed no longer shows. One whose page cannot be asked after leaves with its
/// entry, since nothing could ever withdraw it.
fn carry_over(previous: &Site, site: &mut Site, scope: &Scope) {
    site.tidy();
    site.origin = site.origin.take().or_else(|| previous.origin.clone());
    let scope = scope.clone().with_origin(site.origin.as_ref());
    let slugs: HashSet<_> = site.posts.iter().map(|post| &post.slug).collect();
    // An entry's slug changes when a second one comes to share its page.
    let shown: HashSet<_> = site.posts.iter().map(|post| (&post.url, &post.title, post.date)).collect();
    let has_page = |post: &Post| post.body.url().or_else(|| scope.locate(post.url.as_ref()?)).is_some();
    let aged_off: Vec<_> = previous
        .posts
        .iter()
        .filter(|post| !slugs.contains(&post.slug) && !shown.contains(&(&post.url, &post.title, post.date)))
        .filter(|post| has_page(post))
        .take(limits::POSTS_PER_SITE.saturating_sub(site.posts.len()))
        .map(|post| Arc::new(Post { aged_off: true, ..Post::clone(post) }))
        .collect();
    site.posts.extend(aged_off);
}
