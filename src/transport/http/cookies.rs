//! The hub's two cookies, as headers.

use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use hyper::header;
use hyper::http::request::Parts;
use jiff::Timestamp;

use super::peer::Peer;
use super::response::{Response, with};
use crate::access::Sealed;
use crate::config::Http;

pub const SESSION: &str = "pdc-session";
/// Held while a browser is at the issuer.
pub const ATTEMPT: &str = "pdc-sign-in";

/// Reads and writes cookies under the names and attributes that fit how the hub is reached.
pub struct Cookies<'a> {
    request: &'a Parts,
    path: &'a str,
    is_secure: bool,
}

impl<'a> Cookies<'a> {
    pub fn of(config: &'a Http, peer: &Peer, request: &'a Parts) -> Self {
        let public = config.public_url.as_ref();
        // Anyone may send this header, since it only makes their own cookie stricter.
        let is_secure = peer.is_tls
            || public.is_some_and(|url| url.scheme() == "https")
            || request.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        Self { request, path: public.map_or("/", |url| url.path()), is_secure }
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        let name = self.full_name(name);
        // Another program on the host may have left a cookie that is not ASCII.
        let lines = self.request.headers.get_all(header::COOKIE).iter();
        let mut cookies =
            lines.filter_map(|line| str::from_utf8(line.as_bytes()).ok()).flat_map(Cookie::split_parse);
        cookies.find_map(|cookie| cookie.ok().filter(|cookie| cookie.name() == name)?.value_raw())
    }

    pub fn set(&self, response: Response, name: &str, value: &Sealed) -> Response {
        let seconds = value.expires.as_second() - Timestamp::now().as_second();
        self.write(response, name, &value.text, seconds)
    }

    pub fn remove(&self, response: Response, name: &str) -> Response {
        self.write(response, name, "", 0)
    }

    fn write(&self, response: Response, name: &str, value: &str, seconds: i64) -> Response {
        let cookie = Cookie::build((self.full_name(name), value))
            .path(self.path)
            .max_age(Duration::seconds(seconds))
            .http_only(true)
            .secure(self.is_secure)
            // `Strict` would leave it off a link from an assistant's answer, and off the issuer's redirect.
            .same_site(SameSite::Lax);
        with(response, header::SET_COOKIE, cookie.to_string())
    }

    /// The prefixes keep a neighbouring host, or a page over plain HTTP, from planting one.
    fn full_name(&self, name: &str) -> String {
        let prefix = match (self.is_secure, self.path) {
            (false, _) => "",
            (true, "/") => "__Host-",
            (true, _) => "__Secure-",
        };
        format!("{prefix}{name}")
    }
}
