//! A tree's head as a signed note, and witnesses' cosignatures on it.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use onus_json::Digest;

use crate::{
    Head, LogKey, TlogError, WitnessKey,
    key::{Key, check_name},
};

const MAX_SIGNATURES: usize = 100;

/// The name of an instance's log.
///
/// The chain's key also signs records and packages, and no signature can pass for another kind: a record's is of 32
/// bytes, a package's of text that starts with `{`, and a note's of longer text that starts with this.
pub fn origin(instance_id: &str) -> String {
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    format!("onus/{}", instance_id.bytes().map(spell).collect::<String>())
}

/// A C2SP checkpoint. Reading one checks no signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The log that it says it is of.
    pub origin: String,
    /// The tree that it says the log has.
    pub head: Head,
    /// Further lines, each with its end. Onus writes none, but other logs do.
    extensions: String,
    signatures: Vec<SignatureLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SignatureLine {
    name: String,
    id: [u8; 4],
    bytes: Vec<u8>,
}

impl Note {
    /// The longest note that is read. Sixteen post-quantum signatures fit.
    pub const MAX_BYTES: usize = 128 << 10;

    /// The log's note of `head`. `sign` holds the private half of `key`.
    pub fn signed<E>(
        key: &LogKey,
        head: Head,
        sign: impl FnOnce(&[u8]) -> Result<[u8; 64], E>,
    ) -> Result<Self, E> {
        let mut note =
            Self { origin: key.origin().to_owned(), head, extensions: String::new(), signatures: Vec::new() };
        note.signatures.push(SignatureLine::by(&key.0, sign(note.text().as_bytes())?.to_vec()));
        Ok(note)
    }

    /// Whether this key, under the name of the note's origin, has signed it.
    pub fn is_signed_by(&self, ed25519_public_key: &[u8; 32]) -> bool {
        LogKey::new(&self.origin, ed25519_public_key).is_ok_and(|key| self.signed_only_by(&key).is_some())
    }

    /// The note without any signature but that of `key`, if it has a true one and is of that key's log.
    pub fn signed_only_by(&self, key: &LogKey) -> Option<Self> {
        let line = self.line_of(&key.0).filter(|_| key.origin() == self.origin)?;
        let signatures = vec![line.clone()];
        key.0.verifies(&self.text(), &line.bytes).then(|| Self { signatures, ..self.clone() })
    }

    /// Adds a witness's cosignature, and gives its line. `sign` holds the private half of `key`.
    pub fn cosign(
        &mut self,
        key: &WitnessKey,
        now: Timestamp,
        sign: impl FnOnce(&[u8]) -> [u8; 64],
    ) -> String {
        let time = u64::try_from(now.as_second()).unwrap_or_default();
        let signature = sign(self.cosigned_text(time).as_bytes());
        let line = SignatureLine::by(&key.0, [time.to_be_bytes().as_slice(), &signature].concat());
        self.put(line.clone());
        line.to_string()
    }

    /// When this witness cosigned it, by its own clock, if it did.
    pub fn cosigned_at(&self, key: &WitnessKey) -> Option<Timestamp> {
        let (time, signature) = self.line_of(&key.0)?.bytes.split_first_chunk()?;
        let time = u64::from_be_bytes(*time);
        let at = Timestamp::from_second(time.try_into().ok()?).ok()?;
        key.0.verifies(&self.cosigned_text(time), signature).then_some(at)
    }

    /// The note with the cosignature of `key` from a witness's `reply`, if that holds a true one. Its other
    /// lines are left out.
    pub fn with_cosignature(&self, key: &WitnessKey, reply: &str) -> Option<Self> {
        let mut note = self.clone();
        note.put(reply.lines().filter_map(SignatureLine::parse).find(|line| line.is_by(&key.0))?);
        note.cosigned_at(key).map(|_| note)
    }

