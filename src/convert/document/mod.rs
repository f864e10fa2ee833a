//! A folder's files that are not Markdown, each made into Markdown with a title.

mod asciidoc;
mod draft;
mod json;
mod notebook;
mod pdf;
mod plain;
mod rst;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use url::Url;

use super::error::ConvertError;
use super::markdown_file::front_matter::Note;
use super::{html, markdown_file};
use crate::limits;
use crate::markdown::{HeadingIds, outline};
use crate::site::{ENCRYPTED_MARKER, Format, Places};
use crate::upstream::{Fetched, Scope};
pub use draft::Converted;

/// Raise the first number when a file may give other Markdown, or another title, than before.
pub const REVISION: u32 = 1 + html::REVISION;

/// The file may have changed since it was listed, so its front matter decides afresh.
pub fn convert(format: Format, scope: &Scope, file: &Fetched) -> Result<Converted, ConvertError> {
    let mut converted = match format {
        Format::Pdf => pdf::convert(file.bytes.clone())?,
        Format::Ipynb => match notebook::front_matter_cell(&file.text()) {
            Some(cell) => if_open(&cell, scope, |rest| notebook::convert(&file.text(), Some(rest)))?,
            None => notebook::convert(&file.text(), None)?,
        },
        _ => if_open(&markdown_file::text_of(file)?, scope, |body| typed(format, body))?,
    };
    let heading_ids = match format {
        Format::Rst => Some(HeadingIds::Common { takes_written: false }),
        Format::Ipynb | Format::Txt => Some(HeadingIds::Unknown { takes_written: false }),
        _ => None,
    };
    converted.places = converted.places.or_else(|| heading_ids?.places(&converted.markdown));
    if converted.markdown.len() > limits::PAGE_BYTES {
        let cut = format!("its text is cut at the limit of {} MiB", limits::PAGE_BYTES / limits::MIB);
        converted.markdown.truncate(converted.markdown.floor_char_boundary(limits::PAGE_BYTES));
        converted.markdown += &format!("\n\n({cut})\n");
        converted.warnings.push(cut);
    }
    Ok(converted)
}

/// The text of the file that any front matter starts. It is empty if there can be none.
pub fn opening_text(format: Format, file: &Fetched) -> String {
    match format {
        Format::Pdf => String::new(),
        Format::Ipynb => notebook::front_matter_cell(&file.text()).unwrap_or_default(),
        _ => markdown_file::text_of(file).unwrap_or_default(),
    }
}

/// Converts what follows the front matter, unless that locks it or marks a draft.
fn if_open(
    text: &str,
    scope: &Scope,
    convert: impl FnOnce(&str) -> Result<Converted, ConvertError>,
) -> Result<Converted, ConvertError> {
    let mut note = Note::parse(text);
    note.access.draft &= !scope.source().unpublished;
    match note.body() {
        Some(body) => convert(body),
        None if note.access.locked => Ok(Converted::untitled(ENCRYPTED_MARKER.into())),
        None => Err(ConvertError::Draft),
    }
}

fn typed(format: Format, text: &str) -> Result<Converted, ConvertError> {
    Ok(match format {
        Format::Rst => rst::convert(text),
        Format::Adoc => asciidoc::convert(text),
        Format::Html => page(text)?,
        _ => plain::convert(text),
    })
}

fn page(text: &str) -> Result<Converted, ConvertError> {
    // Nothing can be joined to this, so links stay as written, like a Markdown file's. Where the files that they
    // name are published does not follow from their paths.
    let nowhere = Url::parse("about:blank").expect("a constant");
    let converted = Converted::titled_by_heading(html::to_markdown(text, &nowhere)?);
    let page = html::parse(text)?;
    let title =
        converted.title.or_else(|| Some(html::select(&page.root(), "head > title").first()?.text().into()));
    let targets = html::select(&page.root(), "[id], a[name]");
    let ids: HashSet<String> = targets
        .iter()
        .flat_map(|node| [node.attr("id"), node.attr("name")])
        .flatten()
        .map(Into::into)
        .collect();
    let anchors = outline(&converted.markdown).into_iter().map(|section| section.anchor);
    let sections = anchors.filter(|anchor| !ids.contains(anchor)).map(|anchor| (anchor, None)).collect();
    Ok(Converted { title, places: Some(Places { sections, ..Places::default() }), ..converted })
}
