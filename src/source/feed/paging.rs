//! Reads a feed's further pages: all of them once, and afterwards only as far as the entries are new.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use url::Url;

use super::model::FeedError;
use super::posts::{self, FeedPage};
use crate::limits;
use crate::site::{Document, OlderEntries, Post, Site, Slug};
use crate::source::error::SourceError;
use crate::source::listing::Inline;
use crate::source::reader::SiteReader;

const MAX_PAGES: usize = 500;
/// WordPress links no further pages, but serves them under this parameter.
const WORDPRESS_PAGE: &str = "paged";

/// `origin` is the public base that the feed's first page gave.
pub async fn read_page(
    reader: &mut SiteReader,
    url: &Url,
    origin: Option<&Url>,
) -> Result<FeedPage, SourceError> {
    let (file, scope, asked) =
        (reader.get(url).await?, reader.scope.clone().with_origin(origin), url.clone());
    let parsed = reader.fetcher.cpu.run(move || posts::parse(&file, &asked, scope)).await?;
    parsed.map_err(|problem| match problem {
        FeedError::Html | FeedError::Shape => reader.unusable(url, problem),
        FeedError::TooManyEntries => SourceError::TooManyPosts,
        FeedError::Broken(_) | FeedError::TooLarge => reader.damaged(url, problem),
    })
}

/// A further page that fails is a warning. It is asked after at each refresh, and reading goes on from there.
pub async fn with_older_pages(
    reader: &mut SiteReader,
    url: &Url,
    first: FeedPage,
    previous: Option<&Site>,
) -> Result<(Site, Inline), SourceError> {
    // A folder costs nobody anything, and is read whole each time.
    let is_local = reader.scope.source().is_local();
    let previous = previous.filter(|site| !is_local && site.older_entries != OlderEntries::Unread);
    let known: HashSet<_> = previous.iter().flat_map(|site| &site.posts).map(|post| &post.slug).collect();
    let mut unfinished = previous.and_then(|site| match &site.older_entries {
        OlderEntries::StoppedAt(url) => Some(url.clone()),
        OlderEntries::Unread | OlderEntries::Read => None,
    });
    let counts_pages = first.older.is_none() && first.is_wordpress && !is_local;
    let mut is_catching_up = true;
    let mut after = |page: &FeedPage, url: &Url| {
        is_catching_up &= unfinished.as_ref() != Some(url);
        // The last entry, since an old one may be pinned to the top.
        if is_catching_up && page.site.posts.last().is_some_and(|post| known.contains(&post.slug)) {
            is_catching_up = false;
            return unfinished.take();
        }
        if counts_pages { next_numbered(url) } else { page.older.clone() }
    };

    let mut next = after(&first, url);
    let (mut whole, mut seen) = (Pages::starting_with(first), HashSet::from([url.clone()]));
    while let Some(url) = next.take().filter(|url| seen.insert(url.clone())) {
        if seen.len() > MAX_PAGES || whole.is_full() {
            let (posts, size) = (limits::POSTS_PER_SITE, limits::LISTING_BYTES / limits::MIB);
            let problem = format!("past the limit of {MAX_PAGES} pages, {posts} posts or {size} MiB a feed");
            whole.site.warnings.push(reader.unusable(&url, problem).to_string());
            break;
        }
        match read_page(reader, &url, whole.site.origin.as_ref()).await {
            Ok(page) => {
                let following = after(&page, &url);
                // A host that ignores the number sends the same entries again.
                let has_more = whole.add(page) || !counts_pages;
                next = following.filter(|_| has_more);
            }
            // No link promised this page.
            Err(error)
                if counts_pages && error.is_absence() && !matches!(error, SourceError::Damaged { .. }) => {}
            Err(error) => {
                whole.site.warnings.push(format!(
                    "a further page of the feed failed, so older posts may be missing: {error}"
                ));
                reader.poll(&url);
                whole.site.older_entries = OlderEntries::StoppedAt(url);
                break;
            }
        }
        if !is_local {
            reader.forget(&url);
        }
    }
    Ok((whole.site, whole.inline))
}

fn next_numbered(url: &Url) -> Option<Url> {
    let (number, others): (Vec<_>, Vec<_>) = url.query_pairs().partition(|(key, _)| key == WORDPRESS_PAGE);
    let number: u32 = number.first().map_or(Some(1), |(_, number)| number.parse().ok())?;
    let mut next = url.clone();
    next.query_pairs_mut()
        .clear()
        .extend_pairs(others)
        .append_pair(WORDPRESS_PAGE, &number.checked_add(1)?.to_string());
    Some(next)
}

/// The pages of a feed that have been read, as one.
struct Pages {
    site: Site,
    inline: Inline,
    bytes: usize,
    ids: HashMap<Slug, Option<u64>>,
}

impl Pages {
    fn starting_with(FeedPage { mut site, inline, .. }: FeedPage) -> Self {
        site.older_entries = OlderEntries::Read;
        let ids = site.posts.iter().map(|post| (post.slug.clone(), post.entry_id)).collect();
        Self { bytes: inline.iter().map(|(_, text)| text.len()).sum(), site, inline, ids }
    }

    fn is_full(&self) -> bool {
        self.site.posts.len() >= limits::POSTS_PER_SITE || self.bytes > limits::LISTING_BYTES
    }

    /// Gives whether any entry was new. They count as aged off, since their page is not read again.
    fn add(&mut self, page: FeedPage) -> bool {
        let mut texts: HashMap<_, _> = page.inline.into_iter().collect();
        let before = self.site.posts.len();
        for post in page.site.posts.into_iter().take(limits::POSTS_PER_SITE.saturating_sub(before)) {
            if let Some(id) = self.ids.get(&post.slug) {
                if *id != post.entry_id {
                    let warning = format!("an older entry with the slug `{}` was skipped", post.slug);
                    self.site.warnings.push(warning);
                }
                continue;
            }
            self.ids.insert(post.slug.clone(), post.entry_id);
            let text = texts.remove_entry(&Document::inline(&post.slug));
            self.bytes += text.as_ref().map_or(0, |(_, text)| text.len());
            self.inline.extend(text);
            self.site.posts.push(Arc::new(Post { aged_off: true, ..Arc::unwrap_or_clone(post) }));
        }
        self.site.warnings.extend(page.site.warnings);
        self.site.posts.len() > before
    }
}
