//! The shared store: PostgreSQL, for any number of replicas.
//!
//! A commit takes two round trips however many records it holds: one to take the lock and read the
//! head, and one to send every row with the `COMMIT`.

mod connection;
mod lookups;
mod pool;
mod reading;
mod schema;
mod session;
mod unsent;
mod url;
mod writing;

pub use self::url::DatabaseUrl;

use self::{connection::call, lookups::Lookups, pool::Pool, schema::migrate, session::Session};
use super::{Snapshot, Store, Tally, Transaction};
use crate::LedgerError;

/// Writers have connections of their own, so that slow exports cannot keep a decision from its record.
const READERS: usize = 12;
const WRITERS: usize = 3;

#[derive(Debug)]
pub(crate) struct Postgres {
    readers: Pool,
    writers: Pool,
    lookups: Lookups,
}

impl Postgres {
    pub(crate) fn open(url: &DatabaseUrl) -> Result<Self, LedgerError> {
        let tls = url.tls()?;
        let [readers, writers, lookups] =
            [READERS, WRITERS, 1].map(|size| Pool::new(url.clone(), tls.clone(), size));
        migrate(readers.lend()?.connect()?)?;
        Ok(Self { readers, writers, lookups: Lookups::start(lookups)? })
    }
}

impl Store for Postgres {
    fn begin(&self) -> Result<Box<dyn Transaction + '_>, LedgerError> {
        Ok(Box::new(Session::for_writing(self.writers.lend()?)?))
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot + '_>, LedgerError> {
        Ok(Box::new(Session::new(self.readers.lend()?)))
    }

    fn latest(&self, shelf: &str, key: &str) -> crate::Pending<Option<String>> {
        self.lookups.get((shelf.to_owned(), key.to_owned()))
    }

    fn count_expired(&self, kind: &str, before: &str) -> Result<Option<Tally>, LedgerError> {
        let sql = "SELECT count(*), min(seq), max(seq) FROM records \
                   WHERE purgeable AND type = $1 AND ts < $2 HAVING count(*) > 0";
        Session::new(self.readers.lend()?).one(call!(sql, kind, before), |row| {
            Ok(Tally::of(row.try_get(0)?, row.try_get(1)?, row.try_get(2)?))
        })
    }

    /// Old rows and the write-ahead log are for the server to remove.
    fn wipe_log(&self) -> Result<bool, LedgerError> {
        Ok(true)
    }
}
