//! What a generator's module says of where its pages are published, and the pieces of addresses that they share.

use jiff::civil::Date;

use crate::convert::markdown_file::value::Value;
use crate::markdown::HeadingIds;
use crate::source::folder::files::Files;

/// A page's decoded path under the site's address, or `None` if the file has no page.
pub type PagePath = Result<Option<String>, Unknown>;

/// The rule that was not understood, as in "the placeholder `:hash`".
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unknown(pub String);

impl Unknown {
    pub fn key(key: &str) -> Self {
        Self(format!("`{key}`"))
    }
}

/// A file whose address is asked for.
pub struct PageFile<'a> {
    pub files: &'a Files<'a>,
    /// From the folder of the config, so it may start with `../`.
    pub path: &'a str,
    pub fields: &'a Value,
    /// The front matter as it was typed.
    pub matter: &'a str,
}

impl<'a> PageFile<'a> {
    /// Its path in `folder`, which ends in `/` or is empty.
    pub fn within(&self, folder: &str) -> Option<&'a str> {
        self.path.strip_prefix(folder).filter(|inner| !inner.starts_with("../"))
    }
}

/// Where a generator publishes.
pub trait Pages {
    /// The site's address, if its config gives one.
    fn home(&self) -> Result<Option<String>, Unknown>;

    fn path(&self, file: &PageFile<'_>) -> PagePath;

    /// Whether `path` also knows what becomes of files that are not Markdown.
    fn knows_documents(&self) -> bool {
        false
    }

    fn heading_ids(&self) -> HeadingIds {
        HeadingIds::GitHub
    }

    /// Its table of contents, where a file holds one.
    fn contents(&self) -> Vec<Chapter> {
        Vec::new()
    }

    /// A page's place among those of its folder, where each page gives its own.
    fn position(&self, _file: &PageFile<'_>) -> Option<f64> {
        None
    }
}

/// An entry of a table of contents.
#[derive(Clone, Default)]
pub struct Chapter {
    /// Empty for that of its page.
    pub title: String,
    /// From the folder of the config.
    pub path: Option<String>,
    pub children: Vec<Chapter>,
}

/// A path's folder with its last `/`, its name less the extension, and the extension.
pub fn split(path: &str) -> (&str, &str, &str) {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (folder, stem, extension)
}

/// `pattern` with a value for each `:name` in it.
pub fn fill(pattern: &str, value: impl Fn(&str) -> Option<String>) -> Result<String, Unknown> {
    let mut pieces = pattern.split(':');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && !"_[".contains(c)).unwrap_or(piece.len());
        let name = piece[..end].trim_end_matches('_');
        filled += &value(name).ok_or_else(|| Unknown::key(&format!(":{name}")))?;
        filled += &piece[name.len()..];
    }
    Ok(filled)
}

/// The placeholders of a date, which mean the same to all that have them.
pub fn date_part(name: &str, day: Date) -> Option<String> {
    let format = match name {
        "year" => "%Y",
        "month" => "%m",
        "day" => "%d",
        "i_month" => "%-m",
        "i_day" => "%-d",
        "short_year" => "%y",
        "y_day" => "%j",
        "yearday" => "%-j",
        "short_month" => "%b",
        "long_month" | "monthname" => "%B",
        "short_day" => "%a",
        "long_day" | "weekdayname" => "%A",
        "weekday" => "%w",
        "w_day" => "%u",
        "week" => "%V",
        "w_year" => "%G",
        _ => return None,
    };
    Some(day.strftime(format).to_string())
}

/// The date that a name such as `2026-7-01-tea` starts with, and the rest.
pub fn dated(name: &str) -> Option<(Date, &str)> {
    let mut parts = name.splitn(4, ['-', '_']);
    let day =
        Date::new(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((day.ok()?, parts.next().unwrap_or_default()))
}

/// The runs of characters to keep, with one hyphen between them.
pub fn hyphenated(text: &str, keeps: impl Fn(char) -> bool) -> String {
    text.split(|c| !keeps(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

pub fn without_accents(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    text.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc().collect()
}

/// A setting that has to be text if it is there at all.
pub fn text<'v>(table: &'v Value, key: &str) -> Result<Option<&'v str>, Unknown> {
    match table.get(key) {
        Some(Value::Text(text)) => Ok(Some(text.trim())),
        Some(_) => Err(Unknown::key(key)),
        None => Ok(None),
    }
}

/// The same for true or false.
pub fn flag(table: &Value, key: &str) -> Result<Option<bool>, Unknown> {
    table.get(key).map(|value| value.as_bool().ok_or_else(|| Unknown::key(key))).transpose()
}

/// `host` with the path that a second setting gives, unless it has one already.
pub fn with_base(host: &str, base: &str) -> String {
    let (host, base) = (host.trim_end_matches('/'), base.trim_matches('/'));
    if host.matches('/').count() > 2 && host.ends_with(base) { host.into() } else { format!("{host}/{base}") }
}
