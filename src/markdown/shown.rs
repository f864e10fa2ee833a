//! A document as a page shows it: with its boxes, footnotes and wiki links.

use pulldown_cmark::{Event, Options, Tag, TagEnd, TextMergeWithOffset};

use super::dialect::{Rewritten, Style};
use super::parts::{Part, body_start, plain_parts};
use super::unseen::unseen_parts;
use super::wiki::with_wiki_links;
use crate::text::{Pattern, pattern};

/// The parser takes a tag for text if a value in braces has spaces.
static COMPONENT: Pattern = pattern!(r"<[A-Z][a-z][\w.]*\s[^<>]*=\{[^<>]*>");

/// Visits each event, with the byte of `text` at which it starts.
/// A block of raw HTML is one `Html` event, which may be an admonition's.
pub fn visit_shown(text: &str, mut visit: impl FnMut(Event<'_>, usize)) {
    let boxed = Rewritten::of(text, body_start(text), Style::Boxes);
    let (source, start) = boxed.as_ref().map_or((text, body_start(text)), |boxed| (&boxed.text, 0));
    let seen = Rewritten::without(source, start, &unseen_parts(source, start));
    let (source, start) = seen.as_ref().map_or((source, start), |seen| (&seen.text, 0));
    let original = |at| [&seen, &boxed].into_iter().flatten().fold(at, |at, step| step.original(at));
    visit_plain(source, start, |event, at| visit(event, original(at)));
}

/// As [`visit_shown`], but also with the Markdown in hidden elements and in a generator's comments.
pub(super) fn visit_written(text: &str, mut visit: impl FnMut(Event<'_>)) {
    let boxed = Rewritten::of(text, body_start(text), Style::Boxes);
    let (source, start) = boxed.as_ref().map_or((text, body_start(text)), |boxed| (&boxed.text, 0));
    visit_plain(source, start, |event, _| visit(event));
}

fn visit_plain(source: &str, start: usize, mut visit: impl FnMut(Event<'_>, usize)) {
    let events = plain_parts(source, start, Options::ENABLE_FOOTNOTES).flat_map(Part::into_events);
    let (mut block, mut is_in_code) = (String::new(), false);
    for (event, range) in TextMergeWithOffset::new(with_wiki_links(source, events)) {
        let mut push = |event: Event<'_>| visit(event, range.start);
        // The source tells these from the same characters escaped.
        let is_written = |mark| source.get(range.clone()).is_some_and(|written| written.contains(mark));
        match event {
            Event::Start(Tag::HtmlBlock) => {}
            Event::Html(line) => block.push_str(&line),
            Event::End(TagEnd::HtmlBlock) => push(Event::Html(std::mem::take(&mut block).into())),
            Event::Text(words) if !is_in_code && is_written("={") && !is_written("\\<") => {
                split_at_components(&words, &mut push);
            }
            event => {
                is_in_code = matches!(event, Event::Start(Tag::CodeBlock(_)))
                    || (is_in_code && event != Event::End(TagEnd::CodeBlock));
                push(event);
            }
        }
    }
}

fn split_at_components(words: &str, push: &mut impl FnMut(Event<'_>)) {
    let mut done = 0;
    for tag in COMPONENT.find_iter(words) {
        push(Event::Text(words[done..tag.start()].into()));
        push(Event::InlineHtml(tag.as_str().into()));
        done = tag.end();
    }
    push(Event::Text(words[done..].into()));
}
