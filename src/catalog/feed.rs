//! The posts that a feed announces: the newest of a list, or of a search's matches.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;

use super::meaning::Mode;
use super::post_ref::PostRef;
use super::query::Selection;
use super::view::View;
use crate::site::PostDate;

/// How many of the best matches one search is asked for, to find the newest among them.
const MATCHES_PER_SEARCH: usize = 200;
/// Unless older posts rank higher, each search leaves the next about a quarter of the matches.
const MAX_SEARCHES: usize = 6;

/// A post, and when it was published.
pub type FeedEntry<'a> = (Timestamp, PostRef<'a>);

/// Errors are sentences for the caller.
impl View<'_> {
    /// Whether a feed of all its sites would have any entry.
    pub fn has_feed(&self) -> bool {
        self.sites().any(|site| site.has_dated_posts())
    }

    /// The newest posts of the selection, or with `words` its newest strong matches. A feed needs a date for each,
    /// and one made up would announce an old post as new, so posts with none, or a future one, are left out.
    pub async fn feed(&self, words: &str, selection: &Selection) -> Result<Vec<FeedEntry<'_>>, String> {
        let now = Timestamp::now();
        if words.is_empty() {
            let newest = self.recent(selection).await?.items;
            return Ok(newest.into_iter().filter_map(|found| dated(found, now)).collect());
        }
        self.newest_matches(words, selection, now).await
    }

    /// The index ranks by relevance, where a new post may come last. So while there are more matches than one search
    /// gives, it is asked again for only those that are new enough to get in.
    async fn newest_matches(
        &self,
        words: &str,
        selection: &Selection,
        now: Timestamp,
    ) -> Result<Vec<FeedEntry<'_>>, String> {
        let mut asked = Selection { limit: MATCHES_PER_SEARCH, ..selection.clone() };
        asked.filter.until.get_or_insert(PostDate::latest_at(now));
        let mut newest = Vec::new();
        for _ in 0..MAX_SEARCHES {
            let hits = self.search(words, Mode::Auto, &asked).await?;
            let strong =
                hits.items.iter().filter(|hit| !hit.is_weak && selection.filter.admits(hit.found.post));
            newest.extend(strong.filter_map(|hit| dated(hit.found, now)));
            newest.sort_by_cached_key(|&(time, found)| (Reverse(time), found.id()));
            newest.dedup_by(|(_, a), (_, b)| Arc::ptr_eq(a.site, b.site) && Arc::ptr_eq(a.post, b.post));
            newest.truncate(selection.limit);

            let since = newest.last().map(|&(time, _)| time.into());
            if !hits.more || newest.len() < selection.limit || since == asked.filter.since {
                break;
            }
            asked.filter.since = since;
        }
        Ok(newest)
    }
}

fn dated(found: PostRef<'_>, now: Timestamp) -> Option<FeedEntry<'_>> {
    Some((found.post.published_at(now)?, found))
}
