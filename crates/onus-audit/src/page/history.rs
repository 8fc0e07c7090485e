//! What the records say happened: policies, decisions, approvals, purges and time-stamps.

use std::fmt::{self, Display, Formatter};

use onus_records::{InputKind, ReviewOutcome, ReviewState, ToolStatus};

use super::html::{
    Cell,
    Column::{self, Literal, Long, Number, Short},
    cell, heading, note, span, table, when,
};
use crate::{Approval, AuditReport, DecisionKind, Outcome, Outcomes, RecordTime, Stamped, listed::ROWS};

pub(super) struct History<'a>(pub(super) &'a AuditReport);

impl Display for History<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.policies(f)?;
        self.decisions(f)?;
        self.approvals(f)?;
        self.purges(f)?;
        self.time_stamps(f)
    }
}

impl History<'_> {
    fn policies(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { tally, inputs, .. } = self.0;
        heading(f, "Policies in force")?;
        if tally.policies.listed.is_empty() {
            return note(f, "None could be read from these records.");
        }
        note(f, "Each row runs from the first decision under a policy to the last before it changed.")?;
        if tally.policies.is_cut {
            note(f, format!("Only the first {ROWS} are listed."))?;
        }
        let rows = tally.policies.listed.iter().map(|it| {
            let place = match (it.kind, it.domain.as_deref()) {
                (InputKind::Envelope, _) => cell("Routing").note("the host's envelope"),
                (InputKind::Profile, name) => {
                    cell("Routing").note(format!("profile {}", name.unwrap_or_default()))
                }
                (_, name) => cell(name.unwrap_or("No domain")),
            };
            let input = inputs.iter().find(|input| (input.kind, input.digest) == (it.kind, it.digest));
            let policy = Cell::default().maybe(Cell::line, input.and_then(|input| input.name.as_ref()));
            let unexpected = input.filter(|input| input.expected == Some(false)).map(|_| "NOT EXPECTED");
            [
                place.maybe(Cell::note, it.deployment.as_ref().map(|name| format!("deployment {name}"))),
                policy.literal(it.digest).maybe(Cell::alarm, unexpected),
                dated(it.first),
                dated(it.last).maybe(Cell::note, it.interleaved.then_some("beside another policy")),
                cell(it.decisions),
            ]
        });
        let columns = [Long("Domain"), Long("Policy"), Short("From"), Short("To"), Number("Decisions")];
        table(f, "", &columns, tally.policies.listed.len(), rows)
    }

    fn decisions(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let decisions = &self.0.tally.decisions;
        heading(f, "Decisions by outcome")?;
        if decisions.by_outcome.is_empty() {
            return note(f, "These records hold none.");
        }
        note(f, "As they were recorded. Any that did not replay is also among the findings.")?;
        let seen = || decisions.by_outcome.keys();
        let columns = |first| -> Vec<Column> {
            let outcomes = seen().map(|outcome| Number(outcome_name(*outcome)));
            [Short(first)].into_iter().chain(outcomes).chain([Number("Total")]).collect()
        };
        let row = |(name, outcomes): (String, &Outcomes)| -> Vec<String> {
            let counts = seen().map(|outcome| outcomes.get(outcome).copied().unwrap_or(0));
            let counts = counts.chain([outcomes.values().sum()]).map(|count| count.to_string());
            [name].into_iter().chain(counts).collect()
        };
        let kinds = decisions.by_kind.iter().map(|(kind, outcomes)| (kind_name(*kind).to_owned(), outcomes));
        let kinds = kinds.chain([("All".to_owned(), &decisions.by_outcome)]);
        table(f, "", &columns("Kind"), decisions.by_kind.len() + 1, kinds.map(row))?;
        table(f, "By date", &columns("Date"), decisions.by_date().count(), decisions.by_date().map(row))
    }

    fn approvals(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let AuditReport { tally, reviewers, .. } = self.0;
        heading(f, "Approvals")?;
        if tally.approvals.total == 0 {
            note(f, "These records hold no review.")?;
        }
        let rows = tally.approvals.listed.iter().map(|it| {
            let opened =
                Cell::default().maybe(Cell::line, it.opened.map(when)).note(format!("record {}", it.seq));
            [opened, asked(it), opinions(it), outcome(it)]
        });
        let columns = [Short("Opened"), Long("Request"), Long("Opinions"), Short("Outcome")];
        table(f, "", &columns, tally.approvals.total, rows)?;

        let rows = reviewers.iter().map(|it| {
            let [enrolled, opinions] = [it.enrolled_seq, it.opinions].map(|number| number.to_string());
            [it.name.clone(), it.public_key.to_string(), it.standing().to_owned(), enrolled, opinions]
        });
        let columns = [
            Long("Name"),
            Literal("Key"),
            Short("By the auditor"),
            Number("Enrolled in"),
            Number("Opinions"),
        ];
        table(f, "Reviewers", &columns, reviewers.len(), rows)
    }

    fn purges(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let purges = &self.0.tally.purges;
        heading(f, "Purges")?;
        if purges.total == 0 {
            return note(f, "These records hold no purge.");
        }
        let rows = purges.listed.iter().map(|it| {
            let dates = it
                .oldest
                .zip(it.newest)
                .map(|(oldest, newest)| format!("{} to {}", when(oldest), when(newest)));
            let records = cell(span(it.from_seq, it.to_seq)).maybe(Cell::note, dates);
            [dated(it.at), records, cell(&it.types), cell(it.purged)]
        });
        table(
            f,
            "",
            &[Short("Made"), Long("Of records"), Long("Types"), Number("Payloads")],
            purges.total,
            rows,
        )
    }

    fn time_stamps(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let stamps = &self.0.time_stamps;
        heading(f, "Time-stamps")?;
        note(f, format!("{}.", stamps.summary()))?;
        let stamped = |Stamped { seq, time }| cell(when(time)).note(format!("checkpoint {seq}"));
        let rows = stamps.authorities.iter();
        let rows = rows
            .map(|it| [cell(&it.name), cell(&it.root), stamped(it.first), stamped(it.last), cell(it.stamps)]);
        let columns = [Long("Authority"), Long("Root"), Short("First"), Short("Last"), Number("Verified")];
        table(f, "", &columns, stamps.authorities.len(), rows)
    }
}

