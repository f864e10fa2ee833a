//! A Jupyter notebook: its Markdown and code cells, and the start of each cell's text output.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::draft::{Converted, Draft};
use crate::convert::error::ConvertError;
use crate::convert::text::with_line_feeds;

const OUTPUT_CHARS: usize = 2_000;

/// Embedded files and terminal colours.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+|\x1b\[[0-9;]*[A-Za-z]").expect("a constant")
});

pub fn convert(json: &str) -> Result<Converted, ConvertError> {
    let notebook: Value = serde_json::from_str(json).map_err(|_| ConvertError::BrokenNotebook)?;
    // Version 3 keeps its cells in worksheets, and has other names for their parts.
    let cells = notebook["cells"].as_array().or(notebook["worksheets"][0]["cells"].as_array());
    let metadata = &notebook["metadata"];
    let language = metadata["language_info"]["name"].as_str().or(metadata["kernelspec"]["language"].as_str());
    let mut draft = Draft::default();
    for cell in cells.ok_or(ConvertError::BrokenNotebook)? {
        let source = text(&cell["source"]) + &text(&cell["input"]);
        match cell["cell_type"].as_str() {
            Some("markdown") => draft.paragraph(&source),
            Some("heading") => draft.heading(cell["level"].as_u64().unwrap_or(1) as usize, &source),
            Some("code") => {
                draft.code(language.unwrap_or_default(), &source);
                draft.code("output", &outputs(cell));
            }
            _ => draft.code("", &source),
        }
    }
    let mut converted = Converted::titled_by_heading(draft.finish());
    converted.title = metadata["title"].as_str().map(str::to_owned).or(converted.title);
    Ok(converted)
}

fn outputs(cell: &Value) -> String {
    let mut all = String::new();
    for output in cell["outputs"].as_array().into_iter().flatten() {
        let shown = match output["ename"].as_str() {
            Some(error) => format!("{error}: {}", text(&output["evalue"])),
            None => text(&output["text"]) + &text(&output["data"]["text/plain"]),
        };
        all.extend([shown.trim_end(), "\n"]);
    }
    match all.char_indices().nth(OUTPUT_CHARS) {
        Some((end, _)) => format!("{}\n… (the rest of the output is left out)", &all[..end]),
        None => all,
    }
}

/// A string, or a list of its lines.
fn text(value: &Value) -> String {
    let lines = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let whole: String = lines.iter().filter_map(Value::as_str).collect();
    with_line_feeds(&NOISE.replace_all(&whole, ""))
}
