//! The three tools that PDC defines for a site.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use super::arguments::Arguments;
use super::output::{Output, ToolResult};
use crate::catalog::{PostRef, ServedSite, SiteResources, View, post_uri};
use crate::limits;
use crate::markdown::piece;
use crate::search::Filter;
use crate::server::resources::ENCRYPTED_LABEL;

const MOST_POSTS: usize = 100;

pub async fn call(view: &View<'_>, site: &Arc<ServedSite>, tool: &str, arguments: &Arguments) -> ToolResult {
    site.resources_or_note()?;
    if tool == "get_post" {
        return get_post(site, arguments).await;
    }
    // The other two read every post's listing.
    let site = site.clone();
    if tool == "search_posts" {
        let (needle, labels) = (arguments.needle()?, arguments.labels()?);
        return Box::pin(view.compute(move || search_posts(&site, &needle, &labels))).await?;
    }
    Box::pin(view.compute(move || site.resources_or_note().map(list_categories))).await?
}

async fn get_post(site: &Arc<ServedSite>, arguments: &Arguments) -> ToolResult {
    let found = site.find_post(&arguments.required("slug")?, false)?;
    let body = found.read().await?;
    let Some((text, offset)) =
        piece(body.text(), 0, limits::PIECE_CHARS).and_then(|piece| Some((piece.text, piece.next_offset?)))
    else {
        return Ok(Output::Body(body));
    };
    let (id, uri) = (serde_json::Value::from(found.id()), post_uri(site.namespace(), &found.post.slug));
    Ok(Output::Text(format!(
        "{text}\n\n[Cut here. For the rest call fetch with {{\"id\": {id}, \"offset\": {offset}}}, or read the resource {uri}]"
    )))
}

fn search_posts(site: &Arc<ServedSite>, needle: &str, labels: &Filter) -> ToolResult {
    let resources = site.resources_or_note()?;
    let posts: Vec<_> = resources.posts_mentioning(needle).filter(|post| labels.admits(post)).collect();
    let count = posts.len();
    let mut text = if resources.is_chinese {
        format!("找到 {count} 篇文章：\n")
    } else {
        format!("Found {count} posts:\n")
    };
    for post in posts.into_iter().take(MOST_POSTS) {
        let _ = write!(text, "\n- **{}** (`{}`)\n", post.title, post.slug);
        let label = if post.encrypted { ENCRYPTED_LABEL } else { "" };
        let lines = [format!("{label} {}", post.description), PostRef { site, post }.url()];
        lines
            .iter()
            .map(|line| line.trim())
            .filter(|line| !line.is_empty())
            .for_each(|line| text.extend(["  ", line, "\n"]));
    }
    text.pop();
    if count > MOST_POSTS {
        let _ = write!(text, "\n\nThese are the newest {MOST_POSTS}. Narrow the query to see others.");
    }
    Ok(Output::Text(text))
}

fn list_categories(resources: &SiteResources) -> Output {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for category in resources.posts().iter().flat_map(|post| &post.categories) {
        *counts.entry(category).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
    let total = counts.len();
    let heading = if resources.is_chinese {
        format!("共 {total} 个分类：\n")
    } else {
        format!("Found {total} categories:\n")
    };
    let lines: String = counts.iter().map(|(name, count)| format!("\n- {name} ({count})")).collect();
    Output::Text(format!("{heading}{lines}").trim_end().to_owned())
}
