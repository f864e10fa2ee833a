//! Dotted numbers, such as versions and addresses, and the letters that are written onto their front.

use super::spelling::{lower, unaccented};
use super::units::Unit;

/// The term for the first `count` of `units`, if they are numbers with dots between: `2.4` of `v2.4.1`.
/// The dots stay, so that it is not `24`, unless one may mark thousands as in `1.000`.
pub fn dotted(text: &str, units: &[Unit], count: usize) -> Option<String> {
    let units = units.get(..count)?;
    let is_dotted = |pair: &[Unit]| {
        pair[1].joined
            && text[pair[0].range.end..].starts_with(['.', '．'])
            && text[pair[1].range.start..].starts_with(char::is_numeric)
    };
    if !units.windows(2).all(is_dotted) {
        return None;
    }
    let mut words: Vec<_> = units.iter().map(|unit| unaccented(&lower(&text[unit.range.clone()]))).collect();
    words[0] = split_prefix(&words[0])?.1.to_owned();
    let may_be_thousands = count == 2 && words[1].len() == 3;
    Some(words.join(if may_be_thousands { "" } else { "." }))
}

/// The letters and the number of the first unit, if it starts a dotted number as in `v2.4` or `go1.22`.
pub fn prefixed(text: &str, units: &[Unit]) -> Option<(String, String)> {
    dotted(text, units, 2)?;
    let word = unaccented(&lower(&text[units[0].range.clone()]));
    let (prefix, number) = split_prefix(&word).filter(|(prefix, _)| !prefix.is_empty())?;
    Some((prefix.to_owned(), number.to_owned()))
}

fn split_prefix(word: &str) -> Option<(&str, &str)> {
    let (prefix, number) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    number.bytes().all(|byte| byte.is_ascii_digit()).then_some((prefix, number))
}
