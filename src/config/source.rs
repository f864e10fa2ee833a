//! Where a site's content comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use url::Url;

use super::Secret;
use super::filter::PostFilter;
use super::page_url::PageUrl;
use super::repository::{self, Repository};
use crate::digest::{hex, sha256};
use crate::location::{as_base, decode, join, may_be_under, path_under, shown};
use crate::site::{Format, Kind, Post};

const DEFAULT_MAX_PAGES: usize = 5_000;
/// Files of a site that people paste in place of its base URL.
const ENTRY_FILES: [&str; 5] =
    ["/llms.txt", "/llms-full.txt", "/api/index.json", "/api/mcp.json", "/index.html"];
const FEED_EXTENSIONS: [&str; 6] = [".xml", ".rss", ".atom", ".rdf", ".rss2", ".json"];

/// Where a site's files come from. How its posts are listed is its [`Kind`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hosting {
    Web,
    Folder,
    /// A clone in the cache.
    Git,
    /// Built into the program.
    Sample,
}

/// Everything that decides what is fetched for a site. Equal sources share one stored copy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// Ends in `/`. A folder is a `file:` URL, a repository's a `git:` one and a built-in sample a `demo:` one.
    pub base: Url,
    pub repository: Option<Repository>,
    /// `None` takes the richest kind on offer.
    pub kind: Option<Kind>,
    /// Where its feed may be, if the operator or a directory said so.
    pub feed: Option<Url>,
    /// Its llms-full.txt was named. That is read only where nothing else is found, so it is no part of the id.
    pub names_full_text: bool,
    pub origin: Option<Url>,
    pub page_url: Option<PageUrl>,
    pub headers: BTreeMap<String, Secret>,
    pub also_fetch: Vec<Url>,
    /// The bases of sites that some of this site's callers may not see.
    pub excluded_prefixes: Vec<Url>,
    /// Set where a stranger chose the URL.
    pub public_only: bool,
    /// A Markdown folder also serves what its author has not published.
    pub unpublished: bool,
    /// Which of a folder's files are posts. `None` is Markdown alone.
    pub formats: Option<BTreeSet<Format>>,
    /// `None` leaves it to the site's kind.
    pub crawl: Option<bool>,
    pub max_pages: usize,
    /// A directory lists it.
    pub is_member: bool,
    /// The `include` and `exclude` of a site that is not on the web, whose posts must not include a hidden one.
    pub filter: Option<PostFilter>,
}

impl Source {
    pub fn at(base: Url) -> Self {
        Self {
            base,
            repository: None,
            kind: None,
            feed: None,
            names_full_text: false,
            origin: None,
            page_url: None,
            headers: BTreeMap::new(),
            also_fetch: Vec::new(),
            excluded_prefixes: Vec::new(),
            public_only: false,
            unpublished: false,
            formats: None,
            crawl: None,
            max_pages: DEFAULT_MAX_PAGES,
            is_member: false,
            filter: None,
        }
    }

    /// The source that a typed or pasted URL means.
    pub fn from_url(url: &Url) -> Self {
        let path = url.path().trim_end_matches('/');
        let at = |path: &str| {
            let mut base = url.clone();
            base.set_path(path);
            Self::at(as_base(&base))
        };
        let mut typed = url.clone();
        typed.set_fragment(None);
        if let Some(base) = ENTRY_FILES.iter().find_map(|file| path.strip_suffix(file)) {
            Self { names_full_text: path.ends_with("/llms-full.txt"), ..at(base) }
        } else if FEED_EXTENSIONS.iter().any(|extension| path.ends_with(extension)) {
            typed.set_path(path);
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            Self { kind: Some(Kind::Feed), feed: Some(typed), ..at(folder) }
        } else {
            Self { feed: url.query().is_some().then_some(typed), ..at(path) }
        }
    }

    pub fn hosting(&self) -> Hosting {
        match self.base.scheme() {
            "file" => Hosting::Folder,
            repository::SCHEME => Hosting::Git,
            "demo" => Hosting::Sample,
            _ => Hosting::Web,
        }
    }

    /// The folder on disk that its files are in.
    pub fn folder(&self) -> Option<PathBuf> {
        match self.hosting() {
            Hosting::Folder => self.base.to_file_path().ok(),
            Hosting::Web | Hosting::Git | Hosting::Sample => None,
        }
    }

    /// Whether its files can be listed, and read with no network.
    pub fn is_local(&self) -> bool {
        match self.hosting() {
            Hosting::Folder | Hosting::Git | Hosting::Sample => true,
            Hosting::Web => false,
        }
    }

    pub fn has_credentials(&self) -> bool {
        !self.headers.is_empty() || !self.base.username().is_empty() || self.base.password().is_some()
    }

