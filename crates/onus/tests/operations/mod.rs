//! Running an instance for years: retention, erasure, backups, migration and faults.

#[path = "../../../onus-ledger/tests/ledger/database.rs"]
mod database;
#[path = "../../../onus-ledger/tests/ledger/relay.rs"]
#[expect(dead_code, reason = "the ledger's own tests use the rest")]
mod relay;

#[macro_use]
mod site;

mod backup;
mod erasure;
mod faults;
mod load;
mod postgres;
mod promotion;
mod retention;
mod reviews;
mod search;
mod stored;
mod upgrade;
