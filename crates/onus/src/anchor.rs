//! `onus checkpoint` and `onus anchor`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use onus_anchors::Status;
use onus_files::create_folder;
use serde_json::json;

use crate::{
    location::{Location, local_caller},
    output::{Reply, note, record_line},
    stamps::Stamps,
    table::table,
};

/// Seal the records since the last checkpoint under a Merkle root, and publish it; exit 1 if a publisher
/// failed
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus checkpoint --if-due")]
pub(crate) struct Checkpoint {
    /// Only if enough records or time have passed, as for a scheduled job
    #[arg(long)]
    if_due: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Compare the chain with its anchors, and show how far each publisher has come; exit 1 on a fault
    #[command(after_help = "Example:\n  onus anchor status")]
    Status,
    /// Print the instance's origin and the verifier key in force, to give to a witness
    #[command(after_help = "Example:\n  onus anchor key > acme.key")]
    Key,
    /// Go on from a chain that is behind its anchors, and record that its later records are lost
    #[command(after_help = "Example:\n  onus anchor accept-fork --reason \"disk lost; restored from 3 May\"")]
    AcceptFork {
        /// Why, for the auditors
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Record again although a publisher cannot be reached to show that the instance was not restored
    #[command(
        after_help = "Example:\n  onus anchor go-on --reason \"the bucket is down; nothing was restored\""
    )]
    GoOn {
        /// Why, for the auditors
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Copy an instance's anchors from a bucket or folder, for --anchor; this needs no ledger
    #[command(after_help = "Example:\n  onus anchor fetch vault anchors --instance-id acme-production \
                            --config auditor.toml")]
    Fetch {
        /// Its name under [anchors] in the settings
        publisher: String,
        /// The folder to make
        out: PathBuf,
        /// The instance whose anchors they are
        #[arg(long, value_name = "ID")]
        instance_id: String,
    },
    Stamps(Stamps),
}

impl Checkpoint {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open_existing()?;
        let (ledger, anchors) = (instance.ledger(), &instance.settings().anchors);
        // A publisher that does not answer here is reported below.
        anchors.guard(ledger)?;
        let record = if self.if_due { ledger.checkpoint_if_due()? } else { ledger.checkpoint()? };
        let nothing =
            if self.if_due { "No checkpoint is due." } else { "The last record is already a checkpoint." };
        let sealed = record.map_or(nothing.to_owned(), record_line);
        let status = anchors.publish(ledger)?;
        while ledger.extend_tree()? {}
        let reply =
            Reply::new(&json!({"record": record, "anchors": status}), sealed + "\n" + &shown(&status));
        Ok(reply?.passed(note_faults(&status)))
    }
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        match self {
            Self::Status => status(location),
            Self::Key => {
                let key = location.open_existing()?.ledger().log_key()?;
                let origin = key.origin();
                Reply::new(
                    &json!({"origin": origin, "key": key.to_string()}),
                    format!("# origin: {origin}\n{key}"),
                )
            }
            Self::AcceptFork { reason } => accept_fork(location, &reason),
            Self::GoOn { reason } => {
                let instance = location.open_existing()?;
                let record = instance.go_on(local_caller(&instance)?, &reason)?;
                Reply::new(&json!({"record": record}), format!("The chain goes on.\n{}", record_line(record)))
            }
            Self::Fetch { publisher, out, instance_id } => {
                let anchors = location.settings()?.anchors;
                let fetched = create_folder(&out, |draft| {
                    anyhow::Ok(anchors.fetch(&publisher, &instance_id, draft)?)
                })?;
                for file in &fetched.not_anchors {
                    note(format_args!("warning: left out {file:?}, or a version of it, as no anchor"));
                }
                let forks = fetched.forks.iter().map(|fork| format!("\nThe chain was forked: see {fork}."));
                let (count, forks) = (fetched.anchors, forks.collect::<String>());
                Reply::new(&fetched, format!("{}: {count} anchor(s){forks}", out.display()))
            }
            Self::Stamps(command) => command.run(),
        }
    }
}

fn status(location: &Location) -> Result<Reply> {
    let instance = location.open_existing()?;
    let (ledger, anchors) = (instance.ledger(), &instance.settings().anchors);
    anchors.guard(ledger)?;
    let status = anchors.status(ledger)?;
    let human = if status.publishers.is_empty() {
        "The settings have no [anchors].".to_owned()
    } else {
        shown(&status)
    };
    Ok(Reply::new(&status, human)?.passed(note_faults(&status)))
}

fn accept_fork(location: &Location, reason: &str) -> Result<Reply> {
    let instance = location.open_existing()?;
    instance.settings().anchors.guard(instance.ledger())?;
    let fork = instance.accept_fork(local_caller(&instance)?, reason)?;
    let (folder, record) = (&fork.folder, record_line(fork.record));
    Reply::new(
        &fork,
        format!("The chain goes on. Tell its auditors that its anchors are now in {folder}\n{record}"),
    )
}

fn shown(status: &Status) -> String {
    if status.publishers.is_empty() {
        return String::new();
    }
    let rows = status.publishers.iter().map(|publisher| {
        let state = match (&publisher.error, publisher.lag_seconds) {
            (Some(_), _) => "failing".to_owned(),
            (None, Some(seconds)) => format!("{seconds} s behind"),
            (None, None) if publisher.kind == "rfc3161" => "up to date, not verified".to_owned(),
            (None, None) => "up to date".to_owned(),
        };
        let published = publisher.published.map_or("none".to_owned(), |seq| seq.to_string());
        [publisher.name.clone(), published, state, publisher.target.clone()]
    });
    table(["PUBLISHER", "CHECKPOINT", "STATE", "TARGET"], rows)
}

/// Gives whether there is none.
fn note_faults(status: &Status) -> bool {
    let failures =
        status.publishers.iter().filter_map(|it| Some(format!("{}: {}", it.name, it.error.as_ref()?)));
    status.hold.iter().cloned().chain(failures).for_each(|fault| note(format_args!("error: {fault}")));
    status.is_ok()
}
