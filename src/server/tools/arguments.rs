//! A tool's arguments, read as models write them: `"5"` for 5, a list for a comma-separated string, and
//! `null` or `""` for nothing.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::catalog::Selection;
use crate::limits;
use crate::mcp::{Request, RpcError};
use crate::search::Filter;
use crate::text::one_line;

/// No tool needs more, and parsed JSON can weigh many times its text.
const MAX_BYTES: usize = 64 * 1024;

/// A tool call's arguments, or why they were not read, which every getter then gives as its error.
pub struct Arguments(Result<Map<String, Value>, String>);

impl Arguments {
    pub fn parse(request: &Request<'_>) -> Result<Self, RpcError> {
        if request
            .common
            .arguments
            .is_some_and(|raw| raw.get().len() > MAX_BYTES && raw.get().starts_with('{'))
        {
            let (kib, chars) = (MAX_BYTES / 1024, limits::QUERY_CHARS);
            return Ok(Self(Err(format!(
                "The arguments pass the limit of {kib} KiB; a query's limit is {chars} characters."
            ))));
        }
        Ok(Self(Ok(request.arguments()?)))
    }

    pub fn text(&self, name: &str) -> Result<Option<Cow<'_, str>>, String> {
        let text = match self.0.as_ref()?.get(name) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(text)) => Cow::Borrowed(text.as_str()),
            Some(Value::Number(number)) => number.to_string().into(),
            Some(Value::Array(items)) if name == "site" && items.iter().all(Value::is_string) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",").into()
            }
            Some(_) => return Err(format!("`{name}` must be a string.")),
        };
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }

    /// What to tell a caller who gave arguments other than the `known` ones.
    pub fn note_on_unknown(&self, known: impl Iterator<Item = &'static str> + Clone) -> Option<String> {
        let is_unknown = |(name, value): &(&String, &Value)| {
            !value.is_null() && !known.clone().any(|known| known == *name)
        };
        let unknown = self.0.as_ref().ok()?.iter().filter(is_unknown).take(5);
        let unknown: Vec<_> = unknown.map(|(name, _)| format!("`{}`", one_line(name, 50))).collect();
        let verb = if unknown.len() == 1 { "was" } else { "were" };
        (!unknown.is_empty()).then(|| {
            let known = Some(known.collect::<Vec<_>>().join(", ")).filter(|known| !known.is_empty());
            format!(
                "{} {verb} ignored. This tool takes {}.",
                unknown.join(", "),
                known.as_deref().unwrap_or("no arguments")
            )
        })
    }

    pub fn required(&self, name: &str) -> Result<Cow<'_, str>, String> {
        self.text(name)?.ok_or_else(|| format!("The argument `{name}` is required."))
    }

    /// Lowercase, for a substring filter.
    pub fn needle(&self) -> Result<String, String> {
        let query = self.text("query")?.unwrap_or_default();
        limits::check_query(&query)?;
        Ok(query.trim().to_lowercase())
    }

    pub fn count(&self, name: &str) -> Result<Option<usize>, String> {
        let wrong = || format!("`{name}` must be a whole number, 0 or more.");
        let Some(text) = self.text(name).map_err(|problem| if self.0.is_ok() { wrong() } else { problem })?
        else {
            return Ok(None);
        };
        let number = text.trim().parse::<f64>().ok().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        number.map(|number| Some(number as usize)).ok_or_else(wrong)
    }

    /// Asking for too many gets the most, and for none the default.
    pub fn size(&self, name: &str, default: usize, most: usize) -> Result<usize, String> {
        Ok(self.count(name)?.filter(|&count| count > 0).unwrap_or(default).min(most))
    }

    pub fn labels(&self) -> Result<Filter, String> {
        let label = |name| self.text(name).map(|text| text.map(Cow::into_owned));
        Ok(Filter { category: label("category")?, tag: label("tag")?, ..Filter::default() })
    }

    pub fn selection(&self) -> Result<Selection, String> {
        let (since, until) = (self.text("since")?, self.text("until")?);
        let (filter, now) =
            (Filter { path: self.text("path")?.map(Cow::into_owned), ..self.labels()? }, Timestamp::now());
        let filter = filter.between(since.as_deref(), until.as_deref(), now)?;
        Ok(Selection {
            sites: self.text("site")?.unwrap_or_default().into_owned(),
            filter: filter.changed_since(self.text("updated_since")?.as_deref(), now)?,
            limit: self.size("limit", 10, limits::RESULTS)?,
            offset: self.count("offset")?.unwrap_or(0),
        })
    }
}
