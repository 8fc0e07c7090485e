//! The reference semantics. Only correctly rounded operations are used, in a fixed order, so every
//! host gets the same bits.

mod pred;
mod scorer;
mod selector;
mod xform;

use serde::{Serialize, Serializer};

pub use self::pred::Reason;
use crate::{Context, Params, Policy, Population};

/// The routes to try, in order, and those that the filter refused.
///
/// A route that passes the filter and is dropped by `top_k` or `chain` is in neither list.
#[derive(Clone, Debug, Serialize)]
pub struct Plan<'p> {
    /// The failover sequence.
    pub ordered: Vec<Ranked>,
    /// In the population's order.
    pub rejected: Vec<Rejected<'p>>,
}

/// A route in the failover sequence.
#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
pub struct Ranked {
    /// Its index in the population.
    pub index: usize,
    /// In JSON, `"inf"`, `"-inf"` or `"nan"` where it is not finite.
    #[serde(serialize_with = "serialize_score")]
    #[schema(value_type = serde_json::Value)]
    pub score: f64,
}

/// A route that the filter refused.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rejected<'p> {
    /// Its index in the population.
    pub index: usize,
    /// The first test that it failed.
    pub reason: Reason<'p>,
}

impl Policy {
    /// Filters, scores and orders `population`.
    pub fn rank(&self, population: &Population, context: &Context) -> Plan<'_> {
        let (mut survivors, mut rejected) = (population.0.iter().collect(), Vec::new());
        self.filter.sift(&mut survivors, &mut rejected, &context.request);
        rejected.sort_by_key(|route| route.index);
        let scores = self.scorer.score(&survivors, &context.request);
        let mut scored = survivors.into_iter().zip(scores).collect();
        self.selector.select(&mut scored, context);
        let ordered = scored.into_iter().map(|(route, score)| Ranked { index: route.index, score }).collect();
        Plan { ordered, rejected }
    }

    /// Applies the Xform to `params`, for a route that [`rank`](Self::rank) gave from `population`.
    pub fn transform(&self, params: &mut Params, route: &Ranked, population: &Population, context: &Context) {
        if let Some(route) = population.0.get(route.index) {
            self.xform.apply(params, route, context);
        }
    }
}

fn serialize_score<S: Serializer>(score: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match *score {
        f64::INFINITY => serializer.serialize_str("inf"),
        f64::NEG_INFINITY => serializer.serialize_str("-inf"),
        score if score.is_nan() => serializer.serialize_str("nan"),
        score => serializer.serialize_f64(score),
    }
}
