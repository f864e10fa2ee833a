//! Asks where a text's links and pictures lead, each once and within limits.

use std::collections::{HashMap, HashSet};

use super::ids::fragment;
use crate::limits::MIB;
use crate::location::decode;
use crate::markdown::links::MAX_LINKS;
use crate::web::links::outside;

/// Each is a request, and the default quota lets a visitor make twice as many at once.
const MAX_PICTURES: usize = 100;
/// Of all addresses together: a link of five bytes may stand for one of thousands.
const MAX_ADDRESS_BYTES: usize = 8 * MIB;

/// What a text names, as it is written there, with any fragment.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    Address(&'a str),
    /// What is in a `[[wiki link]]`.
    Name(&'a str),
    /// Only one that the hub itself serves has an address.
    Picture(&'a str),
}

/// Follows only whole web addresses, and links to a part of the same text.
pub fn on_the_web(reference: Reference<'_>) -> Option<String> {
    let Reference::Address(written) = reference else { return None };
    match written.strip_prefix('#') {
        Some(name) => Some(fragment(&decode(name))),
        None => outside(written.parse().ok()?),
    }
}

pub enum Picture {
    Shown(String),
    /// With the address at which it can be opened, if there is one.
    Linked(Option<String>),
}

pub struct Targets<'r> {
    resolve: &'r dyn Fn(Reference<'_>) -> Option<String>,
    /// By how each is written, and whether as a wiki link.
    links: HashMap<(String, bool), Option<String>>,
    pictures: HashSet<String>,
    address_bytes: usize,
    pub shortfall: Option<&'static str>,
}

impl<'r> Targets<'r> {
    pub fn new(resolve: &'r dyn Fn(Reference<'_>) -> Option<String>) -> Self {
        Self { resolve, links: HashMap::new(), pictures: HashSet::new(), address_bytes: 0, shortfall: None }
    }

    pub fn link(&mut self, written: &str, is_wiki: bool) -> Option<String> {
        let key = (written.to_owned(), is_wiki);
        let reference = if is_wiki { Reference::Name(written) } else { Reference::Address(written) };
        if self.address_bytes > MAX_ADDRESS_BYTES
            || (self.links.len() >= MAX_LINKS && !self.links.contains_key(&key))
        {
            self.shortfall =
                Some("This text has so many links that the later ones do not lead to the hub’s pages.");
            return on_the_web(reference);
        }
        let address = self.links.entry(key).or_insert_with(|| (self.resolve)(reference)).clone();
        self.counted(address)
    }

    fn counted(&mut self, address: Option<String>) -> Option<String> {
        self.address_bytes += address.as_ref().map_or(0, String::len);
        address
    }

    pub fn picture(&mut self, written: &str, is_wiki: bool) -> Picture {
        let has_room = self.address_bytes <= MAX_ADDRESS_BYTES;
        match self.counted(has_room.then(|| (self.resolve)(Reference::Picture(written))).flatten()) {
            Some(address) if self.pictures.len() < MAX_PICTURES || self.pictures.contains(&address) => {
                self.pictures.insert(address.clone());
                Picture::Shown(address)
            }
            Some(address) => {
                self.shortfall.get_or_insert("This text has so many pictures that the later ones are links.");
                Picture::Linked(Some(address))
            }
            None => Picture::Linked(self.link(written, is_wiki)),
        }
    }
}
