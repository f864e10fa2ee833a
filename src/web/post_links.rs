//! Where the links and pictures in one post lead.

use url::Url;

use super::links::{Links, authors_page, outside};
use super::prose::{Reference, fragment, on_the_web};
use crate::catalog::{LinkResolver, PostRef};
use crate::location::decode;
use crate::markdown::links::{Link, MAX_TARGET_BYTES};

pub struct PostLinks<'a> {
    pub from: PostRef<'a>,
    pub resolver: &'a LinkResolver,
    pub links: &'a Links,
}

impl PostLinks<'_> {
    /// The hub's own page or picture if it has one, else the author's.
    pub fn resolve(&self, reference: Reference<'_>) -> Option<String> {
        match reference {
            Reference::Picture(written) => self.picture(written),
            Reference::Name(written) => self.picture(written).or_else(|| self.reading_page(written, true)),
            Reference::Address(written) => self
                .picture(written)
                .or_else(|| self.reading_page(written, false))
                .or_else(|| on_the_web(reference))
                .or_else(|| outside(Url::parse(&authors_page(self.from)?).ok()?.join(written).ok()?)),
        }
    }

    fn picture(&self, written: &str) -> Option<String> {
        self.from.post.pictures.contains_key(written).then(|| self.links.picture(self.from, written))
    }

    fn reading_page(&self, written: &str, is_wiki: bool) -> Option<String> {
        // A wiki link may name each heading on the way to its section.
        let name = written.rsplit_once('#').map(|(_, name)| decode(name));
        let (to, page) = match Link::written(written, is_wiki) {
            Some(link) => {
                // Where each section of a page is a post, the fragment says which.
                let whole = (!is_wiki && written.len() <= MAX_TARGET_BYTES && Url::parse(written).is_ok())
                    .then(|| Link::Address(written.into()));
                let to = self.resolver.follow(self.from, &whole.unwrap_or(link))?;
                (to, self.links.reading_page(to))
            }
            None if written.starts_with('#') => (self.from, String::new()),
            None => return None,
        };
        let name = name.filter(|name| page.is_empty() || !(name.is_empty() || to.is_named_by(name)));
        let section = name.map(|name| fragment(to.anchor_at(&name).as_deref().unwrap_or(&name)));
        Some(page + &section.unwrap_or_default())
    }
}
