//! Going on from a chain that has lost records, or may have.

use onus_ledger::{Committed, Entry, Ledger, Masked, Principal, hold_on};
use serde::Serialize;
use serde_json::json;

use crate::{
    AnchorError, Anchors,
    name::{branch, folder_of},
    status::BRANCH,
};

/// A fork that was accepted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fork {
    /// The `admin_action` that says so.
    pub record: Committed,
    /// The folder, within each publisher, that anchors go to from now on.
    pub folder: String,
}

impl Anchors {
    /// Lets a chain that could not be compared with its anchors grow, in a record that says who did so and why.
    /// If it turns out to lack one, it is held then.
    pub fn go_on(
        &self,
        ledger: &Ledger,
        caller: Principal,
        reason: Masked<String>,
    ) -> Result<Committed, AnchorError> {
        let compared =
            || AnchorError::Failed("the chain is not waiting to be compared with its anchors".to_owned());
        let doubt = ledger.doubt().ok_or_else(compared)?;
        let action =
            Entry::admin_action(&json!({"action": "comparison_waived", "caller": caller, "reason": reason}))?;
        ledger.set_doubt(None);
        let record = ledger.submit(action).wait().inspect_err(|_| ledger.set_doubt(Some(doubt)))?;
        self.renew_witness(ledger)?;
        Ok(record)
    }

    /// Ends the hold, in a record that says who did so and why. The lost history's anchors stay where
    /// they are, and still show the loss; later ones go to a new folder beside them.
    pub fn accept_fork(
        &self,
        ledger: &Ledger,
        caller: Principal,
        reason: Masked<String>,
    ) -> Result<Fork, AnchorError> {
        if hold_on(&*ledger.snapshot()?)?.is_some() {
            ledger.set_doubt(None);
        }
        let accepted = ledger.amend(move |books| {
            let Some(hold) = hold_on(books.view())? else { return Ok(None) };
            books.release()?;
            let action = json!({"action": "fork_accepted", "caller": caller, "hold": hold, "reason": reason});
            let record = books.append(&Entry::admin_action(&action)?)?;
            let branch = branch(record.seq(), record.hash());
            BRANCH.put(books, "", &branch)?;
            Ok(Some((record, branch)))
        });
        let not_held = || AnchorError::Failed("the chain is not known to be behind its anchors".to_owned());
        let (record, branch) = accepted.wait()?.ok_or_else(not_held)?;
        self.renew_witness(ledger)?;
        Ok(Fork { record, folder: folder_of(ledger.instance_id(), Some(&branch)) })
    }
}
