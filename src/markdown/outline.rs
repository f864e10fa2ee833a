//! A document's headings, their anchors and the text under each.

use std::collections::HashMap;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Tag, TagEnd};
use unicode_normalization::char::is_combining_mark;

use crate::limits;
use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    /// Unique within the document, and never empty.
    pub anchor: String,
    pub heading: String,
    pub level: u8,
    /// In bytes, from the heading to the end of its last subsection.
    pub range: Range<usize>,
}

pub fn outline(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut headings = Headings::default();
    for (event, range) in super::events(text) {
        let Some(Heading { anchor, text: heading, level }) = headings.read(&event) else { continue };
        while let Some(ended) = open.pop_if(|index| sections[*index].level >= level) {
            sections[ended].range.end = range.start;
        }
        open.push(sections.len());
        sections.push(Section { anchor, heading, level, range: range.start..text.len() });
    }
    sections
}

/// By anchor, else by heading text. Case, a leading `#` and percent-encoding are forgiven.
pub fn find_section<'a>(sections: &'a [Section], wanted: &str) -> Option<&'a Section> {
    let find = |wanted: &str| {
        let bare = wanted.trim().trim_start_matches('#').trim_start();
        let lower = bare.to_lowercase();
        (sections.iter().find(|section| section.anchor == bare))
            .or_else(|| sections.iter().find(|section| section.heading == wanted || section.heading == bare))
            .or_else(|| sections.iter().find(|section| section.anchor == lower))
            .or_else(|| sections.iter().find(|section| section.heading.to_lowercase() == lower))
    };
    let decoded = percent_decode_str(wanted).decode_utf8_lossy();
    find(wanted).or_else(|| find(&decoded)).or_else(|| {
        // A heading copied with its markup, such as `**Setup**`.
        let anchor = slugify(decoded.trim_start_matches('#').trim());
        sections.iter().find(|section| section.anchor == anchor)
    })
}

pub(super) struct Heading {
    pub anchor: String,
    pub text: String,
    pub level: u8,
}

/// Picks the headings out of a document's events, so that every reader gives them the same anchors.
#[derive(Default)]
pub(super) struct Headings {
    current: Option<String>,
    /// Every anchor given out, with the last number tried after it.
    taken: HashMap<String, usize>,
}

impl Headings {
    /// Gives a heading at the event that ends it.
    pub fn read(&mut self, event: &Event<'_>) -> Option<Heading> {
        match (event, &mut self.current) {
            (Event::Start(Tag::Heading { .. }), current) => *current = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(current)) => current.push_str(text),
            (Event::SoftBreak | Event::HardBreak, Some(current)) => current.push(' '),
            (Event::End(TagEnd::Heading(level)), current) => {
                let written = current.take()?;
                let (text, id) = split_custom_id(&written);
                let text = one_line(text, limits::TITLE_CHARS);
                let anchor = self.unique(slugify(id.unwrap_or(&text)));
                return Some(Heading { anchor, text, level: *level as u8 });
            }
            _ => {}
        }
        None
    }

    pub fn is_inside_one(&self) -> bool {
        self.current.is_some()
    }

    fn unique(&mut self, base: String) -> String {
        let base = if base.is_empty() { "section".to_owned() } else { base };
        let mut anchor = base.clone();
        if let Some(mut number) = self.taken.get(&base).copied() {
            while self.taken.contains_key(&anchor) {
                number += 1;
                anchor = format!("{base}-{number}");
            }
            self.taken.insert(base, number);
        }
        self.taken.insert(anchor.clone(), 0);
        anchor
    }
}

/// Splits `Title {#id}`. The parser's option for this would also drop the `{id}` of `GET /users/{id}`.
fn split_custom_id(heading: &str) -> (&str, Option<&str>) {
    match heading.trim_end().strip_suffix('}').and_then(|rest| rest.rsplit_once("{#")) {
        Some((text, id)) if id.len() <= limits::TITLE_CHARS && !id.contains(' ') => (text, Some(id)),
        _ => (heading, None),
    }
}

/// GitHub's rule: lower case, a hyphen for each space, no other punctuation.
fn slugify(heading: &str) -> String {
    let is_mark = |c| is_combining_mark(c) && !matches!(c, '\u{fe00}'..='\u{fe0f}');
    let lower = heading.to_lowercase().replace(' ', "-");
    lower.chars().filter(|&c| c.is_alphanumeric() || matches!(c, '-' | '_') || is_mark(c)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::markdown::plain_sections;

    fn anchors(text: &str) -> Vec<String> {
        outline(text).into_iter().map(|section| section.anchor).collect()
    }

    #[test]
    fn a_section_includes_its_subsections() {
        let text = "intro\n\n## A\none\n### B\n```\n# code\n```\nC\n-\ntwo";
        let parts: Vec<_> = outline(text).into_iter().map(|section| &text[section.range]).collect();
        assert_eq!(parts, ["## A\none\n### B\n```\n# code\n```\n", "### B\n```\n# code\n```\n", "C\n-\ntwo"]);
    }

    #[test]
    fn anchors_follow_github() {
        let text =
            "# Hello, *big* `World`!\n# 评价：好\n# हिन्दी\n# ???\n# GET /users/{id}\n# Long name {#short}";
        assert_eq!(anchors(text), ["hello-big-world", "评价好", "हिन्दी", "section", "get-usersid", "short"]);
    }

    #[test]
    fn repeats_are_numbered_around_literal_numbers() {
        assert_eq!(anchors("# x\n# x-1\n# x\n# x-2\n# x"), ["x", "x-1", "x-2", "x-2-1", "x-3"]);
        assert_eq!(anchors(&"# x\n".repeat(30_000)).last().unwrap(), "x-29999");
    }

    #[test]
    fn front_matter_is_no_heading() {
        assert_eq!(anchors("---\n# note\ntitle: x\n---\n# A"), ["a"]);
        assert_eq!(anchors("\u{feff}+++\r\ntitle = 'x'\r\n# note\r\n+++\r\n# A"), ["a"]);
        assert_eq!(anchors("---\n# A\ntext\n\n---\n# B\nkey: value\n\n---\n"), ["a", "b"]);
    }

    #[test]
    fn sections_are_found_as_people_name_them() {
        let sections = outline("# Set up\n# 评价\n# 评价\n# C\n# C++\n# 100%25");
        let find = |wanted| find_section(&sections, wanted).map(|section| section.anchor.as_str());
        for wanted in ["set-up", "#Set-Up", "SET UP", "## Set up", "Set%20up", "**Set up**"] {
            assert_eq!(find(wanted), Some("set-up"), "{wanted}");
        }
        assert_eq!(find("%E8%AF%84%E4%BB%B7-1"), Some("评价-1"));
        assert_eq!(find("c++"), Some("c-1"));
        assert_eq!(find("100%25"), Some("10025"));
        assert_eq!((find("other"), find("")), (None, None));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_section_has_its_own_anchor(text in "(\n#{1,3} |\n|x|-1|---|```|> |- |<p>|\\PC){0,60}") {
            let sections = outline(&text);
            let mut seen = HashSet::new();
            for section in &sections {
                prop_assert!(!section.anchor.is_empty() && seen.insert(&section.anchor));
                prop_assert!(text.get(section.range.clone()).is_some());
                prop_assert_eq!(find_section(&sections, &section.anchor), Some(section));
            }
            let plain: Vec<_> = plain_sections(&text).into_iter().filter_map(|part| part.anchor).collect();
            prop_assert_eq!(plain, anchors(&text));
        }
    }
}
