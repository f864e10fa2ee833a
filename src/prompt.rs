//! The prompt in a post: its `<prompt>` block and the `{{PLACEHOLDERS}}` in it. No I/O.

use std::ops::Range;

const LONGEST_NAME: usize = 100;

/// The trimmed text between the first line that is `<prompt>` and the next that is `</prompt>`.
pub fn block(body: &str) -> Option<&str> {
    let mut offset = 0;
    let mut lines = body.split_inclusive('\n').map(|line| {
        offset += line.len();
        (offset - line.len()..offset, line.trim())
    });
    let (opening, _) = lines.find(|(_, line)| *line == "<prompt>")?;
    let (closing, _) = lines.find(|(_, line)| *line == "</prompt>")?;
    Some(body[opening.end..closing.start].trim())
}

/// The argument names that `text` asks for, in lowercase and in order of first use.
pub fn argument_names(text: &str, most: usize) -> Vec<String> {
    let mut names = Vec::new();
    for name in placeholders(text).map(|(_, name)| name.to_lowercase()) {
        if names.len() < most && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The spelling in which a placeholder and an argument's name are compared.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

/// Fills placeholders in one pass, so a value's own braces stay text. One with no value stays as it is.
/// `None` if the result would pass `max_bytes`.
pub fn fill<'a>(text: &str, max_bytes: usize, value_of: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let (mut filled, mut done) = (String::new(), 0);
    for (range, name) in placeholders(text) {
        if let Some(value) = value_of(name) {
            filled.extend([&text[done..range.start], value]);
            done = range.end;
        }
        if filled.len() > max_bytes {
            return None;
        }
    }
    Some(filled + &text[done..])
}

fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let inner = text[start..].strip_prefix("{{")?;
        let length = inner[..inner.floor_char_boundary(LONGEST_NAME)].find("}}")?;
        let name = inner[..length].trim_matches(' ');
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
        is_name.then_some((start..start + length + 4, name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_lines_open_and_close_a_block() {
        assert_eq!(
            block("Use `<prompt>` tags.\r\n```xml\r\n<prompt>\r\n Hi \r\n</prompt>\r\n```"),
            Some("Hi")
        );
        assert_eq!(block("A <prompt> in a sentence </prompt>"), None);
        assert_eq!(block("<prompt>\nnever closed"), None);
    }

    #[test]
    fn values_are_not_expanded_again() {
        let value_of =
            |name: &str| (plain_name(name) == plain_name("code-diff")).then_some("{{CODE_DIFF}} $1");
        let filled = fill("{{{CODE_DIFF}}} {{ OTHER }} {{a b}}", 100, value_of);
        assert_eq!(filled.as_deref(), Some("{{{CODE_DIFF}} $1} {{ OTHER }} {{a b}}"));
        assert_eq!(fill(&"{{CODE_DIFF}}".repeat(9), 100, value_of), None);
        assert_eq!(argument_names("{{B}} {{ 茶 }} {{b}} {{}}", 9), ["b", "茶"]);
    }
}
