//! Small helpers for other people's text.

use std::cmp::Reverse;
use std::fmt::Display;
use std::time::Duration;

const MOST_COMPARED: usize = 500;

/// A regular expression of our own, compiled when it is first used.
pub type Pattern = std::sync::LazyLock<regex::Regex>;

macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"))
    };
}
pub(crate) use pattern;

/// Makes one harmless line of at most `max_chars` out of a site's or a caller's text.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut visible = words.filter(|&c| !is_hidden(c)).skip_while(|&c| c == ' ');
    let mut line: String = visible.by_ref().take(max_chars).collect();
    if visible.next().is_some() {
        line.pop();
        line.push('…');
    }
    line.truncate(line.trim_end().len());
    line
}

/// Characters that a reader does not see but a terminal or a model acts on.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Up to `count` candidates that `wanted` could be a slip for, best first.
pub fn nearest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    // Comparing is quadratic in length, and the caller chooses the length.
    let wanted = one_line(wanted, 80).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let bonus = if !wanted.is_empty() && candidate.contains(&wanted) { 1.0 } else { 0.0 };
        strsim::jaro_winkler(&wanted, &candidate) + bonus
    };
    let mut candidates: Vec<_> = candidates.into_iter().collect();
    if candidates.len() > MOST_COMPARED {
        // One slip leaves a word's start or its end as it was.
        let middle = wanted.floor_char_boundary(wanted.len() / 2);
        let (start, end) = wanted.split_at(middle);
        candidates.sort_by_cached_key(|candidate| {
            Reverse(u8::from(candidate.contains(start)) + u8::from(candidate.contains(end)))
        });
        candidates.truncate(MOST_COMPARED);
    }
    let mut scored: Vec<_> =
        candidates.into_iter().map(|candidate| (likeness(candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, candidate)| candidate).collect()
}

/// The sentence that offers what [`nearest`] found, after a space; `otherwise` if it found nothing.
pub fn suggestion(known: impl IntoIterator<Item = impl Display>, otherwise: &str) -> String {
    let known: Vec<_> = known.into_iter().map(|name| format!("`{name}`")).collect();
    if known.is_empty() { otherwise.to_owned() } else { format!(" Nearest: {}.", known.join(", ")) }
}

/// A length of time in its largest whole unit, such as `3 hours`.
pub fn rough_duration(duration: Duration) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| duration.as_secs() >= *size).unwrap_or((1, "second"));
    let count = duration.as_secs() / size;
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_drops_what_a_reader_cannot_see() {
        assert_eq!(one_line("  a\n\tb \u{1b}[31m\u{202e}c\u{e0041} ", 50), "a b [31mc");
        assert_eq!(one_line("\u{feff} 标题", 50), "标题");
    }

    #[test]
    fn one_line_cuts_at_a_count_of_characters() {
        assert_eq!(one_line("一二三四", 4), "一二三四");
        assert_eq!(one_line("一二三四五", 4), "一二三…");
    }

    #[test]
    fn nearest_puts_the_likely_slip_first() {
        assert_eq!(nearest("refersh", ["name", "refresh", "cache_dir"], 1), ["refresh"]);
        assert_eq!(nearest("Docker", ["dock", "intro-to-docker"], 1), ["intro-to-docker"]);
        let many: Vec<_> = (0..5_000).map(|n| format!("post-{n}-on-tea")).collect();
        assert_eq!(nearest("psot-4321-on-tea", many.iter().map(String::as_str), 1), ["post-4321-on-tea"]);
    }
}
