//! Signing keys. Private halves live in `keys/` and public halves in `public/`; which key is in
//! force is for the chain alone to say.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use ed25519_dalek::{
    Signer,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey, KeypairBytes, spki::der::pem::LineEnding},
};
use onus_files::{Visibility, write_durably};
use onus_json::Digest;
use onus_records::KeyId;
use zeroize::Zeroizing;

use crate::{LedgerError, random};

/// An Ed25519 private key, which is wiped when dropped and never printed.
#[derive(Clone)]
pub struct SigningKey {
    id: KeyId,
    secret: ed25519_dalek::SigningKey,
}

impl SigningKey {
    /// The key in the file at `path`, which is made if there is none. The caller must exclude other processes.
    pub fn read_or_make(path: &Path) -> Result<Self, LedgerError> {
        if !path.try_exists().map_err(LedgerError::at(path))? {
            Self::generate()?.write(path)?;
        }
        Self::read(path)
    }

    /// The key's name in the chain.
    pub fn id(&self) -> &KeyId {
        &self.id
    }

    /// The raw public half.
    pub fn public_bytes(&self) -> [u8; 32] {
        self.secret.verifying_key().to_bytes()
    }

    /// Signs `message`.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.secret.sign(message).to_bytes()
    }

    /// The public half, in PEM.
    pub fn public_pem(&self) -> Result<String, LedgerError> {
        let pem = self.secret.verifying_key().to_public_key_pem(LineEnding::LF);
        pem.map_err(|error| LedgerError::Unrecordable(error.to_string()))
    }

    fn new(secret: ed25519_dalek::SigningKey) -> Self {
        let digest = Digest::of(secret.verifying_key());
        Self { id: KeyId(format!("ed25519:{digest:.16}")), secret }
    }

    fn generate() -> Result<Self, LedgerError> {
        Ok(Self::new(ed25519_dalek::SigningKey::from_bytes(&Zeroizing::new(random()?))))
    }

    fn read(path: &Path) -> Result<Self, LedgerError> {
        let pem = Zeroizing::new(fs::read_to_string(path).map_err(LedgerError::at(path))?);
        let secret = ed25519_dalek::SigningKey::from_pkcs8_pem(&pem);
        secret.map(Self::new).map_err(|_| LedgerError::at(path)("not an Ed25519 private key in PKCS #8 PEM"))
    }

    fn write(&self, path: &Path) -> Result<(), LedgerError> {
        // Without the public half this is PKCS #8 version 1, which OpenSSL reads.
        let private = KeypairBytes { secret_key: self.secret.to_bytes(), public_key: None };
        let pem = private.to_pkcs8_pem(LineEnding::LF).map_err(LedgerError::at(path))?;
        write_durably(path, pem.as_bytes(), Visibility::Private).map_err(LedgerError::at(path))
    }
}

/// The keys under an instance's folder.
#[derive(Clone, Debug)]
pub(crate) struct KeyFolder(pub(crate) PathBuf);

impl KeyFolder {
    /// Makes a key whose halves are both on disk before any record can name it. A crash after this
    /// leaves a key that nothing uses.
    pub(crate) fn generate(&self) -> Result<SigningKey, LedgerError> {
        let key = SigningKey::generate()?;
        key.write(&self.path("keys", &key.id))?;
        self.publish(&key)?;
        Ok(key)
    }

    pub(crate) fn load(&self, id: &KeyId) -> Result<SigningKey, LedgerError> {
        let path = self.path("keys", id);
        let key = SigningKey::read(&path)?;
        if key.id == *id {
            Ok(key)
        } else {
            Err(LedgerError::at(&path)(format!("holds {}, not {id}", key.id)))
        }
    }

    /// The key at `path`, outside the folder, made on first use.
    pub(crate) fn adopt(&self, path: &Path) -> Result<SigningKey, LedgerError> {
        let key = SigningKey::read_or_make(path)?;
        self.publish(&key)?;
        Ok(key)
    }

    fn publish(&self, key: &SigningKey) -> Result<(), LedgerError> {
        let path = self.path("public", &key.id);
        if path.exists() {
            return Ok(());
        }
        write_durably(&path, key.public_pem()?.as_bytes(), Visibility::Public).map_err(LedgerError::at(&path))
    }

    fn path(&self, half: &str, id: &KeyId) -> PathBuf {
        self.0.join(half).join(format!("{}.pem", id.0.replace([':', '/'], "_")))
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").field(&self.id).finish()
    }
}