    /// Where it is, as its operator wrote it.
    pub fn shown(&self) -> String {
        self.repository.as_ref().map_or_else(|| shown(&self.base), |repository| repository.remote.clone())
    }

    /// The same source with its base in the next folder up, if that is still in its repository.
    pub fn one_folder_up(&self) -> Option<Self> {
        let repository = self.repository.as_ref().filter(|repository| repository.top != self.base)?;
        let mut wider = Self { base: self.base.join("..").ok()?, ..self.clone() };
        // The site's own folder is not kept from it.
        wider.excluded_prefixes.retain(|prefix| !may_be_under(prefix, &repository.served));
        Some(wider)
    }

    /// Where its slugs start, also after [`Self::one_folder_up`].
    pub fn served_base(&self) -> &Url {
        self.repository.as_ref().map_or(&self.base, |repository| &repository.served)
    }

    /// What the paths of its posts start with. It is empty but after [`Self::one_folder_up`].
    pub fn served_prefix(&self) -> String {
        let inner =
            self.repository.as_ref().and_then(|repository| path_under(&self.base, &repository.served));
        decode(inner.unwrap_or_default()).into_owned()
    }

    /// Names its clone. Sites that differ only in `dir` share one.
    pub fn clone_id(&self) -> Option<String> {
        let Repository { remote, branch, .. } = self.repository.as_ref()?;
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (name, value.expose())).collect();
        Some(hex(&sha256(&serde_json::to_vec(&(remote, branch, headers)).ok()?)[..16]))
    }

    /// Whether its filter keeps `post` from readers.
    pub fn hides(&self, post: &Post) -> bool {
        self.filter.as_ref().is_some_and(|filter| !filter.admits(post, self.served_base()))
    }

    /// Whether readers get the text of `post`.
    pub fn serves(&self, post: &Post) -> bool {
        !post.encrypted && !self.hides(post)
    }

    pub fn reads(&self, format: Format) -> bool {
        self.formats.as_ref().map_or(format == Format::Md, |formats| formats.contains(&format))
    }

    /// The feed that the site is, where its URL was written in place of the site's.
    pub fn named_feed(&self) -> Option<&Url> {
        self.feed.as_ref().filter(|_| self.kind == Some(Kind::Feed))
    }

    /// A fixed file under the base, such as `api/index.json`.
    pub fn file(&self, path: &'static str) -> Url {
        join(&self.base, path, None).unwrap_or_else(|| self.base.clone())
    }

    /// Names the stored copy. This is part of the cache's format: a change here orphans every copy.
    pub fn id(&self) -> String {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (name, value.expose())).collect();
        let Self {
            base,
            repository: _,
            kind,
            feed,
            origin,
            page_url,
            also_fetch,
            excluded_prefixes,
            public_only,
            unpublished,
            formats,
            headers: _,
            names_full_text: _,
            // These only add to a copy, which would lose what has aged off its feed if they renamed it.
            crawl: _,
            max_pages: _,
            is_member: _,
            filter,
        } = self;
        let parts = (base, kind, feed, origin, headers, also_fetch, excluded_prefixes, public_only);
        let mut named = serde_json::to_vec(&parts).unwrap_or_default();
        named.extend(self.clone_id().unwrap_or_default().bytes());
        named.extend(page_url.iter().flat_map(|page_url| page_url.text().into_bytes()));
        // Only where it is set, so that the copies stored before there was such a key keep their names.
        if *unpublished {
            named.extend(b"unpublished");
        }
        named.extend(filter.iter().flat_map(PostFilter::id));
        named.extend(formats.iter().flatten().flat_map(|format| format.name().bytes()));
        hex(&sha256(&named)[..16])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(url: &str) -> Source {
        Source::from_url(&url.parse().unwrap())
    }

    #[test]
    fn pasted_urls_mean_the_site() {
        for ending in ["/", "//", "/llms.txt", "/api/index.json", "/api/mcp.json", "/index.html", "/#top"] {
            assert_eq!(source(&format!("https://A.example/blog{ending}")), source("https://a.example/blog"));
        }
    }

    #[test]
    fn naming_the_full_text_keeps_the_stored_copy() {
        assert_eq!(source("https://a.example/llms-full.txt").id(), source("https://a.example/").id());
    }

    #[test]
    fn a_feed_file_is_that_feed() {
        let feed = source("https://a.example/blog/atom.xml");
        assert_eq!((feed.base.as_str(), feed.kind), ("https://a.example/blog/", Some(Kind::Feed)));
        assert_eq!(feed.feed.unwrap().as_str(), "https://a.example/blog/atom.xml");
    }
}
