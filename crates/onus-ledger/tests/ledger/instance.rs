//! A scratch instance, and the verifier's judgement of it.

use std::{ops::ControlFlow, path::PathBuf, process::Command};

use onus_ledger::{Committed, Entry, LedgerError, Options, Query, Record, Recorder};
use onus_verify::{Keys, Report};
use serde_json::json;
use tempfile::TempDir;

use crate::database::Database;

pub(crate) const ID: &str = "test-instance";

pub(crate) struct Instance(TempDir, Option<Database>);

impl Instance {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), None)
    }

    pub(crate) fn on_postgres() -> Self {
        Self(tempfile::tempdir().unwrap(), Some(Database::new()))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn open(&self) -> Recorder {
        self.open_with(|_| {}).unwrap()
    }

    pub(crate) fn open_with(&self, adjust: impl FnOnce(&mut Options)) -> Result<Recorder, LedgerError> {
        let database = self.1.as_ref().map(|database| database.url.parse().unwrap());
        let mut options = Options { instance_id: Some(ID.to_owned()), database, ..Options::default() };
        adjust(&mut options);
        Recorder::open(self.0.path(), options)
    }

    pub(crate) fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("ledger.db")).unwrap()
    }

    /// The one of two statements that this instance's store understands.
    pub(crate) fn either<'s>(&self, sqlite: &'s str, postgres: &'s str) -> &'s str {
        if self.1.is_some() { postgres } else { sqlite }
    }

    /// Runs `sql` on the store, behind the ledger's back.
    pub(crate) fn run(&self, sql: &str) -> Result<(), String> {
        match &self.1 {
            Some(database) => database.run(sql).map(drop),
            None => self.database().execute_batch(sql).map_err(|error| error.to_string()),
        }
    }

    /// The database and its log. Closing them in this process would drop SQLite's locks on them.
    pub(crate) fn sqlite_bytes(&self) -> Vec<u8> {
        Command::new("cat")
            .args(["ledger.db", "ledger.db-wal"].map(|name| self.path(name)))
            .output()
            .unwrap()
            .stdout
    }

    #[track_caller]
    pub(crate) fn verified(&self, ledger: &Recorder) -> Report {
        let keys = Keys::load(&[self.path("public")]).unwrap();
        let options = onus_verify::Options { instance_id: Some(ID.to_owned()), ..Default::default() };
        let report = onus_verify::verify_chain(export(ledger).as_bytes(), &keys, &options).unwrap();
        assert!(report.complete, "{report}");
        report
    }
}

pub(crate) fn append(ledger: &Recorder, text: &str) -> Result<Committed, LedgerError> {
    ledger.submit(Entry::verdict(&json!({"text": text}), Vec::new())?).wait()
}

pub(crate) fn records(ledger: &Recorder) -> Vec<Record> {
    let mut records = Vec::new();
    let mut keep = |record| {
        records.push(record);
        ControlFlow::Continue(())
    };
    ledger.snapshot().unwrap().scan(&Query::default(), &mut keep).unwrap();
    records
}

pub(crate) fn kinds(ledger: &Recorder) -> String {
    records(ledger).into_iter().map(|record| record.kind).collect::<Vec<_>>().join(" ")
}

pub(crate) fn export(ledger: &Recorder) -> String {
    let mut out = Vec::new();
    records(ledger).iter().for_each(|record| record.write_line(&mut out).unwrap());
    String::from_utf8(out).unwrap()
}
