//! Hexo: names that start with `_`, its lists of globs, `future: false`, and tags that a plugin encrypts.

mod address;

use globset::GlobMatcher;
use jiff::tz::TimeZone;

use super::rules::{Generator, Period, Rules, Tree, any_match, date_in_name, glob_with_choices, moment};
use crate::convert::markdown_file::value::Value;
use crate::site::Skip;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files, name_of, steps, undecided};

pub const GENERATOR: Generator = Generator {
    find,
    content: ("source_dir", "source"),
    machinery: MACHINERY,
    output: "public_dir",
    rules: Some(rules),
    pages: address::pages,
};

/// Jekyll's too, since a tree that has moved from one to the other often keeps both.
pub const MACHINERY: &[&str] = &["themes", "scaffolds", "public", "_site", "_includes", "_layouts", "vendor"];

const CONFIG_FILES: [&str; 3] = ["_config.yml", "_config.yaml", "_config.json"];

fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    Ok(files.first_config(&CONFIG_FILES)?.filter(|config| owns(files, &config.settings)))
}

/// Jekyll's config has the same name.
pub fn owns(files: &Files<'_>, settings: &Value) -> bool {
    let has_its_folders = || files.has("source/_posts") || (files.has("source") && files.has("scaffolds"));
    ["source_dir", "public_dir", "new_post_name"].iter().any(|key| settings.get(key).is_some())
        || files.post("package.json").is_ok_and(|text| text.contains("\"hexo\""))
        || (settings.get("source").is_none() && has_its_folders())
}

/// The tags whose posts hexo-blog-encrypt locks. They count even if the tree does not look like Hexo's.
pub fn locked_tags(files: &Files<'_>) -> Result<Vec<String>, SourceError> {
    let Some(ConfigFile { file, settings }) = files.first_config(&CONFIG_FILES)? else {
        return Ok(Vec::new());
    };
    let tags = settings.all("encrypt").flat_map(|encrypt| encrypt.each("tags"));
    let name = |tag: &Value| tag.text_of(&["name"]).map(str::to_owned);
    tags.map(|tag| name(tag).ok_or_else(|| undecided(&file, "a tag under `encrypt` has no `name`"))).collect()
}

struct Hexo {
    content: String,
    /// Hexo matches `ignore` against whole paths.
    root: String,
    ignore: Vec<GlobMatcher>,
    include: Vec<GlobMatcher>,
    exclude: Vec<GlobMatcher>,
    skip_render: Vec<GlobMatcher>,
    /// The zone of its dates, where it waits for them.
    waits_in: Option<TimeZone>,
}

fn rules(tree: &mut Tree<'_>) -> Result<Box<dyn Rules>, SourceError> {
    let settings = tree.settings();
    let waits_in = (settings.flag("future") == Some(false)).then(|| tree.zone());
    let globs = |key| tree.patterns(settings, key, glob_with_choices);
    Ok(Box::new(Hexo {
        content: tree.content.clone(),
        root: tree.files.folder().map(|root| root.to_string_lossy().into()).unwrap_or_default(),
        ignore: globs("ignore")?,
        include: globs("include")?,
        exclude: globs("exclude")?,
        skip_render: globs("skip_render")?,
        waits_in,
    }))
}

impl Rules for Hexo {
    fn leaves_out(&self, path: &str) -> Option<Skip> {
        let inner = path.strip_prefix(&self.content)?;
        let is_hidden = |path: &str| path.split('/').any(|name| name.starts_with('_'));
        let is_ignored =
            |step| any_match(&self.ignore, step) || any_match(&self.ignore, &format!("{}/{step}", self.root));
        let is_excluded = match inner.strip_prefix("_posts/") {
            // Any other file that is not rendered is published as it is.
            Some(post) => is_hidden(post) || any_match(&self.skip_render, inner),
            None => any_match(&self.exclude, inner) || (is_hidden(inner) && !any_match(&self.include, inner)),
        };
        (is_excluded || steps(path).any(is_ignored)).then_some(Skip::Excluded)
    }

    fn period(&self, path: &str, fields: &Value) -> Result<Period, Skip> {
        let from = self.waits_in.as_ref().filter(|_| path.starts_with(&self.content)).and_then(|zone| {
            let written = fields.text_of(&["date"]).and_then(|date| moment(date, zone));
            written.or_else(|| date_in_name(name_of(path), zone))
        });
        Ok(Period { from, until: None })
    }
}
