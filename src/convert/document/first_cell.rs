//! A notebook's front matter, which Quarto and others keep in its first cell.

use serde_json::Value;

use crate::convert::markdown_file::front_matter::Note;
use crate::convert::text::with_line_feeds;

/// Version 3 keeps its cells in worksheets.
const PLACES: [&str; 2] = ["/cells/0", "/worksheets/0/cells/0"];

/// A notebook whose first cell starts with front matter.
pub struct FirstCell {
    pub text: String,
    notebook: Value,
    place: &'static str,
}

impl FirstCell {
    pub fn of(json: &str) -> Option<Self> {
        let notebook: Value = serde_json::from_str(json).ok()?;
        let (place, cell) = PLACES.into_iter().find_map(|place| Some((place, notebook.pointer(place)?)))?;
        let source = cell.get("source").filter(|_| cell["cell_type"] != "code")?;
        let lines = source.as_array().map_or(std::slice::from_ref(source), Vec::as_slice);
        let text = with_line_feeds(&lines.iter().filter_map(Value::as_str).collect::<String>());
        (!Note::parse(&text).matter.is_empty()).then_some(Self { text, notebook, place })
    }

    /// The notebook, with only `rest` in that cell.
    pub fn notebook_with(&self, rest: &str) -> String {
        let mut notebook = self.notebook.clone();
        if let Some(cell) = notebook.pointer_mut(self.place) {
            cell["source"] = rest.into();
        }
        notebook.to_string()
    }
}
