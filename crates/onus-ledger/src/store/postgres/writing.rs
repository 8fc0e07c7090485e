use onus_json::Digest;
use onus_records::Seq;
use tokio_postgres::Row;

use super::{
    connection::call,
    session::Session,
    unsent::{Unsent, array},
};
use crate::{
    LedgerError, Record,
    packing::PackageRow,
    store::{Expired, Transaction, column, position},
};

/// Rows are sent ahead of the commit once they take this much memory.
const UNSENT_BYTES: usize = 4 << 20;
/// About what a row takes besides its text.
const ROW_BYTES: usize = 512;

impl Transaction for Session<'_> {
    fn is_loaded(&self, digest: Digest) -> Result<bool, LedgerError> {
        if self.known.borrow().loaded.contains(&digest) {
            return Ok(true);
        }
        let found = self.send(vec![call!("SELECT FROM loaded WHERE digest = $1", digest.to_string())])?;
        self.known.borrow_mut().loaded.extend(found.first().map(|_| digest));
        Ok(!found.is_empty())
    }

    fn put_record(&self, record: Record) -> Result<(), LedgerError> {
        let mut known = self.known.borrow_mut();
        (known.head, known.range_start) = (None, None);
        drop(known);
        self.defer(record.payload.as_ref().map_or(0, String::len), |unsent| unsent.records.push(record))
    }

    fn mark_loaded(&self, digest: Digest, seq: Seq) -> Result<(), LedgerError> {
        self.known.borrow_mut().loaded.insert(digest);
        self.defer(0, |unsent| unsent.loaded.push((digest.to_string(), seq)))
    }

    fn put_package(&self, seq: Seq, package: &PackageRow) -> Result<(), LedgerError> {
        self.defer(package.bytes(), |unsent| unsent.packages.push((seq, package.clone())))
    }

    fn put_knowledge(&self, digest: Digest, bytes: &[u8]) -> Result<(), LedgerError> {
        let sql = "INSERT INTO knowledge VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.query(call!(sql, digest.to_string(), bytes)).map(drop)
    }

    fn put_principal(
        &self,
        issuer: &str,
        identity: &str,
        subject: &str,
        hash: Digest,
    ) -> Result<(), LedgerError> {
        let sql = "INSERT INTO principals VALUES ($1, $2, $3, $4)";
        self.query(call!(sql, issuer, identity.as_bytes(), subject, hash.to_string())).map(drop)
    }

    fn remove_principal(&self, issuer: &str, identity: &str) -> Result<(), LedgerError> {
        let sql = "DELETE FROM principals WHERE issuer = $1 AND identity = $2";
        self.query(call!(sql, issuer, identity.as_bytes())).map(drop)
    }

    /// Old rows are for the server's vacuum to remove.
    fn wipe_names(&self) -> Result<(), LedgerError> {
        Ok(())
    }

    fn shelve(&self, shelf: &str, key: &str, value: Option<&str>) -> Result<(), LedgerError> {
        self.defer_value(shelf, key, value, None)
    }

    fn shelve_with(&self, record: Seq, shelf: &str, key: &str, value: &str) -> Result<(), LedgerError> {
        self.defer_value(shelf, key, Some(value), Some(record))
    }

    fn put_index(&self, volume: u64, parts: &[Vec<u8>]) -> Result<(), LedgerError> {
        let volume = column(Seq(volume));
        self.query(call!("DELETE FROM index_parts WHERE volume = $1", volume))?;
        let sql = "INSERT INTO index_parts SELECT $1, n - 1, body FROM unnest($2::bytea[]) WITH ORDINALITY parts (body, n)";
        if parts.is_empty() { Ok(()) } else { self.query(call!(sql, volume, parts)).map(drop) }
    }

    fn expired(&self, kind: &str, before: &str, limit: u32) -> Result<Vec<Expired>, LedgerError> {
        let sql = "SELECT seq, ts, octet_length(payload)::bigint FROM records \
                   WHERE purgeable AND type = $1 AND ts < $2 ORDER BY ts, seq LIMIT $3";
        let read = |row: &Row| {
            Ok(Expired { seq: position(row.try_get(0)?), ts: row.try_get(1)?, bytes: row.try_get(2)? })
        };
        self.query(call!(sql, kind, before, i64::from(limit)))?.iter().map(read).collect()
    }

    fn purge(&self, records: &[Seq]) -> Result<(), LedgerError> {
        let sql = "WITH packages AS (DELETE FROM packages WHERE seq = ANY ($1)),
                        shelves AS (DELETE FROM shelves WHERE seq = ANY ($1))
                   UPDATE records SET caller = NULL, capability = NULL, decision = NULL, payload = NULL
                   WHERE seq = ANY ($1)";
        self.known.borrow_mut().shelved.clear();
        self.query(call!(sql, array(records, |&seq| column(seq)))).map(drop)
    }

    /// This takes no round trip. The server hears of a mark only if rows are sent after it.
    fn mark(&self) -> Result<(), LedgerError> {
        self.unsent.borrow_mut().mark();
        Ok(())
    }

    fn undo(&self) -> Result<(), LedgerError> {
        // A failed statement may have taken earlier work's rows with it.
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        self.known.take();
        let is_unsent = self.unsent.borrow_mut().split_at_mark().is_some();
        if !is_unsent {
            self.unsent.take();
            self.send(vec![call!("ROLLBACK TO SAVEPOINT job")])?;
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<(), LedgerError> {
        self.finish()
    }
}

impl Session<'_> {
    fn defer_value(
        &self,
        shelf: &str,
        key: &str,
        value: Option<&str>,
        record: Option<Seq>,
    ) -> Result<(), LedgerError> {
        let (place, change) = ((shelf.to_owned(), key.to_owned()), (value.map(str::to_owned), record));
        self.known.borrow_mut().shelved.remove(&place);
        self.defer(value.map_or(0, str::len), |unsent| unsent.shelve(place, change))
    }

    fn defer(&self, bytes: usize, add: impl FnOnce(&mut Unsent)) -> Result<(), LedgerError> {
        let mut unsent = self.unsent.borrow_mut();
        add(&mut unsent);
        unsent.bytes += bytes + ROW_BYTES;
        if unsent.bytes < UNSENT_BYTES {
            return Ok(());
        }
        drop(unsent);
        self.flush(None).map(drop)
    }
}
