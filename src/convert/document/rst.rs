//! reStructuredText, with Sphinx's roles and directives. No directive is run, and no other file is read.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::draft::{Converted, Draft, Underlines, as_prose, dedented, indent_of, link, rule};

/// Deeper blocks are kept as code.
const MAX_DEPTH: usize = 16;
const CODE_DIRECTIVES: [&str; 11] = [
    "code",
    "code-block",
    "sourcecode",
    "parsed-literal",
    "doctest",
    "testcode",
    "testoutput",
    "ipython",
    "math",
    "csv-table",
    "graphviz",
];
/// These only steer the build.
const SILENT_DIRECTIVES: [&str; 9] = [
    "raw",
    "index",
    "meta",
    "contents",
    "currentmodule",
    "module",
    "rst-class",
    "tabularcolumns",
    "testsetup",
];

static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)``(?<code>.+?)``|(?::(?<role>[\w:+-]+):)?`(?<text>[^`]+)`(?<link>__?)?|<")
        .expect("a constant")
});

pub fn convert(text: &str) -> Converted {
    let text = text.replace('\t', "        ");
    let mut reader = Reader::default();
    reader.blocks(&text.lines().map(str::trim_end).collect::<Vec<_>>(), 0);
    Converted::titled_by_heading(reader.draft.finish())
}

#[derive(Default)]
struct Reader {
    draft: Draft,
    underlines: Underlines,
    /// Of the blocks that `::` introduces.
    language: String,
}

impl Reader {
    fn blocks(&mut self, mut lines: &[&str], depth: usize) {
        if depth > MAX_DEPTH {
            return self.draft.code("", &lines.join("\n"));
        }
        while let [line, rest @ ..] = lines {
            let length = if line.is_empty() {
                1
            } else if let Some((level, text, length)) = self.underlines.heading(lines) {
                self.draft.heading(level, &inline(text));
                length
            } else if indent_of(line) > 0 {
                let inner = indented(lines, 0);
                self.blocks(&dedented(inner), depth + 1);
                inner.len()
            } else if *line == ".." || line.starts_with(".. ") {
                let inner =
                    if *line == ".." && rest.first() == Some(&"") { &[][..] } else { indented(rest, 0) };
                self.explicit(line[2..].trim(), &dedented(inner), depth);
                1 + inner.len()
            } else if line.starts_with(">>>") || is_table_border(line) {
                let length = lines.iter().take_while(|line| !line.is_empty()).count();
                self.draft
                    .code(if line.starts_with('>') { "pycon" } else { "" }, &lines[..length].join("\n"));
                length
            } else if rule(line).is_some() {
                1
            } else {
                self.paragraph(lines)
            };
            lines = &lines[length..];
        }
    }

    /// Writes the paragraph or list that `lines` start with, and any code that it introduces. Gives their length.
    fn paragraph(&mut self, lines: &[&str]) -> usize {
        let is_inside = |line: &&&str| !line.is_empty() && !line.trim_start().starts_with(".. ");
        let length = 1 + lines[1..].iter().take_while(is_inside).count();
        let trimmed: Vec<_> = lines[..length].iter().map(|line| line.trim()).collect();
        let text = trimmed.join("\n").replace("\n#. ", "\n1. ");
        let text = text.strip_prefix("#. ").map(|rest| format!("1. {rest}")).unwrap_or(text);
        let Some(before) = text.strip_suffix("::") else {
            self.prose(&text);
            return length;
        };
        self.prose(if before.ends_with(|c: char| !c.is_whitespace()) {
            &text[..text.len() - 1]
        } else {
            before
        });
        // What follows an item's code at the indent of the item's text is prose again.
        let last = lines[length - 1];
        let marker = last.trim_start().split(' ').next().unwrap_or_default();
        let is_item = ["-", "*", "+", "#."].contains(&marker)
            || marker.strip_suffix('.').is_some_and(|number| number.parse::<u32>().is_ok());
        let margin = indent_of(last)
            + if is_item { marker.len() + indent_of(&last.trim_start()[marker.len()..]) } else { 0 };
        let code = indented(&lines[length..], margin);
        self.draft.code(&self.language, &dedented(code).join("\n"));
        length + code.len()
    }

    fn prose(&mut self, text: &str) {
        self.draft.paragraph(&inline(text).lines().map(as_prose).collect::<Vec<_>>().join("\n"));
    }

    /// What starts with `..`: a directive, a footnote, a link's target or a comment.
    fn explicit(&mut self, first: &str, inner: &[&str], depth: usize) {
        let directive = first.split_once("::").filter(|(name, _)| !name.trim().contains([' ', '|']));
        let Some((name, argument)) = directive.map(|(name, argument)| (name.trim(), argument.trim())) else {
            if first.starts_with('[') {
                self.prose(format!("{first}\n{}", inner.join("\n")).trim());
            } else if let Some((name, url)) =
                first.strip_prefix('_').and_then(|rest| rest.split_once(": http"))
            {
                self.prose(&format!("`{} <http{url}>`_", name.trim_matches('`')));
            }
            return;
        };
        let is_option = |line: &&&str| line.starts_with(':') && !line.contains(":`");
        let content = &inner[inner.iter().take_while(is_option).count()..];
        if name == "highlight" {
            self.language = argument.into();
        } else if CODE_DIRECTIVES.contains(&name) {
            self.draft.code(argument, &dedented(content).join("\n"));
        } else if name == "toctree" {
            let entries = content
                .iter()
                .filter(|entry| !entry.is_empty())
                .map(|entry| format!("- :doc:`{}`", entry.trim()));
            self.prose(&entries.collect::<Vec<_>>().join("\n"));
        } else if !SILENT_DIRECTIVES.contains(&name) {
            // The argument of a note is the start of its text.
            let label = format!("**{name}:** {argument}");
            self.blocks(&[&[label.trim_end()][..], content].concat(), depth + 1);
        }
    }
}

