//! Asks a hub about one model's files, and for their bytes.

use std::error::Error;
use std::fmt::Display;

use reqwest::header::{CONTENT_LENGTH, ETAG, HeaderMap, LOCATION, RANGE};
use reqwest::{Method, Response, Url, redirect};

use super::super::error::ModelError;
use super::cache::is_plain;
use super::environment::Environment;

const MOST_REDIRECTS: usize = 10;

pub struct Client {
    http: reqwest::Client,
    endpoint: Url,
    token: Option<String>,
    name: String,
}

/// One file of one commit, as the hub describes it.
pub struct Remote {
    pub file: String,
    pub commit: String,
    pub etag: String,
    pub size: u64,
}

impl Client {
    pub async fn new(environment: &Environment, name: &str) -> Result<Self, ModelError> {
        let endpoint =
            Url::parse(&environment.endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let endpoint = endpoint.ok_or(ModelError::Environment("HF_ENDPOINT is not an http or https URL"))?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!("pdc-gateway/", env!("CARGO_PKG_VERSION")))
            // The hub describes a file in the headers of its redirect.
            .redirect(redirect::Policy::none())
            .connect_timeout(environment.timeout)
            .read_timeout(environment.timeout);
        // Loading the system's roots is slow.
        let http = tokio::task::spawn_blocking(|| builder.build()).await.map_err(ModelError::internal)?;
        let http = http.map_err(|error| failure(name, &endpoint, root_cause(&error)))?;
        Ok(Self { http, endpoint, token: environment.token.clone(), name: name.into() })
    }

    /// `None` if the model has no such file.
    pub async fn describe(&self, revision: &str, file: &str) -> Result<Option<Remote>, ModelError> {
        let (response, headers) = match self.send(Method::HEAD, revision, file, 0).await {
            Err(ModelError::NotOffered { status: 404, .. }) => return Ok(None),
            sent => sent?,
        };
        let first = |name: &str| headers.iter().find_map(|headers| headers.get(name)?.to_str().ok());
        let last = |name| response.headers().get(name)?.to_str().ok();
        let describe = || {
            let commit = if revision == "main" { first("x-repo-commit")? } else { revision };
            let etag = first("x-linked-etag").or(last(ETAG))?.trim_start_matches("W/").trim_matches('"');
            let size = first("x-linked-size").or(last(CONTENT_LENGTH))?.parse().ok()?;
            let remote = Remote { file: file.into(), commit: commit.into(), etag: etag.into(), size };
            (is_plain(commit) && is_plain(etag)).then_some(remote)
        };
        describe().map(Some).ok_or_else(|| self.failed(format!("it gave no commit, ETag or size for {file}")))
    }

    /// Asks for the bytes from `offset` on. The answer has them all unless its status is 206.
    pub async fn get(&self, remote: &Remote, offset: u64) -> Result<Response, ModelError> {
        Ok(self.send(Method::GET, &remote.commit, &remote.file, offset).await?.0)
    }

    /// The last response, and the headers of each on the way there.
    async fn send(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        offset: u64,
    ) -> Result<(Response, Vec<HeaderMap>), ModelError> {
        let mut url = self.endpoint.clone();
        url.set_path(&format!(
            "{}/{}/resolve/{revision}/{file}",
            url.path().trim_end_matches('/'),
            self.name
        ));
        let mut headers = Vec::new();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = self.http.request(method.clone(), url.clone());
            // Large files come from another host, which is not to see the token.
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.endpoint.origin()) {
                request = request.bearer_auth(token);
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let response = request.send().await.map_err(|error| self.failed(root_cause(&error)))?;
            headers.push(response.headers().clone());
            let location = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            match (response.status().as_u16(), location) {
                (200 | 206, _) => return Ok((response, headers)),
                (300..=399, Some(to)) if to.scheme() == "https" || to.scheme() == url.scheme() => url = to,
                (status @ (401 | 403 | 404), _) => return Err(self.not_offered(status)),
                (status, _) => return Err(self.failed(format!("it answered HTTP {status} for {file}"))),
            }
        }
        Err(self.failed(format!("it redirects {file} too often")))
    }

    pub fn not_offered(&self, status: u16) -> ModelError {
        let endpoint = self.endpoint.origin().ascii_serialization();
        ModelError::NotOffered { name: self.name.clone(), endpoint, status }
    }

    pub fn failed(&self, why: impl Display) -> ModelError {
        failure(&self.name, &self.endpoint, why)
    }
}

/// Names only the endpoint's origin, since the rest may hold a password.
fn failure(name: &str, endpoint: &Url, why: impl Display) -> ModelError {
    let endpoint = endpoint.origin().ascii_serialization();
    ModelError::Network { name: name.into(), endpoint, why: why.to_string() }
}

/// The innermost cause says what happened; the outer ones repeat the URL.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
