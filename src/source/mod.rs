//! Turns what a site publishes into a [`Site`]. Loaders fetch through a [`Probe`]; parsers do no I/O.

mod detect;
pub mod directory;
mod feed;
mod folder;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod html;
mod json;
mod links;
mod llms;
pub mod page;
mod pdc;
mod probe;
mod slugs;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::blocking::Crashed;
use crate::config::Source;
use crate::limits;
use crate::location::decode;
use crate::site::{Document, Kind, Post, Site, post_slug_in};
use crate::upstream::{FetchError, Fetcher, Scope};
use probe::{Consulted, Probe};

/// Raised when a parser changes, so that stored listings are read afresh although their files are unchanged.
const PARSER_REVISION: u32 = 3;
/// The first revision that left out of a folder what its generator does not publish.
const PUBLISHED_ONLY_REVISION: u32 = 3;

/// A loaded site and how to tell whether it has changed. Stored in the cache as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub site: Arc<Site>,
    /// Why this kind was chosen, for `check`.
    pub reason: String,
    consulted: Vec<Consulted>,
    parser_revision: u32,
}

impl Listing {
    /// For when the bodies that came with it are lost. The next refresh reads its files again.
    pub fn without_bodies(mut self) -> Self {
        Arc::make_mut(&mut self.site).posts.retain(|post| post.body.url().is_some());
        Self { parser_revision: 0, ..self }
    }

    /// Less these posts. If there are any, the next refresh reads its files again.
    pub fn without(mut self, is_outdated: impl Fn(&Post) -> bool) -> Self {
        if !self.site.posts.iter().any(|post| is_outdated(post)) {
            return self;
        }
        let site = Arc::make_mut(&mut self.site);
        let gone: HashSet<_> =
            site.posts.extract_if(.., |post| is_outdated(post)).map(|post| post.slug.clone()).collect();
        if let Some(manifest) = &mut site.manifest {
            let is_gone = |path: &str| post_slug_in(&decode(path)).is_some_and(|slug| gone.contains(slug));
            manifest.resources.retain(|listed| !is_gone(&listed.path));
            manifest.prompts.retain(|prompt| !gone.contains(&prompt.slug));
        }
        Self { parser_revision: 0, ..self }
    }

    /// Whether this is no good copy to fall back on: it was made without regard to the file that is now
    /// found broken, so it may hold what that file keeps back.
    pub fn is_discredited_by(&self, error: &SourceError) -> bool {
        self.site.kind == Kind::Markdown
            && self.parser_revision < PUBLISHED_ONLY_REVISION
            && matches!(error, SourceError::Undecided { .. })
    }

    /// Whether no listing file changed, also in the parts that are not read, such as an `updated` field.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.site, &other.site)
            && self
                .consulted
                .iter()
                .map(Consulted::content)
                .eq(other.consulted.iter().map(Consulted::content))
    }
}

/// Bodies that arrived with the listing.
pub type Inline = Vec<(Document, String)>;

/// What a loader returns.
struct Loaded {
    site: Site,
    inline: Inline,
    reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// `file` is relative to the base, since callers see these.
    #[error("{file}: {error}")]
    Fetch { file: String, error: FetchError },
    /// The file is there, but is not what this kind of site publishes.
    #[error("{file}: {problem}")]
    Unusable { file: String, problem: String },
    /// The file starts as it should, but is cut short or broken.
    #[error("{file}: {problem}")]
    Damaged { file: String, problem: String },
    /// A file that says which of a folder's posts are published cannot be read.
    #[error("{file}: {problem}; without it, there is no telling which posts are published")]
    Undecided { file: String, problem: String },
    /// What was found in each place that was tried.
    #[error("no {wanted} was found ({})", .findings.join("; "))]
    NothingFound { wanted: &'static str, findings: Vec<String> },
    #[error("more than the limit of {} posts a site", limits::POSTS_PER_SITE)]
    TooManyPosts,
    #[error(transparent)]
    Crashed(#[from] Crashed),
}

impl SourceError {
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Fetch { error, .. } => error.retry_after(),
            _ => None,
        }
    }

    fn is_outage(&self) -> bool {
        matches!(self, Self::Fetch { error, .. } if error.is_outage())
    }

    fn is_missing(&self) -> bool {
        matches!(self, Self::Fetch { error: FetchError::Missing, .. })
    }

    /// Whether the site has nothing usable in that place, as opposed to failing or passing a limit.
    fn is_absence(&self) -> bool {
        match self {
            Self::Fetch { error, .. } => !error.is_outage() && !matches!(error, FetchError::TooLarge(_)),
            Self::Unusable { .. } | Self::Damaged { .. } | Self::NothingFound { .. } => true,
            Self::Undecided { .. } | Self::TooManyPosts | Self::Crashed(_) => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Asks only after the few files that are polled.
    Poll,
    /// Asks after every file that the last load consulted, so that a richer kind is noticed.
    Sweep,
}

/// Loads the site, or confirms `previous`. A confirmed listing keeps the same `site` and has no inline bodies.
pub async fn refresh(
    fetcher: &Fetcher,
    source: &Arc<Source>,
    previous: Option<&Listing>,
    depth: Depth,
) -> Result<(Listing, Inline), SourceError> {
    let before = previous.map_or(&[][..], |previous| &previous.consulted);
    let mut probe = Probe::new(fetcher.clone(), source.clone(), before);
    if let Some(previous) = previous.filter(|previous| previous.parser_revision == PARSER_REVISION)
        && let Some(consulted) = probe.confirm(before, depth).await?
    {
        return Ok((Listing { consulted, ..previous.clone() }, Inline::new()));
    }

    let loaded = detect::load(&mut probe, previous.map(|previous| &*previous.site)).await;
    if previous.is_some_and(|previous| !previous.site.posts.is_empty()) {
        let unmounted = |error| SourceError::Fetch { file: "the folder".into(), error };
        fetcher.check_mounted(&probe.scope).await.map_err(unmounted)?;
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
    Ok((Listing { site, reason, consulted: probe.finish(), parser_revision: PARSER_REVISION }, inline))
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
