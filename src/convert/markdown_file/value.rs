//! YAML (so also JSON) and TOML as one tree whose scalars stay as they were typed, so that `1.10` and `007` survive.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// A parser may hold a hundred times what it reads.
pub const MAX_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 32;
/// What YAML anchors and aliases may copy, since a few lines of them can stand for gigabytes.
const MAX_COPIED: usize = 64 * 1024;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Empty for a null.
    Text(String),
    List(Vec<Value>),
    /// A key may repeat.
    Map(Vec<(String, Value)>),
}

impl Default for Value {
    fn default() -> Self {
        Self::Map(Vec::new())
    }
}

impl Value {
    /// These give no reason for a failure: a parser's message may quote a password.
    pub fn from_yaml(text: &str) -> Option<Self> {
        let text = Some(text).filter(|text| text.len() <= MAX_BYTES)?;
        let mut yaml = Yaml { parser: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0 };
        let mut document = None;
        loop {
            match yaml.next()? {
                Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                Event::StreamEnd => return Some(document.unwrap_or_default()),
                event if document.is_none() => document = Some(yaml.value(event, 0)?),
                // A closing `---` starts a second document, with nothing in it.
                event => yaml.value(event, 0).filter(Self::is_blank).map(drop)?,
            }
        }
    }

    pub fn from_toml(text: &str) -> Option<Self> {
        let text = Some(text).filter(|text| text.len() <= MAX_BYTES)?;
        text.parse().ok().map(|table| toml::Value::Table(table).into())
    }

    /// The entries under `key`, in any case.
    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a Self> {
        self.entries().iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.all(key).last()
    }

    /// The value at the end of a path of keys.
    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    /// What is under `key`: a list's items, or the one value.
    pub fn each(&self, key: &str) -> &[Self] {
        match self.get(key) {
            Some(Self::List(items)) => items,
            Some(one) if !one.is_blank() => std::slice::from_ref(one),
            _ => &[],
        }
    }

    /// With `other` laid over it, table by table.
    pub fn overlaid(self, other: Self) -> Self {
        match (self, other) {
            (Self::Map(mut entries), Self::Map(others)) => {
                for (key, value) in others {
                    match entries.iter_mut().rfind(|(name, _)| name.eq_ignore_ascii_case(&key)) {
                        Some((_, under)) => *under = std::mem::take(under).overlaid(value),
                        None => entries.push((key, value)),
                    }
                }
                Self::Map(entries)
            }
            (_, other) => other,
        }
    }

    /// Whether `key` is set at any depth.
    pub fn holds(&self, key: &str) -> bool {
        let mut inner = self.items().iter().chain(self.entries().iter().map(|(_, value)| value));
        self.get(key).is_some() || inner.any(|value| value.holds(key))
    }

    /// The first of `keys` that holds some text.
    pub fn text_of(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key)?.text())
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    fn weight(&self) -> usize {
        let items = self.items().iter().map(Self::weight);
        let entries = self.entries().iter().map(|(key, value)| key.len() + value.weight());
        let own = if let Self::Text(text) = self { text.len() } else { 0 };
        size_of::<Self>() + own + items.chain(entries).sum::<usize>()
    }
}

impl From<toml::Value> for Value {
    fn from(value: toml::Value) -> Self {
        match value {
            toml::Value::String(text) => Self::Text(text),
            toml::Value::Datetime(date) => Self::Text(date.to_string()),
            toml::Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            toml::Value::Table(table) => Self::Map(table.into_iter().map(|(k, v)| (k, v.into())).collect()),
            other => Self::Text(other.to_string()),
        }
    }
}

/// YAML's `<<` key lends a table the entries of others, where it has none of its own.
fn with_merged(entries: Vec<(String, Value)>) -> Vec<(String, Value)> {
    let (lent, mut own): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(key, _)| key == "<<");
    for table in lent.iter().flat_map(|(_, value)| std::iter::once(value).chain(value.items())) {
        for entry in table.entries() {
            if own.iter().all(|(key, _)| *key != entry.0) {
                own.push(entry.clone());
            }
        }
    }
    own
}

struct Yaml<'a> {
    parser: Parser<std::str::Chars<'a>>,
    anchors: HashMap<usize, Value>,
    copied: usize,
}

impl Yaml<'_> {
    fn next(&mut self) -> Option<Event> {
        self.parser.next_token().ok().map(|(event, _)| event)
    }

    fn value(&mut self, event: Event, depth: usize) -> Option<Value> {
        let (value, anchor) = match event {
            _ if depth > MAX_DEPTH => return None,
            Event::Alias(anchor) => {
                self.copied += self.anchors.get(&anchor)?.weight();
                (self.anchors.get(&anchor)?.clone(), 0)
            }
            Event::Scalar(text, style, anchor, _) => {
                let is_null = style == TScalarStyle::Plain && matches!(text.as_str(), "~" | "null");
                (Value::Text(if is_null { String::new() } else { text }), anchor)
            }
            Event::SequenceStart(anchor, _) => (Value::List(self.until(&Event::SequenceEnd, depth)?), anchor),
            Event::MappingStart(anchor, _) => {
                let mut members = self.until(&Event::MappingEnd, depth)?.into_iter();
                let entry = || Some((members.next()?.text().unwrap_or_default().to_owned(), members.next()?));
                (Value::Map(with_merged(std::iter::from_fn(entry).collect())), anchor)
            }
            _ => return None,
        };
        if anchor != 0 {
            self.copied += value.weight();
            self.anchors.insert(anchor, value.clone());
        }
        (self.copied <= MAX_COPIED).then_some(value)
    }

    fn until(&mut self, end: &Event, depth: usize) -> Option<Vec<Value>> {
        let mut members = Vec::new();
        loop {
            match self.next()? {
                event if event == *end => return Some(members),
                event => members.push(self.value(event, depth + 1)?),
            }
        }
    }
}
