//! Splits a Markdown file into its front matter and its body, and says whether the body may be served.

use super::value::Value;
use crate::site::PromptArgument;

/// One of these tells front matter that has no opening line from prose that starts with `Note:`.
const USUAL_KEYS: [&str; 7] = ["title", "date", "tags", "categories", "layout", "password", "draft"];

const MAX_SALVAGED_LINES: usize = 5_000;

/// Why a note is kept back, if it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Restrictions {
    pub locked: bool,
    pub draft: bool,
}

impl Restrictions {
    fn is_public(self) -> bool {
        self == Self::default()
    }
}

/// A Markdown file, split into its front matter and its body.
#[derive(Debug)]
pub struct Note<'a> {
    pub fields: Value,
    pub access: Restrictions,
    /// The front matter did not parse, and `fields` is what could safely be read of it key by key.
    pub malformed: bool,
    /// The front matter as it was typed.
    pub matter: &'a str,
    body: &'a str,
}

impl<'a> Note<'a> {
    /// `text` has `\n` line ends.
    pub fn parse(text: &'a str) -> Self {
        let Some(MatterBlock { matter, body, closed }) = MatterBlock::find(text) else {
            return Self {
                fields: Value::default(),
                access: Restrictions::default(),
                malformed: false,
                matter: "",
                body: text,
            };
        };
        let parsed = parse_map(matter).filter(|fields| closed && !swallows_a_key(fields, matter));
        let access = match &parsed {
            Some(fields) => access_of(fields, matter),
            None => {
                // With no closing line, the front matter may have been meant to go on past a blank one.
                let later = body.lines().take_while(|_| !closed).filter(|line| key_and_value(line).is_some());
                suspected_access(matter.lines().chain(later))
            }
        };
        let malformed = parsed.is_none();
        // Any value of broken front matter may have the password run into it.
        let fields = parsed.or_else(|| access.is_public().then(|| salvage(matter))).unwrap_or_default();
        Self { fields, access, malformed, matter, body: body.trim_start_matches('\n') }
    }

    /// Only a public note has one.
    pub fn body(&self) -> Option<&'a str> {
        self.access.is_public().then_some(self.body)
    }

    /// Tags or categories. Zola keeps them under `taxonomies`.
    pub fn labels(&self, keys: [&str; 2]) -> Vec<String> {
        let tables = std::iter::once(&self.fields).chain(self.fields.get("taxonomies"));
        let mut labels = Vec::new();
        for value in tables.flat_map(|table| keys.iter().flat_map(|key| table.all(key))) {
            match value.text() {
                Some(text) => labels.extend(split_labels(text)),
                None => flatten(value, &mut labels),
            }
        }
        labels.into_iter().map(|label| label.trim().trim_start_matches('#').to_owned()).collect()
    }

    /// The same as Jekyll reads them: spaces also divide the text under the plural key, which is the first.
    pub fn spaced_labels(&self, keys: [&str; 2]) -> Vec<String> {
        let labels = self.labels(keys);
        let Some(text) = self.fields.text_of(&keys[..1]) else { return labels };
        let spaced = split_labels(text);
        let words = |label: String| {
            if spaced.iter().any(|typed| typed.trim() == label) {
                label.split_whitespace().map(str::to_owned).collect()
            } else {
                vec![label]
            }
        };
        labels.into_iter().flat_map(words).collect()
    }

    /// Whether it may have this tag, be it as typed or as `labels` splits and trims it.
    pub fn may_have_tag(&self, name: &str) -> bool {
        let (keys, mut typed) = (["tags", "tag"], Vec::new());
        keys.iter().flat_map(|key| self.fields.all(key)).for_each(|value| flatten(value, &mut typed));
        // YAML reads `1.10` and `1.1` as one number.
        let is_same = |tag: &str| tag == name || tag.parse::<f64>().is_ok_and(|tag| name.parse() == Ok(tag));
        typed.into_iter().any(is_same)
            || self.labels(keys).iter().any(|tag| is_same(tag))
            || (self.malformed && self.matter.contains(name))
    }

    /// A list of names or of tables with a `name`, or a table from names to descriptions or tables.
    pub fn prompt_args(&self) -> Option<Vec<PromptArgument>> {
        let declared = self.fields.get("prompt_args").filter(|value| !value.is_blank())?;
        let argument = |name: &str, details: Option<&Value>| PromptArgument {
            name: name.trim().into(),
            description: details.and_then(|d| d.text().or(d.text_of(&["description"]))).unwrap_or("").into(),
            required: details.and_then(|details| details.get("required")?.as_bool()).unwrap_or(false),
        };
        let named = |(name, details): &(String, Value)| argument(name, Some(details));
        let listed =
            declared.items().iter().filter_map(|item| match (item.text(), item.text_of(&["name"])) {
                (Some(name), _) => Some(argument(name, None)),
                (_, Some(name)) => Some(argument(name, Some(item))),
                _ => item.entries().first().map(named),
            });
        let typed = declared.text().into_iter().flat_map(split_labels).map(|name| argument(name, None));
        Some(listed.chain(declared.entries().iter().map(named)).chain(typed).collect())
    }
}

