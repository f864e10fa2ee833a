//! Pages for people, and the hub's feed and llms.txt. `docs/hub.md` describes them.
//!
//! Templates escape every value. Only [`prose`] makes HTML by other means, and only [`links`] makes addresses.

mod cards;
mod connect;
mod feeds;
mod form;
mod frame;
mod home;
mod links;
mod post;
mod prose;
mod reply;
mod route;
mod search;
mod sites;

use bytes::Bytes;
use hyper::Response;
use url::Url;

use crate::catalog::View;
use frame::Problem;
use links::Links;
use reply::Reply;
use route::Route;

pub struct PageRequest<'a> {
    pub path: &'a str,
    pub query: &'a str,
    /// Where visitors find the hub. It ends in `/`, and may have a path that a proxy strips.
    pub base_url: &'a Url,
    /// The caller signed in, so a client of theirs needs a token too.
    pub needs_token: bool,
}

pub fn is_page(path: &str) -> bool {
    Route::of(path).is_some()
}

pub async fn respond(mut view: View<'_>, request: &PageRequest<'_>) -> Response<Bytes> {
    let links = Links::new(request.base_url, view.config().has_credentials() && !request.needs_token);
    let outcome = match Route::of(request.path) {
        Some(Route::Home) => home::page(&mut view, request, &links).await,
        Some(Route::Search) => search::page(&mut view, request, &links).await,
        Some(Route::Sites) => sites::list(&mut view, request, &links).await,
        Some(Route::Site(namespace)) => sites::page(&mut view, request, &links, namespace).await,
        Some(Route::Post(namespace, slug)) => post::page(&mut view, &links, namespace, &slug).await,
        Some(Route::Feed) => feeds::atom(&mut view, request, &links).await,
        Some(Route::LlmsTxt) => feeds::llms_txt(&mut view, request, &links).await,
        Some(Route::Stylesheet) => Ok(Reply::asset("text/css; charset=utf-8", links::STYLESHEET)),
        Some(Route::Icon) => Ok(Reply::asset("image/svg+xml", links::ICON)),
        None => Err(Problem::not_found()),
    };
    outcome.unwrap_or_else(|problem| problem.page(&view, &links)).into_response(view.config())
}
