//! A PDF's bookmarks, and the lines that they point to.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hayro_syntax::Pdf;
use hayro_syntax::object::{Array, Dict, Name, Object, String as PdfString};

use super::lines::Line;
use super::objects;

/// How much may stand before a title in its printed heading, as `Appendix B` does.
const MAX_NUMBER_BYTES: usize = 12;
const MAX_HEADING_LINES: usize = 3;
/// How far, in points, a bookmark may be off the start of its line.
const SLACK: f64 = 20.0;

pub struct Bookmark {
    pub title: String,
    /// From 0.
    pub depth: usize,
    left: Option<f64>,
    top: Option<f64>,
}

impl Bookmark {
    /// The lines that print its title, or else the empty range at which its section starts.
    pub fn place_in(&self, lines: &[Line]) -> Range<usize> {
        let is_below = |line: &Line, slack: f64| self.top.is_none_or(|top| line.start.1 <= top + slack);
        let is_in_column = |line: &Line| self.left.is_none_or(|left| line.start.0 >= left - SLACK);
        let title = letters(&self.title);
        let printed = |start: usize| {
            let mut text = String::new();
            let ends_title = |line: &Line| {
                text += &letters(&line.text);
                text.strip_suffix(&title).is_some_and(|number| {
                    number.is_empty()
                        || (number.len() <= MAX_NUMBER_BYTES && is_number(number, &lines[start].text))
                })
            };
            Some(start..start + 1 + lines[start..].iter().take(MAX_HEADING_LINES).position(ends_title)?)
        };
        let mut starts = (0..lines.len())
            .filter(|&at| is_below(&lines[at], SLACK) && !letters(&lines[at].text).is_empty());
        starts.find_map(printed).unwrap_or_else(|| {
            let start = lines.iter().position(|line| is_below(line, 1.0) && is_in_column(line));
            let start =
                start.or_else(|| lines.iter().position(|line| is_below(line, 1.0))).unwrap_or(lines.len());
            start..start
        })
    }
}

/// Whether these letters before a title only number it. They are dropped with the line, so no other words may be.
fn is_number(letters: &str, line: &str) -> bool {
    let digits = letters.trim_start_matches("chapter").trim_start_matches('第').trim_end_matches('章');
    let digits = digits.strip_prefix("appendix").unwrap_or(digits);
    let mut rest = digits.chars().skip(usize::from(line.starts_with(char::is_uppercase)));
    rest.all(char::is_numeric)
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// By the index of their page.
pub fn of(pdf: &Pdf) -> HashMap<usize, Vec<Bookmark>> {
    let root = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id()).unwrap_or_default();
    let pages = pdf.pages().iter().enumerate();
    let pages: HashMap<_, _> =
        pages.filter_map(|(index, page)| Some((page.raw().obj_id()?, index))).collect();
    let named = named_destinations(&root);
    let first = root.get::<Dict<'_>>("Outlines").and_then(|outlines| outlines.get::<Dict<'_>>("First"));
    let mut waiting: Vec<_> = first.map(|first| (first, 0)).into_iter().collect();
    let (mut seen, mut found) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
    while let Some((item, depth)) = waiting.pop() {
        if !seen.insert(item.data()) {
            continue;
        }
        waiting.extend(item.get::<Dict<'_>>("Next").map(|next| (next, depth)));
        waiting.extend(item.get::<Dict<'_>>("First").map(|child| (child, depth + 1)));
        let title = item.get::<PdfString<'_>>("Title").map(|title| objects::text(&title)).unwrap_or_default();
        let Some(target) = destination(&item, &named).filter(|_| !title.trim().is_empty()) else { continue };
        let page = target.raw_iter().next().and_then(|page| pages.get(&page.as_obj_ref()?.into()));
        let view: Vec<_> = target.iter::<Object<'_>>().skip(1).collect();
        let number = |at: usize| view.get(at)?.clone().into_f32().map(f64::from);
        let (left, top) = match view.first().cloned().and_then(Object::into_name).as_deref() {
            Some(b"XYZ") => (number(1), number(2)),
            Some(b"FitH" | b"FitBH") => (None, number(1)),
            _ => (None, None),
        };
        if let Some(&page) = page {
            found.entry(page).or_default().push(Bookmark { title, depth, left, top });
        }
    }
    found
}

fn destination<'a>(item: &Dict<'a>, named: &HashMap<Vec<u8>, Object<'a>>) -> Option<Array<'a>> {
    let written = item.get::<Object<'a>>("Dest").or_else(|| item.get::<Dict<'a>>("A")?.get("D"))?;
    let target = match &written {
        Object::Name(name) => named.get(&**name)?,
        Object::String(name) => named.get(name.as_bytes())?,
        _ => &written,
    };
    match target {
        Object::Dict(dict) => dict.get("D"),
        _ => target.clone().into_array(),
    }
}

/// Older files have a table of them, and newer ones a tree.
fn named_destinations<'a>(root: &Dict<'a>) -> HashMap<Vec<u8>, Object<'a>> {
    let table = root.get::<Dict<'a>>("Dests").unwrap_or_default();
    let entry = |name: Name<'a>| Some((name.to_vec(), table.get::<Object<'a>>(&*name)?));
    let mut named: HashMap<_, _> = table.keys().filter_map(entry).collect();
    let tree = root.get::<Dict<'a>>("Names").and_then(|names| names.get::<Dict<'a>>("Dests"));
    let (mut waiting, mut seen) = (Vec::from_iter(tree), HashSet::new());
    while let Some(node) = waiting.pop() {
        if seen.insert(node.data()) {
            waiting.extend(node.get::<Vec<Dict<'a>>>("Kids").unwrap_or_default());
            let items = node.get::<Vec<Object<'a>>>("Names").unwrap_or_default();
            let pairs = items.chunks_exact(2);
            named.extend(
                pairs.filter_map(|pair| Some((pair[0].clone().into_string()?.to_vec(), pair[1].clone()))),
            );
        }
    }
    named
}
