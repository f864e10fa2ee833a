//! Writes out what a page shows only by position or by a control: raised and lowered text, readings, ticked boxes,
//! and the ids of headings.

use dom_query::NodeRef;

use super::dom::{HEADINGS, is_heading, markdown_node, remove, select};
use crate::limits;
use crate::markdown::{is_usable_id, slugify};
use crate::text::one_line;

/// These mean the same on the line.
const ORNAMENTS: [&str; 10] = ["st", "nd", "rd", "th", "er", "®", "™", "©", "°", "*"];

/// `2^16`, `x^(n+1)`, `H₂O` and `x_i`.
pub fn scripts(root: &NodeRef<'_>) {
    for script in select(root, "sup, sub") {
        let text = script.text();
        let (text, is_raised) = (text.trim(), script.has_name("sup"));
        let before = script.prev_sibling().and_then(|node| node.text().chars().next_back());
        // With nothing before it, a `<sub>` is only small print.
        let is_small_print = !is_raised && before.is_none_or(char::is_whitespace);
        if text.is_empty() || ORNAMENTS.contains(&text) || is_small_print {
            continue;
        }
        if !is_raised && let Some(digits) = text.chars().map(lowered_digit).collect::<Option<String>>() {
            script.set_text(digits);
            continue;
        }
        let runs_on = script
            .next_sibling()
            .is_some_and(|next| next.text().starts_with(|c: char| c.is_ascii_alphanumeric()));
        let is_word = text.trim_start_matches(['-', '−']).chars().all(char::is_alphanumeric);
        let is_footnote = text.starts_with('[') || script.descendants_it().any(|node| node.has_name("a"));
        if !is_footnote && (runs_on || !is_word) {
            script.prepend_child(&script.tree.new_text("("));
            script.append_child(&script.tree.new_text(")"));
        }
        let sign = if is_raised { "^" } else { "_" };
        // Only after a letter or digit can `_` not start emphasis.
        let is_safe = before.is_some_and(char::is_alphanumeric);
        script.prepend_child(&if is_safe {
            markdown_node(&script, sign)
        } else {
            script.tree.new_text(sign)
        });
    }
}

fn lowered_digit(digit: char) -> Option<char> {
    char::from_u32(u32::from('₀') + digit.to_digit(10)?)
}

/// `漢字(かんじ)`: the readings follow the whole word, so that a search still finds it.
pub fn ruby(root: &NodeRef<'_>) {
    remove(root, "rp");
    for word in select(root, "ruby:not(ruby *)") {
        let readings = select(&word, "rt:not(rt *)");
        // A heading's anchor is made of its characters in the page's order.
        let is_in_heading = word.ancestors_it(None).any(|outer| is_heading(&outer));
        for group in readings.chunks(if is_in_heading { 1 } else { readings.len().max(1) }) {
            let reading: String = group.iter().map(|part| part.text().trim().to_owned()).collect();
            if let Some(last) = group.last().filter(|_| !reading.is_empty()) {
                last.insert_after(&word.tree.new_text(format!("({reading})")));
            }
            group.iter().for_each(NodeRef::remove_from_parent);
        }
    }
}

pub fn tasks(root: &NodeRef<'_>) {
    for item in select(root, "li") {
        let is_checkbox = |node: &NodeRef<'_>| node.attr("type").as_deref() == Some("checkbox");
        let first = item
            .descendants_it()
            .find(|node| node.has_name("input") || node.has_name("li") || node.is_nonempty_text());
        if let Some(checkbox) = first.filter(is_checkbox) {
            checkbox.insert_before(&markdown_node(
                &item,
                if checkbox.has_attr("checked") { "[x]" } else { "[ ]" },
            ));
            checkbox.replace_with(&item.tree.new_text(" "));
        }
    }
}

/// Moves to each heading the id that links to it use. Themes also put it on an anchor within, or on the section.
pub fn gather_heading_ids(root: &NodeRef<'_>) {
    for heading in select(root, HEADINGS).iter().filter(|heading| !heading.has_attr("id")) {
        let is_anchor = |node: &NodeRef<'_>| {
            node.has_name("span")
                || (node.has_name("a") && !node.ancestors_it(Some(1)).any(|it| it.has_name("sup")))
        };
        let id_of = |node: NodeRef<'_>| node.attr("id").or_else(|| node.attr("name"));
        let opens_its_parent =
            std::iter::successors(heading.prev_element_sibling(), NodeRef::prev_element_sibling)
                .all(|before| before.has_name("span"));
        let section = heading
            .parent()
            .filter(|it| opens_its_parent && (it.has_name("section") || it.has_class("section")));
        let id = heading.descendants_it().filter(is_anchor).chain(section).find_map(id_of);
        if let Some(id) = id {
            heading.set_attr("id", &id);
        }
    }
}

/// Ends a heading with `{#id}`, unless its words give that anchor anyway.
pub fn write_heading_ids(root: &NodeRef<'_>) {
    for heading in select(root, HEADINGS) {
        let Some(id) = heading.attr("id").filter(|id| is_usable_id(id)) else { continue };
        let words = one_line(&heading.text(), limits::TITLE_CHARS);
        let has = |names: &[&str]| {
            heading.descendants_it().any(|node| names.iter().any(|name| node.has_name(name)))
        };
        // The converter ends the heading at a line break, and the id would be left in the text.
        let is_one_line = !words.is_empty() && !has(&["br", "p", "div", "pre"]);
        if is_one_line && (slugify(&words) != *id || has(&["img"])) {
            heading.append_child(&heading.tree.new_text(" "));
            heading.append_child(&markdown_node(&heading, &format!("{{#{}}}", id.replace('[', "\\["))));
        }
    }
}
