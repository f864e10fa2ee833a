//! What the elements of Atom and of each version of RSS mean. Where a field is repeated, the last counts.

use super::elements::{self, Element};
use super::model::{Feed, FeedEntry, FeedError, Label, Link, Text};

pub fn parse(text: &str) -> Result<Feed, FeedError> {
    let root = elements::read(text)?;
    Ok(match (root.name(), root.all(&["rss:channel"]).next()) {
        ("feed", _) => Feed {
            title: atom_text(&root, "atom:title"),
            description: atom_text(&root, "atom:subtitle"),
            language: root.attribute("xml:lang"),
            links: links(&root, &["atom:link"]),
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
    FeedEntry {
        id: text_of(entry, &["atom:id"]).unwrap_or_default(),
        title: atom_text(entry, "atom:title"),
        summary: atom_text(entry, "atom:summary"),
        content: atom_text(entry, "atom:content").filter(|_| content_url.is_none()),
        content_url,
        links: links(entry, &["atom:link"]),
        labels: entry.all(&["atom:category"]).filter_map(label).collect(),
        published: text_of(entry, &["atom:published", "atom:pubDate"]),
        updated: text_of(entry, &["atom:updated"]),
    }
}

fn atom_text(parent: &Element<'_>, name: &str) -> Option<Text> {
    let names = [name];
    let field = parent.all(&names).next_back()?;
    // Atom wraps XHTML in a `div` that is no part of it.
    let inside_div = || field.text.trim().strip_prefix("<div")?.strip_suffix("</div>")?.split_once('>');
    Some(match field.attribute("type").as_deref() {
        None | Some("text" | "text/plain") => Text::unlabelled(&field.text),
        Some("xhtml") => Text::html(inside_div().map_or(&*field.text, |(_, inside)| inside)),
        Some(kind) => Text { text: field.text.trim().into(), is_html: kind.contains("html") },
    })
}

fn rss_channel(channel: &Element<'_>) -> Feed {
    Feed {
        title: text_of(channel, &["rss:title"]).map(Text::unlabelled),
        description: text_of(channel, &["rss:description"]).map(Text::unlabelled),
        language: text_of(channel, &["dc:language"]),
        links: links(channel, &["rss:link", "atom:link"]),
        entries: Vec::new(),
    }
}

fn rdf_item(item: &Element<'_>) -> FeedEntry {
    let summary = text_of(item, &["rss:description"]).or_else(|| text_of(item, &["dc:description"]));
    FeedEntry {
        title: text_of(item, &["rss:title"]).map(Text::unlabelled),
        summary: summary.map(Text::unlabelled),
        // Not trimmed: the slug of an item with no id, title or summary is made from this very text.
        content: text_of(item, &["content:encoded"]).map(|text| Text { text, is_html: true }),
        links: links(item, &["rss:link"]),
        published: text_of(item, &["dc:date"]),
        ..FeedEntry::default()
    }
}

fn rss_item(item: &Element<'_>) -> FeedEntry {
    let label = |category| Some(Label { name: plain(category)?, scheme: category.attribute("domain") });
    FeedEntry {
        id: text_of(item, &["rss:guid"]).unwrap_or_default(),
        summary: text_of(item, &["rss:description"]).map(Text::html),
        labels: item.all(&["rss:category"]).filter_map(label).collect(),
        published: text_of(item, &["rss:pubDate", "dc:date"]),
        updated: text_of(item, &["rss:updated", "atom:updated"]),
        ..rdf_item(item)
    }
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
