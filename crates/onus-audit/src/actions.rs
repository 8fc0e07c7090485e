//! Following each action from its verdict, through its review, to its release and its result.
//!
//! A review goes through the steps of [`Review`], as it did in the kernel. Any that it refuses here is a violation.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use onus_json::{Digest, Node, deserialize};
use onus_records::{
    AdminAction, Attribution, Executed, Gate, Link, Matter, Objection, ProposedAction, RecordType, Review,
    ReviewState, Roster, SignedOpinion, Subject, ToolResult,
};
use onus_rules::{Disposition, Policy, ReviewTerms, Share, Totals};
use onus_verify::Keys;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    ActionCounts, Breach, Failure, Obstacle, ReviewerUse, difference::same_payload, failure::parsed,
    totals::Accounts,
};

/// What a verdict that replayed leaves for later records to follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposed {
    matter: Matter,
    decision: Disposition,
    /// Where it opens a review.
    terms: Option<ReviewTerms>,
    shares: Vec<(Digest, Share)>,
    totals: Totals,
}

/// A record's place and time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Dated {
    pub(crate) link: Link,
    pub(crate) at: Timestamp,
}

/// What is not skipped is carried to the next audit, in its head.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Actions {
    #[serde(skip)]
    pinned: Option<Keys>,
    /// The first record that any of these audits has seen.
    known_from: u64,
    /// The last verdict that an earlier audit could not follow.
    lost_until: Option<u64>,
    /// The time of the latest verdict.
    latest: Timestamp,
    roster: Roster,
    accounts: Accounts,
    /// The newest verdict. Its review is opened, or it is released, before any other is recorded.
    newest: Option<(Dated, Proposed)>,
    /// Those that are open or approved and unused, by their verdict, with the totals that count it.
    reviews: BTreeMap<u64, (Review, Vec<Digest>)>,
    /// Why each review that is over takes no further step.
    #[serde(skip)]
    ended: BTreeMap<u64, Objection>,
    /// The released actions that may still get a result, and whether one is due.
    running: BTreeMap<u64, (Digest, bool)>,
    /// The verdicts that cannot be followed, because something of theirs was purged.
    #[serde(skip)]
    lost: BTreeSet<u64>,
    /// The last of a review's records whose payload is gone, and whether an administrator's is.
    last_gap: u64,
    is_roster_incomplete: bool,
    #[serde(skip)]
    counts: ActionCounts,
    reviewers: Vec<ReviewerUse>,
}

impl Proposed {
    pub(crate) fn new(
        (matter, decision): (Matter, Disposition),
        policy: &Policy,
        proposal: Option<&ProposedAction>,
        (subject, totals): (&Subject, &Totals),
    ) -> Self {
        let shares = proposal.map(|it| policy.shares(&it.with(totals))).unwrap_or_default();
        let terms = proposal.map(|it| policy.terms_for(&it.action)).or(policy.terms_for_answers());
        Self {
            matter,
            decision,
            terms: terms.filter(|_| decision == Disposition::Review && policy.decides_calls()).cloned(),
            shares: shares.into_iter().map(|share| (subject.account(&share), share)).collect(),
            totals: totals.clone(),
        }
    }
}

impl Actions {
    /// Starts an audit whose auditor has `pinned` these reviewers' keys.
    pub(crate) fn pinning(mut self, pinned: Option<Keys>) -> Self {
        for reviewer in &mut self.reviewers {
            (reviewer.opinions, reviewer.pinned) =
                (0, pinned.as_ref().map(|keys| keys.holds(&reviewer.public_key.0)));
        }
        Self { pinned, ..self }
    }

    /// Says that nothing is known of the decisions before `seq`, the last of which was made `at` this time.
    pub(crate) fn begin_at(&mut self, seq: u64, at: Timestamp) {
        (self.known_from, self.accounts.began_at) = (seq, Some(at));
    }

