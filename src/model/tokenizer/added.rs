//! Tokens such as `[MASK]`, which are found whole before the text around them is split.

use std::cmp::Reverse;
use std::collections::HashMap;

use regex::Regex;
use serde::Deserialize;

use super::json::Problem;

#[derive(Deserialize)]
pub struct AddedToken {
    pub id: u32,
    pub content: String,
    #[serde(default)]
    pub normalized: bool,
    #[serde(default)]
    single_word: bool,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
}

pub struct AddedTokens {
    finder: Option<Regex>,
    by_content: HashMap<String, AddedToken>,
}

pub enum Part<'a> {
    Text(&'a str),
    Token(u32),
}

impl AddedTokens {
    pub fn new(mut tokens: Vec<AddedToken>) -> Result<Self, Problem> {
        tokens.retain(|token| !token.content.is_empty());
        // Of two that start at one place, the longer wins.
        tokens.sort_by_key(|token| Reverse(token.content.len()));
        let choices: Vec<_> = tokens.iter().map(|token| regex::escape(&token.content)).collect();
        let finder = (!choices.is_empty()).then(|| Regex::new(&choices.join("|"))).transpose()?;
        Ok(Self {
            finder,
            by_content: tokens.into_iter().map(|token| (token.content.clone(), token)).collect(),
        })
    }

    pub fn split<'a>(&self, text: &'a str) -> Vec<Part<'a>> {
        let in_word = |character: char| character.is_alphanumeric() || character == '_';
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in self.finder.iter().flat_map(|finder| finder.find_iter(text)) {
            let token = &self.by_content[found.as_str()];
            let after = &text[found.end()..];
            if token.single_word && (text[..found.start()].ends_with(in_word) || after.starts_with(in_word)) {
                continue;
            }
            let before = text.get(done..found.start()).unwrap_or_default();
            parts.push(Part::Text(if token.lstrip { before.trim_end() } else { before }));
            parts.push(Part::Token(token.id));
            done = text.len() - if token.rstrip { after.trim_start() } else { after }.len();
        }
        parts.push(Part::Text(&text[done..]));
        parts.retain(|part| !matches!(part, Part::Text("")));
        parts
    }
}
