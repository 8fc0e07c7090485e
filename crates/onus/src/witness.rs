//! `onus witness`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use onus_server::run_witness;
use onus_tlog::read_keys;
use onus_witness::Witness;
use serde_json::json;

use crate::{
    output::{Reply, note},
    serve::Socket,
    table::table,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Print the witness's verifier key, for operators and auditors
    #[command(after_help = "Example:\n  onus witness key witness --name audit.example/w1")]
    Key(Folder),
    /// Cosign checkpoints, until SIGTERM or Ctrl-C
    #[command(
        after_help = "Example:\n  onus witness serve witness --log-key acme.key --listen 127.0.0.1:7380"
    )]
    Serve {
        #[command(flatten)]
        folder: Folder,
        /// A log's key, as `onus anchor key` prints it, or a file with one on each line; repeatable
        #[arg(long = "log-key", value_name = "KEY|FILE", required = true)]
        logs: Vec<String>,
        #[command(flatten)]
        socket: Socket,
    },
    /// Show the last tree that was cosigned for each log, and any conflicts; exit 1 if there is one
    #[command(after_help = "Example:\n  onus witness status witness")]
    Status {
        /// The witness's folder
        folder: PathBuf,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Folder {
    /// The witness's folder, which holds its key and what it has cosigned
    folder: PathBuf,
    /// Make a witness with this name, if the folder has none
    #[arg(long)]
    name: Option<String>,
}

impl Command {
    pub(crate) fn run(self) -> Result<Reply> {
        match self {
            Self::Key(folder) => {
                let key = folder.open()?.key().to_string();
                Reply::new(&json!({"key": key}), key)
            }
            Self::Serve { folder, logs, socket } => {
                let (logs, witness) = (read_keys(&logs)?, folder.open()?);
                socket.run(async |listener| run_witness(witness, logs, listener).await)
            }
            Self::Status { folder } => status(&Witness::open(&folder, None)?),
        }
    }
}

impl Folder {
    fn open(&self) -> Result<Witness> {
        Ok(Witness::open(&self.folder, self.name.as_deref())?)
    }
}

fn status(witness: &Witness) -> Result<Reply> {
    let (mut logs, mut rows, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for last in witness.cosigned()? {
        let (head, at) = (last.head, last.cosigned_at(witness.key()).map(|time| time.to_string()));
        logs.push(json!({"origin": last.origin, "head": head, "cosigned_at": at, "note": last.to_string()}));
        rows.push([last.origin, head.size.to_string(), at.unwrap_or_default(), head.root.to_string()]);
    }
    for (file, conflict) in witness.conflicts()? {
        let what = if conflict.is_proved { "signed two chains" } else { "may have signed two chains" };
        note(format_args!("error: {} {what}; see {}", conflict.origin, file.display()));
        conflicts.push(conflict);
    }
    let human = if rows.is_empty() {
        "It has cosigned nothing.".to_owned()
    } else {
        table(["LOG", "RECORDS", "COSIGNED", "ROOT"], rows)
    };
    let json = json!({"key": witness.key().to_string(), "logs": logs, "conflicts": conflicts});
    Ok(Reply::new(&json, human)?.passed(conflicts.is_empty()))
}
