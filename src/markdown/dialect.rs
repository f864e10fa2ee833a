//! Rewrites admonitions and MDX as plain Markdown, since a parser takes their content for raw HTML or indented code.

use std::collections::HashSet;
use std::ops::Range;

use super::boxes::{self, BoxHtml};
use super::markers::{self, Marker};

/// What opens and closes text, other than a fence, in which nothing is a marker.
const LITERALS: [(&str, &str); 2] = [("<!--", "-->"), ("<pre", "</pre>")];
/// This much indentation makes code, or an admonition's content.
const STEP: usize = 4;
const MAX_DEPTH: usize = 32;
/// A box is many times the size of its marker. Later ones get only their labels.
const MAX_BOXES: usize = 2_000;
/// Each marker in a line repeats this much of the line's indentation at most.
const MAX_CARRIED_INDENT: usize = 64;

/// What takes the place of an admonition's or a component's markers.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Its label, in bold.
    #[default]
    Words,
    /// HTML around its content.
    Boxes,
}

/// A document as plain Markdown.
#[derive(Default)]
pub(super) struct Rewritten {
    pub text: String,
    /// Where each run of `text` starts, with the start and length of the original bytes that it copies.
    runs: Vec<(usize, usize, usize)>,
}

impl Rewritten {
    /// `None` if what follows `start` is plain Markdown already.
    pub fn of(source: &str, start: usize, style: Style) -> Option<Self> {
        let closed = source.split("</").skip(1).filter_map(markers::component_name).collect();
        // Only a box has an ending to wait for.
        let may_have_boxes = style == Style::Boxes && source.contains(":::");
        let colon_ends_left = if may_have_boxes { colon_ends(&source[start..]) } else { 0 };
        let mut rewriter = Rewriter { source, style, closed, colon_ends_left, ..Rewriter::default() };
        let mut at = start;
        while at < source.len() {
            at = rewriter.line(at);
        }
        rewriter.has_markers.then_some(rewriter.out)
    }

    /// What follows `start`, less the `parts`, which are in order. `None` if there are none.
    pub fn without(source: &str, start: usize, parts: &[Range<usize>]) -> Option<Self> {
        let (mut out, mut done) = (Self::default(), start);
        for part in parts {
            out.copy(&source[done..part.start], done);
            // An empty comment still parts two lists, but would make raw HTML of Markdown on its line.
            let ends_line = source[part.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
            if ends_line || source[part.start..].starts_with("<!--") {
                out.insert("<!---->", part.start);
            }
            done = part.end;
        }
        (!parts.is_empty()).then(|| {
            out.copy(&source[done..], done);
            out
        })
    }

    /// The place in the original of a place in `text`.
    pub fn original(&self, at: usize) -> usize {
        let run = self.runs[..self.runs.partition_point(|run| run.0 <= at)].last();
        run.map_or(0, |&(start, from, len)| from + (at - start).min(len))
    }

    fn copy(&mut self, text: &str, from: usize) {
        self.runs.push((self.text.len(), from, text.len()));
        self.text.push_str(text);
    }

    fn insert(&mut self, text: &str, at: usize) {
        self.runs.push((self.text.len(), at, 0));
        self.text.push_str(text);
    }
}

/// How many lines outside fenced code could close a `:::` container.
fn colon_ends(source: &str) -> usize {
    let (mut fence, mut count) = (None, 0);
    for line in source.lines().map(str::trim_start) {
        if let Some(open) = fence {
            fence = fence.filter(|_| !closes_fence(line, open));
        } else {
            fence = markers::fence(markers::after_list_mark(line).unwrap_or(line));
            count += usize::from(markers::is_colons_only(line));
        }
    }
    count
}

fn closes_fence(line: &str, fence: &str) -> bool {
    line.starts_with(fence) && line.trim_end().chars().all(|c| fence.starts_with(c))
}

/// An open component, or an admonition whose content is indented.
struct Container<'a> {
    component: Option<&'a str>,
    indent: usize,
    /// How much deeper its content lies, once that has been seen.
    deeper: Option<usize>,
    /// What closes its box.
    ending: String,
}

#[derive(Default)]
struct Rewriter<'a> {
    source: &'a str,
    style: Style,
    boxes: usize,
    /// The end and the indentation of the line being read, in which several markers may stand.
    line: (usize, usize),
    /// The components that have a closing tag somewhere. Any other tag may be a placeholder, such as `<Name>`.
    closed: HashSet<&'a str>,
    open: Vec<Container<'a>>,
    /// The endings of the open `:::` containers, and how many lines are left that could close one.
    colon_endings: Vec<String>,
    colon_ends_left: usize,
    /// Those of closed containers, which wait for the end of any code.
    endings_due: String,
    fence: Option<&'a str>,
    literal_end: Option<&'static str>,
    is_in_list: bool,
    has_markers: bool,
    out: Rewritten,
}

