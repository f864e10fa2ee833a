//! Recognises the marks that admonitions and MDX add to Markdown, at the start of a line.

use std::collections::HashSet;

use crate::text::{Pattern, pattern};

pub(super) const MAX_MARKER_BYTES: usize = 2048;

static COLONS: Pattern = pattern!(r"^:{3,}\s*([\w.-]*)(?:\[(.*)\]|\{.*\})*(.*)$");
static INDENTED: Pattern =
    pattern!(r#"^(?:!!!|\?\?\?\+?) *([a-zA-Z][\w-]*)[a-z -]*?(?: +"(.*)"| +([A-Z].*))?$"#);
static TAB: Pattern = pattern!(r#"^===[+!]* +"(.*)"$"#);
static CALLOUT: Pattern = pattern!(r"^((?:> *)+)\[!([\w-]+)(?:\|[^\]]*)?\][+-]?(\s.*)?$");
static PROGRAM: Pattern = pattern!(
    r#"^(?:import\s+(?:[\w\s{},*$]+\sfrom\s+)?['"][^'"\n]+['"];?[ \t]*(?:\r?\n|$)|export const \w+ =(?s:.*?)\n\r?\n)"#
);
static CAPTION: Pattern =
    pattern!(r#"\s(?:title|label|caption|summary|description|file-name)=(?:"([^"]*)"|'([^']*)')"#);

/// A label is the words that a reader sees in the marker's place, and may be empty.
pub(super) enum Marker<'a> {
    Label(String),
    /// A line of colons, which opens a container if anything follows them, and else closes one.
    Colons(String),
    /// It holds the indented lines that follow.
    Indented(String),
    Callout {
        quotes: &'a str,
        label: String,
    },
    Opening {
        name: &'a str,
        label: String,
    },
    Closing(&'a str),
}

/// The marker that `text` starts with, and its length. `closed` is the components that have a closing tag.
pub(super) fn at_start_of<'a>(
    text: &'a str,
    indent: usize,
    closed: &HashSet<&str>,
) -> Option<(Marker<'a>, usize)> {
    let text = &text[..text.floor_char_boundary(MAX_MARKER_BYTES)];
    let whole_line = text.split_inclusive('\n').next()?;
    let line = whole_line.trim_end();
    let unseen = |len| (Marker::Label(String::new()), len);
    let marker = match line.chars().next()? {
        '<' => return component(text, closed),
        'i' | 'e' if indent == 0 => return Some(unseen(PROGRAM.find(text)?.end())),
        '{' => return Some(unseen(text.strip_prefix("{/*")?.find("*/}")? + "{/**/}".len())),
        ':' => Marker::Colons(label(COLONS.captures(line)?.iter().skip(1))),
        '!' | '?' => Marker::Indented(label(INDENTED.captures(line)?.iter().skip(1))),
        '=' => Marker::Indented(TAB.captures(line)?[1].trim().into()),
        '>' => {
            let found = CALLOUT.captures(line)?;
            Marker::Callout { quotes: found.get(1)?.as_str(), label: label(found.iter().skip(2)) }
        }
        _ => return None,
    };
    Some((marker, whole_line.len()))
}

pub(super) fn is_colons_only(line: &str) -> bool {
    line.trim().strip_prefix(":::").is_some_and(|rest| rest.bytes().all(|byte| byte == b':'))
}

/// `Tip: Its title`, from an admonition's kind and title.
fn label<'a>(parts: impl Iterator<Item = Option<regex::Match<'a>>>) -> String {
    let parts: Vec<_> =
        parts.flatten().map(|part| part.as_str().trim()).filter(|part| !part.is_empty()).collect();
    let Some((kind, title)) = parts.split_first() else { return String::new() };
    let mut kind = (*kind).to_owned();
    if kind.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        kind.make_ascii_lowercase();
        kind[..1].make_ascii_uppercase();
    }
    [&[kind.as_str()], title].concat().join(": ")
}

fn component<'a>(text: &'a str, closed: &HashSet<&str>) -> Option<(Marker<'a>, usize)> {
    let name = component_name(text.strip_prefix("</").unwrap_or(&text[1..]))?;
    let tag = &text[..tag_len(text)?];
    let captions = CAPTION.captures_iter(tag).filter_map(|found| found.get(1).or(found.get(2)));
    let label = captions.flat_map(|words| words.as_str().split_whitespace()).collect::<Vec<_>>().join(" ");
    let marker = if tag.starts_with("</") {
        Marker::Closing(name)
    } else if tag.ends_with("/>") {
        Marker::Label(label)
    } else {
        closed.contains(name).then_some(Marker::Opening { name, label })?
    };
    let rest_of_line = text[tag.len()..].split_inclusive('\n').next().filter(|rest| rest.trim().is_empty());
    Some((marker, tag.len() + rest_of_line.map_or(0, str::len)))
}

/// Up to the first `>` that is in no attribute's value.
fn tag_len(text: &str) -> Option<usize> {
    let (mut quote, mut braces) = (None, 0);
    for (at, c) in text.char_indices() {
        match (c, quote) {
            (_, Some(open)) => quote = Some(open).filter(|&open| open != c),
            ('"' | '\'', _) if braces == 0 => quote = Some(c),
            ('{', _) => braces += 1,
            ('}', _) => braces -= 1,
            ('>', _) if braces == 0 => return Some(at + 1),
            _ => {}
        }
    }
    None
}

pub(super) fn component_name(tag: &str) -> Option<&str> {
    tag.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next().filter(|name| is_component_name(name))
}

/// A component's name has a capital and a small letter, which no HTML tag is written with.
pub(super) fn is_component_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// The backticks or tildes with which this line opens a block of code.
pub(super) fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    Some(&line[..line.len() - info.len()]).filter(|fence| fence.len() >= 3 && !info.contains(mark))
}

/// The rest of a line that starts a list's item.
pub fn after_list_mark(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if after_number.len() < line.len() { &['.', ')'] } else { &['-', '*', '+'] };
    Some(after_number.strip_prefix(marks)?.strip_prefix([' ', '\t'])?.trim_start())
}
