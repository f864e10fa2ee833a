//! Evens out the ways in which one word can be written.

use unicode_normalization::UnicodeNormalization;

pub const SOFT_HYPHEN: char = '\u{ad}';
pub const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// Longer words are cut: they are hashes or encoded data, and their start tells them apart.
const MAX_WORD_CHARS: usize = 64;

/// Lower case and ordinary width, with accents: what a stemmer reads.
pub fn lower(word: &str) -> String {
    if word.is_ascii() {
        return word[..word.len().min(MAX_WORD_CHARS)].to_ascii_lowercase();
    }
    let letters = word.chars().take(4 * MAX_WORD_CHARS).filter(|&c| !is_decoration(c)).nfkc();
    let letters = letters.map(|c| if c == 'İ' { 'i' } else { c }).flat_map(char::to_lowercase);
    // A few ligatures expand to whole phrases.
    letters.filter(|c| !c.is_whitespace()).take(MAX_WORD_CHARS).collect()
}

/// Takes the accents off what [`lower`] gave.
pub fn unaccented(lower: &str) -> String {
    if lower.is_ascii() {
        return lower.to_owned();
    }
    let mut plain = String::with_capacity(lower.len());
    for c in lower.nfd() {
        match c {
            // Not every mark: in Indic scripts they are the vowels.
            '\u{300}'..='\u{36f}' | '\u{653}'..='\u{655}' | '\u{93c}' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            _ => plain.push(base_letter(c)),
        }
    }
    plain
}

/// Appends one character of an unspaced script. Its marks are part of its spelling.
pub fn push_character(term: &mut String, character: &str) {
    if character.len() == 3 && character.starts_with(|c| matches!(c, '\u{3400}'..='\u{d7a3}')) {
        term.push_str(character);
    } else {
        term.push_str(&lower(character));
    }
}

/// The words of `camelCase` or `HTTPServer`; nothing for an ordinary word.
pub fn camel_parts(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let mut parts = Vec::new();
    if !word.is_ascii() || word.len() > MAX_WORD_CHARS {
        return parts;
    }
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let mut start = 0;
    for at in 1..bytes.len() {
        if bytes[at].is_ascii_uppercase() && (is_lower(at - 1) || (is_lower(at + 1) && is_lower(at + 2))) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    if start > 0 {
        parts.push(&word[start..]);
    }
    parts
}

/// What only steers line breaks, joining or direction. A reader sees one word on both sides of it.
pub fn is_invisible(c: char) -> bool {
    matches!(c, SOFT_HYPHEN | '\u{61c}' | '\u{180e}' | ZERO_WIDTH_SPACE..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
}

/// Also glyph variants, and the optional vowel points of Hebrew and Arabic.
fn is_decoration(c: char) -> bool {
    is_invisible(c)
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
        || matches!(c, '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{652}' | '\u{670}')
}

/// Variants that Unicode does not decompose.
fn base_letter(c: char) -> char {
    let digit = |zero: char| char::from_digit(u32::from(c) - u32::from(zero), 10).unwrap_or(c);
    match c {
        'ø' => 'o',
        'ł' => 'l',
        'đ' | 'ð' => 'd',
        'ı' => 'i',
        'ς' => 'σ',
        'ى' | 'ی' => 'ي',
        'ک' => 'ك',
        'ة' => 'ه',
        '\u{901}' => '\u{902}',
        '\u{660}'..='\u{669}' => digit('\u{660}'),
        '\u{6f0}'..='\u{6f9}' => digit('\u{6f0}'),
        '\u{966}'..='\u{96f}' => digit('\u{966}'),
        '\u{e50}'..='\u{e59}' => digit('\u{e50}'),
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_meet() {
        let plain = |word| unaccented(&lower(word));
        for (one, other) in [
            ("ＣＡＦÉ", "cafe"),
            ("Straße", "STRASSE"),
            ("İSTANBUL", "ıstanbul"),
            ("ΟΔΟΣ", "οδός"),
            ("Đường", "duong"),
            ("أَحْمَد", "احمد"),
            ("٢٠٢٦", "2026"),
        ] {
            assert_eq!(plain(one), plain(other));
        }
        assert_ne!(plain("काम"), plain("कम"));
    }

    #[test]
    fn camel_case_splits_at_each_word() {
        assert_eq!(camel_parts("parseHTTPRequest"), ["parse", "HTTP", "Request"]);
        assert!(camel_parts("URLs").is_empty() && camel_parts("Plain").is_empty());
    }
}
