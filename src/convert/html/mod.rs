//! HTML to Markdown. No I/O, but slow: run it off the I/O threads.

mod code;
mod content;
mod dom;
mod formulas;
mod marks;
mod parse;
mod table;
#[cfg(test)]
mod tests;
mod tidy;

use dom_query::Document;
use htmd::element_handler::Handlers;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use super::error::ConvertError;
use crate::markdown::keep_word_anchors;
use crate::site::ENCRYPTED_MARKER;
use code::CodeBlocks;
pub use dom::select;
pub use parse::parse;

/// Raise it when a page may give other Markdown than before.
pub const REVISION: u32 = 3;

/// The main content of a whole page. `page_url` is where people find it.
pub fn to_markdown(html: &str, page_url: &Url) -> Result<String, ConvertError> {
    let markdown = convert(html, page_url, content::keep_main).map(keep_word_anchors)?;
    if markdown.is_empty() { Err(ConvertError::NoContent) } else { Ok(markdown) }
}

/// All of a piece of HTML, such as a feed entry's content.
pub fn fragment_to_markdown(html: &str, page_url: &Url) -> Result<String, ConvertError> {
    convert(html, page_url, |_| {}).map(keep_word_anchors)
}

fn convert(html: &str, page_url: &Url, trim: fn(&Document)) -> Result<String, ConvertError> {
    let page = parse::parse(html)?;
    // hexo-blog-encrypt leaves only ciphertext and a password prompt.
    if !dom::select(&page.root(), "script#hbeData").is_empty() {
        return Ok(ENCRYPTED_MARKER.into());
    }
    let base = tidy::link_base(&page.root(), page_url);
    formulas::restore_sources(&page.root())?;
    let code = CodeBlocks::lift(&page);
    tidy::tabs(&page.root());
    marks::gather_heading_ids(&page.root());
    content::drop_controls(&page.root());
    trim(&page);

    let Some(body) = page.body() else { return Ok(String::new()) };
    marks::ruby(&body);
    marks::scripts(&body);
    marks::tasks(&body);
    tidy::links(&body, base.as_ref())?;
    tidy::layout_tables(&body);
    marks::write_heading_ids(&body);
    let html = body.html();
    drop(page);
    // The converter parses this text anew and recurses, and misnested markup can come out deeper the second time.
    parse::parse(&html)?;
    let markdown = converter().convert(&*html).map_err(|_| ConvertError::NotText)?;
    code.restore(&markdown.trim().replace(tidy::AMPERSAND, "&"))
}

fn converter() -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    // Without its marks, withdrawn text would read as if it still held.
    let struck = |handlers: &dyn Handlers, element: &Element<'_>| {
        let text = handlers.walk_children(element.node, element.context).content;
        let is_phrase = !text.trim().is_empty() && !text.contains('\n');
        Some(
            if is_phrase { text.replacen(text.trim(), &format!("~~{}~~", text.trim()), 1) } else { text }
                .into(),
        )
    };
    let ready = |handlers: &dyn Handlers, element: &Element<'_>| match element.node.attr(dom::MARKDOWN) {
        Some(markdown) => Some(markdown.to_string().into()),
        None => Some(handlers.walk_children(element.node, element.context)),
    };
    HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["table"], table::convert)
        .add_handler(vec!["del", "s", "strike"], struck)
        .add_handler(vec!["data"], ready)
        .build()
}
