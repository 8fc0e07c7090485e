//! An audit's report as one page to file and print. It has no script, and asks for nothing.

use std::{
    collections::BTreeMap,
    env,
    fmt::{self, Display, Formatter, Write},
    path::Path,
};

use jiff::Timestamp;
use onus_json::Digest;

use crate::{AuditOptions, AuditReport};

/// How many findings of each kind a page lists.
const LISTED: usize = 500;
/// How much of one value it shows.
const SHOWN_CHARS: usize = 600;

pub(crate) struct Page<'a> {
    pub(crate) report: &'a AuditReport,
    pub(crate) options: &'a AuditOptions,
    pub(crate) bundle: &'a Path,
    pub(crate) chain_sha256: Digest,
    pub(crate) made_at: Timestamp,
}

/// The only way that a value reaches the page.
struct Text<T>(T);

/// How a column is set.
#[derive(Clone, Copy)]
enum Column {
    Short(&'static str),
    Long(&'static str),
    Literal(&'static str),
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
        self.findings(f)?;
        self.scope(f)?;
        self.limits(f)?;
        self.inputs(f)?;
        self.reviewers(f)?;
        f.write_str("</main>\n</html>\n")
    }
}

impl Page<'_> {
    fn result(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { ok, chain, replayed, diverged, not_replayed, .. } = self.report;
        let (class, word) = if *ok { ("passed", "PASSED") } else { ("failed", "FAILED") };
        let grounds = match (ok, not_replayed.len()) {
            (true, 0) => "The chain is complete, and every decision replays.".to_owned(),
            (true, excused) => {
                format!("The chain is complete, but {excused} decision(s) were excused from replay.")
            }
            (false, _) => format!("Found: {}.", self.report.failures().join("; ")),
        };
        writeln!(
            f,
            "<p class=\"result {class}\"><strong>{word}</strong> <span>{}</span></p>",
            Text(grounds)
        )?;

        let range =
            chain.first_seq.zip(chain.last_seq).map(|(first, last)| format!(", numbered {first} to {last}"));
        let state = match (chain.complete, chain.ok) {
            (true, _) => "Every record is in order, unaltered and signed, and belongs to this instance",
            (false, true) => "No problem was found, but not everything was established",
            (false, false) => "It does not verify",
        };
        let (calls, open) = (self.report.outcomes_checked, self.report.calls_without_outcome.len());
        facts(
            f,
            "What was found",
            &[
                ("The chain", state.to_owned()),
                ("Records", format!("{}{}", chain.records, range.unwrap_or_default())),
                ("Checkpoints", chain.checkpoints.to_string()),
                ("Anchored", chain.anchored_to.map_or("No".to_owned(), |seq| format!("To record {seq}"))),
                ("Payloads removed", chain.purged_payloads.to_string()),
                (
                    "Decisions",
                    format!(
                        "{replayed} replayed, {} diverged, {} not replayed",
                        diverged.len(),
                        not_replayed.len()
                    ),
                ),
                ("Gateway calls", format!("{calls} followed their FailPlan, {open} have no outcome")),
                ("Actions", self.report.actions.to_string()),
            ],
        )
    }

    fn scope(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditOptions { allow, expect, readers, .. } = self.options;
        let expected = match expect.len() {
            0 => "None were named, so any is accepted".to_owned(),
            count => format!("{count} digest(s)"),
        };
        facts(
            f,
            "What was audited",
            &[
                ("Bundle", self.bundle.display().to_string()),
                ("SHA-256 of chain.jsonl", self.chain_sha256.to_string()),
                ("Keys that signed it", listed(&self.report.chain.keys_used)),
                ("Excuses accepted", listed(allow)),
                ("Inputs expected", expected),
                ("Reader models", listed(readers)),
                ("Audited", format!("{:.0}, by Onus {}", self.made_at, env!("CARGO_PKG_VERSION"))),
            ],
        )
    }

    fn limits(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let chain = &self.report.chain;
        let tail = match chain.anchored_to {
            Some(seq) => format!("Records cut off after record {seq}, the last anchor, would not be seen."),
            None => "With no anchor, records cut off the end of the chain would not be seen.".to_owned(),
        };
        let own = [
            tail.as_str(),
            "A decision that replays follows from its policy and sources. That does not make it right.",
            "The keys and the instance id are the auditor's word. Taken from the bundle, they prove nothing.",
            "This page is not signed. To check it, run the audit again on the same bundle.",
        ];
        f.write_str("<h2>What this audit does not prove</h2>\n<ul>\n")?;
        let unchecked = chain.unchecked.iter().chain(&chain.warning).map(String::as_str);
        for limit in self.report.not_proved.into_iter().chain(own).chain(unchecked) {
            writeln!(f, "<li>{}</li>", Text(limit))?;
        }
        f.write_str("</ul>\n")
    }

    fn findings(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Column::{Literal, Long, Short};

        let AuditReport { chain, diverged, not_replayed, calls_without_outcome, .. } = self.report;
        let problems = chain.problems.iter().map(|it| {
            [it.seq.map(|seq| seq.to_string()).unwrap_or_default(), it.code.to_string(), it.detail.clone()]
        });
        let total = chain.problems.len() + chain.problems_omitted as usize;
        table(
            f,
            "Problems in the chain",
            [Short("Record"), Short("Problem"), Long("Detail")],
            total,
            problems,
        )?;

        let columns = [Short("Record"), Literal("Field"), Literal("Recorded"), Literal("Replayed")];
        let rows = diverged.iter().map(|it| {
            [it.seq.to_string(), it.field.clone(), it.recorded.to_string(), it.replayed.to_string()]
        });
        table(f, "Decisions that diverged", columns, diverged.len(), rows)?;

        let AuditReport { violations, actions, .. } = self.report;
        let rows = violations.iter().map(|it| [it.seq.to_string(), it.breach.to_string(), it.detail.clone()]);
        let columns = [Short("Record"), Short("Breach"), Long("Detail")];
        table(f, "Records that break a rule on actions", columns, violations.len(), rows)?;
        let rows = actions.without_result.iter().map(|seq| [seq.to_string()]);
        table(f, "Tool calls with no result", [Short("Record")], actions.without_result.len(), rows)?;

        // A long purge would otherwise crowd out the one reason that was not excused.
        let mut reasons = BTreeMap::new();
        for skipped in not_replayed {
            let (_, last, count) =
                reasons.entry((skipped.allowed, skipped.reason.to_string())).or_insert((skipped, 0, 0));
            (*last, *count) = (skipped.seq, *count + 1);
        }
        let columns =
            [Short("Reason"), Short("Excused"), Short("Decisions"), Short("Records"), Long("The first")];
        let rows = reasons.iter().map(|((allowed, reason), (first, last, count))| {
            let excused = if *allowed { "Yes" } else { "NO" }.to_owned();
            [reason.clone(), excused, count.to_string(), span(first.seq, *last), first.detail.clone()]
        });
        table(f, "Decisions that were not replayed", columns, reasons.len(), rows)?;

        let rows = calls_without_outcome.iter().map(|seq| [seq.to_string()]);
        table(f, "Gateway calls with no outcome", [Short("Record")], calls_without_outcome.len(), rows)
    }

    fn reviewers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Column::{Literal, Long, Short};

        let rows = self.report.reviewers.iter().map(|it| {
            let [enrolled, opinions] = [it.enrolled_seq, it.opinions].map(|number| number.to_string());
            [it.name.clone(), it.public_key.to_string(), it.standing().to_owned(), enrolled, opinions]
        });
        let columns =
            [Long("Name"), Literal("Key"), Short("By the auditor"), Short("Enrolled in"), Short("Opinions")];
        table(f, "Reviewers", columns, self.report.reviewers.len(), rows)
    }

