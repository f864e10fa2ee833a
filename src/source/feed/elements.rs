//! Reads a feed's XML in one pass, and keeps only the elements that are used.

use std::rc::Rc;

use quick_xml::NsReader;
use quick_xml::escape::{minimal_escape, resolve_predefined_entity, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{Namespace, QName, ResolveResult};
use url::Url;

use super::model::FeedError;
use crate::limits;

/// Elements are named by their namespace, whatever prefix a feed gives it.
const NAMESPACES: [(&str, &str); 6] = [
    ("http://www.w3.org/2005/Atom", "atom"),
    ("http://purl.org/rss/1.0/", "rss"),
    ("http://purl.org/rss/1.0/modules/content/", "content"),
    ("http://purl.org/dc/elements/1.1/", "dc"),
    ("http://search.yahoo.com/mrss/", "media"),
    ("http://search.yahoo.com/mrss", "media"),
];
/// Extensions that reuse the names of a feed's own elements, and that feeds often forget to declare.
const EXTENSIONS: [&str; 3] = ["media", "itunes", "podcast"];
/// The elements that are kept for their text or attributes.
const FIELDS: &str = "title subtitle description summary content encoded language link id guid published \
    pubDate updated date category generator";
const MAX_FIELDS: usize = 20 * limits::POSTS_PER_SITE;

/// The root, a channel, an entry, or a field of one of these.
pub struct Element<'a> {
    /// A short name from [`NAMESPACES`].
    pub namespace: &'static str,
    tag: BytesStart<'a>,
    /// The `xml:base` in force, made absolute.
    pub base: Option<Rc<Url>>,
    /// A field's text up to its first tag. For Atom's XHTML, or where there is no such text, all of its markup.
    pub text: String,
    /// Whether `text` is the latter, which only Atom reads. An empty field counts as that too.
    pub is_markup: bool,
    children: Vec<Self>,
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    /// The children that have one of these names, such as `dc:date`, in the feed's order.
    pub fn all(&self, names: &[&str]) -> impl DoubleEndedIterator<Item = &Self> {
        let has = |child: &Self, name: &str| name.split_once(':') == Some((child.namespace, child.name()));
        self.children.iter().filter(move |child| names.iter().any(|name| has(child, name)))
    }

    /// A value with a bare `&` is taken as it was typed.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let value = self.tag.attributes().with_checks(false).flatten().find(|at| at.key.0 == name)?.value;
        Some(unescape(&value).as_deref().unwrap_or(&value).to_owned())
    }
}

/// Gives the root. Nothing after it is read: caches and hosts append their own notes there.
pub fn read<'a>(text: &'a str, address: &'a Url) -> Result<Element<'a>, FeedError> {
    let mut xml = NsReader::from_str(text);
    (xml.config_mut().allow_dangling_amp, xml.config_mut().expand_empty_elements) = (true, true);
    let mut reader = XmlReader { xml, address, depth: 0, own_uri: None, own: "rss", entries: 0, fields: 0 };
    let Ok((_, Event::Start(tag))) = reader.next_tag() else { return Err(FeedError::Shape) };
    reader.own = match tag.local_name().into_inner() {
        "feed" => "atom",
        "rss" | "RDF" => "rss",
        _ => return Err(FeedError::Shape),
    };
    let mut root = element(reader.own, tag, None, address);
    reader.own_uri = root.attribute("xmlns");
    reader.read_children(&mut root)?;
    Ok(root)
}

fn element<'a>(
    namespace: &'static str,
    tag: BytesStart<'a>,
    base: Option<Rc<Url>>,
    address: &Url,
) -> Element<'a> {
    let element =
        Element { namespace, tag, base: None, text: String::new(), is_markup: false, children: Vec::new() };
    let resolve = |own: String| base.as_deref().unwrap_or(address).join(&own).ok();
    Element { base: element.attribute("xml:base").and_then(resolve).map(Rc::new).or(base), ..element }
}

