//! Turns text into token numbers, as a `tokenizer.json` describes.
//!
//! Only encoding is here, with no offsets, which keeps a vocabulary of 250,000 tokens to tens of megabytes. A
//! file that asks for any other step is refused.

mod added;
mod bpe;
mod charsmap;
mod json;
mod normalize;
mod split;
mod unigram;
mod wordpiece;

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::error::ModelError;
use super::settings::Settings;
use added::{AddedToken, AddedTokens, Part};
use bpe::Bpe;
use json::Problem;
use normalize::Normalizer;
use split::Splitter;
use unigram::Unigram;
use wordpiece::WordPiece;

pub struct Tokenizer {
    /// Found in the text as it is written, and after it is normalized.
    written_tokens: AddedTokens,
    normalized_tokens: AddedTokens,
    normalizer: Normalizer,
    splitter: Splitter,
    vocabulary: Vocabulary,
    opening: Vec<u32>,
    closing: Vec<u32>,
    max_tokens: usize,
}

enum Vocabulary {
    WordPiece(WordPiece),
    Unigram(Unigram),
    Bpe(Bpe),
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    /// Left as text: parsed into a `Value`, it would take more memory than the model's layers.
    #[serde(borrow)]
    model: HashMap<String, &'a RawValue>,
}

impl Tokenizer {
    pub fn read(path: &Path, settings: &Settings) -> Result<Self, ModelError> {
        let bytes = std::fs::read(path).map_err(|cause| ModelError::unreadable(path, cause))?;
        Self::parse(&bytes, settings).map_err(|problem| match problem {
            Problem::Unsupported(what) => ModelError::Unsupported(format!("{what} in its tokenizer")),
            Problem::Damaged(why) => ModelError::damaged(path, why),
        })
    }

    fn parse(bytes: &[u8], settings: &Settings) -> Result<Self, Problem> {
        let file: File = serde_json::from_slice(bytes)?;
        let (vocabulary, highest) = read_vocabulary(&file.model)?;
        let (opening, closing) = read_frame(&file.post_processor)?;
        let added = file.added_tokens.iter().map(|token| &token.id);
        let highest = added.chain(&opening).chain(&closing).fold(highest, |highest, id| highest.max(*id));
        if highest as usize >= settings.config.vocab_size {
            let size = settings.config.vocab_size;
            return Err(Problem::Damaged(format!(
                "it has a token {highest}, but config.json allows {size} tokens"
            )));
        }
        if opening.is_empty() && closing.is_empty() {
            return Err(Problem::Unsupported("no opening or closing token".into()));
        }
        if opening.len() + closing.len() >= settings.max_tokens {
            return Err(Problem::Damaged("the model's longest input leaves no room for text".into()));
        }
        let normalizer = Normalizer::new(&file.normalizer, settings.bert_lower_case)?;
        let (mut normalized, written): (Vec<_>, _) =
            file.added_tokens.into_iter().partition(|token| token.normalized);
        normalized.iter_mut().for_each(|token| token.content = normalizer.apply(&token.content));
        Ok(Self {
            written_tokens: AddedTokens::new(written)?,
            normalized_tokens: AddedTokens::new(normalized)?,
            normalizer,
            splitter: Splitter::new(&file.pre_tokenizer)?,
            vocabulary,
            opening,
            closing,
            max_tokens: settings.max_tokens,
        })
    }

    /// At least one token and at most the model's longest input, with those that open and close every text.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        let room = self.max_tokens - self.closing.len();
        let mut tokens = self.opening.clone();
        for (index, part) in self.written_tokens.split(text).into_iter().enumerate() {
            match part {
                _ if tokens.len() >= room => break,
                Part::Token(token) => tokens.push(token),
                Part::Text(text) => {
                    self.encode_normalized(&self.normalizer.apply(text), index == 0, room, &mut tokens)
                }
            }
        }
        tokens.truncate(room);
        tokens.extend(&self.closing);
        tokens
    }

    pub fn closing_tokens(&self) -> usize {
        self.closing.len()
    }

    fn encode_normalized(&self, text: &str, is_start: bool, room: usize, tokens: &mut Vec<u32>) {
        for (index, part) in self.normalized_tokens.split(text).into_iter().enumerate() {
            let words = match part {
                Part::Token(token) => {
                    tokens.push(token);
                    continue;
                }
                Part::Text(text) => self.splitter.words(text, is_start && index == 0),
            };
            for word in words {
                match &self.vocabulary {
                    _ if tokens.len() >= room => return,
                    Vocabulary::WordPiece(vocabulary) => vocabulary.encode(&word, tokens),
                    Vocabulary::Unigram(vocabulary) => vocabulary.encode(&word, tokens),
                    Vocabulary::Bpe(vocabulary) => vocabulary.encode(&word, tokens),
                }
            }
        }
    }
}

