//! What a reading depends on: the pair, and nothing else.

use onus_claims::{Pair, Reader};
use onus_reader::{InstructionSet, Model, ModelFiles, SEMANTICS_VERSION};
use safetensors::Dtype;
use serde_json::json;

use crate::tiny::Tiny;

/// Wider than one block of a dense layer's inputs and one task's outputs, and a multiple of neither.
fn wide() -> Tiny {
    Tiny::with_intermediate(224)
}

/// Lengths on both sides of every tile, panel and batch boundary.
fn passages() -> Vec<String> {
    let text = "The ferry carried 17 cars to the island. ".repeat(8);
    (0..32).chain([57, 58, 59, 190, 300]).map(|length| text.chars().take(length).collect()).collect()
}

fn bits(model: &Model, passages: &[String]) -> Vec<Option<[u32; 2]>> {
    let pairs: Vec<_> = passages.iter().map(|passage| Pair { passage, claim: "a" }).collect();
    let readings = model.read(&pairs).unwrap().into_iter();
    readings.map(|reading| reading.map(|r| [r.entailment.to_bits(), r.contradiction.to_bits()])).collect()
}

#[test]
fn the_bits_are_those_of_this_semantics_version() {
    let all = bits(&wide().load().unwrap(), &passages());
    let fingerprint = all
        .iter()
        .flatten()
        .flatten()
        .fold(0_u64, |sum, bits| sum.wrapping_mul(1_000_003).wrapping_add(u64::from(*bits)));
    assert_eq!(
        (SEMANTICS_VERSION, fingerprint),
        (2, 5_490_031_297_814_592_562),
        "new bits need a new version"
    );
}

#[test]
fn every_instruction_set_and_thread_count_gives_the_same_bits() {
    let dir = wide().write();
    let files = ModelFiles::open(dir.path()).unwrap();
    let expected = bits(&Model::load(&files).unwrap(), &passages());
    for cpu in InstructionSet::available() {
        for threads in [1, 2, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let found = pool.install(|| bits(&Model::load_with(&files, cpu).unwrap(), &passages()));
            assert_eq!(found, expected, "{cpu:?} on {threads} threads");
        }
    }
}

#[test]
fn the_other_pairs_of_a_batch_change_nothing() {
    let model = wide().load().unwrap();
    let mut passages = passages();
    passages.insert(3, "x".repeat(600));
    for _ in 0..2 {
        let alone: Vec<_> = passages.chunks(1).flat_map(|one| bits(&model, one)).collect();
        for size in [2, 7, passages.len()] {
            assert_eq!(
                passages.chunks(size).flat_map(|batch| bits(&model, batch)).collect::<Vec<_>>(),
                alone
            );
        }
        passages.reverse();
    }
    assert_eq!(bits(&model, &[]), []);
}

#[test]
fn the_precision_that_weights_are_stored_in_changes_nothing() {
    let read = |dtype| bits(&Tiny { dtype, ..wide() }.load().unwrap(), &passages());
    assert_eq!(read(Dtype::F32), read(Dtype::F16));
    assert_eq!(read(Dtype::BF16), read(Dtype::F16));
}

#[test]
fn a_pair_past_the_limit_is_not_read_whatever_the_tokenizer_file_says() {
    // Three separators, two word marks and the claim make six more tokens.
    let passages = [1, 506, 507, 10_000_000].map(|length| "x".repeat(length));
    let mut tiny = Tiny::new();
    let expected = bits(&tiny.load().unwrap(), &passages);
    assert_eq!(expected.iter().map(Option::is_some).collect::<Vec<_>>(), [true, true, false, false]);

    tiny.tokenizer["truncation"] =
        json!({"direction": "Right", "max_length": 16, "strategy": "LongestFirst", "stride": 0});
    tiny.tokenizer["padding"] = json!({
        "strategy": {"Fixed": 64}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]",
    });
    assert_eq!(bits(&tiny.load().unwrap(), &passages), expected);
}

#[test]
fn special_tokens_in_text_are_spelled_out() {
    let model = Tiny::new().load().unwrap();
    for token in ["[SEP]", "[CLS]", "[PAD]", "[UNK]"] {
        // Only at five tokens, one for each character, does the limit fall between these two.
        let found = bits(&model, &[501, 502].map(|length| "x".repeat(length) + token));
        assert!(found[0].is_some() && found[1].is_none(), "{token}");
    }
}

#[test]
fn probabilities_are_the_softmax_of_the_labels_that_the_config_names() {
    let pairs = [Pair { passage: "The pier is closed.", claim: "It is open." }];
    let mut tiny = Tiny::new();
    let [entailment, neutral, contradiction] =
        tiny.load().unwrap().logits(&pairs).unwrap()[0].unwrap().map(f32::exp);
    let total = entailment + neutral + contradiction;

    tiny.config["id2label"] = json!({"0": "ENTAILMENT", "1": "Neutral", "2": "contradiction"});
    let relabelled = tiny.load().unwrap().read(&pairs).unwrap()[0].unwrap();
    assert!((relabelled.entailment - neutral / total).abs() < 1e-6);
    assert!((relabelled.contradiction - entailment / total).abs() < 1e-6);
}

/// A checker's two rows are the tiny model's for "neutral" and "entailment", so it must give their odds.
#[test]
fn a_checker_with_two_labels_gives_support_and_never_a_contradiction() {
    let pair = [Pair { passage: "The pier is closed.", claim: "It is shut." }];
    let [entailment, neutral, _] = Tiny::new().load().unwrap().logits(&pair).unwrap()[0].unwrap();
    let odds = (entailment - neutral).exp();
    for (labels, rows) in [(None, [0, 2]), (Some(json!({"0": "Supported", "1": "Unsupported"})), [2, 0])] {
        let mut tiny = Tiny::new();
        tiny.config.as_object_mut().unwrap().remove("id2label");
        tiny.config.as_object_mut().unwrap().extend(labels.map(|labels| ("id2label".to_owned(), labels)));
        for (_, shape, values) in tiny.tensors.iter_mut().filter(|(name, ..)| name.starts_with("classifier"))
        {
            let all: Vec<_> = values.chunks(values.len() / 3).collect();
            (*values, shape[0]) = (rows.map(|row| all[row]).concat(), 2);
        }
        let reading = tiny.load().unwrap().read(&pair).unwrap()[0].unwrap();
        assert!((reading.entailment - odds / (1.0 + odds)).abs() < 1e-5, "{reading:?}");
        assert!(reading.contradiction < 1e-20);
    }
}
