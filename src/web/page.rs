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

/// An SVG that is opened by itself is a document. The sandbox gives it no script, no form and no origin.
const PICTURE_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
    font-src data:; frame-ancestors 'none'";

/// A rendered page, feed or asset, which becomes an HTTP response with the same safety headers as every
/// other.
pub struct Page {
    status: StatusCode,
    content_type: &'static str,
    body: Bytes,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Document,
    /// The hub's own file, whose address changes when it does.
    Asset,
    /// An author's file.
    Picture,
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
        Self { status, content_type, body, kind: Kind::Document }
    }

    pub fn asset(content_type: &'static str, text: &'static str) -> Self {
        Self { status: StatusCode::OK, content_type, body: text.into(), kind: Kind::Asset }
    }

    pub fn picture(content_type: &'static str, body: Bytes) -> Self {
        Self { status: StatusCode::OK, content_type, body, kind: Kind::Picture }
    }

    pub fn into_response(self, config: &Config, request: &PageRequest<'_>) -> Response<Bytes> {
        let caching = match (self.kind, config.has_credentials()) {
            (Kind::Asset, true) => "private, max-age=31536000, immutable",
            (Kind::Asset, false) => "max-age=31536000, immutable",
            // Or the Back button would show it to the next person at this computer.
            _ if request.member.is_some() => "private, no-store",
            // Each costs quota, so the browser keeps it a while.
            (Kind::Picture, _) => "private, max-age=300",
            (Kind::Document, true) => "private, no-cache",
            (Kind::Document, false) => "no-cache",
        };
        let is_picture = self.kind == Kind::Picture;
        let mut response = Response::new(self.body);
        *response.status_mut() = self.status;
        let headers = [
            (header::CONTENT_TYPE, self.content_type),
            (header::CACHE_CONTROL, caching),
            (header::CONTENT_SECURITY_POLICY, if is_picture { PICTURE_POLICY } else { POLICY }),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // An author's server must not learn a private hub's address, or what was searched for.
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        if is_picture {
            response
                .headers_mut()
                .insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
        }
        response
    }
}