/// The vocabulary, and its highest token.
fn read_vocabulary(model: &HashMap<String, &RawValue>) -> Result<(Vocabulary, u32), Problem> {
    let text = |key: &str| model.get(key).map_or("null", |value| value.get());
    let option = |key| serde_json::from_str::<Value>(text(key));
    let is_set = |key| !["null", "false", "\"\"", "0", "0.0"].contains(&text(key));
    let refuse = |keys: &[&'static str]| match keys.iter().find(|key| is_set(**key)) {
        Some(key) => Err(Problem::Unsupported((*key).into())),
        None => Ok(()),
    };
    let numbered = || -> Result<_, Problem> {
        let tokens: HashMap<Box<str>, u32> = serde_json::from_str(text("vocab"))?;
        Ok((tokens.values().copied().max().unwrap_or(0), tokens))
    };
    // Early files do not name their kind.
    let implied = match (is_set("merges"), is_set("unk_token")) {
        (true, _) => "BPE",
        (false, true) => "WordPiece",
        (false, false) => "Unigram",
    };
    match option("type")?.as_str().unwrap_or(implied) {
        "WordPiece" => {
            let (highest, tokens) = numbered()?;
            let vocabulary = WordPiece::new(
                tokens,
                option("unk_token")?.as_str().unwrap_or("[UNK]"),
                option("continuing_subword_prefix")?.as_str().unwrap_or("##"),
                option("max_input_chars_per_word")?.as_u64().unwrap_or(100) as usize,
            );
            Ok((Vocabulary::WordPiece(vocabulary?), highest))
        }
        "Unigram" => {
            refuse(&["byte_fallback"])?;
            let pieces: Vec<_> = serde_json::from_str(text("vocab"))?;
            let highest = pieces.len().saturating_sub(1) as u32;
            Ok((Vocabulary::Unigram(Unigram::new(pieces, serde_json::from_str(text("unk_id"))?)?), highest))
        }
        "BPE" => {
            refuse(&[
                "byte_fallback",
                "dropout",
                "unk_token",
                "continuing_subword_prefix",
                "end_of_word_suffix",
            ])?;
            let (highest, tokens) = numbered()?;
            Ok((Vocabulary::Bpe(Bpe::new(tokens, text("merges"), is_set("ignore_merges"))?), highest))
        }
        other => Err(Problem::Unsupported(format!("the {other:?} model"))),
    }
}

/// The tokens that go before and after every text.
fn read_frame(processor: &Value) -> Result<(Vec<u32>, Vec<u32>), Problem> {
    let (mut opening, mut closing) = (Vec::new(), Vec::new());
    for (kind, step) in json::steps(processor, "processors")? {
        match kind {
            "BertProcessing" | "RobertaProcessing" => {
                opening.push(u32::deserialize(&step["cls"][1])?);
                closing.push(u32::deserialize(&step["sep"][1])?);
            }
            "TemplateProcessing" => {
                let mut side = &mut opening;
                for item in step["single"].as_array().into_iter().flatten() {
                    match item["SpecialToken"]["id"].as_str() {
                        Some(name) => {
                            side.extend(Vec::<u32>::deserialize(&step["special_tokens"][name]["ids"])?)
                        }
                        None => side = &mut closing,
                    }
                }
            }
            // This one changes only offsets.
            "ByteLevel" => {}
            other => return Err(Problem::Unsupported(format!("the {other:?} post-processor"))),
        }
    }
    Ok((opening, closing))
}
