//! Splits a page's text into what is its own and what introduces other pages.
//!
//! A list is made of entries: a title that links to another page, then that page's date and some or all of its text.

use std::collections::HashSet;
use std::ops::Range;

use dom_query::{Document, NodeId, NodeRef};

use super::links::{Place, Target};
use super::measure::weight;
use crate::limits;

const NEVER_TEXT: [&str; 11] = [
    "script", "style", "template", "noscript", "svg", "nav", "select", "textarea", "button", "dialog",
    "iframe",
];
const INLINE: [&str; 20] = [
    "a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "img", "kbd", "mark", "s", "small", "span",
    "strong", "sub", "sup", "time", "u",
];
const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];
/// A few words. Less is a label.
const SHORTEST_PASSAGE: usize = 12;
const MAX_CARD_BLOCKS: usize = 8;
/// A page's heading is among its first.
const MAX_HEADINGS: usize = 200;

/// What the page's metadata calls it and its site.
pub struct Names<'a> {
    pub titles: [&'a str; 2],
    pub site: &'a str,
}

/// A paragraph, list item, heading or the like, that is not part of an entry.
#[derive(Default)]
pub struct Block {
    pub text: String,
    /// The weight of its text outside links to the site's other pages, and inside them.
    pub plain: usize,
    linked: usize,
    /// The pages that it links to, other than tags, categories and authors.
    pages: Vec<u32>,
    pub is_heading: bool,
    /// Code or a table's cell, whose dates are not the page's.
    pub is_data: bool,
    /// Its markup says that it holds a date.
    pub is_dateline: bool,
    pub times: Vec<Time>,
}

pub struct Time {
    /// Where it starts in its block's text.
    pub offset: usize,
    pub value: String,
    pub names: String,
}

impl Block {
    pub fn is_prose(&self) -> bool {
        let is_dateline = (self.is_dateline || !self.times.is_empty()) && self.plain < 8 * SHORTEST_PASSAGE;
        !self.is_heading && !is_dateline && self.plain >= SHORTEST_PASSAGE && self.plain > self.linked
    }
}

#[derive(Default)]
pub struct Outline {
    pub heading: String,
    /// How many blocks come before the page's own heading.
    pub heading_at: Option<usize>,
    pub blocks: Vec<Block>,
    pub entries: Vec<u32>,
    pub tags: Vec<String>,
    pub categories: Vec<String>,
    /// The blocks of each box that has a twin beside it: one with the same tag and classes.
    repeated: Vec<Range<usize>>,
}

impl Outline {
    /// Takes for entries the boxes that open with a date and end in a link, as in "Read more".
    pub fn discount_teasers(&mut self, has_date: impl Fn(&Block) -> bool) {
        for range in std::mem::take(&mut self.repeated) {
            let blocks = &mut self.blocks[range];
            let link = blocks.iter().rev().take(2).find(|block| !block.is_prose() && block.pages.len() == 1);
            let Some(page) = link.map(|block| block.pages[0]) else { continue };
            if blocks.iter().take(3).any(|block| block.plain < 3 * SHORTEST_PASSAGE && has_date(block)) {
                blocks.iter_mut().for_each(|block| block.plain = 0);
                self.entries.push(page);
            }
        }
    }

    /// The pages that it lists by no more than a link and a date, on one line or on two.
    pub fn dated_rows(&self, has_date: impl Fn(&Block) -> bool) -> impl Iterator<Item = u32> {
        self.blocks.iter().enumerate().filter_map(move |(index, block)| {
            let &[page] = block.pages.as_slice() else { return None };
            let mut around = self.blocks[index.saturating_sub(1)..].iter().take(3);
            (!block.is_prose() && around.any(|block| !block.is_prose() && has_date(block))).then_some(page)
        })
    }

    pub fn read(page: &Document, place: &Place<'_>, names: &Names<'_>) -> Self {
        let mut outline = Self::default();
        let Some(body) = page.body() else { return outline };
        let heading = own_heading(page, place, names);
        if let Some((node, true)) = &heading {
            outline.heading = name_in(node);
        }
        let heading = heading.map(|(node, _)| node);
        let around = heading.iter().flat_map(|node| node.ancestors_it(None).chain([*node]));
        let mut walk = Walk {
            place,
            heading: heading.map(|node| node.id),
            around_heading: around.map(|node| node.id).collect(),
            outline,
            block: Block::default(),
            in_entry: false,
        };
        walk.visit(&body, Within::default());
        walk.outline
    }
}

