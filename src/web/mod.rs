//! Pages for people, and the hub's feed and llms.txt.

mod route;

use bytes::Bytes;
use hyper::{Response, StatusCode};
use url::Url;

use crate::catalog::View;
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

pub async fn respond(_view: View<'_>, _request: &PageRequest<'_>) -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}
