//! Where Hexo publishes a post or a page.

use globset::GlobMatcher;
use jiff::civil::Date;
use regex::Regex;

use crate::convert::markdown_file::value::Value;
use crate::markdown::HeadingIds;
use crate::site::PostDate;
use crate::source::error::SourceError;
use crate::source::folder::files::name_of;
use crate::source::folder::generator::pages::{
    PageFile, PagePath, Pages, Unknown, date_part, fill, hyphenated, split, text, with_base, without_accents,
};
use crate::source::folder::generator::rules::{Tree, any_match, glob_with_choices};

struct Addresses {
    settings: Value,
    content: String,
    skip_render: Vec<GlobMatcher>,
    /// `new_post_name`, by which a post's file name is taken apart.
    name: Option<Regex>,
}

pub fn pages(tree: &mut Tree<'_>) -> Result<Box<dyn Pages>, SourceError> {
    let settings = tree.settings().clone();
    let (folder, stem, _) = split(settings.text_of(&["new_post_name"]).unwrap_or(":title.md"));
    let name = fill(&regex::escape(&format!("{folder}{stem}")), |name| {
        let form = match name {
            "year" => "[0-9]{4}",
            "month" | "day" => "[0-9]{2}",
            "i_month" | "i_day" => "[0-9]{1,2}",
            _ => ".+?",
        };
        Some(format!("(?<{}>{form})", name.trim_start_matches("i_")))
    });
    let name = name.ok().and_then(|name| Regex::new(&format!("^{name}$")).ok());
    let skip_render = tree.patterns(&settings, "skip_render", glob_with_choices)?;
    Ok(Box::new(Addresses { settings, content: tree.content.clone(), skip_render, name }))
}

fn slugized(text: &str) -> String {
    hyphenated(&without_accents(text), |c| !c.is_whitespace() && !c.is_ascii_punctuation())
}

impl Addresses {
    fn category_slug(&self, text: &str) -> String {
        let slug = slugized(text);
        match self.settings.text_of(&["filename_case"]) {
            Some("1") => slug.to_lowercase(),
            Some("2") => slug.to_uppercase(),
            _ => slug,
        }
    }

    /// A list is one category within another. Of several such lists, which counts depends on the other posts.
    fn category(&self, fields: &Value) -> Option<String> {
        let mut names =
            fields.each(if fields.get("categories").is_some() { "categories" } else { "category" });
        if let [Value::List(only)] = names {
            names = only;
        }
        if names.is_empty() {
            return Some(self.settings.text_of(&["default_category"]).unwrap_or("uncategorized").into());
        }
        let slug = |name: &Value| {
            let name = name.text()?;
            let mapped = self
                .settings
                .get("category_map")
                .and_then(|map| map.entries().iter().find(|(key, _)| key == name));
            Some(self.category_slug(mapped.and_then(|(_, slug)| slug.text()).unwrap_or(name)))
        };
        Some(names.iter().map(slug).collect::<Option<Vec<_>>>()?.join("/"))
    }

    fn post(&self, name: &str, fields: &Value) -> Result<String, Unknown> {
        let parts = self.name.as_ref().ok_or_else(|| Unknown::key("new_post_name"))?.captures(name);
        let part = |key: &str| Some(parts.as_ref()?.name(key)?.as_str());
        let slug = part("title").map_or_else(|| slugized(name), Into::into);
        let in_name = || {
            Date::new(part("year")?.parse().ok()?, part("month")?.parse().ok()?, part("day")?.parse().ok()?)
                .ok()
        };
        let date = fields.text_of(&["date"]).and_then(PostDate::parse);
        let day = date.map(|date| date.day).or_else(in_name);
        let clock = |at: usize| {
            let time = fields.text_of(&["date"])?.split([' ', 'T']).nth(1).unwrap_or_default();
            let digits = time.split(':').nth(at).filter(|digits| !digits.is_empty()).unwrap_or("0");
            Some(format!("{:02}", digits.parse::<u8>().ok()?))
        };
        fill(self.settings.text_of(&["permalink"]).unwrap_or(":year/:month/:day/:title/"), |key| match key {
            "title" => Some(slug.clone()),
            "name" => Some(name_of(&slug).into()),
            "post_title" => Some(slugized(fields.text_of(&["title"])?).to_lowercase()),
            "category" => self.category(fields),
            "year" | "month" | "day" | "i_month" | "i_day" => date_part(key, day?),
            "hour" => clock(0),
            "minute" => clock(1),
            "second" => clock(2),
            _ => {
                let default = || self.settings.at(&["permalink_defaults", key])?.text();
                fields.text_of(&[key]).or_else(|| part(key)).or_else(default).map(Into::into)
            }
        })
    }
}

impl Pages for Addresses {
    fn heading_ids(&self) -> HeadingIds {
        HeadingIds::Hexo
    }

    fn home(&self) -> Result<Option<String>, Unknown> {
        let root = text(&self.settings, "root")?.unwrap_or_default();
        Ok(text(&self.settings, "url")?.map(|url| with_base(url, root)))
    }

    fn path(&self, file: &PageFile<'_>) -> PagePath {
        let Some(inner) = file.within(&self.content) else { return Ok(None) };
        let (folder, stem, extension) = split(inner);
        let posts = folder.strip_prefix("_posts/");
        if !["md", "markdown", "mkd", "mdown", "html"].contains(&extension)
            || any_match(&self.skip_render, inner)
        {
            return Ok(posts.is_none().then(|| inner.into()));
        }
        let path = match (file.fields.text_of(&["permalink"]), posts) {
            (Some(own), None) if !own.ends_with('/') && split(own).2.is_empty() => format!("{own}.html"),
            (Some(own), _) => own.into(),
            (None, Some(folder)) => self.post(&format!("{folder}{stem}"), file.fields)?,
            (None, None) if stem == "index" => folder.into(),
            (None, None) => format!("{folder}{stem}.html"),
        };
        let is_folder = posts.is_some()
            && self.settings.flag("post_asset_folder") == Some(true)
            && !path.ends_with(".html");
        Ok(Some(if is_folder { path + "/" } else { path }))
    }
}
