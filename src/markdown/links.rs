//! The links that a text makes, and the short names by which the index finds the posts that link another.

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use super::shown::{visit_shown, visit_written};
use super::tags::{HtmlPiece, html_pieces};
use crate::location::{decode, encode_path};
use crate::site::{Format, Post};

/// Of one text, this many links are followed, and as many pictures.
pub const MAX_LINKS: usize = 5_000;
/// Nothing longer names a post or a file.
pub const MAX_TARGET_BYTES: usize = 4_096;

/// Without its anchor.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Link {
    /// A URL, whole or relative.
    Address(String),
    /// What is in a `[[wiki link]]`.
    Name(String),
}

impl Link {
    /// `None` for one to a part of the same text.
    pub fn written(target: &str, is_wiki: bool) -> Option<Self> {
        let target = target.split('#').next()?.trim();
        let link = if is_wiki { Self::Name } else { Self::Address };
        (1..=MAX_TARGET_BYTES).contains(&target.len()).then(|| link(target.to_owned()))
    }
}

/// What a link or a picture names, as it is written.
struct Target {
    written: String,
    is_wiki: bool,
    is_picture: bool,
}

fn add_targets(event: Event<'_>, targets: &mut Vec<Target>) {
    let is_picture = matches!(event, Event::Start(Tag::Image { .. }));
    match event {
        Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
            let is_wiki = matches!(link_type, LinkType::WikiLink { .. });
            targets.push(Target { written: dest_url.into(), is_wiki, is_picture });
        }
        Event::Html(html) | Event::InlineHtml(html) => {
            targets.extend(html_pieces(&html).filter_map(|piece| {
                let HtmlPiece::Tag(tag) = piece else { return None };
                let is_picture = tag.is_picture();
                let written = tag.address(if is_picture { "src" } else { "href" })?.into();
                Some(Target { written, is_wiki: false, is_picture })
            }))
        }
        _ => {}
    }
}

/// Those that a page shows. Of what is within a picture's brackets, it shows only the words.
fn targets(markdown: &str) -> Vec<Target> {
    let (mut targets, mut open_pictures) = (Vec::new(), 0_usize);
    visit_shown(markdown, |event, _| {
        let is_shown = open_pictures == 0;
        match event {
            Event::Start(Tag::Image { .. }) => open_pictures += 1,
            Event::End(TagEnd::Image) => open_pictures = open_pictures.saturating_sub(1),
            _ => {}
        }
        if is_shown {
            add_targets(event, &mut targets);
        }
    });
    targets
}

/// In order, less those to a part of the same text.
pub fn links(markdown: &str) -> Vec<Link> {
    let link = |Target { written, is_wiki, is_picture }| {
        // Obsidian embeds a note or a PDF as it does a picture.
        let is_link = !is_picture || written.split('#').next().and_then(Format::of_path).is_some();
        Link::written(&written, is_wiki).filter(|_| is_link)
    };
    let mut targets = Vec::new();
    visit_written(markdown, |event| add_targets(event, &mut targets));
    targets.into_iter().filter_map(link).take(MAX_LINKS).collect()
}

/// The pictures that a text shows, each as it is written and with whether it is a `![[wiki embed]]`.
pub fn pictures(markdown: &str) -> Vec<(String, bool)> {
    if !["![", "<img", "<IMG", "<Img", "<Image"].iter().any(|sign| markdown.contains(sign)) {
        return Vec::new();
    }
    let pictures =
        targets(markdown).into_iter().filter(|it| it.is_picture && it.written.len() <= MAX_TARGET_BYTES);
    pictures.map(|picture| (picture.written, picture.is_wiki)).take(MAX_LINKS).collect()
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
    fn a_wiki_link_is_one_whatever_markup_it_seems_to_hold() {
        let text = "[[__init__]] [[Tea|*em*]] [[Tea|**b** c]] [[a*b*c]] [[ref]] ![[ref]] [[x*y]] [[z*w]] \\[[no]] [[1]](e)\n\n[ref]: /b/";
        let names =
            ["__init__", "Tea", "Tea", "a*b*c", "ref", "ref", "x*y", "z*w"].map(|it| Link::Name(it.into()));
        assert_eq!(links(text), [&names[..], &[Link::Address("e".into())]].concat());
    }

    #[test]
    fn every_spelling_of_a_page_has_one_short_name() {
        for path in ["guide/Cafe\u{301}.md", "/x/café/", "/café/index.html", "café/README.md", "Café.html.md"]
        {
            assert_eq!(short_name(path), "café", "{path}");
        }
    }
}
