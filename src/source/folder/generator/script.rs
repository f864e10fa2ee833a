//! Reads the literal parts of a config that is a JavaScript or TypeScript program, without running it.
//!
//! Whatever is computed becomes an empty list, which no reader takes for text, a flag or a table.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::convert::markdown_file::value::{MAX_BYTES, Value};

/// The key that an object has if others are spread into it.
pub const SPREAD: &str = "...";
pub const COMPUTED: Value = Value::List(Vec::new());
const MAX_DEPTH: usize = 32;
/// Constants that name each other can stand for gigabytes.
const MAX_STEPS: usize = 500_000;

/// A comment, a string, a word or any other character. An escape counts as one, for the sake of `/\/'/`.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"//.*|/\*(?s:.*?)\*/|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?s:\\.|[^`\\])*`|[\w$]+|\.\.\.|\\?\S"#).ok()
});

/// The first object that has `key`, or with no key, the one that the file exports.
pub fn config(text: &str, key: Option<&str>) -> Option<Value> {
    let tokens =
        TOKEN.as_ref().filter(|_| text.len() <= MAX_BYTES)?.find_iter(text).map(|token| token.as_str());
    let tokens: Vec<_> =
        tokens.filter(|token| !token.starts_with("//") && !token.starts_with("/*")).collect();
    let mut constants = HashMap::new();
    for at in (0..tokens.len()).filter(|at| tokens[*at] == "const") {
        let equals = tokens[at..].iter().take(12).position(|token| *token == "=");
        if let Some((name, equals)) = tokens.get(at + 1).zip(equals) {
            constants.entry(*name).or_insert(at + equals + 1);
        }
    }
    let mut script = Script { tokens: &tokens, constants, at: 0, steps: 0 };
    let found = match key {
        Some(key) => (0..tokens.len()).filter(|at| tokens[*at] == "{").find_map(|at| {
            script.at = at;
            Some(script.operand(0)).filter(|object| object.get(key).is_some() && object.entries().len() > 2)
        }),
        None => tokens.windows(2).position(|pair| pair == ["export", "default"]).map(|at| {
            script.at = at + 2;
            script.operand(0)
        }),
    };
    found.filter(|found| matches!(found, Value::Map(_)) && script.steps < MAX_STEPS)
}

struct Script<'a> {
    tokens: &'a [&'a str],
    /// Where each one's value starts.
    constants: HashMap<&'a str, usize>,
    at: usize,
    steps: usize,
}

impl<'a> Script<'a> {
    /// Empty at the end.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).filter(|_| self.steps < MAX_STEPS).copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.at += 1;
        self.steps += 1 + token.len() / 16;
        token
    }

    fn is_at_end_of_value(&self) -> bool {
        let ends = ["", ",", ";", ")", "]", "}", "as", "satisfies", "const", "export", "module", "function"];
        ends.contains(&self.peek())
    }

    /// Reads up to and past the bracket that closes a list, an object or the arguments of a call.
    fn members<T>(&mut self, mut member: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut members = Vec::new();
        while !["", ")", "]", "}"].contains(&self.peek()) {
            members.push(member(self));
            let mut open = 0;
            while !self.peek().is_empty() && (open > 0 || ![")", "]", "}"].contains(&self.peek())) {
                match self.next() {
                    "(" | "[" | "{" => open += 1,
                    ")" | "]" | "}" => open -= 1,
                    "," if open == 0 => break,
                    _ => {}
                }
            }
        }
        self.next();
        members
    }

    fn value(&mut self, depth: usize) -> Value {
        let value = self.operand(depth + 1);
        if self.is_at_end_of_value() { value } else { COMPUTED }
    }

    fn operand(&mut self, depth: usize) -> Value {
        if depth > MAX_DEPTH || self.is_at_end_of_value() {
            return COMPUTED;
        }
        match self.next() {
            "{" => Value::Map(self.members(|script| script.entry(depth))),
            "[" => Value::List(self.members(|script| script.value(depth))),
            "(" => self.only_argument(depth),
            word @ ("true" | "false") => Value::Text(word.into()),
            // Such as `defineConfig` and `withMermaid`, which hand back what they are given.
            word if self.peek() == "(" && (word.starts_with("define") || word.starts_with("with")) => {
                self.next();
                self.only_argument(depth)
            }
            token => {
                unquoted(token).map_or_else(|| self.constant(token, depth), |text| Value::Text(text.into()))
            }
        }
    }

    fn only_argument(&mut self, depth: usize) -> Value {
        <[Value; 1]>::try_from(self.members(|script| script.value(depth))).map_or(COMPUTED, |[only]| only)
    }

    fn entry(&mut self, depth: usize) -> (String, Value) {
        if ["[", "(", "{", ","].contains(&self.peek()) {
            return (SPREAD.into(), COMPUTED);
        }
        let key = self.next();
        let value = match self.peek() {
            ":" => {
                self.next();
                self.value(depth)
            }
            "," | "}" => self.constant(key, depth),
            _ => COMPUTED,
        };
        (unquoted(key).unwrap_or(key).into(), value)
    }

    fn constant(&mut self, name: &str, depth: usize) -> Value {
        let Some(&start) = self.constants.get(name) else { return COMPUTED };
        let back = std::mem::replace(&mut self.at, start);
        let value = self.value(depth);
        self.at = back;
        value
    }
}

fn unquoted(token: &str) -> Option<&str> {
    token.strip_prefix(['\'', '"', '`'])?.strip_suffix(['\'', '"', '`']).filter(|text| !text.contains("${"))
}
