//! Gives each heading of a document its anchor, so that every reader has the same ones.

use std::collections::HashMap;

use unicode_normalization::char::is_combining_mark;

use super::heading::{Former, Heading};
use crate::limits;
use crate::text::one_line;

/// The author's id, else one made of the words, but never what version 0.1 called another section: callers have stored
/// that. Headings in components choose last, so that they renumber no other.
pub(super) fn anchors(headings: &[Heading<'_>]) -> Vec<String> {
    let formers = headings.iter().filter_map(|heading| heading.former.as_ref());
    let mut taken = Taken::of(formers.map(|former| former.in_markdown.as_str()));
    let mut anchors = vec![String::new(); headings.len()];
    for in_component in [false, true] {
        for (heading, anchor) in headings.iter().zip(&mut anchors) {
            if heading.former.is_none() == in_component {
                *anchor = match (heading.name(), &heading.former) {
                    (name, Some(former)) if name == former.name => former.in_markdown.clone(),
                    (name, _) => taken.unique(name),
                };
            }
        }
    }
    anchors
}

impl Heading<'_> {
    /// Its anchor, unless another heading has that.
    pub(super) fn name(&self) -> String {
        self.id.clone().unwrap_or_else(|| never_empty(slugify(&self.text)))
    }
}

/// Names a document's headings, one after another, as version 0.1 did.
#[derive(Default)]
pub(super) struct FormerAnchors {
    in_markdown: Taken,
    in_html: Taken,
}

impl FormerAnchors {
    pub fn of(&mut self, heading: &Heading<'_>) -> Former {
        let id = heading.whole_text.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit_once("{#"));
        let name = never_empty(match id {
            Some((_, id)) if id.len() <= limits::TITLE_CHARS && !id.contains(' ') => slugify(id),
            _ => slugify(&one_line(&heading.whole_text, limits::TITLE_CHARS)),
        });
        let in_markdown = self.in_markdown.unique(name.clone());
        Former { name, in_markdown, in_html: self.in_html.unique(slugify(&heading.text)) }
    }
}

fn never_empty(name: String) -> String {
    if name.is_empty() { "section".to_owned() } else { name }
}

/// Every anchor given out, with the last number tried after it.
#[derive(Default)]
pub(super) struct Taken(HashMap<String, usize>);

impl Taken {
    pub fn of<'a>(anchors: impl Iterator<Item = &'a str>) -> Self {
        Self(anchors.map(|anchor| (anchor.to_owned(), 0)).collect())
    }

    pub fn unique(&mut self, base: String) -> String {
        let base = never_empty(base);
        let mut anchor = base.clone();
        if let Some(mut number) = self.0.get(&base).copied() {
            while self.0.contains_key(&anchor) {
                number += 1;
                anchor = format!("{base}-{number}");
            }
            self.0.insert(base, number);
        }
        self.0.insert(anchor.clone(), 0);
        anchor
    }
}

/// GitHub's rule: lower case, a hyphen for each space, no other punctuation.
pub fn slugify(heading: &str) -> String {
    let is_mark = |c| is_combining_mark(c) && !matches!(c, '\u{fe00}'..='\u{fe0f}');
    let lower = heading.to_lowercase().replace(' ', "-");
    lower.chars().filter(|&c| c.is_alphanumeric() || matches!(c, '-' | '_') || is_mark(c)).collect()
}
