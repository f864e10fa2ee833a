//! The variables that Hugging Face's own clients read.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::super::error::ModelError;

pub struct Environment {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub is_offline: bool,
    /// How long the hub may send nothing.
    pub timeout: Duration,
}

impl Environment {
    pub fn of_process() -> Result<Self, ModelError> {
        Self::new(|name| std::env::var_os(name), std::env::home_dir())
    }

    pub fn new(
        variable: impl Fn(&str) -> Option<OsString>,
        home: Option<PathBuf>,
    ) -> Result<Self, ModelError> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| Some(variable(name)?.to_string_lossy().trim().to_owned());
        let path = |name| {
            let path = PathBuf::from(variable(name)?);
            match (path.strip_prefix("~"), &home) {
                (Ok(rest), Some(home)) => Some(home.join(rest)),
                _ => Some(path),
            }
        };
        let cache = path("HF_HUB_CACHE")
            .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(path("HF_HOME")?.join("hub")))
            .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(home.as_ref()?.join(".cache/huggingface/hub")))
            .ok_or(ModelError::Environment(
                "there is no home folder to keep the model in, and HF_HOME is not set",
            ))?;
        let is_true = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        Ok(Self {
            cache,
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: text("HF_TOKEN"),
            is_offline: text("HF_HUB_OFFLINE").is_some_and(is_true),
            timeout: Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(30).into()),
        })
    }
}
