//! The page on which a hub's operator says how a site joins it.

use askama::Template;
use hyper::StatusCode;
use url::Url;

use super::frame::{Frame, Problem};
use super::links::{Links, outside};
use super::page::Page;
use super::prose::{self, Prose, Reference, on_the_web};
use super::request::PageRequest;
use crate::catalog::View;

const TITLE: &str = "Join";

#[derive(Template)]
#[template(path = "join.html", config = "src/web/askama.toml")]
struct JoinPage<'a> {
    frame: Frame<'a>,
    prose: Prose,
}

pub fn page(view: &View<'_>, request: &PageRequest<'_>, links: &Links) -> Result<Page, Problem> {
    let markdown = view.config().join.as_deref().ok_or_else(Problem::not_found)?;
    let prose = prose::render(markdown, TITLE, |reference| resolve(request.base_url, reference));
    Ok(Page::html(StatusCode::OK, &JoinPage { frame: Frame::new(view, links), prose }))
}

/// A path starts at the hub's root, also where that is not the host's.
fn resolve(hub: &Url, reference: Reference<'_>) -> Option<String> {
    let written = match reference {
        Reference::Address(written) if !written.starts_with('#') => written,
        other => return on_the_web(other),
    };
    let url =
        hub.join(written.strip_prefix('/').filter(|path| !path.starts_with('/')).unwrap_or(written)).ok()?;
    if url.scheme() == "mailto" { Some(url.into()) } else { outside(url) }
}
