use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, PoisonError},
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::Principal;
use onus_tlog::{Head, LogKey, Note, origin};
use serde::Serialize;

use crate::{
    Books, CheckpointRule, Clock, Committed, DatabaseUrl, LedgerError, Pending, PublicKey, RootOptions,
    Rotation, Shelf, SigningKey, Snapshot, Term, genesis,
    keys::KeyFolder,
    random_id,
    record::CHAIN_FORMAT,
    root::Root,
    signer::Signer,
    store::{Store, postgres::Postgres, sqlite::Sqlite},
    tree::{BATCH, Growth},
    writer::Writer,
};

/// One instance's chain. Any number of threads and processes may have it open.
#[derive(Debug)]
pub struct Ledger {
    signer: Arc<Signer>,
    writer: Writer,
}

/// How to open a ledger.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The id that the instance must have. A new instance is given a random one by default.
    pub instance_id: Option<String>,
    /// The PostgreSQL database that holds the ledger, in place of a SQLite file in the folder.
    pub database: Option<DatabaseUrl>,
    /// When checkpoints are written.
    pub checkpoints: CheckpointRule,
    /// A key file that signs packages in place of the chain's key. It is made on first use.
    pub package_key: Option<PathBuf>,
    /// The root key, if the chain is to be signed under one.
    pub root_key: Option<RootOptions>,
    /// What records are dated by.
    pub clock: Clock,
}

impl Ledger {
    /// Whether `folder` holds an instance, so that opening it would not make a new one.
    pub fn exists(folder: &Path) -> bool {
        genesis::is_begun(folder) || Sqlite::path(folder).exists()
    }

