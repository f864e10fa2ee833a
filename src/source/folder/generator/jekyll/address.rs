//! Where Jekyll publishes a post, a collection's document or a page.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use unicode_normalization::char::is_combining_mark;

use super::published::Jekyll;
use crate::convert::markdown_file::value::Value;
use crate::location::decode;
use crate::source::error::SourceError;
use crate::source::folder::generator::pages::{
    PageFile, PagePath, Pages, Unknown, date_part, dated, fill, hyphenated, split, text, with_base,
};
use crate::source::folder::generator::rules::{Tree, moment};

const STYLES: [(&str, &str); 5] = [
    ("date", "/:categories/:year/:month/:day/:title:output_ext"),
    ("pretty", "/:categories/:year/:month/:day/:title/"),
    ("ordinal", "/:categories/:year/:y_day/:title:output_ext"),
    ("weekdate", "/:categories/:year/W:week/:short_day/:title:output_ext"),
    ("none", "/:categories/:title:output_ext"),
];
/// GitHub Pages makes no page of these unless they have front matter.
const REPOSITORY_FILES: [&str; 8] = [
    "README",
    "LICENSE",
    "LICENCE",
    "COPYING",
    "CODE_OF_CONDUCT",
    "CONTRIBUTING",
    "ISSUE_TEMPLATE",
    "PULL_REQUEST_TEMPLATE",
];

struct Addresses {
    jekyll: Jekyll,
    settings: Value,
    zone: TimeZone,
    /// The host that GitHub Pages serves it at.
    cname: Option<String>,
    /// Markdown with no front matter becomes a page too.
    renders_bare_files: bool,
}

pub fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    let settings = tree.settings().clone();
    let renders_bare_files = settings
        .each("plugins")
        .iter()
        .any(|name| name.text() == Some("jekyll-optional-front-matter"))
        || tree.files.post("Gemfile").map_or_else(
            |_| {
                settings.get("remote_theme").is_some()
                    || settings.text_of(&["theme"]).is_some_and(|theme| theme.starts_with("jekyll-theme-"))
            },
            |gems| {
                gems.lines().any(|line| line.trim_start().starts_with("gem") && line.contains("github-pages"))
            },
        );
    let cname = tree.files.post(&format!("{}CNAME", tree.content)).ok();
    let cname = cname.and_then(|text| Some(format!("https://{}", text.split_whitespace().next()?)));
    Ok(Box::new(Addresses {
        jekyll: Jekyll::new(tree)?,
        zone: tree.zone(),
        settings,
        cname,
        renders_bare_files,
    }))
}

fn slugified(text: &str, also_kept: &str) -> String {
    hyphenated(text, |c| c.is_alphanumeric() || is_combining_mark(c) || also_kept.contains(c))
}

impl Addresses {
    fn post_pattern(&self) -> &str {
        let style = self.settings.text_of(&["permalink"]).unwrap_or("date");
        STYLES.iter().find(|(name, _)| *name == style).map_or(style, |(_, pattern)| pattern)
    }

    /// Pages end as posts do.
    fn ending(&self) -> &str {
        ["/", ":output_ext"].into_iter().find(|end| self.post_pattern().ends_with(end)).unwrap_or_default()
    }

    /// In the site's zone. YAML takes an unquoted time that has seconds and no offset for UTC.
    fn date(&self, written: &str, matter: &str) -> Option<DateTime> {
        let is_quoted = ['"', '\''].iter().any(|quote| matter.contains(&format!("{quote}{written}")));
        let zone = if !is_quoted && written.matches(':').count() >= 2 { &TimeZone::UTC } else { &self.zone };
        Some(self.zone.to_datetime(moment(written, zone)?))
    }

