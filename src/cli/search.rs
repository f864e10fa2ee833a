//! `search`: the hub's search, for a terminal.

use std::io::{self, Write};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::args::Search;
use super::model;
use super::output::{BOLD, DIM, Failure, YELLOW, print_json};
use crate::access::Audience;
use crate::catalog::{Mode, Need, PostList, SearchHit, Selection, ServedSite, State, View};
use crate::config::Config;
use crate::limits;
use crate::search::Filter;
use crate::server::SearchResults;
use crate::sync::Supervisor;
use crate::text::{is_hidden, one_line};

/// How long a site may take to answer at all. One that is sending its posts is waited for.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn run(mut config: Config, options: &Search, out: &mut impl Write) -> Result<(), Failure> {
    let query = options.query.join(" ");
    limits::check_query(&query).map_err(Failure::Usage)?;
    let labels = Filter { category: options.category.clone(), tag: options.tag.clone(), ..Filter::default() };
    let filter = labels
        .between(options.since.as_deref(), options.until.as_deref(), Timestamp::now())
        .map_err(Failure::Usage)?;
    let selection = Selection {
        sites: options.within.clone().unwrap_or_default(),
        filter,
        limit: options.limit.into(),
        offset: 0,
    };

    let mode = options.mode.parse().map_err(Failure::Usage)?;
    config.search.take_if(|_| mode == Mode::Words);
    model::download(config.search.as_ref()).await;
    let supervisor = Supervisor::start(config.into());
    let mut view = supervisor.catalog.view(&Audience::Everything);
    let any_selected = |view: &View<'_>, test: fn(&ServedSite) -> bool| {
        view.selected(&selection).is_ok_and(|sites| sites.iter().any(|site| test(site)))
    };
    while !view.wait_until(Need::FirstLoad(&selection), Instant::now() + PATIENCE).await
        && any_selected(&view, |site| site.state() == State::Loading && !site.awaits_listing())
    {}
    if let Err(error) = model::wait_until_embedded(&supervisor.catalog, &selection).await {
        writeln!(anstream::stderr(), "{YELLOW}warning:{YELLOW:#} {error}")?;
    }
    let page = view.search(&query, mode, &selection).await.map_err(Failure::Usage)?;
    let has_failed = any_selected(&view, |site| site.state() == State::Down);
    if options.json { print_json(out, &SearchResults::from(page)) } else { print_hits(out, &page) }?;
    if has_failed {
        writeln!(anstream::stderr(), "{YELLOW}note:{YELLOW:#} `pdc-gateway check` says why a site is down.")?;
    }
    supervisor.stop();
    if has_failed { Err(Failure::Status(1)) } else { Ok(()) }
}

fn print_hits(out: &mut impl Write, page: &PostList<SearchHit<'_>>) -> io::Result<()> {
    for note in page.all_notes() {
        writeln!(anstream::stderr(), "{YELLOW}note:{YELLOW:#} {note}")?;
    }
    if page.items.is_empty() {
        return writeln!(out, "No post matches. Try other words, or fewer filters.");
    }
    let visible = |text: &str| text.replace(is_hidden, "");
    for SearchHit { found, section, snippet, highlights, is_weak } in &page.items {
        let section =
            section.as_ref().map(|anchor| format!("  #{}", one_line(anchor, 200))).unwrap_or_default();
        let date = found.post.date.map(|date| format!("  {date}")).unwrap_or_default();
        let lock = if found.post.encrypted { "  encrypted" } else { "" };
        let weak = if *is_weak { "  weak match" } else { "" };
        write!(
            out,
            "{BOLD}{}{BOLD:#}  {DIM}{}{section}{date}{lock}{weak}{DIM:#}\n  ",
            found.post.title,
            found.id()
        )?;
        let mut done = 0;
        for range in highlights {
            let [plain, matched] =
                [done..range.start, range.clone()].map(|part| visible(snippet.get(part).unwrap_or_default()));
            write!(out, "{plain}{YELLOW}{matched}{YELLOW:#}")?;
            done = range.end;
        }
        writeln!(
            out,
            "{}\n  {DIM}{}{DIM:#}\n",
            visible(snippet.get(done..).unwrap_or_default()),
            found.url()
        )?;
    }
    Ok(())
}
