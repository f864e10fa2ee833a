//! Which language a post is in, and how that language's words are stemmed.
//!
//! A post's language applies to the words in that language's script. Words in any other script are
//! stemmed as the commonest language written in it, so a Chinese post's Latin words count as English.

use frostem::{Algorithm, Stemmer};

use super::han;
use super::spelling::unaccented;
use super::stop_words;

const SAMPLE_BYTES: usize = 1_200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Script {
    Latin,
    Cyrillic,
    Greek,
    Armenian,
    Arabic,
    Devanagari,
    Tamil,
    /// Has characters and no words.
    Japanese,
}

#[derive(Clone, Copy)]
enum Stemming {
    Snowball(Algorithm),
    /// Keeps so many letters, for languages that pile up endings and have no stemmer that copes.
    Prefix(usize),
    /// Words do not inflect, and their accents tell them apart.
    KeepAccents,
}

/// Two-letter tag, whatlang's code, script and stemming. Each script's default comes first.
/// The index stores row numbers: changing the order needs a new layout version.
const LANGUAGES: &[(&str, &str, Script, Stemming)] = {
    use Algorithm as A;
    use Script::*;
    use Stemming::*;
    &[
        ("en", "eng", Latin, Snowball(A::English)),
        ("ru", "rus", Cyrillic, Snowball(A::Russian)),
        ("el", "ell", Greek, Snowball(A::Greek)),
        ("hy", "hye", Armenian, Snowball(A::Armenian)),
        ("ar", "ara", Arabic, Snowball(A::Arabic)),
        ("hi", "hin", Devanagari, Snowball(A::Hindi)),
        ("ta", "tam", Tamil, Snowball(A::Tamil)),
        ("bg", "bul", Cyrillic, Prefix(5)),
        ("ca", "cat", Latin, Snowball(A::Catalan)),
        ("cs", "ces", Latin, Snowball(A::Czech)),
        ("da", "dan", Latin, Snowball(A::Danish)),
        ("de", "deu", Latin, Snowball(A::German)),
        ("es", "spa", Latin, Snowball(A::Spanish)),
        ("et", "est", Latin, Snowball(A::Estonian)),
        ("eu", "eus", Latin, Snowball(A::Basque)),
        ("fa", "pes", Arabic, Snowball(A::Persian)),
        ("fi", "fin", Latin, Snowball(A::Finnish)),
        ("fr", "fra", Latin, Snowball(A::French)),
        ("ga", "gle", Latin, Snowball(A::Irish)),
        ("hr", "hrv", Latin, Snowball(A::Serbian)),
        ("hu", "hun", Latin, Snowball(A::Hungarian)),
        ("id", "ind", Latin, Snowball(A::Indonesian)),
        ("it", "ita", Latin, Snowball(A::Italian)),
        ("lt", "lit", Latin, Snowball(A::Lithuanian)),
        ("lv", "lav", Latin, Prefix(5)),
        ("ne", "nep", Devanagari, Snowball(A::Nepali)),
        ("nl", "nld", Latin, Snowball(A::Dutch)),
        ("no", "nob", Latin, Snowball(A::Norwegian)),
        ("pl", "pol", Latin, Snowball(A::Polish)),
        ("pt", "por", Latin, Snowball(A::Portuguese)),
        ("ro", "ron", Latin, Snowball(A::Romanian)),
        ("sk", "slk", Latin, Prefix(5)),
        ("sl", "slv", Latin, Prefix(5)),
        ("sr", "srp", Cyrillic, Snowball(A::Serbian)),
        ("sv", "swe", Latin, Snowball(A::Swedish)),
        ("tr", "tur", Latin, Prefix(5)),
        ("uk", "ukr", Cyrillic, Prefix(5)),
        ("vi", "vie", Latin, KeepAccents),
        ("ja", "jpn", Japanese, KeepAccents),
    ]
};

/// These write a compound as one word.
const COMPOUNDING: [&str; 8] = ["da", "de", "et", "fi", "hu", "nl", "no", "sv"];

/// A row of the table above; English by default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Language(u8);

impl Language {
    /// Starts every term that belongs to one language, and no other term.
    pub const STEM_MARK: char = '~';

    /// Reads a tag such as `pt-BR`. A well-formed one that needs no stemmer of its own gives the default.
    pub fn from_tag(tag: &str) -> Option<Self> {
        let primary = tag.trim().split(['-', '_']).next()?.to_ascii_lowercase();
        let primary = if matches!(primary.as_str(), "nb" | "nn") { "no" } else { &primary };
        let known = LANGUAGES.iter().position(|row| row.0 == primary || row.1 == primary);
        known.map(|row| Self(row as u8)).or((primary.len() == 2).then(Self::default))
    }