/// The leading lines that are blank or indented past `margin`.
fn indented<'a, 'b>(lines: &'a [&'b str], margin: usize) -> &'a [&'b str] {
    &lines[..lines.iter().take_while(|line| line.is_empty() || indent_of(line) > margin).count()]
}

fn is_table_border(line: &str) -> bool {
    (line.starts_with("+-") && line.ends_with("-+"))
        || (line.contains("= ") && line.chars().all(|c| matches!(c, '=' | ' ')))
}

fn inline(text: &str) -> String {
    let markdown = INLINE.replace_all(text, |found: &Captures<'_>| {
        let part = |name| found.name(name).map(|part| part.as_str().replace('\n', " "));
        if let Some(code) = part("code") {
            return if code.contains('`') { format!("`` {code} ``") } else { format!("`{code}`") };
        }
        let Some(text) = part("text") else { return "\\<".into() };
        let titled = text.strip_suffix('>').and_then(|text| text.rsplit_once('<'));
        if matches!(part("role").as_deref(), Some("doc" | "std:doc" | "download")) {
            return titled
                .map_or_else(|| document_link("", &text), |(title, name)| document_link(title.trim(), name));
        }
        match (titled, part("role").as_deref(), part("link").is_some()) {
            (Some(("", url)), None, true) => format!("[{url}]({url})"),
            (Some((title, url)), None, true) if !url.ends_with('_') => format!("[{}]({url})", title.trim()),
            (Some((title, _)), Some(_), _) | (Some((title, _)), _, true) if !title.is_empty() => {
                title.trim().into()
            }
            (None, _, true) | (None, Some("ref" | "term"), _) => text,
            _ => format!("`{}`", text.trim_start_matches(['~', '!'])),
        }
    });
    markdown.into_owned()
}

/// Sphinx names a document by its path less the extension, as a slug does.
fn document_link(title: &str, name: &str) -> String {
    let name = name.trim_start_matches('~');
    let title = if title.is_empty() { name } else { title }.replace('<', "\\<");
    // Another project's document, a toctree's pattern or its own page, or a link that is turned off.
    let is_no_file = name.contains([':', '*', '?']) || name == "self" || name.starts_with('!');
    if is_no_file && !name.starts_with("http://") && !name.starts_with("https://") {
        return title.trim_start_matches('!').into();
    }
    link(&title, name)
}
