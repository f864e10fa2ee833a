//! Reads what a client sends, borrowing from its bytes.

use std::borrow::Cow;

use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Code, RpcError};
use crate::limits;

macro_rules! methods {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Method { $($variant,)* Other }

        impl Method {
            pub const ALL: &[Self] = &[$(Self::$variant,)* Self::Other];

            fn named(name: &str) -> Self {
                match name { $($name => Self::$variant,)* _ => Self::Other }
            }

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Other => "other" }
            }
        }
    };
}

methods! {
    Initialize "initialize",
    Ping "ping",
    Discover "server/discover",
    ListTools "tools/list",
    CallTool "tools/call",
    ListPrompts "prompts/list",
    GetPrompt "prompts/get",
    ListResources "resources/list",
    ListTemplates "resources/templates/list",
    ReadResource "resources/read",
    Subscribe "resources/subscribe",
    Unsubscribe "resources/unsubscribe",
    Complete "completion/complete",
    Listen "subscriptions/listen",
    Cancelled "notifications/cancelled",
}

/// A string or an integer, as the client spelled it.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(transparent)]
pub struct RequestId<'a>(pub &'a RawValue);

impl<'a> RequestId<'a> {
    pub fn new(raw: &'a RawValue) -> Option<Self> {
        let text = raw.get();
        (text.starts_with('"') || text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()))
            .then_some(Self(raw))
    }

    /// Equal for equal ids, however a string was escaped.
    pub fn key(self) -> String {
        text(self.0).map_or_else(|| self.0.get().to_owned(), |text| format!("\"{text}"))
    }
}

pub enum Incoming<'a> {
    One(Message<'a>),
    Batch(Vec<Message<'a>>),
}

pub enum Message<'a> {
    /// Or a notification, which has no id.
    Request(Request<'a>),
    /// The gateway asks nothing, so it has no use for these.
    Response,
    Invalid(Option<RequestId<'a>>, RpcError),
}

pub struct Request<'a> {
    pub id: Option<RequestId<'a>>,
    pub method: Method,
    pub method_name: Cow<'a, str>,
    raw_params: Option<&'a RawValue>,
    /// What most methods need, read in one pass.
    pub common: Common<'a>,
}

#[derive(Default, Deserialize)]
pub struct Common<'a> {
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    uri: Option<&'a RawValue>,
    pub arguments: Option<&'a RawValue>,
    cursor: Option<&'a RawValue>,
    #[serde(skip)]
    pub(super) parsed_meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
pub(super) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<&'a RawValue>,
    traceparent: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_null")]
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_null")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Reads a JSON object. Serde alone would also fill a struct from an array.
fn object<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    if !raw.get().starts_with('{') {
        return Err("it must be an object".into());
    }
    serde_json::from_str(raw.get()).map_err(|error| error.to_string())
}

pub(super) fn text(raw: &RawValue) -> Option<Cow<'_, str>> {
    let inner = raw.get().strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') {
        serde_json::from_str(raw.get()).ok().map(Cow::Owned)
    } else {
        Some(inner.into())
    }
}

impl<'a> Incoming<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        let invalid = |error| Self::One(Message::Invalid(None, error));
        // PowerShell puts a byte-order mark before what it pipes.
        let text = match std::str::from_utf8(bytes) {
            Ok(text) => text.trim_start_matches('\u{feff}').trim_ascii(),
            Err(error) => return invalid(not_json(error)),
        };
        if !text.starts_with('[') {
            return Self::One(Message::parse(text));
        }
        match serde_json::from_str(text) {
            Ok(FirstMembers(members)) if members.is_empty() => {
                invalid(RpcError::invalid_request("The batch is empty."))
            }
            Ok(FirstMembers(members)) if members.len() > limits::BATCH_MEMBERS => {
                let limit = limits::BATCH_MEMBERS;
                invalid(RpcError::invalid_request(format!(
                    "The batch is longer than the limit of {limit} messages."
                )))
            }
            Ok(FirstMembers(members)) => {
                Self::Batch(members.into_iter().map(|raw| Message::parse(raw.get())).collect())
            }
            Err(error) => invalid(not_json(error)),
        }
    }
}

fn not_json(error: impl std::fmt::Display) -> RpcError {
    RpcError::new(Code::Parse, format!("This is not valid JSON: {error}"))
}

/// One more than a batch may hold, at most.
struct FirstMembers<'a>(Vec<&'a RawValue>);

impl<'de> Deserialize<'de> for FirstMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for FirstMembers<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a batch")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_element()? {
            if self.0.len() <= limits::BATCH_MEMBERS {
                self.0.push(member);
            }
        }
        Ok(self)
    }
}

