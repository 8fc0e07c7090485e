//! Things that have a number and a name, and can be asked for by either.

use onus_ledger::{Books, Ledger, LedgerError, Shelf, Snapshot};
use onus_masking::Masker;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Conflict, InstanceError, error::invalid};

const MAX_NAME_CHARS: usize = 100;

/// The last id that each register gave out. An id is never given twice.
const LAST_IDS: Shelf<u64> = Shelf::new("last ids");
/// By `<register>/<name>`.
const IDS: Shelf<u64> = Shelf::new("ids by name");

pub(crate) struct Register<T> {
    what: &'static str,
    rows: Shelf<T>,
}

impl<T: Serialize + DeserializeOwned> Register<T> {
    /// `what` names one of its things, in messages and in the stored format.
    pub(crate) const fn new(what: &'static str) -> Self {
        Self { what, rows: Shelf::new(what) }
    }

    /// The thing whose id or name is `reference`.
    pub(crate) fn find(&self, ledger: &dyn Snapshot, reference: &str) -> Result<T, InstanceError> {
        let id = match reference.parse() {
            Ok(id) => Some(id),
            Err(_) if reference.contains(char::is_control) => None,
            Err(_) => IDS.get(ledger, &self.name_key(reference))?,
        };
        let found = id.map(|id| self.rows.get(ledger, &key(id))).transpose()?.flatten();
        found.ok_or_else(|| InstanceError::NotFound { what: self.what, reference: reference.to_owned() })
    }

    /// The thing with this id, as it is now.
    pub(crate) async fn latest(&self, ledger: &Ledger, id: u64) -> Result<Option<T>, LedgerError> {
        self.rows.latest(ledger, &key(id)).await
    }

    /// In the order that they were made.
    pub(crate) fn list(&self, ledger: &dyn Snapshot) -> Result<Vec<T>, InstanceError> {
        Ok(self.rows.list(ledger, "")?.into_iter().map(|(_, row)| row).collect())
    }

    /// Takes `name`, and gives the id that goes with it.
    pub(crate) fn enrol(&self, books: &Books<'_, '_>, name: &str) -> Result<u64, InstanceError> {
        if IDS.get(books.view(), &self.name_key(name))?.is_some() {
            return Err(Conflict::NameTaken { what: self.what, name: name.to_owned() }.into());
        }
        let id = LAST_IDS.get(books.view(), self.what)?.unwrap_or(0) + 1;
        LAST_IDS.put(books, self.what, &id)?;
        IDS.put(books, &self.name_key(name), &id)?;
        Ok(id)
    }

    pub(crate) fn put(&self, books: &Books<'_, '_>, id: u64, row: &T) -> Result<(), LedgerError> {
        self.rows.put(books, &key(id), row)
    }

    pub(crate) fn remove(&self, books: &Books<'_, '_>, id: u64, name: &str) -> Result<(), LedgerError> {
        self.rows.remove(books, &key(id))?;
        IDS.remove(books, &self.name_key(name))
    }

    fn name_key(&self, name: &str) -> String {
        format!("{}/{name}", self.what)
    }
}

/// A number as a key, so that keys sort as the numbers do.
pub(crate) fn key(number: u64) -> String {
    format!("{number:020}")
}

/// A name stands in URLs and in records, and must not be mistaken for an id.
pub(crate) fn check_name(name: &str, masker: &Masker) -> Result<(), InstanceError> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || " -_.".contains(c)) && name.trim() == name;
    let is_short = name.chars().count() <= MAX_NAME_CHARS;
    if is_plain && is_short && name.contains(char::is_alphabetic) && *masker.text(name) == name {
        return Ok(());
    }
    Err(invalid(format!(
        "a name has a letter, at most {MAX_NAME_CHARS} letters, digits, inner spaces or any of -_. in all, \
         and nothing that would be masked"
    )))
}
