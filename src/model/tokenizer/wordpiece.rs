//! BERT's vocabulary: a word is cut into the longest pieces that it has, from the left.

use std::collections::HashMap;

use super::json::Problem;

pub struct WordPiece {
    tokens: HashMap<Box<str>, u32>,
    unknown: u32,
    /// Marks a piece that does not start a word.
    prefix: String,
    longest_word: usize,
}

impl WordPiece {
    pub fn new(
        tokens: HashMap<Box<str>, u32>,
        unknown: &str,
        prefix: &str,
        longest_word: usize,
    ) -> Result<Self, Problem> {
        let unknown =
            *tokens.get(unknown).ok_or_else(|| Problem::Damaged(format!("it has no token {unknown:?}")))?;
        Ok(Self { tokens, unknown, prefix: prefix.into(), longest_word })
    }

    pub fn encode(&self, word: &str, tokens: &mut Vec<u32>) {
        tokens.extend(self.pieces(word).unwrap_or_else(|| vec![self.unknown]));
    }

    fn pieces(&self, word: &str) -> Option<Vec<u32>> {
        if word.chars().count() > self.longest_word {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { &self.prefix };
            let marked = [prefix, rest].concat();
            let mut ends = (prefix.len() + 1..=marked.len()).rev();
            let (end, token) = ends.find_map(|end| Some((end, *self.tokens.get(marked.get(..end)?)?)))?;
            pieces.push(token);
            rest = &rest[end - prefix.len()..];
        }
        Some(pieces)
    }
}
