//! A review, from its opening to the use of its approval. The kernel and the audit take it through the same steps.

use std::{fmt, str::FromStr, time::Duration};

use jiff::Timestamp;
use onus_json::Digest;
use onus_rules::{ReviewTerms, is_same_name};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    Gate, Link, Position, Principal, ProposedAction, Question, ReviewOutcome, Roster, Seq, SignedOpinion,
    Subject, ToolVerdict,
};

/// `rv_` and the first 16 digits of its verdict's hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct ReviewId(pub String);

/// What is up for review.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Matter {
    /// Who asked.
    #[schema(value_type = String)]
    pub caller: Principal,
    /// None for an answer.
    pub action: Option<String>,
    /// Who would take it.
    pub actor: Option<String>,
    /// The domain's name.
    pub domain: Option<String>,
    /// Where it is held, if it is a tool call.
    pub gate: Option<Gate>,
    /// How many claims its text has.
    pub claims: usize,
}

/// A REVIEW that people can settle.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// What commands and routes call it.
    pub id: ReviewId,
    /// Its verdict's record.
    #[serde(flatten)]
    pub verdict: Link,
    /// What it is about.
    #[serde(flatten)]
    pub matter: Matter,
    /// How far it has come.
    pub state: ReviewState,
    /// The time of its verdict.
    #[schema(value_type = String, format = DateTime)]
    pub opened_at: Timestamp,
    /// From then on nobody can settle it.
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// From then on its approval cannot be used.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub use_by: Option<Timestamp>,
    /// How many different reviewers must approve.
    pub approvals: u8,
    /// Who may, unless any enrolled reviewer may.
    pub reviewers: Option<Vec<String>>,
    /// What reviewers have said, in order.
    pub opinions: Vec<GivenOpinion>,
    /// The `executed` record that used its approval.
    pub executed: Option<Seq>,
}

/// How far a review has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    /// It waits for a reviewer.
    Open,
    /// Enough reviewers approved it.
    Approved,
    /// One rejected it.
    Rejected,
    /// It was not settled in time, which is a refusal.
    Expired,
}

/// An opinion, and whose key signed it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GivenOpinion {
    /// Their name.
    pub reviewer: String,
    /// What they signed.
    #[serde(flatten)]
    pub signed: SignedOpinion,
}

/// The payload of an `approval_decided` or `approval_expired`, with its type's own members.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReviewStep<T> {
    /// Which review.
    pub review: ReviewId,
    /// What it is about.
    pub verdict: Link,
    /// What this step leaves it in.
    pub state: ReviewState,
    /// A [`GivenOpinion`], or nothing.
    #[serde(flatten)]
    pub more: T,
}

/// The payload of an `approval_requested`, which follows from the verdict and its policy alone.
///
/// It needs no hash, since it is written in its verdict's commit, before any other verdict.
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is that of the review")]
pub struct Requested {
    #[serde(flatten)]
    pub step: StepOf,
    pub approvals: u8,
    pub expires_at: Timestamp,
    pub reviewers: Option<Vec<String>>,
}

/// What every record that follows a verdict says.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StepOf {
    /// Which verdict.
    pub verdict: Position,
    /// What a step of a review leaves it in.
    pub state: Option<ReviewState>,
}

/// A verdict on claims or on a tool call, read as far as its review needs.
#[derive(Debug, Deserialize)]
pub struct HeldVerdict<R = IgnoredAny, Q = HeldRequest> {
    /// Where a tool call waits.
    pub gate: Option<Gate>,
    /// What was asked.
    pub request: Q,
    /// What was decided.
    pub result: R,
}

/// What a reviewer is shown of a [`Question`] or of a [`ToolQuestion`](crate::ToolQuestion).
#[derive(Debug, Deserialize)]
#[expect(missing_docs, reason = "each is that of the request")]
pub struct HeldRequest {
    pub action: Option<String>,
    pub actor: Option<String>,
    pub facts_input: Option<Value>,
    pub domain_name: Option<String>,
    pub question: Option<String>,
    pub text: Option<String>,
}

/// Why a review cannot take a step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Objection {
    #[error("the review is already {0}")]
    Settled(ReviewState),
    #[error("the review expired at {0}")]
    Late(Timestamp),
    #[error("the review does not expire until {0}")]
    Early(Timestamp),
    #[error("no reviewer is enrolled with this key")]
    UnknownKey,
    #[error("the signature is not this key's, over this verdict and this opinion")]
    BadSignature,
    #[error("the policy does not list {0:?} as a reviewer of this")]
    NotListed(String),
    #[error("{0:?} asked for this, as its caller or its actor, and nobody approves their own request")]
    OwnRequest(String),
    #[error("{0:?} has already approved this; it needs another reviewer")]
    Repeated(String),
    #[error("there is no claim {0}, or it is labelled twice; claims count from 0")]
    NoClaim(usize),
    #[error("the review is {0}, not approved")]
    NotApproved(ReviewState),
    #[error("the approval was already used, by record {0}")]
    Used(Seq),
    #[error("the approval was not used by {0}")]
    Lapsed(Timestamp),
    #[error("the approval is for another caller")]
    OtherCaller,
}

impl Matter {
    /// That of a verdict on a tool call.
    pub fn of_tool<R>(caller: Principal, ToolVerdict { gate, request, .. }: &ToolVerdict<R>) -> Self {
        Self { gate: Some(*gate), ..Self::new(caller, Some(&request.proposal), &request.subject, 0) }
    }

