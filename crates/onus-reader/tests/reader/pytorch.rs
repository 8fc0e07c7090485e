//! Agreement with the logits that `tests/reference/make.py` took from PyTorch.

use onus_claims::{Pair, Reader};
use onus_reader::{BASE_MODEL, InstructionSet, Model, SMALL_MODEL};
use serde::Deserialize;

use crate::tiny;

/// How far bytes may move a logit, on the whole and at most. The made-up model's logits are small.
const TINY_ERROR: (f32, f32) = (0.01, 0.04);
const PUBLISHED_ERROR: (f32, f32) = (0.04, 0.15);

#[derive(Deserialize)]
struct Case {
    passage: String,
    claim: String,
    logits: Option<[f32; 3]>,
}

/// Compares with PyTorch, and gives a fingerprint of every logit's bits.
fn compare(model: &Model, reference: &str, (mean, most): (f32, f32)) -> u64 {
    let cases: Vec<Case> = reference.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pairs: Vec<_> =
        cases.iter().map(|case| Pair { passage: &case.passage, claim: &case.claim }).collect();
    let logits = model.logits(&pairs).unwrap();
    assert_eq!(logits.len(), cases.len());
    let mut errors = Vec::new();
    for (case, ours) in cases.iter().zip(&logits) {
        assert_eq!(ours.is_some(), case.logits.is_some(), "{}", case.claim);
        errors.extend(ours.iter().flatten().zip(case.logits.iter().flatten()).map(|(a, b)| (a - b).abs()));
        assert!(
            errors.iter().all(|error| *error < most),
            "{}: {ours:?}, but PyTorch gives {:?}",
            case.claim,
            case.logits
        );
    }
    let found = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(found < mean, "logits are {found} from PyTorch's");
    let bits = logits.iter().flatten().flatten().map(|logit| u64::from(logit.to_bits()));
    bits.fold(0, |sum, bits| sum.wrapping_mul(1_000_003).wrapping_add(bits))
}

fn compare_published(name: &str, reference: &str, fingerprint: u64) {
    let files = onus_hub::locate(name, None).unwrap();
    let mut sets = InstructionSet::available();
    // Without FMA instructions, the portable path would take many minutes on a model of this size.
    sets.truncate((sets.len() - 1).max(1));
    for cpu in sets {
        let model = Model::load_with(&files, cpu).unwrap();
        assert_eq!(compare(&model, reference, PUBLISHED_ERROR), fingerprint, "{cpu:?}");
        let passage = "The ferry sails every day of the year.";
        let pairs = ["The ferry sails daily.", "The ferry never sails."].map(|claim| Pair { passage, claim });
        let readings = model.read(&pairs).unwrap();
        assert!(
            readings[0].unwrap().entailment > 0.5 && readings[1].unwrap().contradiction > 0.9,
            "{readings:?}"
        );
    }
}

#[test]
fn the_tiny_model_agrees_with_pytorch() {
    compare(&tiny::load(&tiny::frozen()).unwrap(), include_str!("../reference/tiny.jsonl"), TINY_ERROR);
}

#[test]
#[ignore = "needs the xsmall model from Hugging Face (290 MB)"]
fn the_small_model_agrees_with_pytorch_and_keeps_its_bits() {
    compare_published(SMALL_MODEL, include_str!("../reference/small.jsonl"), 120_414_752_989_301_448);
}

#[test]
#[ignore = "needs the base model from Hugging Face (380 MB)"]
fn the_base_model_agrees_with_pytorch_and_keeps_its_bits() {
    compare_published(BASE_MODEL, include_str!("../reference/base.jsonl"), 14_692_624_723_805_156_705);
}
