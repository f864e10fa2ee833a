//! Writes tiny sentence-transformers models with seeded random weights, so that tests need no download.
//!
//! This file uses only `std` and `serde_json`, so any test can include it by `#[path]`. Texts that share
//! letters get similar vectors; the models know no meanings.

#![allow(dead_code, clippy::unwrap_used)]

use std::path::Path;

use serde_json::{Map, Value, json};

pub const DIMENSIONS: usize = 32;
pub const MAX_TOKENS: usize = 128;
const INNER: usize = 48;
const LAYERS: usize = 3;
const VOCABULARY: usize = 128;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789";

/// A BERT with mean pooling, `f32` weights and a WordPiece vocabulary of ASCII letters and digits.
pub fn write_bert(folder: &Path) {
    let pieces = LETTERS.chars().flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    let tokenizer = json!({
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
            "strip_accents": null, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": numbered(pieces.chain(["the".into(), "##ing".into()]))},
    });
    write_files(folder, json!({"model_type": "bert", "hidden_act": "gelu"}), "mean_tokens", tokenizer);
    write_weights(folder, "F32", &bert_tensors());
}

/// An XLM-RoBERTa with first-token pooling, `f16` weights and a Unigram vocabulary.
pub fn write_xlm_roberta(folder: &Path) {
    let special = SPECIAL.map(|token| json!([token, 0.0]));
    let letters = LETTERS.chars().chain(['▁']).map(|letter| json!([letter, -5.0]));
    let longer = [json!(["▁the", -4.0]), json!(["▁th", -3.0]), json!(["ing", -6.0])];
    let pieces: Vec<_> = special.into_iter().chain(letters).chain(longer).collect();
    let tokenizer = json!({
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
        "model": {"type": "Unigram", "unk_id": 3, "vocab": pieces},
    });
    write_files(folder, json!({"model_type": "xlm-roberta", "hidden_act": "gelu"}), "cls_token", tokenizer);
    write_weights(folder, "F16", &bert_tensors());
}

/// A ModernBERT with first-token pooling, SiLU, `bf16` weights and a byte-level BPE vocabulary.
pub fn write_modern_bert(folder: &Path) {
    let merges = [["h", "e"], ["t", "h"], ["t", "he"], ["Ġ", "the"], ["Ġ", "Ġ"]];
    let pieces = LETTERS.chars().chain(['Ġ']).map(String::from).chain(merges.map(|pair| pair.concat()));
    let tokenizer = json!({
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true},
        "model": {"type": "BPE", "vocab": numbered(pieces), "merges": merges},
    });
    let config = json!({"model_type": "modernbert", "hidden_activation": "silu", "local_attention": 8,
        "global_attn_every_n_layers": 2, "global_rope_theta": 1000.0, "local_rope_theta": 10.0});
    write_files(folder, config, "cls_token", tokenizer);

    let mut tensors = vec![
        ("embeddings.tok_embeddings.weight".to_owned(), vec![VOCABULARY, DIMENSIONS]),
        ("embeddings.norm.weight".into(), vec![DIMENSIONS]),
        ("final_norm.weight".into(), vec![DIMENSIONS]),
    ];
    for layer in 0..LAYERS {
        let parts = [
            ("attn_norm", vec![DIMENSIONS]),
            ("attn.Wqkv", vec![3 * DIMENSIONS, DIMENSIONS]),
            ("attn.Wo", vec![DIMENSIONS, DIMENSIONS]),
            ("mlp_norm", vec![DIMENSIONS]),
            ("mlp.Wi", vec![2 * INNER, DIMENSIONS]),
            ("mlp.Wo", vec![DIMENSIONS, INNER]),
        ];
        let parts = parts.into_iter().skip(usize::from(layer == 0));
        tensors.extend(parts.map(|(name, shape)| (format!("layers.{layer}.{name}.weight"), shape)));
    }
    write_weights(folder, "BF16", &tensors);
}

/// Sets keys of one of a model's JSON files, which need not exist.
pub fn set(folder: &Path, file: &str, keys: Value) {
    let path = folder.join(file);
    let mut all: Map<_, _> =
        std::fs::read(&path).map_or(Map::new(), |old| serde_json::from_slice(&old).unwrap());
    all.extend(keys.as_object().unwrap().clone());
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, Value::from(all).to_string()).unwrap();
}

const SPECIAL: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];

fn numbered(pieces: impl Iterator<Item = String>) -> Value {
    SPECIAL.map(String::from).into_iter().chain(pieces).zip(0..).collect()
}