/// The heading that the page's title repeats, or else its first `<h1>`; and whether it surely is a name.
fn own_heading<'a>(page: &'a Document, place: &Place<'_>, names: &Names<'_>) -> Option<(NodeRef<'a>, bool)> {
    let titles = names.titles.map(letters);
    let site_name = letters(names.site);
    let headings = page.select("body :is(h1, h2, h3, [class*=title]):not(nav *)");
    let ranked = headings.nodes().iter().take(MAX_HEADINGS).filter_map(|node| {
        let name = letters(&name_in(node));
        let mut links = node.descendants_it().chain(node.ancestors_it(Some(2))).chain([*node]);
        let leads_away =
            links.any(|link| matches!(target_of(&link, place), Some(Target::Page(_) | Target::Above)));
        let is_h1 = node.has_name("h1");
        let starts = titles.iter().any(|title| title.starts_with(&name));
        let is_in_title = starts || titles.iter().any(|title| title.ends_with(&name));
        let is_sure = is_h1 || titles.contains(&name);
        let rank = (name != site_name, is_in_title, starts, is_h1, if is_in_title { name.len() } else { 0 });
        (!name.is_empty() && !leads_away && (is_in_title || is_h1)).then_some((rank, *node, is_sure))
    });
    ranked.rev().max_by_key(|(rank, ..)| *rank).map(|(_, node, is_sure)| (node, is_sure))
}

/// A heading's text less its permalink sign; nothing if it is too long for a title.
fn name_in(heading: &NodeRef<'_>) -> String {
    let mut name = String::new();
    for node in heading.descendants_it().filter(NodeRef::is_text) {
        let text = node.text();
        let is_sign = matches!(text.trim(), "#" | "¶" | "§" | "🔗" | "\u{f0c1}" | "\u{200b}");
        if !is_sign {
            name.push_str(&text);
        }
        if name.trim().len() > 4 * limits::TITLE_CHARS {
            return String::new();
        }
    }
    name
}

/// Themes set quotes, dashes and capitals differently in a title and in a heading.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn has_twin(node: &NodeRef<'_>) -> bool {
    let kind = |node: &NodeRef<'_>| (node.node_name(), node.class());
    [node.prev_element_sibling(), node.next_element_sibling()]
        .iter()
        .flatten()
        .any(|other| kind(other) == kind(node))
}

fn target_of(node: &NodeRef<'_>, place: &Place<'_>) -> Option<Target> {
    node.has_name("a").then(|| node.attr("href")).flatten().map(|href| place.target(&href))
}

/// What an element's ancestors make of it.
#[derive(Default, Clone, Copy)]
struct Within {
    title: bool,
    heading: bool,
    link: bool,
    data: bool,
    dateline: bool,
    article: bool,
}

struct Walk<'a> {
    place: &'a Place<'a>,
    heading: Option<NodeId>,
    around_heading: HashSet<NodeId>,
    outline: Outline,
    block: Block,
    in_entry: bool,
}

