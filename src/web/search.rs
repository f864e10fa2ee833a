//! The search page. With no words, it lists the newest posts that pass the filters.

use askama::Template;
use hyper::StatusCode;

use super::cards::PostCard;
use super::form::{Form, Pager};
use super::frame::Frame;
use super::links::Links;
use super::page::Page;
use crate::catalog::{Mode, PostList, SearchHit, Selection, ServedSite, View};

/// Past this, a menu is no help, and a site is named by typing.
const SITES_IN_MENU: usize = 100;

#[derive(Template)]
#[template(path = "search.html", config = "src/web/askama.toml")]
struct SearchPage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    site_menu: Option<Vec<&'a ServedSite>>,
    mistake: Option<&'a str>,
    notes: &'a [String],
    posts: Vec<PostCard<'a>>,
    pager: Pager,
    unfiltered: String,
}

pub async fn page(view: &View<'_>, form: &Form, selection: Result<Selection, String>, links: &Links) -> Page {
    let outcome = match selection {
        Ok(selection) if form.q.is_empty() => {
            let bare = |found| SearchHit {
                found,
                section: None,
                snippet: String::new(),
                highlights: Vec::new(),
                is_weak: false,
            };
            view.recent(&selection).await.map(|PostList { items, more, notes }| PostList {
                items: items.into_iter().map(bare).collect(),
                more,
                notes,
            })
        }
        Ok(selection) => view.search(&form.q, Mode::Auto, &selection).await,
        Err(mistake) => Err(mistake),
    };
    let found = outcome.as_ref().ok();
    let fits_menu =
        view.sites().len() <= SITES_IN_MENU && (form.site.is_empty() || view.site(&form.site).is_some());
    let page = SearchPage {
        frame: Frame::new(view, links),
        form,
        site_menu: fits_menu.then(|| view.sites().map(|site| &**site).collect()),
        mistake: outcome.as_ref().err().map(String::as_str),
        notes: found.map_or(&[], |found| &found.notes),
        posts: found.iter().flat_map(|found| &found.items).map(|hit| PostCard::of_hit(hit, links)).collect(),
        pager: form.pager(links, "search", found.is_some_and(|found| found.more)),
        unfiltered: links.with_query("search", [("q", &*form.q)]),
    };
    Page::html(if found.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, &page)
}
