use std::path::Path;

use serde_json::{Value, json};

use super::super::{Model, Role, math};
use super::tiny::{self, MAX_TOKENS, set};
use super::{WRITERS, folder_with};

const SHORT: &str = "the thing  Caf\u{e9} <pad> 42";
const PROMPTS: &str = "config_sentence_transformers.json";

fn long() -> String {
    "the quick brown fox is jumping over 12 lazy dogs ".repeat(9)
}

fn model_with(write: fn(&Path), changes: &[(&str, Value)]) -> (Model, tempfile::TempDir) {
    let folder = folder_with(write);
    changes.iter().for_each(|(file, keys)| set(folder.path(), file, keys.clone()));
    (Model::load(folder.path()).unwrap(), folder)
}

fn vector(model: &Model, text: &str, role: Role) -> Vec<f32> {
    model.embed(&[text], role).unwrap().remove(0)
}

/// Compares the start of the vectors of a short and a long query with what sentence-transformers 5.3 gives.
#[track_caller]
fn assert_starts(write: fn(&Path), changes: &[(&str, Value)], expected: [[f32; 4]; 2]) {
    let (model, _folder) = model_with(write, changes);
    for (vector, expected) in model.embed(&[SHORT, &long()], Role::Query).unwrap().iter().zip(expected) {
        assert!(vector.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4), "{vector:?}");
    }
}

#[test]
fn each_architecture_gives_the_reference_vectors() {
    assert_starts(
        tiny::write_bert,
        &[],
        [[0.10436, 0.41308, -0.08453, 0.16033], [-0.06417, 0.48598, -0.24069, 0.24843]],
    );
    assert_starts(
        tiny::write_xlm_roberta,
        &[],
        [[0.14162, 0.1275, 0.03728, -0.12321], [0.10993, 0.19398, -0.05126, -0.13453]],
    );
    assert_starts(
        tiny::write_modern_bert,
        &[],
        [[0.27498, 0.02747, -0.06853, -0.12791], [0.16695, 0.07187, -0.16685, -0.12056]],
    );
}

