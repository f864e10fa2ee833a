//! A document as a page shows it: with its boxes, footnotes and wiki links.

use pulldown_cmark::{Event, LinkType, Options, Tag, TagEnd, TextMergeWithOffset};

use super::dialect::{Rewritten, Style};
use super::heading::Located;
use super::parts::{Part, body_start, plain_parts};
use super::wiki::{self, WIKI_LINK};
use crate::site::picture_type;
use crate::text::{Pattern, pattern};

const WIKI: LinkType = LinkType::WikiLink { has_pothole: false };

/// The parser takes a tag for text if a value in braces has spaces.
static COMPONENT: Pattern = pattern!(r"<[A-Z][a-z][\w.]*\s[^<>]*=\{[^<>]*>");

/// Visits each event, with the byte of `text` at which it starts.
/// A block of raw HTML is one `Html` event, which may be an admonition's.
pub fn visit_shown(text: &str, mut visit: impl FnMut(Event<'_>, usize)) {
    let start = body_start(text);
    let rewritten = Rewritten::of(text, start, Style::Boxes);
    let (source, start) = rewritten.as_ref().map_or((text, start), |rewritten| (&rewritten.text, 0));
    let original = |at| rewritten.as_ref().map_or(at, |rewritten| rewritten.original(at));
    let events = plain_parts(source, start, Options::ENABLE_FOOTNOTES).flat_map(Part::into_events);

    let (mut block, mut is_in_code) = (String::new(), false);
    for (event, range) in TextMergeWithOffset::new(without_code_in_wiki_links(source, events)) {
        let start = original(range.start);
        let mut push = |event: Event<'_>| visit(event, start);
        // The source tells these from the same characters escaped.
        let is_written = |mark| source.get(range.clone()).is_some_and(|written| written.contains(mark));
        match event {
            Event::Start(Tag::HtmlBlock) => {}
            Event::Html(line) => block.push_str(&line),
            Event::End(TagEnd::HtmlBlock) => push(Event::Html(std::mem::take(&mut block).into())),
            Event::Text(words) if !is_in_code && is_written("[[") => {
                split(&words, &WIKI_LINK, &mut push, wiki_link);
            }
            Event::Text(words) if !is_in_code && is_written("={") && !is_written("\\<") => {
                split(&words, &COMPONENT, &mut push, |tag| vec![Event::InlineHtml(tag[0].to_owned().into())]);
            }
            event => {
                is_in_code = matches!(event, Event::Start(Tag::CodeBlock(_)))
                    || (is_in_code && event != Event::End(TagEnd::CodeBlock));
                push(event);
            }
        }
    }
}

/// Code among a wiki link's words becomes text, so that the link is found in one piece.
fn without_code_in_wiki_links<'a>(
    source: &'a str,
    events: impl Iterator<Item = Located<'a>>,
) -> impl Iterator<Item = Located<'a>> {
    let mut links = WIKI_LINK.find_iter(source).map(|link| link.range()).peekable();
    events.map(move |(event, range)| {
        let Event::Code(code) = event else { return (event, range) };
        // One that starts or ends in this code is no link.
        while links
            .next_if(|link| link.start < range.end && (link.end <= range.end || link.start > range.start))
            .is_some()
        {}
        let is_in_link = links.peek().is_some_and(|link| link.start < range.start);
        (if is_in_link { Event::Text(code) } else { Event::Code(code) }, range)
    })
}

/// Pushes `words` as text, with other events in place of each match.
fn split(
    words: &str,
    pattern: &Pattern,
    push: &mut impl FnMut(Event<'_>),
    events_of: impl Fn(&regex::Captures<'_>) -> Vec<Event<'static>>,
) {
    let mut done = 0;
    for found in pattern.captures_iter(words) {
        push(Event::Text(words[done..found.get_match().start()].into()));
        events_of(&found).into_iter().for_each(&mut *push);
        done = found.get_match().end();
    }
    push(Event::Text(words[done..].into()));
}

fn wiki_link(link: &regex::Captures<'_>) -> Vec<Event<'static>> {
    let (target, words) = (link[1].trim().to_owned(), wiki::as_text(&link[0]).into_owned());
    let is_picture = link[0].starts_with('!') && target.split('#').next().and_then(picture_type).is_some();
    let (dest_url, title, id) = (target.into(), "".into(), "".into());
    let (tag, words) = if is_picture {
        // Its size goes where a Markdown image has it.
        let size = link.get(2).map(|size| size.as_str()).filter(|size| *size != words);
        let words = size.map_or_else(|| words.clone(), |size| format!("{words}|{size}"));
        (Tag::Image { link_type: WIKI, dest_url, title, id }, words)
    } else {
        (Tag::Link { link_type: WIKI, dest_url, title, id }, words)
    };
    let end = Event::End(tag.to_end());
    vec![Event::Start(tag), Event::Text(words.into()), end]
}
