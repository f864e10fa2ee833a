//! AsciiDoc. Includes and conditions stay as they are written, and no other file is read.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::draft::{Converted, Draft, as_prose, dedented, link, rule};
use crate::markdown::{is_usable_id, outline, slugify};
use crate::site::{Format, Places};

/// A longer attribute is not filled in, so that a small file cannot become a huge one.
const MAX_ATTRIBUTE_BYTES: usize = 200;

static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([\w-]+)\}").expect("a constant"));
static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    let link = r"(?:link:|(?<xref>xref:)|(?<scheme>https?:))(?<target>[^\s\[]+)\[(?<text>[^\]]*)\]";
    let reference = r"<<(?<to>[^,<>]+)(?:,(?<label>[^<>]*))?>>";
    Regex::new(&format!(r"`[^`]+`|{link}|{reference}|{ANCHOR}|<")).expect("a constant")
});
/// `[[id]]` or `[[id,label]]`. Markdown would take it for a wiki link.
const ANCHOR: &str = r"\[\[(?<id>[\p{L}_:][\w:.-]*)(?:,[^\]]*)?\]\]";
/// An anchor, `[#id]` after any style, or `[id=…]`.
static ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#"{ANCHOR}$|^\[[\w.%-]*#([\w:-]+)|^\[(?:[^\]]*,\s*)?id="?([\w:.-]+)"#))
        .expect("a constant")
});

pub fn convert(text: &str) -> Converted {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let (mut draft, mut attributes, mut at) = (Draft::default(), HashMap::new(), 0);
    // What the `[…]` line above a block says of it.
    let (mut style, mut starts_block) = ("", true);
    let (mut id, mut ids) = (None, HashSet::new());
    while let rest @ [line, ..] = &lines[at..] {
        let is_first = std::mem::replace(&mut starts_block, true);
        let language = style.split(',').nth(1).unwrap_or_default().trim();
        let delimiter = rule(line).filter(|_| line.len() >= 4 || *line == "--");
        at += 1;
        if line.starts_with("```") || matches!(delimiter, Some('-' | '.' | '/' | '+') if *line != "--") {
            let (end, language) = line.strip_prefix("```").map_or((*line, language), |named| ("```", named));
            let length = rest[1..].iter().take_while(|line| **line != end).count();
            if delimiter != Some('/') {
                draft.code(language, &rest[1..=length].join("\n"));
            }
            at = lines.len().min(at + length + 1);
        } else if line.starts_with("//") {
            continue;
        } else if line.is_empty() || delimiter.is_some() || matches!(*line, "+" | "|===" | "<<<") {
            draft.gap();
        } else if let Some(inside) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']'))
            && is_first
        {
            if ["NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION"].contains(&inside) {
                draft.paragraph(&format!("{inside}:"));
            }
            id = id_in(line).or(id);
            style = inside;
            continue;
        } else if let Some((name, value)) = attribute(line) {
            if value.len() <= MAX_ATTRIBUTE_BYTES {
                attributes.insert(name, value);
            }
        } else if let Some((level, text)) =
            marked(line, '=').or_else(|| marked(line, '#')).filter(|_| is_first)
        {
            let text = text.trim_end_matches('=').trim_end();
            let words = inline(text, &attributes);
            ids.extend(id_in(text).or(id));
            let id = id_in(text).or(id).filter(|id| *id != slugify(words.trim()));
            draft.heading(level, &id.map(|id| format!("{} {{#{id}}}", words.trim())).unwrap_or(words));
        } else if let Some(caption) =
            line.strip_prefix('.').filter(|rest| rest.starts_with(char::is_alphanumeric))
        {
            draft.paragraph(&format!("**{}**", inline(caption, &attributes)));
            continue;
        } else if let Some((depth, text)) =
            marked(line.trim_start(), '*').or_else(|| marked(line.trim_start(), '.'))
        {
            let marker = if line.trim_start().starts_with('*') { "-" } else { "1." };
            draft.line(&format!("{}{marker} {}", "   ".repeat(depth - 1), inline(text, &attributes)));
            starts_block = false;
        } else if is_first && (line.starts_with([' ', '\t']) || style.starts_with("source")) {
            let length = rest.iter().take_while(|line| !line.is_empty()).count();
            draft.code(language, &dedented(&rest[..length]).join("\n"));
            at += length - 1;
        } else {
            draft.line(&as_prose(&inline(line, &attributes)));
            starts_block = false;
        }
        style = "";
        id = id.filter(|_| line.is_empty());
    }
    let markdown = draft.finish();
    // The ids of the other headings depend on what renders the file.
    let unknown = outline(&markdown).into_iter().filter(|section| !ids.contains(section.anchor.as_str()));
    let places =
        Places { sections: unknown.map(|section| (section.anchor, None)).collect(), ..Places::default() };
    Converted { places: Some(places), ..Converted::titled_by_heading(markdown) }
}

/// How often `mark` is repeated at the start of the line, and the text after the space that follows.
fn marked(line: &str, mark: char) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches(mark);
    Some((line.len() - rest.len(), rest.strip_prefix(' ')?)).filter(|(count, _)| (1..=6).contains(count))
}

fn id_in(line: &str) -> Option<&str> {
    ID.captures(line)?.iter().skip(1).flatten().map(|id| id.as_str()).find(|id| is_usable_id(id))
}

/// `:name: value`
fn attribute(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix(':')?.split_once(':')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_!".contains(c));
    (is_name && (value.is_empty() || value.starts_with(' '))).then_some((name, value.trim()))
}

fn inline(text: &str, attributes: &HashMap<&str, &str>) -> String {
    let text = ATTRIBUTE.replace_all(text, |found: &Captures<'_>| {
        attributes.get(&found[1]).copied().unwrap_or(&found[0]).to_owned()
    });
    let markdown = INLINE.replace_all(&text, |found: &Captures<'_>| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let target = format!("{}{}", part("scheme"), part("target"));
        match &found[0] {
            "<" => "\\<".into(),
            code if code.starts_with('`') => code.into(),
            _ if !part("id").is_empty() => String::new(),
            _ if !part("xref").is_empty() => cross_reference(&target, part("text")),
            _ if target.is_empty() => cross_reference(part("to").trim(), part("label")),
            _ if part("text").is_empty() => format!("[{target}]({target})"),
            _ => format!("[{}]({target})", part("text").trim_end_matches('^')),
        }
    });
    markdown.into_owned()
}

/// `target` is an id of this file, another file, or `file#id`, where the file may lack its extension.
fn cross_reference(target: &str, label: &str) -> String {
    let label = Some(label.trim().trim_matches('"')).filter(|label| !label.is_empty()).unwrap_or(target);
    let has_extension = |file: &str| Format::of_path(file).is_some();
    let (file, id) =
        target.split_once('#').unwrap_or(if has_extension(target) { (target, "") } else { ("", target) });
    // A section's title, or one of Antora's modules.
    if id.contains(' ') || file.contains([':', '$', '@']) {
        return label.into();
    }
    let extension = if file.is_empty() || has_extension(file) { "" } else { ".adoc" };
    link(label, format!("{file}{extension}#{id}").trim_end_matches('#'))
}
