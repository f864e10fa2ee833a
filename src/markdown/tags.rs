//! Splits the raw HTML in a Markdown text into its tags and what lies between them.

use std::borrow::Cow;

use pulldown_cmark::{Event, Parser};
use regex::Captures;

use super::markers::is_component_name;
use crate::text::{Pattern, pattern};

/// The pattern of a tag, whose matches [`HtmlTag::of`] reads.
pub(super) const TAG: &str =
    r#"<(?<slash>/?)(?<name>[A-Za-z][\w.:-]*)(?<rest>[\s/](?:[^<>"']|=>|"[^"]*"|'[^']*')*)?>"#;

/// Each alternative ends at the next `<` outside quotes, or cannot fail, so no text is searched again and again.
static MARKUP: Pattern = pattern!(&format!(
    r"(?xs) <!--.*?(?:-->|$) | <(?i:!doctype|\?xml)[^<>]*>
        | <(?i:script|style)[\s>].*?(?:</(?i:script|style)\s*>|(?<unended>$))
        | {TAG}"
));
static ATTRIBUTE: Pattern = pattern!(r#"([^\s"'=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?"#);
static ENTITY: Pattern = pattern!(r"&#?[A-Za-z0-9]{1,32};");

/// Comments, scripts and style sheets are neither.
pub enum HtmlPiece<'a> {
    /// As it is written, entities and all.
    Text(&'a str),
    Tag(HtmlTag<'a>),
}

pub struct HtmlTag<'a> {
    pub written: &'a str,
    /// In the case in which it is written, which tells a component from an element.
    pub name: &'a str,
    pub is_closing: bool,
    pub closes_itself: bool,
    attributes: &'a str,
}

impl<'a> HtmlTag<'a> {
    /// `None` unless it was [`TAG`] that matched.
    pub(super) fn of(found: &Captures<'a>) -> Option<Self> {
        let group = |name| found.name(name).map(|group| group.as_str());
        let (name, rest) = (group("name")?, group("rest").unwrap_or_default());
        // A value without quotes may end in a slash.
        let before_slash = rest.strip_suffix('/').filter(|before| {
            before.ends_with(['"', '\'', '}'])
                || !before.rsplit(char::is_whitespace).next().is_some_and(|last| last.contains('='))
        });
        Some(Self {
            written: found.get_match().as_str(),
            name,
            is_closing: group("slash") == Some("/"),
            closes_itself: before_slash.is_some(),
            attributes: before_slash.unwrap_or(rest),
        })
    }

    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        let found = ATTRIBUTE.captures_iter(self.attributes).find(|it| it[1].eq_ignore_ascii_case(name))?;
        let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str().trim());
        Some(ENTITY.replace_all(value, |entity: &Captures<'_>| characters_of(&entity[0])))
    }

    /// An `href` or a `src`, unless it is an expression in braces.
    pub fn address(&self, name: &str) -> Option<Cow<'a, str>> {
        self.attribute(name).filter(|address| !self.is_closing && !address.starts_with('{'))
    }

    pub fn is_component(&self) -> bool {
        is_component_name(self.name)
    }

    pub fn is_picture(&self) -> bool {
        self.name == "Image" || self.name.eq_ignore_ascii_case("img")
    }

    /// A placeholder such as `<your name>` has none.
    pub fn has_values(&self) -> bool {
        self.attributes.contains('=')
    }
}

/// The Markdown parser knows all of HTML's entities, and leaves any other as it is.
fn characters_of(entity: &str) -> String {
    let text = |event| if let Event::Text(text) = event { Some(text.into_string()) } else { None };
    Parser::new(entity).filter_map(text).collect()
}

pub fn html_pieces(html: &str) -> impl Iterator<Item = HtmlPiece<'_>> {
    let mut done = 0;
    MARKUP.captures_iter(html).map(Some).chain([None]).flat_map(move |found| {
        let place = found.as_ref().map_or(html.len()..html.len(), |found| found.get_match().range());
        let before = &html[std::mem::replace(&mut done, place.end)..place.start];
        let markup = found.and_then(|found| match found.name("unended") {
            Some(_) => Some(HtmlPiece::Text(&html[place])),
            None => HtmlTag::of(&found).map(HtmlPiece::Tag),
        });
        (!before.is_empty()).then_some(HtmlPiece::Text(before)).into_iter().chain(markup)
    })
}
