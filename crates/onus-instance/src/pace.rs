//! Rate limits. They are kept in the ledger's database, so they hold across every process that shares it.

use std::{num::NonZeroU32, time::Duration};

use onus_ledger::{Books, LedgerError, Shelf};

/// The time, in microseconds, by which an account's calls so far would have been made at its full rate.
const PACES: Shelf<i64> = Shelf::new("paces");
const MINUTE: i64 = 60_000_000;

/// Counts a call, or says how long until one is allowed. A minute's calls may come at once.
pub fn count_call(
    books: &Books<'_, '_>,
    account: &str,
    per_minute: NonZeroU32,
) -> Result<Result<(), Duration>, LedgerError> {
    let now = books.now().as_microsecond();
    let stored = PACES.get(books.view(), account)?.unwrap_or(now);
    // A pace more than a minute ahead means that the clock was set back.
    let pace = stored.clamp(now, now + MINUTE);
    let next = pace + MINUTE / i64::from(per_minute.get());
    let wait = u64::try_from(next - now - MINUTE).ok().filter(|&wait| wait > 0);
    let kept = if wait.is_some() { pace } else { next };
    if kept != stored {
        PACES.put(books, account, &kept)?;
    }
    Ok(wait.map(Duration::from_micros).map_or(Ok(()), Err))
}
