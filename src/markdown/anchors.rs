//! Gives each heading of a document its anchor, so that every reader has the same ones.

use std::collections::HashMap;

use unicode_normalization::char::is_combining_mark;

use super::heading::Heading;
use crate::limits;
use crate::text::one_line;

/// The author's id, else one made of the words. Headings in components choose last, so that they renumber no other.
pub(super) fn anchors(headings: &[Heading<'_>]) -> Vec<String> {
    let mut taken = Taken::default();
    let mut anchors = vec![String::new(); headings.len()];
    for in_component in [false, true] {
        for (heading, anchor) in headings.iter().zip(&mut anchors) {
            if heading.is_in_component == in_component {
                *anchor = taken.unique(heading.id.clone().unwrap_or_else(|| slugify(&heading.text)));
            }
        }
    }
    anchors
}

/// The anchors of version 0.1, which callers have stored: the one that it gave this Markdown, and the one that it
/// gave the HTML page that this may come from, whose ids it dropped. It saw no heading in a component.
pub(super) fn former_anchors(headings: &[Heading<'_>]) -> Vec<Option<[String; 2]>> {
    let (mut in_markdown, mut in_html) = (Taken::default(), Taken::default());
    let former = |heading: &Heading<'_>| {
        let id = heading.whole_text.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit_once("{#"));
        let name = match id {
            Some((_, id)) if id.len() <= limits::TITLE_CHARS && !id.contains(' ') => id.to_owned(),
            _ => one_line(&heading.whole_text, limits::TITLE_CHARS),
        };
        (!heading.is_in_component)
            .then(|| [in_markdown.unique(slugify(&name)), in_html.unique(slugify(&heading.text))])
    };
    headings.iter().map(former).collect()
}

/// Every anchor given out, with the last number tried after it.
#[derive(Default)]
struct Taken(HashMap<String, usize>);

impl Taken {
    fn unique(&mut self, base: String) -> String {
        let base = if base.is_empty() { "section".to_owned() } else { base };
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
