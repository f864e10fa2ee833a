//! A real repository, served on loopback by `git http-backend` to those who have the token.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::support::Home;

/// `me:open-sesame`.
pub const TOKEN: &str = "bWU6b3Blbi1zZXNhbWU=";

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Up,
    Down,
    /// It lists its branches, and then holds back the commits.
    Stalled,
}

pub struct Remote {
    pub home: Home,
    pub url: String,
    pub health: watch::Sender<Health>,
    fetches: Arc<AtomicUsize>,
    _server: AbortOnDropHandle<()>,
}

impl Remote {
    pub async fn new() -> Self {
        let (home, listener) = (Home::empty(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("http://{}/handbook.git", listener.local_addr().unwrap());
        let (health, fetches) = (watch::Sender::new(Health::Up), Arc::<AtomicUsize>::default());
        let shared = (home.clone(), health.subscribe(), fetches.clone());
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let shared = shared.clone();
                let service = service_fn(move |request| answer(request, shared.clone()));
                let http = hyper::server::conn::http1::Builder::new();
                connections.spawn(http.serve_connection(TokioIo::new(stream), service));
            }
        });
        std::fs::create_dir(home.path("handbook.git")).unwrap();
        let remote = Self { home, url, health, fetches, _server: AbortOnDropHandle::new(server) };
        remote.git(1, &["init", "--initial-branch=main"]);
        remote
    }

    /// Runs git on that day of January 2025.
    pub fn git(&self, day: u8, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.current_dir(self.home.path("handbook.git")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.env("GIT_COMMITTER_DATE", format!("2025-01-{day:02}T12:00:00Z"));
        let output = git.args(["-c", "user.name=Test", "-c", "user.email=test@a.example"]).args(arguments);
        let output = output.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn commit(&self, day: u8, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.home.write(&format!("handbook.git/{path}"), text));
        self.git(day, &["add", "--all"]);
        self.git(day, &["commit", "--message=Edit"]);
    }

    /// How often commits have been asked for.
    pub fn fetches(&self) -> usize {
        self.fetches.load(Ordering::SeqCst)
    }

    /// A `[[sites]]` entry with the token. More of its keys may follow it.
    pub fn entry(&self, namespace: &str) -> String {
        let headers = format!("headers = {{ Authorization = \"Basic {TOKEN}\" }}");
        format!("\n[[sites]]\nnamespace = \"{namespace}\"\ngit = \"{}\"\n{headers}\n", self.url)
    }
}

async fn answer(
    request: Request<Incoming>,
    (home, mut health, fetches): (Home, watch::Receiver<Health>, Arc<AtomicUsize>),
) -> hyper::http::Result<Response<Full<Bytes>>> {
    let (request, body) = request.into_parts();
    let header = |name: &str| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    if *health.borrow() == Health::Down {
        return Response::builder().status(503).body(Full::default());
    } else if header("authorization") != format!("Basic {TOKEN}") {
        return Response::builder().status(401).header("www-authenticate", "Basic").body(Full::default());
    } else if String::from_utf8_lossy(&body).contains("want ") {
        fetches.fetch_add(1, Ordering::SeqCst);
        let _ = health.wait_for(|health| *health != Health::Stalled).await;
    }
    let mut backend = tokio::process::Command::new("git");
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", home.path("")).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", header("git-protocol")),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", request.uri.path()),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
    ]);
    let mut backend =
        backend.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&body).await.unwrap();
    let output = Bytes::from(backend.wait_with_output().await.unwrap().stdout);
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let headers = str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "));
    let response = headers.fold(Response::builder(), |response, (name, value)| match name {
        "Status" => response.status(&value[..3]),
        _ => response.header(name, value),
    });
    response.body(Full::new(output.slice(end + 4..)))
}
