//! One model at one provider, and what it charges.

use std::num::NonZeroU32;

use onus_records::{Attempt, Cost, Endpoint, Money, Uncounted, Usage};
use onus_sigma::Candidate;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::serves;

/// One model at one provider.
#[derive(Debug, Serialize, Deserialize)]
pub struct Route {
    pub(crate) model: String,
    pub(crate) candidate: Candidate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) price_cache_read: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) price_cache_write: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) price_cache_write_1h: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_output: Option<NonZeroU32>,
}

impl Route {
    /// `PROVIDER/FAMILY`, which no other route has.
    pub fn name(&self) -> String {
        [self.provider(), self.family()].join("/")
    }

    /// Who serves it.
    pub fn provider(&self) -> &str {
        &self.candidate.provider_id
    }

    /// What is served.
    pub fn family(&self) -> &str {
        &self.candidate.model_family
    }

    /// The provider's own name for that.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Whether it serves calls of this kind.
    pub fn serves(&self, endpoint: Endpoint) -> bool {
        self.candidate.capabilities.contains_key(serves(endpoint))
    }

    /// Its context window, in tokens.
    pub fn context(&self) -> Option<u32> {
        self.candidate.capabilities.get("context").and_then(Value::as_f64).map(|tokens| tokens as u32)
    }

    /// The limit on a reply's tokens, for a request that needs one and gives none.
    pub fn max_output(&self) -> u32 {
        self.max_output.map_or(4096, NonZeroU32::get)
    }

    /// What `usage` costs here, rounded up, if the route has prices. A cache price that it lacks is the input's.
    pub fn cost(&self, usage: &Usage) -> Option<Money> {
        let (price_in, price_out) = (self.candidate.price_in?, self.candidate.price_out?);
        let price_cache_write = self.price_cache_write.unwrap_or(price_in);
        let priced = [
            (usage.input, price_in),
            (usage.cache_read, self.price_cache_read.unwrap_or(price_in)),
            (usage.cache_write, price_cache_write),
            (usage.cache_write_1h, self.price_cache_write_1h.unwrap_or(price_cache_write)),
            (usage.output, price_out),
        ];
        Some(Money::of_tokens(&priced))
    }

    /// The most that so many tokens can cost, whatever the cache does.
    pub fn greatest_cost(&self, input: u32, output: u32) -> Option<Money> {
        let none = Usage { output, ..Usage::default() };
        let ways = [
            Usage { input, ..none },
            Usage { cache_read: input, ..none },
            Usage { cache_write: input, ..none },
            Usage { cache_write_1h: input, ..none },
        ];
        ways.iter().filter_map(|usage| self.cost(usage)).max()
    }

    /// What an attempt here cost. With no price for it, reading a cache costs no more than input, and writing no less.
    pub fn cost_of(&self, Attempt { usage, uncounted, .. }: &Attempt) -> Cost {
        if usage.is_none() && uncounted.is_none() {
            return Cost::NOTHING;
        }
        let usage = usage.unwrap_or_default();
        let cache_read = self.price_cache_read.map_or(0, |_| usage.cache_read);
        let is_write_priced = (usage.cache_write == 0 || self.price_cache_write.is_some())
            && (usage.cache_write_1h == 0 || self.price_cache_write_1h.is_some());
        let counted = self.cost(&usage).filter(|_| is_write_priced);
        let at_most = match *uncounted {
            None => counted,
            Some(Uncounted::AtMost { input, output }) => {
                counted.and(self.greatest_cost(input, output).max(counted))
            }
            Some(Uncounted::Unbounded) => None,
        };
        Cost { at_least: self.cost(&Usage { cache_read, ..usage }).unwrap_or_default(), at_most }
    }
}
