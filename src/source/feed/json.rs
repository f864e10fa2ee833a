//! Reads a JSON Feed.

use serde_json::value::RawValue;

use super::model::{Feed, FeedEntry, FeedError, Label, Link, Text};
use crate::limits;
use crate::source::json::Object;

const MAX_TAGS: usize = 64;

pub fn parse(text: &str) -> Result<Feed, FeedError> {
    let root: &RawValue = serde_json::from_str(text).map_err(|error| FeedError::Broken(error.to_string()))?;
    let root = Object::parse(root).ok_or(FeedError::Shape)?;
    let is_feed = root.text("version").is_some_and(|version| version.contains("jsonfeed.org"));
    let items = root.array("items").filter(|_| is_feed).ok_or(FeedError::Shape)?;
    if items.len() > limits::POSTS_PER_SITE {
        return Err(FeedError::TooManyEntries);
    }
    let next = root.text("next_url").map(|href| Link { rel: Some("next".into()), ..Link::new(&href, None) });
    Ok(Feed {
        title: root.text("title").map(Text::unlabelled),
        description: root.text("description").map(Text::unlabelled),
        language: root.text("language"),
        links: links(&root, &["home_page_url", "feed_url"]).into_iter().chain(next).collect(),
        generator: None,
        entries: items.into_iter().filter_map(Object::parse).map(|item| entry(&item)).collect(),
    })
}

fn entry(item: &Object<'_>) -> FeedEntry {
    // The plain text is the content, or else stands in for a missing summary.
    let mut plain = item.text("content_text").map(Text::unlabelled);
    let tags = item.labels("tags").into_iter().take(MAX_TAGS);
    FeedEntry {
        id: item.text("id").unwrap_or_default(),
        id_is_no_link: false,
        title: item.text("title").map(Text::unlabelled),
        content: item.text("content_html").map(Text::html).or_else(|| plain.take()),
        summary: item.text("summary").map(Text::unlabelled).or(plain),
        content_url: None,
        links: links(item, &["url"]),
        labels: tags.map(|name| Label { name, scheme: None }).collect(),
        published: item.text("date_published"),
        updated: item.text("date_modified"),
    }
}

fn links(object: &Object<'_>, keys: &[&str]) -> Vec<Link> {
    keys.iter().filter_map(|key| Some(Link::new(&object.text(key)?, None))).collect()
}
