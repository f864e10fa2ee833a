//! One site as requests see it. Every change makes a new [`Member`].

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use url::Url;

use super::library::{Body, Library, ReadError, Version, Wanted};
use super::surface::{Surface, Target};
use crate::config::SiteConfig;
use crate::location::{is_web, shown};
use crate::search::SiteKey;
use crate::site::{Document, Kind, Namespace, Post, Prompt, Site, Skipped};
use crate::upstream::store::Held;
use crate::upstream::{FetchError, Scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Loading,
    Ready,
    /// Serving its last good copy.
    Stale,
    Down,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Loading, Self::Ready, Self::Stale, Self::Down];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Loading => "loading",
            Self::Ready => "ready",
            Self::Stale => "stale",
            Self::Down => "down",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A site's listing, corrected by what its bodies showed.
#[derive(Debug)]
pub struct Edition {
    pub site: Arc<Site>,
    pub scope: Scope,
    /// Why its kind was chosen.
    pub reason: String,
    /// Files fetched before this may predate the listing.
    pub listed_at: Timestamp,
    /// Less the dead ones, and with those marked that turned out to be encrypted.
    pub posts: Vec<Arc<Post>>,
    pub prompts: Vec<Prompt>,
}

/// What a site's worker last reported.
#[derive(Clone, Default)]
pub struct Progress {
    pub edition: Option<Arc<Edition>>,
    pub held: Arc<HashMap<Document, Held>>,
    /// Pages that could not be had.
    pub problems: Vec<String>,
    pub fetched_at: Option<Timestamp>,
    /// Why the last refresh failed.
    pub error: Option<String>,
    /// The site has answered this process.
    pub confirmed: bool,
    /// Its bodies have been gone through and are searchable.
    pub indexed: bool,
    /// Its first load is over, one way or the other.
    pub settled: bool,
    /// It has no worker, since a restricted directory has yet to say which pages it must keep out of.
    pub awaits_restrictions: bool,
}

/// Callers see this, so it does not name the directory.
pub const AWAITS_RESTRICTIONS: &str =
    "it waits until a restricted directory has answered, to know which pages are private";

pub struct Member {
    pub config: Arc<SiteConfig>,
    pub(super) library: Arc<Library>,
    pub(super) progress: Progress,
    max_stale: Duration,
    /// Built by its first reader, and kept for as long as the edition and the config are.
    surface: Arc<OnceLock<Surface>>,
}

impl Member {
    pub(super) fn new(config: Arc<SiteConfig>, library: Arc<Library>, max_stale: Duration) -> Self {
        Self { config, library, progress: Progress::default(), max_stale, surface: Arc::default() }
    }

    pub(super) fn reconfigured(&self, config: Arc<SiteConfig>, max_stale: Duration) -> Self {
        let surface = if config == self.config { self.surface.clone() } else { Arc::default() };
        Self {
            progress: self.progress.clone(),
            surface,
            ..Self::new(config, self.library.clone(), max_stale)
        }
    }

    pub(super) fn advanced(&self, progress: Progress) -> Self {
        let is_same =
            progress.edition.as_ref().map(Arc::as_ptr) == self.progress.edition.as_ref().map(Arc::as_ptr);
        let surface = if is_same { self.surface.clone() } else { Arc::default() };
        Self { progress, surface, ..Self::new(self.config.clone(), self.library.clone(), self.max_stale) }
    }

    /// Whether anyone waiting for a change would care.
    pub(super) fn differs_from(&self, before: &Self) -> bool {
        let marks = |member: &Self| {
            let Progress { held, indexed, settled, .. } = &member.progress;
            (Arc::as_ptr(&member.surface), Arc::as_ptr(held), member.state(), *indexed, *settled)
        };
        marks(self) != marks(before)
    }

    pub fn namespace(&self) -> &Namespace {
        &self.config.namespace
    }

    pub(super) fn key(&self) -> SiteKey {
        self.library.key
    }

    pub fn state(&self) -> State {
        let Progress { error, confirmed, indexed, .. } = &self.progress;
        match self.edition() {
            None if error.is_some() => State::Down,
            Some(_) if error.is_some() || !confirmed => State::Stale,
            Some(_) if *indexed => State::Ready,
            _ => State::Loading,
        }
    }

    /// Whether waiting may still bring its first listing.
    pub fn awaits_listing(&self) -> bool {
        self.progress.error.is_none() && self.edition().is_none()
    }

    fn edition(&self) -> Option<&Arc<Edition>> {
        let is_current = self.progress.confirmed && self.progress.error.is_none();
        self.progress
            .edition
            .as_ref()
            .filter(|_| is_current || self.age().is_some_and(|age| age <= self.max_stale))
    }

    /// `None` while there is no copy to serve.
    pub fn surface(&self) -> Option<&Surface> {
        let edition = self.edition()?;
        Some(self.surface.get_or_init(|| Surface::new(edition.clone(), &self.config)))
    }

    pub(super) fn is_served(&self) -> bool {
        self.edition().is_some()
    }

    fn site(&self) -> Option<&Site> {
        self.edition().map(|edition| &*edition.site)
    }

    pub fn skipped(&self) -> Option<&Skipped> {
        self.site().map(|site| &site.skipped)
    }

    pub fn title(&self) -> &str {
        let found = self.site().map(|site| site.title.as_str()).filter(|title| !title.is_empty());
        self.config.title.as_deref().or(found).unwrap_or(self.namespace().as_str())
    }

