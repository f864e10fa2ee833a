//! MCP's Streamable HTTP, and the routes beside it.
//!
//! [`listener`] takes connections; [`routes`] puts each request through [`guard`] and [`sign_in`], and then
//! to the MCP [`endpoint`], a notification [`stream`], or a page.

mod allowance;
mod body;
mod endpoint;
mod guard;
mod listener;
mod pages;
mod response;
mod routes;
mod sign_in;
mod socket;
mod stream;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tokio_util::sync::CancellationToken;

pub use listener::serve;

use crate::limits;
use crate::server::Server;
use allowance::Allowance;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    Public,
    /// Metrics and probes only.
    Admin,
}

/// What all connections share.
pub struct Http {
    server: Arc<Server>,
    stopping: CancellationToken,
    /// The token's own check takes a lock, and every answer asks.
    is_stopping: AtomicBool,
    streams: Allowance,
    /// Large requests and answers, for as long as they are on their way.
    bytes_in_transit: Allowance,
}

impl Http {
    pub fn new(server: Arc<Server>) -> Arc<Self> {
        Arc::new(Self {
            server,
            stopping: CancellationToken::new(),
            is_stopping: AtomicBool::new(false),
            streams: Allowance::new(limits::STREAMS, limits::STREAMS_PER_CLIENT),
            bytes_in_transit: Allowance::new(limits::BYTES_IN_TRANSIT, limits::BYTES_IN_TRANSIT_PER_CLIENT),
        })
    }

    /// Stops accepting, ends the streams, and lets the requests under way finish.
    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
        self.stopping.cancel();
    }

    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}
