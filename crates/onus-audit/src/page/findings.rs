//! What the audit found wrong, or could not settle.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use super::html::{
    Column::{Literal, Long, Number, Short},
    span, table, when,
};
use crate::AuditReport;

/// It displays as nothing where there is none.
pub(super) struct Findings<'a>(pub(super) &'a AuditReport);

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { chain, diverged, violations, actions, calls_without_outcome, time_stamps, .. } =
            self.0;
        let rows = chain.problems.iter().map(|it| {
            [it.seq.map(|seq| seq.to_string()).unwrap_or_default(), it.code.to_string(), it.detail.clone()]
        });
        let total = chain.problems.len() + chain.problems_omitted as usize;
        table(f, "Problems in the chain", &[Short("Record"), Short("Problem"), Long("Detail")], total, rows)?;

        let columns = [Short("Record"), Literal("Field"), Literal("Recorded"), Literal("Replayed")];
        let rows = diverged.iter().map(|it| {
            [it.seq.to_string(), it.field.clone(), it.recorded.to_string(), it.replayed.to_string()]
        });
        table(f, "Decisions that diverged", &columns, diverged.len(), rows)?;

        let rows = violations.iter().map(|it| [it.seq.to_string(), it.breach.to_string(), it.detail.clone()]);
        let columns = [Short("Record"), Short("Breach"), Long("Detail")];
        table(f, "Records that break a rule on actions", &columns, violations.len(), rows)?;

        let unexpected = self.0.inputs.iter().filter(|input| input.expected == Some(false));
        let rows = unexpected.clone().map(|it| {
            [
                it.kind.to_string(),
                it.name.clone().unwrap_or_default(),
                it.digest.to_string(),
                span(it.first_seq, it.last_seq),
            ]
        });
        let columns = [Short("Kind"), Long("Name"), Literal("Digest"), Short("Records")];
        table(f, "Inputs that were not expected", &columns, unexpected.count(), rows)?;

        let rows = time_stamps.bad.listed.iter().map(|it| [it.seq.to_string(), it.detail.clone()]);
        table(
            f,
            "Time-stamps that do not hold",
            &[Short("Record"), Long("Detail")],
            time_stamps.bad.total,
            rows,
        )?;
        let rows = time_stamps.postdated.listed.iter();
        let rows = rows
            .map(|it| [it.seq.to_string(), when(it.dated), when(it.stamp.time), it.stamp.seq.to_string()]);
        let columns = [Short("Record"), Short("Dated"), Short("Existed by"), Short("Checkpoint")];
        table(
            f,
            "Records dated after a time-stamp that covers them",
            &columns,
            time_stamps.postdated.total,
            rows,
        )?;

        self.not_replayed(f)?;
        for (title, records) in [
            ("Tool calls with no result", &actions.without_result),
            ("Gateway calls with no outcome", calls_without_outcome),
        ] {
            table(f, title, &[Short("Record")], records.len(), records.iter().map(|seq| [seq.to_string()]))?;
        }
        Ok(())
    }
}

impl Findings<'_> {
    /// By reason, since a long purge would otherwise crowd out the one reason that was not excused.
    fn not_replayed(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut reasons = BTreeMap::new();
        for skipped in &self.0.not_replayed {
            let (_, last, count) =
                reasons.entry((skipped.allowed, skipped.reason.to_string())).or_insert((skipped, 0, 0));
            (*last, *count) = (skipped.seq, *count + 1);
        }
        let columns =
            [Short("Reason"), Short("Excused"), Number("Decisions"), Short("Records"), Long("The first")];
        let rows = reasons.iter().map(|((allowed, reason), (first, last, count))| {
            let excused = if *allowed { "Yes" } else { "NO" }.to_owned();
            [reason.clone(), excused, count.to_string(), span(first.seq, *last), first.detail.clone()]
        });
        table(f, "Decisions that were not replayed", &columns, reasons.len(), rows)
    }
}
