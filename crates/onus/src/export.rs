//! `onus export`.

use std::{io, path::PathBuf};

use anyhow::Result;
use clap::Args;
use onus_files::Bar;
use onus_history::{ExportFormat, Moment, Selection, export_bundle, export_records};

use crate::{location::Location, output::Reply};

/// Print the chain or a stretch of it, or write the bundle that an audit reads
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  onus export --bundle bundle\n  \
                        onus export --format csv --since 2026-10-01 --until 2026-11-01")]
pub(crate) struct Export {
    /// Make this folder, with the whole chain, its evidence packages and its knowledge bases
    #[arg(long, value_name = "OUT", conflicts_with_all = ["format", "from", "to", "since", "until"])]
    bundle: Option<PathBuf>,
    /// jsonl, which alone can be verified; csv; or oscal
    #[arg(long, default_value = "jsonl")]
    format: ExportFormat,
    #[command(flatten)]
    stretch: Stretch,
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Stretch {
    /// Start with this record
    #[arg(long, value_name = "SEQ")]
    from: Option<u64>,
    /// End with this record
    #[arg(long, value_name = "SEQ")]
    to: Option<u64>,
    /// Start at this date (in UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// End before this date or time
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
}

impl Stretch {
    pub(crate) fn selection(self) -> Selection {
        let Self { from, to, since, until } = self;
        Selection { from, to, since, until }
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
        let exported = export_bundle(chain, &out, &Bar::default())?;
        let (records, packages, bases) = (exported.records, exported.packages, exported.knowledge_bases);
        let out = out.display();
        Reply::new(
            &exported,
            format!("{out}: {records} record(s), {packages} package(s), {bases} knowledge base(s)"),
        )
    }
}
