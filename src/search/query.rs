//! Reads what a person typed. Any text is a query.

use super::compounds::MIN_PART_LETTERS;
use super::language::Language;
use super::numbers::{dotted, prefixed};
use super::spelling::{camel_parts, lower, unaccented};
use super::stop_words::{is_korean_particle, is_particle, is_stop_word, question_word_len};
use super::terms::{camel_pairs, push_spelling, word_pair};
use super::units::{Unit, UnitKind, units};
use crate::limits;

/// How much each kind of term counts. A word spelled as in the query earns both of the first two.
const STEM: f32 = 0.8;
const SPELLING: f32 = 0.2;
const WORD_PAIR: f32 = 0.7;
const THREE_NUMBERS: f32 = 1.0;
const CAMEL_PAIR: f32 = 0.3;
const CHARACTER_PAIR: f32 = 0.6;
const CHARACTER: f32 = 0.5;

const MIN_TYPO_CHARS: usize = 3;

/// A query's text as terms and quoted phrases, before the index is consulted.
#[derive(Default)]
pub struct ParsedQuery {
    pub wanted: Vec<Wanted>,
    pub phrases: Vec<Phrase>,
    /// The spellings that may hold a typo.
    pub loose_words: Vec<String>,
    /// Of the words that no post holds, but for a typo.
    pub corrected_weight: f32,
}

/// Terms that stand for the same thing.
pub struct Wanted {
    pub terms: Vec<String>,
    pub weight: f32,
    /// How many positions a match covers.
    pub span: u32,
    /// False for what can raise a post but does not make it a match: one character out of a longer word.
    pub selects: bool,
}

impl Wanted {
    /// Whether it stands for a word or character itself, rather than for its spelling or its neighbour.
    pub fn is_essential(&self) -> bool {
        self.span == 1 && self.weight > SPELLING.max(CAMEL_PAIR)
    }
}

pub struct Phrase {
    /// Each distance from the phrase's start, with the terms that may stand there. A post has only one of them.
    pub terms: Vec<(u32, Vec<String>)>,
    pub span: u32,
}

impl ParsedQuery {
    /// Words are stemmed in each of `languages`.
    pub fn new(text: &str, languages: &[Language]) -> Self {
        let text: String =
            text.chars().take(limits::QUERY_CHARS).map(|c| if c == '\n' { ' ' } else { c }).collect();
        let mut parsed = Self::default();
        for keep_all in [false, true] {
            for (part, quoted) in split_quotes(&text) {
                let mut units: Vec<_> = units(part).collect();
                if quoted {
                    parsed.phrases.extend(phrase(part, &units, languages));
                } else if !keep_all {
                    drop_question_words(part, &mut units);
                }
                parsed.add(part, &units, languages, quoted, keep_all || quoted);
            }
            // Only a query made of nothing but stop words is read again.
            if !parsed.wanted.is_empty() {
                break;
            }
        }
        parsed
    }

    fn add(&mut self, text: &str, units: &[Unit], languages: &[Language], quoted: bool, keep_all: bool) {
        let written = |unit: &Unit| &text[unit.range.clone()];
        for (index, unit) in units.iter().enumerate() {
            let previous = index.checked_sub(1).map(|index| &units[index]).filter(|_| unit.joined);
            let next = units.get(index + 1).filter(|next| next.joined);
            if unit.kind == UnitKind::Word {
                let from_here = &units[index..];
                self.want(Vec::from_iter(word_pair(text, from_here)), WORD_PAIR, 2, true);
                self.want(Vec::from_iter(dotted(text, from_here, 3)), THREE_NUMBERS, 3, true);
                let number = without_v(text, from_here);
                self.add_word(number.as_deref().unwrap_or(written(unit)), languages, quoted, keep_all);
                continue;
            }
            if let Some(next) = next {
                self.want(terms(text, &[unit, next], languages), CHARACTER_PAIR, 2, true);
            }
            if !is_particle(written(unit)) || (previous.is_none() && next.is_none()) {
                // A Korean noun of one syllable shares no pair with itself under another particle.
                let is_korean_noun = previous.is_none()
                    && next.is_some_and(|next| is_korean_particle(written(next)))
                    && units.get(index + 2).is_none_or(|after| !after.joined);
                let stands_alone = is_korean_noun
                    || [previous, next].into_iter().flatten().all(|other| is_particle(written(other)));
                let weight = if stands_alone { CHARACTER + CHARACTER_PAIR / 2.0 } else { CHARACTER };
                self.want(terms(text, &[unit], languages), weight, 1, stands_alone);
            }
        }
    }

