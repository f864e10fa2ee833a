//! Lenient reading of sites' JSON, an entry at a time so that a large file never becomes one large tree.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

/// An object whose values are not parsed until they are asked for.
pub struct Object<'a>(HashMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    pub fn parse(raw: &'a RawValue) -> Option<Self> {
        serde_json::from_str(raw.get()).ok().map(Self)
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        Self::parse(self.0.get(key)?)
    }

    pub fn array(&self, key: &str) -> Option<Vec<&'a RawValue>> {
        array(self.0.get(key)?)
    }

    /// A string that is not blank, or a number: generators write the title `2048` as one.
    pub fn text(&self, key: &str) -> Option<String> {
        text(self.0.get(key)?)
    }

    pub fn flag(&self, key: &str) -> bool {
        let on = |raw: &&RawValue| {
            matches!(raw.get().trim_matches('"').to_lowercase().as_str(), "true" | "1" | "yes")
        };
        self.0.get(key).is_some_and(on)
    }

    /// Tags or categories: a list of names, of `{name}` objects or of such lists, or names split by commas.
    pub fn labels(&self, key: &str) -> Vec<String> {
        let Some(raw) = self.0.get(key) else { return Vec::new() };
        let Some(items) = array(raw) else {
            return text(raw).iter().flat_map(|all| all.split([',', '，'])).map(str::to_owned).collect();
        };
        let flat = items.into_iter().flat_map(|item| array(item).unwrap_or_else(|| vec![item]));
        flat.filter_map(|item| text(item).or_else(|| Self::parse(item)?.text("name"))).collect()
    }
}

pub fn array(raw: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

fn text(raw: &RawValue) -> Option<String> {
    if raw.get().starts_with(['[', '{']) {
        return None;
    }
    match serde_json::from_str(raw.get()).ok()? {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) => Some(raw.get().to_owned()),
        _ => None,
    }
}
