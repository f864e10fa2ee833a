//! Tells a page's own content from the site around it.

use dom_query::{Document, NodeRef};
use dom_smoothie::Readability;

use super::{remove, select};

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

/// Scoring paragraphs takes more than linear time, so a page with more nodes is served whole.
const MAX_SCORED_NODES: usize = 20_000;

pub fn drop_controls(root: &NodeRef<'_>) {
    remove(root, CONTROLS);
    // An accordion's heading is a button; other buttons only do something.
    remove(root, "button:not(h1 *, h2 *, h3 *, h4 *, h5 *, h6 *, [role=tab])");
}

/// A document whose body is the page's main content.
pub fn main_content(page: Document) -> Document {
    let Some(body) = page.body() else { return page };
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
    let Some(container) = container else { return by_scoring(page) };

    let title = if select(&container, "h1").is_empty() { title_before(&container) } else { None };
    container.remove_from_parent();
    title.iter().for_each(NodeRef::remove_from_parent);
    body.remove_children();
    title.iter().for_each(|title| body.append_child(title));
    body.append_child(&container);
    page
}

fn is_title_in(inner: &NodeRef<'_>, wrapper: &NodeRef<'_>) -> bool {
    inner.has_name("h1") && wrapper.has_name("div") && !wrapper.has_attr("role")
}

/// Themes often keep the title in a header beside the content.
fn title_before<'a>(container: &NodeRef<'a>) -> Option<NodeRef<'a>> {
    let wrappers = container.ancestors(Some(3));
    wrappers.iter().find_map(|wrapper| select(wrapper, "h1").pop())
}

/// For a page that marks nothing. Readability's guess is taken unless it loses code.
fn by_scoring(page: Document) -> Document {
    let Some(body) = page.body() else { return page };
    if body.descendants_it().count() > MAX_SCORED_NODES {
        return page;
    }
    let title = select(&body, "h1").pop().map(|title| title.html());
    let article = Readability::with_document(page.clone(), None, None).and_then(|mut page| page.parse());
    let Some(article) = article.ok().and_then(|article| super::parse::parse(&article.content).ok()) else {
        return page;
    };
    let code_blocks = |document: &Document| document.select("pre").length();
    if code_blocks(&article) < code_blocks(&page) || article.root().normalized_char_count() == 0 {
        return page;
    }
    if let Some((title, body)) = title.zip(article.body()) {
        let heading = Document::from(title.clone()).text();
        if !select(&body, "h1, h2").first().is_some_and(|first| first.text().trim() == heading.trim()) {
            body.prepend_html(title);
        }
    }
    article
}
