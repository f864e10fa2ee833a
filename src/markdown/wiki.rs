//! The words and the events that stand for a `[[wiki link]]`.

use std::borrow::Cow;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Captures;

use super::heading::Located;
use crate::site::picture_type;
use crate::text::{Pattern, pattern};

const WIKI: LinkType = LinkType::WikiLink { has_pothole: false };

/// The target, and any words after a `|`, which a table escapes.
pub static WIKI_LINK: Pattern = pattern!(r"!?\[\[([^\[\]|\s][^\[\]|\n]*?)(?:\\?\|([^\[\]\n]*))?\]\]");

pub(super) fn as_text(prose: &str) -> Cow<'_, str> {
    WIKI_LINK.replace_all(prose, |link: &Captures<'_>| {
        // After an embedded picture comes its size.
        let is_size =
            |words: &str| link[0].starts_with('!') && words.chars().all(|c| c.is_ascii_digit() || c == 'x');
        match link.get(2).map(|words| words.as_str()).filter(|words| !words.is_empty() && !is_size(words)) {
            Some(words) => words.to_owned(),
            None => link[1].trim_start_matches('#').replace('#', " > "),
        }
    })
}

/// Reads each link from the source, in place of what the parser made of it, such as the bold in `[[__init__]]`.
/// The parser's own option would also take the `[[1]]` of `[[1]](address)`.
pub(super) fn with_wiki_links<'a>(
    source: &'a str,
    events: impl Iterator<Item = Located<'a>>,
) -> impl Iterator<Item = Located<'a>> {
    let (mut links, mut taken, mut is_in_code) = (WIKI_LINK.find_iter(source).peekable(), 0..0, false);
    events.flat_map(move |(event, range)| {
        let is_taken = taken.start <= range.start && range.end <= taken.end;
        let mut made = Vec::new();
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(TagEnd::CodeBlock) => is_in_code = false,
            // The parser breaks text at each bracket.
            Event::Text(_) if !is_in_code && !is_taken => {
                while links.next_if(|link| link.end() <= range.start).is_some() {}
                let opens_here = |link: &&regex::Match<'_>| {
                    (link.start()..=link.start() + usize::from(link.as_str().starts_with('!')))
                        .contains(&range.start)
                };
                if let Some(link) = links.peek().filter(opens_here)
                    && source[..range.start].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0
                    && let Some(found) = WIKI_LINK.captures(&source[range.start..link.end()])
                {
                    taken = range.start..link.end();
                    made.extend(link_events(&found).into_iter().map(|event| (event, taken.clone())));
                }
            }
            _ => {}
        }
        let is_inline = match &event {
            Event::Start(tag) => is_inline(tag.to_end()),
            Event::End(end) => is_inline(*end),
            _ => true,
        };
        let is_kept = made.is_empty() && !(is_taken && is_inline);
        made.into_iter().chain(is_kept.then_some((event, range)))
    })
}

fn is_inline(end: TagEnd) -> bool {
    matches!(end, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

fn link_events(link: &Captures<'_>) -> Vec<Event<'static>> {
    let (target, words) = (link[1].trim().to_owned(), as_text(&link[0]).into_owned());
    let is_picture = link[0].starts_with('!') && target.split('#').next().and_then(picture_type).is_some();
    let (dest_url, title, id) = (target.into(), "".into(), "".into());
    let given = link.get(2).map(|given| given.as_str());
    let (tag, inner) = if is_picture {
        // Its size goes where a Markdown image has it.
        let size = given.filter(|size| *size != words);
        let words = size.map_or_else(|| words.clone(), |size| format!("{words}|{size}"));
        (Tag::Image { link_type: WIKI, dest_url, title, id }, vec![Event::Text(words.into())])
    } else {
        let is_marked_up = given == Some(&*words) && words.contains(['*', '_', '~', '`', '&', '\\', '<']);
        let inner = if is_marked_up { label_events(&words) } else { vec![Event::Text(words.into())] };
        (Tag::Link { link_type: WIKI, dest_url, title, id }, inner)
    };
    let end = Event::End(tag.to_end());
    [Event::Start(tag)].into_iter().chain(inner).chain([end]).collect()
}

fn label_events(label: &str) -> Vec<Event<'static>> {
    // In brackets it starts no list or heading. They and the paragraph are two events at each end.
    let bracketed = format!("[{}]", label.replace('\r', " "));
    let events =
        Parser::new_ext(&bracketed, Options::ENABLE_STRIKETHROUGH).skip(2).map(|event| match event {
            Event::Code(code) => Event::Text(code).into_static(),
            event => event.into_static(),
        });
    let mut events: Vec<_> = events.collect();
    events.truncate(events.len().saturating_sub(2));
    events
}
