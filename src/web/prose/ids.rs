//! The ids in a rendered text, and the fragments that lead to them.
//!
//! A link is written without its target at hand. So every fragment is put in one plain form, and every heading
//! answers to that form of its words and of its anchors, present and former.

use std::collections::{HashMap, HashSet};

use crate::location::encode_path;
use crate::markdown::{Section, slugify};

/// The id that the page around a text has.
const FRAMES_OWN: &str = "Content";

/// The end of an address that opens the section or the element called `name`.
pub fn fragment(name: &str) -> String {
    format!("#{}", encode_path(&slugify(name.trim())))
}

pub struct Ids {
    taken: HashSet<String>,
    /// Each heading's anchor and its other ids, by the byte at which it starts.
    headings: HashMap<usize, (String, Vec<String>)>,
}

impl Ids {
    /// A section whose anchor is the page's own gets another.
    pub fn of(sections: &mut [Section]) -> Self {
        let mut taken: HashSet<_> = sections.iter().map(|section| section.anchor.clone()).collect();
        let mut headings = HashMap::new();
        for section in sections.iter_mut() {
            if section.anchor == FRAMES_OWN {
                section.anchor = format!("{FRAMES_OWN}#");
            }
            headings.insert(section.range.start, (section.anchor.clone(), Vec::new()));
        }
        let names: [fn(&Section) -> Option<String>; 5] = [
            |section| Some(section.former_anchors.as_ref()?[0].clone()),
            |section| Some(slugify(&section.anchor)),
            |section| Some(section.former_anchors.as_ref()?[1].clone()),
            |section| Some(slugify(&section.heading)),
            // Some generators take an underscore for punctuation.
            |section| Some(slugify(&section.heading).replace('_', "")),
        ];
        for name_of in names {
            for section in sections.iter() {
                let alias = name_of(section).filter(|name| taken.insert(name.clone()));
                headings.entry(section.range.start).and_modify(|(_, aliases)| aliases.extend(alias));
            }
        }
        Self { taken, headings }
    }

    pub fn has(&self, id: &str) -> bool {
        id != FRAMES_OWN && self.taken.contains(id)
    }

    pub fn anchor_at(&self, start: usize) -> Option<&str> {
        self.headings.get(&start).map(|(anchor, _)| anchor.as_str())
    }

    /// Empty elements that bear a heading's other ids.
    pub fn aliases_at(&self, start: usize) -> String {
        self.headings.get(&start).into_iter().flat_map(|(_, aliases)| aliases).map(|id| mark(id)).collect()
    }

    /// An empty element for an id that the author wrote, unless that is taken. It has no capitals, as the hub's have.
    pub fn claim(&mut self, written: &str) -> String {
        let id = slugify(written);
        if self.taken.insert(id.clone()) { mark(&id) } else { String::new() }
    }
}

/// `id` is a slug, and so needs no escaping.
fn mark(id: &str) -> String {
    if id.is_empty() { String::new() } else { format!("<span id=\"{id}\"></span>") }
}
