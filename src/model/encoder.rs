//! From a text's tokens to its unit vector: the tables, the layers in turn, and the pooling.

use std::path::Path;

use super::attention::{Heads, Rotation};
use super::error::ModelError;
use super::layer::{Buffers, Layer, read_norm};
use super::math::{LayerNorm, add};
use super::settings::{Architecture, Pooling, Settings};
use super::weights::{Tensor, Weights};

pub struct Encoder {
    weights: Weights,
    /// Most of a multilingual model's bytes. It stays in the file.
    token_table: Tensor,
    positions: Positions,
    first_norm: LayerNorm,
    layers: Vec<Layer>,
    last_norm: Option<LayerNorm>,
    heads: Heads,
    pooling: Pooling,
}

enum Positions {
    /// Rows that are added to the tokens'. XLM-RoBERTa gives its `padding` token the row before the `first`.
    Learned {
        table: Vec<f32>,
        first: usize,
        padding: Option<u32>,
    },
    Rotary {
        global_theta: f32,
        local_theta: f32,
    },
}

impl Encoder {
    pub fn read(path: &Path, settings: &Settings) -> Result<Self, ModelError> {
        let weights = Weights::open(path)?;
        let config = &settings.config;
        let width = config.hidden_size;
        let heads = Heads { count: config.num_attention_heads, size: width / config.num_attention_heads };
        let table = |name| weights.find(&format!("embeddings.{name}.weight"), &[config.vocab_size, width]);
        let norm = |name| read_norm(&weights, settings, name);
        let (token_table, positions, first_norm, last_norm) = match settings.architecture {
            Architecture::ModernBert => (
                table("tok_embeddings")?,
                Positions::Rotary {
                    global_theta: config.rope_theta(false),
                    local_theta: config.rope_theta(true),
                },
                norm("embeddings.norm")?,
                Some(norm("final_norm")?),
            ),
            Architecture::Bert | Architecture::XlmRoberta => (
                table("word_embeddings")?,
                read_positions(&weights, settings)?,
                norm("embeddings.LayerNorm")?,
                None,
            ),
        };
        let layers = (0..config.num_hidden_layers).map(|index| Layer::read(&weights, settings, heads, index));
        let layers = layers.collect::<Result<_, _>>()?;
        Ok(Self {
            weights,
            token_table,
            positions,
            first_norm,
            layers,
            last_norm,
            heads,
            pooling: settings.pooling,
        })
    }

    /// `tokens` is not empty, and no longer than the settings allow. A mean leaves out the first `skipped`.
    pub fn embed(
        &self,
        tokens: &[u32],
        skipped: usize,
        buffers: &mut Buffers,
    ) -> Result<Vec<f32>, ModelError> {
        let mut states = self.first_states(tokens)?;
        let rotations = match self.positions {
            Positions::Rotary { global_theta, local_theta } => {
                Some([global_theta, local_theta].map(|theta| Rotation::new(self.heads, theta, tokens.len())))
            }
            Positions::Learned { .. } => None,
        };
        for (index, layer) in self.layers.iter().enumerate() {
            let needs_only_first = self.pooling == Pooling::FirstToken && index + 1 == self.layers.len();
            let kept = if needs_only_first { 1 } else { tokens.len() };
            let rotation =
                rotations.as_ref().map(|[global, local]| if layer.window.is_some() { local } else { global });
            layer.apply(&mut states, kept, rotation, buffers)?;
        }
        if let Some(norm) = &self.last_norm {
            norm.apply(&mut states);
        }

        // A sum points the same way as the mean.
        let mut vector = vec![0.0; self.width()];
        let rows = states.chunks_exact(self.width());
        let skipped = skipped.min(rows.len() - 1);
        rows.skip(skipped).for_each(|row| add(&mut vector, row));
        let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
        if !length.is_normal() {
            return Err(self.weights.damaged("its numbers give no usable vector"));
        }
        Ok(vector.iter().map(|number| number / length).collect())
    }

    fn width(&self) -> usize {
        self.heads.count * self.heads.size
    }

    fn first_states(&self, tokens: &[u32]) -> Result<Vec<f32>, ModelError> {
        let width = self.width();
        let mut states = Vec::with_capacity(tokens.len() * width);
        let mut counted = 0;
        for &token in tokens {
            let mut row = self.weights.rows(&self.token_table, token as usize..token as usize + 1)?;
            if let Positions::Learned { table, first, padding } = &self.positions {
                let is_padding = *padding == Some(token);
                let position = if is_padding { first - 1 } else { first + counted };
                counted += usize::from(!is_padding);
                add(&mut row, &table[position * width..][..width]);
            }
            states.extend_from_slice(&row);
        }
        self.first_norm.apply(&mut states);
        Ok(states)
    }
}

fn read_positions(weights: &Weights, settings: &Settings) -> Result<Positions, ModelError> {
    let config = &settings.config;
    let read = |name, rows| weights.read(&format!("embeddings.{name}.weight"), &[rows, config.hidden_size]);
    let mut table = read("position_embeddings", config.max_position_embeddings)?;
    // Every token is of the first type, so that row is added once, here.
    let types = read("token_type_embeddings", config.type_vocab_size.unwrap_or(2))?;
    table.chunks_exact_mut(config.hidden_size).for_each(|row| add(row, &types));
    let first = config.first_position(settings.architecture);
    Ok(Positions::Learned { table, first, padding: first.checked_sub(1).map(|token| token as u32) })
}
