//! Asks for one page of a crawl, and reads all that the crawl needs from it.

use url::Url;

use crate::convert::facts::{self, PageFacts};
use crate::convert::outlinks::{self, Outlinks};
use crate::convert::text::{file_text, is_html_document};
use crate::convert::{self, ConvertError, html};
use crate::site::PostFormat;
use crate::upstream::{FetchError, Fetched, Fetcher, Scope, SizeLimit, Validators};

pub enum Answer {
    Unchanged,
    Html(Box<ReadPage>),
    /// A download, or anything else that is no HTML.
    Other,
    Failed(FetchError),
    Unreadable(String),
}

pub struct ReadPage {
    /// Where its redirects ended.
    pub arrived: Url,
    pub validators: Validators,
    pub outlinks: Outlinks,
    pub facts: PageFacts,
    /// Empty if it has no text of its own.
    pub markdown: String,
}

/// `scope` gives the page its public address, and `aliased` says where its redirects may lead.
pub async fn fetch(
    fetcher: Fetcher,
    scope: Scope,
    aliased: Scope,
    url: Url,
    validators: Validators,
) -> Answer {
    match fetcher.get_if_changed(&aliased, &url, SizeLimit::PageAsIs, &validators).await {
        Ok(Some(file)) => match fetcher.cpu.run(move || read(&scope, &aliased, &url, file)).await {
            Ok(read) => read.unwrap_or_else(|error| Answer::Unreadable(error.to_string())),
            Err(crashed) => Answer::Unreadable(crashed.to_string()),
        },
        Ok(None) => Answer::Unchanged,
        Err(error) => Answer::Failed(error),
    }
}

/// A page may leave out its `<html>`, so its label and a tag are enough too.
pub fn is_html(file: &Fetched, text: &str) -> bool {
    let is_labelled = file.content_type.as_deref().is_none_or(|label| label.contains("html"));
    let text = text.trim_start();
    is_html_document(text) || (is_labelled && text.starts_with('<') && !text.starts_with("<?xml"))
}

fn read(scope: &Scope, aliased: &Scope, asked: &Url, file: Fetched) -> Result<Answer, ConvertError> {
    let Some(text) = file_text(&file, true).ok().filter(|text| is_html(&file, text)) else {
        return Ok(Answer::Other);
    };
    let markdown = match convert::post_text(PostFormat::LinkedPage, scope, asked, &file) {
        Err(ConvertError::NoContent) => String::new(),
        converted => converted?,
    };
    let page = html::parse(&text)?;
    let public = aliased.public_url(&file.url).unwrap_or_else(|| file.url.clone());
    let (outlinks, facts) = (outlinks::read(&page), facts::read(&page, &public, &markdown));
    Ok(Answer::Html(Box::new(ReadPage {
        arrived: file.url,
        validators: file.validators,
        outlinks,
        facts,
        markdown,
    })))
}
