//! The HTML that may stand in a page, and the sanitiser that holds it to that.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use ammonia::Builder;

use crate::convert::html::parse;
use crate::markdown::BOX_CLASSES;

const MAX_RECLEANINGS: usize = 3;

/// The elements that authors may write, and the attributes that they may give them.
///
/// A parser opens an unclosed `<b>` or the like again in every later paragraph, so those have no attributes to repeat.
const ELEMENTS: [(&str, &[&str]); 10] = [
    ("a b cite code del dfn em i ins kbd mark q rp rt ruby s samp small strike strong sub sup tt u var", &[]),
    ("br caption center dd dl dt figcaption figure hr img pre table tbody tfoot thead tr ul wbr", &[]),
    ("h2 h3 h4 h5 h6 p", &["align", "dir", "lang"]),
    ("blockquote span", &["dir", "lang"]),
    ("div summary", &["align", "class", "dir", "lang"]),
    ("details", &["class", "open"]),
    ("td th", &["align", "colspan", "rowspan"]),
    ("ol", &["reversed", "start", "type"]),
    ("li", &["value"]),
    ("abbr", &["title"]),
];

/// Those that only the gateway writes, having checked their values.
const OWN_ATTRIBUTES: [(&str, &[&str]); 3] =
    [("a", &["href"]), ("img", &["src", "alt", "title", "width", "height"]), ("input", &["checked"])];

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::empty();
    builder.tag_attributes(HashMap::new()).generic_attributes(HashSet::from(["id"]));
    for (elements, attributes) in ELEMENTS.into_iter().chain(OWN_ATTRIBUTES) {
        for element in elements.split(' ') {
            let plain = attributes.iter().filter(|name| **name != "class");
            builder.add_tags([element]).add_tag_attributes(element, plain);
            if attributes.contains(&"class") {
                builder.add_allowed_classes(element, &BOX_CLASSES);
            }
        }
    }
    builder
        .add_allowed_classes("span", ["image", "embed"])
        .add_tags(["section"])
        .add_allowed_classes("section", ["footnotes"])
        .set_tag_attribute_value("input", "type", "checkbox")
        .set_tag_attribute_value("input", "disabled", "")
        .set_tag_attribute_value("img", "loading", "lazy")
        .url_schemes(HashSet::from(["http", "https", "mailto"]))
        .link_rel(None);
    builder
});

/// The attributes that an author may give an element. `None` if they may not write it.
pub fn attributes_of(element: &str) -> Option<&'static [&'static str]> {
    let found = ELEMENTS.iter().find(|(elements, _)| elements.split(' ').any(|known| known == element));
    found.map(|(_, attributes)| *attributes)
}

/// `None` if it is nested too deep, would take too much work, or does not settle.
///
/// A parser may build a tree that no HTML stands for, such as an item within an item. A browser reads that as
/// another tree, whose closing tags end the page's own elements. So only what is read back the same is given.
pub fn clean(html: &str) -> Option<String> {
    let mut cleaned = clean_once(html)?;
    for _ in 0..MAX_RECLEANINGS {
        let again = clean_once(&cleaned)?;
        // Each reading drops a line break at the start of a `<pre>`.
        if again.bytes().filter(|&byte| byte != b'\n').eq(cleaned.bytes().filter(|&byte| byte != b'\n')) {
            return Some(cleaned);
        }
        cleaned = again;
    }
    None
}

fn clean_once(html: &str) -> Option<String> {
    // The sanitiser's own parser has no limits, so one that has goes first.
    parse(html).ok()?;
    Some(SANITISER.clean(html).to_string())
}
