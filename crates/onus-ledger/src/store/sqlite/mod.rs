//! The embedded store: SQLite in WAL mode, with a full sync at each commit.

mod copying;
mod reading;
mod writing;

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use onus_json::Digest;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::{Snapshot, Store, Tally, Transaction, pending_migrations};
use crate::{LedgerError, Pending};

/// The migration at index `n` takes the schema from version `n` to `n + 1`. A released one never changes.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// A write waits ten seconds for another process's. It looks often, since a busy server lets go of the
/// lock only for moments.
const LOCK_POLL: Duration = Duration::from_micros(500);
const LOCK_POLLS: i32 = 20_000;

#[derive(Debug)]
pub(crate) struct Sqlite {
    path: PathBuf,
    readers: Pool,
    /// Kept apart, since a connection's cache is emptied by every commit but its own.
    writers: Pool,
}

/// Connections that are not in use.
type Pool = Mutex<Vec<Connection>>;

const WRITE: &str = "BEGIN IMMEDIATE";

impl Sqlite {
    pub(crate) fn path(folder: &Path) -> PathBuf {
        folder.join("ledger.db")
    }

    /// The caller keeps other processes from opening the same folder meanwhile.
    pub(crate) fn open(folder: &Path) -> Result<Self, LedgerError> {
        let store = Self { path: Self::path(folder), readers: Pool::default(), writers: Pool::default() };
        store.migrate().map_err(LedgerError::at(&store.path))?;
        Ok(store)
    }

    fn migrate(&self) -> Result<(), LedgerError> {
        let version = self.session("BEGIN")?.one("PRAGMA user_version", [], |row| row.get(0))?.unwrap_or(0);
        let pending = pending_migrations(&MIGRATIONS, version)?.concat();
        // A backup comes without its log, so this is not for new files alone.
        self.borrowed(&self.writers)?.connection()?.execute_batch("PRAGMA journal_mode = WAL")?;
        if !pending.is_empty() {
            let migration = format!("{pending} PRAGMA user_version = {}; COMMIT", MIGRATIONS.len());
            self.session(WRITE)?.connection()?.execute_batch(&migration)?;
        }
        Ok(())
    }

    /// A transaction, if this is still the instance's ledger.
    /// SQLite fixes the view at this first read, not at `BEGIN`.
    fn transaction(&self, opening: &str) -> Result<Session<'_>, LedgerError> {
        let session = self.session(opening)?;
        if let Some::<String>(place) = session.one("SELECT place FROM moved", [], |row| row.get(0))? {
            return Err(LedgerError::Instance(format!(
                "the ledger has moved to {place}; name it in `[ledger] url` or ONUS_LEDGER_URL"
            )));
        }
        Ok(session)
    }

    fn session(&self, opening: &str) -> Result<Session<'_>, LedgerError> {
        let session = self.borrowed(if opening == WRITE { &self.writers } else { &self.readers })?;
        session.run(opening, []).map(|()| session)
    }

    fn borrowed<'s>(&self, home: &'s Pool) -> Result<Session<'s>, LedgerError> {
        let idle = home.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Session {
            home,
            connection: Some(idle.map_or_else(|| self.connect(), Ok)?),
            is_marked: Cell::new(false),
        })
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let mut connection = Connection::open(&self.path)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(48);
        // A verdict of just over 2 kB would have a page of SQLite's usual size to itself. Only a new file takes the
        // larger page. `fullfsync` is for macOS, whose plain fsync does not reach the disk.
        connection.execute_batch(
            "PRAGMA page_size = 8192; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
             PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
        )?;
        Ok(connection)
    }
}

fn wait_for_lock(polls: i32) -> bool {
    thread::sleep(LOCK_POLL);
    polls < LOCK_POLLS
}

impl Store for Sqlite {
    fn begin(&self) -> Result<Box<dyn Transaction + '_>, LedgerError> {
        let session = self.transaction(WRITE)?;
        // A newer release may have migrated the schema since this process started.
        pending_migrations(
            &MIGRATIONS,
            session.one("PRAGMA user_version", [], |row| row.get(0))?.unwrap_or(0),
        )?;
        Ok(Box::new(session))
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot + '_>, LedgerError> {
        Ok(Box::new(self.transaction("BEGIN")?))
    }

    fn latest(&self, shelf: &str, key: &str) -> Pending<Option<String>> {
        let (reply, value) = oneshot::channel();
        _ = reply.send(self.borrowed(&self.readers).and_then(|session| session.shelved(shelf, key)));
        Pending(value)
    }

    fn count_expired(&self, kind: &str, before: &str) -> Result<Option<Tally>, LedgerError> {
        let sql = "SELECT count(*), min(seq), max(seq) FROM records INDEXED BY expiry \
                   WHERE purgeable AND type = ? AND ts < ? HAVING count(*) > 0";
        self.transaction("BEGIN")?
            .one(sql, [kind, before], |row| Ok(Tally::of(row.get(0)?, row.get(1)?, row.get(2)?)))
    }

    fn wipe_log(&self) -> Result<bool, LedgerError> {
        // The checkpoint keeps writers out while it waits for readers, so it waits in short turns.
        let connection = self.connect()?;
        connection.busy_timeout(Duration::from_millis(50))?;
        for _ in 0..20 {
            if !connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))? {
                return Ok(true);
            }
            thread::sleep(Duration::from_millis(50));
        }
        Ok(false)
    }
}

/// A connection on loan, which is rolled back and returned when this is dropped.
#[derive(Debug)]
struct Session<'s> {
    home: &'s Pool,
    connection: Option<Connection>,
    is_marked: Cell<bool>,
}

impl Session<'_> {
    fn connection(&self) -> Result<&Connection, LedgerError> {
        self.connection.as_ref().ok_or(LedgerError::Stopped)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<(), LedgerError> {
        self.connection()?.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, LedgerError> {
        Ok(self.connection()?.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn digests(&self, sql: &str, params: impl Params) -> Result<Vec<Digest>, LedgerError> {
        let mut statement = self.connection()?.prepare_cached(sql)?;
        Ok(statement.query_map(params, |row| reading::digest(row, 0))?.collect::<Result<_, _>>()?)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let clean = self
            .connection
            .take()
            .filter(|used| used.is_autocommit() || used.execute_batch("ROLLBACK").is_ok());
        self.home.lock().unwrap_or_else(PoisonError::into_inner).extend(clean);
    }
}

impl From<rusqlite::Error> for LedgerError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.to_string())
    }
}
