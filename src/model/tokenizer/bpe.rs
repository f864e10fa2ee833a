//! Byte-pair encoding: a word starts as characters, and neighbours are joined in the order of a list of merges.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use serde::Deserialize;

use super::json::Problem;

pub struct Bpe {
    tokens: HashMap<Box<str>, u32>,
    merges: HashMap<(u32, u32), Merge>,
    /// Whether a word that is a token is taken as it is.
    takes_whole_words: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merge {
    rank: u32,
    token: u32,
}

/// Borrowed from the file unless it has an escape. There are hundreds of thousands.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// One of a word's pieces, in a linked list. It has no token once it is joined to the one before.
struct Piece {
    token: Option<u32>,
    previous: Option<usize>,
    next: usize,
}

impl Bpe {
    /// `listed` is a JSON array of pairs, or in older files of strings with a space between the two.
    pub fn new(
        tokens: HashMap<Box<str>, u32>,
        listed: &str,
        takes_whole_words: bool,
    ) -> Result<Self, Problem> {
        let mut joined = String::new();
        let mut read = |rank, (left, right): (&str, &str)| {
            joined.clear();
            joined.extend([left, right]);
            let token = |text: &str| tokens.get(text).copied();
            Some(((token(left)?, token(right)?), Merge { rank, token: token(&joined)? }))
        };
        let merges: Option<_> = match serde_json::from_str::<Vec<(Text, Text)>>(listed) {
            Ok(pairs) => {
                pairs.iter().zip(0..).map(|((left, right), rank)| read(rank, (&left.0, &right.0))).collect()
            }
            Err(_) => {
                let lines: Vec<Text> = serde_json::from_str(listed)?;
                lines.iter().zip(0..).map(|(line, rank)| read(rank, line.0.split_once(' ')?)).collect()
            }
        };
        let merges = merges.ok_or_else(|| Problem::Damaged("a merge names a token that it lacks".into()))?;
        Ok(Self { tokens, merges, takes_whole_words })
    }

    pub fn encode(&self, word: &str, tokens: &mut Vec<u32>) {
        if let Some(token) = self.tokens.get(word).filter(|_| self.takes_whole_words) {
            return tokens.push(*token);
        }
        let characters = word.split_inclusive(|_| true).filter_map(|character| self.tokens.get(character));
        let mut pieces: Vec<_> = characters
            .enumerate()
            .map(|(at, token)| Piece { token: Some(*token), previous: at.checked_sub(1), next: at + 1 })
            .collect();
        let merge_at = |pieces: &[Piece], at: usize| {
            let pair = (pieces[at].token?, pieces.get(pieces[at].next)?.token?);
            Some(Reverse((*self.merges.get(&pair)?, at)))
        };
        let mut queue: BinaryHeap<_> = (0..pieces.len()).filter_map(|at| merge_at(&pieces, at)).collect();
        while let Some(queued @ Reverse((merge, at))) = queue.pop() {
            // An earlier merge may have taken either piece.
            if merge_at(&pieces, at) != Some(queued) {
                continue;
            }
            let right = pieces[at].next;
            let next = pieces[right].next;
            pieces[right].token = None;
            (pieces[at].token, pieces[at].next) = (Some(merge.token), next);
            if let Some(piece) = pieces.get_mut(next) {
                piece.previous = Some(at);
            }
            queue.extend(pieces[at].previous.into_iter().chain([at]).filter_map(|at| merge_at(&pieces, at)));
        }
        tokens.extend(pieces.iter().filter_map(|piece| piece.token));
    }
}
