//! Waits for the model and its vectors where a person is watching, and shows on stderr how far they are.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::sleep;

use crate::access::Audience;
use crate::catalog::{Catalog, Selection};
use crate::config::{ModelSource, SearchConfig};
use crate::embed::{Embedder, Status};
use crate::model;

const REDRAW: Duration = Duration::from_millis(50);
/// Work that is over by then is not announced.
const QUIET_REDRAWS: u32 = 20;

/// Downloads the model if it is not there yet. Whoever loads it then reports a failure.
pub async fn download(search: Option<&SearchConfig>) {
    let Some(ModelSource::Hub(name)) = search.map(|search| &search.model) else { return };
    if model::downloaded(name).is_none() {
        let bar = start_bar(format!("Downloading {name}"), "{bytes} of {total_bytes}, {eta} left");
        let shown = bar.clone();
        let _ = model::download(name, move |done, total| {
            shown.set_length(total);
            shown.set_position(done);
        })
        .await;
        bar.finish_and_clear();
    }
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

/// Until the selected sites' posts are embedded, or the model fails.
pub async fn wait_until_embedded(catalog: &Catalog, selection: &Selection) -> Result<(), String> {
    let (Some(embedder), mut bar) = (catalog.embedder(), None) else { return Ok(()) };
    for redraws in 0.. {
        let outcome = wait_until_loaded(&embedder).await;
        let view = catalog.view(&Audience::Everything);
        let sites = view.selected(selection).unwrap_or_default();
        let posts: usize = sites.iter().map(|site| site.post_count()).sum();
        let done: usize =
            sites.iter().map(|site| (view.embedded(site) * site.post_count() as f64) as usize).sum();
        if outcome.is_err() || done == posts {
            bar.iter().for_each(ProgressBar::finish_and_clear);
            return outcome;
        }
        if redraws >= QUIET_REDRAWS {
            let start = || start_bar("Embedding new posts".into(), "{pos} of {len}, {eta} left");
            let bar = bar.get_or_insert_with(start);
            bar.set_length(posts as u64);
            bar.set_position(done as u64);
        }
        sleep(REDRAW).await;
    }
    Ok(())
}

/// Where stderr is no terminal, it is one line.
fn start_bar(message: String, figures: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {figures}"));
    let bar = ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if bar.is_hidden() {
        let _ = writeln!(io::stderr(), "{message}…");
    }
    bar.with_message(message)
}
