//! The routes that are not MCP. They count against the same quota, and go in the same audit log.

use std::time::Instant;

use hyper::http::request::Parts;
use hyper::{StatusCode, header};
use serde::Serialize;

use super::peer::Peer;
use super::request::accepts;
use super::response::{self, Response, with};
use super::{admission, browser, guard};
use crate::access::Caller;
use crate::catalog::View;
use crate::config::Config;
use crate::mcp;
use crate::server::Outcome;
use crate::web;

/// Runs `answer` unless the caller is over quota.
pub async fn charged(
    peer: &Peer,
    caller: &Caller,
    request: &Parts,
    answer: impl Future<Output = Response>,
) -> Response {
    let (server, started, _busy) = (&peer.http.server, Instant::now(), peer.activity.work());
    let mut response = match server.charge(caller).await {
        Ok(()) => answer.await,
        Err(error) => response::error(StatusCode::TOO_MANY_REQUESTS, &error),
    };
    let outcome = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
        status if status.as_u16() >= 400 => Outcome::Error,
        _ => Outcome::Ok,
    };
    server.metrics.count_call(None, outcome, started.elapsed());
    admission::audit_record(caller, request, outcome, started.elapsed()).log();
    // A refusal that becomes a page still shows who is signed in.
    response.extensions_mut().insert(caller.clone());
    response
}

/// The pages that refuse a caller need these too, so they cost no quota and are not audited.
pub fn asset(peer: &Peer, config: &Config, request: &Parts) -> Option<Response> {
    let base_url = guard::base_url(&config.http, peer, request);
    web::asset(config, &browser::page_request(request, &base_url, None)).map(response::page)
}

pub async fn get(peer: &Peer, caller: &Caller, view: View<'_>, request: &Parts) -> Response {
    let path = request.uri.path();
    let base_url = guard::base_url(&view.config().http, peer, request);
    let response = match path {
        "/" if !accepts(request, "text/html") => {
            let config = view.config();
            let about = About {
                name: &config.name,
                description: &config.description,
                software: mcp::types::Implementation::OURS,
                endpoint: format!("{base_url}mcp"),
                protocol_versions: mcp::SUPPORTED,
                sites: view.sites().len(),
            };
            with(response::json(&about), header::CACHE_CONTROL, "private, no-cache")
        }
        _ => {
            let page = web::respond(view, &browser::page_request(request, &base_url, Some(caller))).await;
            let (head, bytes) = page.into_parts();
            match response::counted(peer, caller, request.version, bytes) {
                Some(bytes) => response::page(hyper::Response::from_parts(head, bytes)),
                None => response::too_much_in_transit(peer),
            }
        }
    };
    if path == "/" { with(response, header::VARY, "Accept") } else { response }
}

#[derive(Serialize)]
struct About<'a> {
    name: &'a str,
    description: &'a str,
    software: mcp::types::Implementation<'a>,
    endpoint: String,
    protocol_versions: [&'static str; 5],
    sites: usize,
}
