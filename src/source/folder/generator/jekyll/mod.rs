//! Jekyll.

mod address;
mod published;

use super::hexo;
use super::rules::Generator;
use crate::source::error::SourceError;
use crate::source::folder::files::{ConfigFile, Files};
use published::Jekyll;

pub const GENERATOR: Generator = Generator {
    find,
    content: ("source", ""),
    machinery: hexo::MACHINERY,
    output: "destination",
    rules: Some(|tree| Ok(Box::new(Jekyll::new(tree)?))),
    pages: address::pages,
};

fn find(files: &Files<'_>) -> Result<Option<ConfigFile>, SourceError> {
    let config = files.first_config(&["_config.yml", "_config.yaml", "_config.toml"])?;
    Ok(config.filter(|config| !hexo::owns(files, &config.settings)))
}
