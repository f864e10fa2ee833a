//! `check`: validates the config, then loads every site afresh and says what it found.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use tokio::time::Instant;

use super::args::Check;
use super::output::{BOLD, DIM, Failure, GREEN, RED, YELLOW, print_json};
use crate::access::Audience;
use crate::catalog::{DirectoryStatus, Need, Selection, ServedSite, State};
use crate::config::{Config, ConfigError};
use crate::location::shown;
use crate::server::SiteSummary;
use crate::site::Skipped;
use crate::sync::Supervisor;

const REDRAW: Duration = Duration::from_millis(100);

#[derive(Default, Serialize)]
struct Report<'a> {
    ok: bool,
    mistakes: Vec<String>,
    warnings: Vec<String>,
    sites: Vec<SiteReport<'a>>,
    directories: Vec<DirectoryReport<'a>>,
}

#[derive(Serialize)]
struct SiteReport<'a> {
    #[serde(flatten)]
    summary: SiteSummary<'a>,
    source: String,
    /// Why it was taken to be of its kind.
    reason: Option<&'a str>,
    resources: usize,
    templates: usize,
    prompts: usize,
    skipped: Skipped,
    warnings: Vec<&'a str>,
}

#[derive(Serialize)]
struct DirectoryReport<'a> {
    source: String,
    state: State,
    members: usize,
    error: Option<&'a str>,
    warnings: &'a [String],
}

pub async fn run(
    loaded: Result<Config, ConfigError>,
    options: &Check,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let validated = loaded.and_then(|config| {
        if config.http.requested { config.check_way_in() } else { Ok(()) }.map(|()| config)
    });
    if let (Err(error), true) = (&validated, options.json) {
        print_json(
            out,
            &Report {
                mistakes: error.mistakes.iter().map(ToString::to_string).collect(),
                ..Report::default()
            },
        )?;
    }
    let config = validated?;
    let mut report = Report {
        ok: true,
        warnings: config.warnings.iter().map(ToString::to_string).collect(),
        ..Report::default()
    };
    if options.offline {
        if options.json {
            return Ok(print_json(out, &report)?);
        }
        print_warnings(out, "", &report.warnings)?;
        let sites = config.sites.iter().filter(|site| site.enabled).count();
        return Ok(writeln!(
            out,
            "The config is valid. Sites: {sites}. Directories: {}.",
            config.directories.len()
        )?);
    }

    // A stored copy would hide what is wrong with the site today.
    let supervisor = Supervisor::start(Config { cache_dir: None, ..config }.into());
    let mut view = supervisor.catalog.view(&Audience::Everything);
    let style = ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} sites, {msg}");
    let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    while !view.wait_until(Need::FirstLoad(&Selection::default()), Instant::now() + REDRAW).await {
        bar.set_length(view.sites().len() as u64);
        bar.set_position(view.sites().filter(|site| site.state() != State::Loading).count() as u64);
        bar.set_message(format!("{} pages", view.sites().map(|site| site.fetched_count()).sum::<usize>()));
    }
    bar.finish_and_clear();
    supervisor.stop();

    report.sites = view.sites().map(|site| site_report(site)).collect();
    report.directories = view.directories().map(directory_report).collect();
    report.ok = view.sites().all(|site| site.error().is_none())
        && view.directories().all(|status| status.progress.error.is_none());
    if options.json { print_json(out, &report) } else { print_table(out, &report) }?;
    if report.ok { Ok(()) } else { Err(Failure::Status(1)) }
}

fn site_report(site: &ServedSite) -> SiteReport<'_> {
    let resources = site.resources();
    SiteReport {
        summary: site.into(),
        source: shown(&site.config.source.base),
        reason: site.reason(),
        resources: resources.map_or(0, |resources| resources.resource_count()),
        templates: resources.map_or(0, |resources| resources.templates().count()),
        prompts: resources.map_or(0, |resources| resources.prompts().len()),
        skipped: site.skipped().cloned().unwrap_or_default(),
        warnings: site.warnings().collect(),
    }
}

fn directory_report(status: &DirectoryStatus) -> DirectoryReport<'_> {
    DirectoryReport {
        source: shown(&status.config.url),
        state: status.state(),
        members: status.progress.listed.as_ref().map_or(0, |listed| listed.members.len()),
        error: status.progress.error.as_deref(),
        warnings: status.progress.listed.as_ref().map_or(&[], |listed| &listed.warnings),
    }
}

fn print_table(out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
    print_warnings(out, "", &report.warnings)?;
    if report.sites.is_empty() && report.directories.is_empty() {
        return writeln!(
            out,
            "The config is valid, but has no sites. Add a [[sites]] entry with a namespace and a url."
        );
    }
    let width = report.sites.iter().map(|site| site.summary.namespace.len()).fold("SITE".len(), usize::max);
    writeln!(
        out,
        "{BOLD}{:width$}  STATE    KIND      POSTS  RESOURCES  TEMPLATES  PROMPTS  WARNINGS{BOLD:#}",
        "SITE"
    )?;
    for SiteReport { summary, resources, templates, prompts, warnings, .. } in &report.sites {
        let SiteSummary { namespace, state, posts, .. } = summary;
        let kind = summary.kind.map_or("-".into(), |kind| kind.to_string());
        let (colour, warnings) = (if *state == State::Ready { GREEN } else { RED }, warnings.len());
        writeln!(
            out,
            "{namespace:width$}  {colour}{state:7}{colour:#}  {kind:8}  {posts:5}  {resources:9}  {templates:9}  {prompts:7}  {warnings:8}"
        )?;
    }
    for site in &report.sites {
        writeln!(out, "\n{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}", site.summary.namespace, site.source)?;
        site.reason.map_or(Ok(()), |reason| writeln!(out, "  {}", crate::text::one_line(reason, 500)))?;
        if !site.skipped.is_empty() {
            writeln!(out, "  left out: {}", site.skipped)?;
        }
        print_error(out, site.summary.error)?;
        print_warnings(out, "  ", &site.warnings)?;
    }
    for DirectoryReport { source, state, members, error, warnings } in &report.directories {
        writeln!(out, "\n{BOLD}directory{BOLD:#}  {DIM}{source}{DIM:#}\n  {state}; members: {members}")?;
        print_error(out, *error)?;
        print_warnings(out, "  ", warnings)?;
    }
    Ok(())
}

fn print_error(out: &mut impl Write, error: Option<&str>) -> io::Result<()> {
    let Some(error) = error else { return Ok(()) };
    writeln!(out, "  {RED}error:{RED:#} {}", crate::text::one_line(error, 1_000))?;
    writeln!(
        out,
        "  help: open that address yourself to see whether it is right and up; `enabled = false` sets a site aside"
    )
}

fn print_warnings(out: &mut impl Write, indent: &str, warnings: &[impl AsRef<str>]) -> io::Result<()> {
    warnings.iter().try_for_each(|warning| {
        writeln!(out, "{indent}{YELLOW}warning:{YELLOW:#} {}", crate::text::one_line(warning.as_ref(), 2_000))
    })
}
