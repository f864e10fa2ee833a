//! Obsidian's `%%comments%%`, which only their author is meant to see.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

pub const MARK: &str = "%%";

/// Past this, nothing more counts as code, so that no text costs more than so many readings.
const MAX_READINGS: usize = 32;

pub struct Removed {
    pub text: String,
    /// A comment was not closed, and took the rest of the text with it.
    pub is_cut_short: bool,
}

/// A comment opens outside code and ends at the next mark, wherever that is.
pub fn remove(markdown: &str) -> Removed {
    let mut text = String::with_capacity(markdown.len());
    let mut code = if markdown.contains(MARK) { code_in(markdown, 0) } else { Vec::new() };
    let (mut kept_from, mut readings) = (0, 1);
    let mut marks = markdown.match_indices(MARK).map(|(at, _)| at);
    while let Some(open) = marks.next() {
        if covers(&code, open) {
            continue;
        }
        let Some(close) = marks.next() else {
            // As in `100%%`.
            if markdown[..open].ends_with(|c: char| c.is_ascii_digit()) {
                break;
            }
            return Removed { text: text + &markdown[kept_from..open], is_cut_short: true };
        };
        text.push_str(&markdown[kept_from..open]);
        kept_from = close + MARK.len();
        // A backtick or fence inside the comment opens nothing outside it.
        if covers(&code, close) {
            readings += 1;
            code = if readings > MAX_READINGS { Vec::new() } else { code_in(markdown, kept_from) };
        }
    }
    Removed { text: text + &markdown[kept_from..], is_cut_short: false }
}

pub(super) fn code_in(markdown: &str, from: usize) -> Vec<Range<usize>> {
    let events = Parser::new(&markdown[from..]).into_offset_iter();
    let code = events.filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, range)| range.start + from..range.end + from).collect()
}

pub(super) fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_code_stays() {
        for (typed, shown) in [
            ("a %%x%% b %%y%%", "a  b "),
            ("a\n\n%%\n# x\n\n    y\n\n    %%\nb", "a\n\n\nb"),
            ("`%%` a %%x%% `%%b%%`", "`%%` a  `%%b%%`"),
            ("```mermaid\n%% a\n```\n%%x%%", "```mermaid\n%% a\n```\n"),
            ("%% ` %% a %%x%% `b`", " a  `b`"),
            ("%%\n```\n%%\na %%x%%", "\na "),
            ("%%x%% 100%% sure", " 100%% sure"),
        ] {
            let removed = remove(typed);
            assert_eq!((removed.text.as_str(), removed.is_cut_short), (shown, false), "{typed}");
        }
    }

    #[test]
    fn a_comment_that_is_not_closed_takes_the_rest() {
        let removed = remove("a %%x\n\ny");
        assert_eq!((removed.text.as_str(), removed.is_cut_short), ("a ", true));
    }
}
