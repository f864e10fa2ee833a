//! Why a model could not be downloaded, loaded or run.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Each message names the cause and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "the model uses {0}, which is not supported. Choose a ModernBERT, BERT or XLM-RoBERTa \
         sentence-transformers model, or run this one on a server and set model_url"
    )]
    Unsupported(String),
    #[error(
        "{place} has no {file}. Choose a sentence-transformers model that has tokenizer.json and \
         model.safetensors"
    )]
    Missing { place: String, file: String },
    #[error("{} is damaged: {why}. Delete the model's folder and get the model again", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("cannot read {}: {cause}. Check the path and its permissions", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0:?} is not the name of a Hugging Face model. Write it as owner/name, or give a folder")]
    Name(String),
    #[error("{name} is not in {}, and HF_HUB_OFFLINE is set. Unset it once to download the model", cache.display())]
    Offline { name: String, cache: PathBuf },
    #[error(
        "{endpoint} does not offer {name} (HTTP {status}). Check the name, and set HF_TOKEN if the model is \
         private or gated"
    )]
    NotOffered { name: String, endpoint: String, status: u16 },
    #[error(
        "cannot download {name} from {endpoint}: {why}. Check the network and try again, or set HF_ENDPOINT \
         to a mirror"
    )]
    Network { name: String, endpoint: String, why: String },
    #[error("cannot write {}: {cause}. Make room there, or set HF_HOME to a writable folder", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{0}. Correct that variable")]
    Environment(&'static str),
    #[error("the model could not be run: {0}. Please report this as a bug")]
    Internal(String),
}

impl ModelError {
    pub(super) fn damaged(path: &Path, why: impl Display) -> Self {
        // A parser's message may quote any amount of the file.
        Self::Damaged { path: path.into(), why: why.to_string().chars().take(300).collect() }
    }

    pub(super) fn unreadable(path: &Path, cause: io::Error) -> Self {
        match (cause.kind(), path.parent(), path.file_name()) {
            (io::ErrorKind::NotFound, Some(folder), Some(file)) if folder.is_dir() => {
                Self::Missing { place: folder.display().to_string(), file: file.display().to_string() }
            }
            _ => Self::Unreadable { path: path.into(), cause },
        }
    }

    pub(super) fn internal(why: impl Display) -> Self {
        Self::Internal(why.to_string())
    }
}
