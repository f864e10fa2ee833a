//! What a crawl remembers. It is stored with the listing as JSON, so a restart goes on where it stopped.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::convert::facts::PageFacts;
use crate::location::decode;
use crate::site::{PostDate, Skip, Skipped};
use crate::source::slugs;
use crate::upstream::{Scope, Validators};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Crawl {
    /// The `crawl` and `max_pages` that it was made under.
    pub settings: (Option<bool>, usize),
    /// Other base URLs by which the site's links name it, as when this is a copy.
    pub aliases: Vec<Url>,
    /// The one of them that the site gives as its own.
    pub declared_base: Option<Url>,
    pub robots: Option<Robots>,
    /// Those that the site announces come first.
    pub sitemaps: Vec<Sitemap>,
    /// In the order in which they were found, from the home page on. None is ever removed, so slugs stay put.
    pub pages: Vec<PageRecord>,
    /// The last step ran out of time, and the next can follow at once.
    pub is_unfinished: bool,
    /// More links were found than there is room to remember.
    pub has_overflowed: bool,
    /// The site has asked to be left alone until then.
    pub paused_until: Option<Timestamp>,
    /// Why the last step could not be taken.
    pub problem: Option<String>,
    /// How many warnings the site had, and what it skipped, before the crawl's were added.
    pub listed: (usize, Skipped),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Robots {
    /// The last good one; empty if the site has none.
    pub text: Arc<str>,
    pub validators: Validators,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sitemap {
    pub url: Url,
    /// 0 for one that the site announces, 1 for one in that one's index, and so on.
    pub level: u8,
    /// What its index says of it.
    pub modified: Option<PostDate>,
    pub validators: Validators,
    /// Of its bytes when it was last read.
    pub digest: Option<u64>,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PageRecord {
    /// Where it is fetched from.
    pub url: Url,
    /// The last good answer; `None` until there has been one.
    pub outcome: Option<Outcome>,
    pub validators: Validators,
    /// It is to be asked for.
    pub is_due: bool,
    /// Why the last tries failed, and how many in a row.
    pub failure: Option<(String, u8)>,
    /// The digest of the URL of the sitemap that lists it.
    pub sitemap: Option<u64>,
    /// What that sitemap says of it.
    pub modified: Option<PostDate>,
    /// Only pages whose addresses look like its own have linked it.
    pub is_in_series: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Html(Arc<HtmlPage>),
    /// It redirects to this page of the site.
    Moved(Url),
    Skipped(Skip),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HtmlPage {
    pub facts: PageFacts,
    /// Of its title and text.
    pub digest: u64,
    /// Another page of the site that it names as the real one.
    pub canonical: Option<Url>,
    pub is_encrypted: bool,
    pub is_noindex: bool,
    /// How many pages of the site it links.
    pub link_count: usize,
    /// Of the links that lead out of its series.
    pub links_digest: u64,
}

impl PageRecord {
    pub fn new(url: Url) -> Self {
        Self {
            url,
            outcome: None,
            validators: Validators::default(),
            is_due: true,
            failure: None,
            sitemap: None,
            modified: None,
            is_in_series: false,
        }
    }

    /// What a feed would make of its address too.
    pub fn slug(&self, scope: &Scope) -> String {
        slugs::stem(scope, &self.url) + &slugs::query(&self.url)
    }

    pub fn html(&self) -> Option<&HtmlPage> {
        match &self.outcome {
            Some(Outcome::Html(page)) => Some(page),
            _ => None,
        }
    }

    pub fn seems_post(&self) -> bool {
        self.html().is_some_and(|page| !page.is_noindex && (page.is_encrypted || page.facts.seems_post()))
    }
}

/// Equal for the spellings that every host takes for one page.
pub fn page_key(url: &Url) -> String {
    let path = decode(url.path());
    let path =
        ["/index.html", "/index.htm"].iter().find_map(|index| path.strip_suffix(index)).unwrap_or(&path);
    format!("{}{}", path.trim_end_matches('/'), slugs::query(url))
}
