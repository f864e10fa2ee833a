//! What an HTML page says about itself.

use dom_query::Document;
use serde::{Deserialize, Serialize};
use url::Url;

use super::html::select;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PageFacts {
    pub title: String,
    pub description: String,
    pub language: Option<String>,
    pub text_bytes: usize,
    pub link_bytes: usize,
}

impl PageFacts {
    /// A first opinion, from this page alone.
    pub fn seems_post(&self) -> bool {
        self.link_bytes * 2 < self.text_bytes
    }
}

pub fn read(page: &Document, _url: &Url, markdown: &str) -> PageFacts {
    let first = |selector| select(&page.root(), selector).into_iter().next();
    let links = markdown.split('[').skip(1).filter_map(|rest| rest.find(')'));
    PageFacts {
        title: first("title")
            .or_else(|| first("h1"))
            .map(|node| node.text().trim().into())
            .unwrap_or_default(),
        description: first("meta[name=description]")
            .and_then(|meta| meta.attr("content"))
            .unwrap_or_default()
            .into(),
        language: first("html").and_then(|html| html.attr("lang")).map(Into::into),
        text_bytes: markdown.len(),
        link_bytes: links.sum(),
    }
}
