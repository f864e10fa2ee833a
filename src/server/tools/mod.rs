//! Listing tools and routing a call to the hub's or a site's.

mod arguments;
mod definitions;
mod hub;
mod site;

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

pub use definitions::listed;
pub use hub::{SearchResults, SiteSummary};

use super::Outcome;
use super::call::{Answer, Call, split_name};
use super::paging::invalid_cursor;
use crate::content::Body;
use crate::mcp::RpcError;
use crate::mcp::types::{CallToolResult, List, ListResult, TextContent};
use crate::site::SITE_TOOLS;
use crate::text::one_line;
use arguments::Arguments;

enum Output {
    Text(String),
    /// A whole post, already escaped.
    Body(Arc<Body>),
    /// Sent as text and as `structuredContent`, since some clients read only one of the two.
    Json(Box<RawValue>),
}

impl Output {
    fn json(value: &impl Serialize) -> ToolResult {
        to_raw_value(value).map(Self::Json).map_err(|error| error.to_string())
    }
}

/// The error is a mistake that the model can mend, or a site's failure.
type ToolResult = Result<Output, String>;

pub async fn list(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    if call.request.cursor()?.is_some() {
        return Err(invalid_cursor());
    }
    call.view.wait_for_directories().await;
    let tools = listed(&call.view);
    Ok(call.answer_cacheable(&ListResult { list: List::Tools(tools), next_cursor: None }, tools.get().len()))
}

pub async fn call(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    let name = &*call.request.required_subject()?;
    let arguments = &Arguments::parse(call.request.common.arguments)?;
    let view = &mut call.view;
    let result = match name {
        "search" => Box::pin(hub::search(view, arguments)).await,
        "fetch" => Box::pin(hub::fetch(view, arguments)).await,
        "outline" => Box::pin(hub::outline(view, arguments)).await,
        "recent_posts" => Box::pin(hub::recent_posts(view, arguments)).await,
        "list_sites" => Box::pin(hub::list_sites(view, arguments)).await,
        _ => {
            let unknown = || RpcError::invalid_params(format!("Unknown tool: {}", one_line(name, 200)));
            let (namespace, tool) = split_name(view, name).ok_or_else(unknown)?;
            let tool = SITE_TOOLS.into_iter().find(|known| *known == tool).ok_or_else(unknown)?;
            let namespace = namespace.to_owned();
            view.wait_for_site(&namespace).await;
            site::call(view, view.site(&namespace).ok_or_else(unknown)?, tool, arguments).await
        }
    };
    Ok(match &result {
        Ok(Output::Text(text)) => answer(call, text, None, text.len(), false),
        Ok(Output::Body(body)) => answer(call, body.json(), None, body.json().get().len(), false),
        Ok(Output::Json(json)) => answer(call, json.get(), Some(json), json.get().len() * 9 / 4, false),
        Err(problem) => Answer { outcome: Outcome::ToolError, ..answer(call, problem, None, 0, true) },
    })
}

fn answer(
    call: &Call<'_>,
    text: impl Serialize,
    structured_content: Option<&RawValue>,
    size_hint: usize,
    is_error: bool,
) -> Answer {
    call.answer_sized(
        &CallToolResult { content: [TextContent { text }], structured_content, is_error },
        None,
        size_hint,
    )
}
