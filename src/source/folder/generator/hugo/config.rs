//! Finds Hugo's config, which may be spread over a file at the top and the folders under `config/`.

use crate::source::SourceError;
use crate::source::folder::files::{Config, Files};
use crate::source::folder::value::Value;

/// The tables that have a say in what is published, each of which may have a file of its own.
const TABLES: [&str; 4] = ["cascade", "frontmatter", "languages", "module"];

pub fn find(files: &Files<'_>) -> Result<Option<Config>, SourceError> {
    let mut parts = Vec::new();
    // Many programs have a `config.toml` or a `config.json`.
    let may_be_hugos = |name: &String| {
        let mentions = |key| files.post(name).is_ok_and(|text| text.to_lowercase().contains(key));
        let has_its_folders = ["layouts", "themes", "archetypes"].into_iter().any(|name| files.has(name));
        mentions("contentdir")
            || (files.has("content") && has_its_folders)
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
            parts.extend(first(table)?.map(|Config { file, settings }| match settings.get(table) {
                Some(_) => Config { file, settings },
                None => Config { file, settings: Value::Map(vec![(table.into(), settings)]) },
            }));
        }
    }
    Ok(parts
        .into_iter()
        .reduce(|under, over| Config { settings: under.settings.overlaid(over.settings), ..under }))
}

fn spellings(stem: &str) -> impl Iterator<Item = String> {
    ["toml", "yaml", "yml", "json"].into_iter().map(move |extension| format!("{stem}.{extension}"))
}