    pub(crate) fn open(folder: &Path, options: Options) -> Result<Self, LedgerError> {
        let Options { instance_id: wanted, database, checkpoints, package_key, root_key, clock } = options;
        wanted.as_deref().map(genesis::check_id).transpose()?;
        fs::create_dir_all(folder).map_err(LedgerError::at(folder))?;
        // Processes that start together must agree on one id and one key, and SQLite does not wait
        // for another that is switching it to WAL. The lock ends with this handle, or the process.
        let lock = File::open(folder).map_err(LedgerError::at(folder))?;
        lock.lock().map_err(LedgerError::at(folder))?;

        genesis::intend(folder, wanted.as_deref())?;
        let store: Box<dyn Store> = match &database {
            Some(url) => Box::new(Postgres::open(url)?),
            None if genesis::is_complete(folder) && !Sqlite::path(folder).exists() => {
                return Err(genesis::gone(folder, None));
            }
            None => Box::new(Sqlite::open(folder)?),
        };
        let keys = KeyFolder(folder.to_owned());
        let root = root_key.map(|options| Arc::new(Root::new(options, clock.clone())));
        let (instance_id, last_key, doubt) = Default::default();
        let mut signer = Signer {
            store,
            keys,
            root,
            instance_id,
            clock,
            rule: checkpoints,
            last_key,
            package_key: None,
            doubt,
        };
        let instance_id = genesis::complete(folder, &signer, database.as_ref())?;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != instance_id) {
            let folder = folder.display();
            return Err(LedgerError::Instance(format!(
                "{folder} holds the instance {instance_id:?}, not {wanted:?}"
            )));
        }
        signer.package_key = package_key.map(|path| signer.keys.adopt(&path)).transpose()?;
        signer.instance_id = instance_id.into();
        let signer = Arc::new(signer);
        Ok(Self { writer: Writer::start(Arc::clone(&signer))?, signer })
    }

    /// The id that record 0 binds the chain to.
    pub fn instance_id(&self) -> &str {
        self.signer.instance_id()
    }

    /// The time by the ledger's clock.
    pub fn now(&self) -> Timestamp {
        self.signer.clock.now()
    }

    /// Queues `work` for the next commit, which it shares with all other work that is waiting. Work from one thread is
    /// done in order. It runs with no other writer in any process, so what it reads cannot change before what it
    /// writes is durable. This never blocks, so the caller bounds how much is pending.
    ///
    /// Every other decision waits for it, so it must be quick. An error or a panic undoes this work alone.
    pub fn amend<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Books<'_, '_>) -> Result<T, LedgerError> + Send + 'static,
    ) -> Pending<T> {
        self.writer.submit(work)
    }

    /// While there is a `reason`, every append by this process fails with it. Other processes go on.
    pub fn set_doubt(&self, reason: Option<String>) {
        *self.signer.doubt.lock().unwrap_or_else(PoisonError::into_inner) = reason;
    }

    /// Why this process appends nothing, if there is such a reason.
    pub fn doubt(&self) -> Option<String> {
        self.signer.doubt.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Writes a checkpoint now, unless the last record is one.
    pub fn checkpoint(&self) -> Result<Option<Committed>, LedgerError> {
        self.signer.commit(|chain| chain.checkpoint())
    }

    /// Writes a checkpoint if the rule calls for one.
    pub fn checkpoint_if_due(&self) -> Result<Option<Committed>, LedgerError> {
        self.signer.commit(|chain| chain.checkpoint_if_due(self.signer.rule))
    }

    /// Retires the key in the folder for the root key in the options, or else for a new one.
    pub fn rotate_key(&self) -> Result<Rotation, LedgerError> {
        self.signer.rotate()
    }

    /// Retires the root key for a new one in the folder.
    pub fn leave_root_key(&self) -> Result<Rotation, LedgerError> {
        self.signer.leave_root()
    }

    /// Under a root key, asks for the next key if the present one is past half its term, as every commit does.
    pub fn keep_key_fresh(&self) -> Result<(), LedgerError> {
        self.signer.likely_key().map(drop)
    }

    /// The term of this process's key, if the options name a root key.
    pub fn term(&self) -> Option<Term> {
        self.signer.root.as_deref().map(Root::term)
    }

    /// The key to pin for evidence packages: the one in force, unless the options name another.
    pub fn package_key(&self) -> Result<PublicKey, LedgerError> {
        self.signer.package_key.as_ref().map_or_else(|| self.signer.public_key(), |key| Ok(key.public()))
    }

    /// Every key in the folder `public`, as one PEM file.
    pub fn public_keys(&self) -> Result<String, LedgerError> {
        self.signer.keys.published()
    }

    /// The key that signs packages, as far as this process knows. A rotation can come at any moment, so a
    /// package stays a draft until its commit has held it to [`Books::package_key`].
    pub fn drafting_key(&self) -> Result<SigningKey, LedgerError> {
        self.signer.package_key.clone().map_or_else(|| self.signer.likely_key(), Ok)
    }

    /// The key in force, as a witness knows it.
    pub fn log_key(&self) -> Result<LogKey, LedgerError> {
        self.as_log_key(&self.signer.public_key()?)
    }

    /// A C2SP checkpoint of `head`, which must come from this ledger's [`Tree`](crate::Tree), signed by the key in force.
    /// A root key signs these itself, so that a witness needs to know no other.
    pub fn sign_head(&self, head: Head) -> Result<String, LedgerError> {
        let note = match &self.signer.root {
            Some(root) => Note::signed(&self.log_key()?, head, |text| root.sign(text)),
            None => {
                let key = self.signer.key()?;
                Note::signed(&self.as_log_key(&key.public())?, head, |text| Ok(key.sign(text)))
            }
        };
        Ok(note?.to_string())
    }

    /// Takes one step towards keeping the tree's roots up to the last checkpoint, and gives whether there was one to
    /// take. Only a ledger from an earlier release is behind. The records are read outside any commit.
    pub fn extend_tree(&self) -> Result<bool, LedgerError> {
        let view = self.snapshot()?;
        let sealed = view.open_range_start()?.filter(|record| record.seq.0 > 0);
        let mut growth = Growth::resume(&*view)?;
        let has_grown = growth.read(&*view, BATCH, sealed.map_or(0, |record| record.seq.0 + 1))?;
        drop(view);
        if has_grown {
            self.amend(move |books| growth.keep_if_ahead(books.chain.transaction)).wait()?;
        }
        Ok(has_grown)
    }

    /// The principal of the caller whom `issuer` knows as `identity`.
    ///
    /// The format's hash has no salt, so it is taken of a random subject: a guessed identity
    /// confirms nothing, and erasing the table's row really unlinks it.
    pub fn principal(&self, issuer: &str, identity: &str) -> Result<Principal, LedgerError> {
        let known = self.snapshot()?.principal(issuer, identity)?;
        let add = || {
            let subject = random_id()?;
            let hash = Digest::of(format!("{CHAIN_FORMAT}:principal:{issuer}:{subject}"));
            self.signer.transact(|transaction| match transaction.principal(issuer, identity)? {
                Some(known) => Ok(known),
                None => transaction.put_principal(issuer, identity, &subject, hash).map(|()| hash),
            })
        };
        known.map_or_else(add, Ok).map(Principal)
    }

    /// The ledger as it stands at the first read, unchanged by later commits. Any thread may ask. On
    /// PostgreSQL it holds one of a few connections, and each read blocks for a round trip.
    pub fn snapshot(&self) -> Result<Box<dyn Snapshot + '_>, LedgerError> {
        self.store().snapshot()
    }

    /// Empties SQLite's log, which still holds what was purged or unlinked. False if a reader, such as an
    /// export, needs it.
    pub fn wipe_log(&self) -> Result<bool, LedgerError> {
        self.store().wipe_log()
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.signer.store
    }

    fn as_log_key(&self, key: &PublicKey) -> Result<LogKey, LedgerError> {
        LogKey::new(&origin(self.instance_id()), &key.bytes())
            .map_err(|error| LedgerError::Instance(error.to_string()))
    }
}

impl<T: Serialize + serde::de::DeserializeOwned> Shelf<T> {
    /// The value under `key` now. This costs far less than a snapshot, and blocks no asynchronous runtime.
    pub async fn latest(&self, ledger: &Ledger, key: &str) -> Result<Option<T>, LedgerError> {
        ledger.store().latest(self.0, key).await?.map(|json| self.parse(&json)).transpose()
    }
}
