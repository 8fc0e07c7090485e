//! The arguments of `onus audit` and of `onus-audit`.

use std::{
    env,
    fs::{self, File},
    path::PathBuf,
};

use clap::Args;
use jiff::Timestamp;
use onus_files::{Bar, FileFault};
use onus_json::Digest;
use onus_timestamp::Roots;
use onus_tlog::Witnesses;
use onus_verify::{Anchors, Keys};

use crate::{
    Allowance, AuditError, AuditHead, AuditOptions, AuditReport, Extent, Moment, audit, engine::PROTOCOL,
    page::Page, run::chain_digest,
};

/// Verify a bundle, then make every decision in it again and compare; exit 1 unless all of it holds
#[derive(Debug, Args)]
pub struct Audit {
    /// The folder or .tar.zst that `onus export --bundle` made, or a receipt
    bundle: PathBuf,
    /// Public keys, as PEM files or folders of them, that you did not get from the bundle
    #[arg(long, required = true, num_args = 1.., value_name = "PEM|DIR")]
    keys: Vec<PathBuf>,
    /// The instance that the chain must belong to
    #[arg(long, value_name = "ID")]
    instance_id: String,
    /// Accept a reason for not replaying a decision: purged, no_reader, other_claims_engine or before_period
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "REASON")]
    allow: Vec<Allowance>,
    /// Fail if a decision read a policy, substrate, catalog or envelope with any other digest
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "DIGEST")]
    expect: Vec<Digest>,
    /// Checkpoints that the chain must hold, as files or folders
    #[arg(long, num_args = 1.., value_name = "FILE|DIR")]
    anchor: Vec<PathBuf>,
    /// The reader models that decisions used, by folder, or by name once `onus reader fetch` has them
    #[arg(long, num_args = 1.., value_name = "MODEL")]
    reader: Vec<String>,
    /// Reviewers' public keys that you got from the reviewers; an opinion signed by any other key fails
    #[arg(long, num_args = 1.., value_name = "PEM|DIR")]
    reviewers: Vec<PathBuf>,
    /// Time-stamping authorities' root certificates; without them no time-stamp is checked or counts as evidence
    #[arg(long, num_args = 1.., value_name = "PEM|DIR")]
    tsa_roots: Vec<PathBuf>,
    /// Witnesses' verifier keys, or files of them; they must have cosigned this chain's tree
    #[arg(long, num_args = 1.., value_name = "KEY|FILE")]
    witness: Vec<String>,
    /// How many of the witnesses must have [default: all]
    #[arg(long, requires = "witness", value_name = "N")]
    quorum: Option<usize>,
    /// An earlier release of `onus` that you built or trust; it is run, to replay its claims engine's verdicts
    #[arg(long, value_name = "BINARY")]
    engine: Vec<PathBuf>,
    /// Fail unless the bundle holds every record from this date (in UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,
    /// Fail unless it holds every record before this date or time
    #[arg(long, value_name = "TIME")]
    to: Option<Moment>,
    /// The head that your last audit saved; the bundle must start with the very next record
    #[arg(long, value_name = "FILE")]
    after: Option<PathBuf>,
    /// If the audit passes, save where it ended, for the next one's --after
    #[arg(long, value_name = "FILE")]
    save_head: Option<PathBuf>,
    /// Also write the report as one page to file and print, whether the audit passes or not
    #[arg(long, visible_alias = "html", value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Audit {
    /// Makes the audit, and its page if one is wanted.
    pub fn run(self) -> Result<AuditReport, AuditError> {
        let Self { instance_id, allow, expect, reader: readers, .. } = self;
        let (keys, anchors) = (Keys::load(&self.keys)?, Anchors::load(&self.anchor)?);
        let reviewers = (!self.reviewers.is_empty()).then(|| Keys::load(&self.reviewers)).transpose()?;
        let options = AuditOptions {
            keys,
            key_files: self.keys,
            instance_id,
            anchors,
            allow,
            expect,
            readers,
            reviewers,
            witnesses: (!self.witness.is_empty())
                .then(|| Witnesses::load(&self.witness, self.quorum))
                .transpose()?,
            tsa_roots: (!self.tsa_roots.is_empty()).then(|| Roots::load(&self.tsa_roots)).transpose()?,
            engines: self.engine,
            is_engine: env::var_os(PROTOCOL.0).is_some_and(|version| version == PROTOCOL.1),
            after: self.after.as_deref().map(AuditHead::open).transpose()?,
            from: self.from.map(Into::into),
            to: self.to.map(Into::into),
        };
        // Made first, so that a long audit does not end in a bad path, and no earlier result outlives an error.
        let page = self.report.map(|path| File::create(&path).map_err(FileFault::of(&path)).map(|_| path));
        let page = page.transpose()?;
        let report = audit(&self.bundle, &options, &Bar::default())?;
        if let Some(path) = page {
            let page = Page {
                report: &report,
                options: &options,
                bundle: &self.bundle,
                chain_sha256: chain_digest(&self.bundle)?,
                made_at: Timestamp::now(),
            };
            fs::write(&path, page.to_string()).map_err(FileFault::of(&path))?;
        }
        if let Some((path, head)) = self.save_head.zip(report.head.as_ref()).filter(|_| report.ok) {
            if report.scope.kind == Extent::Receipt {
                return Err(FileFault::new(&path, "a receipt leaves no head to start from").into());
            }
            head.save(&path)?;
        }
        Ok(report)
    }
}
