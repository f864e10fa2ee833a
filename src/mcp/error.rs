//! JSON-RPC errors.

use std::time::Duration;

use serde::Serialize;

use super::SUPPORTED;
use crate::text::one_line;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    /// Before 2026-07-28.
    ResourceNotFound = -32002,
    HeaderMismatch = -32020,
    UnsupportedVersion = -32022,
    OverQuota = 429,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct RpcError {
    #[serde(serialize_with = "as_number")]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Data>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Data {
    Resource { uri: String },
    Version { requested: String, supported: [&'static str; 5] },
    Quota { retry_after_ms: u64 },
}

fn as_number<S: serde::Serializer>(code: &Code, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_i32(*code as i32)
}

impl RpcError {
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        Self { code, message: one_line(message.as_ref(), 2_000), data: None }
    }

    pub fn invalid_request(message: impl AsRef<str>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub fn invalid_params(message: impl AsRef<str>) -> Self {
        Self::new(Code::InvalidParams, message)
    }

    pub fn too_large() -> Self {
        let limit = crate::limits::REQUEST_BYTES / crate::limits::MIB;
        Self::invalid_request(format!("The request is larger than the limit of {limit} MiB."))
    }

    pub fn with_uri(self, uri: &str) -> Self {
        Self { data: Some(Box::new(Data::Resource { uri: uri.to_owned() })), ..self }
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let data = Data::Version { requested: one_line(requested, 100), supported: SUPPORTED };
        Self {
            data: Some(Box::new(data)),
            ..Self::new(Code::UnsupportedVersion, "Unsupported protocol version")
        }
    }

    pub fn over_quota(what: &str, retry_after: Duration) -> Self {
        let retry_after_ms =
            u64::try_from(retry_after.as_micros().div_ceil(1_000)).unwrap_or(u64::MAX).max(1);
        let message = format!("{what}; try again in {} s.", retry_after_ms.div_ceil(1_000));
        Self { data: Some(Box::new(Data::Quota { retry_after_ms })), ..Self::new(Code::OverQuota, message) }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self.data.as_deref()? {
            Data::Quota { retry_after_ms } => Some(Duration::from_millis(*retry_after_ms)),
            _ => None,
        }
    }
}
