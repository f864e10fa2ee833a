//! Splits a normalized text into words, which no token crosses.

use regex::Regex;
use serde_json::Value;

use super::json::{self, Problem};

const BERT_WORDS: &str = r"[[:punct:]\p{P}]|[^\s[:punct:]\p{P}]+";
const GPT2_WORDS: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
/// How the patterns of byte-level tokenizers end: a run of spaces leaves its last to the next word. The
/// `regex` crate cannot look ahead, so `isolate` does that part.
const SPACES_ENDING: &str = r"|\s+(?!\S)|\s+";

pub struct Splitter(Vec<Step>);

enum Step {
    /// Each match is a word, and the rest is dropped.
    Find(Regex),
    /// Each match is a word, and so is what lies between two.
    Isolate(Regex),
    /// Spaces become `mark`, and each starts a word if it `splits`.
    Metaspace {
        mark: char,
        prepend: Prepend,
        splits: bool,
    },
    LeadingSpace,
    /// Each byte becomes one printable character.
    Bytes,
}

#[derive(PartialEq)]
enum Prepend {
    Always,
    First,
    Never,
}

impl Splitter {
    pub fn new(section: &Value) -> Result<Self, Problem> {
        let finding = |pattern: &str| Regex::new(pattern).map(Step::Find);
        let isolating = |pattern: &str| match pattern.strip_suffix(SPACES_ENDING) {
            Some(rest) => Regex::new(&format!(r"{rest}|(?<spaces>\s+)")).map(Step::Isolate),
            None => Regex::new(pattern).map(Step::Isolate),
        };
        let mut steps = Vec::new();
        for (kind, step) in json::steps(section, "pretokenizers")? {
            let is_on = |key: &str| step[key] != false;
            match kind {
                "BertPreTokenizer" => steps.push(finding(BERT_WORDS)?),
                "WhitespaceSplit" => steps.push(finding(r"\S+")?),
                "Whitespace" => steps.push(finding(r"\w+|[^\w\s]+")?),
                "Split" if step["behavior"] == "Isolated" => steps.push(isolating(&json::pattern(step)?)?),
                "Metaspace" => {
                    let mark =
                        step["replacement"].as_str().and_then(|mark| mark.chars().next()).unwrap_or('▁');
                    let prepend = match step["prepend_scheme"].as_str() {
                        _ if !is_on("add_prefix_space") => Prepend::Never,
                        Some("never") => Prepend::Never,
                        Some("first") => Prepend::First,
                        _ => Prepend::Always,
                    };
                    steps.push(Step::Metaspace { mark, prepend, splits: is_on("split") });
                }
                "ByteLevel" => {
                    steps.extend(is_on("add_prefix_space").then_some(Step::LeadingSpace));
                    steps.extend(is_on("use_regex").then(|| isolating(GPT2_WORDS)).transpose()?);
                    steps.push(Step::Bytes);
                }
                other => return Err(Problem::Unsupported(format!("the {other:?} pre-tokenizer"))),
            }
        }
        Ok(Self(steps))
    }

    /// `is_start` says that nothing came before `text`.
    pub fn words(&self, text: &str, is_start: bool) -> Vec<String> {
        self.0.iter().fold(vec![text.into()], |pieces, step| {
            let mut words = Vec::new();
            for (index, piece) in pieces.iter().enumerate() {
                step.apply(piece, is_start && index == 0, &mut words);
            }
            words.retain(|word| !word.is_empty());
            words
        })
    }
}

impl Step {
    fn apply(&self, text: &str, is_start: bool, words: &mut Vec<String>) {
        match self {
            Self::Find(pattern) => words.extend(pattern.find_iter(text).map(|word| word.as_str().into())),
            Self::Isolate(pattern) => isolate(pattern, text, words),
            Self::Metaspace { mark, prepend, splits } => {
                let prepends = *prepend == Prepend::Always || (*prepend == Prepend::First && is_start);
                let mut word = String::new();
                word.extend((prepends && !text.starts_with([' ', *mark])).then_some(mark));
                for character in
                    text.chars().map(|character| if character == ' ' { *mark } else { character })
                {
                    if character == *mark && *splits {
                        words.push(std::mem::take(&mut word));
                    }
                    word.push(character);
                }
                words.push(word);
            }
            Self::LeadingSpace => words.push(format!(" {}", text.strip_prefix(' ').unwrap_or(text))),
            Self::Bytes => words.push(text.bytes().map(printable).collect()),
        }
    }
}

fn isolate(pattern: &Regex, text: &str, words: &mut Vec<String>) {
    let mut done = 0;
    while let Some(found) = pattern.find_at(text, done).filter(|found| !found.is_empty()) {
        let mut word = found.as_str();
        let last = word.floor_char_boundary(word.len() - 1);
        let is_spaces =
            || pattern.captures_at(text, found.start()).is_some_and(|groups| groups.name("spaces").is_some());
        if last > 0 && found.end() < text.len() && word.trim_start().is_empty() && is_spaces() {
            word = &word[..last];
        }
        words.extend([text[done..found.start()].into(), word.into()]);
        done = found.start() + word.len();
    }
    words.push(text[done..].into());
}

/// GPT-2's alphabet: the bytes that Latin-1 cannot print take the characters from U+0100 on, in order.
fn printable(byte: u8) -> char {
    let place = match byte {
        0..=0x20 => byte,
        0x7F..=0xA0 => byte - 0x7F + 33,
        0xAD => 67,
        _ => return byte.into(),
    };
    char::from_u32(0x100 + u32::from(place)).unwrap_or_default()
}
