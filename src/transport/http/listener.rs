//! Accepts connections, runs HTTP/1.1 or 2 on each, and drains them at the end.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::peer::{ClientCertificate, HttpState, Peer, Port};
use super::routes;
use super::socket::Socket;
use super::watchdog::{self, Activity, Watchdog};
use crate::limits;

/// A request may be on its way when the drain begins, and closing on it would lose it.
const LAST_CALL: Duration = Duration::from_millis(250);
/// For sites, the cache and the index.
const RESERVED_FILES: u64 = 1_024;

/// Returns once `http` is stopping and every connection has ended. Dropping it cuts them.
pub async fn serve(http: Arc<HttpState>, listener: TcpListener, port: Port) {
    let files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
    let most = limits::CONNECTIONS
        .min(usize::try_from(files.saturating_sub(RESERVED_FILES).max(files / 2)).unwrap_or(usize::MAX));
    let (mut connections, mut watchdog) = (JoinSet::new(), Watchdog::default());
    let mut ticks = tokio::time::interval(watchdog::TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut stopping = pin!(http.stopping.cancelled());
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < most => match accepted {
                Ok((stream, address)) => drop(connections.spawn(connect(http.clone(), port, stream, address, watchdog.watch()))),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
            Some(_) = connections.join_next() => {}
            _ = ticks.tick() => watchdog.tick(connections.len() >= most - most / 10),
            () = &mut stopping => break,
        }
    }
    // Those whom the kernel has already let in would be reset.
    while let Some(Ok((stream, address))) = tokio::task::unconstrained(listener.accept()).now_or_never() {
        connections.spawn(connect(http.clone(), port, stream, address, watchdog.watch()));
    }
    drop(listener);
    let _ = timeout(LAST_CALL, async { while connections.join_next().await.is_some() {} }).await;
    watchdog.close_all();
    while connections.join_next().await.is_some() {}
}

async fn connect(
    http: Arc<HttpState>,
    port: Port,
    stream: TcpStream,
    address: SocketAddr,
    activity: Arc<Activity>,
) {
    let Ok(local) = stream.local_addr() else { return };
    let _ = stream.set_nodelay(true);
    let stream = Socket::new(stream, http.clone(), activity.clone());
    // Read for each connection, so that a renewed certificate applies at once.
    let tls = http.server.catalog.config().http.tls.as_ref().filter(|_| port == Port::Public).cloned();
    let mut peer =
        Peer { http, port, address: address.ip(), local, is_tls: tls.is_some(), certificate: None, activity };
    let Some(tls) = tls else { return speak_http(stream, peer).await };
    let handshake = Box::pin(TlsAcceptor::from(tls.server.clone()).accept(stream));
    let outcome = tokio::select! {
        outcome = handshake => outcome,
        // This is the handshake's timeout too.
        () = peer.activity.told_to_close() => return,
    };
    match outcome {
        Ok(stream) => {
            peer.certificate =
                stream.get_ref().1.peer_certificates().and_then(|chain| ClientCertificate::new(chain, &tls));
            Box::pin(speak_http(stream, peer)).await;
        }
        Err(error) => tracing::debug!("no TLS with {address}: {error}"),
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: Peer) {
    let peer = Arc::new(peer);
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(limits::HEADER_BYTES).header_read_timeout(None);
    builder
        .http2()
        .max_concurrent_streams(limits::REQUESTS_PER_CONNECTION)
        .max_header_list_size(limits::HEADER_BYTES as u32)
        .initial_connection_window_size(256 * 1024);
    let service = service_fn(|request| routes::respond(peer.clone(), request));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = peer.activity.told_to_close() => connection.as_mut().graceful_shutdown(),
    }
    // One that is stuck half-way through a request or an answer never ends by itself. The drain has its own
    // deadline, and until then a slow upload or download may finish.
    let may_go_on = || peer.activity.is_busy() || peer.http.is_stopping();
    while timeout(watchdog::TICK, &mut connection).await.is_err() && may_go_on() {}
}
