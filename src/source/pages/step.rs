//! What one refresh asks of a site that is crawled.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::crawler::{Crawler, HOME};
use super::frontier::Frontier;
use super::posts::{self, Listed};
use super::record::{Crawl, Outcome, PageRecord, page_key};
use super::robots::{self, Rules};
use super::site_links::aliased;
use super::sitemaps::Sitemaps;
use crate::limits;
use crate::site::{Document, Site, Skip};
use crate::source::depth::{Depth, Recheck};
use crate::source::error::SourceError;
use crate::source::listing::Inline;
use crate::upstream::{Fetcher, Scope};

/// How many of the site's largest lists of posts are asked after when it is known to have changed.
const LISTS_AFTER_A_CHANGE: usize = 2;

pub struct Step<'a> {
    pub fetcher: &'a Fetcher,
    pub scope: Scope,
    pub depth: Depth,
    /// How many requests a poll may still make of a site that is unchanged.
    pub spare_polls: usize,
    /// The site's feed or index has changed.
    pub has_changed: bool,
    /// The site as it was, whose posts' dates decide how often they are asked after.
    pub previous: Option<&'a Site>,
}

impl Step<'_> {
    /// The crawl after this step, and the text that it read. After an error, `crawl` is still the last good one.
    pub async fn run(&self, crawl: Option<&Crawl>) -> Result<(Crawl, Inline), SourceError> {
        let source = self.scope.source();
        let mut crawl =
            Crawl { settings: (source.crawl, source.max_pages), ..crawl.cloned().unwrap_or_default() };
        let pause = crawl.paused_until.map(|until| until.duration_since(Timestamp::now()));
        if pause.is_some_and(|pause| pause.is_positive() && pause.as_hours() <= 24) {
            return Ok((crawl, Inline::new()));
        }
        (crawl.paused_until, crawl.problem) = (None, None);
        let is_new = crawl.robots.is_none();
        let recheck = match self.depth {
            Depth::Sweep(recheck) => Some(recheck),
            Depth::Continue | Depth::Poll | Depth::Newest(_) => is_new.then(|| Recheck::newest(0)),
        };
        let old_rules = crawl.robots.as_ref().map(|robots| robots.text.clone());
        if recheck.is_some() {
            crawl.robots = Some(robots::fetch(self.fetcher, &self.scope, crawl.robots.as_ref()).await?);
        }
        let has_new_rules = old_rules != crawl.robots.as_ref().map(|robots| robots.text.clone());
        if crawl.pages.is_empty() {
            crawl.pages.push(PageRecord::new(self.scope.base().clone()));
        }
        let robots = crawl.robots.clone();
        let prepare = move || (Rules::of(robots.as_ref()), Frontier::new(crawl));
        let (rules, frontier) = self.fetcher.cpu.run(prepare).await?;
        let mut crawler = Crawler {
            fetcher: self.fetcher,
            scope: &self.scope,
            rules,
            frontier,
            inline: Inline::new(),
            failures_in_a_row: 0,
        };
        if has_new_rules {
            self.apply_rules(&mut crawler);
        }
        match (recheck, self.depth) {
            (Some(recheck), _) => self.sweep(&mut crawler, recheck).await?,
            (None, Depth::Poll) => self.poll(&mut crawler).await?,
            (None, Depth::Newest(count)) => {
                let posts = self.previous.iter().flat_map(|site| &site.posts).filter(|post| post.is_crawled);
                for url in posts.take(count).filter_map(|post| post.body.url()) {
                    crawler
                        .frontier
                        .place_of(&url)
                        .into_iter()
                        .for_each(|place| crawler.frontier.make_due(place));
                }
            }
            (None, _) => {}
        }
        crawler.frontier.queue_due(self.depth != Depth::Continue);
        crawler.run().await;
        Ok((crawler.frontier.crawl, crawler.inline))
    }

    /// `site`, which has only what its feed or index lists, with what the crawl has found.
    pub async fn complete(&self, mut site: Site, mut crawl: Crawl) -> Result<(Site, Crawl), SourceError> {
        let mut scope = self.scope.clone();
        // A copy on the web is cited where it is read, since that address is known to open.
        if site.origin.is_none() && scope.source().is_local() {
            site.origin.clone_from(&crawl.declared_base);
            scope = scope.with_origin(site.origin.as_ref());
        }
        let complete = move || {
            crawl.listed = (site.warnings.len(), site.skipped.clone());
            let frontier = Frontier::new(crawl);
            posts::add_to(&mut site, &frontier, &scope);
            site.tidy();
            (site, frontier.crawl)
        };
        Ok(self.fetcher.cpu.run(complete).await?)
    }

    async fn visit_home(&self, crawler: &mut Crawler<'_>) -> Result<(), SourceError> {
        crawler.visit_home().await.map_err(|error| SourceError::Fetch { file: "the home page".into(), error })
    }

    /// Pages that robots.txt now forbids are dropped, and those that it now allows are read.
    fn apply_rules(&self, crawler: &mut Crawler<'_>) {
        let scope = aliased(&self.scope, &crawler.frontier.crawl);
        for page in &mut crawler.frontier.crawl.pages {
            page.is_due |= crawler.rules.allow(&scope, &page.url)
                == (page.outcome == Some(Outcome::Skipped(Skip::Robots)));
        }
    }

    async fn sweep(&self, crawler: &mut Crawler<'_>, recheck: Recheck) -> Result<(), SourceError> {
        let posts = self.previous.iter().flat_map(|site| &site.posts).filter(|post| post.is_crawled);
        let posts: HashMap<_, _> =
            posts.enumerate().map(|(rank, post)| (&post.body, (rank, post.last_change()))).collect();
        // The other pages count in the order in which they were found, which is by their distance from the home page.
        let mut others = 0..;
        for page in crawler
            .frontier
            .crawl
            .pages
            .iter_mut()
            .filter(|page| page.outcome.is_some() || page.failure.is_some())
        {
            let as_other = || (others.next().unwrap_or_default(), None);
            let (rank, changed) = posts.get(&Document::at(&page.url)).copied().unwrap_or_else(as_other);
            page.is_due |= page.failure.is_some() || recheck.picks(rank, changed, page.url.as_str());
        }
        self.visit_home(crawler).await?;
        Sitemaps { fetcher: self.fetcher, scope: &self.scope, frontier: &mut crawler.frontier }
            .sweep(&crawler.rules)
            .await;
        Ok(())
    }

    /// Asks after the home page, the first sitemaps and the largest lists of posts, for as long as there are polls
    /// to spare. Once something has changed, it asks after a few more.
    async fn poll(&self, crawler: &mut Crawler<'_>) -> Result<(), SourceError> {
        let (mut spare, known) = (self.spare_polls, crawler.frontier.crawl.pages.len());
        let links_of_home =
            |crawler: &Crawler<'_>| crawler.frontier.crawl.pages[HOME].html().map(|home| home.links_digest);
        let before = links_of_home(crawler);
        if spare > 0 || self.has_changed {
            spare = spare.saturating_sub(1);
            self.visit_home(crawler).await?;
        }
        if self.has_changed || links_of_home(crawler) != before || crawler.frontier.crawl.pages.len() > known
        {
            spare += LISTS_AFTER_A_CHANGE;
        }
        let sitemaps = crawler.frontier.crawl.sitemaps.iter().enumerate();
        let sitemaps = sitemaps.filter(|(_, sitemap)| sitemap.digest.is_some() || sitemap.problem.is_some());
        let sitemaps: std::collections::VecDeque<_> = sitemaps.map(|(place, _)| place).take(spare).collect();
        spare -= sitemaps.len();
        Sitemaps { fetcher: self.fetcher, scope: &self.scope, frontier: &mut crawler.frontier }
            .read(sitemaps)
            .await;

        let pages = &mut crawler.frontier.crawl.pages;
        // Where the home page redirects, its target has just been asked after too.
        let home = pages[HOME].outcome.clone();
        let mut lists: Vec<_> =
            pages.iter_mut().skip(1).filter(|page| page.html().is_some() && !page.seems_post()).collect();
        lists.retain(
            |page| !matches!(&home, Some(Outcome::Moved(target)) if page_key(target) == page_key(&page.url)),
        );
        lists.sort_by_key(|page| Reverse(page.html().map(|html| html.link_count)));
        lists.into_iter().take(spare).for_each(|page| page.is_due = true);
        Ok(())
    }
}

/// How many pages the sitemaps of a site that is not crawled show besides its posts.
pub async fn count_unlisted(fetcher: &Fetcher, scope: &Scope, site: &Site) -> usize {
    let Ok(robots) = robots::fetch(fetcher, scope, None).await else { return 0 };
    let rules = Rules::of(Some(&robots));
    let pages = vec![PageRecord::new(scope.base().clone())];
    let mut frontier =
        Frontier::new(Crawl { settings: (None, limits::POSTS_PER_SITE), pages, ..Crawl::default() });
    Sitemaps { fetcher, scope, frontier: &mut frontier }.sweep(&rules).await;
    let aliased = aliased(scope, &frontier.crawl);
    let listed = Listed::of(site, &aliased);
    let is_unlisted =
        |page: &&PageRecord| rules.allow(&aliased, &page.url) && !listed.has(page, &page.slug(scope));
    frontier.crawl.pages.iter().skip(1).filter(is_unlisted).count()
}
