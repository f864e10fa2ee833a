//! Waits for every site's first load, and shows on stderr how far it is.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::{Instant, timeout};

use crate::access::Audience;
use crate::catalog::{Catalog, Need, Selection, State, View};

const REDRAW: Duration = Duration::from_millis(100);
/// Where stderr is no terminal, a line is written after this long, and then at longer and longer intervals.
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const SITES_NAMED: usize = 3;

/// A view in which no site is loading.
pub async fn wait_for_sites(catalog: &Catalog) -> View<'_> {
    let (mut changes, started) = (catalog.changes(), Instant::now());
    let style = ProgressStyle::with_template("{spinner} {wide_msg}");
    let bar =
        ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    let (mut next_line, mut next_draw) = (FIRST_LINE, REDRAW);
    loop {
        let view = catalog.view(&Audience::Everything);
        // A site that failed its first load may since have answered, and be loading after all.
        if view.meets(Need::FirstLoad(&Selection::default())) && !view.is_loading() {
            bar.finish_and_clear();
            return view;
        }
        let elapsed = started.elapsed();
        if !bar.is_hidden() && elapsed >= next_draw {
            bar.set_message(describe(&view, elapsed));
            bar.tick();
            next_draw = elapsed + REDRAW;
        } else if bar.is_hidden() && elapsed >= next_line {
            // Progress that cannot be shown is no reason to stop.
            let _ = writeln!(io::stderr(), "{}", describe(&view, elapsed));
            next_line = elapsed + elapsed.min(LONGEST_SILENCE);
        }
        let _ = timeout(REDRAW, changes.changed()).await;
    }
}

fn describe(view: &View<'_>, elapsed: Duration) -> String {
    let loading = view.sites().filter(|site| site.state() == State::Loading || !site.status.has_loaded);
    let (sites, left) = (view.sites().len(), loading.clone().count());
    let pages: usize = view.sites().map(|site| site.fetched_count()).sum();
    let mut awaited: Vec<_> = loading.take(SITES_NAMED).map(|site| site.namespace().as_str()).collect();
    awaited.extend((left > SITES_NAMED).then_some("others"));
    awaited.extend(view.awaits_directory().then_some("a directory"));
    let (done, seconds, awaited) = (sites - left, elapsed.as_secs(), awaited.join(", "));
    format!("{done} of {sites} sites done, {pages} pages read in {seconds} s; waiting for {awaited}")
}
