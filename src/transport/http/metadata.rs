//! Tells an MCP client where to get a token: protected resource metadata, by RFC 9728.

use std::sync::Arc;

use hyper::StatusCode;
use hyper::http::request::Parts;
use serde::Serialize;
use url::Url;

use super::guard;
use super::peer::Peer;
use super::request::{endpoint, endpoint_at};
use super::response::{self, Response};
use crate::config::Config;
use crate::location::encode_path;

pub const PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Serialize)]
struct Metadata<'a> {
    resource: &'a str,
    resource_name: &'a str,
    authorization_servers: [&'a str; 1],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    scopes_supported: &'a [String],
    bearer_methods_supported: [&'a str; 1],
}

/// It is the same whether or not the site in the path exists.
pub async fn respond(peer: &Peer, config: &Arc<Config>, request: &Parts) -> Response {
    let issuer = peer.http.server.gate.issuer_name(config).await;
    let (Some(oauth), Some(issuer)) = (&config.auth.oauth, issuer) else {
        return response::refusal(StatusCode::NOT_FOUND, "This gateway does not use OAuth.");
    };
    let base = guard::base_url(&config.http, peer, request);
    let suffix = request.uri.path().strip_prefix(PATH).unwrap_or_default();
    // A client that makes the address itself puts the hub's own path in the suffix too.
    let below_hub = || suffix.strip_prefix(base.path().trim_end_matches('/'));
    let path = [Some(suffix), below_hub()].into_iter().flatten().find(|path| endpoint_at(path).is_some());
    let endpoint = format!("{}{}", without_slash(&base), canonical(path.unwrap_or_default()));
    response::json(&Metadata {
        resource: oauth.resource(&endpoint),
        resource_name: &config.name,
        authorization_servers: [&issuer],
        scopes_supported: &oauth.scopes,
        bearer_methods_supported: ["header"],
    })
}

/// The parameters that lead from a 401 to the metadata of the endpoint that was asked for, each after a comma.
pub fn challenge_parameters(peer: &Peer, config: &Config, request: &Parts) -> String {
    let Some(oauth) = &config.auth.oauth else { return String::new() };
    // The URL parser lets a quote through in a host, and the host is the caller's text.
    let base = without_slash(&guard::base_url(&config.http, peer, request)).replace('"', "%22");
    let suffix = endpoint(request).map(|_| canonical(request.uri.path())).unwrap_or_default();
    let scope = (!oauth.scopes.is_empty()).then(|| format!(", scope=\"{}\"", oauth.scopes.join(" ")));
    format!(", resource_metadata=\"{base}{PATH}{suffix}\"{}", scope.unwrap_or_default())
}

fn without_slash(base: &Url) -> &str {
    base.as_str().trim_end_matches('/')
}

fn canonical(path: &str) -> String {
    encode_path(path.trim_end_matches('/')).into_owned()
}
