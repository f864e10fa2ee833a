//! Splits text into the units that take up a position: words, and characters of unspaced scripts.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::spelling::is_invisible;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnitKind {
    Word,
    /// Of a script whose words cannot be told by spaces; with its marks and, in Thai and Lao, its vowels.
    Character,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit {
    pub kind: UnitKind,
    pub range: Range<usize>,
    /// Counts from 0. A line break skips one, so that no phrase runs from one block into the next.
    pub position: u32,
    /// Forms a pair with the unit before: touching characters, or the words of `a_b`, `a-b` or `a.b`.
    pub joined: bool,
}

pub fn units(text: &str) -> impl Iterator<Item = Unit> {
    let mut chars = text.char_indices();
    let mut previous: Option<(UnitKind, usize)> = None;
    let mut next_position = 0;
    std::iter::from_fn(move || {
        let (start, first, kind) = loop {
            let (at, c) = chars.next()?;
            match class(c) {
                Class::Starts(kind) => break (at, c, kind),
                _ => next_position += u32::from(c == '\n'),
            }
        };
        let mut wants_consonant = is_leading_vowel(first);
        let mut ahead = chars.clone();
        while ahead.next().is_some_and(|(_, c)| match class(c) {
            Class::Continues => true,
            Class::Starts(UnitKind::Word) => kind == UnitKind::Word,
            Class::Starts(UnitKind::Character) => {
                wants_consonant || (kind == UnitKind::Character && is_trailing_vowel(c))
            }
            Class::Separates => false,
        }) {
            chars = ahead.clone();
            wants_consonant = false;
        }
        let mut end = chars.offset();
        if end == start + 1 && first.is_ascii_alphabetic() {
            end += language_suffix_len(&text[end..]);
        }
        let joined = previous.is_some_and(|(before, before_end)| {
            let between = text[before_end..start].trim_end_matches(is_invisible);
            before == kind
                && match kind {
                    UnitKind::Word => matches!(between, "_" | "-" | "." | "::" | "__" | "＿" | "－" | "．"),
                    UnitKind::Character => between.is_empty(),
                }
        });
        previous = Some((kind, end));
        next_position += 1;
        Some(Unit { kind, range: start..end, position: next_position - 1, joined })
    })
}

#[derive(Clone, Copy)]
enum Class {
    Starts(UnitKind),
    Continues,
    Separates,
}

#[inline(always)]
fn class(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Class::Starts(UnitKind::Word),
        '\0'..='\x7f' | '，' | '。' | '、' | '：' | '（' | '）' | '\u{2500}'..='\u{257f}' => {
            Class::Separates
        }
        '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => {
            Class::Starts(UnitKind::Character)
        }
        _ => rarer_class(c),
    }
}

fn rarer_class(c: char) -> Class {
    match c {
        // Half-width voicing marks, and the later letters of a decomposed Hangul syllable.
        '\u{ff9e}' | '\u{ff9f}' | '\u{1160}'..='\u{11ff}' => Class::Continues,
        _ if is_invisible(c) || is_combining_mark(c) => Class::Continues,
        // Fractions and raised digits are no part of the number or word that they touch.
        '¼'..='¾' | '²' | '³' | '¹' => Class::Separates,
        _ if !c.is_alphanumeric() => Class::Separates,
        '\u{e50}'..='\u{e59}' => Class::Starts(UnitKind::Word),
        '\u{e00}'..='\u{109f}' // Thai, Lao, Tibetan, Myanmar
        | '\u{1100}'..='\u{115f}'
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{2e80}'..='\u{31ff}' // radicals, kana, bopomofo, Hangul letters
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ffdc}'
        | '\u{20000}'..='\u{3ffff}' => Class::Starts(UnitKind::Character),
        _ => Class::Starts(UnitKind::Word),
    }
}

/// Thai and Lao vowels that never end a word.
fn is_leading_vowel(c: char) -> bool {
    matches!(c, '\u{e40}'..='\u{e44}' | '\u{ec0}'..='\u{ec4}')
}

/// Thai and Lao vowels that never start one.
fn is_trailing_vowel(c: char) -> bool {
    matches!(c, '\u{e30}' | '\u{e32}' | '\u{e33}' | '\u{eb0}' | '\u{eb2}' | '\u{eb3}')
}

/// What keeps `C++` and `C#` apart from `C`.
fn language_suffix_len(rest: &str) -> usize {
    let ends_word = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphabetic());
    let mut suffixes = ["++", "#"].into_iter();
    suffixes.find(|suffix| rest.strip_prefix(suffix).is_some_and(ends_word)).map_or(0, str::len)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &str) -> Vec<&str> {
        units(text).map(|unit| &text[unit.range]).collect()
    }

    #[test]
    fn scripts_split_their_own_way() {
        assert_eq!(split("用Docker部署 C++, C#"), ["用", "Docker", "部", "署", "C++", "C#"]);
        assert_eq!(split("हिन्दी भाषा। cafe\u{301}"), ["हिन्दी", "भाषा", "cafe\u{301}"]);
        assert_eq!(split("ภาษาไทยที่"), ["ภา", "ษา", "ไท", "ย", "ที่"]);
    }

    #[test]
    fn identifiers_and_touching_characters_are_joined() {
        let joined: Vec<_> = units("a_b c 中文，字x").map(|unit| unit.joined).collect();
        assert_eq!(joined, [false, true, false, false, true, false, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Snippets rely on this: they split a passage without what precedes it.
        #[test]
        fn splitting_can_resume_at_any_unit(text in "([a-c+#_ \n中เกา]|\\PC){0,40}") {
            let all: Vec<_> = units(&text).collect();
            for (index, from) in all.iter().enumerate() {
                let start = from.range.start;
                let resumed = units(&text[start..]).map(|unit| (unit.range.end + start, unit.position + from.position));
                prop_assert!(resumed.eq(all[index..].iter().map(|unit| (unit.range.end, unit.position))));
            }
        }
    }
}
