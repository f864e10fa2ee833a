//! Cuts the words around a match out of a passage.

use std::ops::Range;

use super::units::Unit;

const MAX_CHARS: usize = 300;
/// The most that is shown before the match. In bytes, since wider characters also say more.
const LEAD_BYTES: usize = 60;
/// Ends a heading, list item or table row, which would otherwise run into the next line.
const LINE_MARK: &str = " ·";

/// One line of text and the byte ranges of the matches in it. `focus` and `matches` are in positions.
pub fn snippet(passage: &str, focus: &Range<u32>, matches: &[Range<u32>]) -> (String, Vec<Range<usize>>) {
    let passage = &with_line_marks(passage);
    let mut units = Vec::with_capacity(passage.len() / 3);
    // Each position takes at least a character, so later ones cannot be shown.
    units.extend(
        super::units::units(passage).take_while(|unit| unit.position <= focus.end + MAX_CHARS as u32),
    );
    let bytes = |positions: &Range<u32>| {
        let from = &units[units.partition_point(|unit| unit.position < positions.start)..];
        let inside = &from[..from.partition_point(|unit| unit.position < positions.end)];
        Some(inside.first()?.range.start..inside.last()?.range.end)
    };
    let first = matches.iter().find(|found| focus.contains(&found.start)).unwrap_or(focus).start;
    let first = units.iter().find(|unit| unit.position >= first);
    let shown = excerpt(passage, &units, first.map_or(0, |unit| unit.range.start));

    let mut text = String::from(if passage[..shown.start].trim().is_empty() { "" } else { "…" });
    let shift = text.len();
    text.push_str(&passage[shown.clone()].replace('\n', " "));
    if !passage[shown.end..].trim().is_empty() {
        text.push('…');
    }

    let mut highlights: Vec<Range<usize>> = Vec::new();
    for found in matches.iter().filter_map(bytes).filter(|found| shown.contains(&found.start)) {
        let found = found.start - shown.start + shift..found.end.min(shown.end) - shown.start + shift;
        match highlights.last_mut().filter(|last| last.end >= found.start) {
            Some(last) => last.end = last.end.max(found.end),
            None => highlights.push(found),
        }
    }
    (text, highlights)
}

/// The mark is no unit, so positions stay as they are.
fn with_line_marks(passage: &str) -> String {
    let mut marked = String::with_capacity(passage.len() + 32);
    for line in passage.trim_end().split_inclusive('\n') {
        match line.strip_suffix('\n') {
            Some(line)
                if !line.is_empty() && !line.ends_with(['.', ',', ':', ';', '{', '。', '，', '：', '；']) =>
            {
                marked.extend([line, LINE_MARK, "\n"]);
            }
            _ => marked.push_str(line),
        }
    }
    marked
}

/// Where to start for the unit at `at`: with the passage or else its sentence, if that is near enough.
fn lead_start(passage: &str, units: &[Unit], at: usize) -> usize {
    if at <= LEAD_BYTES {
        return passage.len() - passage.trim_start().len();
    }
    let earliest = passage.ceil_char_boundary(at - LEAD_BYTES);
    let after = |end: &&str| passage[earliest..at].rfind(end).map(|found| earliest + found + end.len());
    let sentence = ["\n", ". ", "? ", "! ", "。", "？", "！"].iter().filter_map(after).max();
    sentence
        .or_else(|| units.iter().map(|unit| unit.range.start).find(|&start| start >= earliest))
        .unwrap_or(at)
}

/// The bytes to show around the unit at `at`, leaving room for an ellipsis on each side.
fn excerpt(passage: &str, units: &[Unit], at: usize) -> Range<usize> {
    let room = MAX_CHARS - 2;
    let start = lead_start(passage, units, at);
    let end = match passage[start..].char_indices().nth(room) {
        Some((len, _)) => {
            let mut ends = units.iter().rev().map(|unit| unit.range.end);
            ends.find(|&end| end <= start + len && end > at.max(start)).unwrap_or(start + len)
        }
        None => passage.trim_end().len(),
    };
    start..end.max(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_match_it_starts_at_the_focus() {
        let passage = format!("Kettles\n{}Descale it monthly.", "Water boils. ".repeat(40));
        assert_eq!(snippet(&passage, &(82..82), &[]), ("…Descale it monthly.".into(), Vec::new()));
        for position in [0, 5_000] {
            assert!(snippet(&passage, &(position..position), &[]).0.starts_with("Kettles · Water boils."));
        }
    }
}
