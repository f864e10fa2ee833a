//! Numbers that stand for a piece of text.

use xxhash_rust::xxh3::xxh3_64;

/// The same in every build, since facts are stored.
pub fn digest(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

/// How much a text says. Counts and dates say nothing, and a Chinese character as much as three letters.
pub fn weight(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphabetic()).map(char::len_utf8).sum()
}
