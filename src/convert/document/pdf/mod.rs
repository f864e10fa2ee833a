//! A PDF's text, in the order in which it is drawn, with a section for each bookmark or else for each page.

mod bookmarks;
mod content;
mod filters;
mod font;
mod lines;
mod objects;
mod page;
mod predictor;
mod structure;

use std::sync::{Arc, mpsc};
use std::time::Instant;

use bytes::Bytes;
use hayro_syntax::object::Dict;
use hayro_syntax::{LoadPdfError, Pdf};

use super::draft::{Converted, Draft, escaped};
use crate::convert::error::ConvertError;
use crate::limits;
use crate::markdown::outline;
use crate::site::{Format, Places};
use crate::text::one_line;
use bookmarks::Bookmark;
use lines::{Line, is_unspaced};
use page::PageReader;

/// The parser recurses into nested objects.
const STACK_BYTES: usize = 32 * limits::MIB;
const PAGES_NAMED: usize = 10;

/// On a thread of its own, so that a panic or an endless loop in the parser costs only this file.
pub fn convert(bytes: Bytes) -> Result<Converted, ConvertError> {
    let (done, outcome) = mpsc::sync_channel(1);
    let deadline = Instant::now() + limits::PDF_TIMEOUT;
    let thread = std::thread::Builder::new().name("pdf".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(done.send(read(bytes, deadline)))).map_err(|_| ConvertError::HeavyPdf)?;
    outcome.recv_timeout(limits::PDF_TIMEOUT).unwrap_or_else(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Err(ConvertError::HeavyPdf),
        mpsc::RecvTimeoutError::Disconnected => Err(ConvertError::BrokenPdf),
    })
}

fn read(bytes: Bytes, deadline: Instant) -> Result<Converted, ConvertError> {
    let is_whole = bytes[bytes.len().saturating_sub(4096)..].windows(5).any(|end| end == b"%%EOF");
    structure::check(&bytes, deadline)?;
    let pdf = Pdf::new(Arc::new(bytes)).map_err(|error| match error {
        LoadPdfError::Decryption(_) => ConvertError::EncryptedPdf,
        LoadPdfError::Invalid => ConvertError::BrokenPdf,
    })?;
    let bookmarks = bookmarks::of(&pdf);
    let (mut reader, mut draft) = (PageReader::new(deadline), Draft::default());
    let (mut scanned, mut garbled, mut damaged, mut has_text) = (Vec::new(), Vec::new(), Vec::new(), false);
    let mut page_starts = Vec::new();
    for (index, page) in pdf.pages().iter().enumerate() {
        page_starts.push(draft.bytes_written());
        let page = reader.read(page)?;
        // A few symbols have no character in most files that set formulas.
        let is_garbled = page.unknown_glyphs * 4 > page.glyphs;
        scanned.extend((page.glyphs == 0 && page.has_image).then_some(index + 1));
        garbled.extend(is_garbled.then_some(index + 1));
        damaged.extend(page.is_damaged.then_some(index + 1));
        has_text |= !page.lines.is_empty() && !is_garbled;
        if bookmarks.is_empty() && !page.lines.is_empty() {
            draft.heading(2, &format!("Page {}", index + 1));
        }
        write_page(&mut draft, &page.lines, bookmarks.get(&index).map_or(&[][..], Vec::as_slice));
    }
    if !has_text {
        let is_broken = !is_whole || !damaged.is_empty() || pdf.pages().is_empty();
        return Err(if is_broken { ConvertError::BrokenPdf } else { ConvertError::TextlessPdf });
    }
    let faults = [
        (scanned, "have only images, as a scan has, and give no text"),
        (garbled, "use fonts that do not say which characters they draw, so text is missing"),
        (damaged, "are damaged, so text is missing"),
    ];
    let faults = faults.iter().filter(|(pages, _)| !pages.is_empty());
    let mut warnings: Vec<_> =
        faults.map(|(pages, fault)| format!("these pages {fault}: {}", listed(pages))).collect();
    let (found, listed) = (pdf.pages().len(), listed_pages(&pdf).unwrap_or(0));
    warnings.extend((found < listed).then(|| format!("only {found} of its {listed} pages could be found")));
    warnings.extend(
        (!is_whole).then(|| "the end of the file is missing, so some of its text may be too".to_owned()),
    );
    let title = pdf.metadata().title.as_deref().map(objects::text).filter(|title| is_a_title(title));
    let markdown = draft.finish();
    Ok(Converted { title, places: Some(places(&markdown, page_starts)), markdown, warnings })
}

fn places(markdown: &str, starts: Vec<usize>) -> Places {
    let page_at = |byte: usize| starts.partition_point(|start| *start <= byte);
    let sections = outline(markdown)
        .into_iter()
        .map(|it| (it.anchor, Some(format!("page={}", page_at(it.range.start)))))
        .collect();
    // The blank line after the last text is gone.
    let page_starts = starts.into_iter().chain([markdown.len()]).map(|start| start.min(markdown.len()));
    Places { sections, page_starts: page_starts.collect() }
}

/// The parser passes over a page that it cannot find.
fn listed_pages(pdf: &Pdf) -> Option<usize> {
    pdf.xref().get::<Dict<'_>>(pdf.xref().root_id())?.get::<Dict<'_>>("Pages")?.get("Count")
}

fn listed(pages: &[usize]) -> String {
    let named: Vec<_> = pages.iter().take(PAGES_NAMED).map(usize::to_string).collect();
    let more = pages.len() - named.len();
    named.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// Programs fill in a placeholder, or the name of the file that was printed.
fn is_a_title(title: &str) -> bool {
    let title = title.trim().to_lowercase();
    let printed = [".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".xlsx", ".dvi", ".tex", ".indd", ".ps"];
    !["", "untitled", "(anonymous)", "powerpoint presentation"].contains(&title.as_str())
        && !title.starts_with("microsoft word - ")
        && !printed.iter().any(|extension| title.ends_with(extension))
        && Format::of_path(&title).is_none()
}

fn write_page(draft: &mut Draft, lines: &[Line], bookmarks: &[Bookmark]) {
    let mut places: Vec<_> = bookmarks.iter().map(|bookmark| (bookmark.place_in(lines), bookmark)).collect();
    places.sort_by_key(|(place, _)| place.start);
    let mut at = 0;
    for (place, bookmark) in places {
        write_lines(draft, &lines[at..place.start.max(at)]);
        // The title is the post's, so the top bookmarks are of the second level.
        draft.heading(bookmark.depth + 2, &escaped(&one_line(&bookmark.title, limits::TITLE_CHARS)));
        at = at.max(place.end);
    }
    write_lines(draft, &lines[at..]);
}

/// Words that the end of a line has split are joined, so that they can be found.
fn write_lines(draft: &mut Draft, lines: &[Line]) {
    for paragraph in lines.chunk_by(|_, next| !next.starts_paragraph) {
        let mut text = String::new();
        for line in paragraph {
            let is_hyphenated =
                text.strip_suffix(['-', '\u{2010}']).is_some_and(|text| text.ends_with(char::is_lowercase));
            if text.ends_with('\u{ad}') || (is_hyphenated && line.text.starts_with(char::is_lowercase)) {
                text.pop();
            } else if !(text.is_empty() || text.ends_with(is_unspaced) && line.text.starts_with(is_unspaced))
            {
                text.push('\n');
            }
            text.push_str(&line.text);
        }
        draft.paragraph(&text.lines().map(escaped).collect::<Vec<_>>().join("\n"));
    }
}
