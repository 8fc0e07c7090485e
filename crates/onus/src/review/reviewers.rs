//! `onus reviewer`.

use std::{fs, path::PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use onus_json::Members;
use onus_records::{Reviewer, ReviewerKey};
use serde_json::json;

use super::{
    desk::Server,
    key_file::{Obtained, obtain, public_pem},
    quoting::escaped,
};
use crate::{
    location::Location,
    output::{Reply, note},
    table::table,
};

/// Manage reviewers and their keys
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus reviewer add dana --key dana.pem")]
pub(crate) struct Reviewers {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: Server,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Enrol a reviewer's key; the instance keeps only its public half
    #[command(after_help = "Example:\n  onus reviewer add dana --key dana.pub.pem")]
    Add {
        /// What policies and records call them
        name: String,
        /// A public or private key's file, or a public key in hex; a private key is made if there is no such file
        #[arg(long, value_name = "FILE|HEX")]
        key: PathBuf,
    },
    /// Print a key's public half in PEM, for enrolment and for auditors; this needs no instance
    #[command(after_help = "Example:\n  onus reviewer key dana.pem > dana.pub.pem")]
    Key {
        /// A key's file, or a public key in hex; a private key is made if there is no such file
        #[arg(value_name = "FILE|HEX")]
        key: PathBuf,
    },
    /// List the reviewers and their public keys
    #[command(after_help = "Example:\n  onus reviewer list")]
    List,
    /// Retire a reviewer's keys, with effect at once; what they signed before stands
    #[command(after_help = "Example:\n  onus reviewer remove dana")]
    Remove {
        /// Whose keys
        name: String,
        /// Only this one, as `onus reviewer list` shows it
        #[arg(long, value_name = "HEX")]
        key: Option<ReviewerKey>,
    },
}

impl Reviewers {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        match self.command {
            Command::Add { name, key: file } => {
                let Obtained { key, is_new } = obtain(&file)?;
                let enrolled =
                    self.server.desk_or(|| location.open()).and_then(|desk| desk.add_reviewer(&name, key));
                if is_new && enrolled.is_err() {
                    _ = fs::remove_file(&file);
                }
                let reviewer = enrolled?;
                let made = is_new.then(|| {
                    format!("\nIts private half is in {}; only they should have it.", file.display())
                });
                let words = format!(
                    "{:?} is enrolled with the key {key}.{}",
                    reviewer.name,
                    made.unwrap_or_default()
                );
                Reply::new(&reviewer.and("public_key", key), words)
            }
            Command::Key { key: file } => {
                let Obtained { key, is_new } = obtain(&file)?;
                if is_new {
                    note(format_args!("Made a private key in {}; give nobody that file.", file.display()));
                }
                let pem = public_pem(key)?;
                Reply::new(&json!({"public_key": key, "pem": pem}), pem)
            }
            Command::List => {
                let reviewers = self.server.desk(location)?.reviewers()?;
                let rows = reviewers.iter().flat_map(|Reviewer { name, keys, .. }| {
                    let removed = keys.is_empty().then(|| "(removed)".to_owned());
                    keys.iter().map(ToString::to_string).chain(removed).map(|key| [escaped(name), key])
                });
                Reply::new(&json!({"reviewers": reviewers}), table(["NAME", "KEY"], rows))
            }
            Command::Remove { name, key } => {
                let reviewer = self.server.desk(location)?.remove_reviewer(&name, key)?;
                Reply::new(&reviewer, format!("{:?} has {} key(s) left.", reviewer.name, reviewer.keys.len()))
            }
        }
    }
}
