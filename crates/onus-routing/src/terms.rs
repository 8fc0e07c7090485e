//! Terms that have been admitted, and the cache that keeps them.

use std::{
    hash::Hash,
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError},
};

use lru::LruCache;
use onus_json::{Digest, Fault};
use onus_records::{Input, InputKind};
use onus_sigma::Term;

use crate::RoutingError;

/// How many entries each table of the cache holds.
pub(crate) const KEPT: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// A term in normal form, with what records say of it.
#[derive(Debug)]
pub(crate) struct Admitted<T> {
    pub(crate) term: T,
    pub(crate) identity: Digest,
    /// A term is recorded as text, since it may hold a number that the chain cannot.
    pub(crate) text: String,
    /// Its `policy_loaded` record. A caller's own term has none: it stands in each verdict.
    pub(crate) input: Option<Arc<Input>>,
}

impl<T: Clone + Into<Term>> Admitted<T> {
    /// A term that is recorded once, for all the verdicts that read it.
    pub(crate) fn shared(kind: InputKind, term: T) -> Result<Self, Fault> {
        let admitted = Self::own(term);
        Ok(Self { input: Some(Arc::new(Input::new(kind, admitted.identity, &admitted.text)?)), ..admitted })
    }

    pub(crate) fn own(term: T) -> Self {
        let any: Term = term.clone().into();
        Self { term, identity: any.encoding().identity(), text: any.to_json().to_string(), input: None }
    }
}

/// The values that were used last.
#[derive(Debug)]
pub(crate) struct Recent<K: Hash + Eq, V>(Mutex<LruCache<K, Arc<V>>>);

impl<K: Hash + Eq, V> Recent<K, V> {
    /// `make` runs without the lock, so a large term holds up no other call.
    pub(crate) fn get_or_make(
        &self,
        key: K,
        make: impl FnOnce() -> Result<V, RoutingError>,
    ) -> Result<Arc<V>, RoutingError> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = lock().get(&key) {
            return Ok(Arc::clone(kept));
        }
        let made = Arc::new(make()?);
        lock().put(key, Arc::clone(&made));
        Ok(made)
    }
}

impl<K: Hash + Eq, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(KEPT)))
    }
}
