//! The subset of URI templates (RFC 6570) that can be matched back: `{x}`, `{+x}`, `{/x}` and `{?x,y}`.
//!
//! Templates come from sites, and the expander panics on some forms, so nothing reaches it unparsed.

use std::borrow::Cow;

use uritemplate::UriTemplate;

use crate::location::{decode, encode_path};

const MAX_PARTS: usize = 16;
const MAX_BYTES: usize = 4096;

/// Stands for an escaped `/` while matching, where a plain one separates segments.
const ESCAPED_SLASH: char = '\0';

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TemplateError {
    #[error("its braces do not pair up")]
    Braces,
    #[error("`{{{0}}}` is not one of {{x}}, {{+x}}, {{/x}} and a final {{?x,y}}")]
    Unsupported(String),
    #[error("its variables cannot be told apart")]
    Ambiguous,
    #[error("it has a `?` or `#` outside braces")]
    LiteralQuery,
    #[error("it is too long")]
    TooLong,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    /// Decoded.
    Literal(String),
    Variable {
        name: String,
        spans_segments: bool,
    },
}

pub type Values = Vec<(String, String)>;

/// A template for a path below a site's base.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    /// With its literals percent-encoded.
    text: String,
    path: Vec<Part>,
    query: Vec<String>,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, TemplateError> {
        let mut template = Self { text: String::new(), path: Vec::new(), query: Vec::new() };
        let mut rest = text;
        while !rest.is_empty() {
            if text.len() > MAX_BYTES || template.path.len() > MAX_PARTS {
                return Err(TemplateError::TooLong);
            }
            if let Some(opened) = rest.strip_prefix('{') {
                let (expression, tail) = opened.split_once('}').ok_or(TemplateError::Braces)?;
                template.push_expression(expression, tail.is_empty())?;
                rest = tail;
            } else {
                let (literal, tail) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
                template.push_literal(literal)?;
                rest = tail;
            }
        }
        Ok(template)
    }

    fn push_literal(&mut self, literal: &str) -> Result<(), TemplateError> {
        if literal.contains('}') {
            return Err(TemplateError::Braces);
        }
        if literal.contains(['?', '#']) {
            return Err(TemplateError::LiteralQuery);
        }
        let decoded = decode(literal);
        self.text.push_str(&encode_path(&decoded));
        self.path.push(Part::Literal(decoded.into_owned()));
        Ok(())
    }

    fn push_expression(&mut self, expression: &str, is_last: bool) -> Result<(), TemplateError> {
        let names = expression.strip_prefix(['+', '/', '?']).unwrap_or(expression);
        let operator = &expression[..expression.len() - names.len()];
        let is_name =
            |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let supported =
            if operator == "?" { is_last && names.split(',').all(is_name) } else { is_name(names) };
        if !supported {
            return Err(TemplateError::Unsupported(expression.to_owned()));
        }
        for name in names.split(',') {
            let adjoins =
                matches!(operator, "" | "+") && matches!(self.path.last(), Some(Part::Variable { .. }));
            if adjoins || self.has_variable(name) {
                return Err(TemplateError::Ambiguous);
            }
            if operator == "?" {
                self.query.push(name.to_owned());
                continue;
            }
            if operator == "/" {
                self.path.push(Part::Literal("/".into()));
            }
            self.path.push(Part::Variable { name: name.to_owned(), spans_segments: operator == "+" });
        }
        self.text.extend(["{", expression, "}"]);
        Ok(())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn has_variable(&self, wanted: &str) -> bool {
        self.query.iter().any(|name| name == wanted)
            || self.path.iter().any(|part| matches!(part, Part::Variable { name, .. } if name == wanted))
    }

    /// The decoded values that give `target`, a path and query that may be raw or encoded.
    pub fn matches(&self, target: &str) -> Option<Values> {
        if target.len() > MAX_BYTES || target.contains('#') || decode(target).contains(char::is_control) {
            return None;
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let segments: Vec<_> =
            path.split('/').map(|s| decode(s).replace('/', &ESCAPED_SLASH.to_string())).collect();
        let mut values = self.match_path(&segments.join("/"))?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=')?;
            if !self.query.iter().any(|known| known == name) || values.iter().any(|(seen, _)| seen == name) {
                return None;
            }
            values.push((name.to_owned(), decode(value).into_owned()));
        }
        Some(values)
    }

    /// Works from the end, so the cost is linear where backtracking would be exponential.
    fn match_path(&self, path: &str) -> Option<Values> {
        let bytes = path.as_bytes();
        // fits[i][at]: the parts from `i` on match the path from `at` on.
        let mut fits = vec![vec![false; bytes.len() + 1]; self.path.len() + 1];
        fits[self.path.len()][bytes.len()] = true;
        for (i, part) in self.path.iter().enumerate().rev() {
            for at in (0..bytes.len()).rev() {
                fits[i][at] = match part {
                    Part::Literal(text) => {
                        bytes[at..].starts_with(text.as_bytes()) && fits[i + 1][at + text.len()]
                    }
                    Part::Variable { spans_segments, .. } => {
                        (*spans_segments || bytes[at] != b'/') && (fits[i + 1][at + 1] || fits[i][at + 1])
                    }
                };
            }
        }
        if !fits[0][0] {
            return None;
        }
        let (mut at, mut values) = (0, Values::new());
        for (i, part) in self.path.iter().enumerate() {
            match part {
                Part::Literal(text) => at += text.len(),
                Part::Variable { name, .. } => {
                    let end = (at + 1..=bytes.len()).find(|&end| !fits[i][end])?;
                    values.push((name.clone(), path.get(at..end)?.replace(ESCAPED_SLASH, "/")));
                    at = end;
                }
            }
        }
        Some(values)
    }

    /// The encoded path and query for these values.
    pub fn expand(&self, values: &Values) -> String {
        let mut expander = UriTemplate::new(&self.text);
        for (name, value) in values {
            let reserved = Part::Variable { name: name.clone(), spans_segments: true };
            // `{+x}` would let a `?` or `#` in the value end the path.
            let value = if self.path.contains(&reserved) { encode_path(value) } else { Cow::from(value) };
            expander.set(name, value.as_ref());
        }
        expander.build()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn values(pairs: &[(&str, &str)]) -> Values {
        pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn matches_raw_and_encoded_alike() {
        let template = Template::parse("文章/{slug}.md").unwrap();
        assert_eq!(template.as_str(), "%E6%96%87%E7%AB%A0/{slug}.md");
        for target in ["文章/茶.v2.md", "%e6%96%87%e7%ab%a0/%E8%8C%B6.v2.md"] {
            assert_eq!(template.matches(target), Some(values(&[("slug", "茶.v2")])));
        }
        for target in ["文章/.md", "文章/a/b.md", "文章/a.md?x=1", "文章/a.json", "文章/a%00.md"] {
            assert_eq!(template.matches(target), None, "{target}");
        }
    }

    #[test]
    fn forms_that_cannot_be_matched_back_are_refused() {
        for text in
            ["{x:2}", "{中}", "{x*}", "{#x}", "{a}{b}", "{a}/{a}", "{?q}/x", "{x", "x}", "{}", "a?b={c}"]
        {
            assert!(Template::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn expansions_match_back(a in "\\PC{1,8}", b in "\\PC{1,8}", c in "\\PC{1,8}", q in "\\PC{0,8}") {
            let template = Template::parse("茶/{a}{/b}/{+c}.md{?q,unused}").unwrap();
            let given = values(&[("a", &a), ("b", &b), ("c", &c), ("q", &q)]);
            prop_assert_eq!(template.matches(&template.expand(&given)), Some(given));
        }

        #[test]
        fn no_template_or_target_panics(text in "(\\{[+/?]?[ab]\\}|[{}+/?,:*%a2茶.]){0,10}", target in "[a/?=&%2F茶.]{0,12}") {
            if let Ok(template) = Template::parse(&text) && let Some(found) = template.matches(&target) {
                prop_assert!(template.matches(&template.expand(&found)).is_some());
            }
        }
    }
}