struct XmlReader<'a> {
    xml: NsReader<&'a [u8]>,
    /// The feed's own, from which a relative `xml:base` starts.
    address: &'a Url,
    /// How many elements are open.
    depth: usize,
    /// The root's default namespace is the format's own, whatever it is called.
    own_uri: Option<String>,
    own: &'static str,
    entries: usize,
    fields: usize,
}

impl<'a> XmlReader<'a> {
    fn read_children(&mut self, parent: &mut Element<'a>) -> Result<(), FeedError> {
        let depth = self.depth;
        while self.depth >= depth {
            let (_, Event::Start(tag)) = self.next_tag()? else { continue };
            let Some(namespace) = self.namespace(tag.name()).filter(|_| self.depth == depth + 1) else {
                continue;
            };
            let mut child = element(namespace, tag, parent.base.clone(), self.address);
            match (child.name(), depth) {
                ("group", 2 | 3) if namespace == "media" => self.read_children(&mut child)?,
                (name, _) if namespace == "media" && name != "description" => continue,
                ("channel", 1) => self.read_children(&mut child)?,
                ("entry" | "item", 1 | 2) => {
                    self.entries += 1;
                    self.read_children(&mut child)?;
                }
                (name, _) if FIELDS.split(' ').any(|field| field == name) => self.read_text(&mut child)?,
                _ => continue,
            }
            parent.children.push(child);
            self.fields += 1;
            if self.entries > limits::POSTS_PER_SITE {
                return Err(FeedError::TooManyEntries);
            } else if self.fields > MAX_FIELDS {
                return Err(FeedError::TooLarge);
            }
        }
        Ok(())
    }

    fn read_text(&mut self, field: &mut Element<'_>) -> Result<(), FeedError> {
        let (depth, is_xhtml) = (
            self.depth,
            field.namespace == "atom" && field.attribute("type").is_some_and(|kind| kind == "xhtml"),
        );
        loop {
            let (text, tag) = self.next_tag()?;
            if !is_xhtml && !field.is_markup && !text.is_empty() {
                field.text = text;
                return Ok(());
            }
            field.is_markup = true;
            field.text += &minimal_escape(text);
            field.text += &match tag {
                Event::Start(tag) => format!("<{}{}>", tag.local_name().into_inner(), tag.attributes_raw()),
                Event::End(tag) if self.depth >= depth => format!("</{}>", tag.local_name().into_inner()),
                _ => return Ok(()),
            };
        }
    }

    /// The next start or end tag, and the text before it. HTML's entities are left for the converter.
    fn next_tag(&mut self) -> Result<(String, Event<'a>), FeedError> {
        let broken = |error: quick_xml::Error| FeedError::Broken(error.to_string());
        let mut text = String::new();
        loop {
            match self.xml.read_event().map_err(broken)? {
                Event::Text(piece) => text += &piece,
                Event::CData(piece) => text += &piece,
                // One that is malformed, such as `&#0;`, stays as it was typed.
                Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                    Ok(Some(character)) => text.push(character),
                    _ => text += resolve_predefined_entity(&entity).unwrap_or(&format!("&{};", &*entity)),
                },
                tag @ (Event::Start(_) | Event::End(_)) => {
                    self.depth =
                        if let Event::Start(_) = tag { self.depth + 1 } else { self.depth.saturating_sub(1) };
                    return Ok((text, tag));
                }
                Event::Eof => return Err(FeedError::Broken("it ends before its last tag".into())),
                _ => {}
            }
        }
    }

    fn namespace(&self, name: QName<'_>) -> Option<&'static str> {
        match self.xml.resolver().resolve_element(name).0 {
            ResolveResult::Bound(Namespace(uri)) if self.own_uri.as_deref() != Some(uri) => {
                NAMESPACES.iter().find(|(known, _)| *known == uri).map(|(_, short)| *short)
            }
            ResolveResult::Unknown(prefix) => {
                EXTENSIONS.into_iter().find(|known| *known == prefix).map_or(Some(self.own), |known| {
                    NAMESPACES.iter().map(|(_, short)| *short).find(|short| *short == known)
                })
            }
            _ => Some(self.own),
        }
    }
}
