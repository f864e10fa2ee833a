//! Why a text has no vector. These are for the operator; callers are told only that it failed.

use crate::blocking::Crashed;
use crate::model::ModelError;

#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("the server at `model_url` cannot be reached: {0}")]
    Unreachable(String),
    #[error("the server at `model_url` did not answer within {0} s")]
    Slow(u64),
    #[error("the server at `model_url` answered {status}: {message}")]
    Refused { status: u16, message: String },
    #[error("the server at `model_url` gave no usable embeddings: {0}")]
    Malformed(String),
    #[error(
        "the model now gives {now} dimensions and gave {before}; if it is another model, give `model` another name"
    )]
    Dimensions { before: usize, now: usize },
    #[error("the model is not loaded")]
    NotLoaded,
    #[error(transparent)]
    Crashed(#[from] Crashed),
}

impl EmbedError {
    /// For the failure of a query, which a server may quote and which is never logged.
    pub fn without_quotes(&self) -> String {
        match self {
            Self::Refused { status, .. } => format!("the server at `model_url` answered {status} to a query"),
            Self::Malformed(_) => "the server at `model_url` gave no usable embedding for a query".into(),
            other => other.to_string(),
        }
    }
}
