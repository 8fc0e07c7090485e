//! `onus decide`, `onus evaluate` and `onus replay`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use onus_domain::{Action, Domain, InlineSource, MAX_TEXT_BYTES, Submission, read_expectations};
use onus_files::{Bar, read_text};
use onus_instance::Instance;
use onus_kernel::{Adjudicated, Ask, Recorded};
use onus_records::PackageId;

use crate::{
    batch,
    explanation::reply,
    location::{Location, find_domain, local_caller},
    output::{Reply, note, warn},
    review::Waited,
};

/// Decide whether an action may go ahead, on the evidence of a text
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus decide \"Treasury funds HHS.\" --domain payments \
                        --action release_payment --actor treasury_approver")]
// Left to clap, the usage puts the text last, where --source would take it for another file.
#[command(override_usage = "onus decide <TEXT> --action <ACTION> [OPTIONS]")]
pub(crate) struct Decide {
    /// The text whose claims are the evidence; - reads standard input
    text: String,
    /// The action's name in the domain's policy
    #[arg(long)]
    action: String,
    /// Who takes the action
    #[arg(long)]
    actor: Option<String>,
    /// The JSON object that computed facts read; @FILE reads it from a file
    #[arg(long, value_name = "JSON")]
    facts: Option<String>,
    /// On REVIEW, wait for the review and use its approval; exit 0 to go ahead, 3 still open, 4 refused
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long [default: when the review expires]
    #[arg(long, value_name = "SECONDS", requires = "wait")]
    timeout: Option<u64>,
    #[command(flatten)]
    against: Against,
}

/// Check a text's claims, and issue a signed evidence package
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus evaluate \"Tidewell settles payments in USD.\" \
                        --source payments/corpus/handbook.md")]
#[command(override_usage = "onus evaluate <TEXT> [OPTIONS]\n       onus evaluate --batch [OPTIONS]")]
pub(crate) struct Evaluate {
    /// The text; - reads standard input
    #[arg(required_unless_present = "batch")]
    text: Option<String>,
    /// Read JSON lines {text, question?, sources?, expectations?}, and print a package for each
    #[arg(long, conflicts_with_all = ["text", "question", "source", "expectations"])]
    batch: bool,
    /// What the claims should receive, as the lines of a curriculum
    #[arg(long, value_name = "FILE")]
    expectations: Option<PathBuf>,
    #[command(flatten)]
    against: Against,
}

/// Evaluate a package's text again on its domain as it is now; exit 1 if anything differs
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  onus replay 6f1c0b8e2a9d4c7f8b3e5a1d9c2f7e40")]
pub(crate) struct Replay {
    /// The package to replay
    package_id: PackageId,
    /// A domain to use in place of the package's own
    #[arg(long, value_name = "DIR")]
    domain: Option<PathBuf>,
    /// A reader to use with it
    #[arg(long, value_name = "MODEL", requires = "domain")]
    reader: Option<String>,
}

#[derive(Debug, Args)]
struct Against {
    /// What the text replies to; it gives meaning to "yes" and to a bare value, and is no evidence
    #[arg(long)]
    question: Option<String>,
    /// A domain's folder, a frozen package, or a stored domain's name [default: the current folder, unless sources are given]
    #[arg(long, env = "ONUS_DOMAIN", value_name = "DIR")]
    domain: Option<PathBuf>,
    /// Check against these files in place of a domain's sources: Markdown, text, PDF, Word, HTML, CSV, Excel or JSON
    #[arg(long, num_args = 1.., value_name = "FILE")]
    source: Vec<PathBuf>,
    /// An entailment model for claims that facts leave open: its folder, its name on Hugging Face, or none [default: the domain's, or without a domain the default reader]
    #[arg(long, value_name = "MODEL")]
    reader: Option<String>,
}

