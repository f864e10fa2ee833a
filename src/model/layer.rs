//! One transformer layer of either family: where its weights are, and what it computes.

use super::attention::{Heads, Rotation};
use super::error::ModelError;
use super::math::{Activation, LayerNorm, Linear};
use super::settings::{Architecture, Settings};
use super::weights::Weights;

/// The feed-forward step takes this many tokens at a time, so that its wide rows stay in the CPU's cache.
const FEED_FORWARD_ROWS: usize = 132;

pub struct Layer {
    heads: Heads,
    pub window: Option<usize>,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    up: Linear,
    gate: Option<Linear>,
    activation: Activation,
    down: Linear,
    norms: Norms,
}

enum Norms {
    /// BERT normalizes the sum after each step.
    After { attention: LayerNorm, feed_forward: LayerNorm },
    /// ModernBERT normalizes each step's input. Its first layer's is normalized already.
    Before { attention: Option<LayerNorm>, feed_forward: LayerNorm },
}

/// Buffers that the layers share, so that each is allocated once.
#[derive(Default)]
pub struct Buffers {
    input: Vec<f32>,
    queries: Vec<f32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    inner: Vec<f32>,
    gates: Vec<f32>,
}

pub fn read_norm(weights: &Weights, settings: &Settings, name: &str) -> Result<LayerNorm, ModelError> {
    let config = &settings.config;
    let (has_bias, epsilon) = match settings.architecture {
        Architecture::ModernBert => (config.norm_bias, config.norm_eps.unwrap_or(1e-5)),
        Architecture::Bert | Architecture::XlmRoberta => (true, config.layer_norm_eps.unwrap_or(1e-12)),
    };
    let read = |part| weights.read(&format!("{name}.{part}"), &[config.hidden_size]);
    Ok(LayerNorm { scale: read("weight")?, bias: has_bias.then(|| read("bias")).transpose()?, epsilon })
}

/// One of `parts` dense layers of the same size that are stored as one.
fn read_linear(
    weights: &Weights,
    name: &str,
    [outputs, inputs]: [usize; 2],
    has_bias: bool,
    (part, parts): (usize, usize),
) -> Result<Linear, ModelError> {
    let read = |tensor: &str, shape: &[usize]| {
        weights.rows(&weights.find(&format!("{name}.{tensor}"), shape)?, part * outputs..(part + 1) * outputs)
    };
    let bias = has_bias.then(|| read("bias", &[parts * outputs])).transpose()?;
    Linear::new(&read("weight", &[parts * outputs, inputs])?, inputs, bias)
}

impl Layer {
    pub fn read(
        weights: &Weights,
        settings: &Settings,
        heads: Heads,
        index: usize,
    ) -> Result<Self, ModelError> {
        let (config, activation) = (&settings.config, settings.activation);
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        if settings.architecture == Architecture::ModernBert {
            let norm = |name| read_norm(weights, settings, &format!("layers.{index}.{name}"));
            let attention = |name, part| {
                let name = format!("layers.{index}.attn.{name}");
                read_linear(weights, &name, [width, width], config.attention_bias, part)
            };
            let feed_forward = |name, shape, part| {
                read_linear(weights, &format!("layers.{index}.mlp.{name}"), shape, config.mlp_bias, part)
            };
            return Ok(Self {
                heads,
                window: config.window(index),
                query: attention("Wqkv", (0, 3))?,
                key: attention("Wqkv", (1, 3))?,
                value: attention("Wqkv", (2, 3))?,
                attention_output: attention("Wo", (0, 1))?,
                up: feed_forward("Wi", [inner, width], (0, 2))?,
                gate: Some(feed_forward("Wi", [inner, width], (1, 2))?),
                activation,
                down: feed_forward("Wo", [width, inner], (0, 1))?,
                norms: Norms::Before {
                    attention: (index > 0).then(|| norm("attn_norm")).transpose()?,
                    feed_forward: norm("mlp_norm")?,
                },
            });
        }
        let norm = |name| read_norm(weights, settings, &format!("encoder.layer.{index}.{name}.LayerNorm"));
        let linear =
            |name, shape| read_linear(weights, &format!("encoder.layer.{index}.{name}"), shape, true, (0, 1));
        Ok(Self {
            heads,
            window: None,
            query: linear("attention.self.query", [width, width])?,
            key: linear("attention.self.key", [width, width])?,
            value: linear("attention.self.value", [width, width])?,
            attention_output: linear("attention.output.dense", [width, width])?,
            up: linear("intermediate.dense", [inner, width])?,
            gate: None,
            activation,
            down: linear("output.dense", [width, inner])?,
            norms: Norms::After { attention: norm("attention.output")?, feed_forward: norm("output")? },
        })
    }

    /// Advances the states of a text's first `kept` tokens, and drops the rest.
    pub fn apply(
        &self,
        states: &mut Vec<f32>,
        kept: usize,
        rotation: Option<&Rotation>,
        buffers: &mut Buffers,
    ) -> Result<(), ModelError> {
        let Buffers { input, queries, keys, values, inner, gates } = buffers;
        let width = self.heads.count * self.heads.size;

        input.clone_from(states);
        states.truncate(kept * width);
        if let Norms::Before { attention: Some(norm), .. } = &self.norms {
            norm.apply(input);
        }
        self.query.apply(&input[..states.len()], queries)?;
        self.key.apply(input, keys)?;
        self.value.apply(input, values)?;
        if let Some(rotation) = rotation {
            rotation.apply(queries);
            rotation.apply(keys);
        }
        self.heads.attend(queries, keys, values, self.window)?;
        self.attention_output.add_to(queries, states)?;

        // Blocks are of equal size, since a last one of a few rows would read all the weights for little.
        let rows = kept.div_ceil(kept.div_ceil(FEED_FORWARD_ROWS));
        for block in states.chunks_mut(rows * width) {
            if let Norms::After { attention, .. } = &self.norms {
                attention.apply(block);
            }
            input.clear();
            input.extend_from_slice(block);
            if let Norms::Before { feed_forward, .. } = &self.norms {
                feed_forward.apply(input);
            }
            self.up.apply(input, inner)?;
            self.activation.apply(inner);
            if let Some(gate) = &self.gate {
                gate.apply(input, gates)?;
                inner.iter_mut().zip(gates.iter()).for_each(|(value, gate)| *value *= gate);
            }
            self.down.add_to(inner, block)?;
            if let Norms::After { feed_forward, .. } = &self.norms {
                feed_forward.apply(block);
            }
        }
        Ok(())
    }
}
