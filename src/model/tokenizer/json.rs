//! What the readers of `tokenizer.json`'s sections share.

use serde_json::Value;

/// Why a `tokenizer.json` cannot be used.
pub enum Problem {
    Unsupported(String),
    Damaged(String),
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<regex::Error> for Problem {
    fn from(_: regex::Error) -> Self {
        Self::Unsupported("a regular expression that needs backtracking or is too large".into())
    }
}

/// A section's steps in order, each with its type. A `Sequence` lists its own under `key`.
pub fn steps<'a>(section: &'a Value, key: &str) -> Result<Vec<(&'a str, &'a Value)>, Problem> {
    match (section["type"].as_str(), section[key].as_array()) {
        _ if section.is_null() => Ok(Vec::new()),
        (Some("Sequence"), Some(inner)) => {
            Ok(inner.iter().map(|step| steps(step, key)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        (Some("Sequence") | None, _) => Err(Problem::Damaged(format!("one of its {key} is incomplete"))),
        (Some(kind), _) => Ok(vec![(kind, section)]),
    }
}

/// A step's pattern, as a regular expression.
pub fn pattern(step: &Value) -> Result<String, Problem> {
    let pattern = &step["pattern"];
    let found = pattern["String"].as_str().map(regex::escape).or(pattern["Regex"].as_str().map(Into::into));
    found.ok_or_else(|| Problem::Damaged("a step has no pattern".into()))
}
