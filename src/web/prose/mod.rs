//! Somebody else's Markdown as HTML that runs nothing, and loads nothing but the hub's own pictures. No I/O.

mod allowed;
mod bare_links;
mod footnotes;
mod highlights;
mod ids;
mod raw_html;
mod surroundings;
mod targets;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::HashSet;

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::markdown::{Section, outline, visit_shown};
use ids::Ids;
pub use ids::fragment;
use targets::Targets;
pub use targets::{Reference, on_the_web};

/// A table of contents helps between these lengths.
const CONTENTS_ENTRIES: std::ops::RangeInclusive<usize> = 3..=100;

pub struct Prose {
    pub html: String,
    /// The anchor of an opening heading that only repeats the title, and so is left out.
    pub title_anchor: Option<String>,
    pub contents: Vec<Section>,
    /// Tells the reader of a limit that the text ran into.
    pub shortfall: Option<&'static str>,
}

impl Prose {
    /// That of the outermost sections in its contents.
    pub fn top_level(&self) -> u8 {
        self.contents.iter().map(|section| section.level).min().unwrap_or_default()
    }
}

/// `resolve` turns a reference into a safe address, or refuses it. A text that is no post can use [`on_the_web`].
pub fn render(markdown: &str, title: &str, resolve: impl Fn(Reference<'_>) -> Option<String>) -> Prose {
    let mut sections = outline(markdown);
    let ids = Ids::of(&mut sections);
    let mut events = Vec::new();
    visit_shown(markdown, |event, start| events.push((event.into_static(), start)));
    // A heading that is commented out is still a section.
    let is_heading = |event: &Event<'_>| matches!(event, Event::Start(Tag::Heading { .. }));
    let shown: HashSet<_> = events.iter().filter(|(event, _)| is_heading(event)).map(|(_, at)| *at).collect();
    sections.retain(|section| shown.contains(&section.range.start));
    let opens_with_title = events.first().is_some_and(|(event, _)| is_heading(event))
        && sections.first().is_some_and(|first| first.heading == title);
    let title = opens_with_title.then(|| {
        let first = sections.remove(0);
        let end = events.iter().position(|(event, _)| matches!(event, Event::End(TagEnd::Heading(_))));
        events.drain(..=end.unwrap_or(0));
        first
    });

    let events = bare_links::linked(highlights::marked(events));
    let mut targets = Targets::new(&resolve);
    let opening = title.as_ref().map(|title| ids.aliases_at(title.range.start)).unwrap_or_default();
    let Some(html) = allowed::clean(&(opening + &writer::html(events, ids, &mut targets))) else {
        return Prose {
            html: format!("<pre>{}</pre>", raw_html::escape(markdown)),
            title_anchor: None,
            contents: Vec::new(),
            shortfall: Some(
                "This text’s markup is too complex to lay out, so it is shown as it was written.",
            ),
        };
    };

    // A long page lists fewer levels.
    for level in [3, 2] {
        sections.retain(|section| section.level <= level);
        if sections.len() <= *CONTENTS_ENTRIES.end() {
            break;
        }
    }
    if !CONTENTS_ENTRIES.contains(&sections.len()) {
        sections.clear();
    }
    let title_anchor = title.map(|title| title.anchor);
    Prose { html, title_anchor, contents: sections, shortfall: targets.shortfall }
}
