//! Completes `{slug}` in post templates.

use serde::Deserialize;

use super::call::{Answer, Call};
use super::prompts;
use crate::catalog::split_uri;
use crate::mcp::RpcError;
use crate::mcp::types::{CompleteResult, Completion};
use crate::text::one_line;

const MAX_VALUES: usize = 100;

#[derive(Deserialize)]
struct Params {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: Argument,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Template { uri: String },
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    #[serde(default)]
    value: String,
}

pub async fn complete(call: &mut Call<'_>) -> Result<Answer, RpcError> {
    let Params { reference, argument } = call.request.params()?;
    let mut values = Vec::new();
    match reference {
        Reference::Prompt { name } => {
            prompts::wait_for(&mut call.view, &name).await;
            prompts::find(&call.view, &name)?;
        }
        Reference::Template { uri } => {
            call.view.wait_for_owner(&uri).await;
            let template = split_uri(&uri).and_then(|(namespace, path)| {
                let surface = call.view.member(namespace)?.surface()?;
                Some((surface, surface.completes_slugs(path)?))
            });
            let unknown =
                || RpcError::invalid_params(format!("Unknown resource template: {}", one_line(&uri, 300)));
            let (surface, completes_slugs) = template.ok_or_else(unknown)?;
            if completes_slugs && argument.name == "slug" {
                let typed = argument.value.to_lowercase();
                let slugs = surface.posts().iter().map(|post| post.slug.as_str());
                let mut matches: Vec<_> =
                    slugs.filter_map(|slug| Some((slug.to_lowercase().find(&typed)? > 0, slug))).collect();
                // Slugs that start with what was typed come first.
                matches.sort_by_key(|&(is_inside, _)| is_inside);
                values = matches.into_iter().map(|(_, slug)| slug).collect();
            }
        }
    }
    let total = values.len();
    values.truncate(MAX_VALUES);
    Ok(call
        .answer(&CompleteResult { completion: Completion { values, total, has_more: total > MAX_VALUES } }))
}