    /// Takes in a verdict, and checks its totals.
    pub(crate) fn verdict(
        &mut self,
        record: Dated,
        proposed: Option<Proposed>,
        is_gone: bool,
    ) -> Result<(), Failure> {
        (self.newest, self.latest) = (None, record.at);
        if is_gone {
            self.lost.insert(record.link.seq.0);
            self.accounts.lose(record.at);
        }
        let Some(proposed) = proposed else { return Ok(()) };
        let checked = self.accounts.check(&proposed.shares, &proposed.totals, record.at);
        if proposed.decision != Disposition::Deny {
            self.accounts.count(&proposed.shares, record.link.seq.0, record.at);
        }
        self.newest = Some((record, proposed));
        checked
    }

    /// Takes in an `admin_action`.
    pub(crate) fn administer(&mut self, seq: u64, payload: Option<&str>) {
        self.is_roster_incomplete |= payload.is_none();
        let Some(action) = payload.and_then(|payload| serde_json::from_str(payload).ok()) else { return };
        if let AdminAction::ReviewerAdd { reviewer, public_key, .. } = &action {
            let (name, pinned) =
                (reviewer.clone(), self.pinned.as_ref().map(|keys| keys.holds(&public_key.0)));
            self.reviewers.push(ReviewerUse {
                name,
                public_key: *public_key,
                enrolled_seq: seq,
                opinions: 0,
                pinned,
            });
        }
        self.roster.apply(&action);
    }

    /// Checks a record that follows a verdict. The report already holds the failure of one that `is_reported`.
    pub(crate) fn step(
        &mut self,
        kind: RecordType,
        record: Dated,
        payload: Option<&str>,
        is_reported: impl Fn(u64) -> bool,
    ) -> Result<(), Failure> {
        if payload.is_none() {
            self.last_gap = record.link.seq.0;
            self.accounts.lose(record.at);
        }
        let payload = parsed(payload)?;
        let Executed { verdict } = deserialize(&Node::root(&payload))?;
        let gone = || {
            Obstacle::Purged.because(format!("an earlier record of the action at {} is gone", verdict.seq))
        };
        if self.lost.contains(&verdict.seq.0) {
            return Err(gone());
        }
        if verdict.seq.0 < self.known_from {
            // The other steps let nothing through.
            let cause = format!("its verdict, record {}, is before the period", verdict.seq);
            return if kind == RecordType::Executed {
                Err(Obstacle::BeforePeriod.because(cause))
            } else {
                Ok(())
            };
        }
        let checked = match kind {
            RecordType::ApprovalRequested => self.open(verdict, &payload),
            RecordType::ApprovalDecided => self.hear(verdict, &payload, record.at),
            RecordType::ApprovalExpired => self.expire(verdict, &payload, record.at),
            RecordType::Executed => self.execute(verdict, &payload, record),
            _ => self.conclude(verdict, &payload),
        };
        match checked {
            Err(Failure::Violated(Breach::Unenrolled, _)) if self.is_roster_incomplete => {}
            Err(Failure::Violated(Breach::Unapproved, _) | Failure::Diverged { .. })
                if self.last_gap > verdict.seq.0 => {}
            Err(Failure::Violated(Breach::Unapproved, _)) if Some(verdict.seq.0) <= self.lost_until => {}
            Err(Failure::Violated(Breach::Unapproved, _)) if is_reported(verdict.seq.0) => return Ok(()),
            checked => return checked,
        }
        self.lost.insert(verdict.seq.0);
        Err(gone())
    }

    /// What the report says. What is left is only what the next audit needs.
    pub(crate) fn conclusion(&mut self) -> (ActionCounts, Vec<ReviewerUse>) {
        self.counts.without_result =
            self.running.iter().filter(|(_, (_, is_due))| *is_due).map(|(seq, _)| *seq).collect();
        self.lost_until = self.lost_until.max(self.lost.last().copied());
        self.accounts.prune(self.latest);
        self.reviews.retain(|_, (review, _)| review.use_by.is_none_or(|use_by| use_by > self.latest));
        (std::mem::take(&mut self.counts), self.reviewers.clone())
    }

    fn open(&mut self, verdict: Link, payload: &Value) -> Result<(), Failure> {
        let newest = self.newest.take_if(|(record, _)| record.link == verdict);
        let Some((record, Proposed { matter, terms: Some(terms), shares, .. })) = newest else {
            return Err(Breach::Unapproved
                .because(format!("record {} is not a REVIEW that awaits its review", verdict.seq)));
        };
        let review = Review::open(verdict, record.at, matter, &terms);
        let requested = review.requested();
        self.reviews
            .insert(verdict.seq.0, (review, shares.into_iter().map(|(account, _)| account).collect()));
        self.counts.reviews += 1;
        same_payload(payload, &requested)
    }

