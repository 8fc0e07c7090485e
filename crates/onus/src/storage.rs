//! The commands that look after an instance's store: migration, retention, erasure and backup.

use std::{ops::ControlFlow, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use onus_files::{Bar, Progress};
use onus_instance::back_up;
use onus_ledger::move_to_postgres;
use serde_json::json;

use crate::{
    location::{Location, local_caller},
    output::{Reply, note},
    table::table,
};

#[derive(Debug, Subcommand)]
pub(crate) enum LedgerCommand {
    /// Move the ledger from SQLite to the empty PostgreSQL database that the settings name
    #[command(
        after_help = "Example:\n  ONUS_LEDGER_URL=postgres://onus@db.example.com/onus onus ledger migrate"
    )]
    Migrate,
}

#[derive(Debug, Subcommand)]
pub(crate) enum RetentionCommand {
    /// Remove for good the payloads that are older than [retention] in onus.toml allows
    #[command(after_help = "Example:\n  onus retention purge --dry-run")]
    Purge {
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum PrincipalCommand {
    /// Delete a person's tokens, and every link from them to the callers in records
    #[command(after_help = "Example:\n  onus principal erase ada")]
    Erase {
        /// A token's name or id, or a local user's name
        person: String,
    },
}

/// Copy an instance on SQLite, with its private keys, while it is in use
#[derive(Debug, Args)]
#[command(after_help = "To restore it, put the copy where the location's folder was.\n\n\
                        Example:\n  onus backup /backups/onus-monday")]
pub(crate) struct Backup {
    /// The folder to make
    out: PathBuf,
}

impl LedgerCommand {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Self::Migrate = self;
        let url = location.settings()?.storage.database;
        let url = url.context("name the database in `[ledger] url` or ONUS_LEDGER_URL")?;
        let bar = Bar::counting("records copied");
        let head = move_to_postgres(location.folder(), &url, &|| bar.advance(1))?;
        let (records, hash, folder) = (head.seq.0 + 1, head.hash, location.folder().display());
        Reply::new(
            &json!({"records": records, "head": {"seq": head.seq, "hash": hash}, "database": url.to_string()}),
            format!(
                "{records} record(s) are in {url}, ending in {hash}.\nRestart every server with that URL. Then \
                 delete {folder}/ledger.db*, which retention and erasure no longer reach."
            ),
        )
    }
}

impl RetentionCommand {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Self::Purge { dry_run } = self;
        let instance = location.open_existing()?;
        let (ledger, retention) = (instance.ledger(), &instance.settings().storage.retention);
        ensure!(
            !retention.is_empty(),
            r#"the settings give no period, such as `verdict = "90d"` under [retention]"#
        );
        let purge = if dry_run {
            ledger.expired(retention)?
        } else {
            let bar = Bar::counting("payloads purged");
            instance.purge(Some(local_caller(&instance)?), |payloads| {
                bar.advance(payloads);
                ControlFlow::Continue(())
            })?
        };
        if purge.log_remains {
            note(
                "warning: a reader, such as an export, keeps purged text in SQLite's log; purge again after it",
            );
        }
        let total: u64 = purge.by_type.values().map(|tally| tally.payloads).sum();
        let rows = purge.by_type.iter().map(|(kind, tally)| {
            [kind.clone(), tally.payloads.to_string(), tally.from_seq.to_string(), tally.to_seq.to_string()]
        });
        let listing = if total > 0 { table(["TYPE", "PAYLOADS", "FROM", "TO"], rows) } else { String::new() };
        let verb = if dry_run { "would be purged" } else { "purged" };
        Reply::new(
            &json!({"dry_run": dry_run, "payloads": total, "by_type": purge.by_type, "log_remains": purge.log_remains}),
            format!("{total} payload(s) {verb}.\n{listing}"),
        )
    }
}

impl PrincipalCommand {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Self::Erase { person } = self;
        let instance = location.open_existing()?;
        let erasure = instance.erase_person(local_caller(&instance)?, &person)?;
        if erasure.log_remains {
            note(
                "warning: a reader, such as an export, keeps the name in SQLite's log; erase again after it",
            );
        }
        Reply::new(
            &erasure,
            format!("{} principal(s) are no longer linked to anyone.", erasure.principals.len()),
        )
    }
}

impl Backup {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let head = back_up(&location.settings()?, &self.out)?;
        let (records, hash, out) = (head.seq.0 + 1, head.hash, self.out.display());
        Reply::new(
            &json!({"records": records, "head": {"seq": head.seq, "hash": hash}, "dir": out.to_string()}),
            format!(
                "{out}: {records} record(s), ending in {hash}.\nIt holds any private keys of the folder; guard it like them."
            ),
        )
    }
}
