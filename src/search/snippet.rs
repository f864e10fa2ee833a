//! Cuts the words around a match out of a passage.

use std::ops::Range;

use super::units::Unit;

const MAX_CHARS: usize = 300;
/// The most that is shown before the match when there is enough to show after it.
const LEAD_CHARS: usize = 70;

/// One line of text and the byte ranges of the matches in it. `focus` and `matches` are in positions.
pub fn snippet(passage: &str, focus: &Range<u32>, matches: &[Range<u32>]) -> (String, Vec<Range<usize>>) {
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
    let first_match = matches.iter().find(|found| focus.contains(&found.start)).unwrap_or(focus);
    let shown = excerpt(passage, &units, bytes(first_match).map_or(0, |range| range.start));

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

/// The bytes to show around the unit at `at`, leaving room for an ellipsis on each side.
fn excerpt(passage: &str, units: &[Unit], at: usize) -> Range<usize> {
    let room = MAX_CHARS - 2;
    let lead = room.saturating_sub(passage[at..].chars().count()).max(LEAD_CHARS);
    let start = match passage[..at].char_indices().nth_back(lead) {
        Some((cut, _)) => units.iter().map(|unit| unit.range.start).find(|&start| start > cut).unwrap_or(at),
        None => passage.len() - passage.trim_start().len(),
    };
    let end = match passage[start..].char_indices().nth(room) {
        Some((len, _)) => {
            let mut ends = units.iter().rev().map(|unit| unit.range.end);
            ends.find(|&end| end <= start + len && end > at.max(start)).unwrap_or(start + len)
        }
        None => passage.trim_end().len(),
    };
    start..end.max(start)
}
