//! One refresh of a site's listing: confirm the last one if its files are unchanged, or else load it anew.

use std::collections::HashSet;
use std::sync::Arc;

use super::detect;
use super::error::SourceError;
use super::listing::{Inline, Listing, Loaded, PARSER_REVISION};
use super::reader::{Depth, SiteReader};
use crate::config::Source;
use crate::limits;
use crate::site::Site;
use crate::upstream::{Fetcher, Scope};

/// Loads the site, or confirms `previous`. A confirmed listing keeps the same `site` and has no inline bodies.
pub async fn refresh(
    fetcher: &Fetcher,
    source: &Arc<Source>,
    previous: Option<&Listing>,
    depth: Depth,
) -> Result<(Listing, Inline), SourceError> {
    let before = previous.map_or(&[][..], |previous| &previous.consulted);
    let mut reader = SiteReader::new(fetcher.clone(), source.clone(), before);
    if let Some(previous) =
        previous.filter(|previous| previous.parser_revision == PARSER_REVISION && !previous.must_reload)
        && let Some(consulted) = reader.confirm(before, depth).await?
    {
        return Ok((Listing { consulted, ..previous.clone() }, Inline::new()));
    }

    let loaded = detect::load(&mut reader, previous.map(|previous| &*previous.site)).await;
    if previous.is_some_and(|previous| !previous.site.posts.is_empty()) {
        let unmounted = |error| SourceError::Fetch { file: "the folder".into(), error };
        fetcher.check_mounted(&reader.scope).await.map_err(unmounted)?;
    }
    let Loaded { mut site, mut inline, reason } = loaded?;
    if !source.excluded_prefixes.is_empty() {
        drop_excluded_posts(source, &mut site, &mut inline);
    }
    site.tidy();
    if site.posts.len() > limits::POSTS_PER_SITE {
        return Err(SourceError::TooManyPosts);
    }
    let site = match previous {
        Some(previous) if *previous.site == site => previous.site.clone(),
        _ => Arc::new(site),
    };
    Ok((
        Listing {
            site,
            reason,
            consulted: reader.finish(),
            parser_revision: PARSER_REVISION,
            must_reload: false,
        },
        inline,
    ))
}

/// A feed or index of a whole host carries the titles, and often the text, of a private site's pages too.
fn drop_excluded_posts(source: &Arc<Source>, site: &mut Site, inline: &mut Inline) {
    let scope = Scope::of_site(source.clone(), site);
    let excluded =
        site.posts.extract_if(.., |post| post.url.as_ref().is_some_and(|url| scope.leads_to_excluded(url)));
    let bodies: HashSet<_> = excluded.map(|post| post.body.clone()).collect();
    inline.retain(|(document, _)| !bodies.contains(document));
    if !bodies.is_empty() {
        site.warnings.push(format!(
            "{} posts are left out: they belong to a site with a narrower `allow`",
            bodies.len()
        ));
    }
}
