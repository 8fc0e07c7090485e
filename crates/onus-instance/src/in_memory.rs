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
    /// A slot is under a domain's id and its name. A later domain of that name takes the name over.
    pub(crate) fn slot(&self, id: u64, name: &str) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = slots.entry(id.to_string()).or_insert_with(|| (id, Slot::default())).clone();
        slots.insert(name.to_owned(), found.clone());
        found.1
    }

    pub(crate) fn forget(&self, id: u64) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).retain(|_, (other, _)| *other != id);
    }

    pub(crate) fn known(&self, reference: &str) -> Option<(u64, Slot)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(reference).cloned()
    }
}
