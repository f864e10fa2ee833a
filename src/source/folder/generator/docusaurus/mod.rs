//! Docusaurus. Its config is a program, so only what holds for every site leaves a post out.

mod address;

use super::rules::{Generator, Period, Rules};
use super::script::{self, COMPUTED};
use crate::convert::markdown_file::value::Value;
use crate::site::Skip;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files};

pub const GENERATOR: Generator = Generator {
    find,
    content: ("", ""),
    machinery: &["build"],
    output: "",
    rules: Some(|_| Ok(Box::new(Docusaurus))),
    pages: address::pages,
};

fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    let names =
        ["js", "ts", "mjs", "cjs", "mts", "cts"].map(|extension| format!("docusaurus.config.{extension}"));
    Ok(names.into_iter().find(|name| files.has(name)).map(|file| {
        let read =
            |text: String| script::config(&text, None).or_else(|| script::config(&text, Some("baseUrl")));
        let unread = || Value::Map(vec![("presets".into(), COMPUTED), ("url".into(), COMPUTED)]);
        ConfigFile { settings: files.post(&file).ok().and_then(read).unwrap_or_else(unread), file }
    }))
}

struct Docusaurus;

impl Rules for Docusaurus {
    fn leaves_out(&self, path: &str) -> Option<Skip> {
        path.split('/').any(|name| name.starts_with('_')).then_some(Skip::NotAPage)
    }

    fn period(&self, _path: &str, fields: &Value) -> Result<Period, Skip> {
        if fields.flag("unlisted") == Some(true) { Err(Skip::Unlisted) } else { Ok(Period::default()) }
    }
}
