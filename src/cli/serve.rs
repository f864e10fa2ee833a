//! The default command: picks the transports, and turns signals into a reload or a drain.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use tokio::sync::Notify;

use super::args::Transport;
use super::output::Failure;
use crate::app::{self, Error, Gateway};
use crate::config::Config;

pub async fn run(config: Config, transport: Option<Transport>) -> Result<(), Failure> {
    let transport =
        transport.unwrap_or(if config.http.requested { Transport::Both } else { Transport::Stdio });
    let (listen, is_terminal) = (config.http.listen, io::stdin().is_terminal());
    let listener = match transport {
        Transport::Stdio => None,
        _ => Some(
            config.check_way_in().map_err(Error::from).and_then(|()| app::bind(listen)).map_err(explained)?,
        ),
    };
    // An assistant must not be kept waiting, so without a terminal it is downloaded in the background.
    if io::stderr().is_terminal() && is_terminal {
        super::model::download(config.search.as_ref()).await;
    }
    let mut gateway = Gateway::new(config);
    if let Some(listener) = listener {
        gateway = gateway.http(listener);
    }
    // Reading a terminal would stop a gateway that runs in the background.
    if transport == Transport::Stdio || (transport == Transport::Both && !is_terminal) {
        gateway = gateway.stdio();
    }
    if transport == Transport::Stdio && is_terminal {
        tracing::warn!(
            "waiting for an MCP client on stdin. To look around in a browser, add --listen 127.0.0.1:8080"
        );
    }
    let shutdown = signals(gateway.reload_trigger())?;
    gateway.run(shutdown).await.map_err(explained)
}

fn explained(error: Error) -> Failure {
    let help = match &error {
        Error::Config(error) => return error.clone().into(),
        Error::Listen { source, .. } => match source.kind() {
            io::ErrorKind::AddrInUse => {
                "stop what is using that port, or choose another with --listen (or http.admin_listen, if it is that one)"
            }
            io::ErrorKind::PermissionDenied => "choose a port above 1023 with --listen",
            _ => "give an address of this machine with --listen, such as 127.0.0.1:8080",
        },
        Error::Io(_) => return Failure::Run(error.to_string()),
    };
    Failure::Run(format!("{error}\n  help: {help}"))
}

/// Takes over the signals at once, and resolves on one that asks to stop.
#[cfg(unix)]
fn signals(reload: Arc<Notify>) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt, mut hangup) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?);
    Ok(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hangup.recv() => reload.notify_one(),
            }
        }
        tracing::info!("stopping");
    })
}

#[cfg(not(unix))]
fn signals(_reload: Arc<Notify>) -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
