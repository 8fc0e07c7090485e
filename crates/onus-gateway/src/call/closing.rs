//! The end of a call: the guard, the tool calls, the outcome's record, and only then the rest of the reply.

use std::sync::Arc;

use http::{HeaderValue, Response, StatusCode};
use onus_kernel::{Guarding, KernelError};
use onus_ledger::Books;
use onus_records::{CallOutcome, Guard, GuardResult, Stop};

use super::{Run, rulings::Rulings};
use crate::{
    Refusal,
    head::{EVENTS, JSON, response},
};

impl Run<'_> {
    pub(super) async fn close(mut self, stop: Stop) {
        let rest = self.record(stop).await.unwrap_or_else(|error| self.client.refused(&error.into()));
        self.client.finish(rest);
    }

    /// Records the outcome, and gives the rest of the reply that it names.
    async fn record(&mut self, stop: Stop) -> Result<Response<Vec<u8>>, KernelError> {
        let guards = if stop == Stop::Served { self.guard().await? } else { Vec::new() };
        let is_withheld = guards.iter().any(GuardResult::withholds);
        let mut rulings = self.gate(stop, is_withheld).await;
        let owed = self.owed(&rulings);
        let tool_verdicts = std::mem::take(&mut rulings.verdicts);
        let has_left = stop == Stop::ClientLeft || rulings.has_client_left;
        let rest = self.rest(stop, &guards, rulings);
        let reply_sha256 = (!has_left).then(|| self.client.digest_with(rest.body()));
        let made = self.made.take().filter(|_| !is_withheld);
        let (held, account) = (std::mem::take(&mut self.terms.held), self.caller.id.clone());
        let outcome =
            CallOutcome { attempts: std::mem::take(&mut self.attempts), guards, reply_sha256, tool_verdicts };
        let keep = move |books: &Books<'_, '_>, outcome| {
            owed.map_or(Ok(()), |owed| owed.keep(books, outcome))?;
            made.map_or(Ok(()), |(provider, made)| held.add(books, outcome, (&account, &provider), &made))
        };
        self.gateway.instance.kernel().close_call(self.call, outcome, self.reservation.take(), keep).await?;
        Ok(rest)
    }

    async fn guard(&mut self) -> Result<Vec<GuardResult>, KernelError> {
        let guards = std::mem::take(&mut self.terms.guards);
        let unchecked: Vec<_> = guards.iter().cloned().map(GuardResult::unchecked).collect();
        let Some(text) = guards.first().and_then(|_| self.served.as_ref()?.0.prose()) else {
            guards.first().inspect(|_| tracing::warn!("a guard could not check a reply that is not text"));
            return Ok(unchecked);
        };
        let (instance, caller) = (Arc::clone(&self.gateway.instance), self.caller.clone());
        let turn = self.request.last_user_turn();
        let checked = tokio::task::spawn_blocking(move || {
            let failed = |error: &dyn std::error::Error| {
                tracing::error!(
                    cause = *instance.settings().masker.text(&error.to_string()),
                    "a guard could not check"
                );
            };
            let at_work = |guard: Guard| {
                let domain = instance.hosted(&guard.domain).inspect_err(|error| failed(error)).ok();
                let name = domain.as_ref().and_then(|it| it.stored_name());
                Guarding { is_callers: name.is_some_and(|name| caller.domains.has(name)), guard, domain }
            };
            let guards: Vec<_> = guards.into_iter().map(at_work).collect();
            instance.kernel().guard_answer(caller.principal, &guards, text, turn, |error| failed(error))
        });
        checked
            .await
            .inspect_err(|error| tracing::error!(%error, "a guard could not check"))
            .unwrap_or(Ok(unchecked))
    }

    fn rest(&mut self, stop: Stop, guards: &[GuardResult], mut rulings: Rulings) -> Response<Vec<u8>> {
        let (reply, dropped) = self.served.take().unzip();
        let tools = self.terms.tools.as_ref().map(|_| rulings.summary());
        let x_router = self.x_router(stop, guards, &dropped.unwrap_or_default(), tools);
        let tool_headers = rulings.headers();
        let refusal =
            guards.iter().find(|result| result.withholds()).map(withheld).or(rulings.failure.take());
        let mut rest = match (reply, refusal) {
            (Some(reply), None) => response(
                if self.request.stream { EVENTS } else { JSON },
                reply.close(&x_router, rulings.delivery()),
            ),
            (_, Some(refusal)) => self.client.refused(&refusal.traced(x_router)),
            (None, None) => {
                let refusal = self.refusal(stop).traced(x_router);
                self.client.refused(&refusal)
            }
        };
        rest.headers_mut().extend(tool_headers);
        let enforced = guards.iter().filter(|result| result.guard.is_enforced());
        let severest = enforced.filter_map(|result| result.decision).max();
        if let Some(decision) = severest.and_then(|it| HeaderValue::try_from(it.to_string()).ok()) {
            rest.headers_mut().insert("x-onus-guard", decision);
        }
        rest
    }

    fn refusal(&mut self, stop: Stop) -> Refusal {
        match (stop, self.setback.take()) {
            (Stop::Deadline, _) => {
                Refusal::new(StatusCode::GATEWAY_TIMEOUT, "timeout", "the call ran out of time")
            }
            (_, Some(setback)) => setback.refusal.retry_after(self.soonest_retry),
            (_, None) => {
                let rejected = self.call.trace.rejected.iter();
                let reasons =
                    rejected.map(|it| format!("; {}/{}: {}", it.provider, it.model_family, it.reason));
                let message = format!("no route is eligible{}", reasons.collect::<String>());
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "no_candidates", message)
            }
        }
    }
}

fn withheld(result: &GuardResult) -> Refusal {
    let domain = &result.guard.domain;
    match result.package_id.zip(result.decision) {
        Some((package, decision)) => {
            let message = format!(
                "the answer was withheld: the domain {domain:?} gives it {decision}, and only ALLOW is delivered; \
                 its evidence package is {package}"
            );
            Refusal::new(StatusCode::FORBIDDEN, "answer_withheld", message)
        }
        None => {
            let message = format!("the answer could not be checked against the domain {domain:?}");
            Refusal::new(StatusCode::FORBIDDEN, "answer_unchecked", message)
        }
    }
}
