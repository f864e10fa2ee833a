//! A site with an llms.txt: its pages, those of the llms.txt files it links, or else its text by sections.

pub(super) mod builder;
mod list;
mod sections;

use std::collections::{HashSet, VecDeque};

use url::Url;

use crate::limits;
use crate::site::{LLMS_TXT, Site};
use crate::source::error::SourceError;
use crate::source::listing::Loaded;
use crate::source::reader::SiteReader;
use crate::upstream::Fetched;
use builder::{Builder, ListContents};

/// How far links to further llms.txt files are followed.
const LEVELS: usize = 2;
const MAX_FILES: usize = 200;

pub async fn load(reader: &mut SiteReader, previous: Option<&Site>) -> Result<Loaded, SourceError> {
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
    let (site, inline) = reader.fetcher.cpu.run(move || builder.finish()).await?;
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
        let outcome = match reader.get(&full).await {
            Ok(file) => {
                let text = reader.fetcher.cpu.run(move || builder::full_text_of(&file)).await?;
                text.map_err(|problem| reader.unusable(&full, problem))
            }
            Err(error) => Err(error),
        };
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
