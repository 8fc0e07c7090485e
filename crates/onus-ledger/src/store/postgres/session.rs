//! One transaction on a borrowed connection, from its `BEGIN` to a commit whose outcome is known.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    iter, mem,
    time::{Duration, Instant},
};

use backon::{BlockingRetryable, ConstantBuilder};
use onus_json::Digest;
use onus_records::KeyId;
use tokio_postgres::Row;

use super::{
    connection::{Call, Failure, Place, call},
    lookups::values_at,
    pool::Loan,
    schema::MIGRATIONS,
    unsent::Unsent,
};
use crate::{
    LedgerError, Record,
    record::{Facets, Mirrored},
    store::{pending_migrations, position},
};

/// How long a commit whose answer was lost is looked for, while the server cannot be reached.
const SEARCH: Duration = Duration::from_secs(20);

/// How many inputs and shelf keys are remembered, and the largest value that is.
const REMEMBERED: usize = 1024;
const SMALL_BYTES: usize = 4096;

const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// Each statement after the lock must see what the last holder committed.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
/// The server takes the lock back from a replica that freezes or is cut off while it holds it.
const LOCK: &str = "SELECT version, set_config('idle_in_transaction_session_timeout', '10s', true) \
                    FROM schema_version FOR UPDATE";

#[derive(Debug)]
pub(super) struct Session<'p> {
    loan: RefCell<Loan<'p>>,
    is_open: Cell<bool>,
    pub(super) unsent: RefCell<Unsent>,
    /// What has been read or written already, and so takes no round trip.
    pub(super) known: RefCell<Known>,
    /// Why a statement failed, if one has.
    pub(super) failure: RefCell<Option<LedgerError>>,
}

#[derive(Debug, Default)]
pub(super) struct Known {
    pub(super) head: Option<Record>,
    pub(super) range_start: Option<Record>,
    pub(super) shelved: HashMap<Place, Option<String>>,
    pub(super) read: HashSet<Place>,
    pub(super) loaded: HashSet<Digest>,
}

impl Known {
    pub(super) fn note_read(&mut self, place: Place, value: Option<&str>) {
        if self.read.len() < REMEMBERED && value.is_none_or(|value| value.len() <= SMALL_BYTES) {
            self.shelved.insert(place.clone(), value.map(str::to_owned));
            self.read.insert(place);
        }
    }
}

impl<'p> Session<'p> {
    /// A snapshot, whose `BEGIN` travels with its first read.
    pub(super) fn new(loan: Loan<'p>) -> Self {
        let (is_open, unsent, known, failure) = Default::default();
        Self { loan: RefCell::new(loan), is_open, unsent, known, failure }
    }

    pub(super) fn for_writing(loan: Loan<'p>) -> Result<Self, LedgerError> {
        let mut session = Self::new(loan);
        let likely = mem::take(&mut session.loan.get_mut().connect()?.last_read);
        let mut rows = session.open(&[
            call!(BEGIN_WRITING),
            call!(LOCK),
            call!("SELECT * FROM records ORDER BY seq DESC LIMIT 1"),
            call!("SELECT * FROM records WHERE type IN ('genesis', 'checkpoint') ORDER BY seq DESC LIMIT 1"),
            values_at(&likely),
        ])?;
        let values = rows.pop().unwrap_or_default();
        let shelved =
            iter::zip(likely, values).map(|(place, row)| row.try_get(0).map(|value| (place, value)));
        let mut last = || rows.pop().and_then(|mut rows| rows.pop());
        let (range_start, head, lock) = (last(), last(), last());
        let lock = lock.ok_or_else(|| LedgerError::Store("its schema has no version".to_owned()))?;
        // A newer replica may have migrated the schema since this one started.
        pending_migrations(&MIGRATIONS, lock.try_get(0)?)?;
        *session.known.get_mut() = Known {
            head: head.as_ref().map(record).transpose()?,
            range_start: range_start.as_ref().map(record).transpose()?,
            shelved: shelved.collect::<Result<_, _>>()?,
            read: HashSet::new(),
            // Only a commit gives these back, so that the connection remembers nothing that was undone.
            loaded: mem::take(&mut session.loan.get_mut().current()?.loaded),
        };
        Ok(session)
    }

    /// The rows of `call`, which sees everything that this transaction has written.
    pub(super) fn query(&self, call: Call<'_>) -> Result<Vec<Row>, LedgerError> {
        self.flush(Some(call))
    }

