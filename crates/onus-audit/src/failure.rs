//! Why a decision does not replay.

use std::{fmt, str::FromStr};

use onus_json::{Fault, Node};
use onus_records::Objection;
use serde::Serialize;
use serde_json::{Value, json};

/// Why a decision does not replay.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// It came out differently.
    #[error("{field} does not match")]
    Diverged {
        /// Where.
        field: String,
        /// What is there, and what should be.
        values: Box<[Value; 2]>,
    },
    /// It could not be made again, for this reason and exactly this cause.
    #[error("{1}")]
    Blocked(Obstacle, String),
    /// It is a step that an action or its review may not take.
    #[error("{1}")]
    Violated(Breach, String),
}

/// Which rule on actions a record breaks. No auditor can excuse one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Breach {
    /// Its signature is not over this verdict and this opinion.
    Forged,
    /// Its key was no reviewer's at the time.
    Unenrolled,
    /// Its key is not one that the auditor pinned.
    Unpinned,
    /// The policy does not let this reviewer settle it.
    Unlisted,
    /// The reviewer asked for the action.
    OwnRequest,
    /// One approval, or one reviewer, was counted twice.
    Reused,
    /// It came after the review's time, or ended the review before it.
    Untimely,
    /// It follows no verdict or approval that permits it.
    Unapproved,
}

impl Breach {
    pub(crate) fn because(self, detail: impl fmt::Display) -> Failure {
        Failure::Violated(self, detail.to_string())
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<Objection> for Failure {
    fn from(objection: Objection) -> Self {
        let breach = match objection {
            Objection::BadSignature | Objection::NoClaim(_) => Breach::Forged,
            Objection::UnknownKey => Breach::Unenrolled,
            Objection::NotListed(_) => Breach::Unlisted,
            Objection::OwnRequest(_) => Breach::OwnRequest,
            Objection::Settled(_) | Objection::Repeated(_) | Objection::Used(_) | Objection::OtherCaller => {
                Breach::Reused
            }
            Objection::Late(_) | Objection::Early(_) | Objection::Lapsed(_) => Breach::Untimely,
            Objection::NotApproved(_) => Breach::Unapproved,
        };
        breach.because(objection)
    }
}

/// Why a decision could not be made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// A recorded purge removed its payload.
    Purged,
    /// The auditor did not supply its reader's weights. Facts, rules and authority were replayed.
    NoReader,
    /// Another version of the claims engine gave its verdicts. Rules and authority were replayed.
    OtherClaimsEngine,
    /// It rests on a record from before the period, and no earlier audit's head was given.
    BeforePeriod,
    /// It is in a receipt that holds none of its inputs. Its package was checked.
    InputsWithheld,
    /// Its payload is gone, and no recorded purge accounts for that.
    PayloadRemoved,
    /// It names a version of Σ_pol or of the rules that this release does not know.
    UnknownSemantics,
    /// No earlier record loads an input that it names.
    InputMissing,
    /// Such an input is not what its digest says.
    InputAltered,
    /// Its knowledge base is not in the bundle.
    KnowledgeMissing,
    /// Its knowledge base is not what its digest says.
    KnowledgeAltered,
    /// Its evidence package is not in the bundle.
    PackageMissing,
    /// Its evidence package does not verify under the auditor's keys.
    PackageInvalid,
    /// It is not a decision that Onus could have made.
    Unreadable,
}

impl Obstacle {
    pub(crate) fn because(self, detail: impl fmt::Display) -> Failure {
        Failure::Blocked(self, detail.to_string())
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Obstacle::Unreadable.because(fault)
    }
}

pub(crate) fn unknown_semantics(name: &str) -> Failure {
    Obstacle::UnknownSemantics.because(format!("this release does not know {name:?}"))
}

/// A payload that a replay needs, parsed strictly.
pub(crate) fn parsed(payload: Option<&str>) -> Result<Value, Failure> {
    let payload =
        payload.ok_or_else(|| Obstacle::PayloadRemoved.because("no recorded purge accounts for it"))?;
    Ok(onus_json::parse(payload).map_err(Fault::from)?)
}

/// An [`Obstacle`] that an auditor may accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance(pub(crate) Obstacle);

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Allowance {
    type Err = Fault;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let choices = [
            ("purged", Obstacle::Purged),
            ("before_period", Obstacle::BeforePeriod),
            ("no_reader", Obstacle::NoReader),
            ("other_claims_engine", Obstacle::OtherClaimsEngine),
        ];
        Node::root(&json!(word)).choice("reason", &choices).map(Self)
    }
}
