//! Applies the config again whenever it, or a file that it names, changes.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::sleep;

use crate::config::{Config, ConfigError};
use crate::digest::fingerprint;
use crate::server::Server;
use crate::watch::DEBOUNCE;

/// The files are polled, not watched, since some changes raise no event: on network disks, through bind
/// mounts, or when a link above the file is swapped.
const POLL: Duration = Duration::from_millis(500);

/// Never returns. `first` is the running config as it was loaded.
pub async fn follow(server: &Server, first: Config, reload_now: &Notify) {
    let _ = poll(server, first, reload_now).await;
    tracing::error!("the config is no longer followed; restart to apply changes");
    std::future::pending().await
}

/// Ends only if reading the config panics.
async fn poll(server: &Server, first: Config, reload_now: &Notify) -> Result<(), JoinError> {
    let (inputs, written_listen, mut paths) = (first.inputs.clone(), first.http.listen, first.files.clone());
    let (mut last, mut seen) = (Ok(first), None);
    loop {
        let is_forced = tokio::select! {
            () = sleep(POLL), if inputs.file.is_some() || !paths.is_empty() => false,
            () = reload_now.notified() => true,
        };
        let before = digest_of(paths.clone()).await?;
        if seen == Some(before) && !is_forced {
            continue;
        }
        sleep(DEBOUNCE).await;
        let inputs = inputs.clone();
        let (loaded, read) = spawn_blocking(move || inputs.load_noting_files()).await?;
        // A file that is still being written can be valid and yet lack the `allow` in its last lines.
        if digest_of(paths.clone()).await? != before {
            continue;
        }
        // If the config now names other files, their digest differs, and the next poll reads it once more.
        (paths, seen) = (read, Some(before));
        if loaded != last || is_forced {
            apply(server, &loaded, written_listen);
            last = loaded;
        }
    }
}

async fn digest_of(paths: Vec<PathBuf>) -> Result<u64, JoinError> {
    let read = |path| std::fs::read(path).ok();
    spawn_blocking(move || fingerprint(&paths.into_iter().map(read).collect::<Vec<_>>())).await
}

fn apply(server: &Server, loaded: &Result<Config, ConfigError>, written_listen: SocketAddr) {
    server.metrics.count_reload(loaded.is_ok());
    let mut config = match loaded {
        Ok(config) => config.clone(),
        Err(error) => {
            return error
                .mistakes
                .iter()
                .for_each(|mistake| tracing::error!("the last good config stays: {mistake}"));
        }
    };
    let running = server.catalog.config();
    // What is bound differs from what was written where that was port 0.
    if config.http.listen == written_listen {
        config.http.listen = running.http.listen;
    }
    for key in config.carry_over(&running) {
        tracing::warn!("the change to {key} needs a restart");
    }
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let sites = config.sites.iter().filter(|site| site.enabled).count();
    server.reconfigure(Arc::new(config));
    tracing::info!("config reloaded: {sites} sites");
}
