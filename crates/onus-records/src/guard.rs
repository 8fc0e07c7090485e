//! The answer guard, which has a completion's claims evaluated before it is released.

use onus_rules::Disposition;
use serde::{Deserialize, Serialize};

use crate::{PackageId, Seq};

/// A domain that completions are checked against.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// The stored domain's name or id.
    pub domain: String,
    /// Whether its decision is acted on.
    #[serde(default)]
    pub mode: GuardMode,
}

/// Whether a guard's decision is acted on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuardMode {
    /// Only a completion that is ALLOW is delivered.
    #[default]
    Enforce,
    /// It is only recorded.
    Shadow,
}

/// What one guard made of a completion. All but the guard is null if it could not be checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuardResult {
    /// Whose result it is.
    pub guard: Guard,
    /// The most severe disposition of any claim.
    pub decision: Option<Disposition>,
    /// The evidence package.
    pub package_id: Option<PackageId>,
    /// The evaluation's record.
    pub record: Option<Seq>,
}

impl Guard {
    /// Whether a completion must wait for it.
    pub fn is_enforced(&self) -> bool {
        self.mode == GuardMode::Enforce
    }

    /// Whether it keeps back a completion that got this `decision`, or none.
    pub fn withholds(&self, decision: Option<Disposition>) -> bool {
        self.is_enforced() && decision != Some(Disposition::Allow)
    }
}

impl GuardResult {
    /// The result of a guard that had no chance to check.
    pub fn unchecked(guard: Guard) -> Self {
        Self { guard, decision: None, package_id: None, record: None }
    }

    /// Whether the caller may not see the completion.
    pub fn withholds(&self) -> bool {
        self.guard.withholds(self.decision)
    }
}