    fn add_word(&mut self, written: &str, languages: &[Language], quoted: bool, keep_all: bool) {
        let word = lower(written);
        let is_acronym = written.len() > 1 && written.bytes().all(|byte| byte.is_ascii_uppercase());
        if word.is_empty() || (is_stop_word(&word) && !keep_all && !is_acronym) {
            return;
        }
        let spelling = unaccented(&word);
        if !quoted && spelling.chars().count() >= MIN_TYPO_CHARS && spelling.contains(char::is_alphabetic) {
            self.loose_words.push(spelling.clone());
        }
        let mut stems: Vec<_> = languages.iter().filter_map(|language| language.stem_term(&word)).collect();
        stems.sort_unstable();
        stems.dedup();
        self.want(vec![spelling], if stems.is_empty() { STEM + SPELLING } else { SPELLING }, 1, true);
        let parts = languages.iter().filter(|_| word.chars().count() >= MIN_PART_LETTERS);
        let parts: Vec<_> = parts.filter_map(|language| language.part_term(&word)).collect();
        if parts.is_empty() {
            self.want(stems, STEM, 1, true);
        } else {
            // The word on its own earns both halves, so it wins however rare the compound is.
            self.want([&stems[..], &parts].concat(), STEM / 2.0, 1, true);
            self.want(stems, STEM / 2.0, 1, true);
        }
        for pair in camel_pairs(&camel_parts(written)) {
            self.want(vec![pair], CAMEL_PAIR, 1, true);
        }
    }

    /// Asks for these in place of a word with a typo.
    pub fn want_instead(&mut self, terms: Vec<String>) {
        self.corrected_weight += if terms.is_empty() { 0.0 } else { STEM };
        self.want(terms, STEM + SPELLING, 1, true);
    }

    /// Saying something twice does not make it count twice.
    fn want(&mut self, terms: Vec<String>, weight: f32, span: u32, selects: bool) {
        if let Some(known) = self.wanted.iter_mut().find(|known| known.terms == terms) {
            known.weight = known.weight.max(weight);
            known.selects |= selects;
        } else if !terms.is_empty() {
            self.wanted.push(Wanted { terms, weight, span, selects });
        }
    }
}

/// The terms for a word as it is spelled, or for one or two characters in each of `languages`.
fn terms(text: &str, units: &[&Unit], languages: &[Language]) -> Vec<String> {
    let mut spelling = String::new();
    units.iter().for_each(|unit| push_spelling(&mut spelling, text, unit));
    if units.iter().any(|unit| unit.kind == UnitKind::Word) {
        return vec![spelling];
    }
    let mut terms = vec![String::new(); languages.len()];
    languages
        .iter()
        .zip(&mut terms)
        .for_each(|(language, term)| language.push_character_term(term, &spelling));
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// The `2` of `v2.4`. Other letters there name something, but a `v` only says that a version follows.
fn without_v(text: &str, units: &[Unit]) -> Option<String> {
    prefixed(text, units).filter(|(prefix, _)| prefix == "v").map(|(_, number)| number)
}

pub fn phrase(text: &str, units: &[Unit], languages: &[Language]) -> Option<Phrase> {
    let term = |(index, unit): (usize, &Unit)| {
        if let Some(number) = without_v(text, &units[index..]) {
            return Some((unit.position, vec![number]));
        }
        // Pairs are rarer than characters, and cannot match across punctuation.
        match units.get(index + 1).filter(|next| next.joined && next.kind == UnitKind::Character) {
            Some(next) => Some((unit.position, terms(text, &[unit, next], languages))),
            None if unit.joined && unit.kind == UnitKind::Character => None,
            None => Some((unit.position, terms(text, &[unit], languages))),
        }
    };
    Some(Phrase {
        span: units.last()?.position + 1,
        terms: units.iter().enumerate().filter_map(term).collect(),
    })
}

fn drop_question_words(text: &str, units: &mut Vec<Unit>) {
    let mut dropped_until = 0;
    units.retain_mut(|unit| {
        if unit.kind == UnitKind::Character && unit.range.start >= dropped_until {
            unit.joined &= unit.range.start > dropped_until;
            let rest = &text[unit.range.start..];
            dropped_until = question_word_len(rest).map_or(dropped_until, |len| unit.range.start + len);
        }
        unit.range.end > dropped_until
    });
}

/// The stretches of a query, and whether each is in quotes. A quote that is never closed is punctuation.
fn split_quotes(mut text: &str) -> Vec<(&str, bool)> {
    let closings = |opening| match opening {
        '"' | '＂' | '“' | '”' | '„' => Some(&['"', '＂', '”', '“'][..]),
        '«' | '»' => Some(&['»', '«'][..]),
        '「' | '｢' => Some(&['」', '｣'][..]),
        '『' => Some(&['』'][..]),
        _ => None,
    };
    let first_quoted = |text: &'_ str| {
        text.char_indices().find_map(|(at, opening)| {
            let start = at + opening.len_utf8();
            let (len, closing) = text[start..].match_indices(closings(opening)?).next()?;
            Some((at, start..start + len, start + len + closing.len()))
        })
    };
    let mut parts = Vec::new();
    while let Some((before, inside, after)) = first_quoted(text) {
        parts.extend([(&text[..before], false), (&text[inside], true)]);
        text = &text[after..];
    }
    parts.push((text, false));
    parts
}
