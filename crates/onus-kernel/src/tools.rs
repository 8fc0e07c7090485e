//! Tool calls: each is let through, held for a review or refused, in one commit.

use std::{fmt, sync::Arc};

use onus_domain::{Basis, ToolCall};
use onus_json::Members;
use onus_ledger::{Entry, LedgerError, Recording, Standing};
use onus_records::{
    Attribution, Executed, Input, Link, Matter, Objection, Principal, RecordType, Review, ReviewId,
    ReviewState, Stake, ToolOutcome, ToolResult, ToolVerdict,
};
use onus_rules::{Disposition, Policy};

use crate::{Case, Kernel, KernelError, case::Prospect, totals::Stakes};

/// What became of a tool call. All that it says is durable.
#[derive(Debug)]
#[must_use = "only a released call may be let through"]
#[expect(clippy::large_enum_variant, reason = "one is made for a commit, and is taken apart at once")]
pub enum Gated {
    /// Let it through, once.
    Released(Release),
    /// It waits for this review.
    Held(Review),
    /// It may not go ahead.
    Refused(Refusal),
}

/// Proof that a call's `executed` record is durable. A crash from here on loses the call, and never repeats it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Release {
    /// The decision on it.
    pub verdict: Link,
    /// The review that approved it, if it needed one.
    pub review: Option<ReviewId>,
    caller: Principal,
}

/// Why a call may not go ahead. It displays as the reason to give the model.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The decision on it.
    pub verdict: Link,
    /// Its review, if it had one.
    pub review: Option<ReviewId>,
    reason: String,
}

/// A call on its way into a commit.
struct Waiting {
    policy: Arc<Policy>,
    input: Arc<Input>,
    verdict: ToolVerdict,
    entry: Entry,
    stakes: Stakes,
    prospect: Prospect,
}

impl Kernel {
    /// Decides a tool call. It is queued at once, so that the calls of one reply share a commit.
    ///
    /// If `caller` made exactly this call before, under this policy, and its review is approved and unused, the call
    /// is released on that approval and is not decided again.
    pub fn gate(
        &self,
        caller: Principal,
        basis: &Basis,
        call: ToolCall,
    ) -> impl Future<Output = Result<Gated, KernelError>> + Send + use<> {
        let pending =
            self.wait_at_gate(caller, basis, &call).map(|it| self.recorder.record(|books| it.pass(books)));
        async { Ok(pending?.await?) }
    }

    /// Records what came of a call that was let through.
    pub async fn conclude_tool(&self, release: Release, outcome: ToolOutcome) -> Result<(), KernelError> {
        let result =
            ToolResult { verdict: release.verdict, outcome }.and_all(Attribution::to(release.caller));
        self.recorder.submit(Entry::new(RecordType::ExecutionResult, &result)?).await?;
        Ok(())
    }

    fn wait_at_gate(
        &self,
        caller: Principal,
        basis: &Basis,
        call: &ToolCall,
    ) -> Result<Waiting, KernelError> {
        let (policy, input) = (basis.shared_policy(), basis.policy_input());
        let (question, in_full) = basis.tool_question(call, &self.masker)?;
        let verdict = ToolVerdict::decide(&policy, call.gate, question);
        let request = &verdict.request;
        let prospect = Prospect {
            matter: Matter::of_tool(caller, &verdict),
            terms: policy.terms_for(&request.proposal.action).clone(),
            fingerprint: in_full.fingerprint(caller, &verdict),
            arguments: in_full.shown,
        };
        let stakes = Stakes(Stake::all(&policy, Some(&request.proposal), &request.subject));
        Ok(Waiting { entry: entry(caller, &verdict, &input)?, policy, input, verdict, stakes, prospect })
    }
}

impl Waiting {
    fn pass(self, books: &mut Recording<'_, '_, '_>) -> Result<Gated, LedgerError> {
        let Self { policy, input, mut verdict, entry: mut drafted, stakes, prospect } = self;
        let caller = prospect.matter.caller;
        if let Some(mut case) =
            prospect.fingerprint.map(|it| Case::unused(books, it, caller)).transpose()?.flatten()
        {
            return case.execute(books).map(|()| Gated::Released(Release::of(&case.review)));
        }
        if !stakes.is_empty() {
            verdict.request.totals = stakes.totals(books)?;
            verdict = ToolVerdict::decide(&policy, verdict.gate, verdict.request);
            drafted = entry(caller, &verdict, &input)?;
        }
        let (record, result) = (books.append(&drafted)?.link(), verdict.result);
        if result.decision == Disposition::Deny {
            let reason =
                verdict.request.unreadable.map_or_else(|| result.explanation(), |it| it.into_inner());
            return Ok(Gated::Refused(Refusal { verdict: record, review: None, reason }));
        }
        if result.decision == Disposition::Review {
            return prospect.open(books, record, result.explanation(), stakes).map(Gated::Held);
        }
        stakes.count(books, record.seq)?;
        let executed = Executed { verdict: record }.and_all(Attribution::to(caller));
        books.append(&Entry::new(RecordType::Executed, &executed)?.standing(Standing::Enforcing))?;
        Ok(Gated::Released(Release { verdict: record, review: None, caller }))
    }
}

fn entry(caller: Principal, verdict: &ToolVerdict, policy: &Arc<Input>) -> Result<Entry, LedgerError> {
    let entry = Entry::verdict(&verdict.and_all(Attribution::to(caller)), vec![Arc::clone(policy)])?;
    Ok(entry.standing(Standing::Enforcing))
}

impl Release {
    pub(crate) fn of(review: &Review) -> Self {
        Self { verdict: review.verdict, review: Some(review.id.clone()), caller: review.matter.caller }
    }
}

impl Refusal {
    pub(crate) fn of_review(review: &Review, objection: &Objection) -> Self {
        let reason = match (review.state, review.opinions.last()) {
            (ReviewState::Rejected, Some(last)) => {
                format!("a reviewer rejected it: {}", last.signed.opinion.reason)
            }
            (ReviewState::Expired, _) => "its review expired before it was approved".to_owned(),
            _ => objection.to_string(),
        };
        Self { verdict: review.verdict, review: Some(review.id.clone()), reason }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}
