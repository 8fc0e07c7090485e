//! Signing under a root key that stays in a vault.
//!
//! Each process makes a key of its own, which exists only in its memory, and has the root vouch for it. It asks for the
//! next at half term, beside its work, so no record waits for the vault while there is a key.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp};
use onus_records::{KeyId, Voucher};

use crate::{Clock, LedgerError, PublicKey, Shelf, SigningKey, Snapshot};

/// By the id of the key that each vouches for.
pub(crate) const VOUCHERS: Shelf<Voucher> = Shelf::new("vouchers");
/// A term begins this long before its key is made, so that a clock which is set back a little does not end it.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);
/// A vault that has failed is left alone for this long, and work that needs it fails at once.
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// An Ed25519 key that signs without being read. Its errors are for the operator, and hold no secret.
pub trait Vault: fmt::Debug + Send + Sync {
    /// The raw public half.
    fn public_key(&self) -> Result<[u8; 32], String>;
    /// Signs `message`.
    fn sign(&self, message: &[u8]) -> Result<[u8; 64], String>;
}

/// Where an instance's root key is, and for how long it vouches.
#[derive(Clone, Debug)]
pub struct RootOptions {
    /// What holds it.
    pub vault: Arc<dyn Vault>,
    /// How long a key may sign for.
    pub term: Duration,
}

/// How this process stands with the vault.
#[derive(Clone, Debug)]
pub struct Term {
    /// When its key ends, if it has had one.
    pub ends: Option<Timestamp>,
    /// Why it could not get the next.
    pub failure: Option<LedgerError>,
}

#[derive(Debug)]
pub(crate) struct Root {
    options: RootOptions,
    clock: Clock,
    public: OnceLock<PublicKey>,
    state: Mutex<State>,
    /// Held while the vault is asked for a voucher.
    asking: Mutex<()>,
}

#[derive(Debug, Default)]
struct State {
    key: Option<SigningKey>,
    is_renewing: bool,
    failure: Option<(Instant, LedgerError)>,
}

/// The voucher of the key `id`, if that is a short-lived one.
pub fn voucher_of(chain: &dyn Snapshot, id: &KeyId) -> Result<Option<Voucher>, LedgerError> {
    VOUCHERS.get(chain, &id.0)
}

/// Every voucher that the chain holds.
pub fn vouchers(chain: &dyn Snapshot) -> Result<Vec<Voucher>, LedgerError> {
    Ok(VOUCHERS.list(chain, "")?.into_iter().map(|(_, voucher)| voucher).collect())
}

impl Root {
    pub(crate) fn new(options: RootOptions, clock: Clock) -> Self {
        Self { options, clock, public: OnceLock::new(), state: Mutex::default(), asking: Mutex::default() }
    }

    pub(crate) fn public(&self) -> Result<&PublicKey, LedgerError> {
        if let Some(known) = self.public.get() {
            return Ok(known);
        }
        let key = PublicKey::from_bytes(&self.options.vault.public_key().map_err(LedgerError::Vault)?);
        let key = key.ok_or_else(|| LedgerError::Vault("its key is not an Ed25519 key".to_owned()))?;
        Ok(self.public.get_or_init(|| key))
    }

    /// A signature that does not hold would spoil the chain for good, so each is checked.
    pub(crate) fn sign(&self, message: &[u8]) -> Result<[u8; 64], LedgerError> {
        let public = self.public()?;
        let signature = self.options.vault.sign(message).map_err(LedgerError::Vault)?;
        let other = || LedgerError::Vault(format!("it did not sign with {}", public.id()));
        public.has_signed(message, &signature).then_some(signature).ok_or_else(other)
    }

    /// A key that is within its term.
    pub(crate) fn key(self: &Arc<Self>, instance_id: &str) -> Result<SigningKey, LedgerError> {
        let Some(key) = self.in_term() else {
            let _asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
            return self.in_term().map_or_else(|| self.renew(instance_id), Ok);
        };
        let half_way = key.voucher().map(|it| it.not_after - self.options.term / 2);
        let mut state = self.state();
        if half_way <= Some(self.clock.now()) && !state.is_renewing && state.recent_failure().is_none() {
            let (root, instance_id) = (Arc::clone(self), instance_id.to_owned());
            let renewal = thread::Builder::new().name("vault".to_owned()).spawn(move || {
                let _asking = root.asking.lock().unwrap_or_else(PoisonError::into_inner);
                _ = root.renew(&instance_id);
                root.state().is_renewing = false;
            });
            state.is_renewing = renewal.is_ok();
        }
        Ok(key)
    }

    /// Ends the use of the present key.
    pub(crate) fn forget_key(&self) {
        self.state().key = None;
    }

    pub(crate) fn term(&self) -> Term {
        let state = self.state();
        Term {
            ends: state.key.as_ref().and_then(SigningKey::voucher).map(|it| it.not_after),
            failure: state.failure.as_ref().map(|(_, error)| error.clone()),
        }
    }

    fn in_term(&self) -> Option<SigningKey> {
        self.state().key.clone().filter(|key| key.voucher().is_some_and(|it| it.covers(self.clock.now())))
    }

    fn renew(&self, instance_id: &str) -> Result<SigningKey, LedgerError> {
        self.state().recent_failure().map_or(Ok(()), Err)?;
        let made = self.vouch(instance_id);
        let mut state = self.state();
        match &made {
            Ok(key) => (state.key, state.failure) = (Some(key.clone()), None),
            Err(error) => state.failure = Some((Instant::now(), error.clone())),
        }
        made
    }

    fn vouch(&self, instance_id: &str) -> Result<SigningKey, LedgerError> {
        let (root, key, now) = (self.public()?, SigningKey::generate()?, self.clock.now());
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let mut voucher = Voucher {
            format: Voucher::FORMAT.to_owned(),
            instance_id: instance_id.to_owned(),
            key: hex::encode(key.public_bytes()),
            not_before: now - CLOCK_SLACK,
            not_after: now + self.options.term,
            root: hex::encode(root.bytes()),
            signature: String::new(),
        };
        voucher.signature = hex::encode(self.sign(voucher.message().as_bytes())?);
        Ok(key.vouched(voucher))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn recent_failure(&self) -> Option<LedgerError> {
        self.failure.as_ref().filter(|(at, _)| at.elapsed() < RETRY_AFTER).map(|(_, error)| error.clone())
    }
}
