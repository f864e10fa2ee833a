//! Cuts a feed down to the parts that are used, before feed-rs sees it. That library refuses a whole feed
//! for a bare `&` or a numeric id, panics on some authors' names, and sets no bound on what it builds.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::syntax::FeedError;
use crate::limits;
use crate::source::json::Object;

const ROOTS: [&str; 3] = ["feed", "rss", "RDF"];
const ENTRIES: [&str; 2] = ["entry", "item"];
const FIELDS: [&str; 10] =
    ["channel", "language", "link", "id", "guid", "published", "pubDate", "updated", "date", "category"];
/// These may hold markup of their own.
const TEXTS: [&str; 6] = ["title", "subtitle", "description", "summary", "content", "encoded"];
/// Extensions that reuse the names above.
const EXTENSIONS: [&str; 3] = ["media:", "itunes:", "podcast:"];
const MAX_FIELDS: usize = 20 * limits::POSTS_PER_SITE;

pub fn xml(text: &str) -> Result<String, FeedError> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    let mut mended = String::new();
    let (mut depth, mut entries, mut fields) = (0_usize, 0, 0);
    // The depth of the element being passed over, or copied whole.
    let (mut skipped, mut copied) = (None, None);
    loop {
        let start = reader.buffer_position() as usize;
        let event = match reader.read_event() {
            Ok(Event::Eof) | Err(_) if mended.is_empty() => return Err(FeedError::Shape),
            Ok(Event::Eof) => return Err(FeedError::Broken("it ends before its last tag".into())),
            Ok(event) => event,
            Err(error) => return Err(FeedError::Broken(error.to_string())),
        };
        let raw = text.get(start..reader.buffer_position() as usize).unwrap_or_default();
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            let name = tag.name().0.rsplit(':').next().unwrap_or_default();
            depth += 1;
            if depth == 1 && !ROOTS.contains(&name) {
                return Err(FeedError::Shape);
            } else if depth > 1 && skipped.is_none() && copied.is_none() {
                let is_used = [&ENTRIES[..], &FIELDS, &TEXTS].iter().any(|names| names.contains(&name))
                    && !EXTENSIONS.iter().any(|prefix| tag.name().0.starts_with(prefix));
                skipped = (!is_used).then_some(depth);
                copied = (is_used && TEXTS.contains(&name)).then_some(depth);
                entries += usize::from(ENTRIES.contains(&name));
                fields += usize::from(is_used);
            }
        }
        if entries > limits::POSTS_PER_SITE {
            return Err(FeedError::TooManyEntries);
        } else if fields > MAX_FIELDS {
            return Err(FeedError::TooLarge);
        }
        match &event {
            _ if depth == 0 || skipped.is_some() => {}
            Event::Start(tag) if depth == 1 && tag.name().0 == "rss" => mended += &rss_root(tag),
            Event::Text(_) => mended += &raw.replace('&', "&amp;"),
            Event::Decl(_) | Event::DocType(_) | Event::PI(_) | Event::Comment(_) => {}
            _ => mended += raw,
        }
        if matches!(event, Event::End(_) | Event::Empty(_)) {
            skipped.take_if(|at| *at == depth);
            copied.take_if(|at| *at == depth);
            depth = depth.saturating_sub(1);
            // Caches and hosts append their own notes after the root.
            if depth == 0 {
                return Ok(mended);
            }
        }
    }
}

/// Every version is read as 2.0. With a default namespace, the library would see no entries.
fn rss_root(tag: &BytesStart<'_>) -> String {
    let mut root = String::from("<rss version=\"2.0\"");
    for attribute in tag.attributes().with_checks(false).flatten().filter(|found| found.key.0.contains(':')) {
        root += &format!(" {}=\"{}\"", attribute.key.0, attribute.value.replace('"', "&quot;"));
    }
    root + ">"
}

pub fn json(text: &str) -> Result<String, FeedError> {
    let root: &RawValue = serde_json::from_str(text).map_err(|error| FeedError::Broken(error.to_string()))?;
    let root = Object::parse(root).ok_or(FeedError::Shape)?;
    let is_feed = root.text("version").is_some_and(|version| version.contains("jsonfeed.org"));
    let items = root.array("items").filter(|_| is_feed).ok_or(FeedError::Shape)?;
    if items.len() > limits::POSTS_PER_SITE {
        return Err(FeedError::TooManyEntries);
    }
    let texts = |object: &Object<'_>, keys: &str| -> Map<_, _> {
        keys.split(' ').filter_map(|key| Some((key.to_owned(), object.text(key)?.into()))).collect()
    };
    let item = |item: Object<'_>| {
        let mut fields =
            texts(&item, "id url title summary content_html content_text date_published date_modified");
        fields.insert("tags".into(), item.labels("tags").into_iter().take(64).collect());
        Value::from(fields)
    };
    let mut feed = texts(&root, "home_page_url feed_url description language");
    feed.insert("version".into(), "https://jsonfeed.org/version/1.1".into());
    feed.insert("title".into(), root.text("title").unwrap_or_default().into());
    feed.insert("items".into(), items.into_iter().filter_map(Object::parse).map(item).collect());
    Ok(Value::from(feed).to_string())
}
