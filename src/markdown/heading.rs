//! One heading: its words, and the id that its author gave it.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, TagEnd};

use crate::limits;
use crate::text::{is_hidden, one_line};

/// An event, and its bytes in the document.
pub type Located<'a> = (Event<'a>, Range<usize>);

pub(super) struct Heading<'a> {
    /// From its start to its end, less those of the id.
    pub events: Vec<Located<'a>>,
    pub start: usize,
    pub level: u8,
    pub text: String,
    /// With the id still in it.
    pub whole_text: String,
    pub id: Option<String>,
    /// The bytes of the id with its braces, or the empty range where one would go.
    pub id_place: Range<usize>,
    /// `None` where only the rewriting of a component or an admonition shows it to be a heading.
    pub former: Option<Former>,
}

/// What version 0.1 called a heading.
pub(super) struct Former {
    /// Before a repeat got its number.
    pub name: String,
    pub in_markdown: String,
    /// In the HTML page that this may come from, whose ids it dropped.
    pub in_html: String,
}

impl<'a> Heading<'a> {
    /// Takes the events that follow `opening`, up to the heading's end.
    pub fn read(
        source: &str,
        level: HeadingLevel,
        opening: Located<'a>,
        rest: &mut impl Iterator<Item = Located<'a>>,
    ) -> Self {
        let range = opening.1.clone();
        let mut events = vec![opening];
        events.extend(rest.take_while(|(event, _)| !matches!(event, Event::End(TagEnd::Heading(_)))));
        let whole_text = words(&events);
        let end = events[1..].last().map_or(source[..range.end].trim_end().len(), |(_, at)| at.end);
        let (id, brace) = take_id(source, &mut events).unzip();
        let id_place = brace.unwrap_or(end)..end;
        let text = one_line(&words(&events), limits::TITLE_CHARS);
        let start = range.start;
        events.push((Event::End(TagEnd::Heading(level)), range));
        Self { events, start, level: level as u8, text, whole_text, id, id_place, former: None }
    }
}

fn words(events: &[Located<'_>]) -> String {
    let mut words = String::new();
    for (event, _) in events {
        match event {
            Event::Text(text) | Event::Code(text) => words.push_str(text),
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    words
}

/// Reads the id from the source, where `__init__` is not yet bold. The parser's option for ids would also drop
/// the `{id}` of `GET /users/{id}`. It comes with the place of its opening brace.
fn take_id(source: &str, events: &mut Vec<Located<'_>>) -> Option<(String, usize)> {
    let Range { end, .. } = events[1..].last()?.1;
    let (before, inside) = source.get(events[0].1.start..end)?.strip_suffix('}')?.rsplit_once('{')?;
    let id = id_in(&inside.replace('\\', ""))?.to_owned();
    let brace = events[0].1.start + before.len();
    let (text, _) =
        events.iter_mut().find(|(event, at)| at.contains(&brace) && matches!(event, Event::Text(_)))?;
    if let Event::Text(text) = text {
        *text = text.rsplit_once('{')?.0.trim_end().to_owned().into();
    }
    events.retain(|(_, at)| at.start <= brace);
    Some((id, brace))
}

/// `#id`, perhaps among classes and attributes or after kramdown's `:`, or MDX's comment `/* id */`.
fn id_in(braces: &str) -> Option<&str> {
    if let Some(comment) = braces.strip_prefix("/*").and_then(|rest| rest.strip_suffix("*/")) {
        return Some(comment.trim().trim_start_matches('#')).filter(|id| is_usable_id(id));
    }
    let is_attribute = |word: &str| {
        word.contains('=')
            || word.strip_prefix('.').is_some_and(|class| class.starts_with(char::is_alphabetic))
    };
    let words = || braces.trim_start_matches(':').split_whitespace();
    let id = words().find_map(|word| word.strip_prefix('#')).filter(|id| is_usable_id(id))?;
    words().all(|word| word.starts_with('#') || is_attribute(word)).then_some(id)
}

/// Whether it can stand in `{#id}` and in an address as it is.
pub fn is_usable_id(id: &str) -> bool {
    let is_unusable =
        |c: char| c.is_whitespace() || c.is_control() || is_hidden(c) || "#{}<>\"`\\".contains(c);
    (1..=limits::TITLE_CHARS).contains(&id.len()) && !id.contains(is_unusable)
}
