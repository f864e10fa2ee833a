//! Finds and fetches an OAuth issuer's key set.

use std::time::Duration;

use bytes::Bytes;
use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use crate::config::OAuth;
use crate::http_client::{self, reason};
use crate::limits;
use crate::location::is_loopback;

/// For discovery and keys together, since callers wait for it.
const TIMEOUT: Duration = Duration::from_secs(10);
const DOCUMENT_BYTES: usize = limits::MIB;

/// An OAuth authorization server, and the way to fetch its keys.
pub struct Issuer {
    name: String,
    jwks_url: Option<Url>,
    roots: Option<Bytes>,
    clients_by_tls: [OnceCell<Client>; 2],
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: Url,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Issuer {
    pub fn new(oauth: &OAuth, roots: Option<Bytes>) -> Self {
        let name = oauth.issuer.trim().trim_end_matches('/').to_owned();
        Self { name, jwks_url: oauth.jwks_url.clone(), roots, clients_by_tls: Default::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.jwks_url, &self.roots) == (&other.name, &other.jwks_url, &other.roots)
    }

    /// The keys as published, so that one of an unknown kind does not cost the rest.
    pub async fn fetch_keys(&self) -> Result<Vec<Value>, String> {
        let fetch = async {
            let url = match &self.jwks_url {
                Some(url) => url.clone(),
                None => self.discover().await?,
            };
            self.get::<KeySet>(&url).await.map(|set| set.keys).map_err(|problem| format!("{url}: {problem}"))
        };
        let timed_out = |_| Err(format!("no answer within {} s", TIMEOUT.as_secs()));
        tokio::time::timeout(TIMEOUT, fetch).await.unwrap_or_else(timed_out)
    }

    async fn discover(&self) -> Result<Url, String> {
        let issuer = Url::parse(&self.name).map_err(|error| error.to_string())?;
        let mut problems = Vec::new();
        for url in metadata_urls(&issuer) {
            let problem = match self.get::<Metadata>(&url).await {
                Ok(found) if found.issuer.trim_end_matches('/') != self.name => {
                    format!("it describes the issuer {}", found.issuer)
                }
                Ok(found) if !is_safe(&found.jwks_uri, &issuer) => "its jwks_uri is not https".to_owned(),
                Ok(found) => return Ok(found.jwks_uri),
                Err(problem) => problem,
            };
            problems.push(format!("{url}: {problem}"));
        }
        Err(problems.join("; "))
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T, String> {
        let request = self.client(url.scheme() == "https").await?.get(url.clone());
        let mut response = request.header("accept", "application/json").send().await.map_err(reason)?;
        if response.status() != StatusCode::OK {
            return Err(format!("it answered {}", response.status()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reason)? {
            if body.len() + chunk.len() > DOCUMENT_BYTES {
                return Err(format!("it is larger than {} MiB", DOCUMENT_BYTES / limits::MIB));
            }
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)).map_err(reason)
    }

    async fn client(&self, tls: bool) -> Result<&Client, String> {
        let build = || {
            let builder = Client::builder().redirect(within_origin());
            match tls {
                true => http_client::build(builder, Some(self.roots.clone().unwrap_or_default())),
                // Plain HTTP is trusted only because it never leaves this machine.
                false => http_client::build(builder.no_proxy(), None),
            }
        };
        self.clients_by_tls[usize::from(tls)].get_or_try_init(build).await
    }
}

/// RFC 8414, then OpenID Connect, in the order that MCP gives.
fn metadata_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    paths.dedup();
    let at = |path: &String| {
        let mut url = issuer.clone();
        url.set_path(path);
        url
    };
    paths.iter().map(at).collect()
}

fn is_safe(jwks_uri: &Url, issuer: &Url) -> bool {
    let is_local = |url: &Url| url.host().is_some_and(|host| is_loopback(&host));
    jwks_uri.scheme() == "https" || (is_local(jwks_uri) && is_local(issuer))
}

fn within_origin() -> Policy {
    Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        if stays && attempt.previous().len() <= limits::REDIRECTS { attempt.follow() } else { attempt.stop() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_over_plain_http_are_taken_only_within_this_machine() {
        let safe = |keys: &str, issuer: &str| is_safe(&keys.parse().unwrap(), &issuer.parse().unwrap());
        assert!(safe("https://keys.example", "https://id.example"));
        assert!(safe("http://127.0.0.1:2", "http://localhost:1"));
        assert!(!safe("http://id.example", "https://id.example"));
        assert!(!safe("http://127.0.0.1", "https://id.example"));
        assert!(!safe("http://id.example", "http://localhost"));
    }
}
