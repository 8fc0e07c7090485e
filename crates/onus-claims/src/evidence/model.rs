//! The support model: a weighted sum, whose weights `bench/fit.py` writes.
//!
//! It uses only arithmetic that IEEE 754 rounds exactly, in a fixed order, so every CPU gives the same bits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::finding::{DEFAULT_THRESHOLD, FULL_SUPPORT};
use crate::reader::Reading;

/// The weights, as the JSON whose digest is part of a substrate identity.
pub const SUPPORT_MODEL: &str = include_str!("support-model.json");

/// How a claim stands to its passages. A reader is surest of the first, and least sure of the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Regime {
    /// It says one thing in a few words.
    Short,
    /// It puts one passage in other words.
    Restating,
    /// It draws on several.
    SummingUp,
    /// It is about a table's row or a JSON record.
    Record,
    /// It is about one, in a few words of which some are not there.
    BesideRecord,
}

type Weights = BTreeMap<Regime, BTreeMap<String, f64>>;

#[derive(Deserialize)]
struct Model {
    with_reader: Weights,
    without_reader: Weights,
}

#[expect(clippy::expect_used, reason = "the file is part of the program, and every test of a claim reads it")]
static MODEL: LazyLock<Model> =
    LazyLock::new(|| serde_json::from_str(SUPPORT_MODEL).expect("the support model"));

/// Overlap alone is fooled by one changed word, so without a reading the scale ends below the default threshold.
pub(super) fn support(regime: Regime, features: &BTreeMap<&str, f64>, reading: Option<Reading>) -> u16 {
    let (weights, top) = match reading {
        Some(_) => (&MODEL.with_reader, FULL_SUPPORT),
        None => (&MODEL.without_reader, DEFAULT_THRESHOLD),
    };
    let heard = reading
        .map(|it| [("entailment", log_odds(it.entailment)), ("contradiction", log_odds(it.contradiction))]);
    let value = |name: &str| {
        let heard = heard.iter().flatten().find(|(own, _)| *own == name).map(|(_, value)| value);
        heard.or(features.get(name)).copied().unwrap_or_default()
    };
    let sum: f64 =
        weights.get(&regime).into_iter().flatten().map(|(name, weight)| weight * value(name)).sum();
    let share = 0.5 + 0.5 * sum / (2.0 + sum.abs());
    ((share * f64::from(top)) as u16).clamp(1, top - 1)
}

/// In bits, from -12 to 12. A float's own bits are its logarithm, to within a tenth.
fn log_odds(probability: f32) -> f64 {
    let log = |value: f32| f64::from(value.max(1.0 / 4096.0).to_bits()) / f64::from(1 << 23);
    log(probability) - log(1.0 - probability)
}
