//! Finding reviews, settling them, and using their approvals. Each change reads the review inside its own commit, so
//! of two processes that race, one sees what the other did.

use onus_json::Fault;
use onus_ledger::{LedgerError, Recording, Shelf, Snapshot};
use onus_records::{
    AdminAction, Objection, Principal, RecordType, Review, ReviewId, ReviewState, Roster, SignedOpinion,
    ToolOutcome, ToolResult,
};

use crate::{
    Administration, Case, Gated, Kernel, KernelError, Refusal, Release,
    case::{APPROVED, CASES, OPEN, QUEUES, dequeue, overdue},
};

const ROSTER: Shelf<Roster> = Shelf::new("reviewers");
const MAX_REASON_BYTES: usize = 4096;
/// One commit expires this many reviews, so that decisions wait little for it.
const EXPIRED_AT_ONCE: u32 = 200;

/// Every reviewer who was ever enrolled.
pub fn roster(ledger: &dyn Snapshot) -> Result<Roster, LedgerError> {
    Ok(ROSTER.get(ledger, "")?.unwrap_or_default())
}

impl Administration<'_, '_, '_, '_> {
    /// Records an `action` that concerns a reviewer, and changes the roster as an audit will.
    pub fn record_for_reviewer(&mut self, action: &AdminAction) -> Result<Roster, LedgerError> {
        let mut roster = roster(self.view())?;
        roster.apply(action);
        ROSTER.put(self, "", &roster)?;
        self.record(action).map(|_| roster)
    }
}

impl Kernel {
    /// The review `id`, with every commit that has ended. One that is overdue is expired first.
    pub async fn case(&self, id: &ReviewId) -> Result<Case, KernelError> {
        let case =
            CASES.latest(&self.recorder, &id.0).await?.ok_or_else(|| KernelError::NoReview(id.clone()))?;
        if case.review.state == ReviewState::Open && self.recorder.now() >= case.review.expires_at {
            return self.with_case(id, |_, case| Ok(Ok(case))).await;
        }
        Ok(case)
    }

    /// The first `limit` open reviews that are `wanted`, from the one that expires soonest.
    pub fn open_cases(
        &self,
        limit: usize,
        wanted: impl Fn(&Review) -> bool,
    ) -> Result<Vec<Case>, LedgerError> {
        let (ledger, now) = (self.recorder.snapshot()?, self.recorder.now());
        let queue = QUEUES.list(&*ledger, OPEN)?;
        let cases = queue.iter().filter_map(|(_, (id, _))| CASES.get(&*ledger, &id.0).transpose());
        let is_listed = |review: &Review| now < review.expires_at && wanted(review);
        cases.filter(|case| case.as_ref().map_or(true, |it| is_listed(&it.review))).take(limit).collect()
    }

    /// How many reviews are open, or overdue and not yet expired. It reads none of them.
    pub fn count_open(&self) -> Result<usize, LedgerError> {
        Ok(QUEUES.list(&*self.recorder.snapshot()?, OPEN)?.len())
    }

    /// Records a reviewer's opinion, which `caller` brought. Its signature is all that makes it theirs.
    pub async fn hear(
        &self,
        caller: Principal,
        id: &ReviewId,
        signed: SignedOpinion,
    ) -> Result<Review, KernelError> {
        let reason = &signed.opinion.reason;
        if reason.trim().is_empty() || reason.len() > MAX_REASON_BYTES {
            return Err(KernelError::UnusableReason(Fault::new(format!(
                "give one, of at most {MAX_REASON_BYTES} bytes"
            ))));
        }
        let reason = reason.as_str().into();
        self.masker.refuse_if_masked(&onus_json::Node::root(&reason)).map_err(KernelError::UnusableReason)?;
        let heard = self.with_case(id, move |books, mut case| {
            Ok(match case.review.hear(signed, &roster(books.view())?, books.record_time()) {
                Ok(step) => case
                    .record(books, RecordType::ApprovalDecided, &step, Some(caller))
                    .map(|()| Ok(case.review))?,
                Err(objection) => Err(objection.into()),
            })
        });
        heard.await
    }

    /// Uses the approval of a review that `caller` opened, once. One that is still open stays held.
    pub async fn redeem(&self, caller: Principal, id: &ReviewId) -> Result<Gated, KernelError> {
        let redeemed = self.with_case(id, move |books, mut case| {
            Ok(Ok(match case.review.check_usable(caller, books.record_time()) {
                Ok(()) => case.execute(books).map(|()| Gated::Released(Release::of(&case.review)))?,
                Err(Objection::OtherCaller) => return Ok(Err(KernelError::NoReview(case.review.id))),
                Err(Objection::NotApproved(ReviewState::Open)) => Gated::Held(case.review),
                Err(objection) => Gated::Refused(Refusal::of_review(&case.review, &objection)),
            }))
        });
        redeemed.await
    }

    /// Records what `caller` says came of an approved action that it carried out itself.
    pub async fn report(
        &self,
        caller: Principal,
        id: &ReviewId,
        outcome: ToolOutcome,
    ) -> Result<Review, KernelError> {
        let reported = self.with_case(id, move |books, mut case| {
            let Review { verdict, matter, executed, .. } = &case.review;
            if matter.caller != caller {
                return Ok(Err(KernelError::NoReview(case.review.id)));
            }
            if executed.is_none() || matter.gate.is_some() || case.is_concluded {
                return Ok(Err(KernelError::NoResultDue));
            }
            case.append(
                books,
                RecordType::ExecutionResult,
                &ToolResult { verdict: *verdict, outcome },
                Some(caller),
            )?;
            case.is_concluded = true;
            case.keep(books).map(|()| Ok(case.review))
        });
        reported.await
    }

    /// Expires every review that is overdue, and forgets the approvals that can no longer be used.
    pub fn expire_reviews(&self) -> Result<(), LedgerError> {
        for queue in [OPEN, APPROVED] {
            loop {
                let due = overdue(&*self.recorder.snapshot()?, queue, self.recorder.now(), EXPIRED_AT_ONCE)?;
                if due.is_empty() {
                    break;
                }
                let expire = |books: &mut Recording<'_, '_, '_>, (key, id): &(String, ReviewId)| {
                    // The review is gone if its verdict was purged, and still open if the clock has gone back.
                    let is_open =
                        Case::current(books, id)?.is_some_and(|it| it.review.state == ReviewState::Open);
                    if is_open { Ok(()) } else { dequeue(books, key) }
                };
                self.recorder.record(move |books| due.iter().try_for_each(|it| expire(books, it))).wait()?;
            }
        }
        Ok(())
    }

    /// An error of `work` does not undo the expiry that came before it.
    async fn with_case<T: Send + 'static>(
        &self,
        id: &ReviewId,
        work: impl FnOnce(&mut Recording<'_, '_, '_>, Case) -> Result<Result<T, KernelError>, LedgerError>
        + Send
        + 'static,
    ) -> Result<T, KernelError> {
        let id = id.clone();
        let done = self.recorder.record(move |books| match Case::current(books, &id)? {
            Some(case) => work(books, case),
            None => Ok(Err(KernelError::NoReview(id))),
        });
        done.await?
    }
}
