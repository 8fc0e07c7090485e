//! A reviewer's key: making one, and reading it in each form that people have it in.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Result, anyhow};
use ed25519_dalek::{
    SigningKey, VerifyingKey,
    pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
        spki::der::pem::LineEnding,
    },
};
use onus_files::{FileFault, read_text};
use onus_ledger::random;
use onus_records::ReviewerKey;
use zeroize::Zeroizing;

const MAX_BYTES: usize = 1 << 20;

/// A public key, and whether its private half was made just now.
pub(super) struct Obtained {
    pub(super) key: ReviewerKey,
    pub(super) is_new: bool,
}

enum Contents {
    Private(Box<SigningKey>),
    Public(ReviewerKey),
}

/// The public key that `given` spells in hex, or that the file of that name holds. With no such file, it makes a
/// private key there.
pub(super) fn obtain(given: &Path) -> Result<Obtained> {
    let digits: String = given.to_string_lossy().split_whitespace().collect();
    let (key, is_new) = if given == "-" || given.symlink_metadata().is_ok() {
        match read(given)? {
            Contents::Private(key) => (public_half(&key), false),
            Contents::Public(key) => (key, false),
        }
    } else if digits.len() >= 32 && digits.chars().all(|c| c.is_ascii_hexdigit()) {
        // A key that was pasted short must not become the name of a new file.
        (digits.parse().map_err(|cause| anyhow!("{cause}"))?, false)
    } else {
        (public_half(&create(given)?), true)
    };
    Ok(Obtained { key, is_new })
}

pub(super) fn private_key(file: &Path) -> Result<SigningKey, FileFault> {
    match read(file)? {
        Contents::Private(key) => Ok(*key),
        Contents::Public(_) => {
            Err(FileFault::new(file, "this is a public key; signing needs the private one"))
        }
    }
}

pub(super) fn public_half(key: &SigningKey) -> ReviewerKey {
    ReviewerKey(key.verifying_key().to_bytes())
}

pub(super) fn public_pem(key: ReviewerKey) -> Result<String> {
    Ok(VerifyingKey::from_bytes(&key.0)?.to_public_key_pem(LineEnding::LF)?)
}

/// No message quotes the file.
fn read(file: &Path) -> Result<Contents, FileFault> {
    let text = Zeroizing::new(read_text(file, MAX_BYTES)?);
    // Mail and editors indent and pad what is pasted, which strict PEM forbids.
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
    let text = Zeroizing::new(lines.collect::<Vec<_>>().join("\n"));
    if let Ok(key) = SigningKey::from_pkcs8_pem(&text) {
        return Ok(Contents::Private(Box::new(key)));
    }
    let from_pem = VerifyingKey::from_public_key_pem(&text).ok().filter(|key| !key.is_weak());
    let public = from_pem.map(|key| ReviewerKey(key.to_bytes())).or_else(|| text.parse().ok());
    public.map(Contents::Public).ok_or_else(|| {
        let cause = if text.contains("ENCRYPTED PRIVATE KEY") {
            "this key is encrypted; pipe it in with `openssl pkey -in FILE | onus … --key -`"
        } else {
            "expected one Ed25519 key: a private key in PKCS #8 PEM, or a public key in PEM or hex"
        };
        FileFault::new(file, cause)
    })
}

fn create(path: &Path) -> Result<SigningKey> {
    // Without the public half this is PKCS #8 version 1, which OpenSSL reads.
    let private = KeypairBytes { secret_key: random()?, public_key: None };
    let pem = private.to_pkcs8_pem(LineEnding::LF)?;
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(path).map_err(FileFault::of(path))?;
    let written = file.write_all(pem.as_bytes()).and_then(|()| file.sync_all());
    written.inspect_err(|_| _ = fs::remove_file(path)).map_err(FileFault::of(path))?;
    Ok(SigningKey::from_bytes(&private.secret_key))
}
