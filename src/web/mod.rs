//! Pages for people, and the hub's feed and llms.txt. `docs/hub.md` describes them.
//!
//! Templates escape every value. Only [`prose`] makes HTML by other means, and only [`links`] makes addresses.

mod cards;
mod connect;
mod feeds;
mod form;
mod frame;
mod home;
mod join;
mod links;
mod outage;
mod page;
mod post;
mod prose;
mod request;
mod route;
mod search;
mod site_filter;
mod sites;
mod subject;

use bytes::Bytes;
use hyper::Response;

use crate::catalog::{Need, View};
use form::Form;
use frame::Problem;
use links::Links;
use page::Page;
pub use request::PageRequest;
use route::Route;

pub fn is_page(path: &str) -> bool {
    Route::of(path).is_some()
}

pub async fn respond(mut view: View<'_>, request: &PageRequest<'_>) -> Response<Bytes> {
    let links = Links::new(request.base_url, view.config().has_credentials() && !request.needs_token);
    let outcome = route(&mut view, request, &links).await;
    outcome.unwrap_or_else(|problem| problem.page(&view, &links)).into_response(view.config())
}

/// Each page gets a view that has waited for what the page needs.
async fn route(view: &mut View<'_>, request: &PageRequest<'_>, links: &Links) -> Result<Page, Problem> {
    let form = &Form::parse(request.query);
    match Route::of(request.path).ok_or_else(Problem::not_found)? {
        Route::Home => home::page(view.ready(Need::Lists).await, request, links).await,
        Route::Search => Ok(search::page(view, request, links).await),
        Route::Sites => sites::list(view.ready(Need::Lists).await, form, links),
        Route::Site(site) => sites::page(view.ready(Need::Site(site)).await, request, links, site),
        Route::Post(site, slug) => post::page(view.ready(Need::Site(site)).await, links, site, &slug).await,
        Route::Feed => feeds::atom(view, request, links).await,
        Route::Opml => Ok(feeds::opml(view.ready(Need::Lists).await, links)),
        Route::Join => join::page(view, request, links),
        Route::LlmsTxt => Ok(feeds::llms_txt(view.ready(Need::Lists).await, request, links)),
        Route::Stylesheet => Ok(Page::asset("text/css; charset=utf-8", links::STYLESHEET)),
        Route::Script => Ok(Page::asset("text/javascript; charset=utf-8", links::SCRIPT)),
        Route::Icon => Ok(Page::asset("image/svg+xml", links::ICON)),
    }
}
