//! Wraps results, errors and notifications in their envelopes.

use serde::Serialize;

use super::types::{Implementation, SubscriptionFilter};
use super::{RequestId, RpcError};

const JSONRPC: &str = "2.0";
/// Room for an envelope around a body of known size.
const ENVELOPE_BYTES: usize = 1024;

/// What 2026-07-28 adds to every result.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stamp<'a> {
    result_type: &'static str,
    #[serde(flatten)]
    caching: Option<Caching>,
    #[serde(rename = "_meta")]
    meta: Meta<'a>,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Caching {
    pub ttl_ms: u64,
    pub cache_scope: &'static str,
}

#[derive(Serialize)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/serverInfo", skip_serializing_if = "Option::is_none")]
    server: Option<Implementation<'a>>,
    #[serde(rename = "io.modelcontextprotocol/subscriptionId", skip_serializing_if = "Option::is_none")]
    subscription: Option<RequestId<'a>>,
}

impl<'a> Stamp<'a> {
    pub fn new(caching: Option<Caching>, subscription: Option<RequestId<'a>>) -> Self {
        Self {
            result_type: "complete",
            caching,
            meta: Meta { server: Some(Implementation::OURS), subscription },
        }
    }
}

/// `size_hint` is the length of the prepared JSON in `result`.
pub fn result_response(
    id: RequestId<'_>,
    result: &impl Serialize,
    stamp: Option<Stamp<'_>>,
    size_hint: usize,
) -> Vec<u8> {
    #[derive(Serialize)]
    struct Response<'a, T> {
        jsonrpc: &'static str,
        id: RequestId<'a>,
        result: Stamped<'a, T>,
    }
    #[derive(Serialize)]
    struct Stamped<'a, T> {
        #[serde(flatten)]
        result: T,
        #[serde(flatten)]
        stamp: Option<Stamp<'a>>,
    }
    to_bytes(&Response { jsonrpc: JSONRPC, id, result: Stamped { result, stamp } }, size_hint)
}

pub fn error_response(id: Option<RequestId<'_>>, error: &RpcError) -> Vec<u8> {
    #[derive(Serialize)]
    struct Response<'a> {
        jsonrpc: &'static str,
        id: Option<RequestId<'a>>,
        error: &'a RpcError,
    }
    to_bytes(&Response { jsonrpc: JSONRPC, id, error }, 0)
}

/// For a request that was turned away unread, and so has no id, not even a null one.
pub fn refusal(error: &RpcError) -> Vec<u8> {
    #[derive(Serialize)]
    struct Response<'a> {
        jsonrpc: &'static str,
        error: &'a RpcError,
    }
    to_bytes(&Response { jsonrpc: JSONRPC, error }, 0)
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Notice<'a> {
    ToolsChanged {},
    PromptsChanged {},
    ResourcesChanged {},
    ResourceUpdated { uri: &'a str },
    Acknowledged { notifications: &'a SubscriptionFilter },
    Cancelled { request_id: RequestId<'a>, reason: &'static str },
}

impl Notice<'_> {
    fn method(&self) -> &'static str {
        match self {
            Self::ToolsChanged {} => "notifications/tools/list_changed",
            Self::PromptsChanged {} => "notifications/prompts/list_changed",
            Self::ResourcesChanged {} => "notifications/resources/list_changed",
            Self::ResourceUpdated { .. } => "notifications/resources/updated",
            Self::Acknowledged { .. } => "notifications/subscriptions/acknowledged",
            Self::Cancelled { .. } => "notifications/cancelled",
        }
    }
}

pub fn notification(notice: &Notice<'_>, subscription: Option<RequestId<'_>>) -> Vec<u8> {
    #[derive(Serialize)]
    struct Notification<'a> {
        jsonrpc: &'static str,
        method: &'static str,
        params: Params<'a>,
    }
    #[derive(Serialize)]
    struct Params<'a> {
        #[serde(flatten)]
        notice: &'a Notice<'a>,
        #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
        meta: Option<Meta<'a>>,
    }
    let meta = subscription.map(|id| Meta { server: None, subscription: Some(id) });
    to_bytes(&Notification { jsonrpc: JSONRPC, method: notice.method(), params: Params { notice, meta } }, 0)
}

fn to_bytes(message: &impl Serialize, size_hint: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_hint + ENVELOPE_BYTES);
    // Writing our own types to memory cannot fail.
    let _ = serde_json::to_writer(&mut bytes, message);
    bytes
}
