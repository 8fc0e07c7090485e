//! A stretch of the chain as JSON lines, CSV or OSCAL, a record at a time and from one snapshot.

mod fields;
mod oscal;

mod spreadsheet;

use std::{
    io::{self, BufWriter, Write},
    path::Path,
    str::FromStr,
};

use onus_files::{FileFault, Progress};
use onus_ledger::{LedgerError, Record, Snapshot};
use onus_records::{Genesis, Seq};
use serde::{Deserialize, de::IntoDeserializer};

use crate::{HistoryError, Selection, selection::each_record};

/// How an export is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// A record a line. Only this can be verified.
    #[default]
    Jsonl,
    /// A record a row, for a spreadsheet.
    Csv,
    /// OSCAL 1.1.2 assessment results, with an observation for each record.
    Oscal,
}

/// Writes the records of `selection` to `out`, as they stood when the call began, and counts them.
pub fn export_records(
    chain: &dyn Snapshot,
    selection: &Selection,
    format: ExportFormat,
    out: impl Write,
    progress: &dyn Progress,
) -> Result<u64, HistoryError> {
    let (range, out) = (selection.range_in(chain)?, BufWriter::with_capacity(1 << 16, out));
    let failed = FileFault::of(Path::new("the export"));
    let mut rendering: Box<dyn Rendering> = match format {
        ExportFormat::Jsonl => Box::new(JsonLines(out)),
        ExportFormat::Csv => Box::new(spreadsheet::Spreadsheet::begin(out).map_err(&failed)?),
        ExportFormat::Oscal => {
            Box::new(oscal::Results::begin(out, &instance_id(chain)?, &range).map_err(&failed)?)
        }
    };
    let records =
        each_record(chain, &range, ("exporting", progress), |it| Ok(rendering.add(&it).map_err(&failed)?))?;
    Ok(rendering.end().map(|()| records).map_err(failed)?)
}

fn instance_id(chain: &dyn Snapshot) -> Result<String, LedgerError> {
    let genesis = chain.record(Seq(0))?.map(|record| record.read::<Genesis>()).transpose()?;
    Ok(genesis.flatten().map(|genesis| genesis.instance_id).unwrap_or_default())
}

impl FromStr for ExportFormat {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.to_lowercase().into_deserializer())
    }
}

trait Rendering {
    fn add(&mut self, record: &Record) -> io::Result<()>;
    fn end(&mut self) -> io::Result<()>;
}

struct JsonLines<W>(W);

impl<W: Write> Rendering for JsonLines<W> {
    fn add(&mut self, record: &Record) -> io::Result<()> {
        record.write_line(&mut self.0)
    }

    fn end(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
