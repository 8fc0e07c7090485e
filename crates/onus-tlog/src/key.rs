//! Verifier keys, as signed notes write them: `NAME+ID+KEY`.

use std::{fmt, path::Path, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signature, VerifyingKey};
use onus_files::{FileFault, read_text};
use onus_json::Digest;

use crate::TlogError;

/// The two types of signature: Ed25519 over a note's text, and over a time and that text.
const PLAIN: u8 = 1;
const TIMESTAMPED: u8 = 4;

const MAX_FILE_BYTES: usize = 1 << 20;

/// The key that a log signs its checkpoints with. Its name is the log's origin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogKey(pub(crate) Key);

/// The key that a witness cosigns with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WitnessKey(pub(crate) Key);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) name: String,
    kind: u8,
    pub(crate) public: VerifyingKey,
}

/// Reads keys that are each given as they are, or in a file that has one on each line. `#` starts a comment line.
pub fn read_keys<K: FromStr<Err = TlogError>>(keys_or_files: &[String]) -> Result<Vec<K>, TlogError> {
    let mut keys = Vec::new();
    for given in keys_or_files {
        let path = Path::new(given);
        if given.contains('+') && !path.exists() {
            keys.push(given.parse()?);
            continue;
        }
        let (text, before) = (read_text(path, MAX_FILE_BYTES)?, keys.len());
        for (number, line) in (1_usize..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                keys.push(line.parse().map_err(|error| FileFault::new(path, error).on_line(number))?);
            }
        }
        if keys.len() == before {
            return Err(FileFault::new(path, "it holds no key").into());
        }
    }
    Ok(keys)
}

impl LogKey {
    /// The log at `origin`, with this Ed25519 key.
    pub fn new(origin: &str, public: &[u8; 32]) -> Result<Self, TlogError> {
        Key::new(origin, PLAIN, public).map(Self)
    }

    /// The log's origin.
    pub fn origin(&self) -> &str {
        &self.0.name
    }
}

impl WitnessKey {
    /// The witness called `name`, with this Ed25519 key.
    pub fn new(name: &str, public: &[u8; 32]) -> Result<Self, TlogError> {
        Key::new(name, TIMESTAMPED, public).map(Self)
    }

    /// The witness's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The key's short id, in hex.
    pub fn id(&self) -> String {
        self.0.hex_id()
    }
}

impl Key {
    fn new(name: &str, kind: u8, public: &[u8; 32]) -> Result<Self, TlogError> {
        check_name(name)?;
        let public = VerifyingKey::from_bytes(public).ok().filter(|public| !public.is_weak());
        let public = public.ok_or(TlogError::Key("its bytes are no Ed25519 public key"))?;
        Ok(Self { name: name.to_owned(), kind, public })
    }

    fn parse(text: &str) -> Result<Self, TlogError> {
        let parts = text.split_once('+').and_then(|(name, rest)| Some((name, rest.split_once('+')?)));
        let (name, (id, encoded)) = parts.ok_or(TlogError::Key("expected NAME+ID+KEY"))?;
        let bytes =
            BASE64_STANDARD.decode(encoded).map_err(|_| TlogError::Key("its last part is not base64"))?;
        let (kind, public) = match bytes.split_first().map(|(kind, public)| (*kind, public.try_into())) {
            Some((kind @ (PLAIN | TIMESTAMPED), Ok(public))) => (kind, public),
            _ => return Err(TlogError::Key("only Ed25519 keys are supported")),
        };
        let key = Self::new(name, kind, public)?;
        if !id.eq_ignore_ascii_case(&key.hex_id()) {
            return Err(TlogError::Key("its id is not that of its name and key"));
        }
        Ok(key)
    }

    pub(crate) fn id(&self) -> [u8; 4] {
        let digest = Digest::of([self.name.as_bytes(), &[b'\n', self.kind], self.public.as_bytes()].concat());
        let [a, b, c, d, ..] = *digest.as_bytes();
        [a, b, c, d]
    }

    fn hex_id(&self) -> String {
        format!("{:08x}", u32::from_be_bytes(self.id()))
    }

    pub(crate) fn verifies(&self, message: &str, signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|it| self.public.verify_strict(message.as_bytes(), &it).is_ok())
    }
}

/// Whether a key can be called `name`.
pub fn check_name(name: &str) -> Result<(), TlogError> {
    if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c.is_control() || c == '+') {
        return Err(TlogError::Name);
    }
    Ok(())
}

impl FromStr for LogKey {
    type Err = TlogError;

    fn from_str(text: &str) -> Result<Self, TlogError> {
        let key = Some(Key::parse(text)?).filter(|key| key.kind == PLAIN);
        key.map(Self).ok_or(TlogError::Key("it is a witness's, and a log's is needed"))
    }
}

impl FromStr for WitnessKey {
    type Err = TlogError;

    /// Witnesses that are older than the second type publish their keys as the first, and cosign all the same.
    fn from_str(text: &str) -> Result<Self, TlogError> {
        Ok(Self(Key { kind: TIMESTAMPED, ..Key::parse(text)? }))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = BASE64_STANDARD.encode([&[self.kind], self.public.as_bytes().as_slice()].concat());
        write!(f, "{}+{}+{encoded}", self.name, self.hex_id())
    }
}

impl fmt::Display for LogKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for WitnessKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
