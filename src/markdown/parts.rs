//! A document as the parser's events, with each heading gathered into one part.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::anchors::FormerAnchors;
use super::dialect::{Rewritten, Style};
use super::heading::{Heading, Located};
use super::wiki;

pub(super) enum Part<'a> {
    Heading(Heading<'a>),
    Other(Located<'a>),
}

/// The parser's events after any front matter, each with its byte range in `text`. Headings lose their `{#id}`.
pub fn events(text: &str) -> impl Iterator<Item = Located<'_>> {
    parts(text).flat_map(Part::into_events)
}

pub(super) fn headings(text: &str) -> Vec<Heading<'_>> {
    parts(text).filter_map(Part::into_heading).collect()
}

impl<'a> Part<'a> {
    fn into_heading(self) -> Option<Heading<'a>> {
        if let Self::Heading(heading) = self { Some(heading) } else { None }
    }

    pub fn into_events(self) -> impl Iterator<Item = Located<'a>> {
        match self {
            Self::Heading(heading) => heading.events.into_iter().chain(None),
            Self::Other(event) => Vec::new().into_iter().chain(Some(event)),
        }
    }
}

/// With wiki links as the words that a reader sees.
pub(super) fn shown_parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    let (mut parts, has_links, mut is_in_code) = (parts(text).peekable(), text.contains("[["), false);
    std::iter::from_fn(move || {
        let mut part = parts.next()?;
        match &mut part {
            Part::Other((Event::Start(Tag::CodeBlock(_)), _)) => is_in_code = true,
            Part::Other((Event::End(TagEnd::CodeBlock), _)) => is_in_code = false,
            Part::Other((Event::Text(words), range)) if has_links && !is_in_code => {
                // The parser breaks text at each bracket.
                let mut joined = words.to_string();
                while let Some(Part::Other((Event::Text(more), at))) =
                    parts.next_if(|next| matches!(next, Part::Other((Event::Text(_), _))))
                {
                    joined.push_str(&more);
                    range.end = at.end;
                }
                *words = wiki::as_text(&joined).into_owned().into();
            }
            _ => {}
        }
        Some(part)
    })
}

pub(super) fn parts(text: &str) -> Box<dyn Iterator<Item = Part<'_>> + '_> {
    // The parser's own metadata option also swallows text between two rules in mid-document.
    let start = body_start(text);
    let Some(rewritten) = Rewritten::of(text, start, Style::Words) else {
        return Box::new(plain_parts(text, start, Options::empty()));
    };
    // Version 0.1 rewrote nothing, and so also counted headings that are now part of a comment or a label.
    let mut formers: HashMap<_, _> = plain_parts(text, start, Options::empty())
        .filter_map(Part::into_heading)
        .filter_map(|heading| Some((heading.start, heading.former?)))
        .collect();
    let located = |(event, range): Located<'_>| {
        (event.into_static(), rewritten.original(range.start)..rewritten.original(range.end))
    };
    let in_original = |part| match part {
        Part::Other(event) => Part::Other(located(event)),
        Part::Heading(Heading { events, start, level, text, whole_text, id, id_place, .. }) => {
            let (events, start) = (events.into_iter().map(located).collect(), rewritten.original(start));
            let id_start = rewritten.original(id_place.start);
            let (id_place, former) = (id_start..id_start + id_place.len(), formers.remove(&start));
            Part::Heading(Heading { events, start, level, text, whole_text, id, id_place, former })
        }
    };
    let parts: Vec<Part<'_>> = plain_parts(&rewritten.text, 0, Options::empty()).map(in_original).collect();
    Box::new(parts.into_iter())
}

pub(super) fn plain_parts(text: &str, start: usize, more: Options) -> impl Iterator<Item = Part<'_>> {
    let (mut events, mut formers) = (parse(text, start..text.len(), more), FormerAnchors::default());
    std::iter::from_fn(move || {
        Some(match events.next()? {
            opening @ (Event::Start(Tag::Heading { level, .. }), _) => {
                let heading = Heading::read(text, level, opening, &mut events);
                Part::Heading(Heading { former: Some(formers.of(&heading)), ..heading })
            }
            other => Part::Other(other),
        })
    })
}

pub(super) fn parse(text: &str, within: Range<usize>, more: Options) -> impl Iterator<Item = Located<'_>> {
    let start = within.start;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&text[within], options | more)
        .into_offset_iter()
        .map(move |(event, range)| (event, range.start + start..range.end + start))
}

/// The first byte after a byte order mark and a YAML or TOML front matter block.
pub(super) fn body_start(text: &str) -> usize {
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
