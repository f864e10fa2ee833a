//! Code blocks are lifted out before anything else touches the page and put back last, so they stay exact.

use dom_query::{Document, Matcher, NodeRef};

use super::dom::{MAX_EXPANDED_BYTES, classes, select};
use crate::convert::error::ConvertError;

/// Around a lifted block's number. It is a noncharacter, which Unicode keeps for such use.
pub const MARK: char = '\u{fdd0}';

/// Line numbers, as a table's cell or within the code: Hexo, Rouge, Pygments, Chroma, Prism, highlight.js.
const GUTTERS: [&str; 14] = [
    "gutter",
    "rouge-gutter",
    "gl",
    "lineno",
    "linenos",
    "linenodiv",
    "lnt",
    "ln",
    "line-number",
    "linenumber",
    "line-numbers-rows",
    "line-numbers-wrapper",
    "hljs-ln-numbers",
    "blob-num",
];
const NOT_LANGUAGES: [&str; 8] =
    ["plain", "plaintext", "text", "none", "default", "fallback", "rouge", "txt"];

struct CodeBlock {
    language: String,
    code: String,
}

pub struct CodeBlocks(Vec<CodeBlock>);

impl CodeBlocks {
    /// Leaves a `<pre>` that holds only a marked number in the place of each block.
    pub fn lift(document: &Document) -> Self {
        let mut blocks = Vec::new();
        let gutter = Matcher::new(&GUTTERS.map(|class| format!(".{class}")).join(",")).ok();
        let mut pending = vec![document.root()];
        while let Some(node) = pending.pop() {
            let is_numbered = |gutter| node.has_name("table") && is_line_number_table(&node, gutter);
            let is_verbatim = ["pre", "xmp", "listing", "plaintext"].iter().any(|name| node.has_name(name));
            if !is_verbatim && !gutter.as_ref().is_some_and(is_numbered) {
                pending.extend(node.element_children());
                continue;
            }
            let mut code = String::new();
            read(&node, is_verbatim, &mut code);
            if !code.trim().is_empty() {
                for title in select(&node, "th:not(th *, caption *), caption:not(th *, caption *)") {
                    title.rename("p");
                    node.insert_before(&title);
                }
                let stand_in = document.tree.new_element("pre");
                stand_in.set_text(format!("{MARK}{}{MARK}", blocks.len()));
                blocks.push(CodeBlock::new(language(&node).unwrap_or_default(), code));
                node.insert_before(&stand_in);
                node.parent().iter().filter(|parent| parent.has_name("code")).for_each(|p| p.rename("div"));
            }
            node.remove_from_parent();
        }
        Self(blocks)
    }

    pub fn restore(&self, markdown: &str) -> Result<String, ConvertError> {
        let mut restored = String::with_capacity(markdown.len());
        for line in markdown.lines() {
            let mut pieces = line.split(MARK);
            let before = pieces.next().unwrap_or_default();
            // Within a list or a quote, each line of a block takes that container's prefix.
            let is_prefix = before.chars().all(|c| c.is_ascii_digit() || " >-.".contains(c));
            let prefix = before.chars().filter(|_| is_prefix).map(|c| if c == '>' { c } else { ' ' });
            let prefix: String = prefix.collect();
            let mut at_line_start = is_prefix;
            restored.push_str(before);
            while let (Some(number), Some(after)) = (pieces.next(), pieces.next()) {
                if let Some(block) = number.parse().ok().and_then(|number: usize| self.0.get(number)) {
                    if !std::mem::take(&mut at_line_start) {
                        restored.extend(["\n", &prefix]);
                    }
                    block.write(&prefix, &mut restored)?;
                }
                if !after.trim().is_empty() {
                    restored.extend(["\n", &prefix, after]);
                }
            }
            restored.push('\n');
        }
        Ok(restored)
    }
}

impl CodeBlock {
    /// In `code`, [`MARK`] and a sign start each line that the page shows as added or removed.
    fn new(language: String, code: String) -> Self {
        if !code.contains(MARK) {
            return Self { language, code };
        }
        let signed = |line: &str| {
            let mut pieces = line.split(MARK);
            let mut text = pieces.next().unwrap_or_default().to_owned();
            let mut sign = " ";
            for (its_sign, rest) in pieces.filter_map(|piece| piece.split_at_checked(1)) {
                sign = its_sign;
                text.push_str(rest);
            }
            // A diff already has its signs.
            if language == "diff" || (text.is_empty() && sign == " ") {
                format!("{text}\n")
            } else {
                format!("{sign}{text}\n")
            }
        };
        Self { code: code.lines().map(signed).collect(), language: "diff".into() }
    }

    fn write(&self, prefix: &str, out: &mut String) -> Result<(), ConvertError> {
        let longest_run = self.code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        out.extend([fence.as_str(), &self.language]);
        for line in self.code.lines().chain([fence.as_str()]) {
            out.extend(["\n", if line.is_empty() { prefix.trim_end() } else { prefix }, line]);
            if out.len() > MAX_EXPANDED_BYTES {
                return Err(ConvertError::TooComplex);
            }
        }
        Ok(())
    }
}

