//! The words that stand for a `[[wiki link]]`.

use std::borrow::Cow;

use regex::Captures;

use crate::text::{Pattern, pattern};

/// The target, and any words after a `|`, which a table escapes.
pub static WIKI_LINK: Pattern = pattern!(r"!?\[\[([^\[\]|\s][^\[\]|\n]*?)(?:\\?\|([^\[\]\n]*))?\]\]");

pub(super) fn as_text(prose: &str) -> Cow<'_, str> {
    WIKI_LINK.replace_all(prose, |link: &Captures<'_>| {
        // After an embedded picture comes its size.
        let is_size =
            |words: &str| link[0].starts_with('!') && words.chars().all(|c| c.is_ascii_digit() || c == 'x');
        match link.get(2).map(|words| words.as_str()).filter(|words| !words.is_empty() && !is_size(words)) {
            Some(words) => words.to_owned(),
            None => link[1].trim_start_matches('#').replace('#', " > "),
        }
    })
}
