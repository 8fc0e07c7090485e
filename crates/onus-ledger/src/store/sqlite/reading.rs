use std::ops::{ControlFlow, Range};

use onus_json::Digest;
use onus_records::{KeyId, Seq};
use rusqlite::{Row, params, types::Type};

use super::Session;
use crate::{
    LedgerError, Query, Record, Snapshot, StoredPackage,
    packing::{PackageRow, select_packages},
    record::{Facets, Mirrored, dated},
    store::{column, position},
};

impl Snapshot for Session<'_> {
    fn scan(
        &self,
        query: &Query,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), LedgerError> {
        let order = if query.newest_first { "DESC" } else { "ASC" };
        let sql = format!(
            "SELECT * FROM records WHERE seq BETWEEN ?1 AND ?2 \
             AND (?3 IS NULL OR type = ?3) AND (?4 IS NULL OR caller = ?4) \
             AND (?5 IS NULL OR capability = ?5) AND (?6 IS NULL OR decision = ?6) \
             AND (?7 IS NULL OR ts >= ?7) AND (?8 IS NULL OR ts < ?8) ORDER BY seq {order}"
        );
        let mut statement = self.connection()?.prepare_cached(&sql)?;
        let Query { from, to, kind, caller, capability, decision, since, until, .. } = query;
        let (from, to) = (from.map_or(0, column), to.map_or(i64::MAX, column));
        let (caller, since, until) = (caller.map(|it| it.to_string()), since.map(dated), until.map(dated));
        let bounds = params![from, to, kind, caller, capability, decision, since, until];
        for found in statement.query_map(bounds, record)? {
            if visit(found?).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn hashes(&self, seqs: Range<u64>) -> Result<Vec<Digest>, LedgerError> {
        self.digests(
            "SELECT hash FROM records WHERE seq >= ? AND seq < ? ORDER BY seq",
            [column(Seq(seqs.start)), column(Seq(seqs.end))],
        )
    }

    fn open_range_start(&self) -> Result<Option<Record>, LedgerError> {
        let sql = "SELECT * FROM records INDEXED BY range_starts WHERE type IN ('genesis', 'checkpoint') \
                   ORDER BY seq DESC LIMIT 1";
        self.one(sql, [], record)
    }

    fn record_of_input(&self, digest: Digest) -> Result<Option<Record>, LedgerError> {
        let sql = "SELECT * FROM records WHERE seq = (SELECT seq FROM loaded WHERE digest = ?)";
        self.one(sql, [digest.to_string()], record)
    }

    fn package(&self, id: &str) -> Result<Option<StoredPackage>, LedgerError> {
        self.one(select_packages!("id = ?"), [id], unpacked)?.transpose()
    }

    fn record_of_package(&self, id: &str) -> Result<Option<Record>, LedgerError> {
        self.one("SELECT * FROM records WHERE seq = (SELECT seq FROM packages WHERE id = ?)", [id], record)
    }

    fn package_of(&self, seq: Seq) -> Result<Option<StoredPackage>, LedgerError> {
        self.one(select_packages!("seq = ? AND id NOT NULL"), [column(seq)], unpacked)?.transpose()
    }

    fn knowledge_digests(&self) -> Result<Vec<Digest>, LedgerError> {
        self.digests("SELECT digest FROM knowledge", [])
    }

    fn knowledge(&self, digest: Digest) -> Result<Option<Vec<u8>>, LedgerError> {
        self.one("SELECT body FROM knowledge WHERE digest = ?", [digest.to_string()], |row| row.get(0))
    }

    fn principal(&self, issuer: &str, identity: &str) -> Result<Option<Digest>, LedgerError> {
        self.one("SELECT hash FROM principals WHERE issuer = ? AND identity = ?", [issuer, identity], |row| {
            digest(row, 0)
        })
    }

    fn shelved(&self, shelf: &str, key: &str) -> Result<Option<String>, LedgerError> {
        let sql = "SELECT value FROM shelved WHERE shelf = ? AND key = ?";
        self.one(sql, [shelf, key], |row| row.get(0))
    }

    fn shelved_under(
        &self,
        shelf: &str,
        prefix: &str,
        limit: u32,
    ) -> Result<Vec<(String, String)>, LedgerError> {
        let sql =
            "SELECT key, value FROM shelved WHERE shelf = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?";
        let mut statement = self.connection()?.prepare_cached(sql)?;
        let bounds = (shelf, prefix, format!("{prefix}{}", char::MAX), limit);
        Ok(statement.query_map(bounds, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    fn index_parts(&self, volumes: Range<u64>, part: u8) -> Result<Vec<(u64, Vec<u8>)>, LedgerError> {
        let sql = "SELECT volume, body FROM index_parts WHERE volume >= ? AND volume < ? AND part = ?";
        let mut statement = self.connection()?.prepare_cached(sql)?;
        let bounds = (column(Seq(volumes.start)), column(Seq(volumes.end)), part);
        let read = |row: &Row<'_>| Ok((position(row.get(0)?).0, row.get(1)?));
        Ok(statement.query_map(bounds, read)?.collect::<Result<_, _>>()?)
    }

    fn last_indexed(&self) -> Result<Option<u64>, LedgerError> {
        let sql = "SELECT volume FROM index_parts WHERE volume NOT NULL ORDER BY volume DESC LIMIT 1";
        self.one(sql, [], |row| Ok(position(row.get(0)?).0))
    }

    fn head(&self) -> Result<Option<Record>, LedgerError> {
        self.one("SELECT * FROM records ORDER BY seq DESC LIMIT 1", [], record)
    }
}

pub(super) fn digest(row: &Row<'_>, index: usize) -> rusqlite::Result<Digest> {
    let text = row.get_ref(index)?.as_str()?;
    text.parse()
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, Box::new(error)))
}

pub(super) fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        seq: position(row.get(0)?),
        ts: row.get(1)?,
        kind: row.get(2)?,
        mirrored: Mirrored {
            assurance: row.get(3)?,
            dev: row.get(4)?,
            enforcement: row.get(5)?,
            key_id: KeyId(row.get(6)?),
            mode: row.get(7)?,
        },
        payload_hash: digest(row, 8)?,
        prev_hash: digest(row, 9)?,
        hash: digest(row, 10)?,
        sig: row.get(11)?,
        facets: Facets { caller: row.get(12)?, capability: row.get(13)?, decision: row.get(14)? },
        payload: row.get(15)?,
    })
}

pub(super) fn package(row: &Row<'_>) -> rusqlite::Result<PackageRow> {
    let (id, origin, body, packed, input) = row.try_into()?;
    Ok(PackageRow { id, origin, body, packed, input })
}

fn unpacked(row: &Row<'_>) -> rusqlite::Result<Result<StoredPackage, LedgerError>> {
    Ok(package(row)?.unpack(row.get_ref(5)?.as_str_or_null()?, row.get_ref(6)?.as_str_or_null()?))
}
