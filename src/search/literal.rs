//! Finds what a query means to the letter although it is not in quotes: identifiers and error messages.

use super::language::Language;
use super::query::{Phrase, phrase};
use super::spelling::camel_parts;
use super::units::{UnitKind, units};

const MOST_IDENTIFIERS: usize = 4;

/// The whole query, and each identifier in it. A post that holds more of them ranks before any that holds fewer.
pub fn literals(query: &str, languages: &[Language]) -> Vec<Phrase> {
    let count = |kind| units(query).filter(|unit| unit.kind == kind).count();
    // Two plain words stand side by side in many a post that is about something else.
    let is_telling =
        count(UnitKind::Word) != 2 || count(UnitKind::Character) > 0 || !query.trim().contains(' ');
    let identifiers = tokens(query).filter(|token| is_identifier(token)).take(MOST_IDENTIFIERS);
    let texts = is_telling.then_some(query).into_iter().chain(identifiers);
    texts.filter_map(|text| phrase(text, &units(text).collect::<Vec<_>>(), languages)).collect()
}

/// To a model, one code or name is much like another.
pub fn is_only_identifiers(query: &str) -> bool {
    query.is_ascii() && tokens(query).next().is_some() && tokens(query).all(is_identifier)
}

fn tokens(query: &str) -> impl Iterator<Item = &str> {
    let parts = query.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.:".contains(c));
    parts.map(|part| part.trim_matches(['-', '.', ':'])).filter(|token| !token.is_empty())
}

fn is_identifier(token: &str) -> bool {
    let digits = token.bytes().filter(u8::is_ascii_digit).count();
    let is_code = digits >= 3 && (token.starts_with(char::is_alphabetic) || token.starts_with("0x"));
    let is_version = digits >= 3 && token.matches('.').count() >= 2;
    // `GitHub` and `iPhone` are names like any other.
    let is_camel_case = match camel_parts(token)[..] {
        [first, _] => first.len() > 2 && first.starts_with(char::is_lowercase),
        ref parts => parts.len() > 2,
    };
    token.contains('_') || token.contains("::") || is_code || is_version || is_camel_case
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_told_from_words() {
        for text in [
            "out_trade_no",
            "std::mem",
            "E0382?",
            "ORA-00942",
            "0x80070005",
            "2.4.1",
            "getUser",
            "NullPointerException",
        ] {
            assert!(is_only_identifiers(text), "{text}");
        }
        for text in
            ["", "cache", "GitHub", "iPhone", "k8s", "1990s", "2026", "well-known", "why E0382", "E0382错误"]
        {
            assert!(!is_only_identifiers(text), "{text}");
        }
    }
}
