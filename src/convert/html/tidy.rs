//! Rewrites what would not survive as Markdown: relative links, tabs and tables used for layout.

use dom_query::NodeRef;
use url::Url;

use super::dom::{MAX_EXPANDED_BYTES, is_heading, select};
use crate::convert::error::ConvertError;
use crate::limits;
use crate::location::{is_web, without_credentials};
use crate::text::one_line;

/// Stands for `&` in an address, which the converter would write as `\&`: right, but broken once copied out.
pub const AMPERSAND: &str = "\u{fdd2}";

/// What the page's relative links start from. `None` off the web: a folder's path is not for callers to see.
pub fn link_base(root: &NodeRef<'_>, page_url: &Url) -> Option<Url> {
    let mut page = Some(without_credentials(page_url.clone())).filter(is_web)?;
    let declared = |selector| page.join(&select(root, selector).first()?.attr("href")?).ok().filter(is_web);
    if let Some(base) = declared("base[href]") {
        return Some(base);
    }
    // A host would have redirected `guide` to `guide/`, but a folder or a proxy does not.
    let as_folder = format!("{}/", page.path());
    if declared("link[rel=canonical]").is_some_and(|canonical| canonical.path() == as_folder) {
        page.set_path(&as_folder);
    }
    Some(page)
}

pub fn links(root: &NodeRef<'_>, base: Option<&Url>) -> Result<(), ConvertError> {
    let mut bytes = 0;
    let mut absolute = |link: &str| {
        let link = match Url::options().base_url(base).parse(link) {
            Ok(url) => (is_web(&url) || matches!(url.scheme(), "mailto" | "tel" | "ftp")).then(|| url.into()),
            Err(_) => base.is_none().then(|| link.trim().to_owned()),
        };
        // With a `;` after it, it may read as an entity and does need the escape.
        let link =
            link.map(|link: String| if link.contains(';') { link } else { link.replace('&', AMPERSAND) });
        bytes += base.map_or(0, |base| base.as_str().len());
        if bytes > MAX_EXPANDED_BYTES { Err(ConvertError::TooComplex) } else { Ok(link) }
    };
    for image in select(root, "img") {
        // A lazy image's `src` is a placeholder.
        let source = image.attr("data-src").or_else(|| image.attr("src"));
        match source.map(|source| absolute(&source)).transpose()?.flatten() {
            Some(source) => image.set_attr("src", &source),
            None => image.remove_from_parent(),
        }
    }
    for anchor in select(root, "a") {
        let href = anchor.attr("href");
        let is_local = href.as_ref().is_some_and(|href| href.starts_with('#'));
        let text = anchor.text();
        let is_sign = text.trim().chars().all(|c| "#¶§🔗\u{200b}".contains(c));
        let has = |names: &[&str]| anchor.descendants_it().any(|node| names.iter().any(|n| node.has_name(n)));
        if (text.trim().is_empty() || (is_local && is_sign)) && !has(&["img"]) {
            anchor.set_text(if is_local || text.is_empty() { "" } else { " " });
            anchor.rename("span");
            continue;
        }
        // A heading that links to itself reads better plain, and no link can hold a block.
        let is_own_heading = is_local && anchor.parent().is_some_and(|parent| is_heading(&parent));
        match href.map(|href| absolute(&href)).transpose()?.flatten() {
            Some(href) if !is_own_heading && !has(&["pre", "table"]) => link_to(&anchor, &href),
            _ => anchor.rename("span"),
        }
    }
    Ok(())
}

/// A card, which is a link around blocks, becomes those blocks with the first of them linked.
fn link_to(anchor: &NodeRef<'_>, href: &str) {
    let is_block = |node: &NodeRef<'_>| is_heading(node) || node.has_name("p");
    let Some(first) = anchor.descendants_it().find(is_block) else { return anchor.set_attr("href", href) };
    let link = anchor.tree.new_element("a");
    link.set_attr("href", href);
    first.children().iter().for_each(|child| link.append_child(child));
    first.append_child(&link);
    anchor.rename("div");
}

/// Puts each tab's label above its panel, where it still says which variant follows.
pub fn tabs(root: &NodeRef<'_>) {
    for bar in select(root, ".tabbed-labels, [role=tablist], .vp-code-group > .tabs") {
        let labels = select(&bar, "label, [role=tab]");
        let siblings = std::iter::successors(bar.next_element_sibling(), NodeRef::next_element_sibling);
        let mut panels: Vec<_> = siblings
            .take(labels.len())
            .take_while(|node| node.attr("role").as_deref() == Some("tabpanel"))
            .collect();
        if panels.is_empty() {
            panels = bar.next_element_sibling().map(|holder| holder.element_children()).unwrap_or_default();
        }
        if labels.len() != panels.len() {
            labels.iter().for_each(|label| label.rename("p"));
            continue;
        }
        for (label, panel) in labels.iter().zip(&panels) {
            let (line, bold) = (bar.tree.new_element("p"), bar.tree.new_element("strong"));
            bold.set_text(one_line(&label.text(), limits::TITLE_CHARS));
            line.append_child(&bold);
            panel.prepend_child(&line);
            panel.remove_attr("hidden");
        }
        bar.remove_from_parent();
    }
}

/// A pipe table's cell is one line, so a table that holds blocks becomes a run of them.
pub fn layout_tables(root: &NodeRef<'_>) {
    for table in select(root, "table") {
        let is_block =
            |node: NodeRef<'_>| node.has_name("pre") || node.has_name("table") || is_heading(&node);
        if table.descendants_it().any(is_block) {
            let sections = table.element_children();
            let rows: Vec<_> = sections.iter().flat_map(NodeRef::element_children).collect();
            let rows: Vec<_> = rows.into_iter().filter(|row| row.has_name("tr")).collect();
            let cells: Vec<_> = rows.iter().flat_map(NodeRef::element_children).collect();
            [vec![table], sections, rows, cells].iter().flatten().for_each(|part| part.rename("div"));
        }
    }
}
