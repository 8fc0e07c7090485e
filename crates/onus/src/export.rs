//! `onus export` and `onus receipt`.

use std::{
    io::{self, Write},
    path::PathBuf,
    str::FromStr,
};

use anyhow::Result;
use clap::Args;
use onus_files::Bar;
use onus_history::{ExportFormat, Moment, Selection, export_bundle, export_records, receipt};
use onus_records::Seq;

use crate::{location::Location, output::Reply};

/// Print the chain or a stretch of it, or write the bundle that an audit reads
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  onus export --bundle bundle\n  \
                        onus export --bundle q3.tar.zst --from 2026-07-01 --to 2026-10-01\n  \
                        onus export --format csv --since 2026-10-01 --until 2026-11-01")]
pub(crate) struct Export {
    /// Make this .tar.zst, or this folder, with the records and all that their decisions read
    #[arg(long, value_name = "OUT", conflicts_with = "format")]
    bundle: Option<PathBuf>,
    /// jsonl, which alone can be verified; csv; or oscal
    #[arg(long, default_value = "jsonl")]
    format: ExportFormat,
    #[command(flatten)]
    stretch: Stretch,
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Stretch {
    /// Start with this record, or at this date (in UTC) or RFC 3339 time
    #[arg(long, value_name = "SEQ|TIME")]
    from: Option<Bound>,
    /// End with this record, or before this date or time
    #[arg(long, value_name = "SEQ|TIME")]
    to: Option<Bound>,
    /// Start at this date (in UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// End before this date or time
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
}

#[derive(Clone, Copy, Debug)]
enum Bound {
    Record(u64),
    Time(Moment),
}

/// Print one record with the proof that the chain holds it, for `onus audit`
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus receipt 42 > receipt.json")]
pub(crate) struct Receipt {
    /// The record
    seq: u64,
    /// Add the policy, the sources and the token's grant that it read, so that it can be replayed
    #[arg(long)]
    inputs: bool,
}

impl FromStr for Bound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = |_| text.parse().map(Self::Time).map_err(|cause| format!("{cause}, or a record's number"));
        text.parse().map(Self::Record).or_else(time)
    }
}

impl Receipt {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open_existing()?;
        let ledger = instance.ledger();
        let receipt =
            receipt(&*ledger.snapshot()?, Seq(self.seq), self.inputs, &|head| ledger.sign_head(head))?;
        // As it is, since making it safe for a terminal would change what is signed.
        writeln!(io::stdout(), "{}", serde_json::to_string(&receipt)?)?;
        Ok(Reply::streamed())
    }
}

impl Stretch {
    pub(crate) fn selection(self) -> Selection {
        let Self { from, to, since, until } = self;
        let split = |bound| match bound {
            Some(Bound::Record(seq)) => (Some(seq), None),
            Some(Bound::Time(time)) => (None, Some(time)),
            None => (None, None),
        };
        let ((from, from_time), (to, to_time)) = (split(from), split(to));
        Selection { from, to, since: since.max(from_time), until: until.into_iter().chain(to_time).min() }
    }
}

impl Export {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Self { bundle, format, stretch } = self;
        let instance = location.open_existing()?;
        let chain = &*instance.ledger().snapshot()?;
        let Some(out) = bundle else {
            export_records(chain, &stretch.selection(), format, io::stdout().lock(), &Bar::default())?;
            return Ok(Reply::streamed());
        };
        let sign = |head| instance.ledger().sign_head(head);
        let exported = export_bundle(chain, &stretch.selection(), &out, &sign, &Bar::default())?;
        let (records, packages, bases) = (exported.records, exported.packages, exported.knowledge_bases);
        let out = out.display();
        Reply::new(
            &exported,
            format!("{out}: {records} record(s), {packages} package(s), {bases} knowledge base(s)"),
        )
    }
}
