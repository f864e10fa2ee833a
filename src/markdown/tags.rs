//! Splits the raw HTML in a Markdown text into its tags and what lies between them.

use std::borrow::Cow;

use quick_xml::escape::unescape;

use crate::text::{Pattern, pattern};

/// Each alternative ends at the next `<` outside quotes, or cannot fail, so no text is searched again and again.
static MARKUP: Pattern = pattern!(
    r#"(?xs) <!--.*?(?:-->|$) | <(?i:!doctype|\?xml)[^<>]*>
        | <(?i:script|style)[\s>].*?(?:</(?i:script|style)\s*>|(?<unended>$))
        | <(?<slash>/?)(?<name>[A-Za-z][\w.:-]*)(?<rest>[\s/](?:[^<>"']|=>|"[^"]*"|'[^']*')*)?>"#
);
static ATTRIBUTE: Pattern = pattern!(r#"([^\s"'=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?"#);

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
    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        let found = ATTRIBUTE.captures_iter(self.attributes).find(|it| it[1].eq_ignore_ascii_case(name))?;
        let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str().trim());
        Some(unescape(value).unwrap_or(value.into()))
    }

    /// A placeholder such as `<your name>` has none.
    pub fn has_values(&self) -> bool {
        self.attributes.contains('=')
    }
}

pub fn html_pieces(html: &str) -> impl Iterator<Item = HtmlPiece<'_>> {
    let mut done = 0;
    MARKUP.captures_iter(html).map(Some).chain([None]).flat_map(move |found| {
        let place = found.as_ref().map_or(html.len()..html.len(), |found| found.get_match().range());
        let before = &html[std::mem::replace(&mut done, place.end)..place.start];
        let markup = found.and_then(|found| {
            let (written, group) = (&html[place], |name| found.name(name).map(|group| group.as_str()));
            if group("unended").is_some() {
                return Some(HtmlPiece::Text(written));
            }
            let rest = group("rest").unwrap_or_default();
            Some(HtmlPiece::Tag(HtmlTag {
                written,
                name: group("name")?,
                is_closing: group("slash") == Some("/"),
                closes_itself: rest.ends_with('/'),
                attributes: rest.trim_end_matches('/'),
            }))
        });
        (!before.is_empty()).then_some(HtmlPiece::Text(before)).into_iter().chain(markup)
    })
}
