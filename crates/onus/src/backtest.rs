//! `onus backtest`.

use std::{fmt::Write, path::PathBuf, str::FromStr};

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use onus_domain::read_policy;
use onus_files::{Bar, Document, FileFault, read_text};
use onus_history::{Backtest, Hindrance, NotRun, Share, Side};
use onus_instance::Instance;
use onus_records::Money;
use onus_routing::PolicyChoice;
use onus_rules::Disposition;
use serde::Serialize;

use crate::{
    export::Stretch,
    location::Location,
    output::{Reply, note},
    policy::is_domain_policy,
    route::read_term,
    table::table,
};

/// How many kinds of change the human report lists.
const LISTED: usize = 20;

/// Say what another policy would have made of recorded decisions; exit 3 if any changes or cannot be run
#[derive(Debug, Args)]
#[command(group(ArgGroup::new("candidate").required(true).multiple(true)))]
#[command(
    after_help = "Examples:\n  onus backtest --domain payments --policy stricter.json --since 2026-10-01\n  \
                        onus backtest --profile best --replacing default --tolerate 5%"
)]
pub(crate) struct Command {
    /// The domain policy or Σ_pol term to try; - reads standard input [default: the domain's own]
    #[arg(long, value_name = "FILE", group = "candidate")]
    policy: Option<PathBuf>,
    /// The domain whose decisions are run: its folder, or its name [default: every domain]
    #[arg(long, value_name = "DIR", group = "candidate")]
    domain: Option<PathBuf>,
    /// The profile to try, as onus.toml has it now
    #[arg(long, value_name = "NAME", group = "candidate", conflicts_with_all = ["policy", "domain"])]
    profile: Option<String>,
    /// The profile whose rankings are run, or * for all [default: a profile's own; all for a term]
    #[arg(long, value_name = "PROFILE", conflicts_with = "domain")]
    replacing: Option<String>,
    #[command(flatten)]
    stretch: Stretch,
    /// How many decisions may change, as a count or a percentage
    #[arg(long, value_name = "N|N%", default_value = "0")]
    tolerate: Tolerance,
    /// Accept a reason for not running a decision, such as purged or facts_not_recorded
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "REASON")]
    allow: Vec<Hindrance>,
}

#[derive(Clone, Copy, Debug)]
enum Tolerance {
    Count(u64),
    Percent(f64),
}

#[derive(Serialize)]
struct Judged<'r> {
    ok: bool,
    #[serde(flatten)]
    report: &'r Backtest,
}

impl Command {
    pub(crate) fn run(self, location: &Location) -> Result<Reply> {
        let report = self.backtest(&location.open_existing()?)?;
        report.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));

        let objections = self.objections(&report);
        let (outcome, last_line) = match objections.as_slice() {
            [] if report.changed == 0 => (Disposition::Allow, "PASSED -- no decision changes".to_owned()),
            [] => (Disposition::Allow, "PASSED -- the changes are within the tolerance".to_owned()),
            _ => (Disposition::Review, format!("REVIEW -- {}", objections.join("; "))),
        };
        let judged = Judged { ok: objections.is_empty(), report: &report };
        Ok(Reply::new(&judged, format!("{}\n{last_line}", describe(&report)))?.deciding(outcome))
    }

    fn backtest(&self, instance: &Instance) -> Result<Backtest> {
        let (replacing, settings) = (self.replacing.clone(), instance.settings());
        let (selection, bar) = (&self.stretch.selection(), &Bar::default());
        if let Some(name) = &self.profile {
            return Ok(instance.backtest_routing(
                PolicyChoice::Profile(name.clone()),
                replacing,
                selection,
                bar,
            )?);
        }
        let folder = self.domain.as_deref().filter(|folder| folder.is_dir());
        let domain = match folder {
            Some(folder) => {
                folder.canonicalize().map_err(FileFault::of(folder))?.file_name().map(PathBuf::from)
            }
            None => self.domain.clone(),
        };
        let domain = domain.map(|name| name.to_string_lossy().into_owned());
        let Some(file) = self.policy.clone().or(folder.map(|folder| folder.join("policy.json"))) else {
            return Ok(instance.backtest_policy(None, domain, selection, bar)?);
        };
        let text = read_text(&file, Document::MAX_BYTES)?;
        if is_domain_policy(&text) || domain.is_some() {
            ensure!(
                replacing.is_none(),
                "--replacing is for a term, and {} is a domain policy",
                file.display()
            );
            let policy = read_policy(&Document::json(&file, text)?, &settings.masker)?;
            return Ok(instance.backtest_policy(Some(policy.document().clone()), domain, selection, bar)?);
        }
        Ok(instance.backtest_routing(read_term(&file, text, settings)?, replacing, selection, bar)?)
    }

    fn objections(&self, report: &Backtest) -> Vec<String> {
        let tolerated = match self.tolerate {
            Tolerance::Count(most) => report.changed <= most,
            Tolerance::Percent(most) => report.changed as f64 * 100.0 <= most * report.decisions as f64,
        };
        let unexcused = report.not_run.iter().filter(|skipped| !self.allow.contains(&skipped.reason));
        let unexcused: u64 = unexcused.map(|skipped| skipped.decisions).sum();
        let hint = if self.profile.is_some() { " (--replacing names another profile's)" } else { "" };
        let objections = [
            (!tolerated, format!("{} decision(s) change", report.changed)),
            (unexcused > 0, format!("{unexcused} decision(s) could not be run")),
            (report.decisions == 0, format!("no decision was run{hint}")),
        ];
        objections.into_iter().filter_map(|(holds, objection)| holds.then_some(objection)).collect()
    }
}

