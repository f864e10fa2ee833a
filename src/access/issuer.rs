//! Requests to an OAuth issuer: for its metadata, its keys, and a person's tokens.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use crate::config::OAuth;
use crate::http_client::{self, reason};
use crate::limits;
use crate::location::is_loopback;

/// For discovery and keys together, and for each other request, since callers wait for them.
const TIMEOUT: Duration = Duration::from_secs(10);
const DOCUMENT_BYTES: usize = limits::MIB;
const FORM: &str = "application/x-www-form-urlencoded";

/// An OAuth authorization server, and the way to reach it.
pub struct Issuer {
    name: String,
    jwks_url: Option<Url>,
    roots: Option<Bytes>,
    clients_by_tls: [OnceCell<Client>; 2],
}

/// What an issuer says of itself, by RFC 8414 or OpenID Connect Discovery. A field of an unexpected type counts as
/// absent.
pub struct Metadata(Value);

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Metadata {
    /// Clients compare this letter for letter.
    pub fn issuer(&self) -> &str {
        self.0["issuer"].as_str().unwrap_or_default()
    }

    /// The URL in a field such as `token_endpoint`, if it is safe to use.
    pub fn endpoint(&self, field: &str) -> Result<Url, String> {
        let url = self.0[field].as_str().and_then(|text| Url::parse(text).ok());
        let url = url.ok_or_else(|| format!("it gives no {field}"))?;
        let is_safe = Url::parse(self.issuer()).is_ok_and(|issuer| is_safe(&url, &issuer));
        is_safe.then_some(url).ok_or_else(|| format!("its {field} is not https"))
    }

    pub fn lists(&self, field: &str, item: &str) -> bool {
        self.0[field].as_array().is_some_and(|items| items.iter().any(|listed| listed == item))
    }

    pub fn affirms(&self, field: &str) -> bool {
        self.0[field] == true
    }
}

impl Issuer {
    pub fn new(oauth: &OAuth, roots: Option<Bytes>) -> Self {
        let name = oauth.issuer.trim_end_matches('/').to_owned();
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
                None => self.discover().await?.endpoint("jwks_uri")?,
            };
            let set = self.get::<KeySet>(&url, None).await;
            set.map(|set| set.keys).map_err(|problem| format!("{url}: {problem}"))
        };
        in_time(fetch).await
    }

    pub async fn fetch_metadata(&self) -> Result<Metadata, String> {
        in_time(self.discover()).await
    }

    pub async fn fetch_userinfo(&self, url: &Url, access_token: &str) -> Result<Value, String> {
        in_time(self.get(url, Some(access_token))).await
    }

    /// Sends a form, with a user and password if given. The answer is read whatever its status, since OAuth's errors
    /// are JSON too.
    pub async fn post(&self, url: &Url, form: String, basic: Option<[String; 2]>) -> Result<Value, String> {
        let post = async {
            let mut request = self.request(Method::POST, url).await?.header(CONTENT_TYPE, FORM).body(form);
            if let Some([user, password]) = basic {
                request = request.basic_auth(user, Some(password));
            }
            let response = request.send().await.map_err(reason)?;
            let status = response.status();
            json(response).await.map_err(|problem| format!("it answered {status}, and no JSON: {problem}"))
        };
        in_time(post).await
    }

    async fn discover(&self) -> Result<Metadata, String> {
        let issuer = Url::parse(&self.name).map_err(|error| error.to_string())?;
        let mut problems = Vec::new();
        for url in metadata_urls(&issuer) {
            let found = self.get(&url, None).await.map(Metadata).and_then(|found| {
                match found.issuer().trim_end_matches('/') {
                    "" => Err("it names no issuer".to_owned()),
                    other if other != self.name => Err(format!("it describes the issuer {}", found.issuer())),
                    _ if self.jwks_url.is_some() => Ok(found),
                    _ => found.endpoint("jwks_uri").map(|_| found),
                }
            });
            match found {
                Ok(found) => return Ok(found),
                Err(problem) => problems.push(format!("{url}: {problem}")),
            }
        }
        Err(problems.join("; "))
    }

    async fn get<T: DeserializeOwned>(&self, url: &Url, bearer: Option<&str>) -> Result<T, String> {
        let request =
            bearer.into_iter().fold(self.request(Method::GET, url).await?, RequestBuilder::bearer_auth);
        match request.send().await.map_err(reason)? {
            response if response.status() == StatusCode::OK => json(response).await,
            response => Err(format!("it answered {}", response.status())),
        }
    }

    async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, String> {
        let client = self.client(url.scheme() == "https").await?;
        Ok(client.request(method, url.clone()).header(ACCEPT, "application/json"))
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

async fn in_time<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let timed_out = |_| Err(format!("no answer within {} s", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(timed_out)
}

async fn json<T: DeserializeOwned>(mut response: Response) -> Result<T, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reason)? {
        if body.len() + chunk.len() > DOCUMENT_BYTES {
            return Err(format!("it is larger than {} MiB", DOCUMENT_BYTES / limits::MIB));
        }
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)).map_err(reason)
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

fn is_safe(endpoint: &Url, issuer: &Url) -> bool {
    let is_local = |url: &Url| url.host().is_some_and(|host| is_loopback(&host));
    endpoint.scheme() == "https" || (is_local(endpoint) && is_local(issuer))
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
