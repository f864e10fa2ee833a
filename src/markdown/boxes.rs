//! The HTML that sets an admonition or a component apart on a page.

use pulldown_cmark::{Event, Parser};

use super::markers::{MAX_MARKER_BYTES, Marker, component_name};
use crate::text::{Pattern, pattern};

/// Every class that a box may have.
pub const BOX_CLASSES: [&str; 8] = ["box", "box-title", "note", "tip", "warning", "danger", "panel", "cards"];

const TONES: [(&str, &str); 4] = [
    (
        "note",
        "note info important abstract summary tldr todo question help faq seealso callout aside admonition",
    ),
    ("tip", "tip hint success check done"),
    ("warning", "warning warn attention caution"),
    ("danger", "danger error failure fail missing bug"),
];
const FOLDED: &str = "details accordion expandable collapsible";
const GRIDS: &str = "cardgroup cardgrid cards";

/// Its first word, as in `:::{.callout-tip}`, `> [!TIP]` and `<Tip>`. A tab's `=== "Tip"` has none.
static KIND: Pattern = pattern!(r"^[^=A-Za-z]*(?:callout-)?([A-Za-z]+)");
static TYPE: Pattern = pattern!(r#"\stype=["'](\w+)"#);
static HREF: Pattern = pattern!(r#"\shref=["']([^"'\s<>]+)["']"#);
/// What names a field or a tab that has no title.
static NAME: Pattern = pattern!(r#"\s(?:path|query|body|header|name|value)=(?:"([^"]+)"|'([^']+)')"#);
static PICTURE_ATTRIBUTE: Pattern = pattern!(r#"\s(?:src|alt|width|height)=(?:"[^"]*"|'[^']*')"#);
/// With a `+`, it starts unfolded.
static FOLD: Pattern = pattern!(r"^(?:\?\?\?(\+?)|[> ]+\[![^\]]*\]([+-]))");

/// The lines that go before and after what a marker holds.
pub(super) struct BoxHtml {
    pub opening: Vec<String>,
    pub closing: &'static str,
}

impl BoxHtml {
    /// `written` is the whole marker. `None` if it has nothing to show.
    pub fn of(written: &str, label: &str) -> Option<Self> {
        let title = title(written, label);
        let Some(picture) = picture(written) else { return Self::titled(written, &title) };
        let mut html = Self::titled(written, &title).unwrap_or(Self { opening: Vec::new(), closing: "" });
        html.opening.extend([String::new(), picture]);
        Some(html)
    }

    fn titled(written: &str, label: &str) -> Option<Self> {
        let found = |pattern: &Pattern| first_group(pattern, written);
        let is_component = written.starts_with('<');
        let kind = found(&TYPE).filter(|kind| is_component && tone_of(kind).is_some()).or(found(&KIND));
        let (kind, tone) = (kind.unwrap_or_default(), kind.and_then(tone_of));
        let is_details = is_among(kind, FOLDED);
        let label = match label {
            "" if is_among(kind, GRIDS) => {
                return Some(Self { opening: vec!["<div class=\"cards\">".into()], closing: "</div>" });
            }
            "" if tone.is_none() && !is_details => return None,
            "" => kind[..1].to_uppercase() + &kind[1..],
            label => label.to_owned(),
        };
        let title = match found(&HREF).filter(|_| is_component) {
            Some(href) => format!("<a href=\"{href}\"><strong>{label}</strong></a>"),
            None => format!("<strong>{label}</strong>"),
        };
        let class = format!("class=\"box {}\"", tone.unwrap_or("panel"));
        let (before, after, closing) = match found(&FOLD).or(is_details.then_some("")) {
            Some(sign) => {
                let open = if sign == "+" { " open" } else { "" };
                (format!("<details {class}{open}><summary class=\"box-title\">"), "</summary>", "</details>")
            }
            None => (format!("<div {class}><div class=\"box-title\">"), "</div>", "</div>"),
        };
        // Between blank lines, the title is read as Markdown.
        Some(Self { opening: vec![before, String::new(), title, String::new(), after.into()], closing })
    }
}

/// The Markdown that heads a marker's box. A title that the author gave stands without the admonition's kind.
pub(super) fn title(written: &str, label: &str) -> String {
    let Some(name) = written.strip_prefix('<').and_then(component_name) else {
        let after_marks = written.trim_start_matches([':', '!', '?', '+', '>', '[', ' ', '\t']);
        let is_kind =
            |kind: &str| after_marks.get(..kind.len()).is_some_and(|it| it.eq_ignore_ascii_case(kind));
        return label
            .split_once(": ")
            .filter(|(kind, _)| is_kind(kind))
            .map_or(label, |(_, title)| title)
            .into();
    };
    if !label.is_empty() {
        return with_tags_as_text(label);
    }
    // The name of an `<Icon />` is not for readers.
    let is_named = name.ends_with("Field") || !written.trim_end().ends_with("/>");
    let words = first_group(&NAME, written).filter(|_| is_named).or(first_group(&HREF, written));
    let mut title = String::new();
    for c in words.unwrap_or_default().chars() {
        title.extend((c.is_ascii_punctuation() && !"&#;".contains(c)).then_some('\\'));
        title.push(if c.is_whitespace() { ' ' } else { c });
    }
    title
}

/// Whether a marker with no label and no content has anything for a reader.
pub(super) fn shows_something(written: &str) -> bool {
    picture(written).is_some() || !title(written, "").is_empty()
}

/// Whether `line` starts with a component that only makes a link of some of its words.
pub(super) fn is_plain_link(marker: &Marker<'_>, line: &str) -> bool {
    let Marker::Opening { name, label } = marker else { return false };
    let line = &line[..line.floor_char_boundary(MAX_MARKER_BYTES)];
    let tag = line.split('>').next().unwrap_or_default();
    label.is_empty() && HREF.is_match(tag) && line.contains(&format!("</{name}>"))
}

/// A picture component as an element on one line.
fn picture(written: &str) -> Option<String> {
    written.strip_prefix('<').and_then(component_name).filter(|name| matches!(*name, "Image" | "Img"))?;
    let attributes = PICTURE_ATTRIBUTE.find_iter(written).flat_map(|it| it.as_str().split_whitespace());
    Some(format!("<p><img {}></p>", attributes.collect::<Vec<_>>().join(" ")))
}

/// Escapes each `<` outside code.
fn with_tags_as_text(label: &str) -> String {
    if !label.contains('<') {
        return label.into();
    }
    // With no tag left in it and a word before it, it is read as it will be in the box.
    let probe = format!("a {}", label.replace('<', "("));
    let (mut escaped, mut done) = (String::new(), 0);
    for (_, code) in Parser::new(&probe).into_offset_iter().filter(|(it, _)| matches!(it, Event::Code(_))) {
        let (start, end) = (code.start - 2, code.end - 2);
        escaped += &(label[done..start].replace('<', "&lt;") + &label[start..end]);
        done = end;
    }
    escaped + &label[done..].replace('<', "&lt;")
}

fn first_group<'a>(pattern: &Pattern, written: &'a str) -> Option<&'a str> {
    Some(pattern.captures(written)?.iter().skip(1).flatten().next()?.as_str())
}

fn tone_of(kind: &str) -> Option<&'static str> {
    TONES.iter().find(|(_, kinds)| is_among(kind, kinds)).map(|(tone, _)| *tone)
}

fn is_among(kind: &str, kinds: &str) -> bool {
    kinds.split(' ').any(|known| known.eq_ignore_ascii_case(kind))
}
