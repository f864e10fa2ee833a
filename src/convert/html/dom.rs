//! What the steps of the conversion share.

use dom_query::{Matcher, NodeRef};

use crate::limits;

/// What a page may grow to as its links are completed and its code is indented.
pub const MAX_EXPANDED_BYTES: usize = 2 * limits::PAGE_BYTES;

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
