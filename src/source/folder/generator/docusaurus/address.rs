//! Where Docusaurus publishes its docs, blog posts and pages.

use std::sync::LazyLock;

use regex::Regex;

use crate::convert::markdown_file::value::Value;
use crate::source::error::SourceError;
use crate::source::folder::files::name_of;
use crate::source::folder::generator::pages::{
    PageFile, PagePath, Pages, Unknown, flag, split, text, with_base,
};
use crate::source::folder::generator::rules::{Tree, glob, prefix};
use crate::source::folder::generator::script::{COMPUTED, SPREAD};

/// Each content plugin, with the folder and the route that it has by default.
const PLUGINS: [(&str, &str, &str); 3] =
    [("docs", "docs", "docs"), ("blog", "blog", "blog"), ("pages", "src/pages", "")];

static NUMBERED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^([0-9]+)(?:[-_.][0-9]|\s*[-_.]+\s*([^-_.\s].*)$)").ok());
static DATED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(.*)([0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2})[-/]?(.*)$").ok());

/// A folder that one plugin publishes under one route.
struct Section {
    plugin: &'static str,
    options: Value,
    folder: String,
    route: String,
}

struct Addresses {
    settings: Value,
    sections: Result<Vec<Section>, Unknown>,
}

pub fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    Ok(Box::new(Addresses { settings: tree.settings().clone(), sections: sections(tree) }))
}

/// Each use of a content plugin, with its options.
fn uses(settings: &Value, plugin: &str) -> Vec<Value> {
    let named = |key, name: String| {
        settings.each(key).iter().filter_map(move |entry| {
            let own = entry.items().first().unwrap_or(entry).text()?;
            own.ends_with(&name).then(|| entry.items().get(1).cloned().unwrap_or_default())
        })
    };
    let of_preset = |preset: Value| match preset {
        Value::Map(_) => preset.get(plugin).cloned().unwrap_or_default(),
        _ => COMPUTED,
    };
    let mut uses: Vec<_> = named("presets", "classic".into()).map(of_preset).collect();
    uses.extend(named("plugins", format!("content-{plugin}")));
    match settings.get("presets").or(settings.get(SPREAD)) {
        None if uses.is_empty() => uses.push(Value::default()),
        Some(_) if uses.is_empty() && plugin == "docs" => uses.push(COMPUTED),
        _ => {}
    }
    uses.retain(|options| options.as_bool() != Some(false));
    uses
}

fn is_literal(table: &Value) -> bool {
    matches!(table, Value::Map(_)) && table.get(SPREAD).is_none()
}

fn sections(tree: &Tree<'_>) -> Result<Vec<Section>, Unknown> {
    let mut sections = Vec::new();
    for (plugin, folder, route) in PLUGINS {
        for options in uses(tree.settings(), plugin) {
            if !is_literal(&options) || !options.get("versions").is_none_or(is_literal) {
                return Err(Unknown(format!("how the plugin `{plugin}` is set up")));
            }
            let folder = prefix(text(&options, "path")?.unwrap_or(folder));
            let route = text(&options, "routeBasePath")?.unwrap_or(route);
            let folders = if plugin == "docs" {
                versions(tree, &options, folder)?
            } else {
                vec![(folder, String::new())]
            };
            sections.extend(folders.into_iter().map(|(folder, version)| Section {
                plugin,
                options: options.clone(),
                folder,
                route: format!("{route}/{version}"),
            }));
        }
    }
    sections.sort_by_key(|section| std::cmp::Reverse(section.folder.len()));
    Ok(sections)
}

/// The folder of each published version of the docs, and what it adds to the route.
fn versions(tree: &Tree<'_>, options: &Value, current: String) -> Result<Vec<(String, String)>, Unknown> {
    let id =
        text(options, "id")?.filter(|id| *id != "default").map(|id| format!("{id}_")).unwrap_or_default();
    let list = format!("{id}versions.json");
    let mut names: Vec<String> = Vec::new();
    if tree.files.has(&list) && flag(options, "disableVersioning")? != Some(true) {
        let parsed = tree.files.post(&list).ok().and_then(|text| serde_json::from_str(&text).ok());
        names = parsed.ok_or_else(|| Unknown::key(&list))?;
    }
    if flag(options, "includeCurrentVersion")? != Some(false) {
        names.push("current".into());
    }
    if let Some(only) = options.get("onlyIncludeVersions") {
        names.retain(|name| only.items().iter().any(|kept| kept.text() == Some(name)));
        names.first().ok_or_else(|| Unknown::key("onlyIncludeVersions"))?;
    }
    let last = text(options, "lastVersion")?.or(names.first().map(String::as_str));
    let version = |name: &String| {
        let own = options.at(&["versions", name]).map(|own| text(own, "path")).transpose()?.flatten();
        let (folder, usual) = match name.as_str() {
            "current" => (current.clone(), "next"),
            name => (format!("{id}versioned_docs/version-{name}/"), name),
        };
        Ok((folder, own.unwrap_or(if last == Some(name) { "" } else { usual }).to_owned()))
    };
    names.iter().map(version).collect()
}

