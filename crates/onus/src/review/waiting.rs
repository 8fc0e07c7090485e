//! Waiting for a review and using its approval, for `onus review wait` and `onus decide --wait`.

use std::{fmt, time::Duration};

use anyhow::Result;
use onus_instance::Instance;
use onus_records::{ReviewId, ReviewState};
use onus_rules::Disposition;
use serde::Serialize;

use super::{desk::Desk, quoting::escaped};

/// What a wait came to.
#[derive(Serialize)]
pub(crate) struct Waited {
    id: ReviewId,
    state: ReviewState,
    /// ALLOW only for the one wait that used the approval.
    pub(crate) decision: Disposition,
    /// Why it is DENY.
    reason: Option<String>,
}

impl Waited {
    pub(crate) fn locally(instance: Instance, id: ReviewId, seconds: Option<u64>) -> Result<Self> {
        Self::at(&Desk::Local(Box::new(instance)), id, seconds)
    }

    pub(super) fn at(desk: &Desk, id: ReviewId, seconds: Option<u64>) -> Result<Self> {
        let state = desk.wait(&id, seconds.map_or(Duration::MAX, Duration::from_secs))?.state;
        if state == ReviewState::Open {
            return Ok(Self { id, state, decision: Disposition::Review, reason: None });
        }
        let reason = desk.use_approval(&id)?.err();
        let decision = if reason.is_some() { Disposition::Deny } else { Disposition::Allow };
        Ok(Self { id, state, decision, reason })
    }
}

impl fmt::Display for Waited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, state, decision, reason } = self;
        match (state, reason) {
            (_, Some(reason)) => write!(f, "{decision}: review {id}: {}", escaped(reason)),
            (ReviewState::Open, _) => write!(f, "{decision}: review {id} is still open"),
            _ => write!(f, "{decision}: review {id} is approved, and its approval is now used"),
        }
    }
}
