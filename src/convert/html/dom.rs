//! What the steps of the conversion share.

use dom_query::{Matcher, NodeRef};

use crate::limits;

/// What a page may grow to as its links are completed and its code is indented.
pub const MAX_EXPANDED_BYTES: usize = 2 * limits::PAGE_BYTES;

pub const HEADINGS: &str = "h1,h2,h3,h4,h5,h6";
/// The attribute of a [`markdown_node`]. Parsing drops it, so no page can bring its own.
pub const MARKDOWN: &str = "data-markdown";

/// The matching elements under `root`, in the page's order.
pub fn select<'a>(root: &NodeRef<'a>, selector: &str) -> Vec<NodeRef<'a>> {
    let matcher = Matcher::new(selector).expect("selectors are constants, and each is used by a test");
    dom_query::Selection::from(*root).select_matcher(&matcher).nodes().to_vec()
}

pub fn remove(root: &NodeRef<'_>, selector: &str) {
    select(root, selector).iter().for_each(NodeRef::remove_from_parent);
}

pub fn classes(node: &NodeRef<'_>) -> Vec<String> {
    node.class().unwrap_or_default().split_ascii_whitespace().map(str::to_owned).collect()
}

pub fn is_heading(node: &NodeRef<'_>) -> bool {
    HEADINGS.split(',').any(|name| node.has_name(name))
}

/// An element that the converter writes as `markdown`, with nothing escaped.
pub fn markdown_node<'a>(beside: &NodeRef<'a>, markdown: &str) -> NodeRef<'a> {
    let node = beside.tree.new_element("data");
    node.set_attr(MARKDOWN, markdown);
    node.set_text(markdown);
    node
}
