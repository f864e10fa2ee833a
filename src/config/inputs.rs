//! Where a config comes from: a file, the environment and the flags.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// All that a config is made from, kept so that it can be made again on a reload.
#[derive(Clone, Default, PartialEq)]
pub struct Inputs {
    pub file: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub listen: Option<String>,
    /// Each `[NAMESPACE=]URL_OR_DIR`.
    pub sites: Vec<String>,
    pub demo: bool,
    /// Use the default model, unless another is named.
    pub semantic: bool,
}

impl Inputs {
    pub fn from_environment() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self { environment: std::env::vars_os().filter_map(text).collect(), ..Self::default() }
    }
}
