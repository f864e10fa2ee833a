//! Writes a text's events as HTML, with its links followed. The sanitiser has yet to see it.

use pulldown_cmark::{Event, HeadingLevel, LinkType, Tag, TagEnd, html};

use super::footnotes::Footnotes;
use super::ids::Ids;
use super::raw_html::{Closings, attribute, element_of, escape, plain_tag};
use super::targets::{Picture, Targets};
use crate::location::{decode, encode_path};
use crate::markdown::{HtmlPiece, HtmlTag, html_pieces};
use crate::text::{Pattern, pattern};

/// Obsidian's, at the end of a picture's words.
static SIZE: Pattern = pattern!(r"\|(\d+)(?:x\d+)?$");
/// Obsidian's, at the end of a paragraph. It may as well be an exponent or an argument.
static BLOCK_ID: Pattern = pattern!(r"(?:^|\s)\^([A-Za-z0-9-]+)$");

/// Each event comes with the byte at which it starts.
pub fn html(events: Vec<(Event<'static>, usize)>, ids: Ids, targets: &mut Targets<'_>) -> String {
    let closings = Closings::of(events.iter().map(|(event, _)| event));
    let mut writer = Writer { ids, targets, closings, is_in_link: false, link_component: None };
    let (mut written, mut footnotes) = (Vec::new(), Footnotes::default());
    // The label of each open footnote, and where its events start.
    let mut open_notes = Vec::new();
    let mut events = events.into_iter().enumerate().peekable();
    let mut is_line_new = false;
    while let Some((place, (event, start))) = events.next() {
        let breaks_line = matches!(event, Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak);
        let starts_line = std::mem::replace(&mut is_line_new, breaks_line);
        let ends_block =
            matches!(events.peek(), Some((_, (Event::End(TagEnd::Paragraph | TagEnd::Item), _))));
        let html = match event {
            Event::Html(html) | Event::InlineHtml(html) => writer.raw_html(&html, place),
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => continue,
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                writer.open_link(&dest_url, is_wiki(link_type))
            }
            Event::End(TagEnd::Link) => writer.close_link(),
            Event::Start(Tag::Image { link_type, dest_url, title, .. }) => {
                let words = image_words(events.by_ref().map(|(_, (event, _))| event));
                let size = SIZE.captures(&words);
                let more = attribute("width", size.as_ref().map(|size| &size[1]))
                    + &attribute("title", Some(&*title).filter(|title| !title.is_empty()));
                writer.picture(&dest_url, is_wiki(link_type), &SIZE.replace(&words, ""), &more)
            }
            // The page's own title is its only first-level heading.
            Event::Start(Tag::Heading { level, .. }) => {
                let id = attribute("id", writer.ids.anchor_at(start));
                format!("<{}{id}>{}", level.max(HeadingLevel::H2), writer.ids.aliases_at(start))
            }
            Event::End(TagEnd::Heading(level)) => format!("</{}>\n", level.max(HeadingLevel::H2)),
            Event::Text(ref words) if ends_block && let Some(id) = BLOCK_ID.captures(words) => {
                let is_only_id = (starts_line && id[0].len() == words.len()) || is_generated(&id[1]);
                let shown = if is_only_id { &words[..id.get_match().start()] } else { &words[..] };
                format!("{}{}", escape(shown), writer.ids.claim(&id[1]))
            }
            Event::FootnoteReference(label) => footnotes.cite(&label),
            Event::Start(Tag::FootnoteDefinition(label)) => {
                open_notes.push((label, written.len()));
                continue;
            }
            Event::End(TagEnd::FootnoteDefinition) => {
                if let Some((label, start)) = open_notes.pop() {
                    footnotes.define(&label, written.split_off(start));
                }
                continue;
            }
            other => {
                written.push(other);
                continue;
            }
        };
        written.push(Event::InlineHtml(html.into()));
    }
    let mut html = String::new();
    html::push_html(&mut html, written.into_iter().chain(footnotes.into_events()));
    // The content security policy forbids inline styles. Text cannot hold these, as its `<` is escaped.
    for cell in ["th", "td"] {
        html = html.replace(&format!("<{cell} style=\"text-align: "), &format!("<{cell} align=\""));
    }
    html
}

/// Obsidian makes up six small letters and digits. With only one of the two, it may be a word or a number.
fn is_generated(id: &str) -> bool {
    let count = |is_kind: fn(&u8) -> bool| id.bytes().filter(is_kind).count();
    let (letters, digits) = (count(u8::is_ascii_lowercase), count(u8::is_ascii_digit));
    id.len() == 6 && letters + digits == 6 && letters > 0 && digits > 0
}

fn is_wiki(link_type: LinkType) -> bool {
    matches!(link_type, LinkType::WikiLink { .. })
}

