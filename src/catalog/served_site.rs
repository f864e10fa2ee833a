//! One site as requests see it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use url::Url;

use super::coverage::{NothingToRead, why_not_indexed};
use super::listing::ResolvedListing;
use super::resources::{SiteResources, Target};
use super::status::{AWAITS_RESTRICTIONS, SiteStatus, State};
use crate::config::SiteConfig;
use crate::content::{Body, BodyCache, BodyRequest, Freshness, ReadError};
use crate::location::{is_web, shown};
use crate::search::SiteKey;
use crate::site::{Document, Kind, Namespace, Post, Site};
use crate::upstream::FetchError;

/// A site's config together with its last good copy. It never changes: each change makes a new one, which
/// shares what stayed the same.
#[derive(Clone)]
pub struct ServedSite {
    pub config: Arc<SiteConfig>,
    pub bodies: Arc<BodyCache>,
    pub status: SiteStatus,
    max_stale: Duration,
    /// Built by its first reader, and kept for as long as the listing and the config are.
    resources: Arc<OnceLock<SiteResources>>,
    /// Worked out by its first reader.
    nothing_to_read: OnceLock<Option<NothingToRead>>,
}

impl ServedSite {
    pub fn new(config: SiteConfig, bodies: BodyCache, status: SiteStatus, max_stale: Duration) -> Self {
        Self {
            config: Arc::new(config),
            bodies: Arc::new(bodies),
            status,
            max_stale,
            resources: Arc::default(),
            nothing_to_read: OnceLock::new(),
        }
    }

    pub fn reconfigured(self: &Arc<Self>, config: SiteConfig, max_stale: Duration) -> Arc<Self> {
        if config == *self.config && max_stale == self.max_stale {
            return self.clone();
        }
        let (config, resources, nothing_to_read) = (Arc::new(config), Arc::default(), OnceLock::new());
        Arc::new(Self { config, max_stale, resources, nothing_to_read, ..Self::clone(self) })
    }

    pub(super) fn with_status(&self, status: SiteStatus) -> Self {
        let resources =
            if status.has_listing_of(&self.status) { self.resources.clone() } else { Arc::default() };
        Self { status, resources, nothing_to_read: OnceLock::new(), ..self.clone() }
    }

    /// Whether anyone waiting for a change would care.
    pub(super) fn differs_from(&self, before: &Self) -> bool {
        let marks = |site: &Self| {
            (Arc::as_ptr(&site.resources), site.state(), site.status.is_searchable, site.status.has_loaded)
        };
        marks(self) != marks(before) || !self.status.versions.is(&before.status.versions)
    }

    pub fn namespace(&self) -> &Namespace {
        &self.config.namespace
    }

    pub fn key(&self) -> SiteKey {
        self.bodies.key
    }

    pub fn state(&self) -> State {
        let SiteStatus { error, is_confirmed, is_searchable, .. } = &self.status;
        match self.listing() {
            None if error.is_some() => State::Down,
            Some(_) if self.nothing_to_read().is_some() => State::Down,
            Some(_) if error.is_some() || !is_confirmed => State::Stale,
            Some(_) if *is_searchable => State::Ready,
            _ => State::Loading,
        }
    }

    fn nothing_to_read(&self) -> Option<&NothingToRead> {
        self.nothing_to_read.get_or_init(|| NothingToRead::of(&self.status, &self.config)).as_ref()
    }

    /// Whether waiting may still bring its first listing.
    pub fn awaits_listing(&self) -> bool {
        self.status.error.is_none() && self.listing().is_none()
    }

    fn listing(&self) -> Option<&Arc<ResolvedListing>> {
        let is_current = self.status.is_confirmed && self.status.error.is_none();
        self.status
            .listing
            .as_ref()
            .filter(|_| is_current || self.age().is_some_and(|age| age <= self.max_stale))
    }

    /// `None` while there is no copy to serve.
    pub fn resources(&self) -> Option<&SiteResources> {
        let listing = self.listing()?;
        Some(self.resources.get_or_init(|| SiteResources::new(listing.clone(), &self.config)))
    }

    pub(super) fn is_served(&self) -> bool {
        self.listing().is_some()
    }

    fn site(&self) -> Option<&Site> {
        self.listing().map(|listing| &*listing.site)
    }

    /// Newest first. Undated posts follow, and last those that are dated in the future.
    pub fn newest_posts(&self, now: Timestamp) -> impl Iterator<Item = &Arc<Post>> {
        self.resources().into_iter().flat_map(move |resources| {
            resources.places_newest_first(now).map(|place| &resources.posts()[place])
        })
    }

    /// Whether a feed of it would have any entry.
    pub fn has_dated_posts(&self) -> bool {
        let now = Timestamp::now();
        self.newest_posts(now).next().is_some_and(|post| post.published_at(now).is_some())
    }

