//! Tells an author's markup from words that only look like it, as `Vec<T>` does, and writes its tags anew.

use std::collections::HashMap;

use pulldown_cmark::Event;
pub use quick_xml::escape::escape;

use super::allowed::attributes_of;
use crate::markdown::{HtmlPiece, HtmlTag, html_pieces};

/// Elements that need no closing tag.
const UNCLOSED: &str = "br hr wbr img p li dt dd tr td th thead tbody tfoot col colgroup rt rp";
/// Those of HTML, SVG and MathML that authors may not write, but that are markup even with no closing tag.
const DROPPED: &str = "address animate area audio base body button canvas circle col colgroup ellipse embed font form \
    g head html iframe image input label line link meta mspace object option param path polygon polyline rect \
    source stop svg track use video";

/// The last of a text's events in which each name has a closing tag.
pub struct Closings(HashMap<String, usize>);

impl Closings {
    pub fn of<'a>(events: impl Iterator<Item = &'a Event<'a>>) -> Self {
        let mut last = HashMap::new();
        for (place, event) in events.enumerate() {
            let (Event::Html(html) | Event::InlineHtml(html)) = event else { continue };
            last.extend(html_pieces(html).filter_map(|piece| match piece {
                HtmlPiece::Tag(tag) if tag.is_closing => Some((tag.name.to_owned(), place)),
                _ => None,
            }));
        }
        Self(last)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether the tag in the event at `place` is meant as markup. One that is never closed is not, if it is
    /// bare or names no element.
    pub fn is_markup(&self, tag: &HtmlTag<'_>, place: usize) -> bool {
        let needs_no_closing =
            |name: &str| name == tag.name || (name.len() > 1 && name.to_ascii_uppercase() == tag.name);
        let is_known = element_of(tag).is_none_or(|element| {
            attributes_of(&element).is_some() || DROPPED.split(' ').any(|known| known == element)
        });
        tag.is_closing
            || (is_known && (tag.closes_itself || tag.has_values()))
            || UNCLOSED.split(' ').any(needs_no_closing)
            || self.0.get(tag.name).is_some_and(|&last| last >= place)
    }
}

/// The HTML element that a tag stands for. A component has none.
pub fn element_of(tag: &HtmlTag<'_>) -> Option<String> {
    match tag.name.to_ascii_lowercase().as_str() {
        _ if tag.is_picture() => Some("img".into()),
        _ if tag.is_component() => None,
        // The page's own title is its only first-level heading.
        "h1" => Some("h2".into()),
        "article" | "aside" | "footer" | "header" | "main" | "nav" | "section" => Some("div".into()),
        name => Some(name.into()),
    }
}

/// The tag with only the attributes that authors may give. It is empty if they may not write the element.
pub fn plain_tag(tag: &HtmlTag<'_>, element: &str) -> String {
    let Some(allowed) = attributes_of(element) else { return String::new() };
    if tag.is_closing {
        return format!("</{element}>");
    }
    let attributes: String =
        allowed.iter().map(|name| attribute(name, tag.attribute(name).as_deref())).collect();
    // As in JSX, `<div />` is closed. A parser would take `</br>` for another break.
    let closing = if tag.closes_itself && element != "br" { format!("</{element}>") } else { String::new() };
    format!("<{element}{attributes}>{closing}")
}

pub fn attribute(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!(" {name}=\"{}\"", escape(value))).unwrap_or_default()
}
