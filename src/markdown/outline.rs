//! A document's headings, their anchors and the text under each.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::anchors::{anchors, slugify};
use super::parts::headings;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    /// Unique within the document, and never empty.
    pub anchor: String,
    /// What version 0.1 called it, in Markdown and in an HTML page. `None` if that did not see it.
    pub former_anchors: Option<[String; 2]>,
    pub heading: String,
    pub level: u8,
    /// In bytes, from the heading to the end of its last subsection.
    pub range: Range<usize>,
}

pub fn outline(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let headings = headings(text);
    let anchors = anchors(&headings);
    for (heading, anchor) in headings.into_iter().zip(anchors) {
        let former_anchors = heading.former.map(|former| [former.in_markdown, former.in_html]);
        let (level, range) = (heading.level, heading.start..text.len());
        while let Some(ended) = open.pop_if(|index| sections[*index].level >= level) {
            sections[ended].range.end = range.start;
        }
        open.push(sections.len());
        sections.push(Section { anchor, former_anchors, heading: heading.text, level, range });
    }
    sections
}

/// By anchor, present or former, else by heading text. Case, a leading `#` and percent-encoding are forgiven.
pub fn find_section<'a>(sections: &'a [Section], wanted: &str) -> Option<&'a Section> {
    let by_anchor = |is_wanted: &dyn Fn(&str) -> bool| {
        let by_former = |which: usize| {
            sections
                .iter()
                .find(|it| it.former_anchors.as_ref().is_some_and(|former| is_wanted(&former[which])))
        };
        sections
            .iter()
            .find(|section| is_wanted(&section.anchor))
            .or_else(|| by_former(0))
            .or_else(|| by_former(1))
    };
    let find = |wanted: &str| {
        let bare = wanted.trim().trim_start_matches('#').trim_start();
        let lower = bare.to_lowercase();
        by_anchor(&|anchor| anchor == bare)
            .or_else(|| sections.iter().find(|section| section.heading == wanted || section.heading == bare))
            .or_else(|| by_anchor(&|anchor| anchor.to_lowercase() == lower))
            .or_else(|| sections.iter().find(|section| section.heading.to_lowercase() == lower))
    };
    let decoded = percent_decode_str(wanted).decode_utf8_lossy();
    find(wanted).or_else(|| find(&decoded)).or_else(|| {
        // A heading copied with its markup, such as `**Setup**`, or without, such as `H2O` for `H₂O`.
        let slug = slugify(decoded.trim_start_matches('#').trim());
        let unmarked = |anchor: &str| anchor.nfkc().filter(|&c| c != '_').collect::<String>();
        let bare = unmarked(&slug);
        by_anchor(&|anchor| anchor == slug)
            .or_else(|| by_anchor(&|anchor| !bare.is_empty() && unmarked(anchor) == bare))
    })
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
    fn an_authors_id_is_the_anchor_as_written() {
        for id in [
            "{#A.__b__}",
            "\\{#A.__b__\\}",
            "{ #A.__b__ .wide }",
            "{: #A.__b__ }",
            "{/*A.__b__*/}",
            "{/* #A.__b__ */} ##",
        ] {
            let sections = outline(&format!("## *Set* up {id}\r\n"));
            assert_eq!((&*sections[0].anchor, &*sections[0].heading), ("A.__b__", "Set up"), "{id}");
        }
        assert_eq!(anchors("# `{#if}` \n# {#each ...}\n# A {/* to do */}"), ["if", "each-", "a--to-do-"]);
    }

    #[test]
    fn former_anchors_name_the_same_sections() {
        let text = "# Use {#a}\n# Use {#b}\n# Go {#V1.2}\n# Drop it {/*drop*/}\n# H₂O x_i\n<Note>\n# End\n</Note>\n\n# End";
        let sections = outline(text);
        for (former, now) in
            [("use", "a"), ("use-1", "b"), ("v12", "V1.2"), ("drop-it-drop", "drop"), ("h2o-xi", "h₂o-x_i")]
        {
            assert_eq!(find_section(&sections, former).unwrap().anchor, now);
        }
        assert_eq!(&text[find_section(&sections, "end").unwrap().range.clone()], "# End");
    }

    #[test]
    fn no_heading_takes_the_former_anchor_of_another() {
        assert_eq!(anchors("# Setup {: #install }\n# Install"), ["install-1", "install"]);
        assert_eq!(anchors("# A {#Go}\n# Go"), ["Go", "go-1"]);
        assert_eq!(anchors("# Use {/*a*/}\n# Use\n# Use"), ["a", "use", "use-1"]);
        assert_eq!(anchors("{/*\n# Use\n*/}\n# Use\n# Use"), ["use-1", "use-2"]);
    }

    #[test]
    fn headings_in_components_are_found_but_not_comments_in_their_code() {
        let text = "<Steps>\n  <Step title=\"a\">\n    ### One\n    ```sh\n    # no\n\n    # no\n    ```\n\n    ### Two\n    \
            words\n  </Step>\n</Steps>\n\n    # code\n\n<div>\n# html\n</div>\n\n<Unclosed>\n\n    # code\n";
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            assert_eq!(anchors(&text), ["one", "two"]);
            assert!(text[outline(&text)[1].range.clone()].starts_with("### Two"));
            let plain = plain_sections(&text);
            assert_eq!((&*plain[0].text, &*plain[2].heading), ("a", "Two"));
            assert!(plain[2].text.starts_with("words"));
        }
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
        fn every_section_has_its_own_anchor(text in "(\n#{1,3} |\n|x|-1|---|```|> |- |<p>|<Tab>|</Tab>|    |\\{#|\\{/\\*|\\*/|\\}|\\PC){0,60}") {
            let sections = outline(&text);
            let mut seen = HashSet::new();
            for section in &sections {
                prop_assert!(!section.anchor.is_empty() && seen.insert(&section.anchor));
                prop_assert!(text.get(section.range.clone()).is_some());
                prop_assert_eq!(find_section(&sections, &section.anchor), Some(section));
                if let Some([former, _]) = &section.former_anchors {
                    prop_assert_eq!(find_section(&sections, former), Some(section));
                }
            }
            let plain: Vec<_> = plain_sections(&text).into_iter().filter_map(|part| part.anchor).collect();
            prop_assert_eq!(plain, anchors(&text));
        }
    }
}
