//! Copying the whole of a SQLite ledger: into a file, or into another store for good.

use std::path::Path;

use rusqlite::Row;

use super::{
    Session, Sqlite,
    reading::{digest, package, record},
};
use crate::{
    LedgerError, Record, Snapshot,
    store::{Store, Transaction, position},
};

impl Sqlite {
    /// Writes one snapshot into the new file `out`, without its free space. Writers go on meanwhile.
    pub(crate) fn copy_to(&self, out: &Path) -> Result<(), LedgerError> {
        self.transaction("BEGIN")?;
        let name = out.to_str().ok_or_else(|| LedgerError::at(out)("this name is not UTF-8"))?;
        self.borrowed(&self.readers)?.run("VACUUM INTO ?", [name])
    }

    /// Moves everything into `target`, which is known as `place`, and gives the head. This file is
    /// closed before the copy commits, so the chain never has two homes; if that commit then fails,
    /// calling this again finishes the move.
    pub(crate) fn move_to(
        &self,
        target: &dyn Store,
        place: &str,
        advance: &dyn Fn(),
    ) -> Result<Record, LedgerError> {
        let (source, copy) = (self.session("BEGIN IMMEDIATE")?, target.begin()?);
        let head = source.head()?.ok_or_else(|| LedgerError::Store("the chain is empty".to_owned()))?;
        let moved: Option<String> = source.one("SELECT place FROM moved", [], |row| row.get(0))?;
        let has_head = || copy.record(head.seq).map(|found| found.is_some_and(|it| it.hash == head.hash));
        match (copy.head()?, moved) {
            (Some(_), Some(_)) if has_head()? => return Ok(head),
            (Some(_), _) => {
                return Err(LedgerError::Instance(format!("{place} holds a chain; name an empty database")));
            }
            (None, Some(moved)) if moved != place => {
                let cause = format!("the ledger has moved to {moved}, and a second copy would fork it");
                return Err(LedgerError::Instance(cause));
            }
            (None, _) => {}
        }
        source.copy_rows(&*copy, advance)?;
        if !has_head()? {
            return Err(LedgerError::Store("the copy ends in another record".to_owned()));
        }
        source.run("INSERT INTO moved VALUES (?) ON CONFLICT DO NOTHING", [place])?;
        source.run("COMMIT", [])?;
        copy.commit().map(|()| head)
    }
}

impl Session<'_> {
    fn copy_rows(&self, copy: &dyn Transaction, advance: &dyn Fn()) -> Result<(), LedgerError> {
        let text = |row: &Row<'_>, index: usize| row.get::<_, String>(index);
        self.each("SELECT * FROM records ORDER BY seq", |row| {
            advance();
            copy.put_record(record(row)?)
        })?;
        self.each("SELECT * FROM loaded", |row| copy.mark_loaded(digest(row, 0)?, position(row.get(1)?)))?;
        self.each("SELECT id, origin, body, packed, input, seq FROM packages WHERE id NOT NULL", |row| {
            copy.put_package(position(row.get(5)?), &package(row)?)
        })?;
        self.each("SELECT * FROM knowledge", |row| {
            copy.put_knowledge(digest(row, 0)?, &row.get::<_, Vec<u8>>(1)?)
        })?;
        self.each("SELECT * FROM principals", |row| {
            copy.put_principal(&text(row, 0)?, &text(row, 1)?, &text(row, 2)?, digest(row, 3)?)
        })?;
        self.each("SELECT * FROM shelves", |row| {
            copy.shelve(&text(row, 0)?, &text(row, 1)?, Some(&text(row, 2)?))
        })?;
        self.each("SELECT seq, shelf, key, body FROM tied WHERE body NOT NULL", |row| {
            copy.shelve_with(position(row.get(0)?), &text(row, 1)?, &text(row, 2)?, &text(row, 3)?)
        })
    }

    fn each(
        &self,
        sql: &str,
        visit: impl FnMut(&Row<'_>) -> Result<(), LedgerError>,
    ) -> Result<(), LedgerError> {
        self.connection()?.prepare(sql)?.query_and_then([], visit)?.collect()
    }
}
