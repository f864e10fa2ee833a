//! Tables as pipe tables. The converter's own pads every cell and drops the headings of rows.

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;

const MAX_SPAN: usize = 64;
/// Spans add empty cells only up to this column, so that a few of them cannot stand for millions.
const MAX_FILLED_COLUMNS: usize = 64;

pub fn convert(handlers: &dyn Handlers, table: &Element<'_>) -> Option<HandlerResult> {
    let mut caption = String::new();
    let mut rows = Vec::new();
    // For each column, how many more rows a cell above covers.
    let mut covered = [0; MAX_FILLED_COLUMNS];
    for section in table.node.children().iter() {
        if section.tag_name() == Some("caption") {
            caption = text(handlers, &section);
            continue;
        }
        for row in section.children().iter().filter(|row| row.tag_name() == Some("tr")) {
            rows.push(cells(handlers, &row, &mut covered));
        }
    }
    rows.retain(|cells| !cells.is_empty());
    let columns = rows.iter().map(Vec::len).max()?;
    // Markdown has no table without a heading row, so the first row is that, and sets the width.
    rows[0].resize(columns, String::new());
    rows.insert(1, vec!["---".into(); columns]);
    let lines: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    Some(format!("\n\n{caption}\n\n{lines}\n").into())
}

fn cells(handlers: &dyn Handlers, row: &Node<'_>, covered: &mut [usize]) -> Vec<String> {
    let mut cells = Vec::new();
    for cell in row.children().iter().filter(|cell| matches!(cell.tag_name(), Some("td" | "th"))) {
        while covered.get(cells.len()).is_some_and(|&rows| rows > 0) {
            cells.push(String::new());
        }
        let span = |name| cell.attr(name).and_then(|n| n.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN);
        let start = cells.len();
        cells.push(text(handlers, &cell));
        cells.resize((start + span("colspan")).min(covered.len()).max(start + 1), String::new());
        covered.iter_mut().take(cells.len()).skip(start).for_each(|rows| *rows = span("rowspan"));
    }
    covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
    cells
}

fn text(handlers: &dyn Handlers, cell: &Node<'_>) -> String {
    let markdown = handlers.walk_children(cell, Context::BLOCK).content;
    let lines: Vec<_> = markdown.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("<br>").replace("\\|", "|").replace('|', "\\|")
}
