//! Counting as the records go by. Nothing here grows with their number.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use onus_json::Digest;
use onus_ledger::Record;
use onus_records::{Money, Seq};

use super::{
    Blocked, Comparison,
    report::{Backtest, Change, Example, Hindrance, NotRun, RuleCount, Share, Side},
};
use crate::RecordSummary;

/// How many decisions stand as examples of each change.
const EXAMPLES: usize = 3;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) report: Backtest,
    changes: BTreeMap<(String, String), Transition>,
    recorded: BTreeMap<String, Side>,
    backtested: BTreeMap<String, Side>,
    not_run: BTreeMap<Hindrance, NotRun>,
}

#[derive(Default)]
struct Transition {
    decisions: u64,
    rules: BTreeMap<String, u64>,
    examples: Vec<Example>,
}

/// A route's name, and what a reply costs there if it has prices.
type Priced = Option<(String, Option<Money>)>;

impl Tally {
    pub(super) fn over(range: &Range<u64>) -> Self {
        let (from_seq, to_seq) = (range.clone().next(), range.clone().next_back());
        Self { report: Backtest { from_seq, to_seq, ..Backtest::default() }, ..Self::default() }
    }

    pub(super) fn add(&mut self, record: &Record, Comparison { recorded, backtested, rules }: Comparison) {
        self.report.decisions += 1;
        if recorded != backtested {
            self.report.changed += 1;
            let transition = self.changes.entry((recorded.clone(), backtested.clone())).or_default();
            transition.decisions += 1;
            rules.iter().for_each(|rule| *transition.rules.entry(rule.clone()).or_default() += 1);
            if transition.examples.len() < EXAMPLES {
                let about = RecordSummary::of(record).about;
                transition.examples.push(Example { seq: record.seq, ts: record.ts.clone(), about, rules });
            }
        }
        self.recorded.entry(recorded).or_default().decisions += 1;
        self.backtested.entry(backtested).or_default().decisions += 1;
    }

    pub(super) fn skip(&mut self, first_seq: Seq, Blocked(reason, detail): Blocked) {
        self.not_run.entry(reason).or_insert(NotRun { reason, decisions: 0, first_seq, detail }).decisions +=
            1;
    }

    pub(super) fn charge(&mut self, recorded: Priced, backtested: Priced) {
        self.report.calls_with_usage += 1;
        for (sides, priced) in [(&mut self.recorded, recorded), (&mut self.backtested, backtested)] {
            let Some((route, cost)) = priced else { continue };
            let side = sides.entry(route).or_default();
            match cost {
                Some(cost) => side.cost_nanousd = side.cost_nanousd.plus(cost),
                None => side.unpriced_calls += 1,
            }
        }
    }

    pub(super) fn into_report(self, candidate: Digest, caveats: &[&'static str]) -> Backtest {
        let Self { report, changes, recorded, backtested, not_run } = self;
        let side = |sides: &BTreeMap<String, Side>, outcome| {
            let side = sides.get(outcome).copied().unwrap_or_default();
            Side { share: side.decisions as f64 / report.decisions as f64, ..side }
        };
        let share = |outcome| Share {
            recorded: side(&recorded, outcome),
            backtested: side(&backtested, outcome),
            outcome: String::clone(outcome),
        };
        let new = backtested.keys().filter(|outcome| !recorded.contains_key(*outcome));
        let mut shares: Vec<_> = recorded.keys().chain(new).map(share).collect();
        shares.sort_by_key(|share| Reverse((share.recorded.decisions, share.backtested.decisions)));

        let change = |((from, to), Transition { decisions, rules, examples })| {
            let mut rules: Vec<_> =
                rules.into_iter().map(|(rule, decisions)| RuleCount { rule, decisions }).collect();
            rules.sort_by_key(|rule| Reverse(rule.decisions));
            Change { from, to, decisions, rules, examples }
        };
        let mut changes: Vec<_> = changes.into_iter().map(change).collect();
        changes.sort_by_key(|change| Reverse(change.decisions));
        let (candidate, not_run) = (candidate.to_string(), not_run.into_values().collect());
        Backtest { candidate, changes, shares, not_run, caveats: caveats.to_vec(), ..report }
    }
}
