//! SentencePiece's vocabulary: a word is cut into the pieces whose scores have the highest sum.

use std::collections::HashMap;

use super::json::Problem;

/// How far an unknown character scores below the rarest piece.
const UNKNOWN_PENALTY: f64 = 10.0;

pub struct Unigram {
    tokens: HashMap<Box<str>, u32>,
    scores: Vec<f64>,
    unknown: u32,
    unknown_score: f64,
    most_characters: usize,
}

/// The best way to cut a word up to some byte: its score, and its last piece.
#[derive(Clone, Copy)]
struct Cut {
    score: f64,
    start: usize,
    token: u32,
}

impl Unigram {
    pub fn new(pieces: Vec<(Box<str>, f64)>, unknown: u32) -> Result<Self, Problem> {
        if unknown as usize >= pieces.len() {
            return Err(Problem::Damaged("its unk_id is not a token".into()));
        }
        let scores: Vec<_> = pieces.iter().map(|(_, score)| *score).collect();
        let unknown_score = scores.iter().copied().fold(f64::INFINITY, f64::min) - UNKNOWN_PENALTY;
        let most_characters = pieces.iter().map(|(piece, _)| piece.chars().count()).fold(1, usize::max);
        let tokens = pieces.into_iter().map(|(piece, _)| piece).zip(0..).collect();
        Ok(Self { tokens, scores, unknown, unknown_score, most_characters })
    }

    pub fn encode(&self, word: &str, tokens: &mut Vec<u32>) {
        let mut best: Vec<Option<Cut>> = vec![None; word.len() + 1];
        for (start, _) in word.char_indices() {
            let so_far = best[start].map_or(0.0, |cut| cut.score);
            for (offset, last) in word[start..].char_indices().take(self.most_characters) {
                let end = start + offset + last.len_utf8();
                let (token, score) = match self.tokens.get(&word[start..end]) {
                    Some(&token) => (token, so_far + self.scores[token as usize]),
                    None if offset == 0 => (self.unknown, so_far + self.unknown_score),
                    None => continue,
                };
                if best[end].is_none_or(|cut| score > cut.score) {
                    best[end] = Some(Cut { score, start, token });
                }
            }
        }
        let backwards = std::iter::successors(best[word.len()], |cut| best[cut.start]);
        let mut pieces: Vec<_> = backwards.map(|cut| cut.token).collect();
        // A run of unknown characters is one token.
        pieces.dedup_by(|one, other| *one == self.unknown && *other == self.unknown);
        tokens.extend(pieces.iter().rev());
    }
}
