//! Finds where a Markdown file asks for another file's text.

use std::ops::Range;

use super::comments::{code_in, covers};
use super::selection::Selection;
use crate::markdown::WIKI_LINK;
use crate::text::{Pattern, pattern};

static MDBOOK: Pattern = pattern!(r"\\?\{\{\s*#(include|rustdoc_include|playground)\s+([^}\s]+)[^}]*\}\}");
static SNIPPET: Pattern = pattern!(r#"(?m)^[ \t>]*(-+8<-+[ \t]+["']([^;\n].*)["'])[ \t]*$"#);
static SNIPPET_BLOCK: Pattern = pattern!(r"(?m)^[ \t]*(-+8<-+[ \t]*\n((?s:.*?))^[ \t]*-+8<-+)[ \t]*$");
static PLUGIN: Pattern = pattern!(r#"\{%-?\s*include(?:-markdown)?\s+["']([^"'\n]+)["']((?s:.*?))%\}"#);
static BOUND: Pattern = pattern!(r#"\s(start|end)=(?:"([^"]*)"|'([^']*)')"#);

/// Whose way of asking it is, which decides where the file is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    MdBook,
    /// MkDocs' `--8<--`.
    Snippet,
    /// MkDocs' include-markdown plugin.
    Plugin,
    /// Obsidian's `![[Note]]`.
    Embed,
}

pub struct Include<'a> {
    /// The bytes that the text replaces.
    pub range: Range<usize>,
    pub syntax: Syntax,
    /// Each file as it is written, and the part that is wanted of it.
    pub files: Vec<(&'a str, Selection<'a>)>,
    /// The text is Rust that needs a fence around it.
    pub is_playground: bool,
}

/// Those in the given syntaxes, in order. Only embeds stop at code: the generators replace theirs before they parse.
pub fn find<'a>(text: &'a str, is_used: impl Fn(Syntax) -> bool) -> Vec<Include<'a>> {
    let mut found = Vec::new();
    let mut add = |syntax, place: Option<regex::Match<'a>>, files, is_playground| {
        found.extend(place.map(|place| Include { range: place.range(), syntax, files, is_playground }));
    };
    let matches = |syntax, sign, pattern: &'static Pattern| {
        (text.contains(sign) && is_used(syntax)).then(|| pattern.captures_iter(text)).into_iter().flatten()
    };
    let group = |found: &regex::Captures<'a>, index| found.get(index).map_or("", |group| group.as_str());

    for it in matches(Syntax::MdBook, "{{", &MDBOOK).filter(|it| !it[0].starts_with('\\')) {
        add(Syntax::MdBook, it.get(0), vec![Selection::mdbook(group(&it, 2))], &it[1] == "playground");
    }
    for it in matches(Syntax::Snippet, "8<", &SNIPPET).chain(matches(Syntax::Snippet, "8<", &SNIPPET_BLOCK)) {
        let names =
            group(&it, 2).lines().map(str::trim).filter(|name| !name.is_empty() && !name.starts_with(';'));
        add(Syntax::Snippet, it.get(1), names.map(Selection::snippet).collect(), false);
    }
    for it in matches(Syntax::Plugin, "{%", &PLUGIN) {
        let bound = |name| {
            let bound = BOUND.captures_iter(group(&it, 2)).find(|bound| &bound[1] == name)?;
            Some(bound.get(2).or(bound.get(3))?.as_str())
        };
        add(
            Syntax::Plugin,
            it.get(0),
            vec![(group(&it, 1), Selection::Between(bound("start"), bound("end")))],
            false,
        );
    }
    let mut code = None;
    for it in matches(Syntax::Embed, "![[", &WIKI_LINK).filter(|it| it[0].starts_with('!')) {
        let at = it.get_match().start();
        if !text[..at].ends_with('\\') && !covers(code.get_or_insert_with(|| code_in(text, 0)), at) {
            add(Syntax::Embed, it.get(0), vec![Selection::embed(group(&it, 1))], false);
        }
    }
    found.sort_by_key(|include| include.range.start);
    found.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    found
}
