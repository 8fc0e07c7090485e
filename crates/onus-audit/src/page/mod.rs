//! An audit's report as one page to file and print. It has no script, and asks for nothing.

mod findings;
mod history;
mod html;

use std::{
    env,
    fmt::{self, Display, Formatter},
    path::Path,
};

use jiff::Timestamp;
use onus_json::Digest;

use self::{
    findings::Findings,
    history::History,
    html::{Column, Text, bullets, facts, heading, note, span, table, when},
};
use crate::{AuditOptions, AuditReport, Extent, Stamped};

pub(crate) struct Page<'a> {
    pub(crate) report: &'a AuditReport,
    pub(crate) options: &'a AuditOptions,
    pub(crate) bundle: &'a Path,
    pub(crate) chain_sha256: Digest,
    pub(crate) made_at: Timestamp,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>Audit of {instance}</title>\n<style>\n{}</style>\n<main>\n<h1>Audit of <bdi>{instance}</bdi></h1>\n",
            include_str!("page.css"),
            instance = Text(&self.options.instance_id),
        )?;
        self.result(f)?;
        self.proved(f)?;
        self.not_proved(f)?;
        heading(f, "Findings")?;
        match Findings(self.report).to_string() {
            findings if !findings.is_empty() => f.write_str(&findings)?,
            _ if self.report.ok => note(f, "None.")?,
            _ => note(f, "None, but for the reason at the top of this page.")?,
        }
        History(self.report).fmt(f)?;
        self.material(f)?;
        f.write_str("</main>\n</html>\n")
    }
}

