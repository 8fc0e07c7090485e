//! Damaged and unsupported models are refused, with the file and the cause.

use std::fs;

use onus_claims::{Pair, Reader};
use onus_reader::{Model, ModelError, ModelFiles};
use safetensors::Dtype;
use serde_json::json;

use crate::tiny::{self, Tiny};

const FILES: [&str; 3] = ["config.json", "model.safetensors", "tokenizer.json"];
const PAIR: [Pair<'_>; 1] = [Pair { passage: "The pier is closed.", claim: "It is open." }];

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, ModelError>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[test]
fn a_missing_empty_or_cut_file_is_named() {
    for name in FILES {
        let dir = Tiny::new().write();
        let path = dir.path().join(name);
        let whole = fs::read(&path).unwrap();
        for length in [0, 5, 100, whole.len() - 2] {
            fs::write(&path, &whole[..length]).unwrap();
            assert_refused(tiny::load(dir.path()), &[name]);
        }
        fs::write(&path, [&whole[..], b"x"].concat()).unwrap();
        assert_refused(tiny::load(dir.path()), &[name]);
        fs::remove_file(&path).unwrap();
        assert_refused(ModelFiles::open(dir.path()), &[name]);
    }
}

#[test]
fn a_git_lfs_pointer_is_recognised() {
    let dir = Tiny::new().write();
    fs::write(dir.path().join("model.safetensors"), "version 1\noid sha256:00\nsize 12\n").unwrap();
    assert_refused(tiny::load(dir.path()), &["model.safetensors", "Git LFS"]);
}

#[test]
fn an_unsupported_setting_is_refused_by_name() {
    for (name, value) in [
        ("model_type", json!("bert")),
        ("hidden_act", json!("relu")),
        ("conv_kernel_size", json!(3)),
        ("share_att_key", json!(false)),
        ("position_biased_input", json!(true)),
        ("pos_att_type", json!(["c2p"])),
        ("position_buckets", json!(-1)),
        ("max_relative_positions", json!(17)),
        ("num_attention_heads", json!(0)),
        ("num_attention_heads", json!(3)),
        ("intermediate_size", json!(40)),
        ("hidden_size", json!(u64::MAX)),
        ("embedding_size", json!(32)),
        ("layer_norm_eps", json!(0)),
        ("id2label", json!({"0": "positive", "1": "negative"})),
        ("id2label", json!({"0": "entailment", "1": "neutral", "40": "contradiction"})),
    ] {
        let mut tiny = Tiny::new();
        tiny.config[name] = value;
        assert_refused(tiny.load(), &["config.json", name]);
    }
}

#[test]
fn weights_that_do_not_fit_the_config_are_refused() {
    for (name, value, cause) in [
        ("num_hidden_layers", 3, "layer.2.attention.self.query_proj.weight is missing"),
        ("num_hidden_layers", 1, "has no place"),
        ("intermediate_size", 64, "intermediate.dense.weight has shape [32, 64]"),
    ] {
        let mut tiny = Tiny::new();
        tiny.config[name] = json!(value);
        assert_refused(tiny.load(), &["model.safetensors", cause]);
    }
    assert_refused(Tiny { dtype: Dtype::I32, ..Tiny::new() }.load(), &["model.safetensors", "I32"]);
}

#[test]
fn a_tokenizer_that_does_not_fit_is_refused() {
    for (pointer, value, cause) in [
        ("/model/vocab", json!(vec![json!(["a", -1.0]); 81]), "81 tokens"),
        ("/model/vocab", json!({"a": 0}), "Unigram"),
        ("/model/unk_id", json!(999), "unk_id"),
        ("/added_tokens/2/id", json!(999), "[SEP]"),
        ("/added_tokens/0/special", json!(false), "not special"),
        (
            "/normalizer/normalizers/0",
            json!({"type": "Precompiled", "precompiled_charsmap": "?"}),
            "normalizer",
        ),
    ] {
        let mut tiny = Tiny::new();
        *tiny.tokenizer.pointer_mut(pointer).unwrap() = value;
        assert_refused(tiny.load(), &["tokenizer.json", cause]);
    }
}

#[test]
fn a_character_map_that_points_outside_itself_is_an_error() {
    let mut tiny = Tiny::new();
    tiny.tokenizer["normalizer"] = json!({"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAAA="});
    assert!(tiny.load().unwrap().read(&PAIR).unwrap_err().to_string().contains("tokenizer.json"));
}

#[test]
fn a_weight_that_is_not_a_number_gives_an_error_and_no_reading() {
    let mut tiny = Tiny::new();
    let key = tiny.tensors.iter_mut().find(|(name, ..)| name.ends_with("0.attention.self.key_proj.weight"));
    key.unwrap().2[0] = f32::NAN;
    assert!(tiny.load().unwrap().read(&PAIR).unwrap_err().to_string().contains("model.safetensors"));
}

#[test]
fn no_damaged_header_byte_causes_a_panic() {
    let dir = Tiny::new().write();
    let path = dir.path().join("model.safetensors");
    let whole = fs::read(&path).unwrap();
    for place in (0..8).chain((8..4000).step_by(37)) {
        let mut damaged = whole.clone();
        damaged[place] ^= 1;
        fs::write(&path, damaged).unwrap();
        assert_refused(tiny::load(dir.path()), &["model.safetensors"]);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_no_reading() {
    let dir = Tiny::new().write();
    let expected = tiny::load(dir.path()).unwrap().read(&PAIR).unwrap();
    for path in ["config.json", "tokenizer.json"].map(|name| dir.path().join(name)) {
        fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n")))
            .unwrap();
    }
    assert_eq!(tiny::load(dir.path()).unwrap().read(&PAIR).unwrap(), expected);
}

#[test]
fn digests_are_the_sha256_of_each_listed_file() {
    let files = ModelFiles::open(&tiny::frozen()).unwrap();
    let sha256 = |path| hex::encode(ring::digest::digest(&ring::digest::SHA256, &fs::read(path).unwrap()));
    let expected = files.paths().map(|(name, path)| (name.to_owned(), sha256(path))).collect();
    assert_eq!(*Model::load(&files).unwrap().digests(), expected);
}

#[test]
fn one_changed_byte_breaks_a_pin() {
    for name in FILES {
        let dir = Tiny::new().write();
        let digests = tiny::load(dir.path()).unwrap().digests().clone();
        let files = ModelFiles::open(dir.path()).unwrap().expecting(&digests).unwrap();
        Model::load(&files).unwrap();

        let mut bytes = fs::read(dir.path().join(name)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(dir.path().join(name), bytes).unwrap();
        assert_refused(Model::load(&files), &[name, &digests[name]]);
    }
}

#[test]
fn a_pin_that_could_not_be_checked_is_refused() {
    let folder = tiny::frozen();
    assert_refused(ModelFiles::open(&folder).unwrap().expecting([("model.bin", "00")]), &["model.bin"]);
    assert_refused(ModelFiles::locate(folder.to_str().unwrap(), Some("v2")), &["v2", "folder"]);
}
