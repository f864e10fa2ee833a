//! The search page. With no words, it lists the newest posts that pass the filters.

use askama::Template;
use hyper::StatusCode;

use super::PageRequest;
use super::cards::PostCard;
use super::form::{Form, Pager};
use super::frame::{Frame, Problem};
use super::links::Links;
use super::reply::Reply;
use crate::catalog::{Page, SearchHit, ServedSite, View};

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

pub async fn page(view: &mut View<'_>, request: &PageRequest<'_>, links: &Links) -> Result<Reply, Problem> {
    let form = Form::parse(request.query);
    let selection = form.selection();
    match &selection {
        Ok(selection) if form.q.is_empty() => view.wait_for_recent(selection).await,
        Ok(selection) => view.wait_for_search(selection).await,
        Err(_) => {}
    }
    let outcome = match selection {
        Ok(selection) if form.q.is_empty() => {
            view.recent(&selection).await.map(|Page { items, more, notes }| {
                let bare = |found| SearchHit {
                    found,
                    section: None,
                    snippet: String::new(),
                    highlights: Vec::new(),
                };
                Page { items: items.into_iter().map(bare).collect(), more, notes }
            })
        }
        Ok(selection) => view.search(&form.q, &selection).await,
        Err(mistake) => Err(mistake),
    };
    let found = outcome.as_ref().ok();
    let fits_menu =
        view.sites().len() <= SITES_IN_MENU && (form.site.is_empty() || view.site(&form.site).is_some());
    let page = SearchPage {
        frame: Frame::new(view, links),
        form: &form,
        site_menu: fits_menu.then(|| view.sites().map(|site| &**site).collect()),
        mistake: outcome.as_ref().err().map(String::as_str),
        notes: found.map_or(&[], |found| &found.notes),
        posts: found.iter().flat_map(|found| &found.items).map(|hit| PostCard::of_hit(hit, links)).collect(),
        pager: form.pager(links, "search", found.is_some_and(|found| found.more)),
        unfiltered: links.with_query("search", [("q", &*form.q)]),
    };
    Ok(Reply::html(if found.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, &page))
}
