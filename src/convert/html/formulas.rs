//! A formula becomes its TeX source, as code, so that nothing in it is escaped or read as Markdown.

use std::ops::Range;

use dom_query::NodeRef;

use super::dom::{remove, select};
use crate::convert::error::ConvertError;
use crate::limits;

/// What a script in the browser looks for. The last is a formula only on a page that has such a script.
const DELIMITERS: [(&str, &str); 4] = [("$$", "$$"), ("\\(", "\\)"), ("\\[", "\\]"), ("$", "$")];
const NOT_PROSE: [&str; 8] = ["pre", "code", "kbd", "samp", "script", "style", "textarea", "xmp"];
const TYPESET: &str = ".katex, mjx-container, math, script[type^='math/tex']";

pub fn restore_sources(root: &NodeRef<'_>) -> Result<(), ConvertError> {
    let has_typesetter = select(root, "script, link").iter().any(|node| {
        let named =
            node.attr("src").or_else(|| node.attr("href")).unwrap_or_else(|| node.text()).to_lowercase();
        named.contains("mathjax") || named.contains("katex")
    });
    remove(root, ".MathJax_Preview, .mwe-math-element img");
    let typeset: std::collections::HashSet<_> = select(root, TYPESET).iter().map(|node| node.id).collect();
    let mut room = limits::HTML_TAGS;
    let mut pending = vec![*root];
    while let Some(node) = pending.pop() {
        if typeset.contains(&node.id) {
            node.replace_with(&from_typeset(&node));
        } else if node.is_text() {
            split_text(&node, has_typesetter, &mut room)?;
        } else if let Some(source) = whole_formula(&node) {
            node.remove_children();
            node.append_child(&as_code(&node, &source));
        } else if !NOT_PROSE.iter().any(|name| node.has_name(name)) {
            pending.extend(node.children());
        }
    }
    Ok(())
}

/// Lines are kept, since a `%` comment ends with its line.
fn as_code<'a>(beside: &NodeRef<'a>, source: &str) -> NodeRef<'a> {
    let is_block =
        source.contains('\n') && ["$$", "\\[", "\\begin"].iter().any(|start| source.starts_with(start));
    let code = beside.tree.new_element(if is_block { "pre" } else { "code" });
    code.set_attr("data-lang", "math");
    code.set_text(if is_block { source.to_owned() } else { source.replace('\n', " ") });
    code
}

/// KaTeX and MathJax write a formula up to three times over. Its source is the one that reads.
fn from_typeset<'a>(formula: &NodeRef<'a>) -> NodeRef<'a> {
    let math = std::iter::once(*formula).chain(formula.descendants_it()).find(|node| node.has_name("math"));
    let is_tex =
        |note: &&NodeRef<'_>| note.attr("encoding").is_none_or(|kind| kind.to_lowercase().contains("tex"));
    let source = match (select(formula, "annotation").iter().find(is_tex), math) {
        (Some(annotation), _) => annotation.text().to_string(),
        (_, Some(math)) => math.attr("alttext").map_or_else(|| tex(&math), String::from),
        _ => formula.text().replace("% <![CDATA[", "").replace("%]]>", ""),
    };
    let is_display = math.is_some_and(|math| math.attr("display").as_deref() == Some("block"))
        || formula.attr("type").is_some_and(|kind| kind.contains("display"))
        || formula.parent().is_some_and(|parent| parent.has_class("katex-display"));
    let sign = if is_display { "$$" } else { "$" };
    match source.trim() {
        "" if formula.has_name("mjx-container") => {
            formula.tree.new_text("(a formula that the page only draws)")
        }
        "" => formula.tree.new_text(""),
        source => as_code(formula, &format!("{sign}{source}{sign}")),
    }
}

/// MathML that comes with no source.
fn tex(node: &NodeRef<'_>) -> String {
    let name = node.node_name().unwrap_or_default();
    let parts: Vec<_> = node.element_children().iter().map(tex).collect();
    let group = |part: &String| if part.chars().count() == 1 { part.clone() } else { format!("{{{part}}}") };
    match (&*name, parts.as_slice()) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mtext", _) => format!("\\text{{{}}}", node.text()),
        (_, []) => node.text().trim().to_owned(),
        ("msup" | "mover", [base, above]) => format!("{}^{}", group(base), group(above)),
        ("msub" | "munder", [base, below]) => format!("{}_{}", group(base), group(below)),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{}^{}", group(base), group(below), group(above))
        }
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, degree]) => format!("\\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mfenced", _) => format!("({})", parts.join(",")),
        ("mtable", _) => format!("\\begin{{matrix}}{}\\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr", _) => parts.join(" & "),
        _ => parts.concat(),
    }
}

/// A block that is one formula, whose line ends a Markdown renderer may have made into `<br>`.
fn whole_formula(node: &NodeRef<'_>) -> Option<String> {
    let is_block = node.has_name("p") || node.has_name("div");
    if !is_block || !node.children_it(false).all(|child| child.is_text() || child.has_name("br")) {
        return None;
    }
    let lines = node.children_it(false).map(|child| child.text().trim().to_owned());
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let is_environment = text.starts_with("\\begin{") && text.contains("\\end{") && text.ends_with('}');
    (is_environment || formulas_in(&text, false).next() == Some(0..text.len())).then_some(text)
}

/// `room` is how many more formulas the page may have.
fn split_text(node: &NodeRef<'_>, has_typesetter: bool, room: &mut usize) -> Result<(), ConvertError> {
    let text = node.text();
    let mut done = 0;
    for formula in formulas_in(&text, has_typesetter) {
        *room = room.checked_sub(1).ok_or(ConvertError::TooComplex)?;
        node.insert_before(&node.tree.new_text(&text[done..formula.start]));
        node.insert_before(&as_code(node, &text[formula.clone()]));
        done = formula.end;
    }
    if done > 0 {
        node.set_text(&text[done..]);
    }
    Ok(())
}

/// With their delimiters.
fn formulas_in(text: &str, has_typesetter: bool) -> impl Iterator<Item = Range<usize>> {
    let mut delimiters = DELIMITERS.map(|pair| Some(pair).filter(|_| has_typesetter || pair.0 != "$"));
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text[at..].find(['$', '\\'])?;
            at = start + 1;
            let opens = |pair: &&mut Option<(&str, &str)>| {
                pair.is_some_and(|(open, _)| text[start..].starts_with(open))
            };
            let Some(pair) = delimiters.iter_mut().find(opens) else { continue };
            let (open, close) = (*pair)?;
            let Some((source, after)) = text[start + open.len()..].split_once(close) else {
                // No later one is closed either.
                *pair = None;
                continue;
            };
            let is_price =
                open == "$" && (source.trim() != source || after.starts_with(|c: char| c.is_ascii_digit()));
            if !source.is_empty() && !is_price {
                at = text.len() - after.len();
                return Some(start..at);
            }
        }
    })
}