impl Page<'_> {
    fn result(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { ok, chain, scope, replayed, diverged, not_replayed, .. } = self.report;
        let whole =
            if scope.kind == Extent::Period { "The period is whole" } else { "The chain is complete" };
        let (class, word) = if *ok { ("passed", "PASSED") } else { ("failed", "FAILED") };
        let grounds = match (ok, not_replayed.len()) {
            (true, skipped) if scope.kind == Extent::Receipt => {
                let replay = if *replayed > 0 && skipped == 0 { "replays" } else { "was not replayed" };
                format!("The record is in this instance's chain, and {replay}.")
            }
            (true, 0) => format!("{whole}, and every decision replays."),
            (true, excused) => format!("{whole}, but {excused} decision(s) were excused from replay."),
            (false, _) => format!("Found: {}.", self.report.failures().join("; ")),
        };
        writeln!(
            f,
            "<p class=\"result {class}\"><strong>{word}</strong> <span>{}</span></p>",
            Text(grounds)
        )?;

        let range =
            chain.first_seq.zip(chain.last_seq).map(|(first, last)| format!(", numbered {first} to {last}"));
        let (diverged, skipped) = (diverged.len(), not_replayed.len());
        let (calls, open) = (self.report.outcomes_checked, self.report.calls_without_outcome.len());
        facts(
            f,
            [
                ("Records", format!("{}{}", chain.records, range.unwrap_or_default())),
                ("Checkpoints", chain.checkpoints.to_string()),
                ("Payloads removed", chain.purged_payloads.to_string()),
                ("Decisions", format!("{replayed} replayed, {diverged} diverged, {skipped} not replayed")),
                ("Gateway calls", format!("{calls} followed their FailPlan, {open} have no outcome")),
                ("Actions", self.report.actions.to_string()),
            ]
            .into_iter()
            .chain(self.report.scope()),
        )
    }

    fn proved(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { chain, replayed, actions, violations, inputs, time_stamps, .. } = self.report;
        heading(f, "What this audit proves")?;
        if !chain.ok {
            return note(f, "Nothing: the chain does not verify. What follows is only what its records say.");
        }
        let whole = "Every record here is in order, unaltered and signed, and belongs to this instance.";
        let upto = |seq: u64, claim: &str| format!("The records to number {seq} {claim}.");
        let (released, are_expected) = (actions.released, inputs.iter().all(|it| it.expected == Some(true)));
        let claims = [
            chain.complete.then(|| whole.to_owned()),
            chain.anchored_to.map(|seq| upto(seq, "are those that the auditor's anchors seal")),
            self.witnessed_to().map(|seq| upto(seq, "are those that the auditor's witnesses cosigned")),
            time_stamps.reach.map(|Stamped { seq, time }| {
                upto(seq, &format!("existed by {} UTC, on a time-stamping authority's word", when(time)))
            }),
            (*replayed > 0).then(|| format!("{replayed} decision(s) came out the same when made again.")),
            (released > 0 && violations.is_empty()).then(|| {
                format!("{released} action(s) were each let through once, by their policy or its reviewers.")
            }),
            (are_expected && !inputs.is_empty())
                .then(|| "Every input that a decision names is one that the auditor expected.".to_owned()),
        ];
        bullets(f, claims.into_iter().flatten())
    }

    fn not_proved(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { chain, scope, time_stamps, not_replayed, .. } = self.report;
        let skipped = (!not_replayed.is_empty()).then(|| {
            format!("{} record(s) could not be checked in full. The findings say why.", not_replayed.len())
        });
        let (alone, rest) = ("With no anchor or witness", "The rest of the chain was not audited.");
        let tail = match (scope.kind, chain.anchored_to.max(self.witnessed_to())) {
            (Extent::Chain, Some(seq)) => format!("Records cut off after record {seq} would not be seen."),
            (Extent::Chain, None) => format!("{alone}, records cut off the chain's end would not be seen."),
            (_, Some(_)) => rest.to_owned(),
            (_, None) => format!("{rest} {alone}, others may have been shown another chain."),
        };
        let dates = match time_stamps.reach {
            Some(Stamped { seq, .. }) => format!(
                "No time-stamp covers the records after number {seq}, and none shows that a record is as old \
                 as it says. Whether an authority's certificate was revoked is not checked."
            ),
            None => "With no verified time-stamp, the records' dates are the operator's word.".to_owned(),
        };
        let own = [
            tail.as_str(),
            dates.as_str(),
            "A decision that replays follows from its policy and sources. That does not make it right.",
            "The keys and the instance id are the auditor's word. Taken from the bundle, they prove nothing.",
            "This page is not signed. To check it, run the audit again on the same bundle.",
        ];
        heading(f, "What this audit does not prove")?;
        let unchecked = skipped.iter().chain(&chain.unchecked).chain(&chain.warning).map(String::as_str);
        bullets(f, unchecked.chain(self.report.not_proved).chain(own))
    }

    fn witnessed_to(&self) -> Option<u64> {
        self.report.scope.witnessed.as_ref().filter(|witnessed| witnessed.ok)?.to_seq
    }

    fn material(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Column::{Literal, Long, Number, Short};

        let AuditOptions { allow, expect, readers, .. } = self.options;
        let expected = match expect.len() {
            0 => "None were named, so any is accepted".to_owned(),
            count => format!("{count} digest(s)"),
        };
        heading(f, "What was audited")?;
        facts(
            f,
            [
                ("Bundle", self.bundle.display().to_string()),
                ("SHA-256 of chain.jsonl", self.chain_sha256.to_string()),
                ("Keys that signed it", listed(&self.report.chain.keys_used)),
                ("Excuses accepted", listed(allow)),
                ("Inputs expected", expected),
                ("Reader models", listed(readers)),
                ("Audited", format!("{}, by Onus {}", when(self.made_at), env!("CARGO_PKG_VERSION"))),
                ("Times on this page", "UTC".to_owned()),
            ],
        )?;
        let rows = self.report.inputs.iter().map(|it| {
            let (name, records) = (it.name.clone().unwrap_or_default(), span(it.first_seq, it.last_seq));
            [it.kind.to_string(), name, it.digest.to_string(), records, it.decisions.to_string()]
        });
        let columns = [Short("Kind"), Long("Name"), Literal("Digest"), Short("Records"), Number("Decisions")];
        table(f, "Every input that a decision read", &columns, self.report.inputs.len(), rows)
    }
}

fn listed(items: &[impl Display]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    if items.is_empty() { "None".to_owned() } else { items.join(", ") }
}
