//! `x_router`: what a reply says of the way that its call went.

use onus_json::{Members, object};
use onus_records::{Cost, Ending, GuardResult, Money, Stop};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::Run;
use crate::translate::Dropped;

impl Run<'_> {
    /// `tools` is there under a tool policy.
    pub(super) fn x_router(
        &self,
        stop: Stop,
        guards: &[GuardResult],
        dropped: &Dropped,
        tools: Option<Value>,
    ) -> Box<RawValue> {
        let last = self
            .attempts
            .last()
            .filter(|last| matches!(last.ending, Ending::Served | Ending::Interrupted(_)));
        let route = last.and_then(|last| self.call.course.named(&last.route));
        let (trace, provider) = (&self.call.trace, route.map(|route| route.provider()));
        let enforced = guards.iter().filter(|result| result.guard.is_enforced()).map(|result| {
            object("domain", &result.guard.domain)
                .and("decision", result.decision)
                .and("package_id", result.package_id)
        });
        let cost = self.call.course.cost(&self.attempts);
        let in_dollars = |it: Cost| {
            object("at_least", it.at_least.dollars()).and("at_most", it.at_most.map(Money::dollars))
        };
        let decision_trace = object("ranked", &trace.ranked)
            .and("rejected", &trace.rejected)
            .and("decision_path", &self.attempts)
            .and("stop", stop);
        let x_router = object("provider", provider)
            .and("model_family", route.map(|route| route.family()))
            .and("served_model_id", route.map(|route| route.model()))
            .and("served_by", provider)
            .and("cost_usd", cost.exact().map(Money::dollars))
            .and("cost_bounds_usd", cost.bounds().map(in_dollars))
            .and("salt", self.terms.salt.as_str())
            .and("policy_fingerprint", &trace.policy_fingerprint)
            .and("policy_identity", &trace.policy_identity)
            .and("record", self.call.record())
            .and("decision_trace", decision_trace)
            .and("dropped", dropped)
            .and("guards", enforced.collect::<Vec<_>>())
            .and_some("tools", tools);
        // Every member's name is a string, and nothing else can fail.
        to_raw_value(&x_router).unwrap_or_default()
    }
}
