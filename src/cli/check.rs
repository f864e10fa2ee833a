//! `check`: validates the config, then loads every site afresh and says what it found.

use std::io::{self, Write};
use std::sync::Arc;

use futures_util::future::join_all;
use serde::Serialize;

use super::args::Check;
use super::output::{BOLD, DIM, Failure, GREEN, RED, YELLOW, print_json};
use super::{model, progress};
use crate::access::Diagnosis;
use crate::catalog::{Coverage, DirectoryStatus, PostRef, ServedSite, SkippedPages, State};
use crate::config::{Config, ConfigError, SearchConfig};
use crate::embed::Embedder;
use crate::location::shown;
use crate::server::SiteSummary;
use crate::site::Skipped;
use crate::sync::Supervisor;
use crate::text::one_line;
use crate::transport::http::redirect_uri;

#[derive(Default, Serialize)]
struct Report<'a> {
    ok: bool,
    mistakes: Vec<String>,
    warnings: Vec<String>,
    sites: Vec<SiteReport<'a>>,
    directories: Vec<DirectoryReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    search: Option<ModelReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    oauth: Option<Diagnosis>,
}

#[derive(Serialize)]
struct ModelReport {
    model: String,
    error: Option<String>,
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
    /// What to do about its error.
    remedy: Option<&'static str>,
    found: usize,
    indexed: usize,
    skipped: Skipped,
    remedies: Vec<SkippedPages>,
    samples: Vec<Sample<'a>>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Sample<'a> {
    title: &'a str,
    url: String,
}

#[derive(Serialize)]
struct DirectoryReport<'a> {
    source: String,
    state: State,
    members: usize,
    error: Option<&'a str>,
    remedy: Option<&'static str>,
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

    if let Some(search) = &config.search {
        report.search = Some(model_report(search).await);
    }
    if let Some(oauth) = &config.auth.oauth {
        report.oauth = Some(Diagnosis::of(&config, oauth, redirect_uri(&config.http.own_url())).await);
    }
    // A stored copy would hide what is wrong with the site today.
    let supervisor = Supervisor::start(Config { cache_dir: None, search: None, ..config }.into());
    let view = progress::wait_for_sites(&supervisor.catalog).await;
    let unlisted = join_all(view.sites().map(|site| supervisor.count_unlisted(site))).await;
    supervisor.stop();

    report.sites = view.sites().zip(unlisted).map(|(site, unlisted)| site_report(site, unlisted)).collect();
    report.directories = view.directories().map(directory_report).collect();
    report.ok = view.sites().all(|site| site.error().is_none())
        && view.directories().all(|status| status.progress.error.is_none())
        && report.search.as_ref().is_none_or(|search| search.error.is_none())
        && report.oauth.as_ref().is_none_or(|oauth| oauth.errors.is_empty());
    if options.json { print_json(out, &report) } else { print_table(out, &report) }?;
    if report.ok { Ok(()) } else { Err(Failure::Status(1)) }
}

/// It tries the model on a few fixed texts, and on no post.
async fn model_report(search: &SearchConfig) -> ModelReport {
    model::download(Some(search)).await;
    let error = model::wait_until_loaded(&Embedder::start(search.clone(), None)).await.err();
    ModelReport { model: search.model.to_string(), error }
}

fn site_report(site: &Arc<ServedSite>, unlisted: usize) -> SiteReport<'_> {
    let (resources, coverage) = (site.resources(), Coverage::complete(&site.status, &site.config));
    let crawl_hint = (unlisted > 0).then(|| {
        format!(
            "its sitemap shows {unlisted} more pages, which are not read; set `crawl = true` to read them"
        )
    });
    let idle = site.status.listing.iter().flat_map(|listing| site.config.idle_patterns(&listing.site.posts));
    let samples = site.samples().into_iter();
    SiteReport {
        summary: site.as_ref().into(),
        source: site.config.source.shown(),
        reason: site.reason(),
        resources: resources.map_or(0, |resources| resources.resource_count()),
        templates: resources.map_or(0, |resources| resources.templates().count()),
        prompts: resources.map_or(0, |resources| resources.prompts().len()),
        remedy: site.remedy(),
        found: coverage.found(),
        indexed: coverage.indexed,
        skipped: coverage.skipped(),
        remedies: coverage.details(),
        samples: samples
            .map(|post| Sample { title: &post.title, url: PostRef { site, post }.url() })
            .collect(),
        warnings: crawl_hint.into_iter().chain(idle).chain(site.warnings().map(Into::into)).collect(),
    }
}

