//! Tells a page's own content from the site around it.

use std::collections::HashSet;

use dom_query::{Document, NodeId, NodeRef};
use dom_smoothie::Readability;

use super::dom::{remove, select};

/// Where themes put the content, narrowest first. One counts if the page has exactly one of it.
const CONTAINERS: [&str; 8] = [
    "[itemprop=articleBody]",
    ".e-content, .post-content, .entry-content, .article-entry, .article-content, .post-body, .gh-content",
    ".theme-doc-markdown, .vp-doc, .sl-markdown-content, .md-content__inner, .markdown-body",
    "main article, [role=main] article",
    "article",
    "main",
    "[role=main]",
    "#main-content, #content",
];

/// Never content.
const CONTROLS: &str = "script, style, template, noscript, svg, canvas, iframe, object, dialog, select, textarea, \
    noembed, noframes, link, meta, title, .headerlink, .header-anchor, .hash-link, .anchorjs-link, .sr-only, .visually-hidden, \
    .line-numbers-wrapper, div[class*=language-] > span.lang";

/// What a site repeats on every page.
const FURNITURE: &str = "nav, [role=navigation], [role=search], [role=banner], [role=contentinfo], body > header, \
    footer:not(blockquote *, figure *, .footnotes), body > aside, .sidebar:not(aside), #sidebar, .breadcrumb, \
    .breadcrumbs, .pagination, .post-nav, .toc, #toc, #TableOfContents, .table-of-contents, div#comments, \
    section#comments, .comments-area, .sharedaddy, .skip-link, .md-content__button, .md-source-file, \
    .md-feedback, .edit-link, .theme-edit-this-page";

const BOXES: [&str; 6] = ["div", "section", "aside", "header", "form", "center"];

/// Scoring reads each element once for every one around it, several times over. A heavier page is served whole.
const MAX_SCORED_WEIGHT: usize = 200_000;

pub fn drop_controls(root: &NodeRef<'_>) {
    remove(root, CONTROLS);
    // An accordion's heading is a button; other buttons only do something.
    remove(root, "button:not(h1 *, h2 *, h3 *, h4 *, h5 *, h6 *, [role=tab])");
}

/// Leaves only the page's main content in its body.
pub fn keep_main(page: &Document) {
    let Some(body) = page.body() else { return };
    for node in select(&body, FURNITURE) {
        // Themes also give such classes to wrappers, to say that the page has a sidebar.
        if !node.descendants_it().any(|inner| inner.has_name("main") || is_title_in(&inner, &node)) {
            node.remove_from_parent();
        }
    }
    let total = body.normalized_char_count();
    // A lone teaser or comment is an `<article>` too.
    let holds_the_text =
        |node: &NodeRef<'_>| node.normalized_char_count() * 5 > total || node.has_name("main");
    let container = CONTAINERS.iter().find_map(|selector| match select(&body, selector).as_slice() {
        [only] if holds_the_text(only) => Some(*only),
        _ => None,
    });
    let Some(container) = container else { return trim_by_scoring(page, body) };

    let title = if select(&container, "h1").is_empty() { title_before(&container) } else { None };
    container.remove_from_parent();
    title.iter().for_each(NodeRef::remove_from_parent);
    body.remove_children();
    title.iter().for_each(|title| body.append_child(title));
    body.append_child(&container);
}

fn is_title_in(inner: &NodeRef<'_>, wrapper: &NodeRef<'_>) -> bool {
    inner.has_name("h1") && wrapper.has_name("div") && !wrapper.has_attr("role")
}

/// Themes often keep the title in a header beside the content.
fn title_before<'a>(container: &NodeRef<'a>) -> Option<NodeRef<'a>> {
    let wrappers = container.ancestors(Some(3));
    wrappers.iter().find_map(|wrapper| select(wrapper, "h1").pop())
}

/// For a page that marks nothing. Readability rewrites what it keeps and drops short lists and code, so it only
/// points the way: boxes are removed on the way down to the text that it chose.
fn trim_by_scoring(page: &Document, body: NodeRef<'_>) {
    let chosen = chosen_by_readability(page, &body);
    let is_box = |node: &NodeRef<'_>| BOXES.iter().any(|name| node.has_name(name));
    let mut wrapper = Some(body).filter(|_| !chosen.is_empty());
    while let Some(node) = wrapper {
        let (kept, others): (Vec<_>, Vec<_>) =
            node.element_children().into_iter().partition(|child| chosen.contains(&child.id));
        let has_own_text = node.children_it(false).any(|child| child.is_nonempty_text());
        wrapper = kept.first().copied().filter(|only| kept.len() == 1 && is_box(only) && !has_own_text);
        for other in others.iter().filter(|other| wrapper.is_some() || is_box(other)) {
            if !other.has_name("pre") && !other.has_name("h1") && select(other, "pre, h1").is_empty() {
                other.remove_from_parent();
            }
        }
    }
}

/// The elements around the text that it keeps. It replaces elements, so the text of its copy is numbered.
fn chosen_by_readability(page: &Document, body: &NodeRef<'_>) -> HashSet<NodeId> {
    const AROUND_NUMBER: char = '\u{fdd1}';
    let nodes = body.descendants();
    let weights = nodes.iter().map(|node| node.ancestors_it(None).count());
    if weights.sum::<usize>() > MAX_SCORED_WEIGHT {
        return HashSet::new();
    }
    let copy = page.clone();
    for (number, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_nonempty_text()) {
        NodeRef::new(node.id, &copy.tree)
            .set_text(format!("{AROUND_NUMBER}{number}{AROUND_NUMBER}{}", node.text()));
    }
    let article = Readability::with_document(copy, None, None).and_then(|mut copy| copy.parse());
    let text = article.map(|article| article.content).unwrap_or_default();
    let numbers =
        text.split(AROUND_NUMBER).skip(1).step_by(2).filter_map(|number| number.parse::<usize>().ok());
    numbers
        .filter_map(|number| nodes.get(number))
        .flat_map(|node| node.ancestors_it(None))
        .map(|node| node.id)
        .collect()
}
