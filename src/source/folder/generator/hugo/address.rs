//! Where Hugo publishes a page or a section.

use jiff::civil::Date;
use unicode_normalization::char::is_combining_mark;

use super::{ContentFile, DATE, Hugo};
use crate::convert::markdown_file::value::Value;
use crate::location::decode;
use crate::site::PostDate;
use crate::source::folder::files::{name_of, steps};
use crate::source::folder::generator::pages::{
    PageFile, PagePath, Pages, Unknown, date_part, dated, fill, split, text, without_accents,
};

impl Hugo {
    /// A language's own setting, or else the site's.
    fn setting(&self, language: &str, key: &str) -> Option<&Value> {
        self.settings.at(&["languages", language, key]).or(self.settings.get(key))
    }

    /// Spaces become hyphens, and most punctuation goes.
    fn sanitized(&self, text: &str) -> String {
        let (mut clean, mut after_space) = (String::new(), false);
        for c in text.chars() {
            if c.is_alphanumeric() || is_combining_mark(c) || "./\\_#+~-@".contains(c) {
                if std::mem::take(&mut after_space) && c != '-' {
                    clean.push('-');
                }
                clean.push(c);
            } else if c.is_whitespace() && !clean.is_empty() && !clean.ends_with('-') {
                after_space = true;
            }
        }
        if self.settings.flag("removePathAccents") == Some(true) {
            clean = without_accents(&clean);
        }
        if self.settings.flag("disablePathToLower") == Some(true) { clean } else { clean.to_lowercase() }
    }

    fn permalink(&self, language: &str, kind: &str, section: &str) -> Result<Option<&str>, Unknown> {
        let Some(table) = self.setting(language, "permalinks") else { return Ok(None) };
        if !table.items().is_empty() {
            return Err(Unknown("`permalinks` as a list".into()));
        }
        let section = if section.is_empty() { "/" } else { section };
        let flat = table.get(section).filter(|_| kind == "page");
        Ok(table.at(&[kind, section]).or(flat).and_then(Value::text))
    }

    /// A page's day, and the slug that its name gives if the day comes from there.
    fn day<'a, 'v>(
        &self,
        name: &'a str,
        field: impl Fn(&str) -> Option<&'v Value>,
    ) -> Option<(Date, Option<&'a str>)> {
        self.date_keys(DATE).into_iter().find_map(|key| match key {
            ":filename" => dated(name).map(|(day, rest)| (day, Some(rest).filter(|rest| !rest.is_empty()))),
            key => {
                let written = field(key)?.text()?;
                Some((PostDate::parse(written).or_else(|| PostDate::parse(written.get(..10)?))?.day, None))
            }
        })
    }

    /// `folder` as far as it is a section: one at the top, or one with an `_index`.
    fn sections(&self, file: &ContentFile<'_, '_>, folder: &str) -> String {
        let is_section = |step: &&str| {
            let inner = format!("{step}/");
            let source =
                format!("{}{}", file.mount.source, inner.strip_prefix(&file.mount.target).unwrap_or(&inner));
            !step.contains('/') || self.section_cascades.contains_key(&(source, file.language.clone()))
        };
        steps(folder).rev().find(is_section).unwrap_or_default().into()
    }

    fn language_folder(&self, file: &ContentFile<'_, '_>) -> String {
        let usual = self.settings.text_of(&["defaultContentLanguage"]).unwrap_or("en");
        let is_at_top = usual.eq_ignore_ascii_case(&file.language)
            && self.settings.flag("defaultContentLanguageInSubdir") != Some(true);
        if is_at_top { String::new() } else { file.language.clone() }
    }
}

impl Pages for Hugo {
    fn home(&self) -> Result<Option<String>, Unknown> {
        Ok(text(&self.settings, "baseURL")?.map(Into::into))
    }

    fn path(&self, page: &PageFile<'_>) -> PagePath {
        let is_content = ["md", "markdown", "mdown", "html", "adoc", "rst"].contains(&split(page.path).2);
        let Some(file) = self.file(page.path).filter(|_| is_content) else { return Ok(None) };
        let languages = self.settings.get("languages").map_or(&[][..], Value::entries);
        if languages.len() > 1 && languages.iter().any(|(_, own)| own.get("baseURL").is_some()) {
            return Err(Unknown("a `baseURL` for each language".into()));
        }
        let given = self.cascaded(page.path, &file);
        let field = |key: &str| super::field(page.fields, &given, key);
        let written = |key| field(key).and_then(Value::text);
        let outputs = field("outputs").map_or(&[][..], Value::items);
        if !outputs.is_empty()
            && !outputs.iter().filter_map(Value::text).any(|name| name.eq_ignore_ascii_case("html"))
        {
            return Ok(None);
        }

        let kind = file.page().kind;
        let whole = format!("{}{}", file.mount.target, &file.folder[file.mount.source.len()..]);
        let (folder, name) = match file.stem {
            "index" | "_index" => {
                whole.trim_end_matches('/').rsplit_once('/').unwrap_or(("", whole.trim_end_matches('/')))
            }
            stem => (whole.trim_end_matches('/'), stem),
        };
        let own_folder = if kind == "page" { folder } else { whole.trim_end_matches('/') };
        let section = own_folder.split('/').next().unwrap_or_default();
        let day = self.day(name, field);
        let slug = written("slug").or(day.and_then(|(_, slug)| slug));
        let value = |token: &str| {
            let text = match token {
                "section" => section.into(),
                "sections" => self.sections(&file, own_folder),
                "title" => written("title").filter(|title| !title.contains('/'))?.into(),
                "slug" => slug.or(written("title").filter(|title| !title.contains('/')))?.into(),
                "filename" | "contentbasename" => name.into(),
                "slugorfilename" | "slugorcontentbasename" => slug.unwrap_or(name).into(),
                _ => date_part(token, day?.0)?,
            };
            Some(self.sanitized(&text))
        };
        let is_ugly = self
            .setting(&file.language, "uglyURLs")
            .is_some_and(|ugly| ugly.as_bool().or(ugly.flag(section)) == Some(true));
        let language = self.language_folder(&file);
        if let Some(url) = written("url") {
            let path = decode(&fill(url, value)?).into_owned();
            let language = if url.starts_with('/') { "" } else { &language };
            return Ok(Some(format!(
                "{language}/{path}{}",
                if name_of(&path).contains('.') { "" } else { "/" }
            )));
        }
        let path = match self.permalink(&file.language, kind, section)? {
            _ if kind == "home" => return Ok(Some(format!("{language}/"))),
            // Hugo decodes the result as it would a query.
            Some(pattern) => fill(pattern, value)?.replace('+', " "),
            None => {
                // In the path that it lowercases, each space is a hyphen of its own.
                let keeps_case = self.settings.flag("disablePathToLower") == Some(true);
                let normal = |text: &str| if keeps_case { text.into() } else { text.replace(' ', "-") };
                format!(
                    "{}/{}",
                    normal(folder),
                    slug.filter(|_| kind == "page").map_or_else(|| normal(name), Into::into)
                )
            }
        };
        let path = path
            .trim_end_matches('/')
            .split('/')
            .map(|name| self.sanitized(name))
            .collect::<Vec<_>>()
            .join("/");
        let ending = match kind {
            "page" if is_ugly => ".html",
            _ => "/",
        };
        Ok(Some(format!("{language}/{path}{ending}")))
    }

    fn position(&self, file: &PageFile<'_>) -> Option<f64> {
        file.fields.text_of(&["weight"])?.parse().ok().filter(|weight| *weight != 0.0)
    }
}
