//! Enrolling reviewers, and waiting for them.

use std::{collections::BTreeSet, time::Duration};

use onus_kernel::roster;
use onus_records::{AdminAction, Principal, Review, ReviewId, ReviewState, Reviewer, ReviewerKey, Roster};
use onus_rules::is_same_name;
use tokio::time::{Instant, sleep_until};

use crate::{Conflict, Instance, InstanceError, LOCAL_ISSUER, error::invalid, tokens::TOKENS};

/// Another process may settle a review, so a waiter has to look.
const LOOK_EVERY: Duration = Duration::from_millis(200);
const MAX_KEYS: usize = 16;

/// On whose word a key is a reviewer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enrolment {
    /// An administrator's.
    ByAdmin,
    /// Their own token's, which is enough only for their first. Or a stolen token would be as good as the key.
    OwnFirst,
}

impl Instance {
    /// Enrols `public_key` for the reviewer called `name`, who is added if they are new.
    pub fn add_reviewer(
        &self,
        by: Principal,
        name: &str,
        public_key: ReviewerKey,
        enrolment: Enrolment,
    ) -> Result<Reviewer, InstanceError> {
        self.check_given(name, "a reviewer")?;
        let name = name.trim().to_owned();
        // A login is usually the name in lower case.
        let logins = BTreeSet::from([name.clone(), name.to_lowercase()]);
        let local =
            logins.iter().map(|it| self.ledger.principal(LOCAL_ISSUER, it)).collect::<Result<Vec<_>, _>>()?;
        self.administer(by, move |commit| {
            let before = roster(commit.view())?;
            if let Some(holder) = before.holder_of(public_key) {
                return Err(Conflict::KeyTaken(holder.name.clone()).into());
            }
            let known = before.named(&name);
            if known.is_some() && enrolment == Enrolment::OwnFirst {
                return Err(Conflict::EnrolledBefore(name).into());
            }
            if known.is_some_and(|it| it.keys.len() >= MAX_KEYS) {
                return Err(invalid(format!("a reviewer has at most {MAX_KEYS} keys; remove one first")));
            }
            let tokens = TOKENS.list(commit.view(), "")?;
            let theirs =
                tokens.iter().filter(|(_, it)| is_same_name(&it.name, &name)).map(|(_, it)| it.principal);
            let is_new = |caller: &Principal| known.is_none_or(|it| !it.callers.contains(caller));
            let callers = theirs.chain(local).filter(is_new).collect();
            let action = AdminAction::ReviewerAdd { reviewer: name.clone(), public_key, callers };
            named(&commit.record_for_reviewer(&action)?, &name)
        })
    }

    /// Retires one `key` of a reviewer, or all of them. What they signed before stands.
    pub fn remove_reviewer(
        &self,
        admin: Principal,
        name: &str,
        key: Option<ReviewerKey>,
    ) -> Result<Reviewer, InstanceError> {
        let name = name.to_owned();
        self.administer(admin, move |commit| {
            let Reviewer { name: reviewer, keys: mut public_keys, .. } =
                named(&roster(commit.view())?, &name)?;
            public_keys.retain(|held| key.is_none_or(|key| key == *held));
            if public_keys.is_empty() {
                return Err(InstanceError::NotFound { what: "such key of the reviewer", reference: name });
            }
            named(&commit.record_for_reviewer(&AdminAction::ReviewerRemove { reviewer, public_keys })?, &name)
        })
    }

    /// Every reviewer who was ever enrolled.
    pub fn reviewers(&self) -> Result<Roster, InstanceError> {
        Ok(roster(&*self.ledger.snapshot()?)?)
    }

    /// The review `id` once any process has settled it or it has expired, or else as it is after `timeout`.
    pub async fn await_review(&self, id: &ReviewId, timeout: Duration) -> Result<Review, InstanceError> {
        let deadline = Instant::now().checked_add(timeout);
        loop {
            let (review, now) = (self.kernel.case(id).await?.review, Instant::now());
            if review.state != ReviewState::Open || deadline.is_some_and(|deadline| now >= deadline) {
                return Ok(review);
            }
            sleep_until(deadline.into_iter().fold(now + LOOK_EVERY, Ord::min)).await;
        }
    }
}

fn named(roster: &Roster, name: &str) -> Result<Reviewer, InstanceError> {
    roster
        .named(name)
        .cloned()
        .ok_or_else(|| InstanceError::NotFound { what: "reviewer", reference: name.to_owned() })
}
