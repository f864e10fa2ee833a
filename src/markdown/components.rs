//! Finds the headings inside MDX components, whose content a Markdown parser takes for raw HTML or indented code.

use std::collections::HashSet;

/// What opens and closes text in which a `#` starts no heading.
const LITERALS: [(&str, &str); 6] =
    [("````", "````"), ("```", "```"), ("~~~", "~~~"), ("<!--", "-->"), ("{/*", "*/}"), ("<pre", "</pre>")];

pub(super) struct Components<'a> {
    /// Those that have a closing tag somewhere. Any other holds nothing.
    containers: HashSet<&'a str>,
    depth: usize,
    literal_end: Option<&'static str>,
}

impl<'a> Components<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { containers: text.split("</").skip(1).filter_map(name).collect(), depth: 0, literal_end: None }
    }

    pub fn is_inside_one(&self) -> bool {
        self.depth > 0
    }

    /// Takes each line that the parser did not read as Markdown, in order.
    pub fn is_heading(&mut self, line: &str) -> bool {
        let line = line.trim();
        let is_container =
            |tag| line.strip_prefix(tag).and_then(name).is_some_and(|it| self.containers.contains(it));
        if let Some(end) = self.literal_end {
            self.literal_end = Some(end).filter(|end| !line.contains(end));
        } else if let Some((start, end)) = LITERALS.iter().find(|(start, _)| line.starts_with(start)) {
            self.literal_end = Some(*end).filter(|end| !line[start.len()..].contains(end));
        } else if is_container("</") || line == "/>" {
            self.depth = self.depth.saturating_sub(1);
        } else if is_container("<") {
            self.depth += usize::from(!line.ends_with("/>") && !line.contains("</"));
        } else {
            return self.is_inside_one() && line.starts_with('#');
        }
        false
    }

    /// The parser has met a fence. If a blank line cut an earlier one short, this is its end.
    pub fn note_fence(&mut self) {
        self.literal_end = None;
    }
}

/// A component's name has a capital and a small letter, which no HTML tag is written with.
fn name(tag: &str) -> Option<&str> {
    let name = tag.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?;
    (name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)).then_some(name)
}
