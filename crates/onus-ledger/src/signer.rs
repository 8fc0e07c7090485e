//! Which key signs a commit. The chain alone says which is in force: a key in the folder, or a root in a vault.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use onus_records::{KeyId, RecordType};

use crate::{
    CheckpointRule, Clock, LedgerError, PublicKey, Query, Record, Rotation, SigningKey, Snapshot,
    chain::Chain,
    keys::KeyFolder,
    root::{Root, voucher_of},
    store::{Store, Transaction},
};

/// All that it takes to extend the chain.
#[derive(Debug)]
pub(crate) struct Signer {
    pub(crate) store: Box<dyn Store>,
    pub(crate) keys: KeyFolder,
    pub(crate) root: Option<Arc<Root>>,
    pub(crate) instance_id: OnceLock<String>,
    pub(crate) clock: Clock,
    pub(crate) rule: CheckpointRule,
    /// The one from the folder that last signed.
    pub(crate) last_key: Mutex<Option<SigningKey>>,
    /// Signs packages in place of the chain's key.
    pub(crate) package_key: Option<SigningKey>,
    /// Why this process may not append yet.
    pub(crate) doubt: Mutex<Option<String>>,
}

impl Signer {
    /// Commits what `extend` adds, or nothing. The head is read under the store's write lock, so any
    /// number of processes can take turns, and none signs with a key that another has retired.
    pub(crate) fn commit<T>(
        &self,
        extend: impl FnOnce(&mut Chain<'_>) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        self.commit_with(self.vouched_key()?, extend)
    }

    pub(crate) fn transact<T>(
        &self,
        work: impl FnOnce(&dyn Transaction) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        let transaction = self.store.begin()?;
        let outcome = work(&*transaction)?;
        transaction.commit().map(|()| outcome)
    }

    /// Writes record 0, which a root signs itself.
    pub(crate) fn begin(&self, transaction: &dyn Transaction, instance_id: &str) -> Result<(), LedgerError> {
        let key = match &self.root {
            Some(root) => self.keys.publish(root.public()?).and_then(|()| root.key(instance_id))?,
            None => self.keys.generate()?,
        };
        Chain::begin(transaction, key, self.root.as_deref(), self.clock.now(), instance_id)
    }

    /// Hands the chain from a key in the folder to the root, or else to a new key in the folder.
    pub(crate) fn rotate(&self) -> Result<Rotation, LedgerError> {
        let Some(root) = &self.root else {
            return self.commit(|chain| self.hand_to_new_key(chain, None));
        };
        let (public, key) = (root.public()?, root.key(self.instance_id())?);
        if self.in_force()? == *public.id() {
            let cause = "the chain is under its root key, and the keys that sign for it replace themselves";
            return Err(LedgerError::Instance(cause.to_owned()));
        }
        if self.has_retired(public.id())? {
            let cause =
                "the chain has left that root key, and no audit would accept its return; make another";
            return Err(LedgerError::Instance(cause.to_owned()));
        }
        self.keys.publish(public)?;
        self.commit_with(None, |chain| chain.rotate(public, key, None))
    }

    /// Hands the chain from the root to a new key in the folder.
    pub(crate) fn leave_root(&self) -> Result<Rotation, LedgerError> {
        let no_root = || LedgerError::Instance("the settings name no root key".to_owned());
        let root = self.root.as_deref().ok_or_else(no_root)?;
        self.commit(|chain| self.hand_to_new_key(chain, Some(root)))
    }

    /// The key that would sign a record now.
    pub(crate) fn key(&self) -> Result<SigningKey, LedgerError> {
        self.vouched_key()?.map_or_else(|| self.folder_key(&self.in_force()?), Ok)
    }

    /// The same as far as this process knows, without a read.
    pub(crate) fn likely_key(&self) -> Result<SigningKey, LedgerError> {
        let last = self.last_key.lock().unwrap_or_else(PoisonError::into_inner).clone();
        last.filter(|_| self.root.is_none()).map_or_else(|| self.key(), Ok)
    }

    /// The key that an auditor pins, and that signs trees.
    pub(crate) fn public_key(&self) -> Result<PublicKey, LedgerError> {
        let in_force = self.in_force()?;
        match &self.root {
            Some(root) => Some(root.public()?.clone()).filter(|it| *it.id() == in_force),
            None => Some(self.folder_key(&in_force)?.public()),
        }
        .ok_or_else(|| not_the_root(&in_force))
    }

    pub(crate) fn instance_id(&self) -> &str {
        self.instance_id.get().map_or("", String::as_str)
    }

    fn commit_with<T>(
        &self,
        vouched: Option<SigningKey>,
        extend: impl FnOnce(&mut Chain<'_>) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        self.transact(|transaction| {
            let (head, now) = (head(transaction)?, self.clock.now());
            let next = head.next_key_id()?;
            let key = match vouched {
                Some(key) if *key.id() == next => key,
                Some(key) => {
                    let in_force = root_of(transaction, next)?;
                    let root = self.root.as_ref().map(|root| root.public()).transpose()?;
                    root.filter(|root| *root.id() == in_force).ok_or_else(|| not_the_root(&in_force))?;
                    key
                }
                None => self.folder_key(&next).or_else(|_| self.folder_key(&root_of(transaction, next)?))?,
            };
            let mut chain = Chain::resume(transaction, key, now, &head)?;
            if chain.is_out_of_term(&head) {
                self.root.iter().for_each(|root| root.forget_key());
                let cause =
                    "the key's term ended before the commit; if this recurs, compare the replicas' clocks";
                return Err(LedgerError::Vault(cause.to_owned()));
            }
            chain.doubt.clone_from(&self.doubt.lock().unwrap_or_else(PoisonError::into_inner));
            extend(&mut chain)
        })
    }

