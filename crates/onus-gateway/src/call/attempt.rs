//! One step of the walk: whether a route can be tried, and what its answer means.

use std::{collections::BTreeSet, time::Duration};

use http::StatusCode;
use onus_providers::Provider;
use onus_records::{Attempt, Ending, FailureReason, Halt, Skip, Uncounted};
use onus_routing::Route;
use tokio::time::Instant;

use super::{
    Run, Setback,
    exchange::{Cut, Exchange},
    in_proportion_to, milliseconds,
};
use crate::{
    Api, Refusal,
    failure::Failure,
    outbound::Outbound,
    reply::{Proposal, Reply},
    spans::AttemptSpan,
    take_turns,
};

impl<'g> Run<'g> {
    /// Gives the attempt, and whether it failed in a way that may say nothing of how others' calls would go.
    pub(super) async fn attempt(
        &mut self,
        position: usize,
        route: &Route,
        backoff_ms: u32,
    ) -> Result<(Attempt, bool), Refusal> {
        let unsent = |ending| Attempt {
            route: route.name(),
            backoff_ms,
            ending,
            status: None,
            elapsed_ms: 0,
            usage: None,
            uncounted: None,
            adapted: BTreeSet::new(),
        };
        if let Err(halt) = self.back_off(backoff_ms).await {
            return Ok((unsent(Ending::Stopped(halt)), false));
        }
        let (provider, outbound, request) = match self.prepare(position, route).await? {
            Ok(prepared) => prepared,
            Err((skip, refusal)) => {
                if !self.setback.as_ref().is_some_and(|setback| setback.is_failure) {
                    self.setback = Some(Setback { refusal, is_failure: false });
                }
                return Ok((unsent(Ending::Skipped(skip)), false));
            }
        };

        let ceiling = self.ceiling(route, &outbound);
        let mut reply = Reply::new(&outbound, &self.request, route, !self.terms.guards.is_empty());
        let verdict = self.call.record().seq();
        let span =
            self.terms.span.as_ref().map(|it| AttemptSpan::begin(it, (provider, route), &outbound, verdict));
        let Outbound { members, mut dropped, adapted, timeouts, .. } = outbound;
        if self.terms.tools.is_some() {
            reply.gate(self.request.api);
        }
        take_turns(self.gateway.calls_in_flight()).await;
        let mut exchange = Exchange::new(self, timeouts);
        drop(members);
        let cut = exchange.run(self, provider, request, &mut reply).await.err();

        let failure = match &cut {
            Some(Cut::Failure(failure)) => Some(failure.clone()),
            None if reply.is_filtered() => {
                Some(Failure::new(FailureReason::ContentFilter, "the provider refused the content"))
            }
            _ => None,
        };
        let ending = match (&cut, &failure) {
            (Some(Cut::Halt(halt)), _) => Ending::Stopped(*halt),
            (_, Some(failure)) if self.client.has_begun() => Ending::Interrupted(failure.reason),
            (_, Some(failure)) => Ending::Failed(failure.reason),
            (_, None) => Ending::Served,
        };
        let (usage, elapsed) = (reply.usage(), exchange.began.elapsed());
        let may_be_charged = !self.request.is_count
            && exchange.status.is_none_or(|status| (200..300).contains(&status))
            && (reply.has_begun() || failure.as_ref().is_none_or(|it| it.may_be_charged(exchange.status)));
        let uncounted = reply.uncounted(ceiling).filter(|_| may_be_charged);
        let mut is_callers_doing = failure.as_ref().is_some_and(|it| it.reason == FailureReason::Timeout)
            && (self.request.timeouts != Default::default()
                || self.terms.is_own_policy && timeouts != Default::default());
        if ending == Ending::Served || self.client.has_begun() {
            self.made = Some((route.provider().to_owned(), reply.take_made()));
        }
        match failure {
            Some(failure) => {
                is_callers_doing = self.note_failure(route, &failure, provider, is_callers_doing)
            }
            None if ending == Ending::Served && !self.request.is_count => {
                let seconds = elapsed.saturating_sub(exchange.held_up).as_secs_f64().max(0.001);
                let rate =
                    usage.filter(|usage| usage.output > 0).map(|usage| f64::from(usage.output) / seconds);
                self.gateway.health.succeeded(route, exchange.latency.unwrap_or(elapsed), rate);
            }
            None => {}
        }
        let elapsed_ms = elapsed.as_millis() as u32;
        let attempt =
            Attempt { status: exchange.status, elapsed_ms, usage, uncounted, adapted, ..unsent(ending) };
        span.into_iter().for_each(|span| span.end(&attempt, &reply, route));
        // A stream that a filter ends part of the way through still has its own ending.
        if cut.is_none() && !matches!(ending, Ending::Failed(_)) {
            reply.name_dropped(&mut dropped);
            self.served = Some((reply, dropped));
        } else {
            self.abandoned.extend(reply.take_proposals().into_iter().map(Proposal::abandoned));
        }
        Ok((attempt, is_callers_doing))
    }

