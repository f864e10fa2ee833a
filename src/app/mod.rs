//! Wires the parts together, and starts and stops them.

mod reload;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, ConfigError};
use crate::limits;
use crate::location::shown;
use crate::server::Server;
use crate::transport::http::{self, HttpState, Port};
use crate::transport::stdio;

const SITES_IN_SUMMARY: usize = 20;

/// Why a gateway could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config does not fit the way it is served.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// An address could not be listened on.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address from the config.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
    /// The system refused something else, such as a thread.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A config and the transports to serve it on.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let config = pdc_gateway::Config::load("sites.toml")?;
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
/// pdc_gateway::Gateway::new(config).http(listener).run(std::future::pending()).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Gateway {
    config: Config,
    listener: Option<TcpListener>,
    serves_stdio: bool,
    reload_now: Arc<Notify>,
}

impl Gateway {
    /// A gateway with no transport yet.
    pub fn new(config: Config) -> Self {
        Self { config, listener: None, serves_stdio: false, reload_now: Arc::default() }
    }

    /// Serves HTTP on `listener`, whose address stands in for the config's `http.listen`.
    #[must_use]
    pub fn http(self, listener: TcpListener) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Serves the process's stdin and stdout. The gateway stops when stdin ends, unless it also serves
    /// HTTP and nobody spoke on stdin.
    #[must_use]
    pub fn stdio(self) -> Self {
        Self { serves_stdio: true, ..self }
    }

    /// Makes the gateway read its config again.
    pub(crate) fn reload_trigger(&self) -> Arc<Notify> {
        self.reload_now.clone()
    }

    /// Loads the sites, follows the config file, and serves until `shutdown` resolves. Requests under way
    /// then get ten seconds to finish.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let Self { config: loaded, listener, serves_stdio, reload_now } = self;
        let mut config = loaded.clone();
        let mut listeners = Vec::new();
        if let Some(listener) = listener {
            config.http.listen = listener.local_addr()?;
            config.check_way_in()?;
            listeners.push((listener, Port::Public));
            if let Some(address) = config.http.admin_listen {
                listeners.push((bind(address)?, Port::Admin));
            }
        }
        log_summary(&config, &listeners, serves_stdio)?;

        let server = Arc::new(Server::start(Arc::new(config)));
        let _stops_with_this_future = StopOnDrop(&server);
        let stopping = CancellationToken::new();
        let (serves_http, http) = (!listeners.is_empty(), HttpState::new(server.clone()));
        let mut ports = tokio::task::JoinSet::new();
        for (listener, port) in listeners {
            ports.spawn(http::serve(http.clone(), listener, port));
        }
        let stdio = async {
            let outcome = if serves_stdio { stdio::serve(&server, &stopping).await } else { Ok(false) };
            if (serves_stdio && !serves_http) || !matches!(outcome, Ok(false)) {
                stopping.cancel();
            }
            outcome
        };
        let deadline = async {
            stopping.run_until_cancelled(shutdown).await;
            stopping.cancel();
            http.stop();
            tokio::time::sleep(limits::DRAIN_TIMEOUT).await;
        };
        let drained = async { tokio::join!(stdio, ports.join_all(), stopping.cancelled()).0.map(drop) };
        let patience = limits::DRAIN_TIMEOUT.as_secs();
        tokio::select! {
            outcome = drained => outcome?,
            () = deadline => tracing::warn!("stopping with requests unanswered after {patience} s"),
            () = reload::follow(&server, loaded, &reload_now) => {}
            () = server.gate.maintain() => {}
        }
        server.supervisor.save().await;
        Ok(())
    }
}

struct StopOnDrop<'a>(&'a Server);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.supervisor.stop();
    }
}

/// With a longer queue than the default, so that a burst of connections is not dropped.
pub(crate) fn bind(address: SocketAddr) -> Result<TcpListener, Error> {
    let listen = || {
        let socket = if address.is_ipv4() {
            tokio::net::TcpSocket::new_v4()
        } else {
            tokio::net::TcpSocket::new_v6()
        }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4_096)
    };
    listen().map_err(|source| Error::Listen { address, source })
}

fn log_summary(config: &Config, listeners: &[(TcpListener, Port)], serves_stdio: bool) -> io::Result<()> {
    let scheme = if config.http.tls.is_some() { "https" } else { "http" };
    for (listener, port) in listeners {
        let address = listener.local_addr()?;
        if *port == Port::Admin {
            tracing::info!("metrics are at http://{address}/metrics");
            continue;
        }
        tracing::info!("listening on {scheme}://{address}/mcp");
        let public = config.http.public_url.as_ref().map(shown);
        tracing::info!("the front page is {}", public.unwrap_or_else(|| format!("{scheme}://{address}/")));
    }
    if serves_stdio {
        tracing::info!("serving MCP on stdio");
    }
    let sites: Vec<_> = config.sites.iter().filter(|site| site.enabled).collect();
    for site in sites.iter().take(SITES_IN_SUMMARY) {
        tracing::info!("site {} is read from {}", site.namespace, site.source.shown());
    }
    if let more @ 1.. = sites.len().saturating_sub(SITES_IN_SUMMARY) {
        tracing::info!("and {more} more sites");
    }
    config
        .directories
        .iter()
        .for_each(|directory| tracing::info!("more sites come from {}", shown(&directory.url)));
    if sites.is_empty() && config.directories.is_empty() {
        tracing::warn!("there are no sites yet: add a [[sites]] entry with a namespace and a url");
    }
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}