    /// Sends the rows that wait, with a savepoint where their mark was, and then `call`.
    pub(super) fn flush(&self, call: Option<Call<'_>>) -> Result<Vec<Row>, LedgerError> {
        let mut before = self.unsent.take();
        let since = before.split_at_mark();
        let marked = since.iter().flat_map(|since| iter::once(call!("SAVEPOINT job")).chain(since.calls()));
        self.send(before.calls().into_iter().chain(marked).chain(call).collect())
    }

    /// Gives the rows of the last call.
    pub(super) fn send(&self, calls: Vec<Call<'_>>) -> Result<Vec<Row>, LedgerError> {
        let rows = if self.is_open.get() {
            self.loan.borrow_mut().current().and_then(|connection| Ok(connection.exchange(&calls)?))
        } else {
            self.open(&iter::once(call!(BEGIN_READING)).chain(calls).collect::<Vec<_>>())
        };
        let mut rows = rows.inspect_err(|error| _ = self.failure.replace(Some(error.clone())))?;
        Ok(rows.pop().unwrap_or_default())
    }

    fn open(&self, calls: &[Call<'_>]) -> Result<Vec<Vec<Row>>, LedgerError> {
        self.is_open.set(true);
        self.loan.borrow_mut().start(calls)
    }

    pub(super) fn finish(&mut self) -> Result<(), LedgerError> {
        let (unsent, connection) = (self.unsent.take(), self.loan.get_mut().current()?);
        connection.commits += 1;
        let (id, commits) = (connection.id.clone(), connection.commits);
        let mut calls = unsent.calls();
        if commits == 1 {
            calls.push(call!("DELETE FROM writers WHERE seen < now() - interval '1 day'"));
        }
        let mark = "INSERT INTO writers VALUES ($1, $2, now()) \
                    ON CONFLICT (id) DO UPDATE SET commits = $2, seen = now()";
        calls.extend([call!(mark, &id, commits), call!("COMMIT")]);
        match connection.exchange(&calls) {
            Ok(_) => {
                let Known { loaded, read, .. } = self.known.take();
                connection.loaded = if loaded.len() < REMEMBERED { loaded } else { HashSet::new() };
                connection.last_read = read.into_iter().collect();
            }
            Err(Failure::Lost(cause)) => self.look_up(&id, commits, &cause)?,
            Err(refusal) => return Err(refusal.into()),
        }
        self.is_open.set(false);
        Ok(())
    }

    /// Finds out whether a commit took effect. Taking the lock waits out the transaction in doubt, and
    /// committing waits for the standbys that it would have waited for.
    fn look_up(&self, id: &str, commits: i64, cause: &str) -> Result<(), LedgerError> {
        let mark = call!("SELECT FROM writers WHERE id = $1 AND commits = $2", id, commits);
        let calls = [call!(BEGIN_WRITING), call!(LOCK), mark, call!("COMMIT")];
        let deadline = Instant::now() + SEARCH;
        let attempt = || {
            self.open(&calls).inspect_err(|_| _ = self.loan.borrow_mut().current().map(|it| it.roll_back()))
        };
        let pauses = ConstantBuilder::new().with_delay(Duration::from_millis(100)).without_max_times();
        let outcome = match attempt.retry(pauses).when(|_| Instant::now() < deadline).call() {
            Ok(rows) if rows.get(2).is_some_and(|marks| !marks.is_empty()) => return Ok(()),
            Ok(_) => "nothing was committed",
            Err(_) => "it is not known whether the commit took effect",
        };
        Err(LedgerError::Store(format!("{cause}; {outcome}")))
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if let (true, Ok(connection)) = (self.is_open.get(), self.loan.get_mut().current()) {
            connection.roll_back();
        }
    }
}

pub(super) fn digest(row: &Row, index: usize) -> Result<Digest, LedgerError> {
    let text: &str = row.try_get(index)?;
    text.parse().map_err(|error| LedgerError::Store(format!("one of its digests is damaged: {error}")))
}

pub(super) fn record(row: &Row) -> Result<Record, LedgerError> {
    Ok(Record {
        seq: position(row.try_get(0)?),
        ts: row.try_get(1)?,
        kind: row.try_get(2)?,
        mirrored: Mirrored {
            assurance: row.try_get(3)?,
            dev: row.try_get(4)?,
            enforcement: row.try_get(5)?,
            key_id: KeyId(row.try_get(6)?),
            mode: row.try_get(7)?,
        },
        payload_hash: digest(row, 8)?,
        prev_hash: digest(row, 9)?,
        hash: digest(row, 10)?,
        sig: row.try_get(11)?,
        facets: Facets { caller: row.try_get(12)?, capability: row.try_get(13)?, decision: row.try_get(14)? },
        payload: row.try_get(15)?,
    })
}