impl Walk<'_> {
    /// It recurses no deeper than the parser lets a page be.
    fn visit(&mut self, node: &NodeRef<'_>, mut within: Within) {
        if node.is_text() {
            return self.add_text(&node.text(), within);
        }
        let Some(name) = node.node_name() else { return };
        let name = &*name;
        let names = ["class", "id", "itemprop", "rel", "role"]
            .map(|key| node.attr(key).unwrap_or_default().to_lowercase());
        let names = names.join(" ");
        let holds_heading = self.around_heading.contains(&node.id);
        let is_beside = matches!(name, "aside" | "footer")
            || names.split(' ').any(|name| matches!(name, "sidebar" | "navigation"));
        if !holds_heading && (NEVER_TEXT.contains(&name) || (is_beside && !within.article)) {
            return;
        }
        let is_block = !INLINE.contains(&name);
        if is_block {
            self.end_block();
        }
        if holds_heading {
            self.in_entry = false;
        }
        if self.heading == Some(node.id) {
            self.outline.heading_at = Some(self.outline.blocks.len());
            within.heading = true;
        }
        within.heading |= HEADINGS.contains(&name);
        within.data |= matches!(name, "pre" | "code" | "td");
        within.article |= name == "article";
        // A wrapper's classes describe the whole page.
        if !holds_heading && name != "body" {
            let has_word =
                |words: &[&str]| names.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word));
            within.title = HEADINGS.contains(&name) || names.contains("title") || (within.title && !is_block);
            within.dateline |=
                has_word(&["date", "time", "meta", "published", "datepublished", "byline", "postdate"]);
        }
        if let Some(Target::Page(key)) = target_of(node, self.place) {
            within.link = true;
            self.add_link(node, key, &names, within);
        }
        if let Some(value) = node.attr("datetime").filter(|_| name == "time" && !self.in_entry) {
            self.block.times.push(Time { offset: self.block.text.len(), value: value.to_string(), names });
        }
        within.dateline |= name == "time";

        let (first_block, was_in_entry) = (self.outline.blocks.len(), self.in_entry);
        for child in node.children_it(false) {
            let start = self.outline.blocks.len();
            let began_outside = !self.in_entry;
            self.visit(&child, within);
            if self.outline.blocks.len() > start + 1
                && !self.around_heading.contains(&child.id)
                && has_twin(&child)
            {
                self.outline.repeated.push(start..self.outline.blocks.len());
            }
            // An entry ends with its box. A bare title has none, and its text follows it.
            if holds_heading && began_outside && !HEADINGS.iter().any(|name| child.has_name(name)) {
                self.in_entry = false;
            }
        }
        if is_block {
            self.end_block();
        }
        if name == "li" && !holds_heading && !was_in_entry {
            self.discount_linked_item(first_block);
        }
    }

    fn add_link(&mut self, link: &NodeRef<'_>, key: u32, names: &str, within: Within) {
        let href = link.attr("href").unwrap_or_default();
        let folders = href.trim_end_matches('/').rsplit_once('/').map_or("", |(folders, _)| folders);
        let is =
            |kinds: &[&str]| folders.split('/').chain(names.split(' ')).any(|word| kinds.contains(&word));
        let (is_tag, is_category) = (is(&["tag", "tags"]), is(&["category", "categories"]));
        if is_tag || is_category || is(&["author", "authors"]) {
            // In a sentence it is a mention.
            if !self.in_entry && (within.dateline || self.block.plain < 4 * SHORTEST_PASSAGE) {
                let labels = if is_category { &mut self.outline.categories } else { &mut self.outline.tags };
                labels.extend((is_tag || is_category).then(|| name_in(link)));
            }
            return;
        }
        if !self.in_entry {
            self.block.pages.push(key);
        }
        if !within.dateline && weight(&self.block.text) < SHORTEST_PASSAGE {
            let wraps_title = || {
                link.descendants_it().any(|inner| {
                    HEADINGS.iter().any(|name| inner.has_name(name))
                        || inner.class().is_some_and(|class| class.contains("title"))
                })
            };
            // A card that is clicked as a whole has an empty link over it.
            let covers_card =
                || within.article && link.first_child().is_none() && link.next_element_sibling().is_none();
            if within.title || wraps_title() {
                self.start_entry(key);
            } else if covers_card() {
                self.drop_card(link, key);
            }
        }
    }

    fn start_entry(&mut self, key: u32) {
        self.block = Block::default();
        self.in_entry = true;
        if self.outline.entries.last() != Some(&key) {
            self.outline.entries.push(key);
        }
    }

    fn drop_card(&mut self, link: &NodeRef<'_>, key: u32) {
        if link.parent().is_some_and(|card| !self.around_heading.contains(&card.id)) {
            let mut recent = self.outline.blocks.iter().enumerate().rev().take(MAX_CARD_BLOCKS);
            let title = recent.find(|(_, block)| block.is_heading).map(|(index, _)| index);
            let title = title.filter(|&title| Some(title) > self.outline.heading_at);
            let card = title.map_or(&mut [][..], |title| &mut self.outline.blocks[title..]);
            card.fill_with(Block::default);
            self.start_entry(key);
        }
    }

    /// A list item that opens with a link to a page is about that page.
    fn discount_linked_item(&mut self, first_block: usize) {
        let item = self.outline.blocks.get_mut(first_block..).unwrap_or_default();
        let opening = item.iter().find(|block| !block.pages.is_empty() || block.is_prose());
        if opening.is_some_and(|block| !block.is_prose()) {
            item.iter_mut().for_each(|block| block.plain = 0);
        }
    }

    fn add_text(&mut self, text: &str, within: Within) {
        if self.in_entry {
            return;
        }
        let block = &mut self.block;
        for word in text.split_whitespace() {
            block.text.push_str(word);
            block.text.push(' ');
        }
        *if within.link { &mut block.linked } else { &mut block.plain } += weight(text);
        if !text.trim().is_empty() {
            block.is_heading |= within.heading;
            block.is_data |= within.data;
            block.is_dateline |= within.dateline;
        }
    }

    fn end_block(&mut self) {
        let block = std::mem::take(&mut self.block);
        if !block.text.is_empty() || !block.times.is_empty() {
            self.outline.blocks.push(block);
        }
    }
}
