//! Waits for the model and its vectors where a person is watching, and shows on stderr how far they are.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, sleep};

use crate::access::Audience;
use crate::catalog::{Catalog, Selection};
use crate::config::{ModelSource, SearchConfig};
use crate::embed::{Embedder, Status};
use crate::model;

const REDRAW: Duration = Duration::from_millis(50);
/// Work that is over by then is not announced.
const QUIET: Duration = Duration::from_secs(2);
/// For a server that hangs, or another process that has stopped halfway through the same site.
const PATIENCE: Duration = Duration::from_secs(30);

/// Downloads the model if it is not there yet. Whoever loads it then reports a failure.
pub async fn download(search: Option<&SearchConfig>) {
    let Some(ModelSource::Hub(name)) = search.map(|search| &search.model) else { return };
    // No bar is shown if it is there already, or cannot be had.
    let (bar, message) = (Arc::new(OnceLock::new()), format!("Downloading {name}"));
    let shown = bar.clone();
    let _ = model::download(name, move |done, total| {
        let figures = "{decimal_bytes} of {decimal_total_bytes}, {eta} left";
        let bar = shown.get_or_init(|| start_bar(message.clone(), figures));
        bar.set_length(total);
        bar.set_position(done);
    })
    .await;
    bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
}

/// The error says why the model cannot be used.
pub async fn wait_until_loaded(embedder: &Embedder) -> Result<(), String> {
    loop {
        match embedder.status() {
            Status::Ready => return Ok(()),
            Status::Failed(error) => return Err(error),
            Status::Loading | Status::Downloading { .. } => sleep(REDRAW).await,
        }
    }
}

/// Until the selected sites' posts are embedded. The error says why they will not be.
pub async fn wait_until_embedded(catalog: &Catalog, selection: &Selection) -> Result<(), String> {
    let (Some(embedder), mut bar) = (catalog.embedder(), None) else { return Ok(()) };
    let (started, mut progress, mut progressed) = (Instant::now(), (0, 0), Instant::now());
    let outcome = loop {
        let view = catalog.view(&Audience::Everything);
        let sites = view.selected(selection).unwrap_or_default();
        let posts: usize = sites.iter().map(|site| site.post_count()).sum();
        let done: usize =
            sites.iter().map(|site| (view.embedded(site) * site.post_count() as f64) as usize).sum();
        if std::mem::replace(&mut progress, (done, embedder.steps())) != progress {
            progressed = Instant::now();
        }
        match embedder.status() {
            Status::Failed(error) => break Err(error),
            _ if done == posts => break Ok(()),
            _ if progressed.elapsed() > PATIENCE => {
                break Err(format!("no post was embedded for {} s", PATIENCE.as_secs()));
            }
            _ => {}
        }
        if started.elapsed() > QUIET {
            let start = || start_bar("Embedding new posts".into(), "{pos} of {len}, {eta} left");
            let bar = bar.get_or_insert_with(start);
            bar.set_length(posts as u64);
            bar.set_position(done as u64);
        }
        sleep(REDRAW).await;
    };
    bar.iter().for_each(ProgressBar::finish_and_clear);
    outcome
}

/// Where stderr is no terminal, it is one line.
fn start_bar(message: String, figures: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}}\n{{wide_bar}} {figures}"));
    let bar = ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if bar.is_hidden() {
        let _ = writeln!(io::stderr(), "{message}…");
    }
    bar.with_message(message)
}