    /// Takes the signatures that it lacks from `other`, and gives true, if the two have the same text.
    pub fn merge(&mut self, other: &Self) -> bool {
        let is_same = self.text() == other.text();
        for line in other.signatures.iter().filter(|_| is_same) {
            let is_new = !self.signatures.iter().any(|own| own.has_key_of(line));
            if is_new && self.signatures.len() < MAX_SIGNATURES {
                self.signatures.push(line.clone());
            }
        }
        is_same
    }

    /// What a log signs. Each part has one spelling, so this is the text that was read.
    fn text(&self) -> String {
        format!("{}\n{}\n{}\n{}", self.origin, self.head.size, encode(self.head.root), self.extensions)
    }

    fn cosigned_text(&self, time: u64) -> String {
        format!("cosignature/v1\ntime {time}\n{}", self.text())
    }

    /// Only the first counts, so that a note costs one verification for each known key.
    fn line_of(&self, key: &Key) -> Option<&SignatureLine> {
        self.signatures.iter().find(|line| line.is_by(key))
    }

    fn put(&mut self, line: SignatureLine) {
        self.signatures.retain(|other| !other.has_key_of(&line));
        self.signatures.push(line);
    }
}

impl FromStr for Note {
    type Err = TlogError;

    fn from_str(note: &str) -> Result<Self, TlogError> {
        let fault = TlogError::Note;
        if note.len() > Self::MAX_BYTES {
            return Err(fault("it is longer than 128 KiB"));
        }
        if note.contains(|c| c < ' ' && c != '\n') {
            return Err(fault("it holds a control character"));
        }
        let parts = note.strip_suffix('\n').and_then(|note| note.split_once("\n\n"));
        let (text, signatures) =
            parts.ok_or(fault("expected its text, an empty line, and whole signature lines"))?;
        let mut lines = text.split('\n');
        let origin = lines.next().filter(|line| !line.is_empty()).ok_or(fault("line 1 is not an origin"))?;
        let size = lines.next().and_then(decimal).ok_or(fault("line 2 is not a tree's size"))?;
        let root = lines.next().and_then(decode).ok_or(fault("line 3 is not a hash in base64"))?;
        let signatures: Option<Vec<_>> = signatures.split('\n').map(SignatureLine::parse).collect();
        let signatures = signatures.ok_or(fault("a signature line is malformed"))?;
        if signatures.len() > MAX_SIGNATURES {
            return Err(fault("it has more than 100 signatures"));
        }
        let extensions = lines.flat_map(|line| [line, "\n"]).collect();
        Ok(Self { origin: origin.to_owned(), head: Head { size, root }, extensions, signatures })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text())?;
        self.signatures.iter().try_for_each(|line| line.fmt(f))
    }
}

impl SignatureLine {
    fn by(key: &Key, bytes: Vec<u8>) -> Self {
        Self { name: key.name.clone(), id: key.id(), bytes }
    }

    fn parse(line: &str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix("— ")?.split_once(' ')?;
        let decoded = BASE64_STANDARD.decode(encoded).ok()?;
        let (&id, bytes) = decoded.split_first_chunk()?;
        (check_name(name).is_ok() && !bytes.is_empty()).then(|| Self {
            name: name.to_owned(),
            id,
            bytes: bytes.to_vec(),
        })
    }

    fn is_by(&self, key: &Key) -> bool {
        self.name == key.name && self.id == key.id()
    }

    fn has_key_of(&self, other: &Self) -> bool {
        self.name == other.name && self.id == other.id
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "— {} {}", self.name, BASE64_STANDARD.encode([self.id.as_slice(), &self.bytes].concat()))
    }
}

/// A number with no sign and no leading zero.
pub(crate) fn decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

pub(crate) fn encode(hash: Digest) -> String {
    BASE64_STANDARD.encode(hash.as_bytes())
}

pub(crate) fn decode(text: &str) -> Option<Digest> {
    <[u8; 32]>::try_from(BASE64_STANDARD.decode(text).ok()?).ok().map(Digest::from)
}
