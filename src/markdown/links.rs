//! The links that a text makes, and the short names by which the index finds the posts that link another.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use crate::location::{decode, encode_path};
use crate::site::{Format, Post};

const MAX_LINKS: usize = 5_000;

/// Without its anchor.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Link {
    /// A URL, whole or relative.
    Address(String),
    /// What is in a `[[wiki link]]`.
    Name(String),
}

/// In order, less those to a part of the same text.
pub fn links(markdown: &str) -> Vec<Link> {
    let link = |event| {
        let (is_image, link_type, target) = match event {
            Event::Start(Tag::Link { link_type, dest_url, .. }) => (false, link_type, dest_url),
            Event::Start(Tag::Image { link_type, dest_url, .. }) => (true, link_type, dest_url),
            _ => return None,
        };
        // In a table, the `|` before a wiki link's label is escaped.
        let target = target.split('#').next()?.trim().trim_end_matches('\\').to_owned();
        match link_type {
            _ if target.is_empty() => None,
            LinkType::WikiLink { .. } => Some(Link::Name(target)),
            // Obsidian embeds a note or a PDF as it does a picture.
            _ => (!is_image || Format::of_path(&target).is_some()).then_some(Link::Address(target)),
        }
    };
    Parser::new_ext(markdown, Options::ENABLE_WIKILINKS).filter_map(link).take(MAX_LINKS).collect()
}

/// The form in which names are compared: people type them in any case, and systems store them in either Unicode form.
pub fn folded(name: &str) -> String {
    name.trim().nfc().flat_map(char::to_lowercase).collect()
}

/// What all spellings of a path share: its last name that is not an index, up to the first dot.
pub fn short_name(path: &str) -> String {
    let mut names = path.rsplit('/').map(|name| folded(name.split('.').next().unwrap_or_default()));
    names.find(|name| !matches!(name.as_str(), "" | "index" | "_index" | "readme")).unwrap_or_default()
}

/// A post's slug as a URL, from which its relative links start: as a file, and as the index of a folder.
pub fn slug_bases(post: &Post) -> impl Iterator<Item = Url> {
    ["", "/"]
        .into_iter()
        .filter_map(|end| format!("slug:/{}{end}", encode_path(post.slug.as_str())).parse().ok())
}

/// The short names of whatever `post`'s links may lead to.
pub fn linked_names(post: &Post, markdown: &str) -> Vec<String> {
    let bases: Vec<_> = post.url.clone().into_iter().chain(post.body.url()).chain(slug_bases(post)).collect();
    let mut names = Vec::new();
    for link in links(markdown) {
        match link {
            Link::Name(name) => names.push(short_name(&name)),
            Link::Address(address) => {
                // Only a link with no name of its own, such as `../`, depends on where it starts.
                let needed =
                    if short_name(&address).is_empty() || address.contains('?') { bases.len() } else { 1 };
                let urls = bases.iter().take(needed).filter_map(|base| base.join(&address).ok());
                names.extend(urls.map(|url| short_name(&decode(url.path()))));
            }
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// The short names that a link to `post` may have.
pub fn own_names(post: &Post) -> Vec<String> {
    let urls = post.url.clone().into_iter().chain(post.body.url()).map(|url| decode(url.path()).into_owned());
    let slugs = post.former_slugs.iter().chain([&post.slug]).map(ToString::to_string);
    let names = urls.chain(slugs).chain(post.aliases.iter().chain([&post.title]).cloned());
    names.map(|name| short_name(&name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_found_outside_code_and_without_their_anchors() {
        let text = "[a](a.md#x) [b][r] [[C#part|label]] ![[D]] [[E\\|label]] ![e](e.png) [top](#top) `[[no]]`\n\n[r]: /b/";
        let (address, name) = (|text: &str| Link::Address(text.into()), |text: &str| Link::Name(text.into()));
        assert_eq!(links(text), [address("a.md"), address("/b/"), name("C"), name("D"), name("E")]);
    }

    #[test]
    fn every_spelling_of_a_page_has_one_short_name() {
        for path in ["guide/Cafe\u{301}.md", "/x/café/", "/café/index.html", "café/README.md", "Café.html.md"]
        {
            assert_eq!(short_name(path), "café", "{path}");
        }
    }
}
