//! An admitted caller and what they may see.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::{Allow, Client, Config, Quota};
use crate::text::one_line;

/// Whoever sent a request, once admitted: who they are, what they may see, and their quota.
#[derive(Debug, Clone)]
pub struct Caller {
    pub audience: Audience,
    /// When the credential stops being good.
    pub expires: Option<Timestamp>,
    pub identity: Identity,
    /// Whether a browser's cookie admitted them, so that they can sign out.
    pub has_session: bool,
    /// What their issuer calls them, where that is not their subject.
    pub(super) name: Option<Arc<str>>,
    /// `None` is the default quota.
    pub(super) quota: Option<Quota>,
}

/// Whose quota, and whose share of the cores, a request counts against.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Local,
    Client(Arc<str>),
    Subject(Arc<str>),
    /// Whoever knows the `webhook_secret` of the site with this namespace.
    Webhook(Arc<str>),
    /// An IPv4 address or the start of an IPv6 /64.
    Address(IpAddr),
}

/// Which sites and resources a caller may see. Callers in the same groups have the same audience.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Audience {
    Everything,
    Groups(Arc<[String]>),
}

impl Caller {
    fn new(identity: Identity, audience: Audience) -> Self {
        Self { audience, expires: None, identity, has_session: false, name: None, quota: None }
    }

    /// The one user of stdio, who can read the config anyway.
    pub fn local() -> Self {
        Self::new(Identity::Local, Audience::Everything)
    }

    /// A forge that has shown a site's `webhook_secret`. That lets it ask for a refresh, and read nothing.
    pub fn webhook(namespace: &str) -> Self {
        Self::new(Identity::Webhook(namespace.into()), Audience::Groups(Arc::default()))
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.identity, Identity::Address(_))
    }

    /// What a page calls them. `None` for those who have not signed in.
    pub fn name(&self) -> Option<&str> {
        match &self.identity {
            Identity::Client(id) | Identity::Subject(id) => Some(self.name.as_ref().unwrap_or(id)),
            Identity::Local | Identity::Webhook(_) | Identity::Address(_) => None,
        }
    }

    pub(super) fn anonymous(address: IpAddr, quota: Option<Quota>) -> Self {
        Self { quota, ..Self::new(Identity::at(address), Audience::Groups(Arc::default())) }
    }

    pub(super) fn client(client: &Client) -> Self {
        let (identity, groups) = (Identity::Client(client.name.clone()), client.groups.clone());
        Self { quota: Some(client.quota), ..Self::new(identity, Audience::Groups(groups)) }
    }

    /// Someone whom the OAuth issuer vouches for.
    pub(super) fn member(subject: &str, name: Option<String>, groups: Vec<String>) -> Self {
        let caller = Self::new(Identity::Subject(subject.into()), Audience::Groups(groups.into()));
        Self { name: name.map(Into::into), ..caller }
    }
}

impl Identity {
    /// One IPv6 subscriber holds a whole /64.
    pub(super) fn at(address: IpAddr) -> Self {
        Self::Address(match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & (u128::MAX << 64)).into()),
        })
    }
}

impl Audience {
    pub fn sees(&self, allow: &Allow) -> bool {
        match self {
            Self::Everything => true,
            Self::Groups(groups) => allow.admits(groups),
        }
    }

    /// Whether a caller who was given this audience under `before` is sure to be given it under `after`.
    pub fn outlasts(&self, before: &Arc<Config>, after: &Arc<Config>) -> bool {
        Arc::ptr_eq(before, after)
            || *self == Self::Everything
            || (before.auth == after.auth && before.http == after.http && before.ca_roots == after.ca_roots)
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.identity {
            Identity::Local => f.write_str("local"),
            Identity::Client(name) => write!(f, "client:{name}"),
            Identity::Webhook(site) => write!(f, "webhook:{site}"),
            Identity::Subject(subject) => write!(f, "subject:{}", one_line(subject, 255)),
            Identity::Address(IpAddr::V4(address)) => write!(f, "address:{address}"),
            Identity::Address(IpAddr::V6(network)) => write!(f, "address:{network}/64"),
        }
    }
}