    fn hand_to_new_key(&self, chain: &mut Chain<'_>, root: Option<&Root>) -> Result<Rotation, LedgerError> {
        let new = self.keys.generate()?;
        let rotation = chain.rotate(&new.public(), new, root)?;
        chain.checkpoint_if_due(self.rule).map(|_| rotation)
    }

    /// This may wait for the vault, so it comes before the write lock is taken.
    fn vouched_key(&self) -> Result<Option<SigningKey>, LedgerError> {
        self.root.as_ref().map(|root| root.key(self.instance_id())).transpose()
    }

    fn in_force(&self) -> Result<KeyId, LedgerError> {
        let view = self.store.snapshot()?;
        root_of(&*view, head(&*view)?.next_key_id()?)
    }

    fn has_retired(&self, id: &KeyId) -> Result<bool, LedgerError> {
        let (query, mut is_found) =
            (Query { kind: Some(RecordType::KeyRotated.to_string()), ..Query::default() }, false);
        self.store.snapshot()?.scan(&query, &mut |rotation| {
            is_found |= rotation.key_id() == id;
            ControlFlow::Continue(())
        })?;
        Ok(is_found)
    }

    fn folder_key(&self, id: &KeyId) -> Result<SigningKey, LedgerError> {
        let mut last = self.last_key.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some(key) if key.id() == id => Ok(key.clone()),
            _ => Ok(last.insert(self.keys.load(id)?).clone()),
        }
    }
}

fn head(chain: &dyn Snapshot) -> Result<Record, LedgerError> {
    chain.head()?.ok_or_else(|| LedgerError::Store("the chain is empty".to_owned()))
}

/// The root that vouches for the key `id`, or else that key itself.
fn root_of(chain: &dyn Snapshot, id: KeyId) -> Result<KeyId, LedgerError> {
    let root = voucher_of(chain, &id)?.and_then(|voucher| PublicKey::from_hex(&voucher.root));
    Ok(root.map_or(id, |root| root.id().clone()))
}

fn not_the_root(in_force: &KeyId) -> LedgerError {
    LedgerError::Instance(format!(
        "the chain is signed by {in_force}, which is not the root key in the settings; \
         `onus key rotate` hands a chain from a key in the folder to a new root, and a chain that has left its root \
         must not name it"
    ))
}
