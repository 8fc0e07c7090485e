//! Bringing a database's tables up to this version's.

use super::connection::{Connection, call};
use crate::{LedgerError, store::pending_migrations};

/// The migration at index `n` takes the schema from version `n` to `n + 1`. A released one never changes.
pub(super) const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// A schema that is up to date is only read, so that replicas can run under a role that owns nothing.
pub(super) fn migrate(connection: &mut Connection) -> Result<(), LedgerError> {
    if pending_migrations(&MIGRATIONS, version(connection)?)?.is_empty() {
        return Ok(());
    }
    // Replicas that start together take turns, under a lock whose number spells "onus".
    connection.script("SELECT pg_advisory_lock(1869510003)")?;
    let pending = pending_migrations(&MIGRATIONS, version(connection)?)?.concat();
    // The statements of one script are one transaction.
    connection.script(&format!("{pending} UPDATE schema_version SET version = {}", MIGRATIONS.len()))?;
    Ok(connection.script("SELECT pg_advisory_unlock_all()")?)
}

fn version(connection: &mut Connection) -> Result<i32, LedgerError> {
    let mut row = |sql| {
        let row = connection.exchange(&[call!(sql)])?.concat().pop();
        row.ok_or_else(|| LedgerError::Store("its schema has no version".to_owned()))
    };
    let found = row("SELECT current_setting('server_encoding'), EXISTS (
        SELECT FROM pg_class WHERE relname = 'schema_version' AND pg_table_is_visible(oid))")?;
    let encoding: &str = found.try_get(0)?;
    if encoding != "UTF8" {
        return Err(LedgerError::Store(format!(
            "its encoding is {encoding}; create it with ENCODING 'UTF8'"
        )));
    }
    if found.try_get(1)? { Ok(row("SELECT version FROM schema_version")?.try_get(0)?) } else { Ok(0) }
}
