//! SentencePiece's table of replacements, which XLM-RoBERTa's tokenizer carries in compiled form.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use unicode_segmentation::UnicodeSegmentation;

use super::json::Problem;

pub struct Charsmap {
    /// A double-array trie in the format of darts-clone. Its values are offsets into `replacements`.
    trie: Vec<u32>,
    /// Each ends with a NUL.
    replacements: String,
}

impl Charsmap {
    pub fn new(encoded: &str) -> Result<Self, Problem> {
        let parse = || {
            let bytes = STANDARD.decode(encoded).ok()?;
            let (length, rest) = bytes.split_first_chunk()?;
            let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            let trie = trie.as_chunks().0.iter().map(|unit| u32::from_le_bytes(*unit)).collect();
            Some(Self { trie, replacements: str::from_utf8(replacements).ok()?.into() })
        };
        parse().ok_or_else(|| Problem::Damaged("its precompiled_charsmap cannot be read".into()))
    }

    /// Follows Hugging Face's tokenizer where that differs from SentencePiece, since the vectors are to match:
    /// a short grapheme is replaced whole, and any other by character.
    pub fn apply(&self, text: &str) -> String {
        let mut result = String::with_capacity(text.len());
        for grapheme in text.graphemes(true) {
            match Some(grapheme).filter(|whole| whole.len() < 6).and_then(|whole| self.replacement(whole)) {
                Some(replacement) => result.push_str(replacement),
                None => {
                    let characters = grapheme.split_inclusive(|_| true);
                    result
                        .extend(characters.map(|character| self.replacement(character).unwrap_or(character)));
                }
            }
        }
        result
    }

    /// The replacement for the shortest start of `text` that has one.
    fn replacement(&self, text: &str) -> Option<&str> {
        const IS_VALUE: u32 = 1 << 31;
        const ENDS_KEY: u32 = 1 << 8;
        const IS_FAR: u32 = 1 << 9;
        let unit_at = |index: u32| self.trie.get(index as usize).copied();
        let children = |index: u32, unit: u32| index ^ (unit >> 10 << if unit & IS_FAR == 0 { 0 } else { 8 });
        let mut base = children(0, unit_at(0)?);
        for byte in text.bytes().take_while(|byte| *byte != 0).map(u32::from) {
            let unit = unit_at(base ^ byte).filter(|unit| unit & (IS_VALUE | 0xFF) == byte)?;
            base = children(base ^ byte, unit);
            if unit & ENDS_KEY != 0 {
                return self.replacements.get((unit_at(base)? & !IS_VALUE) as usize..)?.split('\0').next();
            }
        }
        None
    }
}