    fn hear(&mut self, verdict: Link, payload: &Value, now: Timestamp) -> Result<(), Failure> {
        let signed: SignedOpinion = deserialize(&Node::root(payload))?;
        let key = signed.public_key;
        if self.pinned.as_ref().is_some_and(|keys| !keys.holds(&key.0)) {
            return Err(Breach::Unpinned.because(format!("the key {key} is not one of the auditor's")));
        }
        let decided = review_of(&mut self.reviews, &self.ended, verdict)?.hear(signed, &self.roster, now)?;
        self.reviewers
            .iter_mut()
            .rfind(|it| it.public_key == key)
            .into_iter()
            .for_each(|it| it.opinions += 1);
        self.settle(verdict, decided.state);
        same_payload(payload, &decided)
    }

    fn expire(&mut self, verdict: Link, payload: &Value, now: Timestamp) -> Result<(), Failure> {
        let expired = review_of(&mut self.reviews, &self.ended, verdict)?.expire(now)?;
        self.settle(verdict, expired.state);
        same_payload(payload, &expired)
    }

    fn settle(&mut self, verdict: Link, state: ReviewState) {
        match state {
            ReviewState::Open => return,
            ReviewState::Approved => return self.counts.approved += 1,
            ReviewState::Rejected => self.counts.rejected += 1,
            ReviewState::Expired => self.counts.expired += 1,
        }
        if let Some((_, accounts)) = self.reviews.remove(&verdict.seq.0) {
            self.accounts.give_back(&accounts, verdict.seq.0);
        }
        self.ended.insert(verdict.seq.0, Objection::NotApproved(state));
    }

    fn execute(&mut self, verdict: Link, payload: &Value, record: Dated) -> Result<(), Failure> {
        let Attribution { caller, .. } = deserialize(&Node::root(payload))?;
        let caller = caller.ok_or(Objection::OtherCaller)?;
        let allowed = self.newest.take_if(|(newest, Proposed { matter, decision, .. })| {
            newest.link == verdict
                && *decision == Disposition::Allow
                && matter.gate.is_some()
                && matter.caller == caller
        });
        let gate = if let Some((_, allowed)) = allowed {
            allowed.matter.gate
        } else {
            let review = review_of(&mut self.reviews, &self.ended, verdict)?;
            review.check_usable(caller, record.at)?;
            self.ended.insert(verdict.seq.0, Objection::Used(record.link.seq));
            self.reviews.remove(&verdict.seq.0).and_then(|(review, _)| review.matter.gate)
        };
        // The gateway hands a call to its client, and never learns what came of it.
        if gate != Some(Gate::Gateway) {
            self.running.insert(verdict.seq.0, (verdict.hash, gate.is_some()));
        }
        self.counts.released += 1;
        same_payload(payload, &Executed { verdict })
    }

    fn conclude(&mut self, verdict: Link, payload: &Value) -> Result<(), Failure> {
        if self.running.remove(&verdict.seq.0).is_none_or(|(hash, _)| hash != verdict.hash) {
            let cause = format!("the action at {} was not released, or already has its result", verdict.seq);
            return Err(Breach::Unapproved.because(cause));
        }
        same_payload(payload, &deserialize::<ToolResult>(&Node::root(payload))?)
    }
}

fn review_of<'r>(
    reviews: &'r mut BTreeMap<u64, (Review, Vec<Digest>)>,
    ended: &BTreeMap<u64, Objection>,
    verdict: Link,
) -> Result<&'r mut Review, Failure> {
    let review = reviews.get_mut(&verdict.seq.0).map(|(review, _)| review).filter(|it| it.verdict == verdict);
    review.ok_or_else(|| match ended.get(&verdict.seq.0) {
        Some(objection) => objection.clone().into(),
        None => Breach::Unapproved.because(format!("the verdict at {} has no review", verdict.seq)),
    })
}
