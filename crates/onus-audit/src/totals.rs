//! Working each total out again from the decisions before it. This shares no code with the ledger's running sums.

use std::{
    cmp::Ordering,
    collections::{HashMap, VecDeque},
    time::Duration,
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::Stake;
use onus_rules::{Amount, Totals};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Failure, Obstacle,
    difference::{compare, path},
};

/// Every total, by its account.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Accounts {
    windows: HashMap<Digest, Window>,
    /// The latest time of a record whose payload is gone, and which may have changed a total.
    unknown_at: Option<Timestamp>,
    /// The time of the last record before those that were audited.
    pub(crate) began_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Window {
    sum: Amount,
    /// In the chain's order: a record, when it stops counting, and its amount.
    counted: VecDeque<(u64, Timestamp, Amount)>,
}

impl Accounts {
    /// Holds the totals that a verdict dated `now` has `recorded` to those of the chain. A review can put off an
    /// amount's window by as much as `delay`.
    pub(crate) fn check(
        &mut self,
        stakes: &[Stake],
        recorded: &Totals,
        now: Timestamp,
        delay: Duration,
    ) -> Result<(), Failure> {
        let total =
            |it: &Stake| (it.fact.clone(), self.sum(it.account, now).plus(self.sum(it.held_account(), now)));
        let totals: Totals = stakes.iter().map(total).collect();
        if totals == *recorded {
            return Ok(());
        }
        let still_counts = |at: Option<Timestamp>, stake: &Stake| {
            at.is_some_and(|at| now < stake.until(at.checked_add(delay).unwrap_or(Timestamp::MAX)))
        };
        let is_explained = |stake: &Stake| match recorded.get(&stake.fact).cmp(&totals.get(&stake.fact)) {
            Ordering::Greater => still_counts(self.began_at, stake),
            order => order.is_eq(),
        };
        let has_each = totals.keys().eq(recorded.keys());
        if has_each && stakes.iter().any(|stake| still_counts(self.unknown_at, stake)) {
            return Err(Obstacle::Purged.because("a record in the window of its total is gone"));
        }
        if has_each && stakes.iter().all(is_explained) {
            return Err(Obstacle::BeforePeriod.because("the window of its total starts before the period"));
        }
        compare(&path("request.totals"), &json!(recorded), &json!(totals), &[])
    }

    /// Counts `stakes` from `now`, under the record at `seq`.
    pub(crate) fn count(&mut self, stakes: &[Stake], seq: u64, now: Timestamp) {
        for stake in stakes {
            let window = self.windows.entry(stake.account).or_default();
            window.sum = window.sum.plus(stake.amount);
            window.counted.push_back((seq, stake.until(now), stake.amount));
        }
    }

    fn sum(&mut self, account: Digest, now: Timestamp) -> Amount {
        let Some(window) = self.windows.get_mut(&account) else { return Amount::default() };
        while let Some((_, _, amount)) = window.counted.pop_front_if(|(_, until, _)| *until <= now) {
            window.sum = window.sum.minus(amount);
        }
        window.sum
    }

    /// Takes out what was held for the review of the verdict at `seq`.
    pub(crate) fn give_back(&mut self, stakes: &[Stake], seq: u64) {
        for stake in stakes {
            let Some(Window { sum, counted }) = self.windows.get_mut(&stake.held_account()) else { continue };
            let place = counted.binary_search_by_key(&seq, |(seq, ..)| *seq).ok();
            if let Some((_, _, amount)) = place.and_then(|place| counted.get_mut(place)) {
                *sum = sum.minus(std::mem::take(amount));
            }
        }
    }

    /// Forgets the totals that hold nothing at `now`.
    pub(crate) fn prune(&mut self, now: Timestamp) {
        self.windows.retain(|_, window| window.counted.iter().any(|(_, until, _)| *until > now));
    }

    /// Notes that what happened `at` this time cannot be known.
    pub(crate) fn lose(&mut self, at: Timestamp) {
        self.unknown_at = self.unknown_at.max(Some(at));
    }
}