fn write_files(folder: &Path, config: Value, pooling: &str, tokenizer: Value) {
    let sizes = json!({"vocab_size": VOCABULARY, "hidden_size": DIMENSIONS, "intermediate_size": INNER,
        "num_hidden_layers": LAYERS, "num_attention_heads": 4, "max_position_embeddings": MAX_TOKENS + 2,
        "type_vocab_size": 2, "pad_token_id": 1});
    set(folder, "config.json", sizes);
    set(folder, "config.json", config);
    let pooling = json!({"word_embedding_dimension": DIMENSIONS, "pooling_mode_cls_token": pooling == "cls_token",
        "pooling_mode_mean_tokens": pooling == "mean_tokens"});
    set(folder, "1_Pooling/config.json", pooling);
    set(folder, "sentence_bert_config.json", json!({"max_seq_length": MAX_TOKENS, "do_lower_case": false}));
    let class =
        json!({"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>", "sep_token": "</s>"});
    set(folder, "tokenizer_config.json", class);
    let added = SPECIAL.iter().zip(0..).map(|(token, id)| {
        json!({"id": id, "content": token, "special": true, "normalized": false, "single_word": false,
            "lstrip": false, "rstrip": false})
    });
    let frame = json!({"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]});
    set(folder, "tokenizer.json", json!({"added_tokens": added.collect::<Value>(), "post_processor": frame}));
    set(folder, "tokenizer.json", tokenizer);
    let modules = json!([
        {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
        {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
    ]);
    std::fs::write(folder.join("modules.json"), modules.to_string()).unwrap();
}

fn bert_tensors() -> Vec<(String, Vec<usize>)> {
    let tables = [("word", VOCABULARY), ("position", MAX_TOKENS + 2), ("token_type", 2)];
    let tables =
        tables.map(|(name, rows)| (format!("embeddings.{name}_embeddings.weight"), vec![rows, DIMENSIONS]));
    let mut biased = vec![("embeddings.LayerNorm".to_owned(), vec![DIMENSIONS])];
    for layer in 0..LAYERS {
        let parts = [
            ("attention.self.query", vec![DIMENSIONS, DIMENSIONS]),
            ("attention.self.key", vec![DIMENSIONS, DIMENSIONS]),
            ("attention.self.value", vec![DIMENSIONS, DIMENSIONS]),
            ("attention.output.dense", vec![DIMENSIONS, DIMENSIONS]),
            ("attention.output.LayerNorm", vec![DIMENSIONS]),
            ("intermediate.dense", vec![INNER, DIMENSIONS]),
            ("output.dense", vec![DIMENSIONS, INNER]),
            ("output.LayerNorm", vec![DIMENSIONS]),
        ];
        biased.extend(parts.map(|(name, shape)| (format!("encoder.layer.{layer}.{name}"), shape)));
    }
    let biased = biased.into_iter().flat_map(|(name, shape)| {
        [(format!("{name}.bias"), vec![shape[0]]), (format!("{name}.weight"), shape)]
    });
    tables.into_iter().chain(biased).collect()
}

fn write_weights(folder: &Path, dtype: &str, tensors: &[(String, Vec<usize>)]) {
    let (mut header, mut data, mut state) = (Map::new(), Vec::new(), 0x9dc_u64);
    header.insert("__metadata__".into(), json!({"format": "pt"}));
    for (name, shape) in tensors {
        let (middle, spread) = match shape.len() {
            1 if name.ends_with("weight") => (1.0, 0.2),
            1 => (0.0, 0.05),
            _ if name.contains("word_") || name.contains("tok_") => (0.0, 1.0),
            _ => (0.0, 0.25),
        };
        let start = data.len();
        for _ in 0..shape.iter().product() {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let bits = (middle + spread * ((state >> 40) as f32 / (1 << 23) as f32 - 1.0)).to_bits();
            match dtype {
                "F32" => data.extend(bits.to_le_bytes()),
                "BF16" => data.extend(&bits.to_le_bytes()[2..]),
                _ => {
                    let size = (bits << 1 >> 14).saturating_sub((127 - 15) << 10);
                    data.extend(((bits >> 31 << 15 | size) as u16).to_le_bytes());
                }
            }
        }
        header.insert(
            name.clone(),
            json!({"dtype": dtype, "shape": shape, "data_offsets": [start, data.len()]}),
        );
    }
    let header = Value::from(header).to_string();
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
    std::fs::write(folder.join("model.safetensors"), file).unwrap();
}
