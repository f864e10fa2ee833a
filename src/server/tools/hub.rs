//! The tools that work across sites.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::arguments::Arguments;
use super::output::{Output, ToolResult};
use crate::catalog::{PostList, PostRef, SearchHit, Selection, ServedSite, State, View};
use crate::content::Body;
use crate::limits;
use crate::markdown::{self, Section, piece};
use crate::site::Kind;
use crate::text::{nearest, one_line, suggestion};

const DEFAULT_PIECE_CHARS: usize = 20_000;

/// How every hub tool names a post.
#[derive(Serialize)]
struct Cited<'a> {
    id: String,
    title: &'a str,
    url: String,
    site: &'a str,
    date: Option<Date>,
    updated: Option<Date>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    encrypted: bool,
}

impl<'a> From<PostRef<'a>> for Cited<'a> {
    fn from(found: PostRef<'a>) -> Self {
        let PostRef { site, post } = found;
        Self {
            id: found.id(),
            title: &post.title,
            url: found.url(),
            site: site.namespace().as_str(),
            date: post.date.map(|date| date.day),
            updated: post.updated.map(|date| date.day),
            encrypted: post.encrypted,
        }
    }
}

#[derive(Serialize)]
pub struct SearchResults<'a> {
    results: Vec<SearchResult<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct SearchResult<'a> {
    #[serde(flatten)]
    post: Cited<'a>,
    section: Option<String>,
    section_url: String,
    snippet: String,
    r#match: &'static str,
}

impl<'a> From<PostList<SearchHit<'a>>> for SearchResults<'a> {
    fn from(page: PostList<SearchHit<'a>>) -> Self {
        let result = |hit: SearchHit<'a>| SearchResult {
            post: hit.found.into(),
            section_url: hit.found.section_url(hit.section.as_deref()),
            section: hit.section,
            snippet: hit.snippet,
            r#match: if hit.is_weak { "weak" } else { "strong" },
        };
        Self { notes: page.all_notes(), results: page.items.into_iter().map(result).collect() }
    }
}

pub async fn recent_posts(view: &View<'_>, selection: &Selection) -> ToolResult {
    #[derive(Serialize)]
    struct Results<'a> {
        results: Vec<Recent<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
    }
    #[derive(Serialize)]
    struct Recent<'a> {
        #[serde(flatten)]
        post: Cited<'a>,
        description: &'a str,
    }
    let page = view.recent(selection).await?;
    let results =
        page.items.iter().map(|&found| Recent { post: found.into(), description: &found.post.description });
    Output::json(&Results { results: results.collect(), notes: page.all_notes() })
}

pub async fn fetch(view: &View<'_>, id: &str, arguments: &Arguments) -> ToolResult {
    #[derive(Serialize)]
    struct Fetched<'a> {
        id: String,
        title: &'a str,
        text: &'a str,
        url: String,
        metadata: Metadata<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
    }
    #[derive(Serialize)]
    struct Metadata<'a> {
        site: &'a str,
        date: Option<Date>,
        updated: Option<Date>,
        tags: &'a [String],
        fetched_at: Option<Timestamp>,
        stale: bool,
        next_offset: Option<usize>,
    }
    let offset = arguments.count("offset")?.unwrap_or(0);
    let max_chars = arguments.size("max_chars", DEFAULT_PIECE_CHARS, limits::PIECE_CHARS)?;
    let found = view.find_post(id)?;
    let body = found.read().await?;
    let mut notes = Vec::new();
    let whole = match (arguments.text("section")?, found.anchor_in(id)) {
        (Some(wanted), _) => section_text(found, body.text(), &sections(view, &body).await?, &wanted)?,
        // A browser opens a page with an unknown anchor too.
        (None, Some(anchor)) => section_text(found, body.text(), &sections(view, &body).await?, &anchor)
            .unwrap_or_else(|_| {
                notes.push(format!(
                    "The post has no section `{}`, so this is all of it.",
                    one_line(&anchor, 200)
                ));
                body.text()
            }),
        (None, None) => body.text(),
    };
    let past_the_end =
        || format!("`offset` is past the end: the text has {} characters.", whole.chars().count());
    let piece = piece(whole, offset, max_chars).ok_or_else(past_the_end)?;
    let Cited { id, title, url, site, date, updated, .. } = found.into();
    let (fetched_at, stale) = (found.site.fetched_at().map(to_second), found.site.state() == State::Stale);
    let metadata = Metadata {
        site,
        date,
        updated,
        tags: &found.post.tags,
        fetched_at,
        stale,
        next_offset: piece.next_offset,
    };
    Output::json(&Fetched { id, title, text: piece.text, url, metadata, notes })
}