    fn inputs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Column::{Literal, Long, Short};

        let mut inputs: Vec<_> = self.report.inputs.iter().collect();
        inputs.sort_by_key(|input| input.expected != Some(false));
        let rows = inputs.iter().map(|it| {
            let flag = if it.expected == Some(false) { ", NOT EXPECTED" } else { "" };
            let (name, records) = (it.name.clone().unwrap_or_default(), span(it.first_seq, it.last_seq));
            [format!("{}{flag}", it.kind), name, it.digest.to_string(), it.decisions.to_string(), records]
        });
        let columns = [Short("Kind"), Long("Name"), Literal("Digest"), Short("Decisions"), Short("Records")];
        table(f, "What the decisions were made under", columns, inputs.len(), rows)
    }
}

fn facts(f: &mut Formatter<'_>, heading: &'static str, rows: &[(&'static str, String)]) -> fmt::Result {
    writeln!(f, "<h2>{heading}</h2>\n<table>")?;
    for (name, value) in rows {
        writeln!(f, "<tr><th scope=\"row\">{name}</th><td class=\"long\">{}</td></tr>", Text(value))?;
    }
    f.write_str("</table>\n")
}

/// Writes nothing where there is no row.
fn table<const N: usize>(
    f: &mut Formatter<'_>,
    heading: &'static str,
    columns: [Column; N],
    total: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    if total == 0 {
        return Ok(());
    }
    writeln!(f, "<h2>{heading}</h2>")?;
    if total > LISTED {
        writeln!(f, "<p class=\"note\">The first {LISTED} of {total}. <code>--json</code> lists more.</p>")?;
    }
    let columns = columns.map(|column| match column {
        Column::Short(name) => (name, ""),
        Column::Long(name) => (name, " class=\"long\""),
        Column::Literal(name) => (name, " class=\"long literal\""),
    });
    f.write_str("<div class=\"wide\"><table>\n<thead><tr>")?;
    columns.iter().try_for_each(|(name, _)| write!(f, "<th scope=\"col\">{name}</th>"))?;
    f.write_str("</tr></thead>\n")?;
    for row in rows.take(LISTED) {
        f.write_str("<tr>")?;
        row.iter()
            .zip(columns)
            .try_for_each(|(cell, (_, class))| write!(f, "<td{class}>{}</td>", Text(cell)))?;
        f.write_str("</tr>\n")?;
    }
    f.write_str("</table></div>\n")
}

fn span(first: u64, last: u64) -> String {
    if first == last { first.to_string() } else { format!("{first}\u{a0}to\u{a0}{last}") }
}

fn listed(items: &[impl Display]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    if items.is_empty() { "None".to_owned() } else { items.join(", ") }
}

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, character) in self.0.to_string().chars().enumerate() {
            match character {
                _ if index == SHOWN_CHARS => return f.write_char('…'),
                '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character))?,
                // These would show the text in another order than it was recorded in.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    write!(f, "{}", character.escape_unicode())?
                }
                _ if character.is_control() => write!(f, "{}", character.escape_default())?,
                _ => f.write_char(character)?,
            }
        }
        Ok(())
    }
}
