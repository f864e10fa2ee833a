//! What a page's metadata says: JSON-LD, microdata and meta tags.

use std::collections::HashMap;

use dom_query::Document;
use serde_json::Value;

use super::dates;
use crate::site::PostDate;

const PUBLISHED: [&str; 11] = [
    "article:published_time",
    "og:article:published_time",
    "og:published_time",
    "datepublished",
    "citation_publication_date",
    "dcterms.issued",
    "dcterms.created",
    "dcterms.date",
    "dc.date",
    "pubdate",
    "date",
];
const MODIFIED: [&str; 4] = ["article:modified_time", "og:updated_time", "datemodified", "dcterms.modified"];

pub struct Declared {
    pub title: String,
    /// Its name for sharing, which mostly lacks the site's.
    pub headline: String,
    pub site_name: String,
    pub description: String,
    pub language: String,
    pub is_article: bool,
    pub published: Option<PostDate>,
    pub modified: Option<PostDate>,
    pub tags: Vec<String>,
    pub keywords: Vec<String>,
}

impl Declared {
    pub fn read(page: &Document) -> Self {
        let metas = metas(page);
        let all = |name: &str| metas.get(name).cloned().unwrap_or_default();
        let meta = |names: &[&str]| names.iter().find_map(|name| metas.get(*name)?.first().cloned());
        let article = article(page).unwrap_or_default();
        let field =
            |name: &str| article[name].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
        let date = |name: &str, names: &[&str]| {
            field(name)
                .into_iter()
                .chain(names.iter().flat_map(|name| all(name)))
                .find_map(|text| dates::parse(&text))
        };

        let headline = field("headline").or_else(|| meta(&["og:title", "twitter:title"])).unwrap_or_default();
        let title = page.select("title:not(svg *)").first().text();
        let tags = match &article["keywords"] {
            _ if metas.contains_key("article:tag") => all("article:tag"),
            Value::Array(tags) => tags.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            tags => split(tags.as_str().unwrap_or_default()),
        };
        let language = page.select("html").attr("lang").filter(|tag| !tag.trim().is_empty());
        Self {
            title: if title.trim().is_empty() { headline.clone() } else { title.trim().to_owned() },
            headline,
            site_name: meta(&["og:site_name"]).unwrap_or_default(),
            description: meta(&["og:description", "description", "twitter:description"])
                .or_else(|| field("description"))
                .unwrap_or_default(),
            language: language
                .map(String::from)
                .or_else(|| field("inLanguage"))
                .or_else(|| meta(&["og:locale", "dc.language"]))
                .unwrap_or_default(),
            is_article: !article.is_null() || meta(&["og:type"]).is_some_and(|kind| kind == "article"),
            published: date("datePublished", &PUBLISHED),
            modified: date("dateModified", &MODIFIED),
            tags,
            keywords: all("tags").iter().chain(&all("keywords")).flat_map(|list| split(list)).collect(),
        }
    }
}

fn split(list: &str) -> Vec<String> {
    list.split([',', '，', ';']).filter(|label| !label.trim().is_empty()).map(str::to_owned).collect()
}

/// Each name's values. Microdata in the body may be about a listed post, so only the head's counts.
fn metas(page: &Document) -> HashMap<String, Vec<String>> {
    let mut metas = HashMap::<_, Vec<_>>::new();
    for node in page.select("meta[name], meta[property], head meta[itemprop]").nodes() {
        let Some(content) = node.attr("content").filter(|content| !content.trim().is_empty()) else {
            continue;
        };
        for name in ["name", "property", "itemprop"].iter().filter_map(|attribute| node.attr(attribute)) {
            metas.entry(name.to_lowercase()).or_default().push(content.trim().to_owned());
        }
    }
    metas
}

/// The one article that the JSON-LD describes. Several are a list's.
fn article(page: &Document) -> Option<Value> {
    let scripts = page.select("script[type='application/ld+json']");
    // Themes leave raw line breaks in strings.
    let texts = scripts.nodes().iter().map(|script| script.text().replace(char::is_control, " "));
    let things = texts.filter_map(|text| serde_json::from_str(&text).ok()).flat_map(|value| match value {
        Value::Array(things) => things,
        Value::Object(mut thing) => match thing.remove("@graph") {
            Some(Value::Array(things)) => things,
            _ => vec![Value::Object(thing)],
        },
        _ => Vec::new(),
    });
    let mut articles = things.filter(|thing| {
        let kind = thing["@type"].to_string();
        kind.contains("Article") || kind.contains("Posting")
    });
    let first = articles.next()?;
    articles.all(|other| other["headline"] == first["headline"]).then_some(first)
}
