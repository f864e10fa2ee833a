//! Writing Markdown, for the converters of this folder.

use crate::markdown::outline;
use crate::site::Places;

/// A file as Markdown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Converted {
    pub title: Option<String>,
    pub markdown: String,
    pub places: Option<Places>,
    /// What of the file is missing from the Markdown.
    pub warnings: Vec<String>,
}

impl Converted {
    pub(super) fn untitled(markdown: String) -> Self {
        Self { title: None, markdown, places: None, warnings: Vec::new() }
    }

    /// Its title is its first heading, if that is of the first level.
    pub(super) fn titled_by_heading(markdown: String) -> Self {
        let first = outline(&markdown).into_iter().next();
        let title = first.filter(|section| section.level == 1).map(|section| section.heading);
        Self { title, ..Self::untitled(markdown) }
    }
}

/// Markdown that is being written.
#[derive(Default)]
pub struct Draft(String);

impl Draft {
    pub fn line(&mut self, markdown: &str) {
        if markdown.trim().is_empty() {
            return self.gap();
        }
        self.0.push_str(markdown.trim_end());
        self.0.push('\n');
    }

    pub fn bytes_written(&self) -> usize {
        self.0.len()
    }

    /// Ends a paragraph.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn paragraph(&mut self, markdown: &str) {
        self.gap();
        self.line(markdown);
        self.gap();
    }

    pub fn heading(&mut self, level: usize, markdown: &str) {
        self.paragraph(&format!("{} {}", "#".repeat(level.clamp(1, 6)), markdown.trim()));
    }

    pub fn code(&mut self, language: &str, code: &str) {
        let code = code.trim_start_matches('\n').trim_end();
        if code.is_empty() {
            return;
        }
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let language = language.split(|c: char| !c.is_alphanumeric() && !"+#-_".contains(c)).next();
        self.paragraph(&format!("{fence}{}\n{code}\n{fence}", language.unwrap_or_default()));
    }

    pub fn finish(mut self) -> String {
        self.0.truncate(self.0.trim_end().len());
        self.0 + "\n"
    }
}

/// `text` is Markdown, and `target` an address as it was typed.
pub fn link(text: &str, target: &str) -> String {
    let target = target.replace(' ', "%20").replace('(', "%28").replace(')', "%29");
    format!("[{}]({target})", text.replace('[', "\\[").replace(']', "\\]"))
}

/// A line that opens no heading, code block or HTML block, any of which would change the outline.
pub fn as_prose(line: &str) -> String {
    let line = line.trim();
    let is_underline = !line.is_empty() && line.chars().all(|c| matches!(c, '=' | '-'));
    let opens_block = line.starts_with(['#', '<']) || line.starts_with("```") || line.starts_with("~~~");
    if is_underline || opens_block { format!("\\{line}") } else { line.into() }
}

/// A line of text that has no markup, so that it reads the same as Markdown.
pub fn escaped(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    let (mut rest, mut before) = (line.chars().peekable(), ' ');
    while let Some(c) = rest.next() {
        let after = rest.peek().copied().unwrap_or(' ');
        let is_markup = match c {
            '`' => true,
            '\\' => after.is_ascii_punctuation(),
            '<' => !after.is_whitespace(),
            '*' => !(before.is_whitespace() && after.is_whitespace()),
            '_' => !(before.is_alphanumeric() && after.is_alphanumeric()),
            '[' => after == '[',
            ']' => matches!(after, '(' | ':'),
            _ => false,
        };
        text.extend(is_markup.then_some('\\').into_iter().chain([c]));
        before = c;
    }
    as_prose(&text)
}

pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Less the indent that they share.
pub fn dedented<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let shared = lines.iter().filter(|line| !line.trim().is_empty()).map(|line| indent_of(line)).min();
    lines.iter().map(|line| line.get(shared.unwrap_or(0)..).unwrap_or_default()).collect()
}

/// Headings that are marked by a row of one character under them, and perhaps over them. Each style takes the
/// next level when it is first seen.
#[derive(Default)]
pub struct Underlines(Vec<(char, bool)>);

impl Underlines {
    /// The level and text of the heading that `lines` start with, and how many lines it takes.
    pub fn heading<'a>(&mut self, lines: &[&'a str]) -> Option<(usize, &'a str, usize)> {
        let (text, under, has_overline) = match *lines {
            [over, text, under, ..] if rule(over).is_some() && rule(over) == rule(under) => {
                (text, under, true)
            }
            [text, under, ..] if indent_of(text) == 0 => (text, under, false),
            _ => return None,
        };
        let (style, text) = ((rule(under)?, has_overline), text.trim());
        let is_long_enough = under.trim_end().len() >= text.chars().count().min(4);
        if text.is_empty() || rule(text).is_some() || !is_long_enough {
            return None;
        }
        if !self.0.contains(&style) {
            self.0.push(style);
        }
        Some((self.0.iter().position(|known| *known == style)? + 1, text, 2 + usize::from(has_overline)))
    }
}

/// The character of a line that only repeats it.
pub fn rule(line: &str) -> Option<char> {
    let line = line.trim_end();
    line.chars().next().filter(|&first| {
        first.is_ascii_punctuation()
            && line.len() > 1
            && line.chars().all(|c| c == first)
            && !matches!(line, "::" | "..")
    })
}
