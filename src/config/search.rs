//! `[search]`: the model that finds posts by meaning, and where it runs.

use std::fmt;
use std::path::PathBuf;

use bytes::Bytes;
use url::Url;

use super::mistake::{Key, Mistake};
use super::values::Values;
use super::{Secret, written};

pub const DEFAULT_MODEL: &str = "ibm-granite/granite-embedding-97m-multilingual-r2";

#[derive(Debug, Clone, PartialEq)]
pub struct SearchConfig {
    pub model: ModelSource,
    /// Or with a server, requests at once.
    pub threads: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ModelSource {
    /// A name on Hugging Face.
    Hub(String),
    Folder(PathBuf),
    Server(Box<ModelServer>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModelServer {
    pub url: Url,
    pub model: String,
    pub api_key: Option<Secret>,
    pub ca_roots: Option<Bytes>,
}

impl fmt::Display for ModelSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub(name) => f.write_str(name),
            Self::Folder(folder) => folder.display().fmt(f),
            // A path or query may hold a key.
            Self::Server(server) => {
                write!(f, "{} at {}", server.model, server.url.origin().ascii_serialization())
            }
        }
    }
}

/// `None` for search by words alone, or after a mistake.
pub fn validate(
    written: written::Search,
    ca_roots: Option<Bytes>,
    values: &mut Values<'_>,
) -> Option<SearchConfig> {
    let key = Key::of("search");
    let threads = written.threads.map_or(1, usize::from);
    if written.api_key.is_some() && written.model_url.is_none() {
        let remedy = "add `model_url`, or remove it; Hugging Face's token goes in the variable HF_TOKEN";
        values.mistakes.add(&key.field("api_key"), "`api_key` is only sent to `model_url`", remedy);
    }
    let is_begun = written.model.is_some() || written.threads.is_some();
    let name = written.model.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
    let model = match (name, written.model_url) {
        (None, None) => {
            if is_begun {
                let (place, remedy) =
                    (values.mistakes.place(&key), format!("add model = \"{DEFAULT_MODEL}\""));
                values.warnings.push(Mistake::new(
                    place,
                    "`[search]` has no `model`, so search is by words alone",
                    remedy,
                ));
            }
            return None;
        }
        (None, Some(_)) => {
            let remedy = "add model = \"…\", with the name that the server knows it by";
            return values.refuse(&key.field("model_url"), "`model_url` needs a `model`", remedy);
        }
        (Some(model), Some(url)) => {
            let api_key = written.api_key.and_then(|secret| values.secret(&key.field("api_key"), secret));
            let url = values.url(&key.field("model_url"), url)?;
            ModelSource::Server(Box::new(ModelServer { url, model, api_key, ca_roots }))
        }
        (Some(name), None) if values.path(&name).is_dir() => ModelSource::Folder(values.path(&name)),
        (Some(name), None) if is_hub_name(&name) => ModelSource::Hub(name),
        (Some(name), None) => {
            let remedy = format!("give a folder, or a name such as \"{DEFAULT_MODEL}\"");
            let problem = format!("{name:?} is neither a folder nor a model's name on Hugging Face");
            return values.refuse(&key.field("model"), problem, remedy);
        }
    };
    Some(SearchConfig { model, threads })
}

fn is_hub_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}
