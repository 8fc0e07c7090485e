//! Totals over a window of time. Each is read and changed inside the commit of the verdict that it decides, so no two
//! processes can both spend what is left. The audit works the same sums out from the chain.

use onus_json::Digest;
use onus_ledger::{Books, LedgerError, Shelf};
use onus_records::{Seq, Stake};
use onus_rules::{Amount, ReviewTerms, Totals};
use serde::{Deserialize, Serialize};

/// By a [`Stake`]'s account.
const ACCOUNTS: Shelf<Account> = Shelf::new("totals");
/// By that and a page's number. A decision reads a few pages, however many decisions its window holds.
const PAGES: Shelf<Vec<Counted>> = Shelf::new("counted");
const PAGE_LENGTH: usize = 64;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Account {
    sum: Amount,
    first_page: u64,
    last_page: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Counted {
    seq: Seq,
    /// When it leaves the window, in milliseconds.
    until: i64,
    amount: Amount,
}

/// What one decision would add to its totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stakes(pub(crate) Vec<Stake>);

/// Where a decision was counted, so that the end of its review can take it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Places(Vec<(Digest, u64)>);

impl Stakes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What each total holds now.
    pub(crate) fn totals(&self, books: &Books<'_, '_>) -> Result<Totals, LedgerError> {
        let total = |it: &Stake| {
            Ok((it.fact.clone(), trim(books, it.account)?.plus(trim(books, it.held_account())?)))
        };
        self.0.iter().map(total).collect()
    }

    /// What stands for them during a review.
    pub(crate) fn held(&self, terms: &ReviewTerms) -> Self {
        Self(self.0.iter().map(|stake| stake.held(terms)).collect())
    }

    /// Counts them from now, under the record at `seq`.
    pub(crate) fn count(&self, books: &Books<'_, '_>, seq: Seq) -> Result<Places, LedgerError> {
        let add = |stake @ Stake { account: digest, amount, .. }: &Stake| {
            let mut account = ACCOUNTS.get(books.view(), &digest.to_string())?.unwrap_or_default();
            let mut page = PAGES.get(books.view(), &key(*digest, account.last_page))?.unwrap_or_default();
            if page.len() >= PAGE_LENGTH {
                (page, account.last_page) = (Vec::new(), account.last_page + 1);
            }
            let until = stake.until(books.record_time()).as_millisecond();
            page.push(Counted { seq, until, amount: *amount });
            account.sum = account.sum.plus(*amount);
            PAGES.put(books, &key(*digest, account.last_page), &page)?;
            ACCOUNTS.put(books, &digest.to_string(), &account)?;
            Ok((*digest, account.last_page))
        };
        self.0.iter().map(add).collect::<Result<_, _>>().map(Places)
    }
}

impl Places {
    /// Takes the verdict at `seq` out of each total that still holds it.
    pub(crate) fn give_back(&self, books: &Books<'_, '_>, seq: Seq) -> Result<(), LedgerError> {
        for &(digest, number) in &self.0 {
            let mut page = PAGES.get(books.view(), &key(digest, number))?.unwrap_or_default();
            let Some(counted) = page.iter_mut().find(|counted| counted.seq == seq) else { continue };
            let mut account = ACCOUNTS.get(books.view(), &digest.to_string())?.unwrap_or_default();
            account.sum = account.sum.minus(std::mem::take(&mut counted.amount));
            PAGES.put(books, &key(digest, number), &page)?;
            ACCOUNTS.put(books, &digest.to_string(), &account)?;
        }
        Ok(())
    }
}

/// Drops what has left the window, oldest first, and gives the sum of the rest. A clock that is set back drops nothing.
fn trim(books: &Books<'_, '_>, digest: Digest) -> Result<Amount, LedgerError> {
    let Some(mut account) = ACCOUNTS.get(books.view(), &digest.to_string())? else {
        return Ok(Amount::default());
    };
    let now = books.now().as_millisecond();
    loop {
        let key = key(digest, account.first_page);
        let mut page = PAGES.get(books.view(), &key)?.unwrap_or_default();
        let gone = page.iter().take_while(|counted| counted.until <= now).count();
        if gone == 0 {
            return Ok(account.sum);
        }
        account.sum = page.drain(..gone).fold(account.sum, |sum, counted| sum.minus(counted.amount));
        if page.is_empty() {
            PAGES.remove(books, &key)?;
            account.first_page = account.last_page.min(account.first_page + 1);
        } else {
            PAGES.put(books, &key, &page)?;
        }
        ACCOUNTS.put(books, &digest.to_string(), &account)?;
    }
}

fn key(account: Digest, page: u64) -> String {
    format!("{account}/{page}")
}
