//! Plain text: underlined lines are headings, and indented or fenced blocks are code.

use super::draft::{Converted, Draft, Underlines, dedented, escaped, indent_of};

const CODE_INDENT: usize = 4;

pub fn convert(text: &str) -> Converted {
    let text = text.replace('\t', "    ");
    let lines: Vec<_> = text.lines().collect();
    let (mut draft, mut underlines, mut at) = (Draft::default(), Underlines::default(), 0);
    while let rest @ [line, ..] = &lines[at..] {
        let starts_block = at == 0 || lines[at - 1].trim().is_empty();
        at += if let Some(language) = line.strip_prefix("```") {
            let length = rest[1..].iter().take_while(|line| !line.starts_with("```")).count();
            draft.code(language, &rest[1..=length].join("\n"));
            rest.len().min(length + 2)
        } else if starts_block && let Some((level, heading, length)) = underlines.heading(rest) {
            draft.heading(level, &escaped(heading));
            length
        } else if starts_block && indent_of(line) >= CODE_INDENT {
            let is_code = |line: &&&str| line.trim().is_empty() || indent_of(line) >= CODE_INDENT;
            let length = rest.iter().take_while(is_code).count();
            draft.code("", &dedented(&rest[..length]).join("\n"));
            length
        } else {
            draft.line(&escaped(line));
            1
        };
    }
    let mut converted = Converted::titled_by_heading(draft.finish());
    // A heading further down names only its own part.
    converted.title.take_if(|_| !converted.markdown.starts_with("# "));
    converted
}