    pub fn description(&self) -> &str {
        self.config
            .description
            .as_deref()
            .or(self.site().map(|site| site.description.as_str()))
            .unwrap_or_default()
    }

    pub fn language(&self) -> Option<&str> {
        self.config.language.as_deref().or_else(|| self.site()?.language.as_deref())
    }

    pub fn kind(&self) -> Option<Kind> {
        self.site().map(|site| site.kind).or(self.config.source.kind)
    }

    /// Why it was taken to be of its kind.
    pub fn reason(&self) -> Option<&str> {
        self.edition().map(|edition| edition.reason.as_str())
    }

    /// The base URL that the site claims, unless a stranger claims another's.
    pub(super) fn declared_origin(&self) -> Option<&Url> {
        self.site()?.origin.as_ref().filter(|_| !self.config.from_directory)
    }

    /// Where people find the site, if it is on the web.
    pub fn public_url(&self) -> Option<String> {
        let source = &self.config.source;
        let base = source.origin.as_ref().or(self.declared_origin()).unwrap_or(&source.base);
        is_web(base).then(|| shown(base))
    }

    /// Whether its namespace, title, description or public URL holds this text.
    pub fn mentions(&self, lowercase: &str) -> bool {
        let holds = |text: &str| text.to_lowercase().contains(lowercase);
        lowercase.is_empty()
            || [self.namespace().as_str(), self.title(), self.description()].into_iter().any(holds)
            || self.public_url().is_some_and(|url| holds(&url))
    }

    pub fn post_count(&self) -> usize {
        self.surface().map_or(0, |surface| surface.posts().len())
    }

    /// How many of its pages and files have been asked for and answered.
    pub fn held_count(&self) -> usize {
        self.progress.held.len()
    }

    /// When the site last confirmed its listing.
    pub fn fetched_at(&self) -> Option<Timestamp> {
        self.progress.fetched_at
    }

    pub fn age(&self) -> Option<Duration> {
        Some(Timestamp::now().duration_since(self.fetched_at()?).try_into().unwrap_or_default())
    }

    pub fn error(&self) -> Option<&str> {
        self.progress.error.as_deref()
    }

    /// For the operator: they can name posts that `include` or `exclude` hides.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.site()
            .into_iter()
            .flat_map(|site| &site.warnings)
            .chain(&self.progress.problems)
            .map(String::as_str)
    }

    /// What a caller should know before trusting or missing this site's answers.
    pub fn note(&self) -> Option<String> {
        let cause = self.error().map(|error| format!(" ({error})")).unwrap_or_default();
        let age = crate::text::rough_duration(self.age().unwrap_or_default());
        let detail = match self.state() {
            State::Ready => return None,
            State::Loading if self.progress.awaits_restrictions => format!(" ({AWAITS_RESTRICTIONS})"),
            State::Loading => ", so some of its posts may be missing".to_owned(),
            State::Stale => format!("{cause}: its copy is {age} old"),
            State::Down if self.fetched_at().is_some() => {
                format!("{cause}, and its copy, {age} old, is past max_stale")
            }
            State::Down => cause,
        };
        Some(format!("Site `{}` is {}{detail}.", self.namespace(), self.state()))
    }

    pub async fn read_post(&self, post: &Post) -> Result<Arc<Body>, ReadError> {
        let edition = self.edition().ok_or(ReadError::Missing)?;
        if post.encrypted {
            return Err(ReadError::Encrypted);
        }
        self.read_document(edition, &Wanted::post(post, edition.site.kind)).await
    }

    pub async fn read(&self, target: &Target<'_>) -> Result<Arc<Body>, ReadError> {
        match target {
            Target::Post(post) => self.read_post(post).await,
            Target::File { wanted, .. } => {
                match self.read_document(self.edition().ok_or(ReadError::Missing)?, wanted).await {
                    // A refusal would confirm a guess at a file behind a symlink or a redirect.
                    Err(ReadError::Fetch(FetchError::Refused(_))) if !wanted.is_listed => {
                        Err(ReadError::Missing)
                    }
                    outcome => outcome,
                }
            }
        }
    }

    async fn read_document(&self, edition: &Edition, wanted: &Wanted) -> Result<Arc<Body>, ReadError> {
        let version = self.digest_of(&wanted.document).map(Version::Held).unwrap_or_else(|| {
            // All readers within one refresh period agree on this, and so share one fetch.
            let period = i64::try_from(self.config.refresh.as_secs()).unwrap_or(i64::MAX).max(1);
            let period_start = Timestamp::from_second(Timestamp::now().as_second() / period * period);
            // After the clock is set back, the listing's time only tells its answers from earlier ones.
            let listed_at = Some(edition.listed_at).filter(|time| *time <= Timestamp::now());
            let since = listed_at.max(period_start.ok()).unwrap_or_default();
            Version::Fetched { since, listed_at: edition.listed_at }
        });
        self.library.read(&edition.scope, wanted, version).await
    }

    /// Changes when the document does. `None` unless the worker holds it.
    pub fn digest_of(&self, document: &Document) -> Option<u64> {
        self.progress.held.get(document).map(|held| held.digest)
    }

    /// The nearest thing to a version of the files that only templates reach.
    pub fn listed_at(&self) -> Option<Timestamp> {
        self.edition().map(|edition| edition.listed_at)
    }
}
