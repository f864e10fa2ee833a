//! Mistakes in a config, and where they were made.
//!
//! The line itself is never quoted: a mistyped key may hold a secret.

use std::fmt;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Step {
    Field(String),
    Item(usize),
}

/// The way from the top of the config to one value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Key(Vec<Step>);

impl Key {
    pub fn of(dotted: &str) -> Self {
        dotted.split('.').fold(Self::default(), |key, name| key.field(name))
    }

    pub fn field(&self, name: &str) -> Self {
        Self([&self.0[..], &[Step::Field(name.into())]].concat())
    }

    pub fn item(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Item(index)]].concat())
    }

    pub fn last_field(&self) -> &str {
        self.fields().last().unwrap_or_default()
    }

    fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| if let Step::Field(name) = step { Some(name.as_str()) } else { None })
    }

    fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fields().collect::<Vec<_>>().join("."))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    /// `file:line:column`, a variable or a flag.
    place: String,
    problem: String,
    remedy: String,
}

impl Mistake {
    pub fn new(place: impl Into<String>, problem: impl AsRef<str>, remedy: impl AsRef<str>) -> Self {
        Self {
            place: place.into(),
            problem: one_line(problem.as_ref(), 500),
            remedy: one_line(remedy.as_ref(), 500),
        }
    }
}

/// One line, or with `{:#}` the remedy on a line of its own.
impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if f.alternate() { "\n  help: " } else { "; " };
        write!(f, "{}: {}{gap}{}", self.place, self.problem, self.remedy)
    }
}

/// Every mistake found in a config, each with its place and a remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    pub(crate) mistakes: Vec<Mistake>,
}

impl From<Mistake> for ConfigError {
    fn from(mistake: Mistake) -> Self {
        Self { mistakes: vec![mistake] }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self.mistakes.iter().map(|mistake| format!("{mistake:#}")).collect::<Vec<_>>().join("\n"),
        )
    }
}

impl std::error::Error for ConfigError {}

/// Collects mistakes by key, and knows which layer each key came from.
pub struct Mistakes<'a> {
    file_name: String,
    text: &'a str,
    document: Spanned<DeValue<'a>>,
    /// Keys set by a variable or a flag, with its name.
    overridden: Vec<(Key, String)>,
    /// Keys whose mistake is known, so that its consequences are not reported too.
    excused: Vec<Key>,
    found: Vec<(usize, Mistake)>,
}

impl<'a> Mistakes<'a> {
    pub fn new(file_name: String, text: &'a str) -> Result<Self, Mistake> {
        let table = DeTable::parse(text).map_err(|error| syntax_mistake(&file_name, text, &error))?;
        let document = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        Ok(Self { file_name, text, document, overridden: Vec::new(), excused: Vec::new(), found: Vec::new() })
    }

    pub fn set_by(&mut self, key: Key, layer: String) {
        self.overridden.push((key, layer));
    }

    pub fn excuse(&mut self, key: Key) {
        self.excused.push(key);
    }

    pub fn add(&mut self, key: &Key, problem: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.push(key, false, problem.as_ref(), remedy.as_ref());
    }

    pub fn add_at_name(&mut self, key: &Key, problem: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.push(key, true, problem.as_ref(), remedy.as_ref());
    }

    fn push(&mut self, key: &Key, at_name: bool, problem: &str, remedy: &str) {
        if !self.excused.iter().any(|excused| key.is_within(excused)) {
            let (offset, place) = self.find(key, at_name);
            self.found.push((offset, Mistake::new(place, problem, remedy)));
            self.excuse(key.clone());
        }
    }

    pub fn place(&self, key: &Key) -> String {
        self.find(key, false).1
    }

    /// A key that is absent is placed at the nearest table around it.
    fn find(&self, key: &Key, at_name: bool) -> (usize, String) {
        if let Some((_, layer)) = self.overridden.iter().rev().find(|(outer, _)| key.is_within(outer)) {
            return (usize::MAX, layer.clone());
        }
        let (mut value, mut offset) = (&self.document, 0);
        for step in &key.0 {
            let next = match (step, value.get_ref()) {
                (Step::Field(name), DeValue::Table(table)) => {
                    table.get_key_value(name.as_str()).map(|(name, value)| {
                        (value, if at_name { name.span().start } else { value.span().start })
                    })
                }
                (Step::Item(index), DeValue::Array(items)) => {
                    items.get(*index).map(|item| (item, item.span().start))
                }
                _ => None,
            };
            let Some(next) = next else { break };
            (value, offset) = next;
        }
        (offset, place_in(&self.file_name, self.text, offset))
    }

    pub fn finish(mut self) -> Result<(), ConfigError> {
        self.found.sort_by_key(|(offset, _)| *offset);
        let mistakes: Vec<_> = self.found.into_iter().map(|(_, mistake)| mistake).collect();
        if mistakes.is_empty() { Ok(()) } else { Err(ConfigError { mistakes }) }
    }
}

pub fn place_in(file_name: &str, text: &str, offset: usize) -> String {
    if text.is_empty() {
        return file_name.to_owned();
    }
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
    format!("{file_name}:{}:{}", before.matches('\n').count() + 1, column + 1)
}

pub fn syntax_mistake(file_name: &str, text: &str, error: &toml::de::Error) -> Mistake {
    let offset = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
    let line = text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..].lines().next().unwrap_or_default();
    let remedy = if error.message().contains("duplicate") {
        "remove one of the two; each site starts with its own [[sites]] line"
    } else if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes (\") in place of curly ones"
    } else if line.contains('\\') {
        "put a Windows path in single quotes, as in path = 'C:\\sites\\blog'"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "this line has a non-breaking or full-width space: type a plain one"
    } else {
        "a line is key = \"text\", key = 1, [table] or [[list]]"
    };
    Mistake::new(place_in(file_name, text, offset), format!("not valid TOML: {}", error.message()), remedy)
}
