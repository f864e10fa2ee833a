//! A sentence-transformers model that runs in this process on the CPU, and its download.
//!
//! This module imports nothing from the rest of the crate, so that a benchmark can include it by its path.

mod attention;
mod encoder;
mod error;
mod hub;
mod layer;
mod math;
mod settings;
#[cfg(test)]
mod tests;
mod tokenizer;
mod weights;

use std::path::Path;
use std::sync::Arc;

use encoder::Encoder;
pub use error::ModelError;
pub use hub::download;
use layer::Buffers;
use settings::{Pooling, Settings};
use tokenizer::Tokenizer;

/// What a text is for. Some models put a different prompt before each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Query,
    Passage,
}

/// A loaded model. Any number of threads may use it at once.
pub struct Model {
    settings: Settings,
    tokenizer: Tokenizer,
    encoder: Arc<Encoder>,
}

impl Model {
    /// Reads the model in a sentence-transformers folder. This blocks.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let settings = Settings::read(folder)?;
        // The tokenizer comes first, so that the weights reuse the memory in which it was parsed.
        let tokenizer = Tokenizer::read(&folder.join(settings::TOKENIZER), &settings)?;
        let encoder = Arc::new(Encoder::read(&folder.join(settings::WEIGHTS), &settings)?);
        Ok(Self { settings, tokenizer, encoder })
    }

    /// One unit vector for each text, computed on the calling thread. A text is cut at the model's longest
    /// input, and its vector does not depend on the other texts.
    pub fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Vec<f32>>, ModelError> {
        let texts: Vec<_> = texts.iter().map(|text| self.tokens(text, role)).collect();
        let skipped = match self.settings.pooling {
            Pooling::Mean { includes_prompt: false } if !self.prompt(role).is_empty() => {
                self.tokens("", role).len() - self.tokenizer.closing_tokens()
            }
            _ => 0,
        };
        let encoder = Arc::clone(&self.encoder);
        math::on_this_thread(move || {
            let mut buffers = Buffers::default();
            texts.iter().map(|tokens| encoder.embed(tokens, skipped, &mut buffers)).collect()
        })
    }

    fn prompt(&self, role: Role) -> &str {
        match role {
            Role::Query => &self.settings.query_prompt,
            Role::Passage => &self.settings.passage_prompt,
        }
    }

    /// What the model reads of a text: its prompt and its start, between the opening and closing tokens.
    pub fn tokens(&self, text: &str, role: Role) -> Vec<u32> {
        // Tokens are far shorter than this on average, so the rest of a huge text need not be looked at.
        let text = text.trim_end();
        let text = &text[..text.floor_char_boundary((self.settings.max_tokens * 64).max(1 << 16))];
        let text = [self.prompt(role), text].concat();
        match self.settings.lower_case {
            true => self.tokenizer.encode(&text.trim().to_lowercase()),
            false => self.tokenizer.encode(text.trim()),
        }
    }
}