impl<'a> Rewriter<'a> {
    /// Writes the line at `start`, and gives where to go on.
    fn line(&mut self, start: usize) -> usize {
        let source = self.source;
        let is_whole = start >= self.line.0;
        let (end, indent) = if is_whole {
            let margin = source[start..].chars().take_while(|c| matches!(c, ' ' | '\t'));
            let end = source[start..].find('\n').map_or(source.len(), |len| start + len + 1);
            (end, margin.map(|c| if c == '\t' { STEP } else { 1 }).sum())
        } else {
            (self.line.0, self.line.1.min(MAX_CARRIED_INDENT))
        };
        self.line = (end, indent);
        let line = source[start..end].trim_start_matches([' ', '\t']);
        let at = end - line.len();
        if line.trim().is_empty() {
            self.out.copy(&source[start..end], start);
            return end;
        }
        let kept = self.kept_of(indent);
        if self.fence.is_none() && self.literal_end.is_none() && !self.endings_due.is_empty() {
            self.out.insert(&std::mem::take(&mut self.endings_due), start);
        }
        let is_literal = self.is_literal(line, kept);
        let may_be_marker = !is_literal && (kept < STEP || self.is_in_list) && self.open.len() < MAX_DEPTH;
        let marker = may_be_marker.then(|| markers::at_start_of(&source[at..], kept, &self.closed)).flatten();
        let is_link = self.style == Style::Boxes
            && marker.as_ref().is_some_and(|(marker, _)| boxes::is_plain_link(marker, line));
        if let Some((marker, len)) = marker.filter(|_| !is_link) {
            self.has_markers = true;
            self.write(marker, &source[at..at + len], indent, kept, at);
            return at + len;
        }

        if kept == indent && is_whole {
            self.out.copy(&source[start..at], start);
        } else {
            self.out.insert(&" ".repeat(kept), start);
        }
        if is_link {
            // A line that starts with `<Link` would be raw HTML, as if it were the element of that name.
            self.has_markers = true;
            self.out.insert("<wbr>", at);
        }
        // A component may close at the end of its last line of text.
        let closing = self.open.last().and_then(|open| open.component).filter(|_| !is_literal);
        let words = closing.and_then(|name| line.trim_end().strip_suffix(&format!("</{name}>")));
        self.out.copy(words.unwrap_or(line), at);
        words.map_or(end, |words| at + words.len())
    }

    /// How much of a line's indentation is its own, and not that of its containers.
    fn kept_of(&mut self, indent: usize) -> usize {
        while let Some(ended) =
            self.open.pop_if(|open| open.component.is_none() && indent < open.indent + STEP)
        {
            self.endings_due += &ended.ending;
        }
        if let Some(open) = self.open.last_mut() {
            open.deeper.get_or_insert(indent.saturating_sub(open.indent));
        }
        indent.saturating_sub(self.open.iter().filter_map(|open| open.deeper).sum())
    }

    fn is_literal(&mut self, line: &'a str, indent: usize) -> bool {
        if let Some(fence) = self.fence {
            self.fence = Some(fence).filter(|fence| !closes_fence(line, fence));
            return true;
        } else if let Some(end) = self.literal_end {
            self.literal_end = Some(end).filter(|end| !line.contains(end));
            return true;
        }
        let item = markers::after_list_mark(line);
        self.is_in_list = item.is_some() || (self.is_in_list && indent > 0);
        self.fence = markers::fence(item.unwrap_or(line));
        let literal = LITERALS.iter().find(|(start, end)| line.starts_with(start) && !line.contains(end));
        self.literal_end = literal.map(|(_, end)| *end);
        self.fence.is_some() || self.literal_end.is_some()
    }

