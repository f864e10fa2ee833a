//! The words that a longer word may be made of.

use super::spelling::{SOFT_HYPHEN, ZERO_WIDTH_SPACE};

/// Shorter stretches are mostly syllables and endings.
pub const MIN_PART_LETTERS: usize = 4;
const MIN_REST_LETTERS: usize = 3;
/// These bound the terms that one word can give.
const MAX_LETTERS: usize = 48;
const MAX_MARKED_PIECES: usize = 12;

/// Every start and end of a word that could be a word itself. With no dictionary most are not, and
/// nobody searches for those.
pub fn starts_and_ends(word: &str) -> Vec<&str> {
    let cuts: Vec<_> = word.char_indices().map(|(at, _)| at).collect();
    if cuts.len() > MAX_LETTERS || !word.chars().all(char::is_alphabetic) {
        return Vec::new();
    }
    let lengths = MIN_PART_LETTERS..=cuts.len().saturating_sub(MIN_REST_LETTERS);
    lengths.flat_map(|len| [&word[..cuts[len]], &word[cuts[cuts.len() - len]..]]).collect()
}

/// The stretches between the places where a word's author lets a line break. Those may be syllables, so
/// neighbours also count together.
pub fn marked_parts(written: &str) -> Vec<String> {
    let marks = [SOFT_HYPHEN, ZERO_WIDTH_SPACE];
    if !written.contains(marks) {
        return Vec::new();
    }
    let pieces: Vec<_> = written.split(marks).take(MAX_MARKED_PIECES).collect();
    let runs = (1..pieces.len()).flat_map(|len| pieces.windows(len)).map(<[_]>::concat);
    // A space of no width may also be all that stands between two words, however short.
    let words = written.split(ZERO_WIDTH_SPACE).map(str::to_owned);
    runs.filter(|run| run.chars().count() >= MIN_PART_LETTERS).chain(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_leaves_room_for_another() {
        assert_eq!(starts_and_ends("haustür"), ["haus", "stür"]);
        assert!(starts_and_ends("geräte").is_empty() && starts_and_ends("deadbeef42").is_empty());
    }
}