#[test]
fn activation_and_pooling_are_as_stated() {
    let relu = [("config.json", json!({"hidden_act": "relu"}))];
    assert_starts(
        tiny::write_bert,
        &relu,
        [[0.06864, 0.48702, -0.11018, 0.19572], [-0.06832, 0.54283, -0.25037, 0.26651]],
    );
    let mean = [
        ("config.json", json!({"hidden_activation": "gelu", "global_attn_every_n_layers": 3})),
        ("1_Pooling/config.json", json!({"pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true})),
    ];
    assert_starts(
        tiny::write_modern_bert,
        &mean,
        [[0.07033, 0.38824, -0.26506, 0.16153], [-0.27987, 0.16057, -0.29108, 0.29176]],
    );
    let last_is_local = [("config.json", json!({"global_attn_every_n_layers": 3}))];
    assert_starts(
        tiny::write_modern_bert,
        &last_is_local,
        [[0.22544, 0.08711, -0.13238, -0.14716], [0.15726, 0.13544, -0.2349, -0.10887]],
    );
    let without_prompt = [
        (PROMPTS, json!({"prompts": {"query": "find "}})),
        ("1_Pooling/config.json", json!({"include_prompt": false})),
    ];
    assert_starts(
        tiny::write_bert,
        &without_prompt,
        [[-0.01468, 0.42179, -0.07195, 0.15252], [-0.07345, 0.50024, -0.22133, 0.24212]],
    );
}

#[test]
fn newer_keys_mean_what_the_older_did() {
    let config = json!({
        "global_attn_every_n_layers": null, "global_rope_theta": null, "local_rope_theta": null,
        "layer_types": ["full_attention", "sliding_attention", "full_attention"],
        "rope_parameters": {"full_attention": {"rope_theta": 1000.0, "rope_type": "default"},
            "sliding_attention": {"rope_theta": 10.0}},
    });
    let pooling = json!({"pooling_mode": "cls", "pooling_mode_cls_token": null});
    let (newer, _folder) =
        model_with(tiny::write_modern_bert, &[("config.json", config), ("1_Pooling/config.json", pooling)]);
    let (older, _folder) = model_with(tiny::write_modern_bert, &[]);
    assert_eq!(vector(&newer, &long(), Role::Query), vector(&older, &long(), Role::Query));
}

#[test]
fn each_role_has_its_prompt() {
    let (plain, _folder) = model_with(tiny::write_bert, &[]);
    for (stated, query, passage) in [
        (json!({"prompts": {"query": "q ", "document": "d "}}), "q text", "d text"),
        (json!({"prompts": {"query": "q ", "document": "", "passage": "p "}}), "q text", "p text"),
        (json!({"prompts": {"any": "a "}, "default_prompt_name": "any"}), "a text", "a text"),
        (json!({"prompts": {"other": "o "}}), "text", "text"),
    ] {
        let (model, _folder) = model_with(tiny::write_bert, &[(PROMPTS, stated)]);
        assert_eq!(vector(&model, "text", Role::Query), vector(&plain, query, Role::Query));
        assert_eq!(vector(&model, "text", Role::Passage), vector(&plain, passage, Role::Query));
    }
}

#[test]
fn case_is_folded_only_where_stated() {
    let folds = |write, changes: &[_]| {
        let (model, _folder) = model_with(write, changes);
        model.tokens("Text", Role::Query) == model.tokens("text", Role::Query)
    };
    assert!(!folds(tiny::write_xlm_roberta, &[]));
    assert!(folds(tiny::write_xlm_roberta, &[("sentence_bert_config.json", json!({"do_lower_case": true}))]));
    assert!(folds(tiny::write_bert, &[]));
    assert!(!folds(tiny::write_bert, &[("tokenizer_config.json", json!({"do_lower_case": false}))]));
}

#[test]
fn any_text_gives_a_unit_vector_whatever_is_beside_it() {
    let (huge, one_word) = ("字 word ".repeat(200_000), "e".repeat(5_000));
    let texts = ["", " \n", "\0", "a", SHORT, "<s></s><pad><pad>", "👩‍👧 \u{301}", &huge, &one_word];
    for write in WRITERS {
        let (model, _folder) = model_with(write, &[]);
        assert!(model.embed(&[], Role::Passage).unwrap().is_empty());
        for (text, together) in texts.iter().zip(model.embed(&texts, Role::Passage).unwrap()) {
            assert_eq!(together.len(), tiny::DIMENSIONS);
            assert!((together.iter().map(|number| number * number).sum::<f32>() - 1.0).abs() < 1e-5);
            assert_eq!(together, vector(&model, text, Role::Passage));
        }
    }
}

#[test]
fn a_long_text_is_cut_to_the_stated_length_or_the_positions() {
    for (write, positions) in WRITERS.into_iter().zip([MAX_TOKENS + 2, MAX_TOKENS, MAX_TOKENS + 2]) {
        for (stated, expected) in [(json!(10), 10), (json!(9999), positions), (Value::Null, positions)] {
            let (model, _folder) =
                model_with(write, &[("sentence_bert_config.json", json!({"max_seq_length": stated}))]);
            let tokens = model.tokens(&long(), Role::Passage);
            assert_eq!((tokens.len(), tokens[0], tokens[expected - 1]), (expected, 0, 2));
            vector(&model, &long(), Role::Passage);
        }
    }
}

#[test]
fn threads_share_a_model() {
    let (model, _folder) = model_with(tiny::write_modern_bert, &[]);
    let texts = ["one", "two words", "and the third", "4"];
    let alone = model.embed(&texts, Role::Query).unwrap();
    std::thread::scope(|scope| {
        for (text, alone) in texts.iter().zip(&alone) {
            scope.spawn(|| (0..20).for_each(|_| assert_eq!(vector(&model, text, Role::Query), *alone)));
        }
    });
}

#[test]
fn work_stays_on_the_calling_thread_and_leaves_no_pool() {
    let seen = math::on_this_thread(|| Ok((std::thread::current().id(), rayon_core::current_num_threads())));
    assert_eq!(seen.unwrap(), (std::thread::current().id(), 1));
    assert_eq!(rayon_core::current_thread_index(), None);
    assert!(math::on_this_thread::<()>(|| panic!("on purpose")).is_err());
}
