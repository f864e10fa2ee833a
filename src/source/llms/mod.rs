//! A site with an llms.txt: its pages, those of the llms.txt files it links, or else its text by sections.

pub(super) mod builder;
mod list;
mod sections;

use std::collections::{HashSet, VecDeque};

use url::Url;

use super::{Loaded, Probe, SourceError};
use crate::limits;
use crate::site::Site;
use crate::upstream::Fetched;
use builder::{Builder, Leads};

pub const FILE: &str = "llms.txt";

/// How far links to further llms.txt files are followed.
const LEVELS: usize = 2;
const MAX_FILES: usize = 200;

pub async fn load(probe: &mut Probe, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let root = probe.scope.source().file(FILE);
    let file = probe.get(&root).await?;
    let mut bytes = file.bytes.len();
    let builder = Builder::new(probe.scope.clone(), probe.relied_on_before());
    let (mut builder, leads) = add_list(probe, builder, &root, file, None).await?;
    let mut leads = leads?;
    refuse_stand_in(probe, &root, &leads, previous)?;
    probe.rely_on(&root);

    let mut seen = HashSet::from([root.clone()]);
    let mut queue: VecDeque<_> = leads.lists.drain(..).map(|(url, label)| (url, label, 1)).collect();
    let mut has_content = false;
    while let Some((url, label, level)) = queue.pop_front() {
        if builder.page_count() > limits::POSTS_PER_SITE {
            return Err(SourceError::TooManyPosts);
        }
        if !seen.insert(url.clone()) {
            continue;
        }
        if level > LEVELS || seen.len() > MAX_FILES || bytes > limits::LISTING_BYTES {
            let size = limits::LISTING_BYTES / limits::MIB;
            let problem =
                format!("past the limit of {LEVELS} levels, {MAX_FILES} files or {size} MiB of llms.txt");
            builder.site.warnings.push(probe.unusable(&url, problem).to_string());
            continue;
        }
        let outcome = match probe.get(&url).await {
            Ok(file) => {
                bytes += file.bytes.len();
                let outcome;
                (builder, outcome) = add_list(probe, builder, &url, file, Some(label)).await?;
                outcome.and_then(|leads| refuse_stand_in(probe, &url, &leads, previous).map(|()| leads))
            }
            Err(error) => Err(error),
        };
        let Some(nested) = linked(probe, &mut builder, &url, outcome)? else { continue };
        if nested.has_pages || nested.lists.iter().all(|(url, _)| seen.contains(url)) {
            has_content = true;
            bytes += add_text(probe, &mut builder, &url, nested.full_text, nested.own_text).await?;
        }
        queue.extend(nested.lists.into_iter().map(|(url, label)| (url, label, level + 1)));
    }
    // A file that only points at other lists has nothing to serve itself.
    if !has_content || leads.has_pages {
        add_text(probe, &mut builder, &root, leads.full_text, leads.own_text).await?;
    }

    let pages = builder.page_count();
    let (site, inline) = probe.fetcher.cpu.run(move || builder.finish()).await?;
    let reason = match (pages, inline.len()) {
        (_, 0) => "llms.txt lists pages",
        (0, _) => "llms.txt has no list of this site's pages, so text is served by sections",
        _ => "llms.txt lists pages, and other text is served by sections",
    };
    Ok(Loaded { site, inline, reason: reason.into() })
}

/// Almost any text is a valid llms.txt, so only what it replaces can show that it is an error message.
fn refuse_stand_in(
    probe: &mut Probe,
    url: &Url,
    leads: &Leads,
    previous: Option<&Site>,
) -> Result<(), SourceError> {
    if leads.has_entries {
        probe.note_links_in(url);
        return Ok(());
    }
    let title = previous.map_or("", |previous| &previous.title);
    let kept_title = !title.is_empty() && leads.title == title;
    let lost_title = !title.is_empty() && leads.title.is_empty() && *url == probe.scope.source().file(FILE);
    if lost_title || (probe.had_links_before(url) && !kept_title) {
        return Err(
            probe.unusable(url, "it has no links and not the site's title, so it is taken for an error page")
        );
    }
    Ok(())
}

async fn add_list(
    probe: &Probe,
    mut builder: Builder,
    url: &Url,
    file: Fetched,
    label: Option<String>,
) -> Result<(Builder, Result<Leads, SourceError>), SourceError> {
    let asked = url.clone();
    let work = move || (builder.add_list(&asked, &file, label.as_deref()), builder);
    let (leads, builder) = probe.fetcher.cpu.run(work).await?;
    Ok((builder, leads.map_err(|problem| probe.unusable(url, problem))))
}

/// Serves the full text that the list at `url` links, else its own. Returns how many bytes that fetched.
async fn add_text(
    probe: &mut Probe,
    builder: &mut Builder,
    url: &Url,
    full_text: Option<Url>,
    own_text: Option<String>,
) -> Result<usize, SourceError> {
    if let Some(full) = full_text {
        let outcome = match probe.get(&full).await {
            Ok(file) => {
                let text = probe.fetcher.cpu.run(move || builder::full_text_of(&file)).await?;
                text.map_err(|problem| probe.unusable(&full, problem))
            }
            Err(error) => Err(error),
        };
        if let Some(text) = linked(probe, builder, &full, outcome)? {
            let bytes = text.len();
            builder.add_text(full, text);
            return Ok(bytes);
        }
    }
    if let Some(text) = own_text {
        builder.add_text(url.clone(), text);
    }
    Ok(0)
}

/// A linked file that cannot be used is a warning, unless that would take away posts that it has not withdrawn.
fn linked<T>(
    probe: &mut Probe,
    builder: &mut Builder,
    url: &Url,
    outcome: Result<T, SourceError>,
) -> Result<Option<T>, SourceError> {
    match outcome {
        Ok(value) => {
            probe.rely_on(url);
            Ok(Some(value))
        }
        Err(error) if !error.is_missing() && probe.relied_on_before().contains(url) => Err(error),
        Err(error) => {
            if error.is_outage() {
                probe.poll(url);
            }
            builder.site.warnings.push(error.to_string());
            Ok(None)
        }
    }
}
