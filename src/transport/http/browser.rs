//! Gives a person a page where a program would get a JSON-RPC error.

use hyper::http::request::Parts;
use hyper::{StatusCode, header};
use url::Url;

use super::cookies::{self, Cookies};
use super::guard;
use super::peer::Peer;
use super::request::{endpoint, is_read};
use super::response::{self, Response};
use crate::access::{Caller, Denied, Identity};
use crate::mcp::RpcError;
use crate::web::sign_in::Notice;
use crate::web::{self, Member, NextPage, PageRequest, Problem};

pub fn page_request<'a>(request: &'a Parts, base_url: &'a Url, caller: Option<&Caller>) -> PageRequest<'a> {
    let member = caller.and_then(|caller| {
        Some(Member {
            name: caller.name()?.into(),
            can_sign_out: caller.has_session,
            is_from_issuer: matches!(caller.identity, Identity::Subject(_)),
        })
    });
    PageRequest { path: request.uri.path(), query: request.uri.query().unwrap_or_default(), base_url, member }
}

/// Any answer but a refusal is left as it is. A refusal keeps its status and headers.
///
/// It is read from the answer's extensions: its [`RpcError`], and if known the [`Caller`], why they were [`Denied`],
/// and the [`NextPage`] that they were on their way to.
pub async fn refusal_as_page(peer: &Peer, request: &Parts, refusal: Response) -> Response {
    let (known, status) = (refusal.extensions(), refusal.status());
    let Some(error) = known.get::<RpcError>() else { return refusal };
    let config = &peer.http.server.catalog.config();
    let base_url = guard::base_url(&config.http, peer, request);
    let session = Cookies::of(&config.http, peer, request).get(cookies::SESSION);
    // Some requests are refused before anyone asks who sent them.
    let caller = match (known.get::<Caller>(), session) {
        (None, Some(session)) => peer.http.server.gate.session_holder(config, session).await,
        (known, _) => known.cloned(),
    };
    let page_request = &page_request(request, &base_url, caller.as_ref());
    let wait_seconds = error.retry_after().map(|wait| wait.as_secs_f64().ceil() as u64);

    let page = if let Some(problem) = guard::host_problem(&config.http, peer, request) {
        web::refusal::page_for_wrong_host(config, page_request, &Problem::refused(status, problem))
    } else if is_read(request) && endpoint(request).is_some() {
        web::refusal::page(config, page_request, &Problem::not_a_page(status))
    } else if let Some(&denied) = known.get::<Denied>() {
        let here = NextPage::at(page_request.path, page_request.query);
        let notice = notice(denied, session.is_some(), wait_seconds.unwrap_or_default());
        web::sign_in::page(config, page_request, status, Some(notice), known.get().unwrap_or(&here))
    } else {
        let problem = match wait_seconds {
            Some(seconds) => Problem::too_many_requests(seconds),
            None if status == StatusCode::NOT_FOUND => Problem::not_found(),
            None => Problem::refused(status, error.message.clone()),
        };
        web::refusal::page(config, page_request, &problem)
    };

    let mut page = response::page(page);
    let others = refusal.headers().iter().filter(|&(name, _)| name != header::CONTENT_TYPE);
    page.headers_mut().extend(others.map(|(name, value)| (name.clone(), value.clone())));
    page
}

fn notice(denied: Denied, had_session: bool, wait_seconds: u64) -> Notice {
    Notice::Failed(match denied {
        Denied::NoCredentials if had_session => return Notice::SessionEnded,
        Denied::NoCredentials => return Notice::Needed,
        Denied::Invalid(reason) => format!(
            "You are not signed in: {reason}. Check that you copied all of it, or ask whoever runs this hub for a new one."
        ),
        Denied::TooManyFailures(_) => {
            format!(
                "Too many wrong tokens have come from your address. Wait {wait_seconds} s, then try again."
            )
        }
        Denied::IssuerUnreachable => {
            "The token cannot be checked, since its issuer is out of reach. Try again in a moment.".into()
        }
    })
}
