//! A request, and what the reply to it states.

use std::{fmt, time::Duration};

use der::{
    Any, AnyRef, Decode, Encode, Tag, Tagged,
    asn1::{ObjectIdentifier, OctetString},
};
use jiff::{Timestamp, civil::DateTime, tz::Offset};

use crate::{
    Flaw,
    algorithm::{SHA_256, named},
    fields::{Extension, content, numbered, sequence, value, within},
};

const SIGNED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.2");
pub(crate) const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");

/// An authority's reply, whose signature has not been checked. It keeps its time to itself.
pub struct Token<'a> {
    /// The hash that it is of.
    pub hash: [u8; 32],
    /// The number that it repeats from its request.
    pub nonce: Option<u64>,
    pub(crate) time: Timestamp,
    pub(crate) accuracy: Duration,
    pub(crate) has_critical_extension: bool,
    /// The `TSTInfo`, as it was signed.
    pub(crate) content: &'a [u8],
    /// The fields of the `SignedData` around that.
    pub(crate) signed_data: Vec<AnyRef<'a>>,
}

/// A `TimeStampReq` of version 1, which asks for the authority's certificate.
pub fn request(hash: &[u8; 32], nonce: u64) -> der::Result<Vec<u8>> {
    let algorithm = Any::encode_from(&[Any::encode_from(&SHA_256)?, Any::null()])?;
    let imprint = Any::encode_from(&[algorithm, Any::encode_from(&OctetString::new(*hash)?)?])?;
    [Any::encode_from(&1_u8)?, imprint, Any::encode_from(&nonce)?, Any::encode_from(&true)?].to_der()
}

impl<'a> Token<'a> {
    /// Reads a whole `TimeStampResp`.
    pub fn read(reply: &'a [u8]) -> Result<Self, Flaw> {
        let parts = AnyRef::from_der(reply).ok().and_then(sequence).unwrap_or_default();
        let status = parts.first().and_then(|info| sequence(*info)?.first()?.decode_as::<u8>().ok());
        match status.ok_or(Flaw::NoTimeStamp)? {
            // Granted, or granted with modifications.
            0 | 1 => parts.get(1).and_then(|token| Self::of(*token)).ok_or(Flaw::NoTimeStamp),
            status => Err(Flaw::Refused(status)),
        }
    }

    fn of(token: AnyRef<'a>) -> Option<Self> {
        let signed_data = sequence(content(token, SIGNED_DATA)?)?;
        let content = value(content(*signed_data.get(2)?, TST_INFO)?, Tag::OctetString)?;
        let info = sequence(AnyRef::from_der(content).ok()?)?;
        let [version, _policy, imprint, _serial, time, optional @ ..] = &info[..] else { return None };
        let [algorithm, hash] = sequence(*imprint)?[..] else { return None };
        if (version.decode_as::<u8>().ok()?, named(algorithm)?) != (1, SHA_256) {
            return None;
        }
        // Neither `der` nor `x509-tsp` reads a fraction of a second, which RFC 3161 allows.
        let time = DateTime::strptime("%Y%m%d%H%M%S%.fZ", value(*time, Tag::GeneralizedTime)?).ok()?;
        let fields_of = |tag| optional.iter().find_map(|field| within(*field, tag)).unwrap_or_default();
        let nonce = optional.iter().find(|field| field.tag() == Tag::Integer);
        let seconds = fields_of(Tag::Sequence).first().and_then(|seconds| seconds.decode_as::<u32>().ok());
        let is_critical = |field| Extension::read(field).is_none_or(|extension| extension.is_critical);
        Some(Self {
            hash: value(hash, Tag::OctetString)?.try_into().ok()?,
            nonce: nonce.and_then(|nonce| nonce.decode_as().ok()),
            time: Offset::UTC.to_timestamp(time).ok()?,
            accuracy: Duration::from_secs(seconds.unwrap_or(0).into()),
            has_critical_extension: fields_of(numbered(1)).into_iter().any(is_critical),
            content,
            signed_data,
        })
    }
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("hash", &self.hash).field("nonce", &self.nonce).finish_non_exhaustive()
    }
}
