//! Writing, so that purged text can be wiped.
//!
//! `secure_delete` zeroes what is deleted, but not the copies that rebalancing a tree leaves behind.
//! So text that retention covers is only ever appended, and then blanked where it lies: neither moves a row.

use onus_json::Digest;
use onus_records::Seq;
use rusqlite::{Row, params};

use super::Session;
use crate::{
    LedgerError, Record,
    packing::PackageRow,
    record::Mirrored,
    store::{Expired, Transaction, column, position},
};

const BLANK_TIED: &str = "UPDATE tied SET seq = NULL, shelf = NULL, key = NULL, body = NULL";

impl Transaction for Session<'_> {
    fn is_loaded(&self, digest: Digest) -> Result<bool, LedgerError> {
        Ok(self.one("SELECT 1 FROM loaded WHERE digest = ?", [digest.to_string()], |_| Ok(()))?.is_some())
    }

    fn put_record(&self, record: Record) -> Result<(), LedgerError> {
        let Record { seq, ts, kind, mirrored, payload_hash, prev_hash, hash, sig, facets, payload } = record;
        let Mirrored { assurance, dev, enforcement, key_id, mode } = mirrored;
        let [payload_hash, prev_hash, hash] =
            [payload_hash, prev_hash, hash].map(|digest| digest.to_string());
        let row = params![
            column(seq),
            ts,
            kind,
            assurance,
            dev,
            enforcement,
            key_id.0,
            mode,
            payload_hash,
            prev_hash,
            hash,
            sig,
            facets.caller,
            facets.capability,
            facets.decision,
            payload
        ];
        // Any failure undoes the whole transaction, so SQLite need keep no journal to undo this statement.
        self.run("INSERT OR FAIL INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }

    fn mark_loaded(&self, digest: Digest, seq: Seq) -> Result<(), LedgerError> {
        self.run("INSERT INTO loaded VALUES (?, ?)", (digest.to_string(), column(seq)))
    }

    fn put_package(&self, seq: Seq, package: &PackageRow) -> Result<(), LedgerError> {
        let PackageRow { id, origin, body, packed, input } = package;
        self.run(
            "INSERT INTO packages VALUES (?, ?, ?, ?, ?, ?)",
            (column(seq), id, origin, body, packed, input),
        )
    }

    fn put_knowledge(&self, digest: Digest, bytes: &[u8]) -> Result<(), LedgerError> {
        self.run("INSERT INTO knowledge VALUES (?, ?) ON CONFLICT DO NOTHING", (digest.to_string(), bytes))
    }

    fn put_principal(
        &self,
        issuer: &str,
        identity: &str,
        subject: &str,
        hash: Digest,
    ) -> Result<(), LedgerError> {
        self.run("INSERT INTO principals VALUES (?, ?, ?, ?)", (issuer, identity, subject, hash.to_string()))
    }

    fn remove_principal(&self, issuer: &str, identity: &str) -> Result<(), LedgerError> {
        self.run("DELETE FROM principals WHERE issuer = ? AND identity = ?", [issuer, identity])
    }

    fn wipe_names(&self) -> Result<(), LedgerError> {
        // Rows of these tables move as others come and go, and can leave copies in pages that are still
        // in use. Emptying a table frees all of its pages, which zeroes them.
        ["principals", "shelves"].iter().try_for_each(|table| {
            Ok(self.connection()?.execute_batch(&format!(
                "CREATE TABLE kept AS SELECT * FROM {table}; DELETE FROM {table};
                 INSERT INTO {table} SELECT * FROM kept; DROP TABLE kept"
            ))?)
        })
    }

    fn shelve(&self, shelf: &str, key: &str, value: Option<&str>) -> Result<(), LedgerError> {
        self.run(&format!("{BLANK_TIED} WHERE shelf = ? AND key = ?"), [shelf, key])?;
        if self.connection()?.changes() > 0 {
            self.drop_blanks("tied", "body")?;
        }
        match value {
            Some(value) => self.run(
                "INSERT INTO shelves VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
                [shelf, key, value],
            ),
            None => self.run("DELETE FROM shelves WHERE shelf = ? AND key = ?", [shelf, key]),
        }
    }

    fn shelve_with(&self, record: Seq, shelf: &str, key: &str, value: &str) -> Result<(), LedgerError> {
        self.shelve(shelf, key, None)?;
        self.run("INSERT INTO tied VALUES (NULL, ?, ?, ?, ?)", (column(record), shelf, key, value))
    }

    fn put_index(&self, volume: u64, parts: &[Vec<u8>]) -> Result<(), LedgerError> {
        let volume = column(Seq(volume));
        self.run(
            "UPDATE index_parts SET volume = NULL, part = NULL, body = NULL WHERE volume = ?",
            [volume],
        )?;
        if self.connection()?.changes() > 0 {
            self.drop_blanks("index_parts", "body")?;
        }
        (0_u8..).zip(parts).try_for_each(|(part, body)| {
            self.run("INSERT INTO index_parts VALUES (NULL, ?, ?, ?)", (volume, part, body))
        })
    }

    fn expired(&self, kind: &str, before: &str, limit: u32) -> Result<Vec<Expired>, LedgerError> {
        let sql = "SELECT seq, ts, octet_length(payload) FROM records INDEXED BY expiry \
                   WHERE purgeable AND type = ? AND ts < ? ORDER BY ts LIMIT ?";
        let mut statement = self.connection()?.prepare_cached(sql)?;
        let read =
            |row: &Row<'_>| Ok(Expired { seq: position(row.get(0)?), ts: row.get(1)?, bytes: row.get(2)? });
        Ok(statement.query_map((kind, before, limit), read)?.collect::<Result<_, _>>()?)
    }

    fn purge(&self, records: &[Seq]) -> Result<(), LedgerError> {
        let blanks = [
            "UPDATE records SET caller = NULL, capability = NULL, decision = NULL, payload = NULL",
            "UPDATE packages SET id = NULL, origin = NULL, body = NULL, packed = NULL, input = NULL",
            BLANK_TIED,
        ];
        for sql in blanks.map(|blank| format!("{blank} WHERE seq = ?")) {
            records.iter().try_for_each(|&seq| self.run(&sql, [column(seq)]))?;
        }
        self.drop_blanks("packages", "id").and_then(|()| self.drop_blanks("tied", "body"))
    }

    fn mark(&self) -> Result<(), LedgerError> {
        if self.is_marked.replace(true) {
            self.run("RELEASE job", [])?;
        }
        self.run("SAVEPOINT job", [])
    }

    /// This fails where SQLite has ended the transaction by itself, as on a full disk.
    fn undo(&self) -> Result<(), LedgerError> {
        self.run("ROLLBACK TO job", [])
    }

    fn commit(self: Box<Self>) -> Result<(), LedgerError> {
        self.run("COMMIT", [])
    }
}

impl Session<'_> {
    /// Frees the pages of a table's oldest rows, once they are blank and too far from any that is not
    /// for the deletion to move it: rebalancing reaches two pages, and these rows fill four at least.
    fn drop_blanks(&self, table: &str, null_if_blank: &str) -> Result<(), LedgerError> {
        let sql = format!(
            "DELETE FROM {table} WHERE rowid < (
                 SELECT rowid FROM {table} WHERE rowid < coalesce(
                     (SELECT rowid FROM {table} WHERE {null_if_blank} NOT NULL ORDER BY rowid LIMIT 1), 1 << 62)
                 ORDER BY rowid DESC LIMIT 1 OFFSET 4000)"
        );
        self.run(&sql, [])
    }
}
