//! What surrounds every page, and the page that stands in for one that cannot be shown.

use askama::Template;
use hyper::StatusCode;

use super::links::Links;
use super::page::Page;
use crate::catalog::View;

/// What the layout around every page shows.
pub struct Frame<'a> {
    pub hub: &'a str,
    pub links: &'a Links,
    pub can_be_joined: bool,
}

impl<'a> Frame<'a> {
    pub fn new(view: &'a View<'_>, links: &'a Links) -> Self {
        Self { hub: &view.config().name, links, can_be_joined: view.config().join.is_some() }
    }
}

/// Why a page cannot be shown, in words for the visitor.
pub struct Problem {
    status: StatusCode,
    heading: &'static str,
    detail: String,
}

#[derive(Template)]
#[template(path = "problem.html", config = "src/web/askama.toml")]
struct ProblemPage<'a> {
    frame: Frame<'a>,
    problem: &'a Problem,
}

impl Problem {
    /// It repeats nothing of the request, so a hidden site's is the same as a missing one's.
    pub fn not_found() -> Self {
        let detail = "The address may be mistyped, or what was here has been taken down.".into();
        Self { status: StatusCode::NOT_FOUND, heading: "There is no such page", detail }
    }

    pub fn bad_request(detail: String) -> Self {
        Self { status: StatusCode::BAD_REQUEST, heading: "That address has a mistake", detail }
    }

    pub fn unavailable(detail: String) -> Self {
        Self { status: StatusCode::SERVICE_UNAVAILABLE, heading: "This cannot be read just now", detail }
    }

    pub fn page(&self, view: &View<'_>, links: &Links) -> Page {
        Page::html(self.status, &ProblemPage { frame: Frame::new(view, links), problem: self })
    }
}
