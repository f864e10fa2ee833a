//! What a model's small JSON files say: its architecture, pooling, prompts and longest input.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::ModelError;
use super::math::Activation;

pub const CONFIG: &str = "config.json";
pub const MODULES: &str = "modules.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
const PROMPTS: &str = "config_sentence_transformers.json";
const INPUT: &str = "sentence_bert_config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const OPTIONAL_FILES: [&str; 3] = [PROMPTS, INPUT, TOKENIZER_CONFIG];

/// Some models allow four times this, but one such text would take minutes and hundreds of megabytes.
const MOST_TOKENS: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum Architecture {
    Bert,
    XlmRoberta,
    ModernBert,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    FirstToken,
    Mean { includes_prompt: bool },
}

/// A model that can be run, as far as can be told without its tokenizer and weights.
pub struct Settings {
    pub architecture: Architecture,
    pub activation: Activation,
    pub config: Config,
    pub pooling: Pooling,
    pub query_prompt: String,
    pub passage_prompt: String,
    pub max_tokens: usize,
    /// Whether a text is put in lower case before the tokenizer sees it.
    pub lower_case: bool,
    /// Overrides what `tokenizer.json` says of a BERT normalizer, as it does in Python.
    pub bert_lower_case: Option<bool>,
}

/// `config.json`, under the names that `transformers` gives its keys.
#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: Option<usize>,
    pub pad_token_id: Option<u32>,
    pub layer_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,

    // The rest is ModernBERT's.
    pub norm_eps: Option<f32>,
    #[serde(default)]
    pub norm_bias: bool,
    #[serde(default)]
    pub attention_bias: bool,
    #[serde(default)]
    pub mlp_bias: bool,
    hidden_activation: Option<String>,
    local_attention: Option<usize>,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f32>,
    local_rope_theta: Option<f32>,
    layer_types: Option<Vec<String>>,
    rope_parameters: Option<BTreeMap<String, Rope>>,
    rope_scaling: Option<Value>,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: f32,
    rope_type: Option<String>,
}

impl Config {
    /// How far to each side a token of this ModernBERT layer looks, if not at the whole text.
    pub fn window(&self, layer: usize) -> Option<usize> {
        let is_local = match self.layer_types.as_ref().and_then(|types| types.get(layer)) {
            Some(kind) => kind == "sliding_attention",
            None => !layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        };
        is_local.then(|| self.local_attention.unwrap_or(128) / 2)
    }

    /// The base of the rotary positions in ModernBERT's local or global layers.
    pub fn rope_theta(&self, is_local: bool) -> f32 {
        let global = self.global_rope_theta.unwrap_or(160_000.0);
        let (kind, older) = match is_local {
            true => ("sliding_attention", self.local_rope_theta.unwrap_or(global)),
            false => ("full_attention", global),
        };
        self.rope_parameters.as_ref().and_then(|ropes| ropes.get(kind)).map_or(older, |rope| rope.rope_theta)
    }

    /// The row of the position table that a text's first token takes.
    pub fn first_position(&self, architecture: Architecture) -> usize {
        match architecture {
            Architecture::XlmRoberta => self.pad_token_id.unwrap_or(1) as usize + 1,
            Architecture::Bert | Architecture::ModernBert => 0,
        }
    }

