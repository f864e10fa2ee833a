//! A site with an Atom, RSS or JSON feed: finding the feed.

mod elements;
mod history;
mod home;
mod json;
mod model;
mod paging;
pub(super) mod posts;
#[cfg(test)]
mod tests;
mod xml;

use url::Url;

use super::links::{Links, name_of};
use crate::site::Site;
use crate::source::error::SourceError;
use crate::source::listing::Loaded;
use crate::source::reader::SiteReader;
use posts::FeedPage;

/// Where generators put a feed, for a site whose home page links none.
const USUAL_FILES: [&str; 5] = ["atom.xml", "feed.xml", "index.xml", "rss.xml", "feed.json"];

pub async fn load(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    reader.scope = reader.scope.clone().with_whole_host();
    let (url, first) = FeedSearch::new(reader, previous.is_some()).run().await?;
    let is_paged = first.older.is_some() || first.is_wordpress;
    let (mut site, inline) = paging::with_older_pages(reader, &url, first, previous).await?;
    if let Some(previous) = previous {
        history::carry_over(previous, &mut site, &reader.scope, is_paged);
    }
    Ok(Loaded { site, inline, reason: format!("{} is a feed", name_of(&reader.scope, &url)) })
}

/// Whether the site surely has no feed.
pub async fn is_absent(reader: &mut SiteReader) -> bool {
    let narrow = reader.scope.clone();
    reader.scope = narrow.clone().with_whole_host();
    let outcome = FeedSearch::new(reader, false).run().await;
    reader.scope = narrow;
    matches!(outcome, Err(SourceError::NothingFound { .. }))
}

/// A feed's address and its first page.
type Found = (Url, FeedPage);

/// Looks for a site's feed in one place after another.
struct FeedSearch<'a> {
    reader: &'a mut SiteReader,
    was_feed: bool,
    /// What was in each place that had no feed, for the error if none has.
    findings: Vec<String>,
    /// The first feed that was there but broken.
    damage: Option<SourceError>,
}

impl<'a> FeedSearch<'a> {
    fn new(reader: &'a mut SiteReader, was_feed: bool) -> Self {
        Self { reader, was_feed, findings: Vec::new(), damage: None }
    }

    async fn run(mut self) -> Result<Found, SourceError> {
        let source = self.reader.scope.source().clone();
        // Where the kind is not being detected, a feed that was named is the only one to try.
        if let Some(named) = source.feed.as_ref().filter(|_| source.kind.is_some()) {
            return read(self.reader, named).await;
        }
        // The feed of last time is the site's feed until it is gone.
        let known = self.reader.relied_on_before().first().filter(|_| self.was_feed).cloned();
        if let Some(known) = known {
            match read(self.reader, &known).await {
                Err(error) if error.is_missing() => {}
                outcome => return outcome,
            }
        }
        if let Some(found) = self.first_of(source.feed.clone()).await? {
            return Ok(found);
        }
        let linked = self.feeds_of_home().await?;
        if let Some(found) = self.first_of(linked).await? {
            return Ok(found);
        }
        let told = self.findings.len();
        if let Some(found) = self.first_of(USUAL_FILES.map(|file| source.file(file))).await? {
            return Ok(found);
        }
        self.findings.truncate(told);
        self.findings.push(format!("{}: no feed", USUAL_FILES.join(", ")));
        Err(self.damage.unwrap_or(SourceError::NothingFound {
            wanted: "feed",
            findings: self.findings,
            fault: None,
        }))
    }

    async fn first_of(&mut self, urls: impl IntoIterator<Item = Url>) -> Result<Option<Found>, SourceError> {
        for url in urls {
            match read(self.reader, &url).await {
                Ok(found) => return Ok(Some(found)),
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

async fn read(reader: &mut SiteReader, url: &Url) -> Result<Found, SourceError> {
    let first = paging::read_page(reader, url, None).await?;
    reader.rely_on(url);
    Ok((url.clone(), first))
}
