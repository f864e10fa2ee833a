//! The HTML that sets an admonition or a component apart on a page.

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
        let found =
            |pattern: &Pattern| Some(pattern.captures(written)?.iter().skip(1).flatten().next()?.as_str());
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

fn tone_of(kind: &str) -> Option<&'static str> {
    TONES.iter().find(|(_, kinds)| is_among(kind, kinds)).map(|(tone, _)| *tone)
}

fn is_among(kind: &str, kinds: &str) -> bool {
    kinds.split(' ').any(|known| known.eq_ignore_ascii_case(kind))
}
