//! What Prometheus can scrape. Every label's values are Onus's own, so no client can add a series.

use std::{sync::atomic::AtomicU64, time::Duration};

use onus_records::{Attempt, Capability, Money};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Debug, Default)]
pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<3>, Counter>,
    under_way: Gauge,
    seconds: Durations,
    decisions: Family<Labels<2>, Counter>,
    queues: Family<Labels<1>, Gauge>,
    attempts: Family<Labels<3>, Counter>,
    tokens: Family<Labels<2>, Counter>,
    dollars: Family<Labels<1>, Counter<f64, AtomicU64>>,
    lag: Family<Labels<1>, Gauge>,
    failing: Family<Labels<1>, Gauge>,
    failures: Family<Labels<1>, Gauge>,
    held: Gauge,
    key_seconds: Family<Labels<0>, Gauge>,
    pub(crate) head: Gauge,
    pub(crate) purged: Counter,
    pub(crate) open_reviews: Gauge,
}

/// A request, which counts as under way until this is dropped.
pub(crate) struct UnderWay<'m>(&'m Gauge);

impl UnderWay<'_> {
    /// How many there are.
    pub(crate) fn all(&self) -> usize {
        self.0.get().unsigned_abs() as usize
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}

#[derive(Debug)]
struct Durations(Family<Labels<1>, Histogram>);

impl Default for Durations {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 2.0, 17))))
    }
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut it = Self { registry: Registry::with_prefix("onus"), ..Self::default() };
        let registry = &mut it.registry;
        registry.register("http_requests", "Requests answered", it.requests.clone());
        registry.register(
            "http_requests_in_flight",
            "Requests whose headers are still to be sent",
            it.under_way.clone(),
        );
        registry.register("http_request_duration_seconds", "Time to the headers", it.seconds.0.clone());
        registry.register("decisions", "Decisions recorded by this server", it.decisions.clone());
        registry.register("queue_depth", "Work under way", it.queues.clone());
        registry.register("gateway_attempts", "Routes that calls came to", it.attempts.clone());
        registry.register("gateway_tokens", "Tokens that providers charge for", it.tokens.clone());
        registry.register("gateway_cost_dollars", "What those cost", it.dollars.clone());
        registry.register("anchor_lag_seconds", "Age of the oldest unpublished checkpoint", it.lag.clone());
        registry.register("anchor_failing", "1 if the last attempt failed", it.failing.clone());
        registry.register("anchor_failures", "Failed attempts of all replicas", it.failures.clone());
        registry.register("chain_held", "1 if the chain is behind its anchors", it.held.clone());
        registry.register(
            "key_seconds_left",
            "Under a root key, what is left of the term",
            it.key_seconds.clone(),
        );
        registry.register("chain_head_seq", "The last record's position", it.head.clone());
        registry.register("payloads_purged", "Payloads purged on this server's schedule", it.purged.clone());
        registry.register("reviews_open", "Reviews that wait for a reviewer", it.open_reviews.clone());
        it
    }

    pub(crate) fn begin_request(&self) -> UnderWay<'_> {
        self.under_way.inc();
        UnderWay(&self.under_way)
    }

    pub(crate) fn count_request(&self, method: String, route: String, status: u16, took: Duration) {
        self.seconds.0.get_or_create(&[("route", route.clone())]).observe(took.as_secs_f64());
        self.requests
            .get_or_create(&[("method", method), ("route", route), ("status", status.to_string())])
            .inc();
    }

    pub(crate) fn count_decision(&self, (capability, outcome): &(Capability, String)) {
        self.decisions
            .get_or_create(&[("capability", capability.to_string()), ("outcome", outcome.clone())])
            .inc();
    }

    pub(crate) fn set_queue(&self, queue: &str, depth: usize) {
        self.queues.get_or_create(&[("queue", queue.to_owned())]).set(depth as i64);
    }

    pub(crate) fn set_key_seconds(&self, seconds: i64) {
        self.key_seconds.get_or_create(&[]).set(seconds.max(0));
    }

    pub(crate) fn set_anchors(&self, status: &onus_anchors::Status) {
        self.held.set(status.hold.is_some().into());
        for publisher in &status.publishers {
            let name = [("publisher", publisher.name.clone())];
            self.lag.get_or_create(&name).set(publisher.lag_seconds.unwrap_or(0) as i64);
            self.failing.get_or_create(&name).set(publisher.error.is_some().into());
            self.failures.get_or_create(&name).set(publisher.failures as i64);
        }
    }

    /// In the OpenMetrics text format.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string does not fail.
        _ = encode(&mut text, &self.registry);
        text
    }
}

impl onus_gateway::Observer for Metrics {
    fn attempted(&self, attempt: &Attempt, cost: Option<Money>) {
        let (route, words) = (|| ("route", attempt.route.clone()), serde_json::json!(attempt.ending));
        let word = |name| (name, words.get(name).and_then(|it| it.as_str()).unwrap_or_default().to_owned());
        self.attempts.get_or_create(&[route(), word("ending"), word("reason")]).inc();
        let Some(it) = attempt.usage else { return };
        let kinds = [
            ("input", it.input),
            ("cache_read", it.cache_read),
            ("cache_write", it.cache_write.saturating_add(it.cache_write_1h)),
            ("output", it.output),
        ];
        for (kind, count) in kinds.into_iter().filter(|&(_, count)| count > 0) {
            self.tokens.get_or_create(&[route(), ("kind", kind.to_owned())]).inc_by(count.into());
        }
        self.dollars.get_or_create(&[route()]).inc_by(cost.unwrap_or_default().dollars());
    }
}
