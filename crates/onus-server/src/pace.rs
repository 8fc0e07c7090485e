//! How fast one token may write, so that none can fill the disk.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use onus_instance::Token;

use crate::problem::Problem;

const MINUTE: Duration = Duration::from_secs(60);

/// The time by which each token's writes to this server would have been made at its full rate.
#[derive(Default)]
pub(crate) struct Paces(Mutex<HashMap<String, Instant>>);

impl Paces {
    /// A minute's writes may come at once, and one large body may run over.
    pub(crate) fn count(&self, token: &Token, per_minute: NonZeroU32, writes: u32) -> Result<(), Problem> {
        let rate = token.grant.calls_per_minute.map_or(per_minute, |own| own.max(per_minute));
        let (now, each) = (Instant::now(), MINUTE / rate.get());
        let mut paces = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pace = paces.entry(token.id.clone()).or_insert(now);
        match (*pace + each).checked_duration_since(now + MINUTE).filter(|wait| !wait.is_zero()) {
            Some(wait) => return Err(Problem::too_fast(wait)),
            None => *pace = now.max(*pace) + each * writes,
        }
        Ok(())
    }
}
