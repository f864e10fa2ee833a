mod clients;
mod mock_issuer;
mod oauth;
mod quotas;
mod redis;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::HeaderMap;
use tracing::subscriber::DefaultGuard;

use super::*;
use crate::config::{Allow, Config, Inputs};

const PEER: &str = "203.0.113.9";
const CI: &str = "[[clients]]\nname = 'ci'\ntoken = 'right-token-of-the-ci-client'\ngroups = ['eng']\n";
const CI_BEARER: &str = "Bearer right-token-of-the-ci-client";
const OPEN: &str = "[auth]\nanonymous = true\n";

fn config(text: &str) -> Arc<Config> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sites.toml");
    std::fs::write(&file, format!("{text}\n[[sites]]\nnamespace = 'blog'\nurl = 'https://blog.example'\n"))
        .unwrap();
    Inputs { file: Some(file), ..Inputs::default() }.load().unwrap().into()
}

fn headers(pairs: &[(&str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn evidence<'a>(peer: &str, headers: &'a HeaderMap) -> Credentials<'a> {
    Credentials {
        peer: peer.parse().unwrap(),
        headers,
        certificate: None,
        accepts_basic: false,
        session: None,
    }
}

async fn from(gate: &Gate, peer: &str) -> Result<Caller, Denied> {
    gate.identify(&gate.config(), &evidence(peer, &HeaderMap::new())).await
}

async fn with(gate: &Gate, authorization: &str) -> Result<Caller, Denied> {
    gate.identify(&gate.config(), &evidence(PEER, &headers(&[("authorization", authorization)]))).await
}

/// How many of 50 requests at once get through.
async fn admitted(gate: &Gate, caller: &Caller) -> usize {
    let outcomes = futures_util::future::join_all((0..50).map(|_| gate.charge(caller))).await;
    outcomes.iter().flatten().count()
}

fn sees(caller: &Caller, group: &str) -> bool {
    caller.audience.sees(&Allow::from(Some(vec![group.into()])))
}

/// What this thread logs.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    fn capture() -> (Self, DefaultGuard) {
        // With a single subscriber, tracing would let another test's thread turn a log line off for all.
        static SECOND: std::sync::OnceLock<tracing::Dispatch> = std::sync::OnceLock::new();
        SECOND.get_or_init(|| tracing_subscriber::fmt().with_writer(io::sink).finish().into());
        let log = Self::default();
        let writer = log.clone();
        (
            log,
            tracing::subscriber::set_default(
                tracing_subscriber::fmt().with_writer(move || writer.clone()).finish(),
            ),
        )
    }

    fn count(&self, text: &str) -> usize {
        String::from_utf8_lossy(&self.0.lock().unwrap()).matches(text).count()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_gate_can_be_used_from_any_task() {
    fn sendable(_: impl Send) {}
    let gate = Gate::new(&config(OPEN));
    sendable((gate.maintain(), gate.charge(&Caller::local()), from(&gate, PEER)));
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let deadline = std::time::Instant::now() + Duration::from_secs(30);
    while !holds().await {
        assert!(std::time::Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Runs `test` while the gate's upkeep runs.
async fn maintained(gate: &Gate, test: impl Future<Output = ()>) {
    tokio::select! {
        () = gate.maintain() => unreachable!(),
        () = test => {}
    }
}
