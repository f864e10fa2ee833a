//! What a model is told about each tool. These words sit in every prompt, so they are few.

use serde_json::value::{RawValue, to_raw_value};

use crate::catalog::{ServedSite, View};
use crate::config::SiteTools;
use crate::mcp::types::{InputSchema, Property, Tool, ToolAnnotations};

/// The lowest cap on tools among common clients.
const MOST_TOOLS: usize = 40;

struct Definition {
    name: &'static str,
    title: &'static str,
    description: &'static str,
    properties: &'static [Property],
}

const fn text(name: &'static str, description: &'static str) -> Property {
    Property { name, is_required: false, kind: "string", description }
}

const fn required(name: &'static str, description: &'static str) -> Property {
    Property { is_required: true, ..text(name, description) }
}

const fn number(name: &'static str, description: &'static str) -> Property {
    Property { kind: "integer", ..text(name, description) }
}

const SITE: Property = text("site", "Only these sites: namespaces split by commas");
const CATEGORY: Property = text("category", "Only this category");
const TAG: Property = text("tag", "Only this tag");
const SINCE: Property = text("since", "Earliest date: 2026-07-01, 2026-07, or an age such as 7d");
const UNTIL: Property = text("until", "Latest date, inclusive");
const PATH: Property = text("path", "Only slugs in this folder, such as guide/setup");
const UPDATED_SINCE: Property = text("updated_since", "Only posts changed since then, such as 7d");
const LIMIT: Property = number("limit", "Default 10, at most 50");
const OFFSET: Property = number("offset", "Results to skip");
const ID: Property = required("id", "A post's id (site/slug), URI or URL");

static HUB_TOOLS: [Definition; 7] = [
    Definition {
        name: "search",
        title: "Search all sites",
        description: "Search the full text of every site's posts, best first. Start here. Each hit has an id, its best section and a snippet; read on with fetch. A weak match probably does not answer.",
        properties: &[
            required(
                "query",
                "Keywords or a question, best in the sites' language. \"Quoted phrases\" must match",
            ),
            text("mode", "auto (default), words or meaning"),
            SITE,
            CATEGORY,
            TAG,
            SINCE,
            UNTIL,
            UPDATED_SINCE,
            PATH,
            LIMIT,
            OFFSET,
        ],
    },
    Definition {
        name: "fetch",
        title: "Read a post",
        description: "Read a post, or one section of it, as Markdown. If metadata.next_offset is set, call again with it as offset for the rest.",
        properties: &[
            ID,
            text("section", "An anchor from search or outline, or a heading's text. Omit for the whole post"),
            number("offset", "Characters to skip"),
            number("max_chars", "Default 20000, at most 100000"),
        ],
    },
    Definition {
        name: "outline",
        title: "Outline a post",
        description: "List a post's sections with their sizes, to fetch only the part you need.",
        properties: &[ID],
    },
    Definition {
        name: "recent_posts",
        title: "Newest posts",
        description: "List the newest posts of all sites, or with updated_since the last changed.",
        properties: &[SITE, CATEGORY, TAG, SINCE, UNTIL, UPDATED_SINCE, PATH, LIMIT, OFFSET],
    },
    Definition {
        name: "list_sites",
        title: "List the sites",
        description: "List the sites with their namespace, subject, post count and state, and why any is not ready. Also gives the current time.",
        properties: &[
            text("query", "Part of a namespace, title, description or URL"),
            number("limit", "Default 50"),
            OFFSET,
        ],
    },
    Definition {
        name: "browse",
        title: "Browse a site",
        description: "List one level of a site's contents, in its authors' order. An entry with posts is a group: pass its path to open it.",
        properties: &[
            required("site", "Its namespace"),
            text("path", "A group's path. Omit for the top"),
            number("limit", "Default 100"),
            OFFSET,
        ],
    },
    Definition {
        name: "links",
        title: "Links of a post",
        description: "List the posts that a post links, and those that link it.",
        properties: &[ID],
    },
];

/// `{site}` stands for the site's name.
static SITE_TOOLS: [Definition; 3] = [
    Definition {
        name: "search_posts",
        title: "Find posts of {site}",
        description: "List the posts of {site}, newest first, filtered by title, description, category or tag. It does not search their text.",
        properties: &[text("query", "Part of a title, description or tag"), CATEGORY, TAG],
    },
    Definition {
        name: "get_post",
        title: "Read a post of {site}",
        description: "Read one post of {site} as Markdown.",
        properties: &[required("slug", "The post's slug, from search_posts")],
    },
    Definition {
        name: "list_categories",
        title: "Categories of {site}",
        description: "List the categories of {site} with their post counts.",
        properties: &[],
    },
];

pub fn is_hub_tool(name: &str) -> bool {
    HUB_TOOLS.iter().any(|tool| tool.name == name)
}

/// The names of a hub tool's arguments, or of an unprefixed site tool's.
pub fn arguments_of(name: &str) -> impl Iterator<Item = &'static str> + Clone + use<> {
    let tool = HUB_TOOLS.iter().chain(&SITE_TOOLS).find(|tool| tool.name == name);
    tool.map_or(&[][..], |tool| tool.properties).iter().map(|property| property.name)
}

/// The JSON array of the tools that a view lists. It rests on the config alone, never on a site's state.
pub fn listed<'a>(view: &'a View<'_>) -> &'a RawValue {
    view.tool_list(|| {
        let lists_sites = view.is_narrowed()
            || match view.config().site_tools {
                SiteTools::Always => true,
                SiteTools::Never => false,
                SiteTools::Auto => HUB_TOOLS.len() + SITE_TOOLS.len() * view.sites().len() <= MOST_TOOLS,
            };
        let hub = HUB_TOOLS
            .iter()
            .filter(|_| !view.is_narrowed())
            .map(|definition| definition.tool(definition.name.into(), ""));
        let of_sites = view.sites().filter(|_| lists_sites).flat_map(|site| {
            SITE_TOOLS
                .iter()
                .map(|definition| definition.tool(view.listed_name(site, definition.name), &name_of(site)))
        });
        to_raw_value(&hub.chain(of_sites).collect::<Vec<_>>()).unwrap_or_default()
    })
}

/// Only the operator's words go into a tool's description; a directory's are a stranger's.
fn name_of(site: &ServedSite) -> String {
    match site.config.title.as_ref().filter(|_| !site.config.source.is_member) {
        Some(title) => format!("the site {} ({title})", site.namespace()),
        None => format!("the site {}", site.namespace()),
    }
}

impl Definition {
    fn tool(&self, name: String, site: &str) -> Tool {
        let required =
            self.properties.iter().filter(|property| property.is_required).map(|property| property.name);
        Tool {
            name,
            title: self.title.replace("{site}", site),
            description: self.description.replace("{site}", site),
            input_schema: InputSchema { properties: self.properties, required: required.collect() },
            annotations: ToolAnnotations { read_only_hint: true },
        }
    }
}
