//! A review as the ledger keeps it, and the steps that it takes inside a commit.

use jiff::Timestamp;
use onus_json::{Digest, Members};
use onus_ledger::{Books, Entry, LedgerError, Recording, Shelf, Snapshot, Standing};
use onus_records::{
    Attribution, Executed, Link, Matter, Principal, RecordType, Review, ReviewId, ReviewState, Seq,
};
use onus_rules::ReviewTerms;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::totals::{Places, Stakes};

/// By id. Each is purged with its verdict.
pub(crate) const CASES: Shelf<Case> = Shelf::new("reviews");
/// By [`OPEN`] or [`APPROVED`], and then by the time at which the review has to leave that queue.
pub(crate) const QUEUES: Shelf<(ReviewId, Option<Digest>)> = Shelf::new("review queues");
pub(crate) const OPEN: &str = "open/";
pub(crate) const APPROVED: &str = "approved/";
/// The approvals that wait for their call to be made again, by its fingerprint.
const UNUSED: Shelf<ReviewId> = Shelf::new("unused approvals");

/// A review, with what only the instance knows of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// The review.
    pub review: Review,
    /// Why the policy asks for it, in a few words.
    pub why: String,
    /// While it is open: a tool call's arguments with the addresses and account numbers that its record masks.
    pub arguments: Option<Value>,
    /// Whether the result of its action is recorded, where the caller reports that.
    pub is_concluded: bool,
    /// Stands for exactly one caller's call under one policy, until the approval is used or cannot be.
    fingerprint: Option<Digest>,
    stakes: Stakes,
    held: Places,
}

/// What opens a review, if the decision is REVIEW.
#[derive(Debug)]
pub(crate) struct Prospect {
    pub(crate) matter: Matter,
    pub(crate) terms: ReviewTerms,
    pub(crate) arguments: Option<Value>,
    pub(crate) fingerprint: Option<Digest>,
}

impl Prospect {
    pub(crate) fn open(
        self,
        books: &mut Recording<'_, '_, '_>,
        verdict: Link,
        why: String,
        stakes: Stakes,
    ) -> Result<Review, LedgerError> {
        let Self { matter, terms, arguments, fingerprint } = self;
        let review = Review::open(verdict, books.record_time(), matter, &terms);
        let held = stakes.held(&terms).count(books, verdict.seq)?;
        let case = Case { review, why, arguments, is_concluded: false, fingerprint, stakes, held };
        case.append(
            books,
            RecordType::ApprovalRequested,
            &case.review.requested(),
            Some(case.review.matter.caller),
        )?;
        QUEUES.put(books, &case.key(OPEN, case.review.expires_at), &(case.review.id.clone(), None))?;
        case.keep(books)?;
        Ok(case.review)
    }
}

impl Case {
    /// The approved review of the call with this `fingerprint`, if `caller` can still use it.
    pub(crate) fn unused(
        books: &Books<'_, '_>,
        fingerprint: Digest,
        caller: Principal,
    ) -> Result<Option<Self>, LedgerError> {
        for (_, id) in UNUSED.list(books.view(), &fingerprint.to_string())? {
            let case = CASES.get(books.view(), &id.0)?;
            if let Some(case) = case.filter(|it| it.review.check_usable(caller, books.record_time()).is_ok())
            {
                return Ok(Some(case));
            }
        }
        Ok(None)
    }

    /// The review `id`, expired first if that is due.
    pub(crate) fn current(
        books: &mut Recording<'_, '_, '_>,
        id: &ReviewId,
    ) -> Result<Option<Self>, LedgerError> {
        let Some(mut case) = CASES.get(books.view(), &id.0)? else { return Ok(None) };
        if let Ok(expired) = case.review.expire(books.record_time()) {
            case.record(books, RecordType::ApprovalExpired, &expired, None)?;
        }
        Ok(Some(case))
    }

    /// Records a step that an open review has taken, and does what follows if that settled it.
    pub(crate) fn record(
        &mut self,
        books: &mut Recording<'_, '_, '_>,
        kind: RecordType,
        step: &impl Serialize,
        caller: Option<Principal>,
    ) -> Result<(), LedgerError> {
        self.append(books, kind, step, caller)?;
        if self.review.state == ReviewState::Open {
            return self.keep(books);
        }
        QUEUES.remove(books, &self.key(OPEN, self.review.expires_at))?;
        let id = &self.review.id;
        match (self.review.use_by, self.fingerprint.take()) {
            (None, _) => self.held.give_back(books, self.review.verdict.seq)?,
            (Some(use_by), Some(fingerprint)) => {
                UNUSED.put(books, &unused_key(fingerprint, id), id)?;
                QUEUES.put(books, &self.key(APPROVED, use_by), &(id.clone(), Some(fingerprint)))?;
            }
            (Some(_), None) => {}
        }
        self.arguments = None;
        self.keep(books)
    }

    /// Uses an approval that has been found usable. Its amounts count from now.
    pub(crate) fn execute(&mut self, books: &mut Recording<'_, '_, '_>) -> Result<(), LedgerError> {
        let Review { verdict, matter: Matter { caller, .. }, use_by, .. } = self.review;
        let executed = self.append(books, RecordType::Executed, &Executed { verdict }, Some(caller))?;
        self.review.executed = Some(executed);
        self.held.give_back(books, verdict.seq)?;
        self.stakes.count(books, executed)?;
        use_by.iter().try_for_each(|use_by| dequeue(books, &self.key(APPROVED, *use_by)))?;
        self.keep(books)
    }

    pub(crate) fn append(
        &self,
        books: &mut Recording<'_, '_, '_>,
        kind: RecordType,
        payload: &impl Serialize,
        caller: Option<Principal>,
    ) -> Result<Seq, LedgerError> {
        let standing =
            if self.review.matter.gate.is_some() { Standing::Enforcing } else { Standing::Advisory };
        let entry = Entry::new(kind, &payload.and_all(Attribution { caller, ..Attribution::default() }))?;
        Ok(books.append(&entry.standing(standing))?.seq())
    }

    pub(crate) fn keep(&self, books: &Books<'_, '_>) -> Result<(), LedgerError> {
        CASES.put_with(books, self.review.verdict.seq, &self.review.id.0, self)
    }

    fn key(&self, queue: &str, until: Timestamp) -> String {
        format!("{queue}{until:.3}/{}", self.review.id)
    }
}

/// The keys in a `queue` whose time has come, with their reviews: at most `limit`.
pub(crate) fn overdue(
    ledger: &dyn Snapshot,
    queue: &str,
    now: Timestamp,
    limit: u32,
) -> Result<Vec<(String, ReviewId)>, LedgerError> {
    let (first, now) = (QUEUES.first(ledger, queue, limit)?, format!("{queue}{now:.3}"));
    Ok(first.into_iter().take_while(|(key, _)| *key < now).map(|(key, (id, _))| (key, id)).collect())
}

/// Takes a review out of its queue, and with it any way to find it by its call.
pub(crate) fn dequeue(books: &Books<'_, '_>, key: &str) -> Result<(), LedgerError> {
    if let Some((id, Some(fingerprint))) = QUEUES.get(books.view(), key)? {
        UNUSED.remove(books, &unused_key(fingerprint, &id))?;
    }
    QUEUES.remove(books, key)
}

fn unused_key(fingerprint: Digest, id: &ReviewId) -> String {
    format!("{fingerprint}/{id}")
}
