//! Who is calling, and how a refusal tells them to sign in.

use std::sync::Arc;
use std::time::Duration;

use hyper::http::request::Parts;
use hyper::{StatusCode, header};

use super::cookies::{self, Cookies};
use super::peer::Peer;
use super::request::{traceparent, wants_page};
use super::response::{self, Response, with};
use super::{guard, metadata};
use crate::access::{Caller, Credentials, Denied};
use crate::catalog::View;
use crate::config::Config;
use crate::mcp::{Code, RpcError};
use crate::server::{AuditRecord, Outcome, Refusal};
use crate::web;

/// A browser sends a Basic password and a cookie unasked, so they count only where `is_page`.
pub async fn identify(
    peer: &Peer,
    config: &Arc<Config>,
    request: &Parts,
    is_page: bool,
) -> Result<Caller, Denied> {
    let trusted = peer.certificate.as_ref().filter(|shown| shown.is_trusted_by(config));
    let certificate = trusted.map(|shown| &shown.names);
    let session = is_page.then(|| Cookies::of(&config.http, peer, request).get(cookies::SESSION)).flatten();
    let credentials = Credentials {
        peer: peer.address,
        headers: &request.headers,
        certificate,
        accepts_basic: is_page,
        session,
    };
    peer.http.server.gate.identify(config, &credentials).await
}

/// Admits an MCP request anew, by the newest config. The error is the refusal.
pub async fn again<'a>(peer: &'a Peer, request: &Parts) -> Result<(Caller, View<'a>), Response> {
    let pinned = peer.http.server.catalog.pin();
    if let Some(refusal) = guard::refusal(&pinned.config().http, peer, request) {
        return Err(refusal);
    }
    let caller = identify(peer, pinned.config(), request, false).await;
    let caller = caller.map_err(|denied| refuse(peer, request, denied, false))?;
    let view = pinned.view(&caller);
    Ok((caller, view))
}

/// The answer keeps `denied` as an extension, from which a browser is given the form instead.
pub fn refuse(peer: &Peer, request: &Parts, denied: Denied, is_page: bool) -> Response {
    record_denial(peer, request);
    let mut response = challenge(peer, request, denied);
    response.extensions_mut().insert(denied);
    if response.status() == StatusCode::UNAUTHORIZED && is_page && takes_basic_challenge(request) {
        let basic = "Basic realm=\"Give your token as the password\", charset=\"UTF-8\"";
        return with(response, header::WWW_AUTHENTICATE, basic);
    }
    response
}

pub fn record_denial(peer: &Peer, request: &Parts) {
    let server = &peer.http.server;
    server.metrics.count_refusal(Refusal::Credentials);
    let client = format!("address:{}", server.gate.address_of(peer.address, &request.headers));
    audit_record(&client, request, Outcome::Denied, Duration::ZERO).log();
}

/// Feed readers send a password only once they are challenged. A browser would hide the hub's form behind a dialog,
/// and then never forget the password, so it is challenged only if it has asked to be, or has a wrong one.
fn takes_basic_challenge(request: &Parts) -> bool {
    let header = |name| request.headers.get(name).map(|value| value.as_bytes());
    let would_show_dialog = match (web::is_for_programs(request.uri.path()), header("sec-fetch-dest")) {
        (true, destination) => destination == Some(b"document"),
        (false, _) => {
            wants_page(request) || header("accept").is_some_and(|accept| accept.starts_with(b"image/"))
        }
    };
    !would_show_dialog || asks_for_basic(request) || header("authorization").is_some()
}

/// The way in for a browser that is driven by a program, and has been given a password to answer with.
pub fn asks_for_basic(request: &Parts) -> bool {
    request.uri.query().is_some_and(|query| query.split('&').any(|field| field == "basic"))
}

fn challenge(peer: &Peer, request: &Parts, denied: Denied) -> Response {
    let (message, parameters) = match denied {
        Denied::NoCredentials => {
            ("This gateway needs a token: send `Authorization: Bearer TOKEN`.".to_owned(), String::new())
        }
        Denied::Invalid(reason) => (
            format!("Not signed in: {reason}."),
            format!(", error=\"invalid_token\", error_description=\"{reason}\""),
        ),
        Denied::TooManyFailures(over) => {
            return response::error(
                StatusCode::TOO_MANY_REQUESTS,
                &RpcError::over_quota("Too many wrong credentials", over.retry_after),
            );
        }
        Denied::IssuerUnreachable => {
            let error = RpcError::new(
                Code::Internal,
                "The token cannot be checked, since its issuer's keys are out of reach.",
            );
            return response::with_retry_after(
                response::error(StatusCode::SERVICE_UNAVAILABLE, &error),
                Some(Duration::from_secs(5)),
            );
        }
    };
    let oauth = metadata::challenge_parameters(peer, &peer.http.server.catalog.config(), request);
    let challenge = format!("Bearer realm=\"pdc-gateway\"{oauth}{parameters}");
    with(response::refusal(StatusCode::UNAUTHORIZED, message), header::WWW_AUTHENTICATE, challenge)
}

/// The audit record of a request that is no MCP message. The query is left out, since it holds what was searched for.
pub fn audit_record<'a>(
    client: &'a dyn std::fmt::Display,
    request: &'a Parts,
    outcome: Outcome,
    duration: Duration,
) -> AuditRecord<'a> {
    let (method, target) = (request.method.as_str(), request.uri.path());
    AuditRecord {
        client,
        method,
        target,
        site: None,
        post: None,
        outcome,
        duration,
        traceparent: traceparent(request),
    }
}
