//! What the elements of Atom and of each version of RSS mean. Where a field is repeated, the last counts.

use url::Url;

use super::elements::{self, Element};
use super::model::{Feed, FeedEntry, FeedError, Label, Link, Text};

pub fn parse(text: &str, address: &Url) -> Result<Feed, FeedError> {
    let root = elements::read(text, address)?;
    Ok(match (root.name(), root.all(&["rss:channel"]).next()) {
        ("feed", _) => Feed {
            title: atom_text(&root, "atom:title"),
            description: atom_text(&root, "atom:subtitle"),
            language: root.attribute("xml:lang"),
            links: links(&root, &["atom:link"]),
            generator: text_of(&root, &["atom:generator"]),
            entries: root.all(&["atom:entry"]).map(atom_entry).collect(),
        },
        ("rss", None) => return Err(FeedError::Broken("it has no channel".into())),
        ("rss", Some(channel)) => Feed {
            language: text_of(channel, &["rss:language"]).map(|language| language.to_lowercase()),
            entries: channel.all(&["rss:item"]).map(rss_item).collect(),
            ..rss_channel(channel)
        },
        // In RSS 1.0, the items lie beside the channel.
        (_, channel) => Feed {
            entries: root.all(&["rss:item"]).map(rdf_item).filter(|item| !item.links.is_empty()).collect(),
            ..channel.map(rss_channel).unwrap_or_default()
        },
    })
}

fn atom_entry(entry: &Element<'_>) -> FeedEntry {
    let content_url = entry.all(&["atom:content"]).next_back().and_then(|content| content.attribute("src"));
    let label = |category: &Element<'_>| {
        let term = category.attribute("term")?;
        let name = category.attribute("label").filter(|label| !label.is_empty()).unwrap_or(term);
        Some(Label { name, scheme: category.attribute("scheme") })
    };
    let described = FeedEntry {
        id: text_of(entry, &["atom:id"]).unwrap_or_default(),
        id_is_no_link: false,
        title: atom_text(entry, "atom:title"),
        summary: atom_text(entry, "atom:summary"),
        content: atom_text(entry, "atom:content").filter(|_| content_url.is_none()),
        content_url,
        links: links(entry, &["atom:link"]),
        labels: entry.all(&["atom:category"]).filter_map(label).collect(),
        published: text_of(entry, &["atom:published", "atom:pubDate"]),
        updated: text_of(entry, &["atom:updated"]),
    };
    with_media(described, entry)
}

/// A video's description is all the text that it has. Outside a `media:group`, one may be a picture's caption.
fn with_media(mut entry: FeedEntry, element: &Element<'_>) -> FeedEntry {
    let description = |parent: &Element<'_>| {
        let field = parent.all(&["media:description"]).next_back()?;
        let is_html = field.attribute("type").is_some_and(|kind| kind == "html");
        Some(Text { is_html, ..Text::unlabelled(plain(field)?) })
    };
    let is_blank = |text: &Option<Text>| text.as_ref().is_none_or(|text| text.text.trim().is_empty());
    if is_blank(&entry.content) && is_blank(&entry.summary) {
        entry.content = element.all(&["media:group"]).find_map(description);
        entry.summary = description(element);
    }
    entry
}

fn atom_text(parent: &Element<'_>, name: &str) -> Option<Text> {
    let names = [name];
    let field = parent.all(&names).next_back()?;
    // Atom wraps XHTML in a `div` that is no part of it.
    let inside_div = || field.text.trim().strip_prefix("<div")?.strip_suffix("</div>")?.split_once('>');
    let text = match field.attribute("type").as_deref() {
        None | Some("text" | "text/plain") => Text::unlabelled(&field.text),
        Some("xhtml") => Text::html(inside_div().map_or(&*field.text, |(_, inside)| inside)),
        Some(kind) => Text { is_html: kind.contains("html"), ..Text::html(&field.text) },
    };
    Some(text.under(field.base.as_deref()))
}

fn rss_channel(channel: &Element<'_>) -> Feed {
    Feed {
        title: text_of(channel, &["rss:title"]).map(Text::unlabelled),
        description: text_of(channel, &["rss:description"]).map(Text::unlabelled),
        language: text_of(channel, &["dc:language"]),
        links: links(channel, &["rss:link", "atom:link"]),
        generator: text_of(channel, &["rss:generator"]),
        entries: Vec::new(),
    }
}

fn rdf_item(item: &Element<'_>) -> FeedEntry {
    let summary = text_of(item, &["rss:description"]).or_else(|| text_of(item, &["dc:description"]));
    FeedEntry {
        title: text_of(item, &["rss:title"]).map(Text::unlabelled),
        summary: summary.map(Text::unlabelled),
        // Not trimmed: the slug of an item with no id, title or summary is made from this very text.
        content: html_of(item, "content:encoded"),
        links: links(item, &["rss:link"]),
        published: text_of(item, &["dc:date"]),
        ..FeedEntry::default()
    }
}

fn rss_item(item: &Element<'_>) -> FeedEntry {
    let label = |category| Some(Label { name: plain(category)?, scheme: category.attribute("domain") });
    let is_permalink = item.all(&["rss:guid"]).next_back().and_then(|guid| guid.attribute("isPermaLink"));
    let described = FeedEntry {
        id: text_of(item, &["rss:guid"]).unwrap_or_default(),
        id_is_no_link: is_permalink.is_some_and(|flag| flag.trim().eq_ignore_ascii_case("false")),
        summary: html_of(item, "rss:description").map(|text| Text { text: text.text.trim().into(), ..text }),
        labels: item.all(&["rss:category"]).filter_map(label).collect(),
        published: text_of(item, &["rss:pubDate", "dc:date"]),
        updated: text_of(item, &["rss:updated", "atom:updated"]),
        ..rdf_item(item)
    };
    with_media(described, item)
}

fn html_of(parent: &Element<'_>, name: &str) -> Option<Text> {
    let names = [name];
    let field = parent.all(&names).next_back()?;
    Some(Text { text: plain(field)?, is_html: true, base: None }.under(field.base.as_deref()))
}

fn links(parent: &Element<'_>, names: &[&str]) -> Vec<Link> {
    let link = |link: &Element<'_>| {
        let to = |href: String| Link::new(&href, link.base.as_deref());
        match link.namespace {
            "atom" => Some(Link {
                rel: link.attribute("rel"),
                media_type: link.attribute("type"),
                ..to(link.attribute("href")?)
            }),
            _ => plain(link).map(to),
        }
    };
    parent.all(names).filter_map(link).collect()
}

fn text_of(parent: &Element<'_>, names: &[&str]) -> Option<String> {
    plain(parent.all(names).next_back()?)
}

fn plain(field: &Element<'_>) -> Option<String> {
    (!field.is_markup).then(|| field.text.clone())
}
