//! Evidence packages as they are stored: without what the chain already holds.
//!
//! A package repeats its verdict's text, sources and claims, and the identity in its substrate's `policy_loaded`. So it
//! is kept as one Zstandard frame, whose dictionary is the verdict's payload and then that input's `content`. The payload
//! is purged only with the package, and the input never is. The text's SHA-256 follows the frame, since a damaged
//! dictionary would give another text and no error.

use std::cell::RefCell;

use onus_json::Digest;
use onus_records::{Canonical, Input};
use zstd::zstd_safe::{self, CCtx, DCtx};

use crate::LedgerError;

/// The quickest level finds the repeats in a dictionary of this size. The default level finds them in up to a megabyte.
const SHORT_BYTES: usize = 8 << 10;

thread_local! {
    // Making either asks what the CPU can do, which in a virtual machine takes longer than a package does.
    static PACKER: RefCell<CCtx<'static>> = RefCell::default();
    static UNPACKER: RefCell<DCtx<'static>> = RefCell::default();
}

/// An evidence package, kept beside the chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredPackage {
    /// Its `package_id`.
    pub id: String,
    /// The signed document.
    pub text: String,
    /// Where its sources were found on this host, for a replay. This is never exported.
    pub origin: String,
}

/// A row of `packages`.
#[derive(Clone, Debug)]
pub(crate) struct PackageRow {
    pub(crate) id: String,
    pub(crate) origin: String,
    /// The text, in a row from schema 1.
    pub(crate) body: Option<String>,
    pub(crate) packed: Option<Vec<u8>>,
    /// The digest of the input in its dictionary.
    pub(crate) input: Option<String>,
}

/// Selects a [`PackageRow`]'s fields in order, and then the two payloads that unpack it, in either store.
macro_rules! select_packages {
    ($condition:literal) => {
        concat!(
            "SELECT id, origin, body, packed, input, (SELECT payload FROM records WHERE seq = packages.seq),
                 (SELECT payload FROM records WHERE seq = (SELECT seq FROM loaded WHERE digest = input))
             FROM packages WHERE ",
            $condition
        )
    };
}
pub(crate) use select_packages;

impl PackageRow {
    pub(crate) fn pack(
        StoredPackage { id, text, origin }: StoredPackage,
        payload: &Canonical,
        input: Option<&Input>,
    ) -> Result<Self, LedgerError> {
        let dictionary = dictionary(payload.as_str(), input.map(|input| input.payload.as_str()));
        let level = if dictionary.len() <= SHORT_BYTES { -1 } else { zstd::DEFAULT_COMPRESSION_LEVEL };
        let mut packed = Vec::with_capacity(zstd_safe::compress_bound(text.len()));
        PACKER
            .with_borrow_mut(|packer| {
                packer.compress_using_dict(&mut packed, text.as_bytes(), &dictionary, level)
            })
            .map_err(|code| LedgerError::Unrecordable(zstd_safe::get_error_name(code).to_owned()))?;
        packed.extend(Digest::of(&text).as_bytes());
        Ok(Self {
            id,
            origin,
            body: None,
            packed: Some(packed),
            input: input.map(|it| it.digest.to_string()),
        })
    }

    /// `payload` and `input` are as their records hold them.
    pub(crate) fn unpack(
        self,
        payload: Option<&str>,
        input: Option<&str>,
    ) -> Result<StoredPackage, LedgerError> {
        let Self { id, origin, body, packed, .. } = self;
        let dictionary = dictionary(payload.unwrap_or_default(), input);
        let text = body
            .or_else(|| unpacked(&packed?, &dictionary))
            .ok_or_else(|| LedgerError::Store(format!("the package {id}, or its record, is damaged")))?;
        Ok(StoredPackage { id, text, origin })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.body.as_ref().map_or(0, String::len) + self.packed.as_ref().map_or(0, Vec::len)
    }
}

/// A frame counts back from its dictionary's end, so the reserved keys that a record adds in front change nothing. An
/// input's digest fixes only its `content`, whichever release recorded it.
fn dictionary(payload: &str, input: Option<&str>) -> Vec<u8> {
    let content = input.and_then(|it| it.split_once(r#""content":"#)?.1.rsplit_once(r#","digest":"#));
    [payload.trim_start_matches('{'), content.map_or("", |(content, _)| content)].concat().into()
}

fn unpacked(packed: &[u8], dictionary: &[u8]) -> Option<String> {
    let ((frame, digest), mut text) = (packed.split_last_chunk()?, Vec::new());
    text.try_reserve_exact(zstd_safe::get_frame_content_size(frame).ok()??.try_into().ok()?).ok()?;
    UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress_using_dict(&mut text, frame, dictionary)).ok()?;
    String::from_utf8(text).ok().filter(|text| Digest::of(text).as_bytes() == digest)
}
