//! Admitted terms. Nothing outside this crate can make one except through a [`Schema`](crate::Schema).

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::{
    Action, Encoding,
    encoding::{Syntax, Written},
    fail_plan::FailPlan,
    signature::{Pred, Scorer, Selector, Xform},
};

/// An admitted term of any sort, in normal form.
#[derive(Clone, Debug)]
pub struct Term(pub(crate) AnySort);

/// An admitted term of sort `Policy`, in normal form.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) filter: Pred,
    pub(crate) scorer: Scorer,
    pub(crate) selector: Selector,
    pub(crate) xform: Xform,
    pub(crate) fail_plan: FailPlan,
}

/// A host's invariant, which callers can narrow and never widen. The default admits every route.
#[derive(Clone, Debug)]
pub struct Envelope(pub(crate) Pred);

/// What a term denotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Sort {
    /// A test of one candidate.
    Pred,
    /// A score for each candidate of a population.
    Scorer,
    /// An ordering of scored candidates.
    Selector,
    /// A change to a request's parameters.
    Xform,
    /// What to do after each kind of failure.
    FailPlan,
    /// One of each of the others.
    Policy,
}

#[derive(Clone, Debug)]
pub(crate) enum AnySort {
    Pred(Pred),
    Scorer(Scorer),
    Selector(Selector),
    Xform(Xform),
    FailPlan(FailPlan),
    Policy(Box<Policy>),
}

impl Term {
    /// The term's sort.
    pub fn sort(&self) -> Sort {
        match self.0 {
            AnySort::Pred(_) => Sort::Pred,
            AnySort::Scorer(_) => Sort::Scorer,
            AnySort::Selector(_) => Sort::Selector,
            AnySort::Xform(_) => Sort::Xform,
            AnySort::FailPlan(_) => Sort::FailPlan,
            AnySort::Policy(_) => Sort::Policy,
        }
    }

    /// The canonical encoding, from which the identity and the fingerprint follow.
    pub fn encoding(&self) -> Encoding {
        Encoding::of(&self.syntax())
    }

    /// The normal form, as a term that can be admitted again.
    pub fn to_json(&self) -> Value {
        self.syntax().into_json()
    }

    /// A policy that does what this term does and nothing else: its other slots keep every
    /// candidate, rank by score and leave the request alone.
    pub fn into_policy(self) -> Policy {
        let neutral = Policy::neutral();
        match self.0 {
            AnySort::Pred(filter) => Policy { filter, ..neutral },
            AnySort::Scorer(scorer) => Policy { scorer, ..neutral },
            AnySort::Selector(selector) => Policy { selector, ..neutral },
            AnySort::Xform(xform) => Policy { xform, ..neutral },
            AnySort::FailPlan(fail_plan) => Policy { fail_plan, ..neutral },
            AnySort::Policy(policy) => *policy,
        }
    }

    fn syntax(&self) -> Syntax {
        match &self.0 {
            AnySort::Pred(term) => term.syntax(),
            AnySort::Scorer(term) => term.syntax(),
            AnySort::Selector(term) => term.syntax(),
            AnySort::Xform(term) => term.syntax(),
            AnySort::FailPlan(term) => term.syntax(),
            AnySort::Policy(term) => term.syntax(),
        }
    }
}

impl Policy {
    /// This policy with `envelope` joined to its filter.
    #[must_use]
    pub fn within(self, envelope: &Envelope) -> Self {
        Self { filter: Pred::and([envelope.0.clone(), self.filter]), ..self }
    }

    /// The canonical encoding, from which the identity and the fingerprint follow.
    pub fn encoding(&self) -> Encoding {
        Encoding::of(&self.syntax())
    }

    /// The normal form, as a term that can be admitted again.
    pub fn to_json(&self) -> Value {
        self.syntax().into_json()
    }

    /// The action for a failure with this `reason`.
    pub fn on_failure(&self, reason: &str) -> &Action {
        self.fail_plan.action(reason)
    }

    fn syntax(&self) -> Syntax {
        let Self { filter, scorer, selector, xform, fail_plan } = self;
        let slots = [filter.syntax(), scorer.syntax(), selector.syntax(), xform.syntax(), fail_plan.syntax()];
        Syntax::Op("policy", slots.into())
    }

    pub(crate) fn neutral() -> Self {
        Self {
            filter: Pred::Top,
            scorer: Scorer::Zero,
            selector: Selector::Argmax,
            xform: Xform::Id,
            fail_plan: FailPlan::default(),
        }
    }
}

impl Default for Envelope {
    fn default() -> Self {
        Self(Pred::Top)
    }
}

impl From<Policy> for Term {
    fn from(policy: Policy) -> Self {
        Self(AnySort::Policy(Box::new(policy)))
    }
}

impl From<Envelope> for Term {
    fn from(envelope: Envelope) -> Self {
        Self(AnySort::Pred(envelope.0))
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
