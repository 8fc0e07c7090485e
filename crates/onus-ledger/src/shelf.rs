//! Values beside the chain.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};

use crate::{LedgerError, Snapshot, store::Transaction};

/// Values of one type, by key. Unlike records they can change, and no export holds them.
///
/// They are stored as JSON that later releases must read, so a new member of `T` needs a default.
#[derive(Debug)]
pub struct Shelf<T>(pub(crate) &'static str, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    /// The shelf called `name`, which is part of the stored format.
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    /// The value under `key`.
    pub fn get(&self, ledger: &dyn Snapshot, key: &str) -> Result<Option<T>, LedgerError> {
        ledger.shelved(self.0, key)?.map(|json| self.parse(&json)).transpose()
    }

    /// Each key that starts with `prefix`, in byte order, with its value.
    pub fn list(&self, ledger: &dyn Snapshot, prefix: &str) -> Result<Vec<(String, T)>, LedgerError> {
        self.first(ledger, prefix, u32::MAX)
    }

    /// The first `limit` of those.
    pub fn first(
        &self,
        ledger: &dyn Snapshot,
        prefix: &str,
        limit: u32,
    ) -> Result<Vec<(String, T)>, LedgerError> {
        let found = ledger.shelved_under(self.0, prefix, limit)?;
        found.into_iter().map(|(key, json)| Ok((key, self.parse(&json)?))).collect()
    }

    pub(crate) fn write(
        &self,
        to: &dyn Transaction,
        key: &str,
        value: Option<&T>,
    ) -> Result<(), LedgerError> {
        let json = value.map(serde_json::to_string).transpose();
        to.shelve(self.0, key, json.map_err(|error| LedgerError::Unrecordable(error.to_string()))?.as_deref())
    }

    pub(crate) fn parse(&self, json: &str) -> Result<T, LedgerError> {
        serde_json::from_str(json)
            .map_err(|error| LedgerError::Store(format!("one of its {} is damaged: {error}", self.0)))
    }
}
