//! A Jupyter notebook: its Markdown and code cells, and the start of each cell's text output.

use std::sync::LazyLock;

use regex::Regex;

use super::draft::{Converted, Draft};
use super::json::Json;
use crate::convert::error::ConvertError;
use crate::convert::markdown_file::front_matter::Note;
use crate::convert::text::with_line_feeds;
use crate::limits;

const OUTPUT_CHARS: usize = 2_000;
/// It is repeated in every code cell.
const LANGUAGE_BYTES: usize = 40;

/// Embedded files and terminal colours.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+|\x1b\[[0-9;]*[A-Za-z]").expect("a constant")
});

/// Its cells and its metadata.
fn parts(json: &str) -> (Json<'_>, Json<'_>) {
    let [cells, worksheets, metadata] = Json::new(json).fields(["cells", "worksheets", "metadata"]);
    // Version 3 keeps its cells in worksheets, and has other names for their parts.
    (if cells.is_list() { cells } else { worksheets.first().field("cells") }, metadata)
}

/// The text of the first cell, if it starts with front matter, as in Quarto.
pub fn front_matter_cell(json: &str) -> Option<String> {
    let [kind, source] = parts(json).0.first().fields(["cell_type", "source"]);
    Some(text(source))
        .filter(|text| kind.text().as_deref() != Some("code") && !Note::parse(text).matter.is_empty())
}

/// `first_cell` takes the place of that cell's text.
pub fn convert(json: &str, mut first_cell: Option<&str>) -> Result<Converted, ConvertError> {
    let (cells, metadata) = parts(json);
    if !cells.is_list() {
        return Err(ConvertError::BrokenNotebook);
    }
    let [title, language, kernel] = metadata.fields(["title", "language_info", "kernelspec"]);
    let language = language.field("name").text().or_else(|| kernel.field("language").text());
    let language = language.filter(|name| name.len() <= LANGUAGE_BYTES).unwrap_or_default();
    let mut draft = Draft::default();
    cells.for_each(|cell| {
        let [kind, source, input, level, results] =
            cell.fields(["cell_type", "source", "input", "level", "outputs"]);
        let source = first_cell.take().map_or_else(|| text(source) + &text(input), Into::into);
        match kind.text().as_deref() {
            Some("markdown") => draft.paragraph(&source),
            Some("heading") => draft.heading(level.count().unwrap_or(1), &source),
            Some("code") => {
                draft.code(&language, &source);
                draft.code("output", &outputs(results));
            }
            _ => draft.code("", &source),
        }
    });
    let mut markdown = draft.finish();
    // Only so much is served, and the rest would be parsed for a title. What is kept still shows that it was cut.
    markdown.truncate(markdown.ceil_char_boundary(limits::PAGE_BYTES + 1));
    let mut converted = Converted::titled_by_heading(markdown);
    converted.title = title.text().or(converted.title);
    Ok(converted)
}

fn outputs(list: Json<'_>) -> String {
    let mut all = String::new();
    list.for_each(|output| {
        let [error, message, printed, data] = output.fields(["ename", "evalue", "text", "data"]);
        let shown = match error.text() {
            Some(error) => format!("{error}: {}", text(message)),
            None => text(printed) + &text(data.field("text/plain")),
        };
        all.extend([shown.trim_end(), "\n"]);
    });
    match all.char_indices().nth(OUTPUT_CHARS) {
        Some((end, _)) => format!("{}\n… (the rest of the output is left out)", &all[..end]),
        None => all,
    }
}

/// A string, or a list of its lines.
fn text(value: Json<'_>) -> String {
    let mut whole = String::new();
    if value.is_list() {
        value.for_each(|line| whole.extend(line.text()));
    } else {
        whole.extend(value.text());
    }
    with_line_feeds(&NOISE.replace_all(&whole, ""))
}
