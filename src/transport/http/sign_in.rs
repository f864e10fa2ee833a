//! The routes by which a browser signs in and out.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, header};
use url::{Position, Url, form_urlencoded};

use super::cookies::{self, Cookies};
use super::peer::Peer;
use super::request::{is_read, wants_page};
use super::response::{self, Response};
use super::{admission, body, browser, guard, pages};
use crate::access::{Caller, Denied, Gate, Sealed, SignInError};
use crate::config::Config;
use crate::server::Outcome;
use crate::text::one_line;
use crate::web::sign_in::Notice;
use crate::web::{self, NextPage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Form,
    ToIssuer,
    FromIssuer,
    SignOut,
}

impl Route {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.strip_suffix('/').unwrap_or(path) {
            "/sign-in" => Self::Form,
            "/sign-in/issuer" => Self::ToIssuer,
            "/sign-in/callback" => Self::FromIssuer,
            "/sign-out" => Self::SignOut,
            _ => return None,
        })
    }
}

/// Where the issuer sends people back to, on the hub at `base_url`.
pub fn redirect_uri(base_url: &str) -> String {
    format!("{base_url}sign-in/callback")
}

pub async fn respond(
    peer: &Peer,
    config: &Arc<Config>,
    route: Route,
    request: &Parts,
    body: Incoming,
) -> Response {
    let is_post = request.method == Method::POST;
    let check = if is_post { guard::form_refusal } else { guard::refusal };
    if let Some(refusal) = check(&config.http, peer, request) {
        return refusal;
    }
    let gate = &peer.http.server.gate;
    let visit = Visit {
        peer,
        config,
        request,
        gate,
        base_url: guard::base_url(&config.http, peer, request),
        cookies: Cookies::of(&config.http, peer, request),
    };
    let stranger = &gate.stranger(gate.address_of(peer.address, &request.headers));
    match route {
        _ if !config.has_credentials() => response::redirect(visit.base_url.as_str()),
        Route::Form if is_post => match body::read_form(peer, body).await {
            Ok(form) => visit.take_token(&form).await,
            Err(refusal) => refusal,
        },
        Route::SignOut if is_post => visit.sign_out().await,
        Route::SignOut => {
            response::not_allowed("POST", "To sign out, use the button at the top of any page.")
        }
        _ if !is_read(request) => response::not_allowed(
            if route == Route::Form { "GET, HEAD, POST" } else { "GET, HEAD" },
            "This is a page.",
        ),
        Route::Form => visit.show_form().await,
        // These two ask the issuer, so they count against a quota.
        Route::ToIssuer => pages::charged(peer, stranger, request, visit.leave_for_issuer()).await,
        Route::FromIssuer => pages::charged(peer, stranger, request, visit.return_from_issuer()).await,
    }
}

/// One request to one of these routes.
struct Visit<'a> {
    peer: &'a Peer,
    config: &'a Arc<Config>,
    request: &'a Parts,
    gate: &'a Gate,
    base_url: Url,
    cookies: Cookies<'a>,
}

