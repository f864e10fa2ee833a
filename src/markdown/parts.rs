//! A document as the parser's events, with each heading gathered into one part.

use std::collections::VecDeque;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::components::Components;
use super::heading::{Heading, Located};

pub(super) enum Part<'a> {
    Heading(Heading<'a>),
    Other(Located<'a>),
}

/// The parser's events after any front matter, each with its byte range in `text`. Headings lose their `{#id}`.
pub fn events(text: &str) -> impl Iterator<Item = Located<'_>> {
    parts(text).flat_map(|part| match part {
        Part::Heading(heading) => heading.events.into_iter().chain(None),
        Part::Other(event) => Vec::new().into_iter().chain(Some(event)),
    })
}

pub(super) fn parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    // The parser's own metadata option also swallows text between two rules in mid-document.
    let mut events = parse(text, body_start(text)..text.len());
    let mut components = Components::of(text);
    // The open block, if a component's content may be in it.
    let mut raw_block: Option<Tag<'_>> = None;
    let mut pending = VecDeque::new();
    std::iter::from_fn(move || {
        if let Some(part) = pending.pop_front() {
            return Some(part);
        }
        let (event, range) = events.next()?;
        match (&event, &raw_block) {
            (&Event::Start(Tag::Heading { level, .. }), _) => {
                return Some(Part::Heading(Heading::read(text, level, (event, range), &mut events)));
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => components.note_fence(),
            (Event::Start(tag @ Tag::CodeBlock(_)), _) if components.is_inside_one() => {
                raw_block = Some(tag.clone())
            }
            (Event::Start(Tag::HtmlBlock), _) => raw_block = Some(Tag::HtmlBlock),
            (Event::End(_), _) => raw_block = None,
            (Event::Html(line) | Event::Text(line), Some(block)) if components.is_heading(line) => {
                if let Some(heading) = heading_in(text, range.clone()) {
                    pending.push_back(Part::Heading(Heading { is_in_component: true, ..heading }));
                    pending.push_back(Part::Other((Event::Start(block.clone()), range.end..range.end)));
                    return Some(Part::Other((Event::End(block.to_end()), range.start..range.start)));
                }
            }
            _ => {}
        }
        Some(Part::Other((event, range)))
    })
}

fn heading_in(text: &str, line: Range<usize>) -> Option<Heading<'_>> {
    let mut events = parse(text, line.end - text[line.clone()].trim_start().len()..line.end);
    let opening = events.next()?;
    let Event::Start(Tag::Heading { level, .. }) = opening.0 else { return None };
    Some(Heading::read(text, level, opening, &mut events))
}

fn parse(text: &str, within: Range<usize>) -> impl Iterator<Item = Located<'_>> {
    let start = within.start;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&text[within], options)
        .into_offset_iter()
        .map(move |(event, range)| (event, range.start + start..range.end + start))
}

/// The first byte after a byte order mark and a YAML or TOML front matter block.
fn body_start(text: &str) -> usize {
    let unmarked = text.trim_start_matches('\u{feff}');
    text.len() - unmarked.len() + front_matter_len(unmarked).unwrap_or(0)
}

fn front_matter_len(text: &str) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next()?;
    let (closings, assignment): (&[&str], _) = match opening.trim_end() {
        "---" => (&["---", "..."], ':'),
        "+++" => (&["+++"], '='),
        _ => return None,
    };
    let mut len = opening.len();
    // A document may also just open with a rule. Front matter opens with a key.
    let mut has_key = false;
    for line in lines {
        len += line.len();
        let line = line.trim_end();
        if closings.contains(&line) {
            return has_key.then_some(len);
        }
        if !has_key && !line.is_empty() && !line.starts_with(['#', '[']) {
            has_key = line.contains(assignment);
            if !has_key {
                return None;
            }
        }
    }
    None
}
