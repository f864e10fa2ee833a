//! The tools that show how a site hangs together.

use std::sync::Arc;

use serde::Serialize;

use super::arguments::Arguments;
use super::output::{Output, ToolResult};
use crate::catalog::{Node, PostRef, ServedSite, View};
use crate::text::one_line;

const DEFAULT_ENTRIES: usize = 100;
const MAX_ENTRIES: usize = 500;

pub async fn browse(view: &View<'_>, namespace: &str, arguments: &Arguments) -> ToolResult {
    #[derive(Serialize)]
    struct Level<'a> {
        site: &'a str,
        path: &'a str,
        total: usize,
        entries: Vec<Item<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        notes: Option<[String; 1]>,
    }
    #[derive(Serialize)]
    struct Item<'a> {
        path: &'a str,
        title: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        url: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        posts: Option<usize>,
    }
    fn item<'a>(site: &Arc<ServedSite>, node: &'a Node) -> Item<'a> {
        let (id, url) = node
            .post
            .as_ref()
            .map(|post| PostRef { site, post })
            .map(|found| (found.id(), found.url()))
            .unzip();
        Item {
            path: &node.path,
            title: &node.title,
            id,
            url,
            posts: Some(node.post_count()).filter(|&count| count > 0),
        }
    }
    let (limit, offset) =
        (arguments.size("limit", DEFAULT_ENTRIES, MAX_ENTRIES)?, arguments.count("offset")?);
    let path = arguments.text("path")?.unwrap_or_default().into_owned();
    let unknown = format!(
        "Site `{namespace}` has nothing at `{}`. Omit `path` to start at its top.",
        one_line(&path, 200)
    );
    let site = view.site(namespace).ok_or_else(|| view.no_such_site(namespace))?;
    let owned = site.clone();
    let node = view
        .compute(move || owned.resources_or_note().map(|resources| resources.contents_at(&path)))
        .await??;
    let node = node.ok_or(unknown)?;
    Output::json(&Level {
        site: namespace,
        path: &node.path,
        total: node.children.len(),
        entries: node
            .children
            .iter()
            .skip(offset.unwrap_or(0))
            .take(limit)
            .map(|node| item(site, node))
            .collect(),
        notes: site.note().map(|note| [note]),
    })
}

pub async fn links(view: &View<'_>, id: &str) -> ToolResult {
    #[derive(Serialize)]
    struct Linked<'a> {
        id: String,
        links: Vec<Named<'a>>,
        backlinks: Vec<Named<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
    }
    #[derive(Serialize)]
    struct Named<'a> {
        id: String,
        title: &'a str,
    }
    fn named(posts: Vec<PostRef<'_>>) -> Vec<Named<'_>> {
        posts.into_iter().map(|found| Named { id: found.id(), title: &found.post.title }).collect()
    }
    let found = view.find_post(id)?;
    let all = view.links(found).await?;
    Output::json(&Linked {
        id: found.id(),
        links: named(all.links),
        backlinks: named(all.backlinks),
        notes: all.notes,
    })
}
