//! What this process has observed of its routes: averages, breakers, disablement and pauses.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use onus_kernel::{Kernel, KernelError};
use onus_records::FailureReason;
use onus_routing::{Caps, Observation, Penalty, Route, Routing};
use onus_sigma::{Averages, State};
use serde::Serialize;

/// How long decisions share one snapshot, unless a breaker or a disablement changes.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(1);
const FAILURES_TO_OPEN: u32 = 3;
const BREAKER_MS: u32 = 30_000;
/// The weight of the newest call in a moving average.
const WEIGHT: f64 = 0.2;

#[derive(Debug, Default)]
pub(crate) struct Health(Mutex<Observed>);

#[derive(Debug, Default)]
struct Observed {
    /// By `PROVIDER|FAMILY`.
    averages: HashMap<String, Averages>,
    pauses: HashMap<String, Instant>,
    /// By provider.
    failures_in_a_row: HashMap<String, Streak>,
    shared: View,
    /// What a caller's own FailPlan or requests did to providers, which holds for that account alone.
    own: HashMap<String, View>,
}

/// A provider's failures since its last success.
#[derive(Debug, Default)]
struct Streak {
    /// Those that count for everyone.
    shared: u32,
    /// Those that each account may have provoked.
    suspect: HashMap<String, u32>,
}