fn dated(RecordTime { seq, time }: RecordTime) -> Cell {
    cell(when(time)).note(format!("record {seq}"))
}

fn asked(approval: &Approval) -> Cell {
    let Some(request) = &approval.request else {
        return Cell::default().note("Its verdict is purged, or is not in these records");
    };
    cell(request.action.as_deref().unwrap_or("An answer"))
        .maybe(Cell::note, request.actor.as_ref().map(|actor| format!("by {actor}")))
        .maybe(Cell::note, request.domain.as_ref().map(|domain| format!("in {domain}")))
        .maybe(Cell::literal, request.content.as_ref())
}

fn opinions(approval: &Approval) -> Cell {
    let said = approval.opinions.iter().fold(Cell::default(), |said, it| {
        let verb = if it.outcome == ReviewOutcome::Approved { "Approved" } else { "Rejected" };
        said.line(format!("{verb} by {}", it.reviewer)).note(when(it.at.time)).quote(&it.reason)
    });
    said.maybe(
        Cell::note,
        (approval.opinions_omitted > 0).then(|| format!("and {} more", approval.opinions_omitted)),
    )
}

fn outcome(approval: &Approval) -> Cell {
    let state = cell(match approval.state {
        Some(ReviewState::Open) => "Open",
        Some(ReviewState::Approved) => "Approved",
        Some(ReviewState::Rejected) => "Rejected",
        Some(ReviewState::Expired) => "Expired",
        None => "Settled earlier",
    });
    let result = approval.result.map_or("no result recorded", |status| match status {
        ToolStatus::Ok => "it succeeded",
        ToolStatus::Error => "it failed",
        ToolStatus::Unknown => "no answer came",
    });
    let is_action = approval.request.as_ref().is_none_or(|request| request.action.is_some());
    let carried = match approval.executed {
        Some(RecordTime { time, .. }) => state.line("Carried out").note(when(time)).note(result),
        None => state.maybe(Cell::note, is_action.then_some("not carried out in these records")),
    };
    carried.maybe(Cell::alarm, approval.unconfirmed.map(|seq| format!("NOT CONFIRMED: see record {seq}")))
}

fn outcome_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Allow => "ALLOW",
        Outcome::Review => "REVIEW",
        Outcome::Deny => "DENY",
        Outcome::Routed => "Routed",
        Outcome::NoRoute => "No route",
        Outcome::Unknown => "Unknown",
    }
}

fn kind_name(kind: DecisionKind) -> &'static str {
    match kind {
        DecisionKind::Claims => "Checks of claims",
        DecisionKind::Action => "Actions",
        DecisionKind::ToolCall => "Tool calls",
        DecisionKind::Route => "Choices of model",
        DecisionKind::Unknown => "Purged or unreadable",
    }
}