struct MatterBlock<'a> {
    matter: &'a str,
    body: &'a str,
    closed: bool,
}

impl<'a> MatterBlock<'a> {
    fn find(text: &'a str) -> Option<Self> {
        let mut text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        // Editors and licence tools put their comments above it.
        while let Some((_, rest)) = text.strip_prefix("<!--").and_then(|rest| rest.split_once("-->")) {
            text = rest.trim_start();
        }
        let (first, rest) = text.split_once('\n')?;
        if first.trim_end() == "{" || first.starts_with("{\"") || first.starts_with("{ \"") {
            return Self::json(text);
        }
        if !is_fence(first) && !matches!(first.trim_end(), "---yaml" | "---toml" | "---json") {
            return Self::unopened(text).or_else(|| Self::mistyped(first, rest));
        }
        let block = match split_at_line(rest, |line| is_fence(line) || line.trim_end() == "...") {
            Some((matter, body)) => Self { matter, body, closed: true },
            None => Self::to_first_blank_line(rest),
        };
        // Otherwise the file starts with a horizontal rule.
        let has_keys = block.matter.lines().any(|line| key_and_value(line).is_some())
            || (block.closed && parse_map(block.matter).is_some_and(|fields| !fields.entries().is_empty()));
        let is_blank = block.closed && block.matter.lines().all(|line| line.trim().is_empty());
        // The opening line may have been typed twice.
        if is_blank && let Some(block) = Self::unopened(block.body) {
            return Some(block);
        }
        (has_keys || is_blank || !suspected_access(block.matter.lines()).is_public()).then_some(block)
    }

    /// Hugo's form.
    fn json(text: &'a str) -> Option<Self> {
        let mut objects = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
        if !matches!(objects.next(), Some(Ok(_))) {
            return Some(Self::to_first_blank_line(text));
        }
        let (matter, body) = text.split_at_checked(objects.byte_offset())?;
        Some(Self { matter, body, closed: true })
    }

    /// Hexo needs no opening line, and MkDocs no closing one either.
    fn unopened(text: &'a str) -> Option<Self> {
        key_and_value(text.lines().next()?)?;
        let is_field = |line: &str| {
            line.is_empty() || line.starts_with([' ', '\t', '-', '#']) || key_and_value(line).is_some()
        };
        let has_key = |matter: &str, keys: &[&str]| {
            matter.lines().filter_map(key_and_value).any(|(key, _)| keys.contains(&key))
        };
        match split_at_line(text, is_fence) {
            Some((matter, body)) if matter.lines().all(is_field) && has_key(matter, &USUAL_KEYS) => {
                Some(Self { matter, body, closed: true })
            }
            _ => Some(Self { closed: true, ..Self::to_first_blank_line(text) })
                .filter(|block| has_key(&block.matter.to_lowercase(), &["password", "draft"])),
        }
    }

    /// After `--`, or the dash that an editor makes of `---`. It counts only where it would keep the post back.
    fn mistyped(first: &str, rest: &'a str) -> Option<Self> {
        let is_dashes = first.trim().chars().all(|c| "-+–—".contains(c));
        Some(Self::to_first_blank_line(rest))
            .filter(|block| is_dashes && !suspected_access(block.matter.lines()).is_public())
    }

    fn to_first_blank_line(text: &'a str) -> Self {
        let text = text.trim_start_matches('\n');
        let (matter, body) = split_at_line(text, |line| line.trim().is_empty()).unwrap_or((text, ""));
        Self { matter, body, closed: false }
    }
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_end();
    line.len() >= 3 && ['-', '+', ';'].into_iter().any(|mark| line.chars().all(|c| c == mark))
}

/// What comes before and after the first such line.
fn split_at_line(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let mut start = 0;
    text.split_inclusive('\n').find_map(|line| {
        start += line.len();
        is_wanted(line).then(|| (&text[..start - line.len()], &text[start..]))
    })
}

/// A line that sets a key, also with the space missing or a full-width colon.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '=', '：'])?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_name = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    (is_name && !value.starts_with("//")).then(|| (key, value.trim()))
}