    /// `None` when the text is too short or too mixed to tell.
    pub fn detect(text: &str) -> Option<Self> {
        let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        if stop_words::is_plainly_english(sample) {
            return Some(Self::default());
        }
        let found = whatlang::detect(sample).filter(whatlang::Info::is_reliable)?;
        Some(Self::from_tag(found.lang().code()).unwrap_or_default())
    }

    pub fn number(self) -> u64 {
        self.0.into()
    }

    pub fn from_number(number: u64) -> Self {
        if number < LANGUAGES.len() as u64 { Self(number as u8) } else { Self::default() }
    }

    /// Appends the term for one or two characters of an unspaced script. Japanese keeps its own, as it tells
    /// apart many that Chinese has merged: `机` is a desk and `機` a machine.
    pub fn push_character_term(self, term: &mut String, spelling: &str) {
        let (tag, _, script, _) = LANGUAGES[usize::from(self.0)];
        if script == Script::Japanese {
            term.push(Self::STEM_MARK);
            term.extend([tag, spelling]);
        } else {
            term.extend(spelling.chars().map(han::folded));
        }
    }

    pub fn has_compounds(self) -> bool {
        COMPOUNDING.contains(&LANGUAGES[usize::from(self.0)].0)
    }

    /// The term for a lower-case word as the start or end of a compound.
    pub fn part_term(self, lower: &str) -> Option<String> {
        let applies = self.has_compounds() && script(lower.chars().next()?) == Some(Script::Latin);
        Some(applies.then(|| self.stem_term(lower))?? + "-")
    }

    /// The term for a lower-case word's stem in a post of this language. It names the stemmer, so that a
    /// query stemmed in every language meets each post in that post's language only.
    pub fn stem_term(self, lower: &str) -> Option<String> {
        let script = script(lower.chars().next()?)?;
        let own = usize::from(self.0);
        let row = if LANGUAGES[own].2 == script {
            own
        } else {
            LANGUAGES.iter().position(|row| row.2 == script)?
        };
        let stem = match LANGUAGES[row].3 {
            Stemming::Snowball(algorithm) => unaccented(&Stemmer::new(algorithm).stem(lower)),
            Stemming::Prefix(letters) => unaccented(lower).chars().take(letters).collect(),
            Stemming::KeepAccents => lower.to_owned(),
        };
        let stem = if stem.is_empty() { lower } else { &stem };
        Some([Self::STEM_MARK.encode_utf8(&mut [0; 4]), LANGUAGES[row].0, stem].concat())
    }
}

fn script(letter: char) -> Option<Script> {
    Some(match letter {
        'a'..='z' | '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => Script::Latin,
        '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Script::Greek,
        '\u{400}'..='\u{52f}' => Script::Cyrillic,
        '\u{530}'..='\u{58f}' => Script::Armenian,
        '\u{620}'..='\u{64a}' | '\u{671}'..='\u{6d3}' => Script::Arabic,
        '\u{900}'..='\u{963}' => Script::Devanagari,
        '\u{b80}'..='\u{bff}' => Script::Tamil,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::search::spelling::lower;

    #[test]
    fn tags_are_read_leniently() {
        assert_eq!(Language::from_tag("PT_br"), Language::from_tag("por"));
        assert_eq!(Language::from_tag("zh-CN"), Some(Language::default()));
        assert_eq!((Language::from_tag("default"), Language::from_tag("")), (None, None));
    }

    #[test]
    fn short_text_is_not_guessed_at() {
        assert_eq!(Language::detect("Passage 12"), None);
        let german = "Die Kinder spielen heute nicht im Garten, weil es schon seit dem frühen Morgen regnet.";
        assert_eq!(Language::detect(german), Language::from_tag("de"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_stemmer_takes_any_word(word in "[a-zà-ÿ]{1,9}|[α-ω]{1,9}|[а-я]{1,9}|[ء-ي]{1,9}|[क-्]{1,9}|\\PC{1,9}") {
            for number in 0..LANGUAGES.len() as u64 {
                let term = Language::from_number(number).stem_term(&lower(&word));
                prop_assert!(term.is_none_or(|term| !term.contains([' ', '\n'])));
            }
        }
    }
}
