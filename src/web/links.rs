//! Every address that a page holds.

use std::sync::LazyLock;

use url::form_urlencoded::Serializer;
use url::{Position, Url};

use super::request::{Member, PageRequest};
use crate::catalog::{PostRef, ServedSite};
use crate::config::{Config, Hosting};
use crate::digest::fingerprint;
use crate::location::{encode_path, is_web, without_credentials};
use crate::site::Namespace;

pub const STYLESHEET: &str = concat!(
    include_str!("assets/frame.css"),
    include_str!("assets/sign_in.css"),
    include_str!("assets/content.css"),
    include_str!("assets/reading.css")
);
pub const SCRIPT: &str = include_str!("assets/copy.js");
pub const ICON: &str = include_str!("assets/icon.svg");
static ASSET_VERSION: LazyLock<u64> = LazyLock::new(|| fingerprint(&(STYLESHEET, SCRIPT, ICON)));

/// Makes the addresses of the hub's pages as one visitor reaches them.
#[derive(Clone)]
pub struct Links {
    origin: String,
    /// What every link to the hub starts with; it ends in `/`.
    pub root: String,
    /// For a visitor who has not, on a hub where it could show them more. It is the same on every page, so that all
    /// missing pages are alike; the way back comes from `Referer`.
    pub sign_in: Option<String>,
    pub member: Option<Member>,
}

impl Links {
    pub fn new(config: &Config, request: &PageRequest<'_>) -> Self {
        let base = request.base_url;
        let origin = format!("{}://{}", base.scheme(), &base[Position::BeforeHost..Position::AfterPort]);
        let (root, member) = (base.path().to_owned(), request.member.clone());
        let sign_in = (config.has_credentials() && member.is_none()).then(|| format!("{root}sign-in"));
        Self { origin, root, sign_in, member }
    }

    /// For what is read away from the hub: feeds and clients' settings.
    pub fn absolute(&self) -> Self {
        Self { origin: String::new(), root: format!("{}{}", self.origin, self.root), ..self.clone() }
    }

    /// A path below the root, with those of the parameters that have a value.
    pub fn with_query<'a>(&self, path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
        let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
        let query = Serializer::new(String::new()).extend_pairs(filled).finish();
        format!("{}{path}{}{query}", self.root, if query.is_empty() { "" } else { "?" })
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{}{name}?v={:x}", self.root, *ASSET_VERSION)
    }

    /// The newest posts with one `site`, `category` or `tag`.
    pub fn posts_by(&self, filter: &str, value: &str) -> String {
        self.with_query("search", [(filter, value)])
    }

    pub fn site(&self, namespace: &Namespace) -> String {
        format!("{}sites/{namespace}", self.root)
    }

    pub fn endpoint(&self, site: Option<&Namespace>) -> String {
        let absolute = self.absolute();
        site.map_or_else(|| format!("{}mcp", absolute.root), |site| format!("{}/mcp", absolute.site(site)))
    }

    pub fn reading_page(&self, found: PostRef<'_>) -> String {
        format!("{}posts/{}", self.root, encode_path(&found.id()))
    }

    /// `written` is the picture as the post's text has it.
    pub fn picture(&self, found: PostRef<'_>, written: &str) -> String {
        self.with_query(&format!("pictures/{}", encode_path(&found.id())), [("src", written)])
    }

    /// The author's page, else the hub's.
    pub fn post(&self, found: PostRef<'_>) -> String {
        authors_page(found).unwrap_or_else(|| self.reading_page(found))
    }
}

pub fn authors_page(found: PostRef<'_>) -> Option<String> {
    found.post.url.clone().filter(|_| !is_sample(found.site)).and_then(outside)
}

pub fn authors_site(site: &ServedSite) -> Option<String> {
    site.public_url().filter(|_| !is_sample(site))
}

/// The built-in sites' addresses are made up, and lead nowhere.
fn is_sample(site: &ServedSite) -> bool {
    site.config.source.hosting() == Hosting::Sample
}

/// An address elsewhere, if it is safe to link to, less any credentials it inherited from the config.
pub fn outside(url: Url) -> Option<String> {
    is_web(&url).then(|| without_credentials(url).into())
}