    fn check(&self, architecture: Architecture, path: &Path) -> Result<(), ModelError> {
        let is_rotary = architecture == Architecture::ModernBert;
        let mut rope_types = self.rope_parameters.iter().flatten().map(|(_, rope)| &rope.rope_type);
        let rope_type = rope_types.find_map(|kind| kind.as_ref().filter(|kind| *kind != "default"));
        let positions =
            self.position_embedding_type.as_ref().filter(|kind| !is_rotary && *kind != "absolute");
        if let Some(kind) = rope_type.or(positions) {
            return Err(ModelError::Unsupported(format!("{kind:?} positions")));
        }
        if self.rope_scaling.is_some() {
            return Err(ModelError::Unsupported("rope_scaling".into()));
        }
        if self.is_decoder {
            return Err(ModelError::Unsupported("a decoder's attention".into()));
        }
        let sizes = [
            self.vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
            self.num_attention_heads,
            self.type_vocab_size.unwrap_or(2),
        ];
        // Rotary positions turn a head's numbers in pairs.
        let fits = sizes.iter().all(|size| (1..1 << 24).contains(size))
            && self.hidden_size.is_multiple_of(self.num_attention_heads * if is_rotary { 2 } else { 1 });
        fits.then_some(()).ok_or_else(|| ModelError::damaged(path, "its sizes do not fit together"))
    }
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompts {
    prompts: BTreeMap<String, String>,
    default_prompt_name: Option<String>,
}

impl Prompts {
    fn first_of(&self, names: &[&str]) -> String {
        let stated = names.iter().filter_map(|name| self.prompts.get(*name));
        let default = || self.prompts.get(self.default_prompt_name.as_ref()?);
        // An empty "document" is written beside the "passage" that the model's author gave.
        stated.min_by_key(|prompt| prompt.is_empty()).or_else(default).cloned().unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenizerConfig {
    /// "No limit" is written as 1e30.
    model_max_length: Option<f64>,
    do_lower_case: Option<bool>,
}

impl Settings {
    pub fn read(folder: &Path) -> Result<Self, ModelError> {
        let path = folder.join(CONFIG);
        // The type comes first, because other architectures have other keys.
        let config: Value = read_json(&path)?;
        let architecture = match config["model_type"].as_str() {
            Some("bert") => Architecture::Bert,
            Some("xlm-roberta") => Architecture::XlmRoberta,
            Some("modernbert") => Architecture::ModernBert,
            Some(other) => return Err(ModelError::Unsupported(format!("the {other:?} architecture"))),
            None => return Err(ModelError::damaged(&path, "it has no model_type")),
        };
        let config = Config::deserialize(config).map_err(|why| ModelError::damaged(&path, why))?;
        config.check(architecture, &path)?;
        let activation = match architecture {
            Architecture::ModernBert => &config.hidden_activation,
            Architecture::Bert | Architecture::XlmRoberta => &config.hidden_act,
        };
        let activation = match activation.as_deref().unwrap_or("gelu") {
            "gelu" => Activation::Gelu,
            "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Activation::TanhGelu,
            "silu" | "swish" => Activation::Silu,
            "relu" => Activation::Relu,
            other => return Err(ModelError::Unsupported(format!("the {other:?} activation"))),
        };

        let prompts: Prompts = read_optional_json(&folder.join(PROMPTS))?;
        let input: Input = read_optional_json(&folder.join(INPUT))?;
        let tokenizer: TokenizerConfig = read_optional_json(&folder.join(TOKENIZER_CONFIG))?;
        let positions = config.max_position_embeddings.saturating_sub(config.first_position(architecture));
        let stated = input.max_seq_length.or(tokenizer.model_max_length.map(|length| length as usize));
        Ok(Self {
            architecture,
            activation,
            config,
            pooling: read_pooling(&folder.join(pooling_file(folder)?))?,
            query_prompt: prompts.first_of(&["query"]),
            passage_prompt: prompts.first_of(&["document", "passage", "corpus"]),
            max_tokens: stated.unwrap_or(positions).min(positions).min(MOST_TOKENS),
            lower_case: input.do_lower_case,
            bert_lower_case: tokenizer.do_lower_case,
        })
    }
}

/// Where in the folder the pooling is described. Refuses a model that has any step after it but `Normalize`.
pub fn pooling_file(folder: &Path) -> Result<String, ModelError> {
    let path = folder.join(MODULES);
    let modules: Vec<Module> = read_json(&path)?;
    for (index, module) in modules.iter().enumerate() {
        let expected = ["Transformer", "Pooling", "Normalize"].get(index).copied();
        let class = module.class.strip_prefix("sentence_transformers.");
        if expected.is_none() || class.and_then(|class| class.rsplit('.').next()) != expected {
            return Err(ModelError::Unsupported(format!("the module {:?}", module.class)));
        }
    }
    let is_plain = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    match &modules[..] {
        [transformer, ..] if !transformer.path.is_empty() => {
            Err(ModelError::Unsupported(format!("weights in the subfolder {:?}", transformer.path)))
        }
        [_, pooling, ..] if is_plain(&pooling.path) => Ok(format!("{}/{CONFIG}", pooling.path)),
        _ => Err(ModelError::damaged(&path, "it names no folder for the pooling")),
    }
}

fn read_pooling(path: &Path) -> Result<Pooling, ModelError> {
    let file: BTreeMap<String, Value> = read_json(path)?;
    // Older files have a flag for each mode, and newer ones a name or a list of names.
    let modes: Vec<&str> = match file.get("pooling_mode") {
        Some(Value::String(mode)) => vec![mode],
        Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
        _ => {
            let flags = file.iter().filter(|(_, value)| **value == true);
            flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect()
        }
    };
    let includes_prompt = file.get("include_prompt").is_none_or(|value| *value != false);
    match modes[..] {
        ["cls" | "cls_token"] => Ok(Pooling::FirstToken),
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean { includes_prompt }),
        [] => Err(ModelError::damaged(path, "it names no pooling")),
        _ => Err(ModelError::Unsupported(format!("{:?} pooling", modes.join(" and ")))),
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    let bytes = std::fs::read(path).map_err(|cause| ModelError::unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|why| ModelError::damaged(path, why))
}

fn read_optional_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, ModelError> {
    match read_json(path) {
        Err(ModelError::Missing { .. }) => Ok(T::default()),
        read => read,
    }
}
