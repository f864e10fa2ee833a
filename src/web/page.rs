//! A finished page and the headers that go with it.

use askama::Template;
use bytes::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};

use super::request::PageRequest;
use crate::config::Config;

/// No script but our own file, and nothing from another origin.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// These replace a page's headers of the same names.
const PICTURE_HEADERS: [(&str, &str); 4] = [
    // An SVG that is opened by itself is a document. The sandbox gives it no script, no form and no origin.
    (
        "content-security-policy",
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    // Each request costs quota, so the browser keeps it a while, for as long as its user is the same.
    ("cache-control", "private, max-age=300"),
    ("vary", "Cookie, Authorization"),
];

/// A rendered page, feed or asset, which becomes an HTTP response with the same safety headers as every
/// other.
pub struct Page {
    status: StatusCode,
    content_type: &'static str,
    body: Bytes,
    /// Its address changes when it does.
    is_immutable: bool,
    own_headers: &'static [(&'static str, &'static str)],
}

impl Page {
    pub fn html(status: StatusCode, page: &impl Template) -> Self {
        Self::rendered(status, "text/html; charset=utf-8", page.render())
    }

    pub fn rendered(status: StatusCode, content_type: &'static str, text: askama::Result<String>) -> Self {
        let (status, body) = text.map(|text| (status, text.into())).unwrap_or_else(|error| {
            tracing::error!("a page could not be rendered: {error}");
            (StatusCode::INTERNAL_SERVER_ERROR, Bytes::new())
        });
        Self { status, content_type, body, is_immutable: false, own_headers: &[] }
    }

    pub fn asset(content_type: &'static str, text: &'static str) -> Self {
        Self { status: StatusCode::OK, content_type, body: text.into(), is_immutable: true, own_headers: &[] }
    }

    pub fn picture(content_type: &'static str, body: Bytes) -> Self {
        Self {
            status: StatusCode::OK,
            content_type,
            body,
            is_immutable: false,
            own_headers: &PICTURE_HEADERS,
        }
    }

    pub fn into_response(self, config: &Config, request: &PageRequest<'_>) -> Response<Bytes> {
        let caching = match (config.has_credentials(), self.is_immutable) {
            // Or the Back button would show it to the next person at this computer.
            (true, false) if request.member.is_some() => "private, no-store",
            (true, true) => "private, max-age=31536000, immutable",
            (true, false) => "private, no-cache",
            (false, true) => "max-age=31536000, immutable",
            (false, false) => "no-cache",
        };
        let mut response = Response::new(self.body);
        *response.status_mut() = self.status;
        let headers = [
            (header::CONTENT_TYPE, self.content_type),
            (header::CACHE_CONTROL, caching),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // An author's server must not learn a private hub's address, or what was searched for.
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        for &(name, value) in self.own_headers {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
