//! What a request's method and headers say.

use hyper::http::request::Parts;
use hyper::{Method, header};

pub fn is_read(request: &Parts) -> bool {
    matches!(request.method, Method::GET | Method::HEAD)
}

/// Whether the request names this media type outright.
pub fn accepts(request: &Parts, media_type: &str) -> bool {
    let values = request.headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|range| {
        let mut parts = range.split(';').map(str::trim);
        parts.next().is_some_and(|name| name.eq_ignore_ascii_case(media_type))
            && !parts.any(|part| matches!(part, "q=0" | "q=0.0"))
    })
}

pub fn traceparent(request: &Parts) -> Option<&str> {
    request.headers.get("traceparent")?.to_str().ok()
}
