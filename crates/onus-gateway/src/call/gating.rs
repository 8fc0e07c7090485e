//! Having the kernel decide a reply's tool calls, and waiting for their reviews.

use std::{error::Error, sync::Arc, time::Duration};

use http::StatusCode;
use onus_kernel::{Gated, KernelError, ToolCall};
use onus_records::{Gate, ReviewId, Stop};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Run, in_proportion_to,
    rulings::{Ruling, Rulings},
};
use crate::{Api, Refusal, owed::Owed, reply::Proposal, tool_policy::ToolPolicy};

/// Well within the time after which proxies close a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

impl Run<'_> {
    /// Decides every call that a provider made. Those of a withheld reply are never proposed.
    pub(super) async fn gate(&mut self, stop: Stop, is_withheld: bool) -> Rulings {
        let mut rulings = Rulings::default();
        let Some(policy) = self.terms.tools.clone() else { return rulings };
        let served = self.served.as_mut().filter(|_| !is_withheld);
        let mut calls = served.map(|(reply, _)| reply.take_proposals()).unwrap_or_default();
        // An approval or a share of a total must not be spent on a call that nobody will run.
        if stop != Stop::Served || self.client.has_left() {
            calls = calls.into_iter().map(Proposal::abandoned).collect();
        }
        let decided = self.decide(&policy, calls, &mut rulings).await;
        let settled = async {
            decided?;
            self.wait(policy.review_wait, &mut rulings).await
        };
        if let Err(refusal) = settled.await {
            rulings.fail(refusal);
        }
        rulings
    }

    /// What the provider will want before it goes on from the reply.
    pub(super) fn owed(&self, rulings: &Rulings) -> Option<Owed> {
        let (reply, _) = self.served.as_ref().filter(|_| self.request.api == Api::Responses)?;
        let stored = rulings.calls.iter().filter(|it| it.call.awaits_output());
        let outputs = stored.filter_map(|it| Some((it.call.id.clone(), it.notice()?)));
        Owed::new(&self.caller.id, reply.id(), outputs.collect())
    }

    async fn decide(
        &mut self,
        policy: &ToolPolicy,
        served: Vec<Proposal>,
        rulings: &mut Rulings,
    ) -> Result<(), Refusal> {
        let abandoned = self.abandoned.len();
        let calls: Vec<_> = self.abandoned.drain(..).chain(served).collect();
        if calls.is_empty() {
            return Ok(());
        }
        let instance = &self.gateway.instance;
        let unchecked = |error: &dyn Error| {
            let cause = instance.settings().masker.text(&error.to_string());
            tracing::error!(cause = *cause, "tool calls could not be checked");
            let message =
                format!("the reply's tool calls could not be checked against the domain {:?}", policy.domain);
            Refusal::new(StatusCode::FORBIDDEN, "tools_unchecked", message)
        };
        let domain = match instance.hosted_if_loaded(&policy.domain).await.map_err(|it| unchecked(&it))? {
            Some(domain) => domain,
            None => {
                let (instance, name) = (Arc::clone(instance), policy.domain.clone());
                let loaded = tokio::task::spawn_blocking(move || instance.hosted(&name)).await;
                loaded.map_err(|it| unchecked(&it))?.map_err(|it| unchecked(&it))?
            }
        };
        let queue = |call: &Proposal| {
            let call = ToolCall {
                name: call.name.clone(),
                arguments: call.arguments(),
                actor: policy.actor.clone(),
                actor_standing: policy.actor_standing,
                gate: Gate::Gateway,
                call: Some(self.call.record().seq()),
            };
            instance.kernel().gate(self.caller.principal, &domain.basis, call)
        };
        let bytes = calls.iter().map(Proposal::bytes).sum();
        let queued: Vec<_> = in_proportion_to(bytes, || calls.iter().map(queue).collect());

        // The calls after one that fails are already queued, so the outcome must name them too.
        let mut decided = Ok(());
        for (index, (call, gated)) in calls.into_iter().zip(queued).enumerate() {
            match gated.await {
                Ok(gated) => {
                    let ruling = Ruling::new(call, gated, &instance.settings().masker);
                    rulings.verdicts.push(ruling.verdict());
                    rulings.calls.extend((index >= abandoned).then_some(ruling));
                }
                Err(error @ KernelError::Ledger(_)) => decided = Err(Refusal::unrecorded(&error)),
                Err(error) => decided = Err(unchecked(&error)),
            }
        }
        decided
    }

    /// No approval is used until the wait is over, so a client that leaves can still use it later.
    async fn wait(&mut self, patience: Duration, rulings: &mut Rulings) -> Result<(), Refusal> {
        if patience.is_zero() {
            return Ok(());
        }
        let until = self.terms.deadline.min(Instant::now() + patience);
        for id in rulings.calls.iter().filter_map(Ruling::awaited) {
            if !self.await_review(id, until).await? {
                rulings.has_client_left = true;
                return Ok(());
            }
        }
        for ruling in &mut rulings.calls {
            if let Gated::Held(review) = &ruling.gated {
                let redeemed = self.gateway.instance.kernel().redeem(self.caller.principal, &review.id).await;
                ruling.gated = redeemed.map_err(|error| Refusal::unrecorded(&error))?;
            }
        }
        Ok(())
    }

    /// Says whether the client is still there.
    async fn await_review(&mut self, id: &ReviewId, until: Instant) -> Result<bool, Refusal> {
        let settled = self.gateway.instance.await_review(id, until.saturating_duration_since(Instant::now()));
        let mut settled = std::pin::pin!(settled);
        loop {
            if let Some((reply, _)) = self.served.as_mut().filter(|_| self.request.stream) {
                // What a guard held back is the first that its client is sent, so it never waits and is never lost.
                let mut frames = reply.take_frames();
                frames.extend(format!(": awaiting review {}\n\n", id.0).bytes());
                _ = timeout_at(until, self.client.send(frames)).await;
            }
            tokio::select! {
                biased;
                () = self.client.left() => return Ok(false),
                review = &mut settled => return review.map(|_| true).map_err(|error| Refusal::unrecorded(&error)),
                () = sleep(KEEP_ALIVE) => {}
            }
        }
    }
}
