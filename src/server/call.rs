//! What a handler gets, and how it answers.

use std::time::Duration;

use serde::Serialize;

use super::{Exchange, Outcome, Server, Subscription};
use crate::catalog::{ServedSite, View};
use crate::mcp::{self, Caching, Era, Request, RequestId, Stamp};
use crate::site::Namespace;

pub struct Call<'a> {
    pub server: &'a Server,
    pub exchange: &'a Exchange<'a>,
    pub request: &'a Request<'a>,
    pub id: RequestId<'a>,
    pub era: Era,
    pub view: View<'a>,
}

pub struct Answer {
    pub bytes: Vec<u8>,
    pub outcome: Outcome,
    pub subscription: Option<Box<Subscription>>,
}

impl From<Vec<u8>> for Answer {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, outcome: Outcome::Ok, subscription: None }
    }
}

impl Call<'_> {
    pub fn answer(&self, result: &impl Serialize) -> Answer {
        self.answer_sized(result, None, 0)
    }

    /// An answer that clients may keep for as long as the sites' copies last.
    pub fn answer_cacheable(&self, result: &impl Serialize, size_hint: usize) -> Answer {
        self.answer_sized(result, (self.era == Era::Stateless).then(|| self.view.ttl()), size_hint)
    }

    pub fn answer_sized(&self, result: &impl Serialize, ttl: Option<Duration>, size_hint: usize) -> Answer {
        let caching = |ttl: Duration| Caching {
            ttl_ms: u64::try_from(ttl.as_millis()).unwrap_or(u64::MAX),
            cache_scope: if self.view.depends_on_caller() { "private" } else { "public" },
        };
        let stamp = (self.era == Era::Stateless).then(|| Stamp::new(ttl.map(caching), None));
        mcp::result_response(self.id, result, stamp, size_hint).into()
    }
}

/// A tool's or prompt's name as this endpoint lists it.
pub fn listed_name(view: &View<'_>, site: &ServedSite, name: &str) -> String {
    if view.is_narrowed() { name.to_owned() } else { site.namespace().prefix(name) }
}

/// Splits a tool's or prompt's name into the namespace that it is meant for, and the rest.
pub fn split_name<'a>(view: &'a View<'_>, name: &'a str) -> Option<(&'a str, &'a str)> {
    let unprefixed = || Some((view.sole_site()?.namespace().as_str(), name));
    let prefixed = Namespace::split(name);
    prefixed
        .filter(|(namespace, _)| view.site(namespace).is_some() || view.awaits_directory())
        .or_else(unprefixed)
        .or(prefixed)
}
