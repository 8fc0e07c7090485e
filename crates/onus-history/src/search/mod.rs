//! Pages of records, by position, so that a page is the same however many records come after it.
//!
//! An index only says where to look. Each record that is listed has been read, and found to match.

pub(crate) mod index;
pub(crate) mod outcomes;
pub(crate) mod terms;

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use onus_ledger::{LedgerError, Query, Record, Snapshot, Volume};
use onus_records::{InputKind, Seq};
use serde::Serialize;
use utoipa::ToSchema;

use self::{
    index::Index,
    outcomes::outcomes_of,
    terms::{Field, Gist, Term},
};
use crate::{CallEnding, RecordSummary};

/// Candidates this close are read in one scan.
const NEAR: u64 = 8;

/// Which records to find. Letter case never matters.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// What the ledger itself can tell.
    pub query: Query,
    /// Each of its words must be in a text, a question, an action's name or facts, or the name of a call's route.
    pub text: Option<String>,
    /// Who takes the action.
    pub actor: Option<String>,
    /// The domain or the deployment.
    pub domain: Option<String>,
    /// For the outcomes of calls: `any`, `unserved`, `withheld`, or the reason that an attempt failed.
    pub failure: Option<String>,
    /// Only verdicts with an evidence package.
    pub with_package: bool,
    /// Only the records that hold this kind of shared input.
    pub input: Option<InputKind>,
    /// How long to look before giving what has been found.
    pub patience: Option<Duration>,
}

/// Some records, in a few words each.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page {
    /// In the order that was asked for.
    pub records: Vec<RecordSummary>,
    /// The `cursor` of the next page, if there is one.
    pub next_cursor: Option<Seq>,
    /// The search ran out of time before the page was full. It goes on from `next_cursor`.
    pub is_partial: bool,
}

impl Search {
    /// The first `limit` records that match, with what came of those that opened a call.
    pub fn page(&self, chain: &dyn Snapshot, limit: usize) -> Result<Page, LedgerError> {
        let mut records = Vec::new();
        let unsearched = self.each(chain, |record| {
            records.push(RecordSummary::of(&record));
            if records.len() <= limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let next_cursor = records.get(limit).map(|record| record.seq).or(unsearched);
        records.truncate(limit);

        let is_call = |record: &RecordSummary| record.ending == Some(CallEnding::Unknown);
        let calls = records.iter().filter(|it| is_call(it)).map(|it| (it.seq, it.ts.as_str()));
        let outcomes = outcomes_of(chain, calls)?;
        for call in records.iter_mut().filter(|it| is_call(it)) {
            if let Some(RecordSummary { ending, decision, .. }) =
                outcomes.get(&call.seq).map(RecordSummary::of)
            {
                (call.ending, call.decision) = (ending, decision);
            }
        }
        Ok(Page { records, next_cursor, is_partial: unsearched.is_some() })
    }

    pub(crate) fn first(&self, chain: &dyn Snapshot) -> Result<Option<Seq>, LedgerError> {
        let mut first = None;
        self.each(chain, |record| {
            first = Some(record.seq);
            ControlFlow::Break(())
        })?;
        Ok(first)
    }

    /// Hands `visit` each match until it breaks. If patience ran out first, it gives where to go on from.
    pub(crate) fn each(
        &self,
        chain: &dyn Snapshot,
        mut visit: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Result<Option<Seq>, LedgerError> {
        let (Query { from, to, since, until, newest_first, .. }, began) = (&self.query, Instant::now());
        let Some(head) = chain.head()? else { return Ok(None) };
        let (first, last) = (from.unwrap_or(Seq(0)), to.map_or(head.seq, |to| to.min(head.seq)));
        let (mut index, in_payload) = (Index::new(chain), self.terms_in_payload());
        let terms = [in_payload.clone(), self.terms_in_columns()].concat();
        let is_match = |record: &Record| {
            in_payload.is_empty() || {
                let own = Gist::of(record).terms(record);
                in_payload.iter().all(|term| own.contains(term))
            }
        };
        for (done, volume) in in_order(Volume::of(first).0..=Volume::of(last).0, *newest_first).enumerate() {
            let volume = Volume(volume);
            if done > 0 && self.patience.is_some_and(|patience| began.elapsed() > patience) {
                return Ok(in_order(volume.seqs(), *newest_first).next().map(Seq));
            }
            let times = since.or(*until).map(|_| index.times(volume)).transpose()?.flatten();
            if times.is_some_and(|(least, most)| Some(most) < *since || until.is_some_and(|it| it <= least)) {
                continue;
            }
            let mut candidates = index.candidates(volume, &terms)?;
            candidates.retain(|seq| (first.0..=last.0).contains(seq));
            for run in in_order(candidates.chunk_by(|one, next| next - one <= NEAR), *newest_first) {
                let [from, to] = [run.first(), run.last()].map(|seq| seq.copied().map(Seq));
                let mut flow = ControlFlow::Continue(());
                chain.scan(&Query { from, to, ..self.query.clone() }, &mut |record| {
                    if run.binary_search(&record.seq.0).is_ok() && is_match(&record) {
                        flow = visit(record);
                    }
                    flow
                })?;
                if flow.is_break() {
                    return Ok(None);
                }
            }
        }
        Ok(None)
    }

    fn terms_in_payload(&self) -> Vec<Term> {
        let named =
            [(Field::Actor, &self.actor), (Field::Domain, &self.domain), (Field::Failure, &self.failure)];
        let mut terms: Vec<_> = self.text.iter().flat_map(|text| Term::words(text)).collect();
        terms.extend(named.into_iter().filter_map(|(field, value)| Some(Term::new(field, value.as_ref()?))));
        terms.extend(self.with_package.then(|| Term::new(Field::HasPackage, "")));
        terms.extend(self.input.map(|kind| Term::new(Field::Input, &kind.to_string())));
        terms
    }

    fn terms_in_columns(&self) -> Vec<Term> {
        let Query { kind, caller, capability, decision, .. } = &self.query;
        let caller = caller.map(|it| it.to_string());
        let named = [
            (Field::Caller, &caller),
            (Field::Decision, decision),
            (Field::Capability, capability),
            (Field::Type, kind),
        ];
        named.into_iter().filter_map(|(field, value)| Some(Term::new(field, value.as_ref()?))).collect()
    }
}

fn in_order<I: DoubleEndedIterator>(mut items: I, is_reversed: bool) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(move || if is_reversed { items.next_back() } else { items.next() })
}
