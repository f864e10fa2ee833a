//! Finds Hugo's config, which may be spread over a file at the top and the folders under `config/`.

use crate::convert::markdown_file::value::Value;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files};

/// The tables that have a say in what is published, each of which may have a file of its own.
const TABLES: [&str; 5] = ["cascade", "frontmatter", "languages", "module", "permalinks"];

pub fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    let mut parts = Vec::new();
    // Many programs have a `config.toml` or a `config.json`.
    let may_be_hugos = |name: &String| {
        let mentions = |key| files.post(name).is_ok_and(|text| text.to_lowercase().contains(key));
        let has_its_folders = ["layouts", "themes", "archetypes"].into_iter().any(|name| files.has(name));
        mentions("contentdir")
            || (files.has("content") && (has_its_folders || (files.has(name) && files.post(name).is_err())))
            || (mentions("baseurl") && (files.has("content") || name == "config.toml"))
    };
    let top: Vec<_> = spellings("hugo").chain(spellings("config").filter(may_be_hugos)).collect();
    parts.extend(files.first_config(&top)?.filter(|config| config.settings.get("base_url").is_none()));
    for folder in
        ["config/_default", "config/production"].into_iter().filter(|_| files.has("config/_default"))
    {
        let first = |name| files.first_config(&spellings(&format!("{folder}/{name}")).collect::<Vec<_>>());
        parts.extend(first("config")?);
        parts.extend(first("hugo")?);
        for table in TABLES {
            parts.extend(first(table)?.map(|ConfigFile { file, settings }| match settings.get(table) {
                Some(_) => ConfigFile { file, settings },
                None => ConfigFile { file, settings: Value::Map(vec![(table.into(), settings)]) },
            }));
        }
    }
    Ok(parts
        .into_iter()
        .reduce(|under, over| ConfigFile { settings: under.settings.overlaid(over.settings), ..under }))
}

fn spellings(stem: &str) -> impl Iterator<Item = String> {
    ["toml", "yaml", "yml", "json"].into_iter().map(move |extension| format!("{stem}.{extension}"))
}
