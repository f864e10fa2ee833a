//! Whole refreshes against a site on loopback, and what the parsers' own tests share.

mod detection;
mod faults;
mod real_data;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::Full;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{Depth, Inline, Listing, SourceError, refresh};
use crate::config::Source;
use crate::digest::fingerprint;
use crate::upstream::{Fetched, Fetcher, Scope, Validators};

/// A copy of `https://a.example/blog/`. Nothing is fetched from it.
pub const BASE: &str = "http://127.0.0.1:4000/copy/";

const INDEX: &str = r#"{"posts": [{"title": "A", "slug": "a"}, {"title": "B", "slug": "b"}]}"#;
const MANIFEST: &str = r#"{"resources": [{"uri": "/api/posts/a.md"}], "prompts": [{"name": "b"}]}"#;
const LLMS: &str = "# Tea\n\n## Docs\n- [A](a.md): first\n- [B](b.md): second\n";
const ERROR_PAGE: &str = "<!DOCTYPE html><html><body><h1>Something went wrong</h1></body></html>";

pub fn scope() -> Scope {
    let origin = "https://a.example/blog/".parse().ok();
    Scope::new(Source { origin, ..Source::at(BASE.parse().unwrap()) }.into())
}

pub fn fetched(path: &str, bytes: impl AsRef<[u8]>) -> Fetched {
    Fetched {
        url: format!("{BASE}{path}").parse().unwrap(),
        bytes: Bytes::copy_from_slice(bytes.as_ref()),
        content_type: None,
        validators: Validators::default(),
    }
}

fn rss(pages: &str) -> String {
    let item = |page| format!("<item><title>{page}</title><link>/{page}/</link></item>");
    format!(
        "<rss version=\"2.0\"><channel>{}</channel></rss>",
        pages.split(' ').map(item).collect::<String>()
    )
}

fn slugs(listing: &Listing) -> Vec<&str> {
    listing.site.posts.iter().map(|post| post.slug.as_str()).collect()
}

#[derive(Default)]
struct State {
    /// By path and query; `*` answers for every other.
    answers: HashMap<String, (u16, Bytes)>,
    /// Each request's status and path.
    log: Vec<String>,
}

struct MockSite {
    state: Arc<Mutex<State>>,
    root: Url,
    source: Source,
    fetcher: Fetcher,
    _server: AbortOnDropHandle<()>,
}

impl MockSite {
    async fn with(files: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let root: Url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let state = Arc::new(Mutex::new(State::default()));
        let served = state.clone();
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let state = served.clone();
                let service = hyper::service::service_fn(move |request| {
                    std::future::ready(Ok::<_, Infallible>(state.lock().unwrap().answer(&request)))
                });
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        let (source, fetcher) = (Source::at(root.clone()), Fetcher::default());
        let site = Self { state, root, source, fetcher, _server: AbortOnDropHandle::new(server) };
        files.iter().for_each(|(path, body)| site.set(path, 200, body));
        site
    }

    fn set(&self, path: &str, status: u16, body: impl AsRef<[u8]>) {
        self.state
            .lock()
            .unwrap()
            .answers
            .insert(path.into(), (status, Bytes::copy_from_slice(body.as_ref())));
    }

    /// Configures the site as this path of the server, the way a typed URL is read.
    fn typed_as(mut self, path: &str) -> Self {
        self.source = Source::from_url(&self.root.join(path).unwrap());
        self
    }

    async fn refresh(
        &self,
        previous: Option<&Listing>,
        depth: Depth,
    ) -> Result<(Listing, Inline), SourceError> {
        self.state.lock().unwrap().log.clear();
        refresh(&self.fetcher, &Arc::new(self.source.clone()), previous, depth).await
    }

    async fn load(&self) -> Listing {
        self.refresh(None, Depth::Poll).await.unwrap().0
    }

    async fn poll(&self, previous: &Listing) -> Result<Listing, SourceError> {
        Ok(self.refresh(Some(previous), Depth::Poll).await?.0)
    }

    /// The requests of the last refresh.
    fn log(&self) -> Vec<String> {
        self.state.lock().unwrap().log.clone()
    }
}

impl State {
    fn answer<B>(&mut self, request: &Request<B>) -> Response<Full<Bytes>> {
        let path = crate::location::decode(&request.uri().to_string()).into_owned();
        let found = self.answers.get(&path).or(self.answers.get("*"));
        let (mut status, body) = found.cloned().unwrap_or((404, Bytes::new()));
        let etag = format!("\"{}\"", fingerprint(&body));
        if status == 200 && request.headers().get("if-none-match").is_some_and(|held| *held == etag) {
            status = 304;
        }
        self.log.push(format!("{status} {path}"));
        Response::builder().status(status).header("etag", etag).body(body.into()).unwrap()
    }
}
