//! Going on from a chain that has lost records.

use onus_ledger::{Books, Committed, LedgerError};

use crate::{
    name::{branch, folder_of},
    status::BRANCH,
};

/// Sends later anchors to a new folder, in the commit of the `record` that accepts a fork, and gives that folder.
/// The lost history's anchors stay where they are, and still show the loss.
pub fn branch_off(
    books: &Books<'_, '_>,
    instance_id: &str,
    record: Committed,
) -> Result<String, LedgerError> {
    let branch = branch(record.seq(), record.hash());
    BRANCH.put(books, "", &branch).map(|()| folder_of(instance_id, Some(&branch)))
}
