//! Reading a pair once. A reading depends on the pair alone, so one that is remembered changes no result.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use onus_claims::{Pair, Reader, ReaderError, Reading};
use ring::digest::{Context, SHA256};

/// About 7 MB when full.
const PAIRS: NonZeroUsize = NonZeroUsize::new(65_536).unwrap();

/// A digest, so that no text stays in memory.
type Key = [u8; 32];

/// A reader that is asked only for the pairs that it has not read lately.
#[derive(Debug)]
pub struct Remembering<R> {
    reader: R,
    readings: Mutex<LruCache<Key, Option<Reading>>>,
}

impl<R> Remembering<R> {
    /// Starts with nothing remembered.
    pub fn new(reader: R) -> Self {
        Self { reader, readings: Mutex::new(LruCache::sparse(PAIRS)) }
    }

    /// The reader that is asked.
    pub fn inner(&self) -> &R {
        &self.reader
    }

    fn readings(&self) -> MutexGuard<'_, LruCache<Key, Option<Reading>>> {
        self.readings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Reader> Reader for Remembering<R> {
    fn read(&self, pairs: &[Pair<'_>]) -> Result<Vec<Option<Reading>>, ReaderError> {
        let keys: Vec<_> = pairs.iter().map(key).collect();
        let (mut known, mut unread) = (HashMap::new(), Vec::new());
        let mut readings = self.readings();
        for (&key, &pair) in keys.iter().zip(pairs) {
            known.entry(key).or_insert_with(|| {
                readings.get(&key).copied().unwrap_or_else(|| {
                    unread.push((key, pair));
                    None
                })
            });
        }
        drop(readings);

        let (new_keys, unread): (Vec<_>, Vec<_>) = unread.into_iter().unzip();
        let fresh = self.reader.read(&unread)?;
        let mut readings = self.readings();
        for (key, reading) in new_keys.into_iter().zip(fresh) {
            readings.put(key, reading);
            known.insert(key, reading);
        }
        Ok(keys.iter().map(|key| known.get(key).copied().flatten()).collect())
    }
}

fn key(pair: &Pair<'_>) -> Key {
    let mut context = Context::new(&SHA256);
    context.update(&pair.passage.len().to_le_bytes());
    context.update(pair.passage.as_bytes());
    context.update(pair.claim.as_bytes());
    let mut key = Key::default();
    key.copy_from_slice(context.finish().as_ref());
    key
}