impl Decide {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let reads_input = |argument: Option<&str>| matches!(argument, Some("-" | "@-"));
        ensure!(
            self.text != "-" || !reads_input(self.facts.as_deref()),
            "only one of the text and --facts can be -"
        );
        let submission = self.against.submission(self.text)?;
        let facts_input = self.facts.map(read_facts).transpose().context("--facts")?;
        let action = Action { name: self.action, actor: self.actor, facts_input, ..Action::default() };

        let instance = location.open()?;
        let domain = self.against.load(&instance, submission.sources.is_some())?;
        let answer = answer(&instance, &domain, Ask::Decide(submission, action))?;
        let Some(id) = answer.review.clone().filter(|_| self.wait) else {
            return Ok(reply(&answer)?.deciding(answer.decision()));
        };
        note(format_args!("waiting for review {id}"));
        let waited = Waited::locally(instance, id, self.timeout)?;
        Ok(reply(&answer)?.with("waited", &waited)?.deciding(waited.decision))
    }
}

impl Evaluate {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let Some(text) = self.text else {
            let instance = location.open()?;
            return batch::run(&instance, &*self.against.load(&instance, true)?);
        };
        let mut submission = self.against.submission(text)?;
        if let Some(file) = &self.expectations {
            submission.expectations = read_expectations(file, &read_text(file, MAX_TEXT_BYTES)?)?;
        }
        let instance = location.open()?;
        let domain = self.against.load(&instance, submission.sources.is_some())?;
        let answer = answer(&instance, &domain, Ask::Evaluate(submission))?;
        // The JSON is the signed package, which has no room for it.
        answer.review.iter().for_each(|id| note(format_args!("opened review {id}")));
        Ok(reply(&answer)?.deciding(answer.decision()))
    }
}

impl Replay {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let instance = location.open_existing()?;
        let domain = match &self.domain {
            Some(folder) => find_domain(&instance, Some(folder), self.reader.as_deref())?,
            None => instance.domain_of(self.package_id, &Bar::default())?,
        };
        warn(domain.warnings(), false);
        let answer = answer(&instance, &domain, Ask::Replay(self.package_id))?;
        Ok(reply(&answer)?
            .passed(answer.package.evaluation.replay.as_ref().is_some_and(|replay| replay.identical)))
    }
}

impl Against {
    fn submission(&self, text: String) -> Result<Submission> {
        let from_input = self.source.iter().filter(|file| **file == *"-").count() + usize::from(text == "-");
        ensure!(from_input < 2, "only one of the text and the sources can be -");
        let text = if text == "-" { read_text(Path::new("-"), MAX_TEXT_BYTES)? } else { text };
        let sources =
            self.source.iter().map(|file| InlineSource::read(file)).collect::<Result<Vec<_>, _>>()?;
        let sources = Some(sources).filter(|sources| !sources.is_empty());
        Ok(Submission { text, question: self.question.clone(), sources, expectations: Vec::new() })
    }

    fn load(&self, instance: &Instance, may_bring_sources: bool) -> Result<Arc<Domain>> {
        let folder = self.domain.as_deref().or((!may_bring_sources).then_some(Path::new(".")));
        let domain = find_domain(instance, folder, self.reader.as_deref());
        let domain = match (&self.domain, folder) {
            (None, Some(_)) => {
                domain.context("no --domain or --source was given, so the current folder was tried")?
            }
            _ => domain?,
        };
        warn(domain.warnings(), false);
        Ok(domain)
    }
}

fn answer(instance: &Instance, domain: &Domain, ask: Ask) -> Result<Recorded<Adjudicated>> {
    Ok(instance.kernel().adjudicate(local_caller(instance)?, domain, &ask)?.commit()?)
}

fn read_facts(argument: String) -> Result<serde_json::Value> {
    let file = argument.strip_prefix('@').or((argument == "-").then_some("-"));
    let text = file.map(|file| read_text(Path::new(file), MAX_TEXT_BYTES)).transpose()?;
    Ok(onus_json::parse(text.as_deref().unwrap_or(&argument))?)
}