impl Visit<'_> {
    fn query(&self) -> &str {
        self.request.uri.query().unwrap_or_default()
    }

    /// The page that the query names, else the one that linked here.
    fn next_page(&self) -> NextPage {
        let referring = || {
            let url = Url::parse(self.request.headers.get(header::REFERER)?.to_str().ok()?).ok()?;
            url[Position::BeforePath..]
                .strip_prefix(self.base_url.path().trim_end_matches('/'))
                .map(Into::into)
        };
        NextPage::parse(&field(self.query().as_bytes(), "next").or_else(referring).unwrap_or_default())
    }

    async fn show_form(&self) -> Response {
        // Whoever signs in next should not be taken to the page that the last person was reading.
        let signed_out = field(self.query().as_bytes(), "signed-out").map(|_| Notice::SignedOut);
        let next = if signed_out.is_some() { NextPage::default() } else { self.next_page() };
        match admission::identify(self.peer, self.config, self.request, true).await {
            Ok(caller) if !caller.is_anonymous() => response::redirect(&next.under(self.base_url.as_str())),
            Err(denied) if self.request.headers.contains_key(header::AUTHORIZATION) => {
                admission::refuse(self.peer, self.request, denied, true)
            }
            // On a hub that is open to all, this is the one place where a password is asked for.
            _ if !wants_page(self.request) || admission::asks_for_basic(self.request) => {
                admission::refuse(self.peer, self.request, Denied::NoCredentials, true)
            }
            _ => self.form(StatusCode::OK, signed_out, &next),
        }
    }

    async fn take_token(&self, form: &[u8]) -> Response {
        let next = NextPage::parse(&field(form, "next").unwrap_or_default());
        let typed = field(form, "token").unwrap_or_default();
        // People copy it out of an assistant's settings.
        let token = match typed.trim().split_once(' ') {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim_start(),
            _ => typed.trim(),
        };
        let address = self.gate.address_of(self.peer.address, &self.request.headers);
        match self.gate.token_holder(self.config, address, token).await {
            Ok(caller) => {
                let start = async {
                    match self.gate.start_session(self.config, &caller, token).await {
                        Ok(session) => self.signed_in(&session, &next),
                        Err(error) => self.failure(error, &next),
                    }
                };
                pages::charged(self.peer, &caller, self.request, start).await
            }
            Err(denied) => {
                let mut refusal = admission::refuse(self.peer, self.request, denied, false);
                refusal.extensions_mut().insert(next);
                browser::refusal_as_page(self.peer, self.request, refusal).await
            }
        }
    }

    async fn leave_for_issuer(&self) -> Response {
        let (next, redirect_uri) = (self.next_page(), redirect_uri(self.base_url.as_str()));
        match self.gate.leave_for_issuer(self.config, redirect_uri, next.as_str().into()).await {
            Ok((url, attempt)) => {
                self.cookies.set(response::redirect(url.as_str()), cookies::ATTEMPT, &attempt)
            }
            Err(error) => self.failure(error, &next),
        }
    }

    async fn return_from_issuer(&self) -> Response {
        let attempt = self.cookies.get(cookies::ATTEMPT);
        let (next, outcome) = self.gate.return_from_issuer(self.config, attempt, self.query()).await;
        let next = NextPage::parse(&next);
        match outcome {
            Ok((caller, session)) => {
                self.record(&caller);
                self.cookies.remove(self.signed_in(&session, &next), cookies::ATTEMPT)
            }
            Err(error) => self.failure(error, &next),
        }
    }

    async fn sign_out(&self) -> Response {
        if let Some(session) = self.cookies.get(cookies::SESSION) {
            if let Some(caller) = self.gate.session_holder(self.config, session).await {
                self.record(&caller);
            }
            self.gate.end_session(self.config, session).await;
        }
        let form = format!("{}sign-in?signed-out", self.base_url.path());
        self.cookies.remove(response::redirect(&form), cookies::SESSION)
    }

    fn signed_in(&self, session: &Sealed, next: &NextPage) -> Response {
        // Without the host, since the cookie is for whichever one the browser is at.
        self.cookies.set(response::redirect(&next.under(self.base_url.path())), cookies::SESSION, session)
    }

    fn record(&self, caller: &Caller) {
        admission::audit_record(caller, self.request, Outcome::Ok, Duration::ZERO).log();
    }

    fn failure(&self, error: SignInError, next: &NextPage) -> Response {
        let (status, why) = match error {
            SignInError::NotOffered => (StatusCode::NOT_FOUND, "This hub takes only tokens.".into()),
            SignInError::NotStartedHere => (
                StatusCode::BAD_REQUEST,
                "That sign-in took too long, or did not start in this browser. Allow cookies, and try again."
                    .into(),
            ),
            SignInError::Refused(answer) => (
                StatusCode::FORBIDDEN,
                format!(
                    "You were not signed in. Try again, or tell whoever runs this hub the answer: {answer}"
                ),
            ),
            SignInError::Failed(problem) => {
                tracing::warn!("a sign-in with auth.oauth.issuer failed: {}", one_line(&problem, 1_000));
                let why =
                    "Signing in did not work. Try again, or tell whoever runs this hub: its log says why.";
                (StatusCode::BAD_GATEWAY, why.into())
            }
        };
        self.form(status, Some(Notice::Failed(why)), next)
    }

    fn form(&self, status: StatusCode, notice: Option<Notice>, next: &NextPage) -> Response {
        let request = browser::page_request(self.request, &self.base_url, None);
        response::page(web::sign_in::page(self.config, &request, status, notice, next))
    }
}

fn field(form: &[u8], name: &str) -> Option<String> {
    form_urlencoded::parse(form).find(|(found, _)| found == name).map(|(_, value)| value.into_owned())
}
