//! Following each action from its verdict, through its review, to its release and its result.
//!
//! A review goes through the steps of [`Review`], as it did in the kernel. Any that it refuses here is a violation.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use jiff::Timestamp;
use onus_json::{Digest, Node, deserialize};
use onus_records::{
    AdminAction, Attribution, Executed, Gate, GivenOpinion, Link, Matter, Objection, Position,
    ProposedAction, RecordType, Requested, Review, ReviewState, Roster, Seq, Stake, StepOf, Subject,
    ToolResult,
};
use onus_rules::{Disposition, Policy, ReviewTerms, Totals};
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
    stakes: Vec<Stake>,
    /// The longest that a review can take, to the use of its approval.
    delay: Duration,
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
    pub(crate) known_from: u64,
    /// The last verdict that an earlier audit could not follow.
    lost_until: Option<u64>,
    /// The time of the latest verdict.
    latest: Timestamp,
    roster: Roster,
    accounts: Accounts,
    /// The newest verdict. Its review is opened, or it is released, before any other is recorded.
    newest: Option<(Dated, Proposed)>,
    /// Those that are open or approved and unused, by their verdict, with what each would add to its totals.
    reviews: BTreeMap<u64, (Review, Vec<Stake>)>,
    /// Why each review that is over takes no further step.
    #[serde(skip)]
    ended: BTreeMap<u64, Objection>,
    /// The released actions that may still get a result, and whether one is due.
    running: BTreeMap<u64, (Digest, bool)>,
    /// The verdicts that cannot be followed, because something of theirs was purged.
    #[serde(skip)]
    lost: BTreeSet<u64>,
    /// The last opinion or release whose payload is gone, and whether an administrator's is.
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
        let terms = proposal.map(|it| policy.terms_for(&it.action)).or(policy.terms_for_answers());
        Self {
            matter,
            decision,
            terms: terms.filter(|_| decision == Disposition::Review && policy.decides_calls()).cloned(),
            stakes: Stake::all(policy, proposal, subject),
            delay: 2 * policy.longest_review(),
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
        let checked = self.accounts.check(&proposed.stakes, &proposed.totals, record.at, proposed.delay);
        if proposed.decision == Disposition::Allow {
            self.accounts.count(&proposed.stakes, record.link.seq.0, record.at);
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
            self.bridge(kind, record);
        }
        let payload = parsed(payload)?;
        let StepOf { verdict: Position { seq: Seq(seq) }, .. } = deserialize(&Node::root(&payload))?;
        let verdict = || deserialize(&Node::root(&payload)).map(|Executed { verdict }| verdict);
        // No purge and no cut of a period has any bearing on a signature.
        let opinion =
            (kind == RecordType::ApprovalDecided).then(|| self.signed(verdict()?, &payload)).transpose()?;
        let gone = || Obstacle::Purged.because(format!("an earlier record of the action at {seq} is gone"));
        if self.lost.contains(&seq) {
            return Err(gone());
        }
        if seq < self.known_from {
            // The other steps let nothing through.
            let cause = format!("its verdict, record {seq}, is before the period");
            return if kind == RecordType::Executed {
                Err(Obstacle::BeforePeriod.because(cause))
            } else {
                Ok(())
            };
        }
        let checked = match (kind, opinion) {
            (_, Some(opinion)) => self.hear(verdict()?, opinion, &payload, record.at),
            (RecordType::ApprovalRequested, _) => {
                self.open(Seq(seq)).and_then(|it| same_payload(&payload, &it))
            }
            (RecordType::ApprovalExpired, _) => self.expire(verdict()?, &payload, record.at),
            (RecordType::Executed, _) => self.execute(verdict()?, &payload, record),
            _ => self.conclude(verdict()?, &payload),
        };
        // Nothing that is gone can have made a DENY, or a review that was seen to end, into an approval.
        let may_lack_a_step = match self.reviews.get(&seq) {
            Some(_) => self.last_gap > seq,
            None => Some(seq) <= self.lost_until && !self.ended.contains_key(&seq),
        };
        match checked {
            Err(Failure::Violated(Breach::Unapproved, _) | Failure::Diverged { .. }) if may_lack_a_step => {
                self.lost.insert(seq);
                self.accounts.lose(record.at);
                Err(gone())
            }
            Err(Failure::Violated(Breach::Unapproved, _)) if is_reported(seq) => Ok(()),
            checked => checked,
        }
    }

    /// Stands in for a step whose payload is gone. One that directly follows its verdict had no choice.
    fn bridge(&mut self, kind: RecordType, record: Dated) {
        let newest = self.newest.as_ref().map(|(verdict, it)| (verdict.link, it.decision, it.matter.gate));
        match (kind, newest) {
            (RecordType::ApprovalRequested, Some((verdict, ..))) => _ = self.open(verdict.seq),
            (RecordType::Executed, Some((verdict, Disposition::Allow, gate @ Some(_)))) => {
                self.newest = None;
                self.release(verdict, gate);
            }
            (RecordType::ApprovalDecided | RecordType::Executed, _) => {
                self.last_gap = record.link.seq.0;
                self.accounts.lose(record.at);
            }
            _ => self.accounts.lose(record.at),
        }
    }

    /// The opinion in `payload`, if the key that it names signed it, and the auditor accepts that key.
    fn signed(&self, verdict: Link, payload: &Value) -> Result<GivenOpinion, Failure> {
        let given: GivenOpinion = deserialize(&Node::root(payload))?;
        let key = given.signed.public_key;
        if self.pinned.as_ref().is_some_and(|keys| !keys.holds(&key.0)) {
            return Err(Breach::Unpinned.because(format!("the key {key} is not one of the auditor's")));
        }
        if given.signed.is_of(verdict.hash) { Ok(given) } else { Err(Objection::BadSignature.into()) }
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

    fn open(&mut self, seq: Seq) -> Result<Requested, Failure> {
        let newest = self.newest.take_if(|(record, _)| record.link.seq == seq);
        let Some((record, Proposed { matter, terms: Some(terms), stakes, .. })) = newest else {
            return Err(
                Breach::Unapproved.because(format!("record {seq} is not a REVIEW that awaits its review"))
            );
        };
        let held: Vec<_> = stakes.iter().map(|stake| stake.held(&terms)).collect();
        self.accounts.count(&held, seq.0, record.at);
        let review = Review::open(record.link, record.at, matter, &terms);
        let requested = review.requested();
        self.reviews.insert(seq.0, (review, stakes));
        self.counts.reviews += 1;
        Ok(requested)
    }

    fn hear(
        &mut self,
        verdict: Link,
        given: GivenOpinion,
        payload: &Value,
        now: Timestamp,
    ) -> Result<(), Failure> {
        let GivenOpinion { reviewer, signed } = given;
        let public_key = signed.public_key;
        // Where its enrolment may have been purged, all else is checked as if the key were whose the record says.
        let supposed =
            (self.is_roster_incomplete && self.roster.holder_of(public_key).is_none()).then(|| {
                let mut roster = self.roster.clone();
                roster.apply(&AdminAction::ReviewerAdd { reviewer, public_key, callers: Vec::new() });
                roster
            });
        let roster = supposed.as_ref().unwrap_or(&self.roster);
        let decided = review_of(&mut self.reviews, &self.ended, verdict)?.hear(signed, roster, now)?;
        if let Some(used) = self.reviewers.iter_mut().rfind(|it| it.public_key == public_key) {
            used.opinions += 1;
        }
        self.settle(verdict, decided.state);
        same_payload(payload, &decided)?;
        supposed.map_or(Ok(()), |_| Err(Obstacle::Purged.because("the record that enrolled its key is gone")))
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
        if let Some((_, stakes)) = self.reviews.remove(&verdict.seq.0) {
            self.accounts.give_back(&stakes, verdict.seq.0);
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
            self.reviews.remove(&verdict.seq.0).and_then(|(review, stakes)| {
                self.accounts.give_back(&stakes, verdict.seq.0);
                self.accounts.count(&stakes, record.link.seq.0, record.at);
                review.matter.gate
            })
        };
        self.release(verdict, gate);
        same_payload(payload, &Executed { verdict })
    }

    fn release(&mut self, verdict: Link, gate: Option<Gate>) {
        // The gateway hands a call to its client, and never learns what came of it.
        if gate != Some(Gate::Gateway) {
            self.running.insert(verdict.seq.0, (verdict.hash, gate.is_some()));
        }
        self.counts.released += 1;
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
    reviews: &'r mut BTreeMap<u64, (Review, Vec<Stake>)>,
    ended: &BTreeMap<u64, Objection>,
    verdict: Link,
) -> Result<&'r mut Review, Failure> {
    let review = reviews.get_mut(&verdict.seq.0).map(|(review, _)| review).filter(|it| it.verdict == verdict);
    review.ok_or_else(|| match ended.get(&verdict.seq.0) {
        Some(objection) => objection.clone().into(),
        None => Breach::Unapproved.because(format!("the verdict at {} has no review", verdict.seq)),
    })
}
