//! Turns what a site publishes into a [`Site`]. Loaders fetch through a [`Probe`]; parsers do no I/O.

pub mod directory;
mod folder;
pub mod html;
mod json;
pub mod page;
mod pdc;
mod probe;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::blocking::Crashed;
use crate::config::Source;
use crate::limits;
use crate::site::{Document, Kind, Site};
use crate::upstream::{FetchError, Fetcher};
use probe::{Consulted, Probe};

/// Raised when a parser changes, so that stored listings are read afresh although their files are unchanged.
const PARSER_REVISION: u32 = 1;

/// A loaded site and how to tell whether it has changed. Stored in the cache as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub site: Arc<Site>,
    /// Why this kind was chosen, for `check`.
    pub reason: String,
    consulted: Vec<Consulted>,
    parser_revision: u32,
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
    let mut probe = Probe::new(fetcher.clone(), source.clone());
    if let Some(previous) = previous.filter(|previous| previous.parser_revision == PARSER_REVISION)
        && let Some(consulted) = probe.confirm(&previous.consulted, depth).await
    {
        return Ok((Listing { consulted, ..previous.clone() }, Inline::new()));
    }

    let Loaded { mut site, inline, reason } = load(&mut probe, previous).await?;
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

async fn load(probe: &mut Probe, previous: Option<&Listing>) -> Result<Loaded, SourceError> {
    let previous = previous.map(|listing| &*listing.site).filter(|site| site.kind == Kind::Pdc);
    let (kind, is_local) = (probe.scope.source().kind, !crate::location::is_web(probe.scope.base()));
    if kind == Some(Kind::Markdown) {
        return folder::load(probe).await;
    }
    match pdc::load(probe, previous).await {
        Err(SourceError::Fetch { error: FetchError::Missing, .. }) if is_local && kind.is_none() => {
            folder::load(probe).await
        }
        loaded => loaded,
    }
}
