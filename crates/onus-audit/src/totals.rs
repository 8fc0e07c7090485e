//! Working each total out again from the decisions before it. This shares no code with the ledger's running sums.

use std::{
    cmp::Ordering,
    collections::{HashMap, VecDeque},
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_rules::{Amount, Share, Totals};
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
    /// In the chain's order: a verdict, when it stops counting, and its amount.
    counted: VecDeque<(u64, Timestamp, Amount)>,
}

impl Accounts {
    /// Holds the totals that a verdict dated `now` has `recorded` to those of the chain.
    pub(crate) fn check(
        &mut self,
        shares: &[(Digest, Share)],
        recorded: &Totals,
        now: Timestamp,
    ) -> Result<(), Failure> {
        let mut totals = Totals::new();
        for (account, share) in shares {
            let window = self.windows.entry(*account).or_default();
            while let Some((_, _, amount)) = window.counted.pop_front_if(|(_, until, _)| *until <= now) {
                window.sum = window.sum.minus(amount);
            }
            totals.insert(share.fact.clone(), window.sum);
        }
        if totals == *recorded {
            return Ok(());
        }
        let is_unknown = |(_, share): &(_, Share)| self.unknown_at.is_some_and(|at| now < until(at, share));
        if totals.keys().eq(recorded.keys()) && shares.iter().any(is_unknown) {
            return Err(Obstacle::Purged.because("a record in the window of its total is gone"));
        }
        let is_explained =
            |(_, share): &(_, Share)| match recorded.get(&share.fact).cmp(&totals.get(&share.fact)) {
                Ordering::Greater => self.began_at.is_some_and(|at| now < until(at, share)),
                order => order.is_eq(),
            };
        if totals.keys().eq(recorded.keys()) && shares.iter().all(is_explained) {
            return Err(Obstacle::BeforePeriod.because("the window of its total starts before the period"));
        }
        compare(&path("request.totals"), &json!(recorded), &json!(totals), &[])
    }

    /// Counts the verdict at `seq`.
    pub(crate) fn count(&mut self, shares: &[(Digest, Share)], seq: u64, now: Timestamp) {
        for (account, share) in shares {
            let window = self.windows.entry(*account).or_default();
            window.sum = window.sum.plus(share.amount);
            window.counted.push_back((seq, until(now, share), share.amount));
        }
    }

    /// Takes it out again.
    pub(crate) fn give_back(&mut self, accounts: &[Digest], seq: u64) {
        for account in accounts {
            let Some(Window { sum, counted }) = self.windows.get_mut(account) else { continue };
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

fn until(time: Timestamp, share: &Share) -> Timestamp {
    time.checked_add(share.window).unwrap_or(Timestamp::MAX)
}