/// Two cells a row, of which the first is a gutter or a `<pre>` of numbers. A file's name may head it.
fn is_line_number_table(table: &NodeRef<'_>, gutter: &Matcher) -> bool {
    let rows = table.children_it(false).flat_map(|section| section.children_it(false));
    let mut rows = rows.filter(|row| row.has_name("tr")).map(|row| row.element_children());
    let cells = rows.find(|cells| cells.len() != 1 || !cells[0].has_name("th")).unwrap_or_default();
    let [numbers, _code] = cells.as_slice() else { return false };
    if !numbers.has_name("td") || !numbers.text().chars().all(|c| c.is_ascii_digit() || c.is_whitespace()) {
        return false;
    }
    numbers.is_match(gutter) || numbers.descendants_it().any(|node| node.has_name("pre"))
}

/// Appends the code under `node`. Outside a `<pre>` or a line's cell, white space is only layout.
fn read(node: &NodeRef<'_>, verbatim: bool, code: &mut String) {
    let end_line = |code: &mut String, start| {
        if code.len() == start || !code.ends_with('\n') {
            code.push('\n');
        }
    };
    let mut line_was_closed = false;
    for child in node.children_it(false) {
        let start = code.len();
        let after_closed_line = std::mem::take(&mut line_was_closed);
        match child.node_name().as_deref() {
            None if verbatim => {
                let text = child.text();
                code.push_str(text.strip_prefix('\n').filter(|_| after_closed_line).unwrap_or(&text));
            }
            None | Some("button" | "script" | "style" | "svg" | "caption") => {}
            Some("br") if after_closed_line => {}
            Some("br") => code.push('\n'),
            Some("tr") => {
                let Some(cell) = child.element_children().pop().filter(|cell| cell.has_name("td")) else {
                    continue;
                };
                let pres = select(&cell, "pre");
                read(pres.first().unwrap_or(&cell), true, code);
                end_line(code, start);
            }
            Some("table") => read(&child, false, code),
            Some(_) if is_gutter(&child) => {}
            Some(name) => {
                let classes = classes(&child);
                let is_line = classes.iter().any(|class| class == "line" || class.ends_with("-line"));
                code.extend(
                    change_sign(&classes).into_iter().filter(|_| is_line).flat_map(|sign| [MARK, sign]),
                );
                read(&child, verbatim, code);
                // Highlighters that make each line an element differ on whether a line break follows it.
                let is_empty_box = code.len() == start && !is_line;
                if (is_line || name == "div") && !is_empty_box && !code[start..].ends_with('\n') {
                    code.push('\n');
                    line_was_closed = true;
                }
            }
        }
    }
}

/// Shiki, Expressive Code and Docusaurus themes mark a changed line by a class, and show its sign by a style.
fn change_sign(classes: &[String]) -> Option<char> {
    classes.iter().flat_map(|class| class.split('-')).find_map(|word| match word {
        "add" | "added" | "ins" | "inserted" => Some('+'),
        "remove" | "removed" | "del" | "deleted" => Some('-'),
        _ => None,
    })
}

/// The text is checked too, since highlighters give some of these classes to tokens.
fn is_gutter(node: &NodeRef<'_>) -> bool {
    // Hugo's Chroma writes no classes, and only keeps the numbers from being selected.
    let is_unselectable =
        node.attr("style").is_some_and(|style| style.replace(' ', "").contains("user-select:none"));
    (is_unselectable || classes(node).iter().any(|class| GUTTERS.contains(&class.as_str())))
        && node.text().chars().all(|c| c.is_ascii_digit() || c.is_whitespace())
}

/// Named on the block, on the `<code>` in it, or on a wrapper close around it.
fn language(block: &NodeRef<'_>) -> Option<String> {
    let inner = block.descendants_it().filter(|node| node.has_name("code"));
    let named = |node: NodeRef<'_>| {
        let classes = classes(&node);
        let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
        let prefixed = prefixes.iter().find_map(|p| classes.iter().find_map(|class| class.strip_prefix(p)));
        let second = match classes.as_slice() {
            [first, second, ..] if first == "highlight" && node.has_name("figure") => Some(second.as_str()),
            [first, second, ..] if first == "hljs" || first == "sourceCode" => Some(second.as_str()),
            _ => None,
        };
        let attribute = node.attr("data-lang").or_else(|| node.attr("data-language"));
        attribute.as_deref().or(prefixed).or(second).map(str::to_owned)
    };
    let name = inner.chain([*block]).chain(block.ancestors_it(Some(4))).find_map(named)?;
    let is_word = name.len() <= 32 && name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
    (is_word && !NOT_LANGUAGES.contains(&name.as_str())).then_some(name)
}
