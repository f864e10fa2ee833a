//! A site with an llms.txt: its pages, those of the llms.txt files it links, or else its text by sections.

pub(super) mod builder;
mod human_pages;
mod list;
mod sections;

use std::collections::{HashSet, VecDeque};

use url::Url;

use crate::limits;
use crate::site::{LLMS_TXT, Site};
use crate::source::error::SourceError;
use crate::source::feed;
use crate::source::listing::Loaded;
use crate::source::reader::SiteReader;
use crate::upstream::Fetched;
use builder::{Builder, ListContents};

/// How far links to further llms.txt files are followed.
const LEVELS: usize = 2;
const MAX_FILES: usize = 200;
const FULL_TEXT: &str = "llms-full.txt";

pub async fn load(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let error = match load_lists(reader, previous).await {
        Err(error) if error.is_absence() && reader.scope.source().names_full_text => error,
        outcome => return outcome,
    };
    let (source, before) = (reader.scope.source().clone(), reader.relied_on_before());
    let (root, full) = (source.file(LLMS_TXT), source.file(FULL_TEXT));
    // A site that is read from its llms.txt or its feed keeps those posts.
    let is_only_source = match before.first() {
        Some(known) if *known == full => true,
        Some(known) if *known != root || !error.is_missing() => false,
        _ => source.kind.is_some() || feed::is_absent(reader).await,
    };
    if !is_only_source {
        return Err(error);
    }
    let mut builder = Builder::new(reader.scope.clone(), before);
    let text = read_full_text(reader, &full).await?;
    reader.rely_on(&full);
    builder.site.title = text.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or_default().into();
    builder.add_text(full, text);
    let (site, inline) = reader.fetcher.cpu.run(move || builder.finish()).await?;
    Ok(Loaded { site, inline, reason: format!("{FULL_TEXT} is served by sections ({error})") })
}

async fn load_lists(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
    let root = reader.scope.source().file(LLMS_TXT);
    let file = reader.get(&root).await?;
    let mut bytes = file.bytes.len();
    let builder = Builder::new(reader.scope.clone(), reader.relied_on_before());
    let (mut builder, contents) = add_list(reader, builder, &root, file, None).await?;
    let mut contents = contents?;
    refuse_stand_in(reader, &root, &contents, previous)?;
    reader.rely_on(&root);

    let mut seen = HashSet::from([root.clone()]);
    let mut queue: VecDeque<_> = contents.lists.drain(..).map(|(url, label)| (url, label, 1)).collect();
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
            builder.site.warnings.push(reader.unusable(&url, problem).to_string());
            continue;
        }
        let outcome = match reader.get(&url).await {
            Ok(file) => {
                bytes += file.bytes.len();
                let outcome;
                (builder, outcome) = add_list(reader, builder, &url, file, Some(label)).await?;
                outcome.and_then(|contents| {
                    refuse_stand_in(reader, &url, &contents, previous).map(|()| contents)
                })
            }
            Err(error) => Err(error),
        };
        let Some(nested) = linked(reader, &mut builder, &url, outcome)? else { continue };
        if nested.has_pages || nested.lists.iter().all(|(url, _)| seen.contains(url)) {
            has_content = true;
            bytes += add_text(reader, &mut builder, &url, nested.full_text, nested.own_text).await?;
        }
        queue.extend(nested.lists.into_iter().map(|(url, label)| (url, label, level + 1)));
    }
    // A file that only points at other lists has nothing to serve itself.
    if !has_content || contents.has_pages {
        add_text(reader, &mut builder, &root, contents.full_text, contents.own_text).await?;
    }

    let pages = builder.page_count();
    if pages == 0 && reader.scope.source().names_full_text {
        let full = reader.scope.source().file(FULL_TEXT);
        add_text(reader, &mut builder, &root, Some(full), None).await?;
    }
    let (mut site, inline) = reader.fetcher.cpu.run(move || builder.finish()).await?;
    human_pages::cite(&reader.fetcher, &reader.scope, &mut site, previous).await?;
    let reason = match (pages, inline.len()) {
        (_, 0) => "llms.txt lists pages",
        (0, _) => "llms.txt has no list of this site's pages, so text is served by sections",
        _ => "llms.txt lists pages, and other text is served by sections",
    };
    Ok(Loaded { site, inline, reason: reason.into() })
}

/// Almost any text is a valid llms.txt, so only what it replaces can show that it is an error message.
fn refuse_stand_in(
    reader: &mut SiteReader,
    url: &Url,
    contents: &ListContents,
    previous: Option<&Site>,
) -> Result<(), SourceError> {
    if contents.has_entries {
        reader.note_links_in(url);
        return Ok(());
    }
    let title = previous.map_or("", |previous| &previous.title);
    let kept_title = !title.is_empty() && contents.title == title;
    let lost_title =
        !title.is_empty() && contents.title.is_empty() && *url == reader.scope.source().file(LLMS_TXT);
    if lost_title || (reader.had_links_before(url) && !kept_title) {
        return Err(reader
            .unusable(url, "it has no links and not the site's title, so it is taken for an error page"));
    }
    Ok(())
}

async fn add_list(
    reader: &SiteReader,
    mut builder: Builder,
    url: &Url,
    file: Fetched,
    label: Option<String>,
) -> Result<(Builder, Result<ListContents, SourceError>), SourceError> {
    let asked = url.clone();
    let work = move || (builder.add_list(&asked, &file, label.as_deref()), builder);
    let (contents, builder) = reader.fetcher.cpu.run(work).await?;
    Ok((builder, contents.map_err(|problem| reader.unusable(url, problem))))
}

/// Serves the full text that the list at `url` links, else its own. Returns how many bytes that fetched.
async fn add_text(
    reader: &mut SiteReader,
    builder: &mut Builder,
    url: &Url,
    full_text: Option<Url>,
    own_text: Option<String>,
) -> Result<usize, SourceError> {
    if let Some(full) = full_text {
        let outcome = read_full_text(reader, &full).await;
        if let Some(text) = linked(reader, builder, &full, outcome)? {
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

async fn read_full_text(reader: &mut SiteReader, url: &Url) -> Result<String, SourceError> {
    let file = reader.get(url).await?;
    let text = reader.fetcher.cpu.run(move || builder::full_text_of(&file)).await?;
    text.map_err(|problem| reader.unusable(url, problem))
}

/// A linked file that cannot be used is a warning, unless that would take away posts that it has not withdrawn.
fn linked<T>(
    reader: &mut SiteReader,
    builder: &mut Builder,
    url: &Url,
    outcome: Result<T, SourceError>,
) -> Result<Option<T>, SourceError> {
    match outcome {
        Ok(value) => {
            reader.rely_on(url);
            Ok(Some(value))
        }
        Err(error) if !error.is_missing() && reader.relied_on_before().contains(url) => Err(error),
        Err(error) => {
            if error.is_outage() {
                reader.poll(url);
            }
            builder.site.warnings.push(error.to_string());
            Ok(None)
        }
    }
}
