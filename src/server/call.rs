//! What a handler gets, and how it answers.

use std::time::Duration;

use serde::Serialize;

use super::{Exchange, Outcome, Server, Subscription};
use crate::catalog::{Need, View};
use crate::mcp::types::{List, ListResult};
use crate::mcp::{self, Caching, Era, Request, RequestId, Stamp};

/// One request that has been charged and checked, with the view that it is answered from.
pub struct Call<'a> {
    pub server: &'a Server,
    pub exchange: &'a Exchange<'a>,
    pub request: &'a Request<'a>,
    pub id: RequestId<'a>,
    pub era: Era,
    pub view: View<'a>,
}

/// A handler's result, already serialised, and the subscription that it opens, if any.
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
    /// This call, once its view has waited for `need`.
    pub async fn ready(&mut self, need: Need<'_>) -> &Self {
        self.view.ready(need).await;
        self
    }

    pub fn answer_list(&self, list: List<'_>, next_cursor: Option<String>) -> Answer {
        self.answer_cacheable(&ListResult { list, next_cursor }, 0)
    }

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
