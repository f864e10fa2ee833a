use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::super::{Model, ModelError, Role};
use super::tiny::{self, set};
use super::{WRITERS, folder_with};

const FILES: [&str; 5] =
    ["config.json", "modules.json", "1_Pooling/config.json", "tokenizer.json", "model.safetensors"];

fn run(folder: &Path) -> Result<Vec<Vec<f32>>, ModelError> {
    Model::load(folder)?.embed(&["the thing <pad> é", ""], Role::Passage)
}

#[track_caller]
fn assert_fails(folder: &Path, words: &[&str]) {
    let message = run(folder).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    let split = json!({"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "a(?=b)"}});
    for (file, keys, name) in [
        ("config.json", json!({"model_type": "mpnet", "hidden_size": null}), "mpnet"),
        ("config.json", json!({"hidden_act": "mish"}), "mish"),
        ("config.json", json!({"position_embedding_type": "alibi"}), "alibi"),
        ("config.json", json!({"rope_scaling": {"factor": 2}}), "rope_scaling"),
        ("config.json", json!({"is_decoder": true}), "decoder"),
        ("1_Pooling/config.json", json!({"pooling_mode": "lasttoken"}), "lasttoken"),
        ("1_Pooling/config.json", json!({"pooling_mode_max_tokens": true}), "max_tokens and mean_tokens"),
        ("tokenizer.json", json!({"normalizer": {"type": "Nmt"}}), "Nmt"),
        ("tokenizer.json", json!({"pre_tokenizer": {"type": "Digits"}}), "Digits"),
        ("tokenizer.json", json!({"pre_tokenizer": split}), "regular expression"),
        ("tokenizer.json", json!({"post_processor": null}), "no opening or closing token"),
        ("tokenizer.json", json!({"model": {"type": "WordLevel"}}), "WordLevel"),
        ("tokenizer.json", json!({"model": {"type": "BPE", "byte_fallback": true}}), "byte_fallback"),
    ] {
        let folder = folder_with(tiny::write_bert);
        set(folder.path(), file, keys);
        assert_fails(folder.path(), &[name, "not supported", "model_url"]);
    }
}

#[test]
fn other_modules_are_refused() {
    let module = |class: &str, path: &str| json!({"type": format!("sentence_transformers.models.{class}"), "path": path});
    let (transformer, pooling) = (module("Transformer", ""), module("Pooling", "1_Pooling"));
    for (modules, words) in [
        (json!([transformer, pooling, module("Dense", "2_Dense")]), "Dense"),
        (json!([module("StaticEmbedding", "")]), "StaticEmbedding"),
        (json!([{"type": "custom.Transformer", "path": ""}, pooling]), "custom.Transformer"),
        (json!([transformer]), "no folder for the pooling"),
        (json!([transformer, module("Pooling", "../elsewhere")]), "no folder for the pooling"),
    ] {
        let folder = folder_with(tiny::write_bert);
        fs::write(folder.path().join("modules.json"), modules.to_string()).unwrap();
        assert_fails(folder.path(), &[words]);
    }
}

#[test]
fn a_missing_or_cut_file_is_named() {
    for (write, file) in WRITERS.into_iter().flat_map(|write| FILES.map(|file| (write, file))) {
        let folder = folder_with(write);
        let path = folder.path().join(file);
        let bytes = fs::read(&path).unwrap();
        for length in [0, 5, 20, bytes.len() / 2, bytes.len() - 1] {
            fs::write(&path, &bytes[..length]).unwrap();
            assert_fails(folder.path(), &[file, "is damaged"]);
        }
        fs::remove_file(&path).unwrap();
        assert_fails(folder.path(), &["has no", file.rsplit('/').next().unwrap()]);
    }
    assert_fails(&folder_with(|_| ()).path().join("absent"), &["cannot read", "absent"]);
}

#[test]
fn files_of_different_models_do_not_load() {
    for (file, keys, words) in [
        ("config.json", json!({"hidden_size": 64}), "config.json makes it [128, 64]"),
        ("config.json", json!({"num_hidden_layers": 4}), "no tensor encoder.layer.3"),
        ("config.json", json!({"model_type": "modernbert"}), "no tensor embeddings.tok_embeddings"),
        ("config.json", json!({"num_attention_heads": 5}), "do not fit"),
        ("config.json", json!({"vocab_size": 20}), "allows 20 tokens"),
        ("sentence_bert_config.json", json!({"max_seq_length": 2}), "no room"),
        (
            "tokenizer.json",
            json!({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}}),
            "charsmap",
        ),
    ] {
        let folder = folder_with(tiny::write_bert);
        set(folder.path(), file, keys);
        assert_fails(folder.path(), &[words]);
    }
}

#[test]
fn no_number_in_a_config_causes_a_panic() {
    for write in WRITERS {
        let folder = folder_with(write);
        let config: Value =
            serde_json::from_slice(&fs::read(folder.path().join("config.json")).unwrap()).unwrap();
        for key in config.as_object().unwrap().keys() {
            for value in [json!(0), json!(1), json!(-1), json!(u32::MAX), json!(u64::MAX), Value::Null] {
                set(folder.path(), "config.json", json!({key: value}));
                assert!(!matches!(run(folder.path()), Err(ModelError::Internal(_))), "{key} = {value}");
            }
            set(folder.path(), "config.json", config.clone());
        }
    }
}

#[test]
fn no_changed_byte_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(0x9dc);
    for (write, file) in WRITERS.into_iter().flat_map(|write| [(write, FILES[3]), (write, FILES[4])]) {
        let folder = folder_with(write);
        let path = folder.path().join(file);
        let bytes = fs::read(&path).unwrap();
        // Another digit leaves the JSON valid, so it reaches the checks behind the parser.
        let digits: Vec<_> =
            (0..bytes.len().min(2000)).filter(|at| *at < 8 || bytes[*at].is_ascii_digit()).collect();
        for _ in 0..20 {
            let mut changed = bytes.clone();
            changed[*random.choice(&digits).unwrap()] = random.u8(b'0'..=b'9');
            fs::write(&path, changed).unwrap();
            assert!(!matches!(run(folder.path()), Err(ModelError::Internal(_))));
        }
    }
}

#[test]
fn weights_that_are_not_numbers_or_that_shrink_later_give_an_error() {
    let folder = folder_with(tiny::write_bert);
    let path = folder.path().join("model.safetensors");
    let mut bytes = fs::read(&path).unwrap();
    bytes.last_chunk_mut::<64>().unwrap().fill(0xFF);
    fs::write(&path, bytes).unwrap();
    assert_fails(folder.path(), &["no usable vector"]);

    let model = Model::load(folder.path()).unwrap();
    fs::write(&path, "").unwrap();
    assert!(model.embed(&["a"], Role::Query).unwrap_err().to_string().contains("cut short"));
}
