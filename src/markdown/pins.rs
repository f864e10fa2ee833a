//! Writes ids into Markdown that the gateway puts together, so that an anchor of version 0.1 names the same section.
//!
//! Readers get only the text, which does not say which headings were included or came from HTML.

use std::collections::HashSet;
use std::ops::Range;

use super::anchors::{Taken, anchors, slugify};
use super::heading::Heading;
use super::parts::headings;
use crate::limits;

/// `whole` is `own` with other files' text at the `inserted` ranges, which are in order. Included headings give way.
pub fn keep_own_anchors(whole: String, own: &str, inserted: &[Range<usize>]) -> String {
    let own = headings(own);
    let own_anchors = anchors(&own);
    let reserved: HashSet<_> = own.iter().zip(&own_anchors).flat_map(names).collect();
    let all = headings(&whole);
    let all_anchors = anchors(&all);
    let is_included = |heading: &Heading<'_>| {
        let next = inserted.get(inserted.partition_point(|range| range.end <= heading.start));
        next.is_some_and(|range| range.start <= heading.start)
    };
    let included: Vec<_> = all.iter().zip(&all_anchors).filter(|(heading, _)| is_included(heading)).collect();
    let clashes = |entry| names(entry).any(|name| reserved.contains(name));
    if !included.iter().copied().any(clashes) {
        return whole;
    }
    // One that is numbered could move down into a reserved name.
    let is_numbered = |(heading, anchor): (&Heading<'_>, &String)| {
        *anchor != heading.name() || heading.former.as_ref().is_some_and(|it| it.in_markdown != it.name)
    };
    let (moved, kept): (Vec<_>, Vec<_>) =
        included.into_iter().partition(|&it| clashes(it) || is_numbered(it));
    let mut taken = Taken::of(reserved.iter().copied().chain(kept.into_iter().flat_map(names)));
    let ids = moved.into_iter().map(|(heading, _)| {
        let name = slugify(&heading.name());
        (heading, taken.unique(name[..name.floor_char_boundary(limits::TITLE_CHARS / 2)].into()))
    });
    with_ids(&whole, ids)
}

/// For Markdown made of HTML, whose anchors were once made of the words alone. A page's id gives way where it would
/// take such an anchor from another heading.
pub fn keep_word_anchors(markdown: String) -> String {
    if !markdown.contains("{#") {
        return markdown;
    }
    let all = headings(&markdown);
    let all_anchors = anchors(&all);
    let entries = || all.iter().zip(&all_anchors).filter_map(|it| Some((it, it.0.former.as_ref()?)));
    let reserved: HashSet<_> = entries().map(|(_, former)| former.in_html.as_str()).collect();
    let clashes = |entry, own: &str| names(entry).any(|name| name != own && reserved.contains(name));
    if !entries().any(|(entry, former)| clashes(entry, &former.in_html)) {
        return markdown;
    }
    let ids = entries().filter_map(|(entry @ (heading, _), former)| {
        // Numbers shift once the others have their ids, so they are written too.
        let is_moved = match &heading.id {
            Some(_) => clashes(entry, &former.in_html) || former.in_markdown != former.name,
            None => heading.name() != former.in_html,
        };
        is_moved.then(|| (heading, former.in_html.clone()))
    });
    with_ids(&markdown, ids)
}

/// Those that find a heading before any made of another's words.
fn names<'h>((heading, anchor): (&'h Heading<'_>, &'h String)) -> impl Iterator<Item = &'h str> {
    heading.former.iter().map(|former| former.in_markdown.as_str()).chain([anchor.as_str()])
}

fn with_ids<'h>(text: &str, ids: impl Iterator<Item = (&'h Heading<'h>, String)>) -> String {
    let (mut written, mut copied) = (String::new(), 0);
    for (heading, id) in ids.filter(|(_, id)| id.len() <= limits::TITLE_CHARS) {
        let Some(before) = text.get(copied..heading.id_place.start) else { continue };
        // Two of these would be emphasis, and the older reading of ids comes after that.
        let id = if id.contains("__") || id.contains("-_") || id.starts_with('_') {
            id.replace('_', "\\_")
        } else {
            id
        };
        written.extend([before, if heading.id.is_some() { "{#" } else { " {#" }, &id, "}"]);
        copied = heading.id_place.end;
    }
    written + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::markdown::{find_section, outline};

    const HEADING: &str = r"(Use|Use|Use 1|Go|\*Go\*|\\_go\\_|\?)";

    fn numbered(headings: &[String], mark: &str) -> Vec<String> {
        headings.iter().enumerate().map(|(at, heading)| format!("## {heading}\n{mark}{at}.\n")).collect()
    }

    fn opened<'a>(text: &'a str, anchor: &str) -> Option<&'a str> {
        text[find_section(&outline(text), anchor)?.range.clone()].lines().nth(1)
    }

    fn with_any_id(ids: &str) -> impl Strategy<Value = Vec<String>> + use<> {
        prop::collection::vec(prop::string::string_regex(&format!("{HEADING}({ids})?")).unwrap(), 0..6)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_include_changes_none_of_a_posts_own_anchors(
            own in with_any_id(r" \{(#|: #)(use|Use|use-1|go)\}"),
            included in with_any_id(r" \{(#|: #)(use|Use|use-1|go)\}| ##"),
            place in 0..6usize,
        ) {
            let (own, included) = (numbered(&own, "own"), numbered(&included, "included").concat());
            let (before, after) = own.split_at(place.min(own.len()));
            let (before, own) = (before.concat(), own.concat());
            let inserted = before.len()..before.len() + included.len();
            let whole = keep_own_anchors(before + &included + &after.concat(), &own, &[inserted]);
            for section in outline(&own) {
                for anchor in [&section.anchor, &section.former_anchors.unwrap()[0]] {
                    prop_assert_eq!(opened(&whole, anchor), opened(&own, anchor), "{} in {}", anchor, whole);
                }
            }
        }

        #[test]
        fn a_pages_ids_change_none_of_its_former_anchors(page in with_any_id(r" \{#(a|use|Use|use-1|go)\}")) {
            let page = numbered(&page, "text").concat();
            let pinned = keep_word_anchors(page.clone());
            for (at, section) in outline(&page).into_iter().enumerate() {
                let (anchor, text) = (&section.former_anchors.unwrap()[1], format!("text{at}."));
                prop_assert_eq!(opened(&pinned, anchor), Some(&*text), "{} in {}", anchor, pinned);
            }
        }
    }
}
