//! The shapes of HTTP answers. Every refusal is made here, as a JSON-RPC error.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http_body_util::{Either, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{self, HeaderName, HeaderValue};

use super::budget::Claim;
use super::peer::Peer;
use crate::access::Caller;
use crate::limits;
use crate::mcp::{self, Code, RpcError};
use crate::server::Refusal;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
/// An HTTP/1.1 connection holds one such at a time, so the cap on connections bounds them.
pub const SMALL_BYTES: usize = 64 * 1024;

pub type Body = Either<Full<Bytes>, StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;
pub type Response = hyper::Response<Body>;

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub fn full(status: StatusCode, content_type: &'static str, bytes: impl Into<Bytes>) -> Response {
    let response = empty(status).map(|_| Either::Left(Full::new(bytes.into())));
    with(response, header::CONTENT_TYPE, HeaderValue::from_static(content_type))
}

pub fn page(page: hyper::Response<Bytes>) -> Response {
    page.map(|bytes| Either::Left(Full::new(bytes)))
}

pub fn redirect(location: &str) -> Response {
    with(with(empty(StatusCode::SEE_OTHER), header::LOCATION, location), header::CACHE_CONTROL, "no-store")
}

pub fn json(value: &impl serde::Serialize) -> Response {
    full(StatusCode::OK, JSON, serde_json::to_vec(value).unwrap_or_default())
}

/// A value that cannot be a header's is left out.
pub fn with(mut response: Response, name: HeaderName, value: impl TryInto<HeaderValue>) -> Response {
    if let Ok(value) = value.try_into() {
        response.headers_mut().append(name, value);
    }
    response
}

pub fn with_fixed(response: Response, headers: &[(&'static str, &'static str)]) -> Response {
    headers
        .iter()
        .fold(response, |response, &(name, value)| with(response, HeaderName::from_static(name), value))
}

pub fn with_retry_after(response: Response, wait: Option<Duration>) -> Response {
    match wait {
        Some(wait) => {
            with(response, header::RETRY_AFTER, wait.as_millis().div_ceil(1_000).max(1).to_string())
        }
        None => response,
    }
}

/// The answer keeps `error` as an extension, from which a browser is given a page instead.
pub fn error(status: StatusCode, error: &RpcError) -> Response {
    let mut response = with_retry_after(full(status, JSON, mcp::refusal(error)), error.retry_after());
    response.extensions_mut().insert(error.clone());
    response
}

pub fn refusal(status: StatusCode, message: impl AsRef<str>) -> Response {
    error(status, &RpcError::invalid_request(message))
}

pub fn not_allowed(allowed: &'static str, message: &str) -> Response {
    with(refusal(StatusCode::METHOD_NOT_ALLOWED, message), header::ALLOW, allowed)
}

/// Refuses a request for its size, its slowness or a cap, and counts that.
pub fn over_limit(peer: &Peer, status: StatusCode, reason: &RpcError) -> Response {
    peer.http.server.metrics.count_refusal(Refusal::Limit);
    error(status, reason)
}

pub fn too_much_in_transit(peer: &Peer) -> Response {
    let [own, all] =
        [limits::BYTES_IN_TRANSIT_PER_CLIENT, limits::BYTES_IN_TRANSIT].map(|bytes| bytes / limits::MIB);
    let message =
        format!("Too much is on its way already: the limit is {own} MiB a client and {all} MiB in all.");
    let response = over_limit(peer, StatusCode::SERVICE_UNAVAILABLE, &RpcError::new(Code::Internal, message));
    with_retry_after(response, Some(Duration::from_secs(1)))
}

/// Counts an answer against its caller until the last byte is written. `None` if too much is counted already.
pub fn counted(peer: &Peer, caller: &Caller, version: hyper::Version, bytes: Bytes) -> Option<Bytes> {
    struct Counted(Bytes, #[expect(dead_code, reason = "held for its drop")] Claim);
    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    if bytes.len() <= SMALL_BYTES && version < hyper::Version::HTTP_2 {
        return Some(bytes);
    }
    let claim = peer.http.bytes_in_transit.claim(caller, bytes.len())?;
    Some(Bytes::from_owner(Counted(bytes, claim)))
}

/// `message` is one line of JSON.
pub fn event(message: &[u8]) -> Vec<u8> {
    [b"event: message\ndata: ", message, b"\n\n"].concat()
}
