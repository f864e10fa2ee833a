//! The changes that a tokenizer makes to a text before it splits it.

use regex::{NoExpand, Regex};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::charsmap::Charsmap;
use super::json::{self, Problem};

const CONTROLS: &str = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}--\t\n\r]";

pub struct Normalizer(Vec<Step>);

enum Step {
    Replace(Regex, String),
    Map(fn(&str) -> String),
    Charsmap(Charsmap),
}

impl Normalizer {
    pub fn new(section: &Value, bert_lower_case: Option<bool>) -> Result<Self, Problem> {
        let replace =
            |pattern: &str, by: &str| Regex::new(pattern).map(|found| Step::Replace(found, by.into()));
        let nfd = || Step::Map(|text| text.nfd().collect());
        // By character, unlike `str::to_lowercase`, which gives a word's last sigma its own form.
        let lower_case = || Step::Map(|text| text.chars().flat_map(char::to_lowercase).collect());
        let mut steps = Vec::new();
        for (kind, step) in json::steps(section, "normalizers")? {
            let is_on = |key: &str| step[key] != false;
            match kind {
                "BertNormalizer" => {
                    let is_lower = bert_lower_case.unwrap_or(is_on("lowercase"));
                    if is_on("clean_text") {
                        steps.extend([replace(CONTROLS, "")?, replace(r"[\s--\x20]", " ")?]);
                    }
                    steps.extend(is_on("handle_chinese_chars").then_some(Step::Map(space_ideographs)));
                    if step["strip_accents"].as_bool().unwrap_or(is_lower) {
                        steps.extend([nfd(), replace(r"\p{Mn}", "")?]);
                    }
                    steps.extend(is_lower.then(lower_case));
                }
                "Precompiled" => {
                    let encoded = step["precompiled_charsmap"].as_str().unwrap_or_default();
                    steps.push(Step::Charsmap(Charsmap::new(encoded)?));
                }
                "Replace" => {
                    steps.push(replace(&json::pattern(step)?, step["content"].as_str().unwrap_or_default())?)
                }
                "Strip" => {
                    steps.extend(is_on("strip_left").then_some(Step::Map(|text| text.trim_start().into())));
                    steps.extend(is_on("strip_right").then_some(Step::Map(|text| text.trim_end().into())));
                }
                "StripAccents" => steps.push(replace(r"\p{M}", "")?),
                "Lowercase" => steps.push(lower_case()),
                "NFD" => steps.push(nfd()),
                "NFC" => steps.push(Step::Map(|text| text.nfc().collect())),
                "NFKD" => steps.push(Step::Map(|text| text.nfkd().collect())),
                "NFKC" => steps.push(Step::Map(|text| text.nfkc().collect())),
                other => return Err(Problem::Unsupported(format!("the {other:?} normalizer"))),
            }
        }
        Ok(Self(steps))
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, step| match step {
            Step::Replace(pattern, by) => pattern.replace_all(&text, NoExpand(by)).into_owned(),
            Step::Map(map) => map(&text),
            Step::Charsmap(map) => map.apply(&text),
        })
    }
}

/// BERT takes each Han character as a word. These ranges are the reference tokenizer's, gap included.
fn space_ideographs(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character) {
            0x3400..=0x4DBF
            | 0x4E00..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x20000..=0x2A6DF
            | 0x2A700..=0x2B81F
            | 0x2B920..=0x2CEAF
            | 0x2F800..=0x2FA1F => spaced.extend([' ', character, ' ']),
            _ => spaced.push(character),
        }
    }
    spaced
}
