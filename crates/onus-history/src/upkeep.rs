//! Indexing and counting the chain behind its commits, so that an append pays for neither.

use onus_ledger::{Ledger, LedgerError, Unindexed};

use crate::{
    activity::Counts,
    search::{index::Draft, terms::Gist},
    selection::read_all,
};

/// Indexes one volume, and counts what is new in it. It gives whether there was one to do.
pub fn index_next(ledger: &Ledger) -> Result<bool, LedgerError> {
    let chain = ledger.snapshot()?;
    let Some(unindexed) = Unindexed::first(&*chain)? else { return Ok(false) };
    let (mut draft, mut counts) = (Draft::default(), Counts::after_those_kept(&*chain, ledger.now())?);
    read_all(&*chain, unindexed.volume.seqs(), |record| {
        let gist = Gist::of(record);
        counts.add(record, &gist);
        draft.add(record, gist.terms(record));
    })?;
    drop(chain);
    let parts = draft.into_parts();
    ledger
        .amend(move |books| books.keep_index(unindexed, &parts).and_then(|()| counts.keep(books)))
        .wait()?;
    Ok(true)
}

/// Keeps the counts of every record so far. Do this before a purge, and they outlast it.
pub fn count_to_head(ledger: &Ledger) -> Result<(), LedgerError> {
    loop {
        let chain = ledger.snapshot()?;
        let mut counts = Counts::after_those_kept(&*chain, ledger.now())?;
        counts.read_on(&*chain, None)?;
        drop(chain);
        if ledger.amend(move |books| counts.keep(books)).wait()? {
            return Ok(());
        }
    }
}