/// Whatever the fence, since people mix them up. Hexo's JSON has no braces.
fn parse_map(matter: &str) -> Option<Value> {
    let is_map = |value: &Value| matches!(value, Value::Map(_));
    Value::from_toml(matter)
        .or_else(|| Value::from_yaml(matter).filter(is_map))
        .or_else(|| matter.starts_with('"').then(|| Value::from_yaml(&format!("{{{matter}}}")))?)
}

/// Reads each key alone, so that `title: Rust: a tour` costs nothing but a warning.
fn salvage(matter: &str) -> Value {
    let mut entries: Vec<String> = Vec::new();
    for line in matter.lines().take(MAX_SALVAGED_LINES) {
        let starts_entry = !line.starts_with([' ', '\t']) && key_and_value(line).is_some();
        match entries.last_mut() {
            Some(entry) if !starts_entry => entry.extend(["\n", &line.replace('\t', "  ")]),
            _ => entries.push(line.into()),
        }
    }
    let read = |entry: &String| {
        let (key, value) = key_and_value(entry.lines().next()?)?;
        let parsed = parse_map(entry).or_else(|| parse_map(&format!("{key}: {value}")));
        let parsed = parsed.and_then(|map| map.get(key).cloned());
        Some((key.to_owned(), parsed.unwrap_or_else(|| Value::Text(value.into()))))
    };
    Value::Map(entries.iter().filter_map(read).collect())
}

/// YAML reads an indented `password:1` as more of the line above.
fn swallows_a_key(fields: &Value, matter: &str) -> bool {
    let is_typed =
        |wanted| matter.lines().filter_map(key_and_value).any(|(key, _)| key.eq_ignore_ascii_case(wanted));
    ["password", "draft"].into_iter().any(|key| is_typed(key) && !fields.holds(key))
}

fn access_of(fields: &Value, matter: &str) -> Restrictions {
    // YAML reads `password: #1` as a comment, and `password: null` as none.
    let mut typed = matter.lines().filter(|line| !line.starts_with([' ', '\t'])).filter_map(key_and_value);
    let is_password = |(key, value): (&str, &str)| {
        key.eq_ignore_ascii_case("password") && !matches!(value, "" | "''" | "\"\"")
    };
    let is_draft = fields.all("draft").any(|value| !value.is_blank() && value.as_bool() != Some(false));
    let is_off = |key| fields.all(key).any(|value| value.as_bool() == Some(false));
    Restrictions {
        locked: has_password(fields) || typed.any(is_password),
        draft: is_draft || is_off("published") || is_off("publish"),
    }
}

/// At any depth, since themes keep it under `params` or `extra`.
fn has_password(value: &Value) -> bool {
    let mut entries = value.entries().iter().filter(|(key, _)| key != "prompt_args");
    entries.any(|(key, value)| {
        (key.eq_ignore_ascii_case("password") && !value.is_blank()) || has_password(value)
    })
}

/// For front matter that does not parse, where what looks like a setting has to be enough.
fn suspected_access<'a>(lines: impl Iterator<Item = &'a str>) -> Restrictions {
    let is_no = |value: &str| ["false", "no", "off", "0"].iter().any(|no| value.starts_with(no));
    let mut access = Restrictions::default();
    for line in lines.map(str::to_lowercase) {
        access.locked |= settings(&line, "password").next().is_some();
        access.draft |=
            settings(&line, "draft").any(|value| !is_no(value)) || settings(&line, "publish").any(is_no);
    }
    access
}

/// What follows each use of `word` as a key: first in its line, or before a colon or an equals sign.
fn settings<'a>(line: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    let is_filler = |c: char| c.is_whitespace() || matches!(c, '"' | '\'');
    let start = line.find(char::is_alphanumeric);
    line.match_indices(word).filter_map(move |(at, _)| {
        let rest = &line[at + word.len()..];
        let rest = rest
            .strip_prefix("ed")
            .or_else(|| rest.strip_prefix('s'))
            .unwrap_or(rest)
            .trim_start_matches(is_filler);
        let value = rest.strip_prefix([':', '=', '：']).or(Some(rest).filter(|_| Some(at) == start))?;
        Some(value.trim_start_matches(is_filler))
    })
}

/// At commas, or at spaces between `#hashtags`. Other spaces are part of a label.
fn split_labels(text: &str) -> Vec<&str> {
    let hashtags = text.split_whitespace().all(|word| word.starts_with('#'));
    let parts = text.split(|c: char| matches!(c, ',' | '，' | '、') || (hashtags && c.is_whitespace()));
    parts.filter(|part| !part.trim().is_empty()).collect()
}

fn flatten<'a>(value: &'a Value, labels: &mut Vec<&'a str>) {
    labels.extend(value.text());
    value.items().iter().for_each(|item| flatten(item, labels));
    for (parent, children) in value.entries() {
        labels.push(parent);
        flatten(children, labels);
    }
}
