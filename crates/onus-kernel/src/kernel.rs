//! The kernel, and the commits that administrators ask of it.

use std::{ops::Deref, sync::mpsc};

use onus_json::Members;
use onus_ledger::{Books, Committed, Entry, LedgerError, Recorder, Recording};
use onus_masking::Masker;
use onus_records::{AdminAction, Attribution, Principal, RecordType};

/// The three decisions of one instance. Share it among threads.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) recorder: Recorder,
    pub(crate) masker: Masker,
}

/// A commit that an administrator asked for.
#[derive(Debug)]
pub struct Administration<'r, 'b, 'c, 't> {
    commit: &'r mut Recording<'b, 'c, 't>,
    admin: Principal,
}

impl Kernel {
    /// Takes over the right to append to a chain.
    pub fn new(recorder: Recorder, masker: Masker) -> Self {
        Self { recorder, masker }
    }

    /// Runs `change` with no other writer, and waits until it is durable. If it fails, nothing of it is kept.
    pub fn administer<T: Send + 'static, E: From<LedgerError> + Send + 'static>(
        &self,
        admin: Principal,
        change: impl FnOnce(&mut Administration<'_, '_, '_, '_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let (refuse, refusal) = mpsc::channel();
        let pending = self.recorder.record(move |commit| {
            change(&mut Administration { commit, admin })
                .map_err(|error| _ = refuse.send(error))
                .or(Err(LedgerError::Withdrawn))
        });
        pending.wait().map_err(|error| refusal.try_recv().unwrap_or_else(|_| error.into()))
    }
}

impl Administration<'_, '_, '_, '_> {
    /// Records that the administrator did `action`.
    pub fn record(&mut self, action: &AdminAction) -> Result<Committed, LedgerError> {
        self.commit
            .append(&Entry::new(RecordType::AdminAction, &action.and_all(Attribution::to(self.admin)))?)
    }

    /// The time of the commit, as records spell it.
    pub fn dated(&self) -> String {
        format!("{:.3}", self.now())
    }
}

impl<'c, 't> Deref for Administration<'_, '_, 'c, 't> {
    type Target = Books<'c, 't>;

    fn deref(&self) -> &Books<'c, 't> {
        self.commit
    }
}