    /// Three indexed posts that show how well the site was read: the newest, the oldest and one between.
    pub fn samples(&self) -> Vec<&Arc<Post>> {
        let posts = self.newest_posts(Timestamp::now());
        let indexed: Vec<_> = posts.filter(|post| why_not_indexed(post, &self.status).is_none()).collect();
        let mut places = vec![0, indexed.len() / 2, indexed.len().saturating_sub(1)];
        places.dedup();
        places.into_iter().filter_map(|place| indexed.get(place).copied()).collect()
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
        self.listing().map(|listing| listing.reason.as_str())
    }

    /// The base URL that the site claims, unless a stranger claims another's.
    pub(super) fn declared_origin(&self) -> Option<&Url> {
        self.site()?.origin.as_ref().filter(|_| !self.config.source.is_member)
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
        self.resources().map_or(0, |resources| resources.posts().len())
    }

    /// How many of its pages and files have been asked for and answered.
    pub fn fetched_count(&self) -> usize {
        self.status.versions.iter().len()
    }

    /// When the site last confirmed its listing.
    pub fn fetched_at(&self) -> Option<Timestamp> {
        self.status.fetched_at
    }

    pub fn age(&self) -> Option<Duration> {
        Some(Timestamp::now().duration_since(self.fetched_at()?).try_into().unwrap_or_default())
    }

    pub fn error(&self) -> Option<&str> {
        self.status.error.as_deref().or_else(|| Some(&self.nothing_to_read()?.error))
    }

    /// What its owner can do about its error.
    pub fn remedy(&self) -> Option<&'static str> {
        match self.status.error {
            Some(_) => Some(self.status.cause.remedy()),
            None => Some(self.nothing_to_read()?.remedy),
        }
    }

    /// For the operator: they can name posts that `include` or `exclude` hides.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.site()
            .into_iter()
            .flat_map(|site| &site.warnings)
            .chain(&self.status.problems)
            .map(String::as_str)
    }

    /// What a caller should know before trusting or missing this site's answers.
    pub fn note(&self) -> Option<String> {
        let cause = self.error().map(|error| format!(" ({error})")).unwrap_or_default();
        let age = crate::text::rough_duration(self.age().unwrap_or_default());
        let detail = match self.state() {
            State::Ready => return None,
            State::Loading if self.status.awaits_restrictions => format!(" ({AWAITS_RESTRICTIONS})"),
            State::Loading => ", so some of its posts may be missing".to_owned(),
            State::Stale => format!("{cause}: its copy is {age} old"),
            State::Down if self.fetched_at().is_some() && !self.is_served() => {
                format!("{cause}, and its copy, {age} old, is past max_stale")
            }
            State::Down => cause,
        };
        Some(format!("Site `{}` is {}{detail}.", self.namespace(), self.state()))
    }

    pub async fn read_post(&self, post: &Post) -> Result<Arc<Body>, ReadError> {
        let listing = self.listing().ok_or(ReadError::Missing)?;
        if post.encrypted {
            return Err(ReadError::Encrypted);
        }
        let read = |request| async move { self.read_document(listing, &request).await };
        match post.summary_document().filter(|_| post.body.url().is_some() && !self.status.is_searchable) {
            Some(summary) => Box::pin(super::early_read::page_or_summary(listing, post, summary, read)).await,
            None => read(BodyRequest::post(post, listing.site.kind)).await,
        }
    }

    pub async fn read(&self, target: &Target<'_>) -> Result<Arc<Body>, ReadError> {
        match target {
            Target::Post(post) => self.read_post(post).await,
            Target::File { request, .. } => {
                match self.read_document(self.listing().ok_or(ReadError::Missing)?, request).await {
                    // A refusal would confirm a guess at a file behind a symlink or a redirect.
                    Err(ReadError::Fetch(FetchError::Refused(_))) if !request.is_listed => {
                        Err(ReadError::Missing)
                    }
                    outcome => outcome,
                }
            }
        }
    }

    async fn read_document(
        &self,
        listing: &ResolvedListing,
        request: &BodyRequest,
    ) -> Result<Arc<Body>, ReadError> {
        let freshness = self.digest_of(&request.document).map(Freshness::Digest).unwrap_or_else(|| {
            // All readers within one refresh period agree on this, and so share one fetch.
            let period = i64::try_from(self.config.refresh.as_secs()).unwrap_or(i64::MAX).max(1);
            let period_start = Timestamp::from_second(Timestamp::now().as_second() / period * period);
            // After the clock is set back, the listing's time only tells its answers from earlier ones.
            let listed_at = Some(listing.listed_at).filter(|time| *time <= Timestamp::now());
            let since = listed_at.max(period_start.ok()).unwrap_or_default();
            Freshness::Fetched { since, listed_at: listing.listed_at }
        });
        self.bodies.read(&listing.scope, request, freshness).await
    }

    /// Changes when the document does. `None` unless the worker holds it.
    pub fn digest_of(&self, document: &Document) -> Option<u64> {
        self.status.versions.get(document).map(|version| version.digest)
    }

    /// The nearest thing to a version of the files that only templates reach.
    pub fn listed_at(&self) -> Option<Timestamp> {
        self.listing().map(|listing| listing.listed_at)
    }
}