fn describe(report: &Backtest) -> String {
    let Backtest { candidate, decisions, changed, passed_over, fallbacks_changed, .. } = report;
    let range = report.from_seq.zip(report.to_seq).map(|(from, to)| format!("{from} to {to}"));
    let mut text = format!(
        "candidate {candidate}\nrecords   {}\nrun       {decisions} decision(s); {passed_over} of another kind, \
         domain or profile passed over\nchanged   {changed}\n",
        range.as_deref().unwrap_or("none")
    );
    if *fallbacks_changed > 0 {
        _ = writeln!(text, "fallbacks {fallbacks_changed} more keep their first route, and differ after it");
    }
    for NotRun { reason, decisions, first_seq, detail, .. } in &report.not_run {
        _ = writeln!(text, "not run   {decisions} {reason}, from record {first_seq}: {}", one_line(detail));
    }
    for change in report.changes.iter().take(LISTED) {
        _ = writeln!(text, "\n{} -> {}: {}", change.from, change.to, change.decisions);
        change.rules.iter().for_each(|it| _ = writeln!(text, "  {} by {}", it.decisions, one_line(&it.rule)));
        for example in &change.examples {
            _ = writeln!(text, "  record {}: {:.90}", example.seq, one_line(&example.about));
        }
    }
    if report.changes.len() > LISTED {
        _ = writeln!(text, "\nand {} more; --json lists them all", report.changes.len() - LISTED);
    }
    if *decisions > 0 {
        _ = writeln!(text, "\n{}", shares(report));
        report.caveats.iter().for_each(|caveat| _ = writeln!(text, "! {caveat}"));
    }
    text
}

fn shares(Backtest { shares, calls_with_usage, .. }: &Backtest) -> String {
    let count = |side: &Side| format!("{} ({:.1}%)", side.decisions, side.share * 100.0);
    if *calls_with_usage == 0 {
        let row = |it: &Share| [it.outcome.clone(), count(&it.recorded), count(&it.backtested)];
        return table(["OUTCOME", "RECORDED", "BACKTESTED"], shares.iter().map(row));
    }
    let cost = |side: &Side| match side.unpriced_calls {
        0 => format!("${}", side.cost_nanousd),
        calls => format!("${} and {calls} unpriced", side.cost_nanousd),
    };
    let row = |Share { outcome, recorded, backtested, .. }: &Share| {
        [outcome.clone(), count(recorded), cost(recorded), count(backtested), cost(backtested)]
    };
    let total = |side: fn(&Share) -> &Side| shares.iter().map(|it| side(it).cost_nanousd).sum::<Money>();
    format!(
        "{}\nThe estimated cost of {calls_with_usage} call(s) goes from ${} to ${}.\n",
        table(["OUTCOME", "RECORDED", "COST", "BACKTESTED", "COST"], shares.iter().map(row)),
        total(|share| &share.recorded),
        total(|share| &share.backtested),
    )
}

/// Recorded text must not be able to start a line of the report.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|it| (0.0..=100.0).contains(it)).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        read.ok_or("expected a count such as 10, or a percentage such as 2.5%")
    }
}
