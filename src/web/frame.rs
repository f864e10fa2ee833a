//! What surrounds every page, and the page that stands in for one that cannot be shown.

use askama::Template;
use hyper::StatusCode;

use super::links::Links;
use super::page::Page;
use crate::catalog::View;
use crate::config::Config;

/// What the layout around every page shows.
pub struct Frame<'a> {
    pub hub: &'a str,
    pub links: &'a Links,
    pub can_be_joined: bool,
    /// Whether the visitor may see the hub's other pages.
    pub is_open: bool,
    pub has_feed: bool,
}

impl<'a> Frame<'a> {
    pub fn new(view: &'a View<'_>, links: &'a Links) -> Self {
        Self { has_feed: view.has_feed(), ..Self::admitted(view.config(), links) }
    }

    /// For a visitor who may or may not have been let in.
    pub fn without_view(config: &'a Config, links: &'a Links) -> Self {
        if links.member.is_some() || config.admits_anonymous() {
            return Self::admitted(config, links);
        }
        // With OAuth, the metadata tells anyone the name.
        Self::bare(config.auth.oauth.as_ref().map(|_| &*config.name), links)
    }

    /// It tells nothing of the hub but a name, if given one.
    pub fn bare(name: Option<&'a str>, links: &'a Links) -> Self {
        Self {
            hub: name.unwrap_or(env!("CARGO_PKG_NAME")),
            links,
            can_be_joined: false,
            is_open: false,
            has_feed: false,
        }
    }

    fn admitted(config: &'a Config, links: &'a Links) -> Self {
        Self {
            hub: &config.name,
            links,
            can_be_joined: config.join.is_some(),
            is_open: true,
            has_feed: false,
        }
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

    pub fn too_many_requests(wait_seconds: u64) -> Self {
        let detail =
            format!("The hub limits how fast anyone may ask. Wait {wait_seconds} s, then reload this page.");
        Self { status: StatusCode::TOO_MANY_REQUESTS, heading: "That was too many requests", detail }
    }

    /// For a person who opened an MCP endpoint.
    pub fn not_a_page(status: StatusCode) -> Self {
        let detail = "Paste it into your assistant’s MCP settings. The hub’s front page shows how.".into();
        Self { status, heading: "This address is for assistants", detail }
    }

    pub fn refused(status: StatusCode, detail: String) -> Self {
        Self { status, heading: "The hub cannot answer this", detail }
    }

    pub fn page(&self, frame: Frame<'_>) -> Page {
        Page::html(self.status, &ProblemPage { frame, problem: self })
    }
}