    fn document(
        &self,
        file: &PageFile<'_>,
        path: &str,
        collection: &str,
        top: &str,
    ) -> Result<String, Unknown> {
        let field = |key| self.jekyll.field(path, file.fields, key);
        let (folder, stem, _) = split(&path[top.len()..]);
        let in_name = dated(stem);
        let slug = field("slug").and_then(Value::text).unwrap_or(in_name.map_or(stem, |(_, rest)| rest));
        let date = match field("date").and_then(Value::text) {
            Some(written) => self.date(written, file.matter),
            None => in_name.map(|(day, _)| day.into()),
        };
        let above =
            top.strip_suffix("_posts").and_then(|above| above.strip_prefix(&self.jekyll.collections_dir));
        let mut names: Vec<_> = above.unwrap_or_default().split('/').collect();
        for key in ["categories", "category"] {
            match field(key) {
                Some(Value::Text(words)) if key == "categories" => names.extend(words.split_whitespace()),
                Some(value) => names.extend(value.items().iter().chain([value]).filter_map(Value::text)),
                None => {}
            }
        }
        let mut categories = Vec::new();
        for name in names.into_iter().map(str::to_lowercase) {
            if !categories.contains(&name) {
                categories.push(name);
            }
        }
        let usual = match collection {
            "posts" => self.post_pattern().into(),
            _ => format!("/:collection/:path{}", self.ending()),
        };
        let own = field("permalink").or(self.settings.at(&["collections", collection, "permalink"]));
        fill(own.and_then(Value::text).unwrap_or(&usual), |name| match name {
            "title" => Some(slugified(slug, "._~!$&'()+,;=@")),
            "slug" => Some(slugified(slug, "").to_lowercase()),
            "name" => Some(slugified(stem, "").to_lowercase()),
            "path" => Some(format!("{folder}{stem}")),
            "collection" => Some(collection.into()),
            "output_ext" => Some(".html".into()),
            "categories" => Some(categories.join("/")),
            "slugified_categories" => {
                Some(categories.iter().map(|name| slugified(name, "")).collect::<Vec<_>>().join("/"))
            }
            "hour" => Some(format!("{:02}", date?.hour())),
            "minute" => Some(format!("{:02}", date?.minute())),
            "second" => Some(format!("{:02}", date?.second())),
            _ => date_part(name, date?.date()),
        })
    }
}

impl Pages for Addresses {
    fn home(&self) -> Result<Option<String>, Unknown> {
        let host = text(&self.settings, "url")?.filter(|url| !url.is_empty()).or(self.cname.as_deref());
        let base = text(&self.settings, "baseurl")?.unwrap_or_default();
        Ok(host.map(|host| with_base(host, base)))
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let Some(path) = file.within(&self.jekyll.content) else { return Ok(None) };
        let (folder, mut stem, extension) = split(path);
        let collection = self.jekyll.collection_of(path);
        let is_markdown = ["md", "markdown", "mkd"].contains(&extension.to_lowercase().as_str());
        if !is_markdown && extension != "html" {
            return Ok(None);
        }
        let is_bare =
            file.matter.is_empty() && !file.files.post(file.path).is_ok_and(|text| text.starts_with("---"));
        match collection {
            Some((name, top, _)) if name == "posts" || !is_bare => {
                return Ok(Some(decode(&self.document(file, path, name, top)?).into()));
            }
            Some(_) => return Ok(None),
            None if !is_bare => {}
            None if !is_markdown => return Ok(Some(path.into())),
            None if !self.renders_bare_files => return Ok(None),
            None if stem == "README"
                && !["md", "html"]
                    .iter()
                    .any(|end| file.files.has(&format!("{}index.{end}", split(file.path).0))) =>
            {
                stem = "index";
            }
            None if REPOSITORY_FILES.contains(&stem.to_uppercase().as_str()) => return Ok(None),
            None => {}
        }
        let usual =
            if stem == "index" { "/:path/".into() } else { format!("/:path/:basename{}", self.ending()) };
        let own = self.jekyll.field(path, file.fields, "permalink").and_then(Value::text).map(decode);
        let value = |name: &str| match name {
            "path" => Some(folder.trim_end_matches('/').into()),
            "basename" => Some(stem.into()),
            "output_ext" => Some(".html".into()),
            _ => None,
        };
        fill(own.as_deref().unwrap_or(&usual), value).map(Some)
    }
}
