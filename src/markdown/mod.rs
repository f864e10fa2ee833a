//! Reading Markdown by section and in pieces. No I/O.

mod outline;
mod piece;
mod plain;

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser};

pub use outline::{Section, find_section, outline};
pub use piece::piece;
pub use plain::{PlainSection, plain_sections};

/// The parser's events after any front matter, each with its byte range in `text`.
pub fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    // The parser's own metadata option also swallows text between two rules in mid-document.
    let start = body_start(text);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&text[start..], options)
        .into_offset_iter()
        .map(move |(event, range)| (event, range.start + start..range.end + start))
}

/// The first byte after a byte order mark and a YAML or TOML front matter block.
fn body_start(text: &str) -> usize {
    let unmarked = text.trim_start_matches('\u{feff}');
    text.len() - unmarked.len() + front_matter_len(unmarked).unwrap_or(0)
}

fn front_matter_len(text: &str) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next()?;
    let (closings, assignment): (&[&str], _) = match opening.trim_end() {
        "---" => (&["---", "..."], ':'),
        "+++" => (&["+++"], '='),
        _ => return None,
    };
    let mut len = opening.len();
    // A document may also just open with a rule. Front matter opens with a key.
    let mut has_key = false;
    for line in lines {
        len += line.len();
        let line = line.trim_end();
        if closings.contains(&line) {
            return has_key.then_some(len);
        }
        if !has_key && !line.is_empty() && !line.starts_with(['#', '[']) {
            has_key = line.contains(assignment);
            if !has_key {
                return None;
            }
        }
    }
    None
}