#[derive(Debug, Default)]
struct View {
    /// When each mark on a provider ends.
    marks: HashMap<(Mark, String), Instant>,
    /// The last snapshot, and when it goes stale.
    snapshot: Option<(Arc<Observation>, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Mark {
    BreakerOpen,
    Disabled,
}

/// What one process has observed of a route, for every caller.
#[derive(Debug, Serialize)]
pub struct RouteHealth {
    route: String,
    /// The seconds that are left of each.
    breaker_seconds: Option<u64>,
    disabled_seconds: Option<u64>,
    paused_seconds: Option<u64>,
    /// How many tokens have a breaker or a disablement of their own on its provider.
    tokens_held: usize,
    latency_ms: Option<f64>,
    success_rate: Option<f64>,
}

impl Health {
    pub(crate) fn of(&self, route: &Route) -> RouteHealth {
        let (observed, now) = (self.lock(), Instant::now());
        let left = |ends: Option<&Instant>| Some(ends?.checked_duration_since(now)?.as_secs() + 1);
        let marks = |view: &View| {
            [Mark::BreakerOpen, Mark::Disabled]
                .map(|mark| left(view.marks.get(&(mark, route.provider().to_owned()))))
        };
        let [breaker_seconds, disabled_seconds] = marks(&observed.shared);
        let averages = observed.averages.get(&key(route)).copied().unwrap_or_default();
        RouteHealth {
            route: route.name(),
            breaker_seconds,
            disabled_seconds,
            paused_seconds: left(observed.pauses.get(&key(route))),
            tokens_held: observed.own.values().filter(|view| marks(view) != [None; 2]).count(),
            latency_ms: averages.ema_latency_ms,
            success_rate: averages.success_rate_ewma,
        }
    }

    /// Forgets all that is held against `route` and its provider.
    pub(crate) fn reset(&self, route: &Route) {
        let observed = &mut *self.lock();
        observed.averages.remove(&key(route));
        observed.pauses.remove(&key(route));
        observed.failures_in_a_row.remove(route.provider());
        for view in observed.own.values_mut().chain([&mut observed.shared]) {
            view.marks.retain(|(_, provider), _| provider != route.provider());
        }
        observed.forget_snapshots();
    }

    /// The routes as `account` sees them.
    pub(crate) fn observe(
        &self,
        kernel: &Kernel,
        routing: Arc<Routing>,
        account: &str,
    ) -> Result<Arc<Observation>, KernelError> {
        let now = Instant::now();
        let observed = &mut *self.lock();
        let kept = observed.own.get(account).unwrap_or(&observed.shared).snapshot.as_ref();
        if let Some((kept, _)) =
            kept.filter(|(kept, stale)| now < *stale && Arc::ptr_eq(kept.routing(), &routing))
        {
            return Ok(Arc::clone(kept));
        }
        observed.shared.expire(now);
        observed.own.retain(|_, view| view.expire(now));
        let own = observed.own.get_mut(account);
        let (mut state, mut stale) = (State::default(), now + SNAPSHOT_LIFE);
        for ((mark, provider), &ends) in
            observed.shared.marks.iter().chain(own.iter().flat_map(|own| &own.marks))
        {
            stale = stale.min(ends);
            match mark {
                Mark::BreakerOpen => _ = state.breakers.insert(provider.clone(), true),
                Mark::Disabled => _ = state.disabled.insert(provider.clone(), "disable_provider".into()),
            }
        }
        let known =
            routing.catalog().routes.iter().map(key).filter_map(|key| observed.averages.get_key_value(&key));
        state.ema = known.map(|(key, averages)| (key.clone(), *averages)).collect();
        let observation = Arc::new(kernel.observe(routing, &state)?);
        own.unwrap_or(&mut observed.shared).snapshot = Some((Arc::clone(&observation), stale));
        Ok(observation)
    }

    /// `latency` is the wait for a stream's first token, or for a whole reply.
    pub(crate) fn succeeded(&self, route: &Route, latency: Duration, tokens_a_second: Option<f64>) {
        let mut observed = self.lock();
        let averages = observed.averages.entry(key(route)).or_default();
        blend(&mut averages.ema_latency_ms, latency.as_secs_f64() * 1000.0);
        blend(&mut averages.success_rate_ewma, 1.0);
        tokens_a_second.into_iter().for_each(|rate| blend(&mut averages.ema_tok_s, rate));
        let Some(streak) = observed.failures_in_a_row.remove(route.provider()) else { return };
        let (breaker, Observed { own, shared, .. }) =
            ((Mark::BreakerOpen, route.provider().to_owned()), &mut *observed);
        let views =
            own.iter_mut().filter(|(account, _)| streak.suspect.contains_key(*account)).map(|(_, view)| view);
        if views.chain([shared]).filter_map(|view| view.marks.remove(&breaker)).count() > 0 {
            observed.forget_snapshots();
        }
    }

    /// Counts a failure, and says whether it counts for everyone. One that a `suspect` account may have provoked
    /// does only if the provider has failed someone else too since its last success.
    ///
    /// The count outlives the breaker, so the first failure after it opens it again.
    pub(crate) fn failed(
        &self,
        route: &Route,
        caps: &Caps,
        reason: FailureReason,
        suspect: Option<&str>,
    ) -> bool {
        let mut observed = self.lock();
        let streak = observed.failures_in_a_row.entry(route.provider().to_owned()).or_default();
        let count = suspect
            .map_or(&mut streak.shared, |account| streak.suspect.entry(account.to_owned()).or_default());
        *count = count.saturating_add(1);
        let only_for = suspect.filter(|_| streak.shared == 0 && streak.suspect.len() == 1);
        let failures = streak.suspect.values().fold(streak.shared, |sum, count| sum.saturating_add(*count));
        if failures >= FAILURES_TO_OPEN {
            observed.mark(only_for, Mark::BreakerOpen, route, BREAKER_MS.min(caps.breaker_ms));
        }
        if only_for.is_none() || reason == FailureReason::ServerError {
            let rate = &mut observed.averages.entry(key(route)).or_default().success_rate_ewma;
            rate.get_or_insert(1.0);
            blend(rate, 0.0);
        }
        only_for.is_none()
    }

    /// Carries out a FailPlan's penalty, for everyone or for one account.
    pub(crate) fn penalise(&self, route: &Route, penalty: Penalty, only_for: Option<&str>) {
        for (mark, ms) in [(Mark::BreakerOpen, penalty.open_breaker_ms), (Mark::Disabled, penalty.disable_ms)]
        {
            ms.into_iter().for_each(|ms| self.lock().mark(only_for, mark, route, ms));
        }
    }

    pub(crate) fn pause(&self, route: &Route, wait: Duration) {
        let ends = Instant::now() + wait;
        self.lock().pauses.entry(key(route)).and_modify(|old| *old = ends.max(*old)).or_insert(ends);
    }

    /// How much longer `route` is to be left alone.
    pub(crate) fn paused(&self, route: &Route) -> Option<Duration> {
        self.lock().pauses.get(&key(route))?.checked_duration_since(Instant::now())
    }

    fn lock(&self) -> MutexGuard<'_, Observed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observed {
    fn mark(&mut self, only_for: Option<&str>, mark: Mark, route: &Route, ms: u32) {
        let view =
            only_for.map_or(&mut self.shared, |account| self.own.entry(account.to_owned()).or_default());
        let now = Instant::now();
        let ends = view.marks.entry((mark, route.provider().to_owned())).or_insert(now);
        let is_new = *ends <= now;
        *ends = (now + Duration::from_millis(ms.into())).max(*ends);
        match only_for {
            Some(_) if is_new => view.snapshot = None,
            None if is_new => self.forget_snapshots(),
            _ => {}
        }
    }

    fn forget_snapshots(&mut self) {
        self.own.values_mut().chain([&mut self.shared]).for_each(|view| view.snapshot = None);
    }
}

impl View {
    /// Drops the marks that have ended, and says whether any is left.
    fn expire(&mut self, now: Instant) -> bool {
        self.marks.retain(|_, ends| *ends > now);
        !self.marks.is_empty()
    }
}

fn key(route: &Route) -> String {
    [route.provider(), route.family()].join("|")
}

/// Four decimal places keep a snapshot's record short.
fn blend(average: &mut Option<f64>, sample: f64) {
    let blended = average.map_or(sample, |old| old + WEIGHT * (sample - old));
    *average = Some((blended * 1e4).ceil() / 1e4);
}