    /// That of a verdict on so many `claims`.
    pub fn of_claims(caller: Principal, question: &Question, claims: usize) -> Self {
        Self::new(caller, question.proposal.as_ref(), &question.subject, claims)
    }

    fn new(caller: Principal, proposal: Option<&ProposedAction>, subject: &Subject, claims: usize) -> Self {
        Self {
            caller,
            action: proposal.map(|it| it.action.to_string()),
            actor: proposal.and_then(|it| it.actor.as_deref().cloned()),
            domain: subject.domain_name.as_deref().cloned(),
            gate: None,
            claims,
        }
    }
}

impl Review {
    /// The review of a `verdict` that was dated `at`.
    pub fn open(verdict: Link, at: Timestamp, matter: Matter, terms: &ReviewTerms) -> Self {
        Self {
            id: ReviewId::of(verdict.hash),
            verdict,
            matter,
            state: ReviewState::Open,
            opened_at: at,
            expires_at: after(at, terms.expires_after),
            use_by: None,
            approvals: terms.approvals,
            reviewers: terms.reviewers.clone(),
            opinions: Vec::new(),
            executed: None,
        }
    }

    /// The payload of its `approval_requested`.
    pub fn requested(&self) -> Requested {
        let Self { verdict: Link { seq, .. }, state, approvals, expires_at, .. } = *self;
        let step = StepOf { verdict: Position { seq }, state: Some(state) };
        Requested { step, approvals, expires_at, reviewers: self.reviewers.clone() }
    }

    /// Takes a reviewer's opinion, and gives the payload of its `approval_decided`.
    pub fn hear(
        &mut self,
        signed: SignedOpinion,
        roster: &Roster,
        now: Timestamp,
    ) -> Result<ReviewStep<GivenOpinion>, Objection> {
        self.check_open()?;
        if now >= self.expires_at {
            return Err(Objection::Late(self.expires_at));
        }
        let reviewer = roster.holder_of(signed.public_key).ok_or(Objection::UnknownKey)?;
        if !signed.is_of(self.verdict.hash) {
            return Err(Objection::BadSignature);
        }
        let (name, is_them) = (reviewer.name.clone(), |other: &String| is_same_name(&reviewer.name, other));
        if self.reviewers.as_ref().is_some_and(|listed| !listed.iter().any(is_them)) {
            return Err(Objection::NotListed(name));
        }
        let mut labelled = vec![false; self.matter.claims];
        for label in &signed.opinion.claims {
            *labelled.get_mut(label.claim).filter(|seen| !**seen).ok_or(Objection::NoClaim(label.claim))? =
                true;
        }
        if signed.opinion.outcome == ReviewOutcome::Rejected {
            self.state = ReviewState::Rejected;
        } else if reviewer.callers.contains(&self.matter.caller) || self.matter.actor.iter().any(is_them) {
            return Err(Objection::OwnRequest(name));
        } else if self
            .opinions
            .iter()
            .any(|it| is_them(&it.reviewer) || it.signed.public_key == signed.public_key)
        {
            return Err(Objection::Repeated(name));
        } else if self.opinions.len() + 1 >= self.approvals.into() {
            self.state = ReviewState::Approved;
            self.use_by = Some(after(now, self.expires_at.duration_since(self.opened_at).unsigned_abs()));
        }
        let given = GivenOpinion { reviewer: name, signed };
        self.opinions.push(given.clone());
        Ok(self.step(given))
    }

    /// Ends it unsettled, and gives the payload of its `approval_expired`.
    pub fn expire(&mut self, now: Timestamp) -> Result<ReviewStep<()>, Objection> {
        self.check_open()?;
        if now < self.expires_at {
            return Err(Objection::Early(self.expires_at));
        }
        self.state = ReviewState::Expired;
        Ok(self.step(()))
    }

    /// Whether `caller` may now carry the action out. Whoever then does sets `executed`.
    pub fn check_usable(&self, caller: Principal, now: Timestamp) -> Result<(), Objection> {
        match (self.use_by, self.executed) {
            _ if caller != self.matter.caller => Err(Objection::OtherCaller),
            (None, _) => Err(Objection::NotApproved(self.state)),
            (_, Some(seq)) => Err(Objection::Used(seq)),
            (Some(use_by), _) if now >= use_by => Err(Objection::Lapsed(use_by)),
            _ => Ok(()),
        }
    }

    fn check_open(&self) -> Result<(), Objection> {
        if self.state == ReviewState::Open { Ok(()) } else { Err(Objection::Settled(self.state)) }
    }

    fn step<T>(&self, more: T) -> ReviewStep<T> {
        ReviewStep { review: self.id.clone(), verdict: self.verdict, state: self.state, more }
    }
}

fn after(time: Timestamp, length: Duration) -> Timestamp {
    time.checked_add(length).unwrap_or(Timestamp::MAX)
}

impl ReviewId {
    /// That of the verdict with this hash.
    pub fn of(verdict: Digest) -> Self {
        Self(format!("rv_{verdict:.16}"))
    }
}

impl FromStr for ReviewId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_hex = |digits: &str| digits.len() == 16 && digits.bytes().all(|it| it.is_ascii_hexdigit());
        let id = text.strip_prefix("rv_").is_some_and(is_hex).then(|| Self(text.to_ascii_lowercase()));
        id.ok_or("expected a review's id: rv_ and 16 hex digits")
    }
}

impl fmt::Display for ReviewId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for ReviewState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
