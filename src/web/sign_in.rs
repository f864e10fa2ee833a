//! The form for signing in.

use askama::Template;
use bytes::Bytes;
use hyper::{Response, StatusCode};
use url::Url;

use super::frame::Frame;
use super::links::Links;
use super::next_page::NextPage;
use super::page::Page;
use super::request::PageRequest;
use crate::config::Config;

/// What the form says above its fields.
pub enum Notice {
    /// The page that was asked for is not for everyone.
    Needed,
    SessionEnded,
    SignedOut,
    /// A sentence on why the last try failed.
    Failed(String),
}

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/web/askama.toml")]
struct SignInPage<'a> {
    frame: Frame<'a>,
    notice: Option<Notice>,
    next: &'a NextPage,
    /// The issuer's host, and the link that leads there.
    issuer: Option<(String, String)>,
}

pub fn page(
    config: &Config,
    request: &PageRequest<'_>,
    status: StatusCode,
    notice: Option<Notice>,
    next: &NextPage,
) -> Response<Bytes> {
    let mut links = Links::new(config, request);
    links.sign_in = None;
    let oauth = config.auth.oauth.as_ref().filter(|oauth| oauth.client.is_some());
    let host = oauth.and_then(|oauth| Some(Url::parse(&oauth.issuer).ok()?.host_str()?.to_owned()));
    // In full, so that the cookie of the attempt is set on the host that the issuer sends people back to.
    let issuer =
        host.map(|host| (host, links.absolute().with_query("sign-in/issuer", [("next", next.as_str())])));
    let page = SignInPage { frame: Frame::without_view(config, &links), notice, next, issuer };
    Page::html(status, &page).into_response(config, request)
}
