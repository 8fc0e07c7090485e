//! How fast one token may write, so that none can fill the disk.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use crate::{Token, problem::Problem, service::Service};

const MINUTE: Duration = Duration::from_secs(60);
/// A decision records its text, so each time this much of its body counts as another write.
const BYTES_A_WRITE: usize = 16 << 10;

/// The time by which each token's writes to this server would have been made at its full rate.
#[derive(Default)]
pub(crate) struct Paces(Mutex<HashMap<String, Instant>>);

impl Service {
    /// Counts a request that writes. A token's own limit holds across replicas, and the gateway counts its own calls.
    pub(crate) async fn count_write(&self, token: &Token, is_gateway: bool) -> Result<(), Problem> {
        self.pace(token, 1)?;
        let Some(limit) = token.grant.calls_per_minute.filter(|_| !is_gateway) else { return Ok(()) };
        let account = token.id.clone();
        let counted =
            self.kernel.ledger().amend(move |books| onus_gateway::count_call(books, &account, limit));
        counted.await?.map_err(Problem::too_fast)
    }

    /// Counts a body that will be recorded.
    pub(crate) fn count_bytes(&self, token: &Token, bytes: usize) -> Result<(), Problem> {
        match u32::try_from(bytes / BYTES_A_WRITE).unwrap_or(u32::MAX) {
            0 => Ok(()),
            writes => self.pace(token, writes),
        }
    }

    /// A minute's writes may come at once, and one large body may run over.
    fn pace(&self, token: &Token, writes: u32) -> Result<(), Problem> {
        let rate = NonZeroU32::max(
            self.limits.writes_per_minute,
            token.grant.calls_per_minute.unwrap_or(NonZeroU32::MIN),
        );
        let (now, each) = (Instant::now(), MINUTE / rate.get());
        let mut paces = self.paces.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pace = paces.entry(token.id.clone()).or_insert(now);
        match (*pace + each).checked_duration_since(now + MINUTE).filter(|wait| !wait.is_zero()) {
            Some(wait) => return Err(Problem::too_fast(wait)),
            None => *pace = now.max(*pace) + each * writes,
        }
        Ok(())
    }
}
