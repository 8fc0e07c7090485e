//! `onus anchor stamps`.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use onus_audit::time_stamp_in;
use onus_files::{FileFault, create_folder};
use onus_json::Digest;
use onus_records::{Receipt, Seq};
use onus_timestamp::{Flaw, Roots, Token};
use onus_verify::{Keys, Options, Record, verify_chain_with};
use serde::Serialize;
use serde_json::json;

use crate::{output::Reply, table::table};

/// Verify an export, match its time-stamps to its checkpoints, and write them out for `openssl ts -verify`
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus anchor stamps chain.jsonl stamps --keys public --tsa-roots tsa.pem")]
pub(crate) struct Stamps {
    /// The chain, as JSON lines
    export: PathBuf,
    /// The folder to make
    out: PathBuf,
    /// Public keys, as PEM files or folders of them, that you did not get from the export
    #[arg(long, required = true, num_args = 1.., value_name = "PEM|DIR")]
    keys: Vec<PathBuf>,
    /// Verify each against these root certificates, as PEM files or folders of them, and show its time
    #[arg(long, num_args = 1.., value_name = "PEM|DIR")]
    tsa_roots: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Stamp {
    seq: Seq,
    hash: Digest,
    /// Only of one that was verified.
    time: Option<String>,
    /// The name in its certificate if it was verified, and else where the operator says that it came from.
    authority: String,
    file: String,
}

/// What has been read of the export so far.
#[derive(Default)]
struct Found<'a> {
    roots: Option<&'a Roots>,
    checkpoints: BTreeMap<Seq, Digest>,
    stamps: Vec<Stamp>,
}

impl Stamps {
    pub(crate) fn run(self) -> Result<Reply> {
        let keys = Keys::load(&self.keys)?;
        let roots = (!self.tsa_roots.is_empty()).then(|| Roots::load(&self.tsa_roots)).transpose()?;
        let stamps = create_folder(&self.out, |draft| self.write(&keys, roots.as_ref(), draft))?;
        let rows = stamps.iter().map(|it| {
            [it.seq.to_string(), it.time.as_deref().unwrap_or("NOT CHECKED").to_owned(), it.authority.clone()]
        });
        let standing = if roots.is_some() {
            "Each is of its checkpoint's hash, and verifies under your roots. Revocation is not checked."
        } else {
            "Each is of its checkpoint's hash, but is no evidence until its signature is checked: give --tsa-roots."
        };
        let human = format!(
            "{}\n{standing}\nTo check a SEQ-HASH-N.tsr in {} without Onus, run:\n  \
             openssl ts -verify -CAfile ROOT.pem -digest HASH -in FILE",
            table(["CHECKPOINT", "EXISTED BY", "AUTHORITY"], rows).trim_end(),
            self.out.display()
        );
        Reply::new(&json!({"stamps": stamps, "signatures_checked": roots.is_some()}), human)
    }

    fn write(&self, keys: &Keys, roots: Option<&Roots>, folder: &Path) -> Result<Vec<Stamp>> {
        let fault = |cause: String| FileFault::new(&self.export, cause);
        let (mut found, mut outcome) = (Found { roots, ..Found::default() }, Ok(()));
        let export = BufReader::new(File::open(&self.export).map_err(FileFault::of(&self.export))?);
        let report = verify_chain_with(export, keys, &Options::default(), |record| {
            if record.kind == "checkpoint" && outcome.is_ok() {
                outcome =
                    found.add(record, folder).map_err(|cause| format!("record {}: {cause:#}", record.seq));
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

impl Found<'_> {
    fn add(&mut self, checkpoint: Record<'_>, folder: &Path) -> Result<()> {
        let payload: onus_records::Checkpoint = serde_json::from_str(checkpoint.payload.unwrap_or_default())?;
        for receipt in payload.previous_receipts {
            let Some(reply) = time_stamp_in(&receipt) else { continue };
            let seq = receipt.seq;
            let stamp =
                self.read(receipt, &reply).with_context(|| format!("its time-stamp for checkpoint {seq}"))?;
            fs::write(folder.join(&stamp.file), reply)?;
            self.stamps.push(stamp);
        }
        self.checkpoints.insert(Seq(checkpoint.seq), checkpoint.hash.to_bytes().into());
        Ok(())
    }

    fn read(&self, Receipt { seq, target, .. }: Receipt, reply: &[u8]) -> Result<Stamp, Flaw> {
        let token = Token::read(reply)?;
        let hash =
            *self.checkpoints.get(&seq).filter(|it| *it.as_bytes() == token.hash).ok_or(Flaw::OtherHash)?;
        let verified = self.roots.map(|roots| roots.verify(&token, hash.as_bytes())).transpose()?;
        let time = verified.as_ref().map(|it| it.time().to_string());
        let authority = verified.map_or(target, |it| it.authority().to_owned());
        Ok(Stamp { seq, hash, time, authority, file: format!("{seq}-{hash}-{}.tsr", self.stamps.len()) })
    }
}
