//! The MCP endpoint: a POST is one message or batch, and a GET an older client's notification stream.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::HeaderName;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::peer::Peer;
use super::request::{accepts, traceparent};
use super::response::{self, EVENT_STREAM, JSON, Response};
use super::{admission, body, stream};
use crate::access::Caller;
use crate::catalog::View;
use crate::mcp::{Headers, RpcError};
use crate::server::{Exchange, Subscription};

fn mirrored_headers(request: &Parts) -> Headers<'_> {
    let header = |name| {
        let mut values =
            request.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        // A proxy that routed by one of two values must not have the other served.
        let first = values.next()?;
        Some(values.fold(first, |all, next| if all == next { all } else { format!("{all}, {next}").into() }))
    };
    let version = header("mcp-protocol-version");
    let is_mirrored = version.is_some();
    Headers {
        version,
        method: is_mirrored.then(|| header("mcp-method")).flatten(),
        name: is_mirrored.then(|| header("mcp-name")).flatten(),
    }
}

pub async fn post<'a>(
    peer: &'a Arc<Peer>,
    mut caller: Caller,
    mut view: View<'a>,
    site: Option<&str>,
    request: &Parts,
    body: Incoming,
) -> Response {
    let (bytes, _claim) = match body::read(peer, &caller, body).await {
        Ok(read) => read,
        Err(refusal) => return refusal,
    };
    let _busy = peer.activity.work();
    // A slow body must not keep a caller under a config that is gone.
    if !view.renew() {
        (caller, view) = match Box::pin(admission::again(peer, request)).await {
            Ok(admitted) => admitted,
            Err(refusal) => return refusal,
        };
    }
    let caller = &caller;
    let exchange = Exchange {
        caller,
        view: &view,
        site,
        headers: Some(&mirrored_headers(request)),
        session: None,
        traceparent: traceparent(request),
    };
    let reply = peer.http.server.handle(&bytes, &exchange).await;
    if let Some(subscription) = reply.subscription {
        return stream::open(peer, caller, site, request, subscription, reply.message);
    }
    let status = reply.status;
    let response = match reply.message {
        None if status == StatusCode::OK => response::empty(StatusCode::ACCEPTED),
        None => response::empty(status),
        Some(message) => {
            let takes_json =
                || [JSON, "*/*", "application/*"].iter().any(|media_type| accepts(request, media_type));
            let as_event = status == StatusCode::OK && !takes_json() && accepts(request, EVENT_STREAM);
            let (content_type, bytes) =
                if as_event { (EVENT_STREAM, response::event(&message)) } else { (JSON, message) };
            match response::counted(peer, caller, request.version, bytes.into()) {
                Some(bytes) => response::full(status, content_type, bytes),
                None => return response::too_much_in_transit(peer),
            }
        }
    };
    if reply.is_handshake && view.config().http.session_ids {
        // It is never looked at again, so any replica still answers any request.
        let id = format!("{:032x}", fastrand::u128(..));
        return response::with(response, HeaderName::from_static("mcp-session-id"), id);
    }
    response::with_retry_after(response, reply.retry_after)
}

/// Any method but POST.
pub async fn other(
    peer: &Arc<Peer>,
    caller: &Caller,
    view: View<'_>,
    site: Option<&str>,
    request: &Parts,
) -> Response {
    let server = &peer.http.server;
    let Some(view) = view.at_endpoint(site).await else {
        return response::refusal(StatusCode::NOT_FOUND, "There is no such site.");
    };
    let headers = mirrored_headers(request);
    if let Some(unknown) = headers.unknown_version() {
        return response::error(StatusCode::BAD_REQUEST, &RpcError::unsupported_version(unknown));
    }
    if request.method != Method::GET || !accepts(request, EVENT_STREAM) || !headers.names_older_version() {
        return response::not_allowed(
            "POST, OPTIONS",
            "This endpoint speaks MCP's Streamable HTTP: POST a JSON-RPC message to it.",
        );
    }
    let subscription = Box::new(Subscription::to_lists(server, &view, Arc::default()));
    stream::open(peer, caller, site, request, subscription, None)
}
