//! `onus key`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use onus_files::{FileFault, create_folder};
use onus_ledger::{Ledger, PublicKey, vouchers};
use serde_json::json;

use crate::{
    location::Location,
    output::{Reply, record_line},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Retire the key in the folder for a new one, or for the root key in the settings
    #[command(after_help = "Example:\n  onus key rotate")]
    Rotate {
        /// Retire the root key for a new key in the folder
        #[arg(long)]
        leave_root: bool,
    },
    /// Write the public half of each short-lived key, for a verifier that knows no vouchers
    #[command(after_help = "Example:\n  onus key vouched vouched-keys")]
    Vouched {
        /// A folder to make
        out: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open_existing()?;
        let (rotation, next) = match self {
            Self::Vouched { out } => return write_vouched(instance.ledger(), &out),
            Self::Rotate { leave_root: false } => (instance.ledger().rotate_key()?, ""),
            Self::Rotate { leave_root: true } => (
                instance.ledger().leave_root_key()?,
                " Take [root_key] out of the settings, or name another there.",
            ),
        };
        let (old, new, folder) = (&rotation.old_key_id, &rotation.new_key_id, location.folder().display());
        let record = record_line(rotation.record);
        Reply::new(
            &rotation,
            format!("{new} replaces {old}. Give auditors the new key in {folder}/public.{next}\n{record}"),
        )
    }
}

fn write_vouched(ledger: &Ledger, out: &Path) -> Result<Reply> {
    let vouchers = vouchers(&*ledger.snapshot()?)?;
    create_folder(out, |draft| {
        vouchers.iter().try_for_each(|voucher| {
            let key = PublicKey::from_hex(&voucher.key).context("a voucher is damaged")?;
            std::fs::write(draft.join(key.file_name()), key.pem()?).map_err(FileFault::of(out))?;
            anyhow::Ok(())
        })
    })?;
    Reply::new(
        &json!({"keys": vouchers.len()}),
        format!("{} key(s) are in {}.", vouchers.len(), out.display()),
    )
}
