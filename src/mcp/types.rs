//! The results that the gateway gives, named as in the specification.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Serialize)]
pub struct Empty {}

#[derive(Clone, Copy, Serialize)]
pub struct Implementation<'a> {
    pub name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<&'a str>,
    pub version: &'static str,
}

impl Implementation<'_> {
    pub const OURS: Self =
        Self { name: env!("CARGO_PKG_NAME"), title: None, version: env!("CARGO_PKG_VERSION") };
}

#[derive(Serialize)]
pub struct ServerCapabilities {
    pub tools: Capability,
    pub prompts: Capability,
    pub resources: Capability,
    pub completions: Empty,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capability {
    pub list_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscribe: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeResult<'a> {
    pub protocol_version: &'static str,
    pub capabilities: ServerCapabilities,
    pub server_info: Implementation<'a>,
    pub instructions: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DiscoverResult {
    pub supported_versions: [&'static str; 5],
    pub capabilities: ServerCapabilities,
    pub instructions: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum List<'a> {
    Tools(&'a RawValue),
    Prompts(Vec<Prompt<'a>>),
    Resources(Vec<Resource<'a>>),
    ResourceTemplates(Vec<Resource<'a>>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListResult<'a> {
    #[serde(flatten)]
    pub list: List<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub input_schema: InputSchema,
    pub annotations: ToolAnnotations,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "object")]
pub struct InputSchema {
    #[serde(serialize_with = "in_order")]
    pub properties: &'static [Property],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<&'static str>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Property {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(skip)]
    pub is_required: bool,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub description: &'static str,
}

fn in_order<S: serde::Serializer>(properties: &[Property], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(properties.iter().map(|property| (property.name, property)))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolAnnotations {
    pub read_only_hint: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallToolResult<'a, T> {
    pub content: [TextContent<T>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<&'a RawValue>,
    pub is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
pub struct TextContent<T> {
    pub text: T,
}

#[derive(Serialize)]
pub struct Prompt<'a> {
    pub name: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub title: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub description: &'a str,
    pub arguments: &'a [crate::site::PromptArgument],
}

#[derive(Serialize)]
pub struct GetPromptResult<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    pub description: &'a str,
    pub messages: [UserMessage; 1],
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "user")]
pub struct UserMessage {
    pub content: TextContent<String>,
}

/// Or a resource template.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource<'a> {
    #[serde(flatten)]
    pub address: Address,
    pub name: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub title: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub description: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Annotations>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Address {
    Uri(String),
    UriTemplate(String),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Annotations {
    pub last_modified: Timestamp,
}

#[derive(Serialize)]
pub struct ReadResourceResult<'a> {
    pub contents: [ResourceContents<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceContents<'a> {
    pub uri: &'a str,
    pub mime_type: &'a str,
    /// JSON strings; one of the two is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<&'a RawValue>,
}

#[derive(Serialize)]
pub struct CompleteResult<'a> {
    pub completion: Completion<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Completion<'a> {
    pub values: Vec<&'a str>,
    pub total: usize,
    pub has_more: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionFilter {
    #[serde(skip_serializing_if = "is_off")]
    pub tools_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "is_off")]
    pub prompts_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "is_off")]
    pub resources_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_subscriptions: Option<Vec<String>>,
}

fn is_off(wish: &Option<bool>) -> bool {
    *wish != Some(true)
}
