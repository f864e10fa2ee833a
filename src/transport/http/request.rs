//! What a request's method, path and headers say.

use hyper::http::request::Parts;
use hyper::{Method, header};

const FORM: &str = "application/x-www-form-urlencoded";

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

/// Whether a person is to read the answer: it is a page that was opened, or a form that was sent.
pub fn wants_page(request: &Parts) -> bool {
    let is_form = request
        .headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(FORM.as_bytes()));
    (is_read(request) || is_form)
        && accepts(request, "text/html")
        && !["application/json", "text/event-stream"].iter().any(|media_type| accepts(request, media_type))
}

/// The site of the MCP endpoint that is asked for, or `Some(None)` for the merged one.
pub fn endpoint(request: &Parts) -> Option<Option<&str>> {
    let is_front_page =
        request.uri.path() == "/" && is_read(request) && !accepts(request, "text/event-stream");
    endpoint_at(request.uri.path()).filter(|_| !is_front_page)
}

pub fn endpoint_at(path: &str) -> Option<Option<&str>> {
    match path.strip_suffix('/').unwrap_or(path) {
        "" | "/mcp" => Some(None),
        _ => site_in(path, "/mcp").map(Some),
    }
}

/// The namespace in a path that is `/sites/NAMESPACE` and then `ending`.
pub fn site_in<'a>(path: &'a str, ending: &str) -> Option<&'a str> {
    let path = path.strip_suffix('/').unwrap_or(path);
    path.strip_prefix("/sites/")?.strip_suffix(ending).filter(|site| !site.contains('/'))
}
