//! The routes that are not MCP. They count against the same quota, and go in the same audit log.

use std::time::Instant;

use http_body_util::{Either, Full};
use hyper::http::request::Parts;
use hyper::{StatusCode, header};
use serde::Serialize;

use super::peer::Peer;
use super::request::accepts;
use super::response::{self, Response, with};
use super::{guard, sign_in};
use crate::access::Caller;
use crate::catalog::View;
use crate::mcp;
use crate::server::Outcome;
use crate::web::{self, PageRequest};

/// Runs `answer` unless the caller is over quota.
pub async fn charged(
    peer: &Peer,
    caller: &Caller,
    request: &Parts,
    answer: impl Future<Output = Response>,
) -> Response {
    let (server, started, _busy) = (&peer.http.server, Instant::now(), peer.activity.work());
    let response = match server.charge(caller).await {
        Ok(()) => answer.await,
        Err(error) => response::error(StatusCode::TOO_MANY_REQUESTS, &error),
    };
    let outcome = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
        status if status.as_u16() >= 400 => Outcome::Error,
        _ => Outcome::Ok,
    };
    server.metrics.count_call(None, outcome, started.elapsed());
    sign_in::audit_record(caller, request, outcome, started.elapsed()).log();
    response
}

pub async fn get(peer: &Peer, caller: &Caller, view: View<'_>, request: &Parts) -> Response {
    let path = request.uri.path();
    let Some(base_url) = guard::base_url(&view.config().http, peer, request) else {
        return response::refusal(StatusCode::BAD_REQUEST, "The Host header cannot be read.");
    };
    let response = match path {
        "/sign-in" => with(response::empty(StatusCode::SEE_OTHER), header::LOCATION, base_url.as_str()),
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
            let query = request.uri.query().unwrap_or_default();
            let page = web::respond(
                view,
                &PageRequest { path, query, base_url: &base_url, needs_token: !caller.is_anonymous() },
            )
            .await;
            let (head, bytes) = page.into_parts();
            match response::counted(peer, caller, request.version, bytes) {
                Some(bytes) => Response::from_parts(head, Either::Left(Full::new(bytes))),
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
