//! Signing keys. Private halves live in `keys/` and public halves in `public/`; which key is in
//! force is for the chain alone to say.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ed25519_dalek::{
    Signature, Signer, VerifyingKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey, KeypairBytes, spki::der::pem::LineEnding},
};
use onus_files::{Visibility, write_durably};
use onus_json::Digest;
use onus_records::{KeyId, Voucher};
use zeroize::Zeroizing;

use crate::{LedgerError, random};

/// An Ed25519 private key, which is wiped when dropped and never printed.
#[derive(Clone)]
pub struct SigningKey {
    id: KeyId,
    secret: ed25519_dalek::SigningKey,
    voucher: Option<Arc<Voucher>>,
}

/// The public half of a key.
#[derive(Clone, Debug)]
pub struct PublicKey {
    id: KeyId,
    key: VerifyingKey,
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

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey { id: self.id.clone(), key: self.secret.verifying_key() }
    }

    /// What a root has said of it, if it is a short-lived key.
    pub fn voucher(&self) -> Option<&Voucher> {
        self.voucher.as_deref()
    }

    pub(crate) fn vouched(self, voucher: Voucher) -> Self {
        Self { voucher: Some(Arc::new(voucher)), ..self }
    }

    fn new(secret: ed25519_dalek::SigningKey) -> Self {
        Self { id: PublicKey::new(secret.verifying_key()).id, secret, voucher: None }
    }

    pub(crate) fn generate() -> Result<Self, LedgerError> {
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

impl PublicKey {
    /// The key with these 64 hex digits.
    pub fn from_hex(text: &str) -> Option<Self> {
        Self::from_bytes(&hex::decode(text).ok()?.try_into().ok()?)
    }

    /// Its name in the chain.
    pub fn id(&self) -> &KeyId {
        &self.id
    }

    /// Its raw bytes.
    pub fn bytes(&self) -> [u8; 32] {
        self.key.to_bytes()
    }

    /// It, in PEM.
    pub fn pem(&self) -> Result<String, LedgerError> {
        let pem = self.key.to_public_key_pem(LineEnding::LF);
        pem.map_err(|error| LedgerError::Unrecordable(error.to_string()))
    }

    /// The name of the file that holds it.
    pub fn file_name(&self) -> String {
        file_name(&self.id)
    }

    pub(crate) fn from_bytes(bytes: &[u8; 32]) -> Option<Self> {
        VerifyingKey::from_bytes(bytes).ok().map(Self::new)
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        self.key.verify_strict(message, &Signature::from_bytes(signature)).is_ok()
    }

    fn new(key: VerifyingKey) -> Self {
        Self { id: KeyId(format!("ed25519:{:.16}", Digest::of(key))), key }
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
        self.publish(&key.public())?;
        Ok(key)
    }

    pub(crate) fn load(&self, id: &KeyId) -> Result<SigningKey, LedgerError> {
        let path = self.path("keys", id);
        if !path.exists() && self.path("public", id).exists() {
            let cause =
                "the key in force is not here; if it is a root key in a vault, name that in [root_key]";
            return Err(LedgerError::at(&path)(cause));
        }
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
        self.publish(&key.public())?;
        Ok(key)
    }

    /// Each is written anew from its key, so that nothing else in a file there is given out.
    pub(crate) fn published(&self) -> Result<String, LedgerError> {
        let folder = self.0.join("public");
        let files = fs::read_dir(&folder).map_err(LedgerError::at(&folder))?;
        let texts = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok());
        let keys =
            texts.filter_map(|text| ed25519_dalek::pkcs8::DecodePublicKey::from_public_key_pem(&text).ok());
        let keys = keys.filter_map(|key: ed25519_dalek::VerifyingKey| PublicKey::from_bytes(key.as_bytes()));
        keys.map(|key| key.pem()).collect()
    }

    pub(crate) fn publish(&self, key: &PublicKey) -> Result<(), LedgerError> {
        let path = self.path("public", &key.id);
        if path.exists() {
            return Ok(());
        }
        write_durably(&path, key.pem()?.as_bytes(), Visibility::Public).map_err(LedgerError::at(&path))
    }

    fn path(&self, half: &str, id: &KeyId) -> PathBuf {
        self.0.join(half).join(file_name(id))
    }
}

fn file_name(id: &KeyId) -> String {
    format!("{}.pem", id.0.replace([':', '/'], "_"))
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").field(&self.id).finish()
    }
}
