//! Parses a generator's config file. A failure gives a line and never the parser's message, which may quote a password.

use yaml_rust2::ScanError;
use yaml_rust2::parser::{Event, Parser};

use crate::convert::markdown_file::value::{MAX_BYTES, Value};

/// Our parser wants a space in these places, and those of the generators do without.
const WANTS_SPACE: [&str; 4] = [
    "invalid indentation",
    "invalid indentation in flow construct",
    "':' must be followed by a valid YAML whitespace",
    "comments must be separated from other tokens by whitespace",
];
const MAX_ADDED_SPACES: usize = 200;

pub fn parse(path: &str, text: String) -> Result<Value, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is over {} KiB", MAX_BYTES / 1024));
    }
    let parsed = if path.ends_with(".toml") { toml(&text) } else { yaml(text) };
    match parsed.map_err(|line| format!("it has a mistake at or before line {line}"))? {
        Some(settings @ Value::Map(_)) => Ok(settings),
        Some(settings) if settings.is_blank() => Ok(Value::default()),
        _ => Err("it is not one table of settings".into()),
    }
}

fn toml(text: &str) -> Result<Option<Value>, usize> {
    let table = text.parse::<toml::Table>().map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or(text);
        before.matches('\n').count() + 1
    })?;
    Ok(Some(toml::Value::Table(table).into()))
}

fn yaml(mut text: String) -> Result<Option<Value>, usize> {
    let mut added = 0;
    while let Some(fault) = first_fault(&text) {
        let place = missing_space(&text, &fault).filter(|_| added < MAX_ADDED_SPACES);
        text.insert(place.ok_or(fault.marker().line())?, ' ');
        added += 1;
    }
    Ok(Value::from_yaml(&text))
}

/// Where a space would fix the fault, if that is all that is wrong.
fn missing_space(text: &str, fault: &ScanError) -> Option<usize> {
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    });
    let (start, line) = lines.nth(fault.marker().line().saturating_sub(1))?;
    if fault.info() == "invalid indentation in quoted scalar" {
        // This one is reported where the quotation opens.
        let indent = |line: &str| line.find(|c| c != ' ');
        let (start, _) = lines.find(|(_, next)| !next.trim().is_empty() && indent(next) <= indent(line))?;
        return Some(start);
    }
    let (offset, _) = line.char_indices().nth(fault.marker().col())?;
    WANTS_SPACE.contains(&fault.info()).then_some(start + offset)
}

fn first_fault(text: &str) -> Option<ScanError> {
    let mut parser = Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(fault) => return Some(fault),
        }
    }
}
