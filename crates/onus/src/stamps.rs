//! `onus anchor stamps`.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::Args;
use onus_anchors::TimeStamp;
use onus_files::{FileFault, create_folder};
use onus_json::Digest;
use onus_records::Seq;
use onus_verify::{Keys, Options, Record, verify_chain_with};
use serde::Serialize;
use serde_json::json;

use crate::{output::Reply, table::table};

/// Verify an export, match its time-stamps to its checkpoints, and write them out for `openssl ts -verify`
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus anchor stamps chain.jsonl stamps --keys public")]
pub(crate) struct Stamps {
    /// The chain, as JSON lines
    export: PathBuf,
    /// The folder to make
    out: PathBuf,
    /// Public keys, as PEM files or folders of them, that you did not get from the export
    #[arg(long, required = true, num_args = 1.., value_name = "PEM|DIR")]
    keys: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Stamp {
    seq: Seq,
    hash: Digest,
    time: String,
    authority: String,
    file: String,
}

/// What has been read of the export so far.
#[derive(Default)]
struct Found {
    checkpoints: BTreeMap<Seq, String>,
    stamps: Vec<Stamp>,
}

impl Stamps {
    pub(crate) fn run(self) -> Result<Reply> {
        let keys = Keys::load(&self.keys)?;
        let stamps = create_folder(&self.out, |draft| self.write(&keys, draft))?;
        let rows = stamps.iter().map(|it| [it.seq.to_string(), it.time.clone(), it.authority.clone()]);
        let human = format!(
            "{}\nEach is of its checkpoint's hash. The authority's signatures are NOT checked yet; for each \
             SEQ-HASH-N.tsr in {}, run:\n  openssl ts -verify -CAfile AUTHORITY.pem -digest HASH -in FILE",
            table(["CHECKPOINT", "EXISTED BY", "AUTHORITY"], rows).trim_end(),
            self.out.display()
        );
        Reply::new(&json!({"stamps": stamps, "signatures_checked": false}), human)
    }

    fn write(&self, keys: &Keys, folder: &Path) -> Result<Vec<Stamp>> {
        let fault = |cause: String| FileFault::new(&self.export, cause);
        let (mut found, mut outcome) = (Found::default(), Ok(()));
        let export = BufReader::new(File::open(&self.export).map_err(FileFault::of(&self.export))?);
        let report = verify_chain_with(export, keys, &Options::default(), |record| {
            if record.kind == "checkpoint" && outcome.is_ok() {
                outcome =
                    found.add(record, folder).map_err(|cause| format!("record {}: {cause}", record.seq));
            }
        });
        if let Some(problem) = report.map_err(FileFault::of(&self.export))?.problems.first() {
            return Err(fault(format!("it does not verify: {problem}")).into());
        }
        outcome.map_err(fault)?;
        if found.stamps.is_empty() {
            return Err(
                fault("it holds no time-stamp; each is in the checkpoint after its own".into()).into()
            );
        }
        Ok(found.stamps)
    }
}

impl Found {
    fn add(&mut self, checkpoint: Record<'_>, folder: &Path) -> Result<()> {
        let payload: onus_records::Checkpoint = serde_json::from_str(checkpoint.payload.unwrap_or_default())?;
        for receipt in payload.previous_receipts {
            let Some(TimeStamp { hash, time, reply, .. }) = TimeStamp::in_receipt(&receipt)? else {
                continue;
            };
            let seq = receipt.seq;
            anyhow::ensure!(
                self.checkpoints.get(&seq) == Some(&hash.to_string()),
                "its time-stamp for checkpoint {seq} is of another hash"
            );
            let file = format!("{seq}-{hash}-{}.tsr", self.stamps.len());
            fs::write(folder.join(&file), reply)?;
            self.stamps.push(Stamp { seq, hash, time: time.to_string(), authority: receipt.target, file });
        }
        self.checkpoints.insert(Seq(checkpoint.seq), checkpoint.hash.to_string());
        Ok(())
    }
}
