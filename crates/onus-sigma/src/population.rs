//! Candidates, and how a term observes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::field::{BoolField, NumField};

/// One route as the catalog describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidate {
    /// Who serves it.
    pub provider_id: String,
    /// What is served.
    pub model_family: String,
    /// Its place in the tier order; `fallback` when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// The only request scope that it matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The marketplace peer behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
    /// The listed price of input tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_in: Option<f64>,
    /// The listed price of output tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_out: Option<f64>,
    /// `context`, and flags such as `supports_tools`.
    pub capabilities: BTreeMap<String, Value>,
    /// Every other member: `has_tee`, `no_log` and the declared fields.
    #[serde(flatten)]
    pub fields: BTreeMap<String, Value>,
}

/// A marketplace's offer of a route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// The peer that would serve the call.
    pub peer_id: Option<String>,
}

/// What the host has observed of its routes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct State {
    /// By `<provider_id>|<model_family>`.
    pub ema: BTreeMap<String, Averages>,
    /// Whether each provider's breaker is open.
    pub breakers: BTreeMap<String, bool>,
    /// The providers that are disabled, each with the host's reason.
    pub disabled: BTreeMap<String, Value>,
    /// Each provider's remaining credit.
    pub credits: BTreeMap<String, f64>,
}

/// One route's moving averages.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Averages {
    /// Takes the place of the listed input price.
    pub price_in: Option<f64>,
    /// Takes the place of the listed output price.
    pub price_out: Option<f64>,
    /// The field `latency_ms`.
    pub ema_latency_ms: Option<f64>,
    /// The field `tok_s`.
    pub ema_tok_s: Option<f64>,
    /// The field `success_rate`.
    pub success_rate_ewma: Option<f64>,
}

/// Candidates joined with the state once, so that any number of calls can rank them.
#[derive(Clone, Debug)]
pub struct Population(pub(crate) Vec<Observed>);

impl Population {
    /// Observes `candidates` in `state`. A plan names each by its index here.
    pub fn new(candidates: Vec<Candidate>, state: &State) -> Self {
        let observe = |(index, candidate): (usize, Candidate)| {
            let provider = &candidate.provider_id;
            Observed {
                index,
                averages: state
                    .ema
                    .get(&format!("{provider}|{}", candidate.model_family))
                    .copied()
                    .unwrap_or_default(),
                breaker_open: state.breakers.get(provider) == Some(&true),
                disabled: state.disabled.get(provider).is_some_and(|reason| !reason.is_null()),
                credits: state.credits.get(provider).copied().unwrap_or(0.0),
                context: candidate.capabilities.get("context").and_then(Value::as_f64).unwrap_or(0.0),
                candidate,
            }
        };
        Self(candidates.into_iter().enumerate().map(observe).collect())
    }
}

impl Candidate {
    /// The members that are not fields, and so cannot be declared as one.
    pub(crate) const ATTRIBUTES: [&str; 6] =
        ["provider_id", "model_family", "tier", "scope", "offer", "capabilities"];

    /// The peer that would serve a call, or else the provider.
    pub fn served_by(&self) -> &str {
        self.offer.as_ref().and_then(|offer| offer.peer_id.as_deref()).unwrap_or(&self.provider_id)
    }

    pub(crate) fn has_capability(&self, name: &str) -> bool {
        self.capabilities.get(name).and_then(truth).unwrap_or(false)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) index: usize,
    pub(crate) candidate: Candidate,
    pub(crate) averages: Averages,
    breaker_open: bool,
    disabled: bool,
    credits: f64,
    context: f64,
}

impl Observed {
    #[inline(always)]
    pub(crate) fn number(&self, field: &NumField) -> f64 {
        let Self { candidate, averages, .. } = self;
        match field {
            NumField::PriceIn => averages.price_in.or(candidate.price_in).unwrap_or(f64::INFINITY),
            NumField::PriceOut => averages.price_out.or(candidate.price_out).unwrap_or(f64::INFINITY),
            NumField::LatencyMs => averages.ema_latency_ms.unwrap_or(f64::INFINITY),
            NumField::TokS => averages.ema_tok_s.unwrap_or(0.0),
            NumField::SuccessRate => averages.success_rate_ewma.unwrap_or(1.0),
            NumField::Credits => self.credits,
            NumField::Context => self.context,
            NumField::Declared(name, default) => {
                candidate.fields.get(name).and_then(Value::as_f64).unwrap_or(*default)
            }
        }
    }

    #[inline]
    pub(crate) fn flag(&self, field: &BoolField) -> bool {
        let listed = || self.candidate.fields.get(field.name()).and_then(truth);
        match field {
            BoolField::HasTee | BoolField::NoLog => listed().unwrap_or(false),
            BoolField::BreakerOpen => self.breaker_open,
            BoolField::Disabled => self.disabled,
            BoolField::Declared(_, default) => listed().unwrap_or(*default),
        }
    }
}

/// As in the reference interpreter, null is absence and everything else but `false` holds.
fn truth(value: &Value) -> Option<bool> {
    (!value.is_null()).then(|| *value != Value::Bool(false))
}