impl<'a> Message<'a> {
    fn parse(json: &'a str) -> Self {
        let envelope =
            json.starts_with('{').then(|| serde_json::from_str::<Envelope<'_>>(json).ok()).flatten();
        let Some(envelope) = envelope else {
            let not_a_message =
                |_| RpcError::invalid_request("A message must be a JSON object with each key once.");
            return Self::Invalid(
                None,
                serde_json::from_str::<IgnoredAny>(json).map_or_else(not_json, not_a_message),
            );
        };
        if envelope.method.is_none() && (envelope.result.is_some() || envelope.error.is_some()) {
            return Self::Response;
        }
        let id = envelope.id.and_then(RequestId::new);
        let invalid = |message| Self::Invalid(id, RpcError::invalid_request(message));
        if envelope.id.is_some() && id.is_none() {
            return invalid("`id` must be a string or an integer.");
        }
        if envelope.jsonrpc.and_then(text).as_deref() != Some("2.0") {
            return invalid("`jsonrpc` must be \"2.0\".");
        }
        let Some(method_name) = envelope.method.and_then(text) else {
            return invalid("`method` must be a string.");
        };
        let raw_params = envelope.params.filter(|params| params.get() != "[]");
        let mut common = match raw_params.map(object::<Common<'_>>).transpose() {
            Ok(common) => common.unwrap_or_default(),
            Err(_) if id.is_none() => Common::default(),
            Err(problem) => {
                return Self::Invalid(id, RpcError::invalid_params(format!("Bad `params`: {problem}")));
            }
        };
        common.parsed_meta = common.meta.and_then(|meta| object(meta).ok()).unwrap_or_default();
        Self::Request(Request { id, method: Method::named(&method_name), method_name, raw_params, common })
    }
}

impl<'a> Request<'a> {
    pub fn params<T: Deserialize<'a>>(&self) -> Result<T, RpcError> {
        let parsed = self
            .raw_params
            .map_or_else(|| serde_json::from_str("{}").map_err(|error| error.to_string()), object);
        parsed.map_err(|problem| RpcError::invalid_params(format!("Bad `params`: {problem}")))
    }

    /// The tool, prompt or resource that the request is about.
    pub fn subject(&self) -> Option<Cow<'a, str>> {
        match self.method {
            Method::CallTool | Method::GetPrompt => text(self.common.name?),
            Method::ReadResource | Method::Subscribe | Method::Unsubscribe => text(self.common.uri?),
            _ => None,
        }
    }

    pub fn arguments<T: serde::de::DeserializeOwned + Default>(&self) -> Result<T, RpcError> {
        let given = self.common.arguments.map_or_else(|| Ok(T::default()), object);
        given.map_err(|problem| RpcError::invalid_params(format!("Bad `arguments`: {problem}")))
    }

    pub fn required_subject(&self) -> Result<Cow<'a, str>, RpcError> {
        let key = if matches!(self.method, Method::CallTool | Method::GetPrompt) { "name" } else { "uri" };
        self.subject().ok_or_else(|| RpcError::invalid_params(format!("`params.{key}` must be a string.")))
    }

    pub fn cursor(&self) -> Result<Option<Cow<'a, str>>, RpcError> {
        let cursor = self
            .common
            .cursor
            .map(|raw| text(raw).ok_or_else(|| RpcError::invalid_params("`cursor` must be a string.")));
        Ok(cursor.transpose()?.filter(|cursor| !cursor.is_empty()))
    }

    pub fn traceparent(&self) -> Option<Cow<'a, str>> {
        text(self.common.parsed_meta.traceparent?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn code_of(text: &str) -> Option<Code> {
        match Incoming::parse(text.as_bytes()) {
            Incoming::One(Message::Invalid(_, error)) => Some(error.code),
            _ => None,
        }
    }

    #[test]
    fn each_fault_has_its_code() {
        for garbage in ["", "{", "[1,", "{\"a\":1} x", "{\"id\":1,\"id\":2"] {
            assert_eq!(code_of(garbage), Some(Code::Parse), "{garbage}");
        }
        let with_id = |id| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
        let shapes =
            ["1", "[]", "{}", r#"{"id":1,"method":"ping"}"#, r#"{"jsonrpc":"2.0","id":1,"method":2}"#];
        for wrong in ["null", "1.5", "{}", "true"].map(with_id).iter().map(String::as_str).chain(shapes) {
            assert_eq!(code_of(wrong), Some(Code::InvalidRequest), "{wrong}");
        }
        assert_eq!(
            code_of(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["x"]}"#),
            Some(Code::InvalidParams)
        );
        assert_eq!(code_of(&format!("\u{feff} {}\r\n", with_id("-7"))), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_damage_makes_it_panic(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..4)) {
            let mut bytes = br#"[{"jsonrpc":"2.0","id":"\u00e9","method":"tools/call","params":{"name":"a\n","cursor":"","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}]"#.to_vec();
            for (at, byte) in edits {
                *at.get_mut(&mut bytes) = byte;
            }
            if let Incoming::Batch(messages) = Incoming::parse(&bytes) {
                prop_assert!(!messages.is_empty());
                for message in messages {
                    if let Message::Request(request) = message {
                        let _ = (request.subject(), request.cursor(), request.era(None), request.id.map(RequestId::key));
                    }
                }
            }
        }
    }
}
