//! The stored domains that have been loaded.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, RwLock},
};

use onus_domain::Domain;

/// The stored domains that have been loaded, each with the build and the policy that it was loaded at.
/// Each has its own lock, so that loading one holds up no other.
#[derive(Debug, Default)]
pub(crate) struct InMemory(Mutex<HashMap<String, (u64, Slot)>>);

pub(crate) type Slot = Arc<RwLock<Option<Loaded>>>;

pub(crate) type Loaded = ((u64, Option<u32>), Arc<Domain>);

impl InMemory {
    /// A domain keeps its id and its name for ever, so its slot is under both.
    pub(crate) fn slot(&self, id: u64, name: &str) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = slots.entry(id.to_string()).or_insert_with(|| (id, Slot::default())).clone();
        slots.insert(name.to_owned(), found.clone());
        found.1
    }

    pub(crate) fn known(&self, reference: &str) -> Option<(u64, Slot)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(reference).cloned()
    }
}