fn section_text<'a>(
    of: PostRef<'_>,
    text: &'a str,
    sections: &[Section],
    wanted: &str,
) -> Result<&'a str, String> {
    of.part(sections, wanted).and_then(|range| text.get(range)).ok_or_else(|| {
        let known = nearest(wanted, sections.iter().map(|section| section.anchor.as_str()), 8);
        let hint = suggestion(known, " It has no headings; omit `section`.");
        format!("The post has no section `{}`.{hint}", one_line(wanted, 200))
    })
}

async fn sections(view: &View<'_>, body: &Arc<Body>) -> Result<Vec<Section>, String> {
    let body = body.clone();
    view.compute(move || markdown::outline(body.text())).await
}

pub async fn outline(view: &View<'_>, id: &str) -> ToolResult {
    #[derive(Serialize)]
    struct Outline<'a> {
        id: String,
        title: &'a str,
        sections: Vec<Heading>,
    }
    #[derive(Serialize)]
    struct Heading {
        section: String,
        heading: String,
        level: u8,
        chars: usize,
    }
    let found = view.find_post(id)?;
    let body = found.read().await?;
    let entry = |Section { anchor, heading, level, range, .. }| Heading {
        section: anchor,
        heading,
        level,
        chars: body.text().get(range).map_or(0, |text| text.chars().count()),
    };
    let sections = sections(view, &body).await?.into_iter().map(entry).collect();
    Output::json(&Outline { id: found.id(), title: &found.post.title, sections })
}

#[derive(Serialize)]
pub struct SiteSummary<'a> {
    pub namespace: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    pub url: String,
    pub kind: Option<Kind>,
    pub posts: usize,
    pub state: State,
    pub fetched_at: Option<Timestamp>,
    pub error: Option<&'a str>,
}

impl<'a> From<&'a ServedSite> for SiteSummary<'a> {
    fn from(site: &'a ServedSite) -> Self {
        Self {
            namespace: site.namespace().as_str(),
            title: site.title(),
            description: site.description(),
            url: site.public_url().unwrap_or_else(|| format!("pdc://{}/", site.namespace())),
            kind: site.kind(),
            posts: site.post_count(),
            state: site.state(),
            fetched_at: site.fetched_at().map(to_second),
            error: site.error(),
        }
    }
}

pub fn list_sites(view: &View<'_>, arguments: &Arguments) -> ToolResult {
    #[derive(Serialize)]
    struct Sites<'a> {
        now: Timestamp,
        total: usize,
        sites: Vec<Listed<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
    }
    #[derive(Serialize)]
    struct Listed<'a> {
        #[serde(flatten)]
        summary: SiteSummary<'a>,
        embedded: f64,
    }
    let (needle, limit, offset) =
        (arguments.needle()?, arguments.size("limit", 50, limits::SITES)?, arguments.count("offset")?);
    let matching: Vec<_> = view.sites().filter(|site| site.mentions(&needle)).collect();
    let page = matching.iter().skip(offset.unwrap_or(0)).take(limit);
    let sites = page
        .clone()
        .map(|&site| Listed { summary: site.as_ref().into(), embedded: view.embedded(site) })
        .collect();
    let notes = page.filter_map(|site| site.note()).collect();
    Output::json(&Sites { now: to_second(Timestamp::now()), total: matching.len(), sites, notes })
}

fn to_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
