//! A static host on loopback, which notes every request and fails on demand.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{HeaderMap, Request, Response};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

type Body = UnsyncBoxBody<Bytes, &'static str>;

#[derive(Clone, Debug)]
pub enum Fault {
    /// No answer until the fault is lifted or replaced.
    Hang,
    /// The connection is closed with no answer.
    Reset,
    /// Promises the whole file, sends half, and closes.
    HalfBody,
    /// 200, and this chunk again and again.
    Endless(Bytes),
    /// 200, and a byte a second for ever.
    Trickle,
    Answer {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Bytes,
    },
}

impl Fault {
    pub fn status(status: u16) -> Self {
        Self::Answer { status, headers: Vec::new(), body: Bytes::new() }
    }

    /// 200, with the wrong body.
    pub fn body(body: impl Into<Bytes>) -> Self {
        Self::Answer { status: 200, headers: Vec::new(), body: body.into() }
    }
}

pub struct Visit {
    /// Decoded, with any query, and with no leading `/`.
    pub path: String,
    pub headers: HeaderMap,
    pub at: std::time::Instant,
}

#[derive(Default)]
struct State {
    files: Mutex<HashMap<String, Bytes>>,
    /// By the start of the paths that they affect.
    faults: watch::Sender<Vec<(String, Fault)>>,
    visits: Mutex<Vec<Arc<Visit>>>,
}

/// Stops listening when dropped. Paths have no leading `/`.
pub struct Site {
    pub url: String,
    state: Arc<State>,
    _server: AbortOnDropHandle<()>,
}

impl Site {
    pub async fn empty() -> Self {
        let state = Arc::<State>::default();
        let shared = state.clone();
        let (url, _server) = super::server::serve(move |request| shared.clone().answer(request)).await;
        Self { url, state, _server }
    }

    /// A PDC site with no manifest, and these slugs and bodies.
    pub async fn with_posts(posts: &[(&str, &str)]) -> Self {
        let site = Self::empty().await;
        site.publish(posts);
        site
    }

    /// Replaces the index. Each post is titled `Title of SLUG`.
    pub fn publish(&self, posts: &[(&str, &str)]) {
        posts.iter().for_each(|(slug, body)| self.put(&format!("api/posts/{slug}.md"), body.to_string()));
        let listed: Vec<_> = posts
            .iter()
            .map(|(slug, _)| json!({"slug": slug, "title": format!("Title of {slug}")}))
            .collect();
        self.put_json("api/index.json", &json!({"posts": listed}));
    }

    pub fn put(&self, path: &str, content: impl Into<Bytes>) {
        self.state.files.lock().unwrap().insert(path.into(), content.into());
    }

    pub fn put_json(&self, path: &str, content: &Value) {
        self.put(path, content.to_string());
    }

    pub fn remove(&self, path: &str) {
        self.state.files.lock().unwrap().remove(path);
    }

    /// Applies to every path that starts with `prefix`, before any earlier fault.
    pub fn fail(&self, prefix: &str, fault: Fault) {
        self.state.faults.send_modify(|faults| faults.insert(0, (prefix.into(), fault)));
    }

    pub fn recover(&self) {
        self.state.faults.send_replace(Vec::new());
    }

    pub fn visits(&self) -> Vec<Arc<Visit>> {
        self.state.visits.lock().unwrap().clone()
    }

    pub fn visits_to(&self, path: &str) -> usize {
        self.visits().iter().filter(|visit| visit.path == path).count()
    }

    /// Its `[[sites]]` entry. More of its keys may follow.
    pub fn entry(&self, namespace: &str) -> String {
        super::entry(namespace, &self.url)
    }
}

impl State {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, &'static str> {
        let target = request.uri().path_and_query().unwrap().as_str();
        let path = percent_encoding::percent_decode_str(&target[1..]).decode_utf8_lossy().into_owned();
        self.visits.lock().unwrap().push(Arc::new(Visit {
            path: path.clone(),
            headers: request.headers().clone(),
            at: std::time::Instant::now(),
        }));
        let fault_in = |faults: &Vec<(String, Fault)>| {
            faults.iter().find(|(prefix, _)| path.starts_with(prefix)).map(|(_, fault)| fault.clone())
        };
        let fault = fault_in(
            &self
                .faults
                .subscribe()
                .wait_for(|faults| !matches!(fault_in(faults), Some(Fault::Hang)))
                .await
                .unwrap(),
        );
        let file = self.files.lock().unwrap().get(&path).cloned();

        let full = |bytes: Bytes| Full::new(bytes).map_err(|never| match never {}).boxed_unsync();
        let response = Response::builder();
        let response = match (fault, file) {
            (Some(Fault::Hang | Fault::Reset), _) => return Err("reset"),
            (Some(Fault::Answer { status, headers, body }), _) => headers
                .into_iter()
                .fold(response.status(status), |response, (name, value)| response.header(name, value))
                .body(full(body)),
            (Some(Fault::Endless(chunk)), _) => response.body(
                StreamBody::new(stream::repeat(chunk).map(|chunk| Ok(Frame::data(chunk)))).boxed_unsync(),
            ),
            (Some(Fault::Trickle), _) => {
                let drip = async |()| {
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    Ok(Frame::data(Bytes::from_static(b" ")))
                };
                response.body(StreamBody::new(stream::repeat(()).then(drip)).boxed_unsync())
            }
            (_, None) => response.status(404).body(full(Bytes::new())),
            (Some(Fault::HalfBody), Some(file)) => {
                let cut = stream::once(async { tokio::task::yield_now().await }).map(|()| Err("cut"));
                let frames = stream::iter([Ok(Frame::data(file.slice(..file.len() / 2)))]).chain(cut);
                response.header("content-length", file.len()).body(StreamBody::new(frames).boxed_unsync())
            }
            (None, Some(file)) => {
                let mut hasher = DefaultHasher::new();
                file.hash(&mut hasher);
                let etag = format!("\"{:x}\"", hasher.finish());
                let is_held = request.headers().get("if-none-match").is_some_and(|held| *held == etag);
                response.header("etag", etag).status(if is_held { 304 } else { 200 }).body(full(if is_held {
                    Bytes::new()
                } else {
                    file
                }))
            }
        };
        Ok(response.unwrap())
    }
}
