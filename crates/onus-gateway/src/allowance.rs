//! Budgets and rate limits. Both are kept in the ledger's database and changed inside its commits, so
//! they survive a restart and hold across every process that shares it.

use std::{num::NonZeroU32, time::Duration};

use onus_kernel::{
    KernelError,
    routing::{Cost, Money},
};
use onus_ledger::{Books, Entry, Ledger, LedgerError, Principal, Seq, Shelf, Snapshot};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Budget, Caller};

const SPENDING: Shelf<Spending> = Shelf::new("spending");
/// The time, in microseconds, by which an account's calls so far would have been made at its full rate.
const PACES: Shelf<i64> = Shelf::new("paces");
const MINUTE: i64 = 60_000_000;

/// What an account has spent in a period. That includes what calls in flight have reserved, so a call
/// that a crash cuts off stays charged at the most that it could have cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Spending {
    period: String,
    nanousd: Money,
}

/// One call's hold on a budget.
#[derive(Clone, Debug)]
pub(crate) struct Reservation {
    account: String,
    caller: Principal,
    budget: Budget,
    call: Seq,
    held: Spending,
    /// What was left when the budget refused, so that no dearer route asks again.
    refused_at: Option<Money>,
}

/// Counts a call, or says how long until one is allowed. A minute's calls may come at once.
pub fn count_call(
    books: &Books<'_, '_>,
    account: &str,
    per_minute: NonZeroU32,
) -> Result<Result<(), Duration>, LedgerError> {
    let now = books.now().as_microsecond();
    let stored = PACES.get(books.view(), account)?.unwrap_or(now);
    // A pace more than a minute ahead means that the clock was set back.
    let pace = stored.clamp(now, now + MINUTE);
    let next = pace + MINUTE / i64::from(per_minute.get());
    let wait = u64::try_from(next - now - MINUTE).ok().filter(|&wait| wait > 0);
    let kept = if wait.is_some() { pace } else { next };
    if kept != stored {
        PACES.put(books, account, &kept)?;
    }
    Ok(wait.map(Duration::from_micros).map_or(Ok(()), Err))
}

impl Budget {
    /// What `account` has spent or reserved in the present period.
    pub fn spent(&self, ledger: &Ledger, account: &str) -> Result<Money, LedgerError> {
        Ok(spending(&*ledger.snapshot()?, account, self.period.at(ledger.now()))?.nanousd)
    }
}

impl Reservation {
    pub(crate) fn new(caller: &Caller, call: Seq) -> Option<Self> {
        Some(Self {
            budget: caller.grant.budget?,
            account: caller.account.clone(),
            caller: caller.principal,
            call,
            held: Spending::default(),
            refused_at: None,
        })
    }

    /// Holds `amount` in place of what was held, and says whether the budget covers it.
    pub(crate) async fn hold(
        &mut self,
        ledger: &Ledger,
        route: String,
        amount: Money,
    ) -> Result<bool, KernelError> {
        if self.refused_at.is_some_and(|left| amount > left) {
            return Ok(false);
        }
        let mut this = self.clone();
        let held = ledger.amend(move |books| {
            let mut spending = this.others(books)?;
            let left = this.budget.limit.minus(spending.nanousd);
            let is_covered = amount <= left;
            let payload = json!({
                "call": this.call,
                "caller": this.caller,
                "route": route,
                "period": spending.period,
                "limit_nanousd": this.budget.limit,
                "left_nanousd": left,
                "reserve_nanousd": amount,
            });
            if is_covered {
                this.held = Spending { nanousd: amount, ..spending.clone() };
                spending.nanousd = spending.nanousd.plus(amount);
                SPENDING.put(books, &this.account, &spending)?;
                books.append(&Entry::budget_update(&payload)?)?;
            } else {
                this.refused_at = Some(left);
                books.append(&Entry::budget_exhausted(&payload)?)?;
            }
            Ok((this, is_covered))
        });
        let is_covered;
        (*self, is_covered) = held.await?;
        Ok(is_covered)
    }

    /// The most that `cost` can be or, where nothing bounds it, no less than was held.
    pub(crate) fn charge(&self, cost: Cost) -> Money {
        cost.at_most.unwrap_or(cost.at_least.max(self.held.nanousd))
    }

    /// Releases what was held, and charges `cost`.
    pub(crate) fn settle(self, books: &Books<'_, '_>, cost: Cost) -> Result<(), LedgerError> {
        let (others, cost) = (self.others(books)?, self.charge(cost));
        SPENDING.put(books, &self.account, &Spending { nanousd: others.nanousd.plus(cost), ..others })
    }

    /// The account's spending without this call's.
    fn others(&self, books: &Books<'_, '_>) -> Result<Spending, LedgerError> {
        let mut spending = spending(books.view(), &self.account, self.budget.period.at(books.now()))?;
        if spending.period == self.held.period {
            spending.nanousd = spending.nanousd.minus(self.held.nanousd);
        }
        Ok(spending)
    }
}

/// A clock that is set back stays in the later period, and so gains no fresh budget.
fn spending(ledger: &dyn Snapshot, account: &str, period: String) -> Result<Spending, LedgerError> {
    let stored = SPENDING.get(ledger, account)?.filter(|stored| stored.period >= period);
    Ok(stored.unwrap_or(Spending { period, nanousd: Money::default() }))
}
