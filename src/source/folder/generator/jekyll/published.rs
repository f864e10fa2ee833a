//! What Jekyll publishes: `exclude` and `include`, special names, collections, `defaults` and future posts.

use std::sync::LazyLock;

use globset::GlobMatcher;
use jiff::tz::TimeZone;
use regex::Regex;

use crate::convert::markdown_file::value::Value;
use crate::site::Skip;
use crate::source::error::SourceError;
use crate::source::folder::files::{name_of, steps};
use crate::source::folder::generator::rules::{
    Period, Rules, Tree, date_in_name, glob, moment, prefix, wildcard,
};

static POST_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[0-9]{2,4}-[0-9]{1,2}-[0-9]{1,2}-").ok());

pub struct Jekyll {
    pub content: String,
    exclude: Vec<Pattern>,
    include: Vec<Pattern>,
    pub collections_dir: String,
    /// Each one's name, and whether its documents become pages.
    collections: Vec<(String, bool)>,
    /// The one that prevails comes last.
    defaults: Vec<Defaults>,
    /// The zone of its dates, where it waits for them.
    waits_in: Option<TimeZone>,
}

/// Jekyll takes a pattern both as a glob and as the start of a path.
struct Pattern {
    start: String,
    glob: GlobMatcher,
}

impl Pattern {
    fn new(text: &str, parse: fn(&str) -> Option<GlobMatcher>) -> Option<Self> {
        let start = text.trim_start_matches("./").trim_start_matches('/');
        Some(Self { start: start.into(), glob: parse(start)? })
    }

    fn matches(&self, path: &str) -> bool {
        path.starts_with(&self.start) || self.glob.is_match(path)
    }
}

struct Defaults {
    path: Pattern,
    kind: Option<String>,
    values: Value,
}

impl Jekyll {
    pub fn new(tree: &mut Tree<'_>) -> Result<Self, SourceError> {
        let settings = tree.settings();
        let waits_in = (settings.flag("future") != Some(true)).then(|| tree.zone());
        let patterns = |key| tree.patterns(settings, key, |text| Pattern::new(text, wildcard));
        let (mut exclude, include) = (patterns("exclude")?, patterns("include")?);
        exclude.extend(Pattern::new("gemfiles", wildcard));
        exclude.retain(|pattern| include.iter().all(|included| included.start != pattern.start));

        let mut defaults = Vec::new();
        for set in settings.each("defaults") {
            let Some(values) = set.get("values").cloned() else { continue };
            let scope = |key| set.at(&["scope", key]).and_then(Value::text);
            let path = Pattern::new(scope("path").unwrap_or_default().trim_end_matches("/**"), glob);
            let path = path.ok_or_else(|| tree.not_understood("defaults"))?;
            defaults.push(Defaults { path, kind: scope("type").map(Into::into), values });
        }
        defaults.sort_by_key(|set| (set.path.glob.glob().glob().len(), set.kind.is_some()));

        // A table of settings by name, or only a list of names.
        let collections = settings.each("collections").iter().flat_map(|collections| {
            let described = collections
                .entries()
                .iter()
                .map(|(name, own)| (name.clone(), own.flag("output") == Some(true)));
            described.chain(collections.text().map(|name| (name.into(), false)))
        });
        Ok(Self {
            content: tree.content.clone(),
            exclude,
            include,
            collections_dir: prefix(settings.text_of(&["collections_dir"]).unwrap_or_default()),
            collections: collections.collect(),
            defaults,
            waits_in,
        })
    }

    /// A file's own value for `key`, or else what `defaults` gives it.
    pub fn field<'a>(&'a self, path: &str, fields: &'a Value, key: &str) -> Option<&'a Value> {
        let collection = self.collection_of(path).map(|(name, ..)| name);
        let spellings = [path, path.strip_prefix(&self.collections_dir).unwrap_or(path)];
        let applies = |set: &&Defaults| {
            set.kind.as_deref().is_none_or(|kind| kind == collection.unwrap_or("pages"))
                && spellings.into_iter().flat_map(steps).any(|step| set.path.matches(step))
        };
        fields
            .get(key)
            .or_else(|| self.defaults.iter().rev().filter(applies).find_map(|set| set.values.get(key)))
    }

    /// The collection that a file is in, its folder, and whether its documents become pages.
    pub fn collection_of<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str, bool)> {
        let within = path.strip_prefix(&self.collections_dir)?;
        if let Some(folder) = steps(path).find(|step| name_of(step) == "_posts") {
            return Some(("posts", folder, true));
        }
        let name = within.strip_prefix('_')?.split_once('/')?.0;
        let (_, is_output) = self.collections.iter().find(|(known, _)| known == name)?;
        Some((name, &path[..self.collections_dir.len() + 1 + name.len()], *is_output))
    }
}

impl Rules for Jekyll {
    fn leaves_out(&self, path: &str) -> Option<Skip> {
        let path = path.strip_prefix(&self.content)?;
        if self.include.iter().any(|pattern| pattern.start == path) {
            return None;
        }
        let collection = self.collection_of(path);
        let is_dropped = |step: &str| {
            let name = name_of(step);
            let is_special = name.starts_with(['_', '#', '~']) || name.ends_with(['~', '.']);
            let is_special = is_special && collection.is_none_or(|(_, folder, _)| folder != step);
            (is_special || self.exclude.iter().any(|pattern| pattern.matches(step)))
                && !self.include.iter().any(|pattern| pattern.matches(name))
        };
        let is_named_as_post = || POST_NAME.as_ref().is_some_and(|form| form.is_match(name_of(path)));
        match collection {
            _ if steps(path).any(is_dropped) => Some(Skip::Excluded),
            Some(("posts", ..)) if !is_named_as_post() => Some(Skip::NotAPage),
            Some((.., false)) => Some(Skip::NotAPage),
            _ => None,
        }
    }

    fn period(&self, path: &str, fields: &Value) -> Result<Period, Skip> {
        let Some(path) = path.strip_prefix(&self.content) else { return Ok(Period::default()) };
        let collection = self.collection_of(path).map(|(name, ..)| name);
        let field = |key| self.field(path, fields, key);
        if field("published").is_some_and(|value| value.is_blank() || value.as_bool() == Some(false)) {
            return Err(Skip::Draft);
        }
        let from = self.waits_in.as_ref().filter(|_| collection.is_some()).and_then(|zone| {
            // Whether a time is read in the site's zone or in UTC depends on how it is quoted.
            let written = field("date").and_then(Value::text).and_then(|date| {
                moment(date, zone).max(moment(date, &TimeZone::UTC).filter(|_| date.contains(':')))
            });
            written.or_else(|| date_in_name(name_of(path), zone))
        });
        Ok(Period { from, until: None })
    }
}
