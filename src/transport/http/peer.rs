//! The state that a request is answered with: its own connection's, and what all connections share.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use rustls::pki_types::{CertificateDer, UnixTime};
use tokio_util::sync::CancellationToken;

use super::budget::ClientBudget;
use super::watchdog::Activity;
use crate::access::Certificate;
use crate::config::{Config, Tls};
use crate::limits;
use crate::server::Server;

/// One client connection: where it comes from, how it is secured, and the state that it shares with the
/// others.
pub struct Peer {
    pub http: Arc<HttpState>,
    pub port: Port,
    pub address: IpAddr,
    pub local: SocketAddr,
    pub is_tls: bool,
    pub certificate: Option<ClientCertificate>,
    pub activity: Arc<Activity>,
}

/// Which of the two listeners a connection came in on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    Public,
    /// Metrics and probes only.
    Admin,
}

/// What all connections of all listeners share: the server, the signal to stop, and the caps on what clients
/// may hold.
pub struct HttpState {
    pub(super) server: Arc<Server>,
    pub(super) stopping: CancellationToken,
    /// A copy of whether `stopping` is cancelled. Every answer asks, and asking the token takes a lock.
    is_stopping: AtomicBool,
    pub(super) streams: ClientBudget,
    /// Large requests and answers, for as long as they are on their way.
    pub(super) bytes_in_transit: ClientBudget,
}

impl HttpState {
    pub fn new(server: Arc<Server>) -> Arc<Self> {
        Arc::new(Self {
            server,
            stopping: CancellationToken::new(),
            is_stopping: AtomicBool::new(false),
            streams: ClientBudget::new(limits::STREAMS, limits::STREAMS_PER_CLIENT),
            bytes_in_transit: ClientBudget::new(
                limits::BYTES_IN_TRANSIT,
                limits::BYTES_IN_TRANSIT_PER_CLIENT,
            ),
        })
    }

    /// Stops accepting, ends the streams, and lets the requests under way finish.
    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
        self.stopping.cancel();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}

/// The client certificate that a handshake verified.
pub struct ClientCertificate {
    pub names: Certificate,
    chain: Vec<CertificateDer<'static>>,
    roots: Option<Bytes>,
}

impl ClientCertificate {
    pub fn new(chain: &[CertificateDer<'static>], tls: &Tls) -> Option<Self> {
        Some(Self {
            names: Certificate::new(chain.first()?),
            chain: chain.to_vec(),
            roots: tls.client_ca.clone(),
        })
    }

    /// A connection can outlive the roots that let it in.
    pub fn is_trusted_by(&self, config: &Config) -> bool {
        config.http.tls.as_ref().zip(self.chain.split_first()).is_some_and(|(tls, (leaf, rest))| {
            tls.client_ca == self.roots
                || tls.verifier.verify_client_cert(leaf, rest, UnixTime::now()).is_ok()
        })
    }
}
