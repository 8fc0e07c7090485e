//! Budgets. They are kept in the ledger's database and changed inside its commits, so they survive a restart and hold
//! across every process that shares it.

use onus_json::Members;
use onus_ledger::{Books, Entry, Ledger, LedgerError, Shelf, Snapshot};
use onus_records::{Attribution, Budget, Cost, Money, Principal, RecordType, Reserve, Seq};
use serde::{Deserialize, Serialize};

use crate::{Kernel, KernelError};

const SPENDING: Shelf<Spending> = Shelf::new("spending");

/// What an account has spent in a period. That includes what calls in flight have reserved, so a call
/// that a crash cuts off stays charged at the most that it could have cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Spending {
    period: String,
    nanousd: Money,
}

/// One call's hold on a budget.
#[derive(Clone, Debug)]
pub struct Reservation {
    account: String,
    caller: Principal,
    budget: Budget,
    call: Seq,
    held: Spending,
    /// What was left when the budget refused, so that no dearer route asks again.
    refused_at: Option<Money>,
}

impl Reservation {
    /// One that holds nothing yet, for the call that `caller` opened at `call`.
    pub fn new(budget: Budget, account: String, caller: Principal, call: Seq) -> Self {
        Self { account, caller, budget, call, held: Spending::default(), refused_at: None }
    }

    /// Holds `amount` in place of what was held, and says whether the budget covers it.
    pub async fn hold(&mut self, kernel: &Kernel, route: String, amount: Money) -> Result<bool, KernelError> {
        if self.refused_at.is_some_and(|left| amount > left) {
            return Ok(false);
        }
        let mut this = self.clone();
        let held = kernel.recorder.record(move |books| {
            let mut spending = this.others(books)?;
            let left = this.budget.limit.minus(spending.nanousd);
            let is_covered = amount <= left;
            let reserve = Reserve {
                call: this.call,
                route,
                period: spending.period.clone(),
                limit_nanousd: this.budget.limit,
                left_nanousd: left,
                reserve_nanousd: amount,
            };
            let kind = if is_covered { RecordType::BudgetUpdate } else { RecordType::BudgetExhausted };
            books.append(&Entry::new(kind, &reserve.and_all(Attribution::to(this.caller)))?)?;
            if is_covered {
                this.held = Spending { nanousd: amount, ..spending.clone() };
                spending.nanousd = spending.nanousd.plus(amount);
                SPENDING.put(books, &this.account, &spending)?;
            } else {
                this.refused_at = Some(left);
            }
            Ok((this, is_covered))
        });
        let is_covered;
        (*self, is_covered) = held.await?;
        Ok(is_covered)
    }

    /// The most that `cost` can be or, where nothing bounds it, no less than was held.
    pub fn charge(&self, cost: Cost) -> Money {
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

/// What `account` has spent or reserved of `budget` in the present period.
pub fn spent(ledger: &Ledger, budget: &Budget, account: &str) -> Result<Money, LedgerError> {
    Ok(spending(&*ledger.snapshot()?, account, budget.period.at(ledger.now()))?.nanousd)
}

/// A clock that is set back stays in the later period, and so gains no fresh budget.
fn spending(ledger: &dyn Snapshot, account: &str, period: String) -> Result<Spending, LedgerError> {
    let stored = SPENDING.get(ledger, account)?.filter(|stored| stored.period >= period);
    Ok(stored.unwrap_or(Spending { period, nanousd: Money::default() }))
}
