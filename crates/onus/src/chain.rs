//! The commands that start and read an instance's chain.

use std::{num::NonZeroUsize, str::FromStr};

use anyhow::{Context, Result, bail};
use clap::Args;
use onus_history::{RecordSummary, saved_digests};
use onus_instance::Instance;
use onus_ledger::Query;
use onus_records::{PackageId, Seq};
use serde_json::{Value, json};

use crate::{location::Location, output::Reply, saved::SavedBodies, table::table};

/// Make an instance: its ledger, its key and its onus.toml
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus init --instance-id acme-production")]
pub(crate) struct Init {
    /// The name that the chain is bound to, and that auditors check it against [default: a random one]
    #[arg(long, value_name = "ID")]
    instance_id: Option<String>,
}

/// List the newest records
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus log --type verdict --limit 100")]
pub(crate) struct Log {
    /// How many at most
    #[arg(long, short = 'n', default_value = "50")]
    limit: NonZeroUsize,
    /// Only records of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = onus_ledger::RECORD_TYPES)]
    kind: Option<String>,
    /// Start at this record, in place of ending at the newest
    #[arg(long, value_name = "SEQ")]
    from: Option<u64>,
}

/// Print one record or evidence package, or check a saved request or reply against a gateway call
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  onus show 3\n  onus show 7 --request sent.json --reply received.json")]
pub(crate) struct Show {
    /// A record's number, or a package's id
    #[arg(value_name = "SEQ|PACKAGE_ID")]
    what: Shown,
    #[command(flatten)]
    saved: SavedBodies,
}

#[derive(Clone, Debug)]
enum Shown {
    Record(Seq),
    Package(PackageId),
}

impl Init {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = Instance::open(location.settings()?, self.instance_id.as_deref())?;
        instance.settings().write_example()?;
        let (id, folder) = (instance.ledger().instance_id(), location.folder().display());
        Reply::new(
            &json!({"instance_id": id, "dir": folder.to_string()}),
            format!(
                "The instance {id:?} is in {folder}.\nGive its auditors that id and the keys in {folder}/public."
            ),
        )
    }
}

impl Log {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let query = Query {
            kind: self.kind,
            from: self.from.map(Seq),
            newest_first: self.from.is_none(),
            ..Query::default()
        };
        let instance = location.open_existing()?;
        let mut records = onus_history::Search { query, ..Default::default() }
            .page(&*instance.ledger().snapshot()?, self.limit.get())?
            .records;
        records.sort_by_key(|record| record.seq);
        let rows = records.iter().map(
            |RecordSummary { seq, ts, kind, capability, decision, ending, about, .. }| {
                let what = capability.as_ref().unwrap_or(kind).clone();
                [
                    seq.to_string(),
                    ts.clone(),
                    what,
                    decision
                        .clone()
                        .or_else(|| json!(ending).as_str().map(str::to_owned))
                        .unwrap_or_default(),
                    format!("{about:.70}"),
                ]
            },
        );
        Reply::new(&json!({"records": records}), table(["SEQ", "TIME", "RECORD", "DECISION", "ABOUT"], rows))
    }
}

impl Show {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open_existing()?;
        let text = match self.what {
            Shown::Record(seq) if self.saved.is_given() => {
                return self.saved.check(saved_digests(&*instance.ledger().snapshot()?, seq)?);
            }
            Shown::Package(_) if self.saved.is_given() => {
                bail!("--request and --reply need a record's number")
            }
            Shown::Package(id) => instance.kernel().package(id)?.text,
            Shown::Record(seq) => {
                let record = instance.ledger().snapshot()?.record(seq)?;
                record.with_context(|| format!("there is no record {seq}"))?.line()
            }
        };
        let document: Value = onus_json::parse(&text)?;
        Ok(Reply::of_text(text, format!("{document:#}")))
    }
}

impl FromStr for Shown {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let record = || text.parse().map(|seq| Self::Record(Seq(seq)));
        text.parse()
            .map(Self::Package)
            .or_else(|_| record())
            .map_err(|_| "expected a number, or 32 hex digits")
    }
}