/// Takes the events up to the end of the image that has just started.
fn image_words<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let (mut words, mut depth) = (String::new(), 0);
    for event in events {
        match event {
            Event::Start(Tag::Image { .. }) => depth += 1,
            Event::End(TagEnd::Image) if depth == 0 => break,
            Event::End(TagEnd::Image) => depth -= 1,
            Event::Text(text) | Event::Code(text) => words.push_str(&text),
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    words
}

struct Writer<'w, 'r> {
    ids: Ids,
    targets: &'w mut Targets<'r>,
    closings: Closings,
    is_in_link: bool,
    /// The name of the component that opened the link.
    link_component: Option<String>,
}

impl Writer<'_, '_> {
    /// Every `<` that it gives is one that it wrote itself.
    fn raw_html(&mut self, html: &str, place: usize) -> String {
        let piece = |piece| match piece {
            HtmlPiece::Tag(tag) if self.closings.is_markup(&tag, place) => self.tag(&tag),
            HtmlPiece::Tag(HtmlTag { written, .. }) | HtmlPiece::Text(written) => {
                written.replace('<', "&lt;")
            }
        };
        html_pieces(html).map(piece).collect()
    }

    fn tag(&mut self, tag: &HtmlTag<'_>) -> String {
        let element = element_of(tag);
        let (source, address) = (tag.address("src"), tag.address("href"));
        let is_anchor = element.as_deref() == Some("a");
        let id = tag.attribute("id").or_else(|| tag.attribute("name").filter(|_| is_anchor));
        let mark = id.map(|id| self.ids.claim(&id)).unwrap_or_default();
        let words = |name| tag.attribute(name).unwrap_or_default();
        let html = match (element.as_deref(), source) {
            (Some("a"), _) if tag.is_closing => self.close_link(),
            (Some("a"), _) if tag.closes_itself => String::new(),
            (Some("a"), _) => address.map(|address| self.open_link(&address, false)).unwrap_or_default(),
            (Some("img"), Some(source)) => {
                let more =
                    ["width", "height", "title"].map(|name| attribute(name, tag.attribute(name).as_deref()));
                self.picture(&source, false, &words("alt"), &more.concat())
            }
            (Some("img"), None) => escape(words("alt")).into_owned(),
            (Some("audio" | "embed" | "iframe" | "source" | "video"), Some(source)) => {
                let address = self.targets.link(&source, false);
                self.stand_in("embed", address, &words("title"))
            }
            (Some(element), _) => plain_tag(tag, element),
            (None, _) => self.component(tag, address.as_deref()),
        };
        html + &mark
    }

    /// Of a component in the midst of a line, only the words and the link are kept.
    fn component(&mut self, tag: &HtmlTag<'_>, address: Option<&str>) -> String {
        if tag.is_closing {
            let opened = self.link_component.take_if(|name| *name == tag.name);
            return opened.map(|_| self.close_link()).unwrap_or_default();
        }
        let words = tag.attribute("title").or(tag.attribute("text"));
        let Some(address) = address.filter(|_| !self.is_in_link) else {
            return escape(words.unwrap_or_default()).into_owned();
        };
        let opening = self.open_link(address, false);
        if tag.closes_itself || !self.closings.has(tag.name) {
            return format!("{opening}{}{}", escape(words.as_deref().unwrap_or(address)), self.close_link());
        }
        self.link_component = Some(tag.name.into());
        // A link's title is no part of its words.
        opening + &escape(words.filter(|_| tag.name != "Link").unwrap_or_default())
    }

    /// A link that leads nowhere leaves its words as plain text.
    fn open_link(&mut self, written: &str, is_wiki: bool) -> String {
        let address = match written.strip_prefix('#').map(decode).filter(|id| self.ids.has(id)) {
            Some(id) => Some(format!("#{}", encode_path(&id))),
            None => self.targets.link(written, is_wiki),
        };
        let Some(address) = address else { return String::new() };
        self.is_in_link = true;
        format!("<a{}>", attribute("href", Some(&address)))
    }

    fn close_link(&mut self) -> String {
        if std::mem::take(&mut self.is_in_link) { "</a>".into() } else { String::new() }
    }

    /// `more` is further attributes.
    fn picture(&mut self, written: &str, is_wiki: bool, words: &str, more: &str) -> String {
        match self.targets.picture(written, is_wiki) {
            Picture::Shown(address) => {
                format!("<img{}{}{more}>", attribute("src", Some(&address)), attribute("alt", Some(words)))
            }
            Picture::Linked(address) => self.stand_in("image", address, words),
        }
    }

    /// Stands for what is not loaded.
    fn stand_in(&self, class: &str, address: Option<String>, words: &str) -> String {
        let span = format!("<span class=\"{class}\">{}</span>", escape(words));
        // Links cannot nest, and the outer one is what the author meant to be followed.
        match address.filter(|_| !self.is_in_link) {
            Some(address) => format!("<a{}>{span}</a>", attribute("href", Some(&address))),
            None => span,
        }
    }
}
