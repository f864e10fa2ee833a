//! The Host and Origin checks, which keep web pages from using a gateway that their visitor can reach.

use std::net::{IpAddr, SocketAddr};

use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use url::{Host, Url};

use super::peer::Peer;
use super::response::{self, Response, with};
use crate::config::Http;
use crate::location::is_loopback;
use crate::server::Refusal;
use crate::text::one_line;

/// With its port, if it has one. Only HTTP/1.0 may have none.
pub fn host(request: &Parts) -> Option<&str> {
    let in_header = || request.headers.get(header::HOST).map(|value| value.to_str().unwrap_or_default());
    request.uri.authority().map(|authority| authority.as_str()).or_else(in_header)
}

/// The refusal, if `config` does not allow the request's Host or Origin.
pub fn refusal(config: &Http, peer: &Peer, request: &Parts) -> Option<Response> {
    let problem = host_problem(config, peer, request).or_else(|| origin_problem(config, request))?;
    Some(forbid(peer, problem))
}

/// The refusal of a form that was not sent from the hub's own page. No `allowed_origins` lets another page sign a
/// visitor in or out.
pub fn form_refusal(config: &Http, peer: &Peer, request: &Parts) -> Option<Response> {
    let foreign =
        || "This form was sent from another site. Open the hub’s own page, and send it from there.".into();
    let problem =
        host_problem(config, peer, request).or_else(|| (!is_same_origin(config, request)).then(foreign))?;
    Some(forbid(peer, problem))
}

fn forbid(peer: &Peer, problem: String) -> Response {
    peer.http.server.metrics.count_refusal(Refusal::OriginOrHost);
    response::refusal(StatusCode::FORBIDDEN, problem)
}

/// A sentence that names the key to set.
pub fn host_problem(config: &Http, peer: &Peer, request: &Parts) -> Option<String> {
    let host = host(request).filter(|host| !allows_host(config, peer.local.ip(), host))?;
    let host = one_line(host, 100);
    Some(format!("The host {host:?} is not allowed. Set http.public_url, or add it to http.allowed_hosts."))
}

fn origin_problem(config: &Http, request: &Parts) -> Option<String> {
    let origin = one_line(origins(request).find(|origin| !allows_origin(config, origin))?, 100);
    Some(format!("The origin {origin:?} is not allowed. Add it to http.allowed_origins."))
}

fn origins(request: &Parts) -> impl Iterator<Item = &str> {
    request.headers.get_all(header::ORIGIN).iter().map(|value| value.to_str().unwrap_or_default())
}

/// Browsers send one of these headers with every form, so a request with neither is a program's own.
fn is_same_origin(config: &Http, request: &Parts) -> bool {
    let site = request.headers.get("sec-fetch-site");
    let is_ours = |origin: &str| match &config.public_url {
        // A visitor's own privacy settings can blank it.
        _ if origin == "null" => site.is_some(),
        Some(public) if public.origin().ascii_serialization() == origin => true,
        _ => origin.split_once("://").zip(host(request)).is_some_and(|((_, a), b)| a.eq_ignore_ascii_case(b)),
    };
    site.is_none_or(|site| site == "same-origin") && origins(request).all(is_ours)
}

fn allows_host(config: &Http, local: IpAddr, host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    // No name was looked up for the socket's own address, so none can have been rebound.
    let is_own = |address: IpAddr| {
        address.is_loopback() || address == local.to_canonical() || address == config.listen.ip()
    };
    let bare = name.trim_end_matches('.');
    name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| is_own(address.to_canonical()))
        || config
            .public_url
            .as_ref()
            .and_then(Url::host_str)
            .is_some_and(|public| public.eq_ignore_ascii_case(bare))
        || config.allowed_hosts.iter().any(|allowed| {
            allowed == "*" || [host, bare].iter().any(|asked| asked.eq_ignore_ascii_case(allowed))
        })
        || Host::parse(bare).is_ok_and(|parsed| is_loopback(&parsed))
}

fn allows_origin(config: &Http, origin: &str) -> bool {
    let is_ours = |url: Url| {
        url.host().is_some_and(|host| is_loopback(&host))
            || config.public_url.as_ref().is_some_and(|public| public.origin() == url.origin())
    };
    config.allowed_origins.iter().any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(origin))
        || Url::parse(origin).is_ok_and(is_ours)
}

/// Lets the page at an origin that was not refused read the answer.
pub fn with_cors(response: Response, origin: HeaderValue) -> Response {
    let response = with(with(response, header::ACCESS_CONTROL_ALLOW_ORIGIN, origin), header::VARY, "Origin");
    with(response, header::ACCESS_CONTROL_EXPOSE_HEADERS, "WWW-Authenticate, Retry-After, Mcp-Session-Id")
}

pub fn preflight(request: &Parts) -> Response {
    const METHODS: &str = "GET, POST, OPTIONS";
    let usual =
        HeaderValue::from_static("Authorization, Content-Type, MCP-Protocol-Version, Mcp-Method, Mcp-Name");
    let headers = request.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned().unwrap_or(usual);
    let response =
        with(response::empty(StatusCode::NO_CONTENT), header::ACCESS_CONTROL_ALLOW_HEADERS, headers);
    let fixed =
        [("allow", METHODS), ("access-control-allow-methods", METHODS), ("access-control-max-age", "3600")];
    response::with_fixed(response, &fixed)
}

/// The gateway's own URL as this caller reaches it, ending in `/`.
pub fn base_url(config: &Http, peer: &Peer, request: &Parts) -> Url {
    #[expect(clippy::unwrap_used, reason = "a constant")]
    let localhost = || Url::parse("http://localhost/").unwrap();
    let at = |host: &str| {
        Url::parse(&format!("{}://{host}/", if peer.is_tls { "https" } else { "http" })).ok()?.join("/").ok()
    };
    let own_address = || at(&SocketAddr::new(peer.local.ip(), peer.local.port()).to_string());
    config.public_url.clone().or_else(|| at(host(request)?)).or_else(own_address).unwrap_or_else(localhost)
}
