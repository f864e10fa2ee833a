//! Tokens and certificates, and the configured clients that they name.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use rustls::pki_types::CertificateDer;
use subtle::ConstantTimeEq;

use super::Caller;
use crate::config::Client;
use crate::digest::sha256;

/// What a request shows of its caller.
pub struct Credentials<'a> {
    pub peer: IpAddr,
    pub headers: &'a HeaderMap,
    pub certificate: Option<&'a Certificate>,
    /// Whether the token may come as a Basic password. A browser sends those unasked, so only pages take them.
    pub accepts_basic: bool,
    /// The session cookie, which for the same reason only pages take.
    pub session: Option<&'a str>,
}

/// The DNS and URI names of a client certificate.
#[derive(Debug, Clone)]
pub struct Certificate(Arc<[String]>);

impl Certificate {
    pub fn new(verified_leaf: &CertificateDer<'_>) -> Self {
        let leaf = webpki::EndEntityCert::try_from(verified_leaf);
        let names = leaf.iter().flat_map(|leaf| {
            leaf.valid_dns_names().chain(leaf.valid_uri_names().filter(|name| is_uri(name)))
        });
        Self(names.map(comparable).collect())
    }
}

fn is_uri(name: &str) -> bool {
    name.contains(':')
}

fn comparable(name: &str) -> String {
    if is_uri(name) { name.to_owned() } else { name.to_ascii_lowercase() }
}

/// Only digests are looked up, so the time taken says nothing about how near a guess was.
#[derive(Eq)]
struct TokenDigest([u8; 32]);

impl PartialEq for TokenDigest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Hash for TokenDigest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0);
    }
}

/// The config's `[[clients]]`, to be found by token or by certificate.
pub struct Clients {
    by_token: HashMap<TokenDigest, Caller>,
    by_certificate: HashMap<String, Caller>,
}

impl Clients {
    pub fn new(clients: &[Client]) -> Self {
        let token = |client: &Client| Some((TokenDigest(client.token_sha256?), Caller::client(client)));
        let name = |client: &Client| Some((comparable(client.certificate.as_ref()?), Caller::client(client)));
        Self {
            by_token: clients.iter().filter_map(token).collect(),
            by_certificate: clients.iter().filter_map(name).collect(),
        }
    }

    pub fn with_token(&self, token: &[u8]) -> Option<Caller> {
        self.with_token_sha256(sha256(token))
    }

    pub fn with_token_sha256(&self, digest: [u8; 32]) -> Option<Caller> {
        self.by_token.get(&TokenDigest(digest)).cloned()
    }

    pub fn with_certificate(&self, certificate: &Certificate) -> Option<Caller> {
        certificate.0.iter().find_map(|name| self.by_certificate.get(name)).cloned()
    }
}

/// The token in `Authorization`. A header that is there and holds none is an error, so that a slip in a
/// client's settings shows as such and not as missing sites.
pub fn token(headers: &HeaderMap, accepts_basic: bool) -> Result<Option<Cow<'_, [u8]>>, &'static str> {
    let mut values = headers.get_all(AUTHORIZATION).into_iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err("there is more than one Authorization header");
    }
    let token = match split_at_first(b' ', value.as_bytes().trim_ascii()) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(b"bearer") => Some(token.trim_ascii().into()),
        Some((scheme, pair)) if accepts_basic && scheme.eq_ignore_ascii_case(b"basic") => {
            password(pair.trim_ascii()).map(Cow::Owned)
        }
        _ => None,
    };
    token.map(Some).ok_or("the Authorization header must be Bearer, a space and the token")
}

fn password(encoded_pair: &[u8]) -> Option<Vec<u8>> {
    let pair = BASE64_STANDARD.decode(encoded_pair).ok()?;
    Some(split_at_first(b':', &pair)?.1.trim_ascii().to_vec())
}

fn split_at_first(separator: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}
