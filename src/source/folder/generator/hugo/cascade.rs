//! Hugo's `cascade`: front matter that a section or the config gives to the pages under it.

use globset::GlobMatcher;

use crate::convert::markdown_file::value::Value;
use crate::source::folder::generator::rules::glob;

/// What a cascade's target is compared with.
pub struct CascadeSubject<'a> {
    /// As in `/posts/my-post`.
    pub path: String,
    pub kind: &'static str,
    pub language: &'a str,
}

pub struct Cascade {
    path: Option<GlobMatcher>,
    kind: Option<GlobMatcher>,
    language: Option<GlobMatcher>,
    environment: Option<GlobMatcher>,
    pub values: Value,
}

impl Cascade {
    /// Those of a config or front matter, the one that prevails first. `None` if one is not understood.
    pub fn all_in(table: &Value) -> Option<Vec<Self>> {
        table.each("cascade").iter().map(Self::new).collect()
    }

    /// Stands in for the cascade of a section that cannot be read.
    pub fn of_drafts() -> Self {
        let values = Value::Map(vec![("draft".into(), Value::Text("true".into()))]);
        Self { path: None, kind: None, language: None, environment: None, values }
    }

    fn new(values: &Value) -> Option<Self> {
        let Value::Map(_) = values else { return None };
        let target = values.get("target").or(values.get("_target"));
        let condition = |key| match target.and_then(|target| target.text_of(&[key])) {
            Some(pattern) => glob(&crossing(&pattern.to_lowercase())).map(Some),
            None => Some(None),
        };
        Some(Self {
            path: condition("path")?,
            kind: condition("kind")?,
            language: condition("lang")?,
            environment: condition("environment")?,
            values: values.clone(),
        })
    }

    pub fn reaches(&self, page: &CascadeSubject<'_>) -> bool {
        [
            (&self.path, &*page.path),
            (&self.kind, page.kind),
            (&self.language, page.language),
            (&self.environment, "production"),
        ]
        .into_iter()
        .all(|(condition, value)| condition.as_ref().is_none_or(|glob| glob.is_match(value)))
    }
}

/// To Hugo, `**` crosses folders wherever it stands, as in `/wip**`.
pub fn crossing(pattern: &str) -> String {
    pattern.replace("**", "{*,*/*,*/**/*}")
}
