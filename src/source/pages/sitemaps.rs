//! Finds a site's sitemaps, and tells the crawl which pages they have added, changed or dropped.

use std::collections::{HashSet, VecDeque};

use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::frontier::Frontier;
use super::record::{Outcome, Sitemap};
use super::robots::Rules;
use super::site_links::{aliased, learn_from_links, page_url};
use super::sitemap_file::{self, SitemapFile};
use crate::location::is_web;
use crate::site::{PostDate, Skip};
use crate::source::links::name_of;
use crate::upstream::{FetchError, Fetcher, Scope, SizeLimit, Validators};

const USUAL_FILES: [&str; 4] = ["sitemap.xml", "sitemap_index.xml", "sitemap-index.xml", "sitemap.xml.gz"];
const MAX_FILES: usize = 200;
const MAX_LEVEL: u8 = 2;
/// If more pages than this have a new `lastmod`, and they are most of a sitemap, it is the time of the build.
const FEW_CHANGES: usize = 4;

pub struct Sitemaps<'a> {
    pub fetcher: &'a Fetcher,
    pub scope: &'a Scope,
    pub frontier: &'a mut Frontier,
}

impl Sitemaps<'_> {
    /// Asks after all of them, and looks for new ones.
    pub async fn sweep(&mut self, rules: &Rules) {
        let scope = self.host_scope();
        // One that is announced under an address not known to be the site's is looked for under its base.
        let by_name = |link: &str| scope.resolve(link.rsplit('/').next()?, scope.base());
        let announced = rules.sitemaps().iter().take(MAX_FILES);
        let announced =
            announced.filter_map(|link| scope.resolve(link, scope.base()).or_else(|| by_name(link)));
        let announced: Vec<_> = announced.filter_map(|url| self.add(url, 0)).collect();
        self.read((0..self.frontier.crawl.sitemaps.len()).collect()).await;
        for (place, _) in announced {
            let sitemap = &mut self.frontier.crawl.sitemaps[place];
            if sitemap.digest.is_none() && sitemap.problem.is_none() {
                sitemap.problem = Some(format!(
                    "{}: robots.txt names it, but it cannot be had",
                    name_of(&scope, &sitemap.url)
                ));
            }
        }

        let at_root = self.scope.base().join("/sitemap.xml").ok().filter(is_web);
        for url in USUAL_FILES.map(|file| self.scope.source().file(file)).into_iter().chain(at_root) {
            if self.frontier.crawl.sitemaps.iter().any(|sitemap| sitemap.digest.is_some()) {
                break;
            } else if let Some((place, true)) = self.add(url, 0) {
                self.read([place].into()).await;
                // A guess that finds nothing is no problem.
                self.frontier
                    .crawl
                    .sitemaps
                    .pop_if(|guess| guess.digest.is_none() && guess.problem.is_none());
            }
        }
    }

    /// Asks after these, and after those that a changed index among them may have changed.
    pub async fn read(&mut self, mut places: VecDeque<usize>) {
        let mut asked = HashSet::new();
        while let Some(place) = places.pop_front() {
            if !asked.insert(place) {
                continue;
            }
            let Some(file) = self.fetch(place).await else { continue };
            let Sitemap { url, level, .. } = self.frontier.crawl.sitemaps[place].clone();
            if file.is_index {
                places.extend(self.take_sitemaps(place, &url, level, file.entries));
            } else {
                self.take_pages(&url, file);
            }
        }
    }

    /// A sitemap may lie anywhere on the site's host.
    fn host_scope(&self) -> Scope {
        aliased(self.scope, &self.frontier.crawl).with_whole_host()
    }

    fn add(&mut self, url: Url, level: u8) -> Option<(usize, bool)> {
        let sitemaps = &mut self.frontier.crawl.sitemaps;
        if let Some(known) = sitemaps.iter().position(|sitemap| sitemap.url == url) {
            return Some((known, false));
        }
        (sitemaps.len() < MAX_FILES && level <= MAX_LEVEL).then(|| {
            let validators = Validators::default();
            sitemaps.push(Sitemap { url, level, modified: None, validators, digest: None, problem: None });
            (sitemaps.len() - 1, true)
        })
    }

    /// `None` unless it has changed. One that fails stays as it was last read.
    async fn fetch(&mut self, place: usize) -> Option<SitemapFile> {
        let scope = self.host_scope();
        let sitemap = &mut self.frontier.crawl.sitemaps[place];
        let name = name_of(&scope, &sitemap.url);
        let was_there = sitemap.digest.is_some() || sitemap.level > 0;
        let file = match self
            .fetcher
            .get_if_changed(&scope, &sitemap.url, SizeLimit::Listing, &sitemap.validators)
            .await
        {
            Ok(file) => file?,
            Err(error) => {
                let is_problem = was_there || error.is_outage() || matches!(error, FetchError::TooLarge(_));
                sitemap.problem = is_problem.then(|| format!("{name}: {error}"));
                (sitemap.validators, sitemap.digest) = Default::default();
                return None;
            }
        };
        let digest = xxh3_64(&file.bytes);
        sitemap.validators = file.validators.clone();
        if sitemap.digest == Some(digest) {
            return None;
        }
        let is_html = crate::convert::text::is_html_document(&file.text());
        let parsed = self.fetcher.cpu.run(move || sitemap_file::parse(file)).await.ok().flatten();
        let problem = match &parsed {
            Some(file) => file.problem.clone(),
            None => (was_there || !is_html).then(|| "it is not a sitemap".into()),
        };
        sitemap.problem = problem.map(|problem| format!("{name}: {problem}"));
        sitemap.digest = parsed.as_ref().map(|_| digest);
        parsed
    }

    /// Gives the places of those that may have changed.
    fn take_sitemaps(
        &mut self,
        index: usize,
        from: &Url,
        level: u8,
        entries: Vec<(String, Option<PostDate>)>,
    ) -> Vec<usize> {
        self.learn_address(&entries, from);
        let (scope, mut changed) = (self.host_scope(), Vec::new());
        for (link, modified) in entries {
            match scope.resolve(&link, from).map(|url| self.add(url, level + 1)) {
                Some(Some((place, _))) => {
                    let before =
                        std::mem::replace(&mut self.frontier.crawl.sitemaps[place].modified, modified);
                    changed.extend((modified.is_none() || before != modified).then_some(place));
                }
                refused => {
                    let why = match refused {
                        Some(_) => format!("past the limit of {MAX_FILES} files or {MAX_LEVEL} levels"),
                        None => "outside the site".into(),
                    };
                    let problem = format!("{}: some of its sitemaps are {why}", name_of(&scope, from));
                    self.frontier.crawl.sitemaps[index].problem = Some(problem);
                }
            }
        }
        changed
    }

    fn take_pages(&mut self, from: &Url, file: SitemapFile) {
        self.learn_address(&file.entries, from);
        let (scope, id) = (aliased(self.scope, &self.frontier.crawl), xxh3_64(from.as_str().as_bytes()));
        let (mut listed, mut changed) = (HashSet::new(), Vec::new());
        for (link, modified) in file.entries {
            let Some((place, is_new)) = page_url(&scope, &link, from).and_then(|url| self.frontier.add(url))
            else {
                continue;
            };
            let page = &mut self.frontier.crawl.pages[place];
            let before = (page.sitemap.replace(id), std::mem::replace(&mut page.modified, modified));
            listed.insert(place);
            if before.0.is_none() && page.outcome == Some(Outcome::Skipped(Skip::Dead)) {
                self.frontier.make_due(place);
            } else if !is_new && before.0.is_some() && before.1 != modified {
                changed.push(place);
            }
        }
        if changed.len() > FEW_CHANGES && changed.len() * 2 > listed.len() {
            changed.clear();
        }
        // A page that has left a sitemap may have been withdrawn, but only the page itself can say so.
        for (place, page) in
            self.frontier.crawl.pages.iter_mut().enumerate().filter(|_| file.problem.is_none())
        {
            changed.extend(
                page.sitemap.take_if(|sitemap| *sitemap == id && !listed.contains(&place)).map(|_| place),
            );
        }
        changed.into_iter().for_each(|place| self.frontier.make_due(place));
    }

    fn learn_address(&mut self, entries: &[(String, Option<PostDate>)], from: &Url) {
        let scope = aliased(self.scope, &self.frontier.crawl);
        if !entries.iter().any(|(link, _)| scope.resolve(link, from).is_some()) {
            let links = entries.iter().filter_map(|(link, _)| link.parse().ok()).filter(is_web);
            learn_from_links(&mut self.frontier.crawl, self.scope, links.collect());
        }
    }
}
