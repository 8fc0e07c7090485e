//! How sure a reader must be.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// What a domain asks of its reader besides `support`. Each is a probability above 0.5 and at most 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A claim with less entailment is vetoed, unless it sums up several passages.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub(super) entailment: Option<f64>,
    /// The same for a claim that does, of which a model is less sure.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub(super) close_entailment: Option<f64>,
    /// Contests a claim.
    #[serde(deserialize_with = "probability")]
    pub(super) contradiction: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { entailment: None, close_entailment: None, contradiction: 0.98 }
    }
}

fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    probability(deserializer).map(Some)
}

fn probability<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    match value > 0.5 && value <= 1.0 {
        true => Ok(value),
        false => Err(D::Error::custom(format!("a threshold must be above 0.5 and at most 1, not {value}"))),
    }
}
