//! RFC 3161 time-stamps of a checkpoint's hash.

use base64::{Engine, prelude::BASE64_STANDARD};
use der::{
    Any, AnyRef, Decode, Encode, Tag, Tagged,
    asn1::{ObjectIdentifier, OctetString},
};
use http::{Method, Uri};
use jiff::{Timestamp, civil::DateTime, tz::Offset};
use onus_json::Digest;
use onus_ledger::random;
use onus_records::Receipt;
use serde_json::{Value, json};

use crate::{
    error::Failure,
    http::{Credential, send},
};

const SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1");
const SIGNED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.2");
const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");

/// Room for a long chain of certificates.
const MAX_REPLY_BYTES: usize = 64 << 10;

/// What an authority's reply states. Its signature has not been checked.
#[derive(Clone, Debug)]
pub struct TimeStamp {
    /// The hash that it says existed.
    pub hash: Digest,
    /// By when.
    pub time: Timestamp,
    /// The whole `TimeStampResp`, which `openssl ts -verify` reads.
    pub reply: Vec<u8>,
    nonce: Option<u64>,
}

#[derive(Debug)]
pub(crate) struct Authority {
    pub(crate) url: Uri,
    pub(crate) authorization: Option<Credential>,
}

impl TimeStamp {
    /// The time-stamp in `receipt`, if that is of one.
    pub fn in_receipt(receipt: &Receipt) -> Result<Option<Self>, Failure> {
        if !(receipt.ok && receipt.publisher == "rfc3161") {
            return Ok(None);
        }
        let reply = receipt.proof.as_ref().and_then(|proof| proof.get("reply")?.as_str());
        let reply = reply.and_then(|text| BASE64_STANDARD.decode(text).ok()).unwrap_or_default();
        Self::read(&reply).map(Some)
    }

    fn read(reply: &[u8]) -> Result<Self, Failure> {
        let parts = Vec::<AnyRef<'_>>::from_der(reply).map_err(|_| Failure::NoTimeStamp)?;
        let status = parts.first().and_then(|info| items(*info)?.first()?.decode_as::<u8>().ok());
        match status.ok_or(Failure::NoTimeStamp)? {
            // Granted, or granted with modifications.
            0 | 1 => parts.get(1).and_then(|token| Self::of_token(*token, reply)).ok_or(Failure::NoTimeStamp),
            status => Err(Failure::Refused(status)),
        }
    }

    fn of_token(token: AnyRef<'_>, reply: &[u8]) -> Option<Self> {
        let signed = items(content(token, SIGNED_DATA)?)?;
        let info = Vec::<AnyRef<'_>>::from_der(content(*signed.get(2)?, TST_INFO)?.value()).ok()?;
        let [_version, _policy, imprint, _serial, time, optional @ ..] = &info[..] else { return None };
        let [algorithm, hash] = items(*imprint)?[..] else { return None };
        if items(algorithm)?.first()?.decode_as::<ObjectIdentifier>().ok()? != SHA_256 {
            return None;
        }
        // Neither `der` nor `x509-tsp` reads a fraction of a second, which RFC 3161 allows.
        let time = DateTime::strptime("%Y%m%d%H%M%S%.fZ", time.value()).ok()?;
        let nonce = optional.iter().find(|field| field.tag() == Tag::Integer);
        Some(Self {
            hash: hex::encode(hash.value()).parse().ok()?,
            time: Offset::UTC.to_timestamp(time).ok()?,
            reply: reply.to_vec(),
            nonce: nonce.and_then(|nonce| nonce.decode_as().ok()),
        })
    }
}

impl Authority {
    /// Has `hash` stamped, and gives the proof.
    pub(crate) fn stamp(&self, hash: Digest) -> Result<Value, Failure> {
        let nonce = u64::from_be_bytes(random().map_err(Failure::unsent)?);
        let authorization = self.authorization.as_ref().map(Credential::value).transpose()?;
        let headers = authorization.iter().map(|value| ("authorization", value.as_str()));
        let headers = headers.chain([("content-type", "application/timestamp-query")]);
        let body = request(hash, nonce).map_err(Failure::unsent)?;
        let reply = send(Method::POST, &self.url.to_string(), headers, &body, MAX_REPLY_BYTES)?;
        if !reply.status().is_success() {
            let status = reply.status().as_u16();
            return Err(Failure::Status { method: Method::POST, status, code: String::new(), hint: "" });
        }
        let stamp = TimeStamp::read(reply.body())?;
        if (stamp.hash, stamp.nonce) != (hash, Some(nonce)) {
            return Err(Failure::OtherRequest);
        }
        Ok(json!({"time": stamp.time, "reply": BASE64_STANDARD.encode(&stamp.reply)}))
    }
}

/// A `TimeStampReq` of version 1, which asks for the authority's certificate.
fn request(hash: Digest, nonce: u64) -> der::Result<Vec<u8>> {
    let algorithm = Any::encode_from(&[Any::encode_from(&SHA_256)?, Any::null()])?;
    let imprint = Any::encode_from(&[algorithm, Any::encode_from(&OctetString::new(*hash.as_bytes())?)?])?;
    [Any::encode_from(&1_u8)?, imprint, Any::encode_from(&nonce)?, Any::encode_from(&true)?].to_der()
}

fn items(sequence: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    sequence.decode_as().ok()
}

/// What a CMS container holds, if it is of the type `expected`.
fn content(container: AnyRef<'_>, expected: ObjectIdentifier) -> Option<AnyRef<'_>> {
    let [kind, wrapped] = items(container)?[..] else { return None };
    (kind.decode_as::<ObjectIdentifier>().ok()? == expected)
        .then(|| AnyRef::from_der(wrapped.value()).ok())?
}
