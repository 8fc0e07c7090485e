//! Going on from a chain that has lost records, or may have.

use onus_anchors::branch_off;
use onus_ledger::{Committed, hold_on};
use onus_records::{AdminAction, Principal};
use serde::Serialize;

use crate::{Conflict, Instance, InstanceError};

/// A fork that was accepted.
#[derive(Clone, Debug, Serialize)]
pub struct Fork {
    /// The `admin_action` that says so.
    pub record: Committed,
    /// The folder, within each publisher, that anchors go to from now on.
    pub folder: String,
}

impl Instance {
    /// Lets a chain that could not be compared with its anchors grow, in a record that says who did so and why. If it
    /// turns out to lack one, it is held then.
    pub fn go_on(&self, admin: Principal, reason: &str) -> Result<Committed, InstanceError> {
        let doubt = self.ledger.doubt().ok_or(Conflict::NotInDoubt)?;
        let action = AdminAction::ComparisonWaived { reason: self.settings.masker.text(reason) };
        self.ledger.set_doubt(None);
        let record = self.kernel.administer(admin, move |commit| commit.record(&action));
        let record = record.inspect_err(|_| self.ledger.set_doubt(Some(doubt)))?;
        self.settings.anchors.renew_bookmark(&self.ledger)?;
        Ok(record)
    }

    /// Ends the hold on a chain that is behind its anchors, in a record that says who did so and why.
    pub fn accept_fork(&self, admin: Principal, reason: &str) -> Result<Fork, InstanceError> {
        if hold_on(&*self.ledger.snapshot()?)?.is_some() {
            self.ledger.set_doubt(None);
        }
        let (reason, id) = (self.settings.masker.text(reason), self.ledger.instance_id().to_owned());
        let fork = self.administer(admin, move |commit| {
            let hold = hold_on(commit.view())?.ok_or(Conflict::NotHeld)?;
            commit.release()?;
            let record = commit.record(&AdminAction::ForkAccepted { hold, reason })?;
            Ok(Fork { record, folder: branch_off(commit, &id, record)? })
        })?;
        self.settings.anchors.renew_bookmark(&self.ledger)?;
        Ok(fork)
    }
}
