//! Finds what an author keeps from readers: comments, scripts, style sheets, templates and hidden elements.
//!
//! A parser ends such a part at a blank line and reads the rest as Markdown, so they are looked for in the source.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Tag};

use super::parts::parse;
use super::tags::{HtmlTag, TAG};
use crate::text::{Pattern, pattern};

/// Spares most texts a second parse.
static SIGN: Pattern =
    pattern!(r"<!--|\{/\*|\{%-?\s*comment|(?i-u:<script|<style|<template|\shidden[\s=/>])");
static MARK: Pattern = pattern!(&[r"<!--|\{/\*|\{%-?\s*comment\s*-?%\}|", TAG].concat());
/// What starts and ends a part in which no other mark counts.
static LITERALS: [(&str, Pattern); 5] = [
    ("<!--", pattern!(r"-->")),
    ("{/*", pattern!(r"\*/\s*\}")),
    ("{%", pattern!(r"\{%-?\s*endcomment\s*-?%\}")),
    ("script", pattern!(r"(?i)</script\s*>")),
    ("style", pattern!(r"(?i)</style\s*>")),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Prose,
    /// With the block's end.
    Html(usize),
    Code,
    IndentedCode,
}

/// The parts after `start`, in order and apart from each other.
pub(super) fn unseen_parts(text: &str, start: usize) -> Vec<Range<usize>> {
    if !SIGN.is_match(text) {
        return Vec::new();
    }
    let mut finder = Finder { text, places: places(text, start), ..Finder::default() };
    let mut at = start;
    while let Some(mark) = MARK.captures_at(text, at) {
        at = finder.read(&mark);
    }
    let unclosed = finder.open.into_values().flatten().filter_map(|open| open.if_unclosed);
    let mut parts: Vec<_> = finder.parts.into_iter().chain(unclosed).collect();
    parts.sort_unstable_by_key(|part| part.start);
    parts.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    parts
}

fn places(text: &str, start: usize) -> Vec<(Range<usize>, Place)> {
    let place = |(event, range): (Event<'_>, Range<usize>)| match event {
        Event::Start(Tag::HtmlBlock) => Some((range.clone(), Place::Html(range.end))),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => Some((range, Place::IndentedCode)),
        Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => Some((range, Place::Code)),
        _ => None,
    };
    parse(text, start..text.len(), Options::ENABLE_FOOTNOTES).filter_map(place).collect()
}

struct OpenElement {
    start: usize,
    is_unseen: bool,
    /// What it hides if it has no closing tag.
    if_unclosed: Option<Range<usize>>,
}

#[derive(Default)]
struct Finder<'a> {
    text: &'a str,
    places: Vec<(Range<usize>, Place)>,
    open: HashMap<String, Vec<OpenElement>>,
    /// Ends that were looked for in vain, and whether from raw HTML. No later search would find them.
    missing: Vec<(&'static str, bool)>,
    parts: Vec<Range<usize>>,
}

impl Finder<'_> {
    fn place_of(&self, at: usize) -> Place {
        let next = self.places.get(self.places.partition_point(|(range, _)| range.end <= at));
        next.filter(|(range, _)| range.contains(&at)).map_or(Place::Prose, |(_, place)| *place)
    }

    /// Gives where to go on.
    fn read(&mut self, mark: &regex::Captures<'_>) -> usize {
        let Range { start, end } = mark.get_match().range();
        let place = self.place_of(start);
        let is_html = matches!(place, Place::Html(_));
        if !is_html && (place != Place::Prose || self.text[..start].ends_with('\\')) {
            return start + 1;
        }
        let Some(tag) = HtmlTag::of(mark) else {
            let is_comment = &mark[0] == "<!--";
            if !is_comment && is_html && self.open.get("pre").is_some_and(|open| !open.is_empty()) {
                return end;
            }
            // As in a browser, `<!-->` is a whole comment, and one with no end takes all the rest.
            let found = self.literal_end(&mark[0], if is_comment { start + 2 } else { end }, is_html);
            let found = found.or((is_comment && is_html).then_some(self.text.len()));
            self.parts.extend(found.map(|end| start..end));
            return found.unwrap_or(end);
        };
        let name = tag.name.to_ascii_lowercase();
        let is_program = matches!(name.as_str(), "script" | "style");
        if tag.is_component() {
            return end;
        } else if tag.is_closing {
            let open = self.open.get_mut(&name).and_then(Vec::pop);
            self.parts.extend(open.filter(|open| open.is_unseen).map(|open| open.start..end));
            return end;
        } else if is_program
            && is_html
            && !tag.closes_itself
            && let Some(end) = self.literal_end(&name, end, true)
        {
            self.parts.push(start..end);
            return end;
        }
        let is_hidden =
            tag.attribute("hidden").is_some_and(|how| !matches!(&*how, "until-found" | "{false}"));
        let is_unseen = is_hidden || is_program || name == "template";
        if tag.closes_itself || matches!(name.as_str(), "img" | "input" | "br" | "hr") {
            self.parts.extend(is_unseen.then_some(start..end));
        } else {
            let if_unclosed = match place {
                Place::Html(_) if is_hidden && name == "div" => Some(start..self.text.len()),
                Place::Html(block_end) if is_hidden => Some(start..self.text[..block_end].trim_end().len()),
                _ => None,
            };
            self.open.entry(name).or_default().push(OpenElement { start, is_unseen, if_unclosed });
        }
        end
    }

    /// Prose may speak of a mark, so what opens there is not closed by a mark in code.
    fn literal_end(&mut self, opening: &str, from: usize, is_html: bool) -> Option<usize> {
        let (kind, ending) = LITERALS.iter().find(|(kind, _)| opening.starts_with(kind))?;
        if self.missing.contains(&(kind, is_html)) {
            return None;
        }
        let mut ends = ending.find_iter(&self.text[from..]);
        let found = ends.find(|end| is_html || self.place_of(from + end.start()) != Place::Code);
        if found.is_none() {
            self.missing.push((kind, is_html));
        }
        found.map(|end| from + end.end())
    }
}
