//! The results of tools.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::content::Body;

/// What a tool returns.
pub enum Output {
    Text(String),
    /// A whole post, already escaped.
    Body(Arc<Body>),
    /// Sent as text and as `structuredContent`, since some clients read only one of the two.
    Json(Box<RawValue>),
}

impl Output {
    pub fn json(value: &impl Serialize) -> ToolResult {
        to_raw_value(value).map(Self::Json).map_err(|error| error.to_string())
    }
}

/// The error is a mistake that the model can mend, or a site's failure.
pub type ToolResult = Result<Output, String>;