    fn write(&mut self, marker: Marker<'a>, written: &str, indent: usize, kept: usize, at: usize) {
        let margin = " ".repeat(kept);
        let text = match marker {
            Marker::Callout { quotes, label } => {
                // The quotation's end is the box's.
                let (opening, _) = self.around(written, &label, &format!("{margin}{quotes}"));
                return self.out.insert(&opening, at);
            }
            Marker::Colons(_) if markers::is_colons_only(written) => {
                self.colon_ends_left = self.colon_ends_left.saturating_sub(1);
                self.colon_endings.pop().unwrap_or_default()
            }
            Marker::Colons(label) if self.colon_endings.len() < self.colon_ends_left => {
                let (opening, ending) = self.around(written, &label, &margin);
                self.colon_endings.push(ending);
                opening
            }
            // On a page, a component with no label may still have a picture or a link.
            Marker::Label(label) | Marker::Colons(label)
                if label.is_empty() && !(self.style == Style::Boxes && boxes::shows_something(written)) =>
            {
                String::new()
            }
            Marker::Label(label) | Marker::Colons(label) => {
                let (opening, ending) = self.around(written, &label, &margin);
                opening + &ending
            }
            Marker::Indented(label) => {
                let (opening, ending) = self.around(written, &label, &margin);
                self.open.push(Container { component: None, indent, deeper: Some(STEP), ending });
                opening
            }
            Marker::Opening { name, label } => {
                let (opening, ending) = self.around(written, &label, &margin);
                self.open.push(Container { component: Some(name), indent, deeper: None, ending });
                opening
            }
            Marker::Closing(name) => {
                let place = self.open.iter().rposition(|open| open.component == Some(name));
                self.open.drain(place.unwrap_or(self.open.len())..).rev().map(|open| open.ending).collect()
            }
        };
        self.out.insert(&format!("\n{}", if text.is_empty() { "\n" } else { &text }), at);
    }

    /// What goes before and after a marker's content. Each of its lines starts with `margin`.
    fn around(&mut self, written: &str, label: &str, margin: &str) -> (String, String) {
        let block = |lines: &[String]| -> String {
            lines.iter().map(String::as_str).chain([""]).flat_map(|line| [margin, line, "\n"]).collect()
        };
        self.boxes += 1;
        match self.style {
            Style::Words if label.is_empty() => Default::default(),
            Style::Words => (block(&[format!("**{label}**")]), String::new()),
            Style::Boxes if self.boxes > MAX_BOXES => match boxes::title(written, label) {
                title if title.is_empty() => Default::default(),
                title => (block(&[format!("**{title}**")]), String::new()),
            },
            Style::Boxes => BoxHtml::of(written, label)
                .map(|html| (block(&html.opening), block(&[html.closing.into()])))
                .unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::markdown::{outline, plain_sections};

    #[test]
    fn markers_go_and_their_words_stay() {
        for (typed, words) in [
            (":::tip[Hot *water*]\nWait.\n:::\nEnd", "Tip: Hot water\nWait.\nEnd"),
            ("::: warning Mind\nWait.\n:::", "Warning: Mind\nWait."),
            (
                "!!! note \"Mind\"\n\n    See [a](b).\n\n    ??? tip\n\t    *In*\n\nEnd",
                "Note: Mind\nSee a.\nTip\nIn\nEnd",
            ),
            ("=== \"Linux\"\n\n    ```sh\n    ls\n    ```\n", "Linux\nls"),
            ("> [!NOTE]- Mind\n> Wait.", "Note: Mind\nWait."),
            (
                "import {\n  A,\n} from '@theme/A';\nimport './a.css'\n\nimport duties from abroad",
                "import duties from abroad",
            ),
            ("export const a = {\n  b: 1,\n}\n\n{/* to\ndo */}\nText", "Text"),
            (
                "<Tabs of={[{a: () => 1}]}>\n  <Tab\n    label=\"A > B\">\n    See [a](b).</Tab>\n</Tabs>",
                "A > B\nSee a.",
            ),
            ("<Card title='Tea' />\n<Note>*Hot*</Note>", "Tea\nHot"),
            (
                "````\n```\n:::tip\nimport A from 'a'\n````\n\n    !!! note",
                "```\n:::tip\nimport A from 'a'\n!!! note",
            ),
            ("[[A#B|c]], [[A#B]], ![[a.png|90]] `[[d]]` [[1]](e)", "c, A > B, a.png [[d]] [1]"),
        ] {
            for typed in [typed.to_owned(), typed.replace('\n', "\r\n")] {
                assert_eq!(plain_sections(&typed)[0].text, words, "{typed}");
            }
        }
    }

    #[test]
    fn a_heading_in_an_admonition_takes_no_anchor_from_another() {
        let text = "!!! note\n\n    ## Use\n    a\n\n## Use\nb";
        let found: Vec<_> = outline(text).into_iter().map(|it| (it.anchor, &text[it.range])).collect();
        assert_eq!(found, [("use-1".into(), "## Use\n    a\n\n"), ("use".into(), "## Use\nb")]);
    }
}