/// The number in `02-install`, and the rest. A date or a version has none.
fn numbered(name: &str) -> Option<(&str, &str)> {
    let found = NUMBERED.as_ref()?.captures(name)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}

impl Section {
    fn lists(&self, key: &str, inner: &str) -> Result<Option<bool>, Unknown> {
        let Some(patterns) = self.options.get(key) else { return Ok(None) };
        let globs: Option<Vec<_>> = patterns.items().iter().map(|pattern| glob(pattern.text()?)).collect();
        let globs = globs.ok_or_else(|| Unknown::key(key))?;
        Ok((!globs.is_empty()).then(|| globs.iter().any(|glob| glob.is_match(inner))))
    }

    fn doc(&self, inner: &str, fields: &Value) -> Result<String, Unknown> {
        let strips = flag(&self.options, "numberPrefixParser")? != Some(false)
            && fields.flag("parse_number_prefixes") != Some(false);
        let bare = |name: &str| numbered(name).filter(|_| strips).map_or(name, |(_, rest)| rest).to_owned();
        let (folder, stem, _) = split(inner);
        let is_index = ["index", "readme", name_of(folder.trim_end_matches('/'))]
            .iter()
            .any(|name| stem.eq_ignore_ascii_case(name));
        let folder = folder.split('/').map(bare).collect::<Vec<_>>().join("/");
        Ok(match fields.text_of(&["slug"]) {
            Some(slug) if slug.starts_with('/') => slug.into(),
            Some(slug) => format!("{folder}{slug}"),
            None if is_index => folder,
            None => folder + &fields.text_of(&["id"]).map_or_else(|| bare(stem), str::to_owned),
        })
    }
}

fn blog_post(inner: &str) -> String {
    let (folder, stem, _) = split(inner);
    let whole = format!("{folder}{stem}");
    let whole = whole.strip_suffix("/index").unwrap_or(&whole);
    match DATED.as_ref().and_then(|form| form.captures(whole)) {
        Some(found) => format!("{}/{}{}", found[2].replace('-', "/"), &found[1], &found[3]),
        None => whole.into(),
    }
}

impl Pages for Addresses {
    fn home(&self) -> Result<Option<String>, Unknown> {
        let Some(host) = text(&self.settings, "url")? else { return Ok(None) };
        Ok(Some(with_base(host, text(&self.settings, "baseUrl")?.unwrap_or_default())))
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let sections = self.sections.as_ref().map_err(Unknown::clone)?;
        let found = sections.iter().find_map(|section| Some((section, file.within(&section.folder)?)));
        let Some((section, inner)) = found else {
            return if file.within("i18n/").is_some() { Err(Unknown::key("i18n")) } else { Ok(None) };
        };
        let (folder, stem, extension) = split(inner);
        if !matches!(extension, "md" | "mdx")
            || section.lists("include", inner)? == Some(false)
            || section.lists("exclude", inner)? == Some(true)
        {
            return Ok(None);
        }
        let slug = match (section.plugin, file.fields.text_of(&["slug"])) {
            ("docs", _) => section.doc(inner, file.fields)?,
            (_, Some(slug)) => slug.into(),
            ("blog", None) => blog_post(inner),
            _ => format!("{folder}{}", if stem == "index" { "" } else { stem }),
        };
        let path = format!("{}/{slug}", section.route);
        Ok(Some(match self.settings.flag("trailingSlash") {
            Some(true) => format!("{path}/"),
            Some(false) => path.trim_end_matches('/').into(),
            None => path,
        }))
    }

    fn position(&self, file: &PageFile<'_>) -> Option<f64> {
        let in_name = || Some(numbered(split(file.path).1)?.0);
        file.fields.text_of(&["sidebar_position"]).or_else(in_name)?.parse().ok()
    }
}
