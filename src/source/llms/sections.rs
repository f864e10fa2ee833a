//! Cuts one long document into posts, for a site that lists no pages.

use crate::markdown::{self, Section};
use crate::text::one_line;

const SUMMARY_CHARS: usize = 200;

pub struct Part<'a> {
    /// `None` for the text before the first heading.
    pub heading: Option<Section>,
    pub text: &'a str,
}

impl Part<'_> {
    /// How its text begins.
    pub fn summary(&self) -> String {
        let start = &self.text[..self.text.floor_char_boundary(10 * SUMMARY_CHARS)];
        let mut texts =
            markdown::plain_sections(start).into_iter().map(|part| one_line(&part.text, SUMMARY_CHARS));
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }
}

/// Cuts at the shallowest level that gives several parts. Only a heading with nothing under it is left out.
pub fn split(text: &str) -> Vec<Part<'_>> {
    let mut headings = markdown::outline(text);
    // Post ids are made of these anchors, and must stay as they were first given.
    headings.retain_mut(|it| it.former_anchors.take().map(|[anchor, _]| it.anchor = anchor).is_some());
    let gives_several = |level: &u8| headings.iter().filter(|heading| heading.level <= *level).count() > 1;
    let level = (1..=6).find(gives_several).unwrap_or(6);
    headings.retain(|heading| heading.level <= level);

    let mut parts = Vec::new();
    let mut end = text.len();
    for heading in headings.into_iter().rev() {
        let part = text[heading.range.start..end].trim();
        end = heading.range.start;
        if part.contains('\n') {
            parts.push(Part { heading: Some(heading), text: part });
        }
    }
    parts.extend(
        Some(text[..end].trim()).filter(|text| !text.is_empty()).map(|text| Part { heading: None, text }),
    );
    parts.reverse();
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        split(text).into_iter().map(|part| part.text).collect()
    }

    #[test]
    fn joined_pages_are_cut_at_their_titles() {
        let text = "banner\n\n# A\n## One\n```\n# code\n```\n# B\ntwo\n";
        assert_eq!(texts(text), ["banner", "# A\n## One\n```\n# code\n```", "# B\ntwo"]);
    }

    #[test]
    fn one_page_is_cut_at_its_sections() {
        assert_eq!(
            texts("# T\nintro\n## A\none\n### B\ntwo\n## Empty\n"),
            ["# T\nintro", "## A\none\n### B\ntwo"]
        );
        assert_eq!(texts("no heading"), ["no heading"]);
    }
}
