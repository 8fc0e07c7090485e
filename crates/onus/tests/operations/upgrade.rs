//! A ledger of the last release, whose migration is killed on the way.

use std::{fs, os::unix::process::ExitStatusExt, process::Stdio};

use rusqlite::{Connection, config::DbConfig};

use super::stored::{goes_on, unpacked};
use crate::support::{Sandbox, eventually};

const RELEASED: &str = "1";
const SIGXFSZ: i32 = 25;

/// The sample with a log beside it, as a server that was killed leaves one, and that log's size.
fn with_a_log() -> (Sandbox, u64) {
    let sample = unpacked(RELEASED);
    let database = opened(&sample);
    database.execute_batch("PRAGMA journal_mode = WAL; VACUUM").unwrap();
    drop(database);
    let bytes = log_bytes(&sample);
    (sample, bytes)
}

/// Closing this leaves the log as it is.
fn opened(sample: &Sandbox) -> Connection {
    let database = Connection::open(sample.path(".onus/ledger.db")).unwrap();
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    database
}

fn log_bytes(sample: &Sandbox) -> u64 {
    fs::metadata(sample.path(".onus/ledger.db-wal")).unwrap().len()
}

fn schema(sample: &Sandbox) -> (i32, String) {
    let sql = "SELECT (SELECT * FROM pragma_user_version), (SELECT group_concat(sql) FROM sqlite_schema)";
    opened(sample).query_row(sql, [], |row| row.try_into()).unwrap()
}

/// The system kills a process at the write that takes a file past its limit. So each round ends the migration
/// further on, in the middle of a page.
#[test]
fn a_sqlite_ledger_is_whole_wherever_its_migration_is_killed() {
    let mut kills = 0;
    loop {
        let (sample, before) = with_a_log();
        let (released, kilobytes) = (schema(&sample), before / 1024 + 3 * (kills + 1));
        let script = format!("ulimit -c 0 -f {kilobytes}; exec env --default-signal=XFSZ \"$0\" log");
        let status =
            sample.program("bash").args(["-c", &script, env!("CARGO_BIN_EXE_onus")]).output().unwrap().status;
        if status.success() {
            assert_eq!((released.0, schema(&sample).0), (1, 2));
            break;
        }
        assert_eq!((status.signal(), log_bytes(&sample)), (Some(SIGXFSZ), 1024 * kilobytes));
        assert_eq!(schema(&sample), released);
        goes_on(&sample);
        kills += 1;
    }
    assert!(kills >= 5, "{kills}");
}

mod postgres {
    use super::*;
    use crate::operations::{site::database, stored::restore};

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn a_ledger_is_whole_after_its_migration_is_killed() {
        let (sample, (_running, database)) = (unpacked(RELEASED), database());
        restore(&sample, &database);
        // The migration's last statement, which raises the version, now never ends.
        let stall =
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
                     CREATE TRIGGER stall BEFORE UPDATE ON schema_version EXECUTE FUNCTION stall()";
        database.run(stall).unwrap();
        let stalled = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

        let mut migration = sample.command("log").stdout(Stdio::null()).spawn().unwrap();
        eventually(|| database.run(&format!("SELECT count(*) {stalled}")).unwrap() == "1");
        migration.kill().and_then(|()| migration.wait()).unwrap();
        database
            .run(&format!("SELECT pg_terminate_backend(pid) {stalled}; DROP FUNCTION stall CASCADE"))
            .unwrap();

        let schema = "SELECT version, to_regclass('index_parts') IS NOT NULL FROM schema_version";
        assert_eq!(database.run(schema).unwrap(), "1|f");
        goes_on(&sample);
        assert_eq!(database.run(schema).unwrap(), "2|t");
    }
}
