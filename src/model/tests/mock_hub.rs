//! Serves a folder as Hugging Face serves a model: small files itself, and weights by a redirect to another port.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::digest::{SHA256, digest};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub const NAME: &str = "tests/tiny";
pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// What goes wrong with one download of the weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    HangsUpHalfWay,
    StallsHalfWay,
    IgnoresRange,
    ChangesAByte,
    Status(u16),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub is_get: bool,
    pub path: String,
    pub offset: usize,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub requests: Vec<Request>,
    pub faults: Vec<Fault>,
    pub commit: Option<&'static str>,
}

pub struct MockHub {
    pub endpoint: String,
    storage: String,
    folder: TempDir,
    state: Mutex<State>,
}

impl MockHub {
    pub async fn serving(folder: TempDir) -> Arc<Self> {
        let listeners = [
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
        ];
        let [endpoint, storage] =
            listeners.each_ref().map(|each| format!("http://{}", each.local_addr().unwrap()));
        let hub = Arc::new(Self { endpoint, storage, folder, state: Mutex::default() });
        for listener in listeners {
            let hub = Arc::clone(&hub);
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(Arc::clone(&hub).answer(stream));
                }
            });
        }
        hub
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Where each download of the weights started.
    pub fn weight_offsets(&self) -> Vec<usize> {
        let state = self.state();
        let downloads =
            state.requests.iter().filter(|each| each.is_get && each.path.starts_with("/storage/"));
        downloads.map(|each| each.offset).collect()
    }

    async fn answer(self: Arc<Self>, mut stream: TcpStream) -> Option<()> {
        let mut lines = BufReader::new(&mut stream).lines();
        let first = lines.next_line().await.ok()??;
        let path = first.split(' ').nth(1)?.into();
        let mut request = Request { is_get: first.starts_with("GET"), path, offset: 0, authorization: None };
        while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
            match name {
                "range" => request.offset = value.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok()?,
                "authorization" => request.authorization = Some(value.into()),
                _ => {}
            }
        }
        let fault = {
            let mut state = self.state();
            state.requests.push(request.clone());
            let is_hit = request.is_get && request.path.starts_with("/storage/") && !state.faults.is_empty();
            is_hit.then(|| state.faults.remove(0))
        };
        let (status, headers, body) = self.respond(&request, fault);
        let head = format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
            body.len()
        );
        let sent = match fault {
            _ if !request.is_get => 0,
            Some(Fault::HangsUpHalfWay | Fault::StallsHalfWay) => body.len() / 2,
            _ => body.len(),
        };
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).await.ok()?;
        if fault == Some(Fault::StallsHalfWay) {
            std::future::pending::<()>().await;
        }
        Some(())
    }

    fn respond(&self, request: &Request, fault: Option<Fault>) -> (u16, String, Vec<u8>) {
        let stored = request.path.strip_prefix("/storage/");
        let resolved =
            request.path.strip_prefix(&format!("/{NAME}/resolve/")).and_then(|rest| rest.split_once('/'));
        let Some(file) = stored.or(resolved.map(|(_, file)| file)) else {
            return (401, String::new(), Vec::new());
        };
        let Ok(mut body) = std::fs::read(self.folder().join(file)) else {
            return (404, String::new(), Vec::new());
        };
        let hash: String = digest(&SHA256, &body).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let commit = format!("x-repo-commit: {}\r\n", self.state().commit.unwrap_or(COMMIT));
        if stored.is_none() && file == "model.safetensors" {
            let linked = format!("x-linked-etag: \"{hash}\"\r\nx-linked-size: {}\r\n", body.len());
            return (
                302,
                format!("{commit}{linked}location: {}/storage/{file}\r\n", self.storage),
                Vec::new(),
            );
        }
        let headers = format!("{commit}etag: W/\"{}\"\r\n", &hash[..40]);
        match fault {
            Some(Fault::Status(status)) => return (status, String::new(), Vec::new()),
            Some(Fault::IgnoresRange) => return (200, headers, body),
            Some(Fault::ChangesAByte) => *body.last_mut().unwrap() ^= 1,
            _ => {}
        }
        (if request.offset > 0 { 206 } else { 200 }, headers, body.split_off(request.offset))
    }
}
