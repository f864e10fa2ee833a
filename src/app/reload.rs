//! Applies the config again whenever it, or a file that it names, changes.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::RecursiveMode;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::config::{Config, ConfigError};
use crate::digest::fingerprint;
use crate::server::Server;
use crate::watch::{DEBOUNCE, Watch, Watcher};

/// Some changes raise no event: on network disks, through bind mounts, or when a link above the file is swapped.
const POLL: Duration = Duration::from_secs(1);

/// Never returns. `first` is the running config as it was loaded.
pub async fn follow(server: &Server, first: Config, reload_now: &Notify) {
    let (inputs, written_listen) = (first.inputs.clone(), first.http.listen);
    let changed = Arc::<Notify>::default();
    let mut files = Files {
        paths: first.files.clone(),
        watcher: Watcher::new(RecursiveMode::NonRecursive, None),
        watches: HashMap::new(),
        changed: changed.clone(),
    };
    let (mut last, mut seen) = (Ok(first), None);
    loop {
        let is_forced = tokio::select! {
            () = changed.notified() => false,
            () = sleep(POLL), if inputs.file.is_some() => false,
            () = reload_now.notified() => true,
        };
        let mut now;
        let Ok(looked) = spawn_blocking(move || (files.look(), files)).await else { break };
        (now, files) = looked;
        // A busy neighbour, such as a log file, must not make this spin.
        sleep(DEBOUNCE).await;
        if seen == Some(now) && !is_forced {
            continue;
        }
        let inputs = inputs.clone();
        let load = move || {
            let (loaded, paths) = inputs.load_noting_files();
            // A file that is still being written can be valid and yet lack the `allow` in its last lines.
            let is_still = files.look() == now;
            files.paths = paths;
            now = files.look();
            (is_still.then_some((loaded, now)), files)
        };
        let Ok((outcome, returned)) = spawn_blocking(load).await else { break };
        files = returned;
        let Some((loaded, now)) = outcome else { continue };
        seen = Some(now);
        if loaded != last || is_forced {
            apply(server, &loaded, written_listen);
            last = loaded;
        }
    }
    tracing::error!("the config is no longer followed; restart to apply changes");
    std::future::pending().await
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

/// The files that the config was made of.
struct Files {
    paths: Vec<PathBuf>,
    watcher: Arc<Watcher>,
    watches: HashMap<PathBuf, Watch>,
    changed: Arc<Notify>,
}

impl Files {
    /// Renews the watches on their folders, and gives a digest of their contents. It blocks.
    fn look(&mut self) -> u64 {
        let spellings = self.paths.iter().flat_map(|path| [std::path::absolute(path), path.canonicalize()]);
        let folders: Vec<_> = spellings.filter_map(|path| path.ok()?.parent().map(Path::to_owned)).collect();
        self.watches.retain(|folder, watch| folders.contains(folder) && watch.covers(folder));
        for folder in folders {
            if !self.watches.contains_key(&folder)
                && let Ok(watch) = self.watcher.watch(&folder, self.changed.clone())
            {
                self.watches.insert(folder, watch);
            }
        }
        fingerprint(&self.paths.iter().map(|path| std::fs::read(path).ok()).collect::<Vec<_>>())
    }
}
