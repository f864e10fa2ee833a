//! Tells a site's posts from its other pages. No I/O.

use url::Url;

use crate::convert::facts::PageFacts;
use crate::site::{PostDate, Skip};

pub struct Candidate<'a> {
    /// Where people find it.
    pub url: Url,
    pub is_home: bool,
    pub facts: &'a PageFacts,
}

#[derive(Default)]
pub struct PostFields {
    pub title: String,
    pub description: String,
    pub date: Option<PostDate>,
    pub updated: Option<PostDate>,
    pub categories: Vec<String>,
    pub tags: Vec<String>,
}

#[derive(Default)]
pub struct Verdicts {
    /// One for each candidate, in order.
    pub pages: Vec<Result<PostFields, Skip>>,
    pub title: String,
    pub description: String,
    pub language: Option<String>,
}

pub fn judge(pages: &[Candidate<'_>]) -> Verdicts {
    let verdict = |Candidate { facts, is_home, url }: &Candidate<'_>| match facts.text_bytes {
        0 => Err(Skip::NoText),
        _ if url.path().ends_with("/404.html") => Err(Skip::ErrorPage),
        _ if !facts.seems_post() || (*is_home && pages.len() > 1) => Err(Skip::List),
        _ => Ok(PostFields {
            title: facts.title.clone(),
            description: facts.description.clone(),
            ..Default::default()
        }),
    };
    let home = pages.iter().find(|page| page.is_home).map(|page| page.facts.clone()).unwrap_or_default();
    Verdicts {
        pages: pages.iter().map(verdict).collect(),
        title: home.title,
        description: home.description,
        language: home.language,
    }
}
