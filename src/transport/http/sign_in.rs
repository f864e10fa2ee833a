//! Who is calling, and how a refusal tells them to sign in.

use std::sync::Arc;
use std::time::Duration;

use hyper::http::request::Parts;
use hyper::{StatusCode, header};
use serde::Serialize;

use super::guard;
use super::peer::Peer;
use super::request::traceparent;
use super::response::{self, Response, with};
use crate::access::{Caller, Credentials, Denied};
use crate::catalog::View;
use crate::config::Config;
use crate::mcp::{Code, RpcError};
use crate::server::{AuditRecord, Outcome, Refusal};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub async fn identify(
    peer: &Peer,
    config: &Arc<Config>,
    request: &Parts,
    accepts_basic: bool,
) -> Result<Caller, Denied> {
    let trusted = peer.certificate.as_ref().filter(|shown| shown.is_trusted_by(config));
    let certificate = trusted.map(|shown| &shown.names);
    let credentials =
        Credentials { peer: peer.address, headers: &request.headers, certificate, accepts_basic };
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

pub fn refuse(peer: &Peer, request: &Parts, denied: Denied, accepts_basic: bool) -> Response {
    let server = &peer.http.server;
    server.metrics.count_refusal(Refusal::Credentials);
    let client = format!("address:{}", server.gate.address_of(peer.address, &request.headers));
    audit_record(&client, request, Outcome::Denied, Duration::ZERO).log();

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
    let config = server.catalog.config();
    let base = guard::base_url(&config.http, peer, request).filter(|_| config.auth.oauth.is_some());
    // The URL parser lets a quote through in a host, and the host is the caller's text.
    let base = base.map(|base| base.as_str().replace('"', "%22"));
    let metadata =
        base.map(|base| format!(", resource_metadata=\"{base}{}\"", &METADATA_PATH[1..])).unwrap_or_default();
    let challenge = format!("Bearer realm=\"pdc-gateway\"{metadata}{parameters}");
    let response =
        with(response::refusal(StatusCode::UNAUTHORIZED, message), header::WWW_AUTHENTICATE, challenge);
    if accepts_basic {
        return with(
            response,
            header::WWW_AUTHENTICATE,
            "Basic realm=\"Give your token as the password\", charset=\"UTF-8\"",
        );
    }
    response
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

/// RFC 9728.
pub fn metadata(peer: &Peer) -> Response {
    #[derive(Serialize)]
    struct Metadata<'a> {
        resource: &'a str,
        resource_name: &'a str,
        authorization_servers: [&'a str; 1],
        bearer_methods_supported: [&'a str; 1],
    }
    let config = peer.http.server.catalog.config();
    match &config.auth.oauth {
        Some(oauth) => response::json(&Metadata {
            resource: &oauth.audience,
            resource_name: &config.name,
            authorization_servers: [&oauth.issuer],
            bearer_methods_supported: ["header"],
        }),
        None => response::refusal(StatusCode::NOT_FOUND, "This gateway does not use OAuth."),
    }
}
