//! Starting an instance's chain, so that a kill at any point leaves one that opens.
//!
//! The id is first written to `init-pending`. Then the key's files are made, record 0 is committed,
//! and the id moves to `public/instance-id`. Whoever opens the folder next finishes what is left.

use std::{fs, io, path::Path};

use onus_files::{Visibility, write_durably};
use onus_records::{Genesis, Seq};

use crate::{DatabaseUrl, LedgerError, random_id, signer::Signer, store::sqlite::Sqlite};

const PENDING: &str = "init-pending";
const PUBLISHED: &str = "public/instance-id";

/// Whether an instance was ever begun in `folder`.
pub(crate) fn is_begun(folder: &Path) -> bool {
    folder.join(PENDING).exists() || is_complete(folder)
}

/// Whether the instance in `folder` has had its record 0.
pub(crate) fn is_complete(folder: &Path) -> bool {
    folder.join(PUBLISHED).exists()
}

/// The refusal to give an instance a second chain.
pub(crate) fn gone(folder: &Path, database: Option<&DatabaseUrl>) -> LedgerError {
    let remedy = "restore it from a backup, since a new one would fork it";
    let state = match database {
        Some(url) if Sqlite::path(folder).exists() => {
            format!("is not in {url}; `onus ledger migrate` moves it there from SQLite")
        }
        Some(url) => format!("is not in {url}; correct that, or {remedy}"),
        None => format!(
            "is gone; if it is in PostgreSQL, set `[ledger] url` or ONUS_LEDGER_URL, and otherwise {remedy}"
        ),
    };
    LedgerError::Instance(format!("the chain of the instance in {} {state}", folder.display()))
}

/// Notes which instance `folder` is to hold, if none was begun there. The caller holds its lock.
pub(crate) fn intend(folder: &Path, wanted: Option<&str>) -> Result<(), LedgerError> {
    if is_begun(folder) {
        return Ok(());
    }
    let id = wanted
        .map_or_else(|| random_id().map(|random| format!("onus-{random:.16}")), |id| Ok(id.to_owned()))?;
    write_id(&folder.join(PENDING), &id)
}

/// Gives the instance's id, after writing record 0 if there is none. The caller holds the lock.
pub(crate) fn complete(
    folder: &Path,
    signer: &Signer,
    database: Option<&DatabaseUrl>,
) -> Result<String, LedgerError> {
    let (pending, published) = (folder.join(PENDING), folder.join(PUBLISHED));
    let genesis = signer.store.snapshot()?.record(Seq(0))?;
    let id = match genesis {
        Some(genesis) => genesis.structure::<Genesis>()?.instance_id,
        None if published.exists() => return Err(gone(folder, database)),
        // The folder's lock may not reach a replica on another machine.
        None => signer.transact(|transaction| match transaction.record(Seq(0))? {
            Some(genesis) => Ok(genesis.structure::<Genesis>()?.instance_id),
            None => {
                let id = read_id(&pending)?;
                signer.begin(transaction, &id).map(|()| id)
            }
        })?,
    };
    if !published.exists() {
        write_id(&published, &id)?;
    }
    let own = read_id(&published)?;
    if own != id {
        let folder = folder.display();
        let cause = format!("{folder} belongs to the instance {own:?}, but the ledger is that of {id:?}");
        return Err(LedgerError::Instance(cause));
    }
    match fs::remove_file(&pending) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(LedgerError::at(&pending)(error)),
        _ => Ok(id),
    }
}

/// An id goes into record 0 unmasked, and onto auditors' command lines.
pub(crate) fn check_id(id: &str) -> Result<(), LedgerError> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.:/ ".contains(c);
    if (1..=200).contains(&id.len()) && id.chars().all(is_plain) && id.trim() == id {
        return Ok(());
    }
    Err(LedgerError::Instance(
        "an instance id is 1 to 200 letters, digits, inner spaces or any of -_.:/".to_owned(),
    ))
}

fn read_id(path: &Path) -> Result<String, LedgerError> {
    Ok(fs::read_to_string(path).map_err(LedgerError::at(path))?.trim_end().to_owned())
}

fn write_id(path: &Path, id: &str) -> Result<(), LedgerError> {
    write_durably(path, format!("{id}\n").as_bytes(), Visibility::Public).map_err(LedgerError::at(path))
}