fn directory_report(status: &DirectoryStatus) -> DirectoryReport<'_> {
    DirectoryReport {
        source: shown(&status.config.url),
        state: status.state(),
        members: status.progress.listed.as_ref().map_or(0, |listed| listed.members.len()),
        error: status.progress.error.as_deref(),
        remedy: status.progress.error.as_ref().map(|_| status.progress.cause.remedy()),
        warnings: status.progress.listed.as_ref().map_or(&[], |listed| &listed.warnings),
    }
}

fn print_table(out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
    print_warnings(out, "", &report.warnings)?;
    report.oauth.iter().try_for_each(|oauth| print_issuer(out, oauth))?;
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
        site.reason.map_or(Ok(()), |reason| writeln!(out, "  {}", one_line(reason, 500)))?;
        print_error(out, site.summary.error, site.remedy)?;
        print_coverage(out, site)?;
        print_warnings(out, "  ", &site.warnings)?;
    }
    for DirectoryReport { source, state, members, error, remedy, warnings } in &report.directories {
        writeln!(out, "\n{BOLD}directory{BOLD:#}  {DIM}{source}{DIM:#}\n  {state}; members: {members}")?;
        print_error(out, *error, *remedy)?;
        print_warnings(out, "  ", warnings)?;
    }
    if let Some(ModelReport { model, error }) = &report.search {
        writeln!(out, "\n{BOLD}search by meaning{BOLD:#}  {DIM}{model}{DIM:#}")?;
        match error {
            Some(error) => writeln!(out, "  {RED}error:{RED:#} {}", one_line(error, 1_000)),
            None => writeln!(out, "  the model works"),
        }?;
    }
    Ok(())
}

fn print_issuer(out: &mut impl Write, found: &Diagnosis) -> io::Result<()> {
    writeln!(out, "{BOLD}OAuth issuer{BOLD:#}  {DIM}{}{DIM:#}", one_line(&found.issuer, 500))?;
    if found.keys > 0 {
        writeln!(out, "  signing keys: {}", found.keys)?;
    }
    if let Some(uri) = &found.redirect_uri {
        writeln!(out, "  the redirect URI to allow there: {uri}")?;
    }
    for error in &found.errors {
        writeln!(out, "  {RED}error:{RED:#} {}", one_line(error, 2_000))?;
    }
    print_warnings(out, "  ", &found.warnings)?;
    writeln!(out)
}

fn print_coverage(out: &mut impl Write, site: &SiteReport<'_>) -> io::Result<()> {
    let SiteReport { found, indexed, skipped, .. } = site;
    if *found == 0 && site.summary.error.is_some() {
        return Ok(());
    }
    write!(out, "  found {found}, indexed {indexed}")?;
    if skipped.is_empty() { writeln!(out) } else { writeln!(out, ", left out: {skipped}") }?;
    for SkippedPages { reason, count, remedy, .. } in
        site.remedies.iter().filter(|pages| Some(pages.remedy) != site.remedy)
    {
        writeln!(out, "    {count} {reason}: {DIM}{remedy}{DIM:#}")?;
    }
    site.samples.iter().try_for_each(|Sample { title, url }| {
        writeln!(out, "  sample: {}  {DIM}{url}{DIM:#}", one_line(title, 100))
    })
}

fn print_error(out: &mut impl Write, error: Option<&str>, remedy: Option<&str>) -> io::Result<()> {
    let Some((error, remedy)) = error.zip(remedy) else { return Ok(()) };
    writeln!(out, "  {RED}error:{RED:#} {}\n  remedy: {remedy}", one_line(error, 1_000))
}

fn print_warnings(out: &mut impl Write, indent: &str, warnings: &[impl AsRef<str>]) -> io::Result<()> {
    warnings.iter().try_for_each(|warning| {
        writeln!(out, "{indent}{YELLOW}warning:{YELLOW:#} {}", one_line(warning.as_ref(), 2_000))
    })
}
