use std::ops::{ControlFlow, Range};

use onus_json::Digest;
use onus_records::Seq;
use tokio_postgres::Row;

use super::{
    connection::{Call, call},
    session::{Session, digest, record},
};
use crate::{
    LedgerError, Query, Record, Snapshot, StoredPackage,
    packing::{PackageRow, select_packages},
    record::dated,
    store::{column, position},
};

/// A scan reads a page at a time, so that its visitor may read too. Pages grow, since many scans
/// want only their first record.
const PAGE_RECORDS: i64 = 1024;
/// A page ends early, with the record that takes its payloads past this size.
const PAGE_BYTES: i64 = 4 << 20;

macro_rules! page {
    ($order:literal) => {
        concat!(
            "SELECT * FROM (
                 SELECT *, sum(coalesce(octet_length(payload), 0)) OVER (ORDER BY seq ",
            $order,
            " ROWS UNBOUNDED PRECEDING) AS bytes FROM records WHERE seq BETWEEN $1 AND $2
                 AND ($3::text IS NULL OR type = $3) AND ($4::text IS NULL OR caller = $4)
                 AND ($5::text IS NULL OR capability = $5) AND ($6::text IS NULL OR decision = $6)
                 AND ($7::text IS NULL OR ts >= $7) AND ($8::text IS NULL OR ts < $8) ORDER BY seq ",
            $order,
            " LIMIT $9) page WHERE bytes - coalesce(octet_length(payload), 0) < $10"
        )
    };
}

impl Snapshot for Session<'_> {
    fn scan(
        &self,
        query: &Query,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), LedgerError> {
        let Query { from, to, kind, caller, capability, decision, since, until, newest_first } = query;
        if [kind, capability, decision].into_iter().flatten().any(|wanted| !is_storable(wanted)) {
            return Ok(());
        }
        let (mut from, mut to, mut limit) = (from.map_or(0, column), to.map_or(i64::MAX, column), 1_i64);
        let (caller, since, until) = (caller.map(|it| it.to_string()), since.map(dated), until.map(dated));
        let sql = if *newest_first { page!("DESC") } else { page!("ASC") };
        while from <= to {
            let page = self.query(call!(
                sql, from, to, kind, &caller, capability, decision, &since, &until, limit, PAGE_BYTES
            ))?;
            for row in &page {
                if visit(record(row)?).is_break() {
                    return Ok(());
                }
            }
            let Some(last) = page.last() else { break };
            let (seq, bytes): (i64, i64) = (last.try_get("seq")?, last.try_get("bytes")?);
            if (page.len() as i64) < limit && bytes < PAGE_BYTES {
                break;
            }
            (from, to) = if *newest_first { (from, seq - 1) } else { (seq + 1, to) };
            limit = PAGE_RECORDS.min(limit * 32);
        }
        Ok(())
    }

    fn hashes(&self, seqs: Range<u64>) -> Result<Vec<Digest>, LedgerError> {
        let sql = "SELECT hash FROM records WHERE seq >= $1 AND seq < $2 ORDER BY seq";
        let rows = self.query(call!(sql, column(Seq(seqs.start)), column(Seq(seqs.end))))?;
        rows.iter().map(|row| digest(row, 0)).collect()
    }

    fn open_range_start(&self) -> Result<Option<Record>, LedgerError> {
        let sql = "SELECT * FROM records WHERE type IN ('genesis', 'checkpoint') ORDER BY seq DESC LIMIT 1";
        let known = self.known.borrow().range_start.clone();
        known.map_or_else(|| self.one(call!(sql), record), |known| Ok(Some(known)))
    }

    fn record_of_input(&self, digest: Digest) -> Result<Option<Record>, LedgerError> {
        let sql = "SELECT * FROM records WHERE seq = (SELECT seq FROM loaded WHERE digest = $1)";
        self.one(call!(sql, digest.to_string()), record)
    }

    fn package(&self, id: &str) -> Result<Option<StoredPackage>, LedgerError> {
        let id = Some(id).filter(|id| is_storable(id));
        self.one(call!(select_packages!("id = $1"), id), package)
    }

    fn record_of_package(&self, id: &str) -> Result<Option<Record>, LedgerError> {
        let id = Some(id).filter(|id| is_storable(id));
        self.one(
            call!("SELECT * FROM records WHERE seq = (SELECT seq FROM packages WHERE id = $1)", id),
            record,
        )
    }

    fn package_of(&self, seq: Seq) -> Result<Option<StoredPackage>, LedgerError> {
        self.one(call!(select_packages!("seq = $1"), column(seq)), package)
    }

    fn knowledge_digests(&self) -> Result<Vec<Digest>, LedgerError> {
        self.query(call!("SELECT digest FROM knowledge"))?.iter().map(|row| digest(row, 0)).collect()
    }

    fn knowledge(&self, digest: Digest) -> Result<Option<Vec<u8>>, LedgerError> {
        let call = call!("SELECT body FROM knowledge WHERE digest = $1", digest.to_string());
        self.one(call, |row| Ok(row.try_get(0)?))
    }

    fn principal(&self, issuer: &str, identity: &str) -> Result<Option<Digest>, LedgerError> {
        let sql = "SELECT hash FROM principals WHERE issuer = $1 AND identity = $2";
        self.one(call!(sql, issuer, identity.as_bytes()), |row| digest(row, 0))
    }

    fn shelved(&self, shelf: &str, key: &str) -> Result<Option<String>, LedgerError> {
        let place = (shelf.to_owned(), key.to_owned());
        let unsent = self.unsent.borrow().shelved.get(&place).map(|(value, _)| value.clone());
        let known = unsent.or_else(|| self.known.borrow().shelved.get(&place).cloned());
        let fetch = || {
            let sql = "SELECT value FROM shelves WHERE shelf = $1 AND key = $2";
            let rows = self.send(vec![call!(sql, shelf, key.as_bytes())])?;
            Ok::<_, LedgerError>(rows.first().map(|row| row.try_get(0)).transpose()?)
        };
        let value = known.map_or_else(fetch, Ok)?;
        self.known.borrow_mut().note_read(place, value.as_deref());
        Ok(value)
    }

    fn shelved_under(
        &self,
        shelf: &str,
        prefix: &str,
        limit: u32,
    ) -> Result<Vec<(String, String)>, LedgerError> {
        let sql = "SELECT key, value FROM shelves WHERE shelf = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4";
        // No byte of UTF-8 is 0xFF.
        let rows = self.query(call!(
            sql,
            shelf,
            prefix.as_bytes(),
            [prefix.as_bytes(), &[0xFF]].concat(),
            i64::from(limit)
        ))?;
        let read = |row: &Row| Ok((String::from_utf8_lossy(row.try_get(0)?).into_owned(), row.try_get(1)?));
        rows.iter().map(read).collect()
    }

    fn index_parts(&self, volumes: Range<u64>, part: u8) -> Result<Vec<(u64, Vec<u8>)>, LedgerError> {
        let sql = "SELECT volume, body FROM index_parts WHERE volume >= $1 AND volume < $2 AND part = $3";
        let (from, to) = (column(Seq(volumes.start)), column(Seq(volumes.end)));
        let rows = self.query(call!(sql, from, to, i16::from(part)))?;
        rows.iter().map(|row| Ok((position(row.try_get(0)?).0, row.try_get(1)?))).collect()
    }

    fn last_indexed(&self) -> Result<Option<u64>, LedgerError> {
        let sql = "SELECT volume FROM index_parts ORDER BY volume DESC LIMIT 1";
        self.one(call!(sql), |row| Ok(position(row.try_get(0)?).0))
    }

    fn head(&self) -> Result<Option<Record>, LedgerError> {
        let known = self.known.borrow().head.clone();
        known.map_or_else(|| self.first(&Query { newest_first: true, ..Query::default() }), |it| Ok(Some(it)))
    }
}

impl Session<'_> {
    pub(super) fn one<T>(
        &self,
        call: Call<'_>,
        read: impl FnOnce(&Row) -> Result<T, LedgerError>,
    ) -> Result<Option<T>, LedgerError> {
        self.query(call)?.first().map(read).transpose()
    }
}

/// The server refuses text with U+0000 even in a search, which would fail a whole commit.
fn is_storable(text: &str) -> bool {
    !text.contains('\0')
}

fn package(row: &Row) -> Result<StoredPackage, LedgerError> {
    let (id, origin, body) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    PackageRow { id, origin, body, packed: row.try_get(3)?, input: row.try_get(4)? }
        .unpack(row.try_get(5)?, row.try_get(6)?)
}
