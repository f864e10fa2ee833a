//! What the operator wrote, then what was validated.

mod access;
mod filter;
mod http;
mod inputs;
mod layers;
mod mistake;
mod oauth;
mod page_url;
mod repository;
mod search;
mod secret;
mod shape;
mod sites;
mod source;
#[cfg(test)]
mod tests;
mod validate;
mod values;
mod written;

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;

pub use access::{Allow, Auth, Client, Quota, RateLimit};
pub use http::{Http, Tls};
pub use inputs::Inputs;
pub use mistake::{ConfigError, Mistake};
pub use oauth::{OAuth, OAuthClient};
pub use repository::Repository;
pub use search::{DEFAULT_MODEL, ModelServer, ModelSource, SearchConfig};
pub use secret::Secret;
pub use shape::schema;
pub use sites::{DirectoryConfig, SiteConfig, first_label};
pub use source::{Hosting, Source};
pub use written::SiteTools;

use crate::digest::{hex, sha256};
use crate::site::Content;

/// A validated configuration.
///
/// It holds the contents of the files it names (secrets, certificates, resources), so loading it again and
/// comparing tells whether anything changed.
#[derive(Clone, PartialEq)]
pub struct Config {
    pub(crate) name: String,
    pub(crate) description: String,
    /// Markdown that says how a site joins the hub.
    pub(crate) join: Option<String>,
    pub(crate) refresh: Duration,
    pub(crate) site_tools: SiteTools,
    /// `None` keeps everything in memory.
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) ca_roots: Option<Bytes>,
    pub(crate) max_stale: Duration,
    /// `None` searches by words alone.
    pub(crate) search: Option<SearchConfig>,
    pub(crate) http: Http,
    pub(crate) rate_limit: RateLimit,
    pub(crate) auth: Auth,
    pub(crate) sites: Vec<SiteConfig>,
    pub(crate) directories: Vec<DirectoryConfig>,
    pub(crate) resources: Vec<OwnResource>,
    /// What is likely a slip but may be meant, such as a folder that is not there yet.
    pub(crate) warnings: Vec<Mistake>,
    pub(crate) inputs: Inputs,
    /// Every file that was read for it.
    pub(crate) files: Vec<PathBuf>,
}

/// A `[[resources]]` entry: text or a file that the gateway itself serves.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnResource {
    pub uri: String,
    pub name: String,
    pub description: String,
    pub mime_type: String,
    /// One is picked for each read.
    pub choices: Vec<Content>,
    pub is_random: bool,
    pub allow: Allow,
}

impl Config {
    pub(crate) fn has_credentials(&self) -> bool {
        let has_client_ca = self.http.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
        !self.auth.clients.is_empty() || self.auth.oauth.is_some() || has_client_ca
    }

    /// Every group that an `allow` names.
    pub(crate) fn allowed_groups(&self) -> HashSet<String> {
        let allows = (self.sites.iter().map(|site| &site.allow))
            .chain(self.directories.iter().map(|directory| &directory.allow))
            .chain(self.resources.iter().map(|resource| &resource.allow));
        allows.filter_map(Allow::groups).flatten().cloned().collect()
    }

    /// Unless it is written, only when nothing suggests that others can reach the listener.
    pub(crate) fn admits_anonymous(&self) -> bool {
        let Http { listen, public_url, allowed_hosts, trusted_proxies, .. } = &self.http;
        self.auth.anonymous.unwrap_or_else(|| {
            let is_exposed = public_url.is_some() || !allowed_hosts.is_empty() || !trusted_proxies.is_empty();
            listen.ip().to_canonical().is_loopback() && !is_exposed && !self.has_credentials()
        })
    }

    /// HTTP must not be started with no way in. A reload may still remove the last client.
    pub(crate) fn check_way_in(&self) -> Result<(), ConfigError> {
        if self.admits_anonymous() || self.has_credentials() {
            return Ok(());
        }
        let problem = "nobody could use HTTP: there are no credentials, and `auth.anonymous` is off \
            (its default once other machines can reach the gateway)";
        let remedy = "for a public hub write anonymous = true under [auth], or set PDC_GATEWAY__AUTH__ANONYMOUS=true; \
            for a private one add [[clients]] with `pdc-gateway token NAME`";
        Err(Mistake::new(&self.auth.place, problem, remedy).into())
    }

    /// Keeps from the running config what a reload cannot change, and names the keys that differ.
    pub(crate) fn carry_over(&mut self, running: &Self) -> Vec<&'static str> {
        fn keep<T: PartialEq + Clone>(new: &mut T, running: &T) -> bool {
            std::mem::replace(new, running.clone()) != *running
        }
        let tls_toggled = self.http.tls.is_some() != running.http.tls.is_some();
        let differing = [
            ("http.listen", keep(&mut self.http.listen, &running.http.listen)),
            ("http.admin_listen", keep(&mut self.http.admin_listen, &running.http.admin_listen)),
            ("gateway.cache_dir", keep(&mut self.cache_dir, &running.cache_dir)),
            ("http.tls", tls_toggled && keep(&mut self.http.tls, &running.http.tls)),
        ];
        // Removing the last client must not open the door to everyone.
        if self.auth.anonymous.is_none() && !running.admits_anonymous() {
            self.auth.anonymous = Some(false);
        }
        differing.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }

    /// Tells this config's search index from others' in a shared cache folder.
    pub(crate) fn id(&self) -> String {
        let file = self.inputs.file.as_ref().and_then(|file| std::path::absolute(file).ok());
        let flags = self.inputs.sites.join("\n");
        hex(&sha256(format!("{}\n{flags}", file.unwrap_or_default().display()).as_bytes())[..8])
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("file", &self.inputs.file)
            .field("sites", &self.sites.len())
            .finish_non_exhaustive()
    }
}