    /// The most tokens that a request to `route` can use. No token is shorter than a byte.
    fn ceiling(&self, route: &Route, outbound: &Outbound) -> Uncounted {
        let input = if self.request.points_outside {
            route.context()
        } else {
            Some(self.input_by_size(route, outbound))
        };
        let output =
            if outbound.api == Api::Embeddings { Some(0) } else { outbound.limit().or(route.context()) };
        let output = output.map(|limit| limit.saturating_mul(self.request.completions));
        input.zip(output).map_or(Uncounted::Unbounded, |(input, output)| Uncounted::AtMost { input, output })
    }

    /// Embeddings come in batches, which no window bounds.
    fn input_by_size(&self, route: &Route, outbound: &Outbound) -> u32 {
        let window = route.context().filter(|_| outbound.api != Api::Embeddings);
        (self.request.bytes as u32).min(window.unwrap_or(u32::MAX))
    }

    async fn back_off(&mut self, backoff_ms: u32) -> Result<(), Halt> {
        let until = Instant::now() + milliseconds(backoff_ms);
        if until >= self.terms.deadline {
            return Err(Halt::Deadline);
        }
        let wait = async {
            if backoff_ms > 0 {
                tokio::time::sleep_until(until).await;
            }
        };
        tokio::select! {
            biased;
            () = self.client.left() => Err(Halt::ClientLeft),
            () = wait => Ok(()),
        }
    }

    /// The request for `route` with its cost reserved, or why the route is skipped.
    async fn prepare(
        &mut self,
        position: usize,
        route: &Route,
    ) -> Result<Result<(&'g Provider, Outbound, reqwest::Request), (Skip, Refusal)>, Refusal> {
        let skip = |skip, status, code, cause: &str| {
            Ok(Err((skip, Refusal::new(status, code, format!("{}: {cause}", route.name())))))
        };
        if let Some(wait) = self.gateway.health.paused(route) {
            self.retry_within(wait);
            return skip(
                Skip::Paused,
                StatusCode::TOO_MANY_REQUESTS,
                "rate_limit",
                "the provider asked for a pause",
            );
        }
        let provider = self.routes.providers.get(route.provider()).map(|it| it.secrets().map(|_| it));
        let Some(Ok(provider)) = provider else {
            let cause = provider.and_then(Result::err).map(|error| error.to_string());
            tracing::warn!(provider = route.provider(), cause, "a provider has no key");
            return skip(
                Skip::NoKey,
                StatusCode::BAD_GATEWAY,
                "auth_error",
                "the gateway has no key for the provider",
            );
        };
        let masker = &self.gateway.instance.settings().masker;
        let outbound = in_proportion_to(self.request.bytes, || {
            let mut outbound = Outbound::new(&self.request, route, provider)?;
            outbound.transform(self.call, position, masker)?;
            outbound.adapt(provider)?;
            if !outbound.is_count && (outbound.api == Api::Messages || self.reservation.is_some()) {
                outbound.limit_output(route);
            }
            outbound.request((provider, route), self.terms.beta.as_ref()).map(|request| (outbound, request))
        });
        let (mut outbound, request) = match outbound {
            Ok(prepared) => prepared,
            Err(cause) => {
                return skip(Skip::Untranslatable, StatusCode::BAD_REQUEST, "untranslatable", &cause.0);
            }
        };
        let input = self.input_by_size(route, &outbound);
        if let Some(reservation) = &mut self.reservation {
            let most = route
                .greatest_cost(input, outbound.limit_output(route).saturating_mul(self.request.completions));
            let amount =
                most.unwrap_or_default().plus(reservation.charge(self.call.course.cost(&self.attempts)));
            if !reservation.hold(self.gateway.instance.kernel(), route.name(), amount).await? {
                let cause = format!("the call could cost ${amount}, which this token's budget cannot cover");
                return skip(Skip::Budget, StatusCode::PAYMENT_REQUIRED, "budget_exhausted", &cause);
            }
        }
        Ok(Ok((provider, outbound, request)))
    }

    /// Gives whether the failure counts for this caller alone.
    fn note_failure(
        &mut self,
        route: &Route,
        failure: &Failure,
        provider: &Provider,
        is_callers_doing: bool,
    ) -> bool {
        use FailureReason::*;

        let (health, caps, reason) =
            (&self.gateway.health, &self.routes.routing.catalog().caps, failure.reason);
        let suspect = failure.may_be_provoked.then_some(&*self.caller.id);
        let is_shared = reason.counts_against_provider()
            && !(is_callers_doing || self.request.is_count)
            && health.failed(route, caps, reason, suspect);
        if let Some(wait) = failure.wait.filter(|_| is_shared && matches!(reason, RateLimit | ServerError)) {
            let wait = wait.min(milliseconds(caps.breaker_ms));
            health.pause(route, wait);
            self.retry_within(wait);
        }
        let masker = &self.gateway.instance.settings().masker;
        // A provider's own words can quote the prompt.
        let cause =
            (reason == NetworkError || failure.is_unsent).then(|| failure.for_operator(provider, masker));
        tracing::warn!(record = self.call.record().seq().0, route = route.name(), %reason, cause, "an attempt failed");
        let refusal =
            Refusal::of_failure(reason, format!("{}: {}", route.name(), failure.scrubbed(provider, masker)));
        self.setback = Some(Setback { refusal, is_failure: true });
        !is_shared
    }

    fn retry_within(&mut self, wait: Duration) {
        self.soonest_retry = Some(self.soonest_retry.map_or(wait, |soonest| soonest.min(wait)));
    }
}
