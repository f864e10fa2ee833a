//! Makes one character of the simplified and traditional ways to write it, by OpenCC's tables.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use hanconv::RawDictionary::{HKVariants, TSCharacters, TWVariants};

/// Each line is a character and those that may be written for it. As constants, they keep the crate's
/// megabyte of phrases out of the binary. Other tables mean other terms, and so a new layout version.
const TABLES: [&str; 3] = [TSCharacters.text(), TWVariants.text(), HKVariants.text()];
/// Nearly all text is in this block, which is looked up without hashing.
const COMMON: Range<char> = '\u{4e00}'..'\u{a000}';

struct Folds {
    common: Box<[char]>,
    rare: HashMap<char, char>,
}

/// The same character for all forms of one. It is the lowest of them, and not meant to be shown.
pub fn folded(c: char) -> char {
    static FOLDS: LazyLock<Folds> = LazyLock::new(read_tables);
    match c {
        _ if COMMON.contains(&c) => FOLDS.common[c as usize - COMMON.start as usize],
        '\u{3400}'..='\u{4dbf}' | '\u{20000}'..='\u{3ffff}' => FOLDS.rare.get(&c).copied().unwrap_or(c),
        _ => c,
    }
}

/// Which form is right can depend on the word (`乾燥` is `干燥`, but `乾隆` stays), so all on a line become one.
fn read_tables() -> Folds {
    let mut lower_form = HashMap::new();
    let lowest = |lower_form: &HashMap<char, char>, c| {
        std::iter::successors(Some(c), |c| lower_form.get(c).copied()).last().unwrap_or(c)
    };
    for line in TABLES.iter().flat_map(|table| table.lines()).filter(|line| !line.starts_with('#')) {
        let forms = line.chars().filter(|c| !c.is_whitespace());
        let forms: Vec<_> = forms.map(|c| lowest(&lower_form, c)).collect();
        let Some(&first) = forms.iter().min() else { continue };
        lower_form.extend(forms.into_iter().filter(|&c| c != first).map(|c| (c, first)));
    }
    let rare = lower_form.keys().filter(|&c| !COMMON.contains(c));
    Folds {
        common: COMMON.map(|c| lowest(&lower_form, c)).collect(),
        rare: rare.map(|&c| (c, lowest(&lower_form, c))).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(text: &str) -> String {
        text.chars().map(folded).collect()
    }

    #[test]
    fn forms_of_one_word_meet() {
        for forms in [
            "数据库 數據庫",
            "里面 裡面 裏面",
            "干燥 乾燥",
            "了解 瞭解",
            "看着 看著",
            "卫生 衛生 衞生",
            "𫝈 㑮",
        ] {
            let first = fold(forms.split(' ').next().unwrap());
            assert!(forms.split(' ').all(|form| fold(form) == first), "{forms}");
        }
        assert_ne!(fold("买"), fold("賣"));
        assert_eq!(fold("aかカ한"), "aかカ한");
    }
}
