//! Completes `{slug}` in post templates.

use serde::Deserialize;

use super::call::{Answer, Call};
use super::prompts;
use crate::catalog::{Need, ServedSite, split_uri};
use crate::mcp::types::{CompleteResult, Completion};
use crate::mcp::{Code, RpcError};
use crate::site::Slug;
use crate::text::one_line;

const MAX_VALUES: usize = 100;

#[derive(Deserialize)]
pub struct Params {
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

impl Params {
    pub fn need(&self) -> Need<'_> {
        match &self.reference {
            Reference::Prompt { name } => Need::Prompt(name),
            Reference::Template { uri } => Need::Owner(uri),
        }
    }
}

pub async fn complete(call: &Call<'_>, Params { reference, argument }: Params) -> Result<Answer, RpcError> {
    let (mut slugs, mut total) = (Vec::new(), 0);
    match reference {
        Reference::Prompt { name } => {
            prompts::find(&call.view, &name)?;
        }
        Reference::Template { uri } => {
            let template = split_uri(&uri).and_then(|(namespace, path)| {
                let site = call.view.site(namespace)?;
                Some((site.clone(), site.resources()?.completes_slugs(path)?))
            });
            let unknown =
                || RpcError::invalid_params(format!("Unknown resource template: {}", one_line(&uri, 300)));
            let (site, completes_slugs) = template.ok_or_else(unknown)?;
            if completes_slugs && argument.name == "slug" {
                let found = call.view.compute(move || matching_slugs(&site, &argument.value)).await;
                (slugs, total) = found.map_err(|problem| RpcError::new(Code::Internal, problem))?;
            }
        }
    }
    let values = slugs.iter().map(Slug::as_str).collect();
    Ok(call
        .answer(&CompleteResult { completion: Completion { values, total, has_more: total > MAX_VALUES } }))
}

/// The first few, and how many there are. Slugs that start with what was typed come first.
fn matching_slugs(site: &ServedSite, typed: &str) -> (Vec<Slug>, usize) {
    let typed = typed.to_lowercase();
    let slugs = site.resources().into_iter().flat_map(|resources| resources.posts()).map(|post| &post.slug);
    let mut matches: Vec<_> =
        slugs.filter_map(|slug| Some((slug.as_str().to_lowercase().find(&typed)? > 0, slug))).collect();
    matches.sort_by_key(|&(is_inside, _)| is_inside);
    (matches.iter().take(MAX_VALUES).map(|&(_, slug)| slug.clone()).collect(), matches.len())
}
