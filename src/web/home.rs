//! The front page.

use askama::Template;
use hyper::StatusCode;

use super::cards::{PostCard, SiteCard, counted};
use super::connect::Connect;
use super::feeds::hub_has_feed;
use super::frame::{Frame, Problem};
use super::links::Links;
use super::page::Page;
use super::request::PageRequest;
use crate::catalog::{Selection, View};

const LATEST_POSTS: usize = 10;
const FIRST_SITES: usize = 6;

#[derive(Template)]
#[template(path = "home.html", config = "src/web/askama.toml")]
struct Home<'a> {
    frame: Frame<'a>,
    description: &'a str,
    post_total: String,
    site_total: String,
    posts: Vec<PostCard<'a>>,
    has_more_posts: bool,
    has_feed: bool,
    sites: Vec<SiteCard<'a>>,
    has_more_sites: bool,
    is_loading: bool,
    connect: Connect,
}

pub async fn page(view: &View<'_>, request: &PageRequest<'_>, links: &Links) -> Result<Page, Problem> {
    let latest = Selection { limit: LATEST_POSTS, ..Selection::default() };
    let latest = view.recent(&latest).await.map_err(Problem::bad_request)?;
    let page = Home {
        frame: Frame::new(view, links),
        description: &view.config().description,
        post_total: counted(view.sites().map(|site| site.post_count()).sum(), "post"),
        site_total: counted(view.sites().len(), "site"),
        posts: latest.items.iter().map(|&found| PostCard::new(found, links)).collect(),
        has_more_posts: latest.more,
        has_feed: hub_has_feed(view),
        sites: view.sites().take(FIRST_SITES).map(|site| SiteCard::new(site, links)).collect(),
        has_more_sites: view.sites().len() > FIRST_SITES,
        is_loading: view.is_loading(),
        connect: Connect::new(view.config(), request, links, None),
    };
    Ok(Page::html(StatusCode::OK, &page))
}
