//! VitePress: `srcDir`, `srcExclude`, `rewrites`, `cleanUrls` and `base`.

use regex::Regex;

use super::pages::{PageFile, PagePath, Pages, Unknown, split, text, with_base};
use super::rules::{Generator, Tree, glob, prefix};
use super::script::{self, COMPUTED, SPREAD};
use crate::convert::markdown_file::value::Value;
use crate::markdown::HeadingIds;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files};

pub const GENERATOR: Generator =
    Generator { find, content: ("srcDir", ""), machinery: &[], output: "outDir", rules: None, pages };

fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    let names = ["config", "config/index"].into_iter().flat_map(|stem| {
        ["js", "ts", "mjs", "mts"].map(|extension| format!(".vitepress/{stem}.{extension}"))
    });
    Ok(names.into_iter().find(|name| files.has(name)).map(|file| {
        let settings = files.post(&file).ok().and_then(|text| script::config(&text, None));
        ConfigFile { file, settings: settings.unwrap_or(Value::Map(vec![(SPREAD.into(), COMPUTED)])) }
    }))
}

struct VitePress {
    settings: Value,
    /// Each pattern, and what replaces it.
    rewrites: Option<Vec<(Regex, String)>>,
}

fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    let rewrites = match tree.settings().get("rewrites") {
        Some(Value::Map(rules)) => rules.iter().map(|(from, to)| rewrite(from, to.text()?)).collect(),
        Some(_) => None,
        None => Some(Vec::new()),
    };
    Ok(Box::new(VitePress { settings: tree.settings().clone(), rewrites }))
}

/// `:name` is one name of a path, and `:name*` or `:name(.*)` the rest of it.
fn rewrite(from: &str, to: &str) -> Option<(Regex, String)> {
    let parameter = Regex::new(r":(\w+)(\*|\+|\(\.\*\))?").ok()?;
    if parameter.replace_all(&format!("{from}{to}"), "").contains(['(', '{', '*', '?', '$']) {
        return None;
    }
    let mut literals = parameter.split(from).map(regex::escape);
    let mut pattern = literals.next()?;
    for (found, literal) in parameter.captures_iter(from).zip(literals) {
        pattern +=
            &format!("(?<{}>{}){literal}", &found[1], if found.get(2).is_some() { ".*" } else { "[^/]+" });
    }
    Some((Regex::new(&format!("^{pattern}$")).ok()?, parameter.replace_all(to, "$${$1}").into()))
}

impl Pages for VitePress {
    fn heading_ids(&self) -> HeadingIds {
        HeadingIds::Common { takes_written: true }
    }

    fn home(&self) -> Result<Option<String>, Unknown> {
        let Some(sitemap) = self.settings.get("sitemap") else { return Ok(None) };
        let base = text(&self.settings, "base")?.unwrap_or_default();
        Ok(text(sitemap, "hostname")?.map(|host| with_base(host, base)))
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let content = prefix(text(&self.settings, "srcDir")?.unwrap_or_default());
        let Some(inner) = file.within(&content).filter(|inner| inner.ends_with(".md")) else {
            return Ok(None);
        };
        if self.settings.get(SPREAD).is_some() {
            return Err(Unknown("a config that is put together by code".into()));
        }
        for pattern in self.settings.each("srcExclude") {
            let pattern = pattern.text().and_then(|text| glob(text.trim_start_matches("./")));
            if pattern.ok_or_else(|| Unknown::key("srcExclude"))?.is_match(inner) {
                return Ok(None);
            }
        }
        // A name in brackets is a template for pages that a program lists.
        if inner.contains('[') || inner.starts_with("public/") {
            return Ok(None);
        }
        let rewrites = self.rewrites.as_ref().ok_or_else(|| Unknown::key("rewrites"))?;
        let rule = rewrites.iter().find(|(from, _)| from.is_match(inner));
        let moved = rule.map_or(inner.into(), |(from, to)| from.replace(inner, to.as_str()));
        Ok(Some(match split(&moved) {
            (folder, "index", _) => folder.into(),
            (folder, stem, _) if self.settings.flag("cleanUrls") == Some(true) => format!("{folder}{stem}"),
            (folder, stem, _) => format!("{folder}{stem}.html"),
        }))
    }
}
