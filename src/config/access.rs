//! `[auth]`, `[[clients]]` and `[rate_limit]`, validated.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use ipnet::IpNet;

use super::mistake::Key;
use super::oauth::{self, OAuth};
use super::values::Values;
use super::{Http, Secret, written};
use crate::digest::sha256;
use crate::text::one_line;

const DEFAULT_QUOTA: Quota =
    Quota { per_minute: NonZeroU32::new(600).unwrap(), burst: NonZeroU32::new(200).unwrap() };
const SESSION_SECRET_BYTES: usize = 32;

/// The groups that may see something. The default is everyone admitted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Allow(Option<Vec<String>>);

impl Allow {
    pub fn groups(&self) -> Option<&[String]> {
        self.0.as_deref()
    }

    pub fn admits(&self, groups: &[String]) -> bool {
        self.groups().is_none_or(|allowed| allowed.iter().any(|group| groups.contains(group)))
    }

    /// Whether all whom `other` admits are admitted here too.
    pub fn covers(&self, other: &Self) -> bool {
        self.groups()
            .is_none_or(|mine| other.groups().is_some_and(|theirs| theirs.iter().all(|g| mine.contains(g))))
    }

    /// Admits those whom either admits.
    pub fn or(&self, other: &Self) -> Self {
        Self(self.groups().zip(other.groups()).map(|(mine, theirs)| [mine, theirs].concat()))
    }
}

impl From<Option<Vec<String>>> for Allow {
    fn from(groups: Option<Vec<String>>) -> Self {
        Self(groups)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Quota {
    pub per_minute: NonZeroU32,
    pub burst: NonZeroU32,
}

impl Quota {
    /// A rate lowered without a word on `burst` should not let the old burst through.
    fn with(self, per_minute: Option<u32>, burst: Option<u32>) -> Self {
        let per_minute = per_minute.and_then(NonZeroU32::new);
        let inherited = per_minute.map_or(self.burst, |rate| rate.min(self.burst));
        Self {
            per_minute: per_minute.unwrap_or(self.per_minute),
            burst: burst.and_then(NonZeroU32::new).unwrap_or(inherited),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RateLimit {
    pub enabled: bool,
    pub quota: Quota,
    /// Narrowest first.
    pub networks: Vec<(IpNet, Quota)>,
    pub redis: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Auth {
    /// As written; see [`super::Config::admits_anonymous`].
    pub anonymous: Option<bool>,
    pub oauth: Option<OAuth>,
    pub session_secret: Option<Secret>,
    pub clients: Vec<Client>,
    /// Where `anonymous` is, or would be, written.
    pub place: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Client {
    pub name: Arc<str>,
    pub token_sha256: Option<[u8; 32]>,
    pub certificate: Option<String>,
    pub groups: Arc<[String]>,
    pub quota: Quota,
}

pub fn rate_limit(written: written::RateLimit, values: &mut Values<'_>) -> RateLimit {
    let key = Key::of("rate_limit");
    let quota = DEFAULT_QUOTA.with(written.per_minute, written.burst);
    let mut networks = values.each(&key.field("networks"), written.networks, |values, key, network| {
        let cidr = values.required(&key.field("cidr"), network.cidr)?;
        Some((values.network(&key.field("cidr"), cidr)?, quota.with(network.per_minute, network.burst)))
    });
    networks.sort_by_key(|(network, _)| std::cmp::Reverse(network.prefix_len()));
    let redis = written.redis.and_then(|secret| {
        let (key, secret) = (key.field("redis"), values.secret(&key.field("redis"), secret)?);
        if redis::Client::open(secret.expose()).is_err() {
            return values.refuse(
                &key,
                format!("`{key}` is not a Redis URL"),
                "write it as \"redis://host:6379\"",
            );
        }
        Some(secret)
    });
    RateLimit { enabled: written.enabled.unwrap_or(true), quota, networks, redis }
}

pub fn auth(
    written: written::Auth,
    clients: Vec<written::Client>,
    http: &Http,
    quota: Quota,
    values: &mut Values<'_>,
) -> Auth {
    let (mut names, mut tokens, mut certificates) = (HashSet::new(), HashSet::new(), HashSet::new());
    let clients = values.each(&Key::of("clients"), clients, |values, key, written| {
        let token_key = if written.token.is_some() { "token" } else { "token_sha256" };
        let client = client(values, key, written, quota)?;
        let repeated = [
            ("name", !names.insert(client.name.clone())),
            (token_key, client.token_sha256.is_some_and(|digest| !tokens.insert(digest))),
            ("certificate", client.certificate.clone().is_some_and(|name| !certificates.insert(name))),
        ];
        for (field, _) in repeated.into_iter().filter(|&(_, repeated)| repeated) {
            values.mistakes.add(
                &key.field(field),
                format!("another client has this {field}"),
                "give each its own",
            );
        }
        if client.certificate.is_some() && http.tls.as_ref().is_none_or(|tls| tls.client_ca.is_none()) {
            let remedy = "set http.tls.client_ca to the roots that sign clients' certificates";
            values.mistakes.add(&key.field("certificate"), "no client is asked for a certificate", remedy);
        }
        Some(client)
    });
    let place = values.mistakes.place(&Key::of(if written.anonymous.is_some() {
        "auth.anonymous"
    } else {
        "http.listen"
    }));
    Auth {
        anonymous: written.anonymous,
        oauth: written.oauth.and_then(|written| oauth::validate(written, values)),
        session_secret: written.session_secret.and_then(|secret| session_secret(values, secret)),
        clients,
        place,
    }
}

fn session_secret(values: &mut Values<'_>, written: written::Secret) -> Option<Secret> {
    let key = Key::of("auth.session_secret");
    let secret = values.secret(&key, written)?;
    if secret.expose().len() < SESSION_SECRET_BYTES {
        let problem = "`session_secret` is short, and whoever guesses it can sign in as anyone";
        values.warn(&key, problem, "make one with `openssl rand -hex 32`");
    }
    Some(secret)
}

fn client(values: &mut Values<'_>, key: &Key, written: written::Client, quota: Quota) -> Option<Client> {
    let name = values.required(&key.field("name"), written.name);
    let token_sha256 = match (written.token, written.token_sha256) {
        (Some(token), None) => Some(sha256(values.secret(&key.field("token"), token)?.expose().as_bytes())),
        (None, Some(hex)) => Some(from_hex(hex.trim()).or_else(|| {
            let remedy = "`pdc-gateway token NAME` prints a token and its hash";
            values.refuse(&key.field("token_sha256"), "`token_sha256` is not 64 hex digits", remedy)
        })?),
        (None, None) if written.certificate.is_some() => None,
        _ => {
            let remedy = "give one of token and token_sha256, or a certificate";
            return values.refuse(&key.field("token"), "this client's credentials are unclear", remedy);
        }
    };
    Some(Client {
        name: one_line(&name?, 100).into(),
        token_sha256,
        certificate: written.certificate,
        groups: written.groups.into(),
        quota: written.rate_limit.map_or(quota, |own| quota.with(own.per_minute, own.burst)),
    })
}

fn from_hex(hex: &str) -> Option<[u8; 32]> {
    let digits: Vec<u8> =
        hex.chars().map(|c| c.to_digit(16).map(|digit| digit as u8)).collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks::<2>() else { return None };
    pairs.iter().map(|[high, low]| high << 4 | low).collect::<Vec<_>>().try_into().ok()
}
