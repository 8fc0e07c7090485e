//! The hashes and signatures that a token may use.

use der::{AnyRef, asn1::ObjectIdentifier};
use ring::digest::{self, SHA256, SHA384, SHA512};
use rustls_pki_types::SignatureVerificationAlgorithm;
use webpki::ring::{
    ECDSA_P256_SHA256, ECDSA_P256_SHA384, ECDSA_P384_SHA256, ECDSA_P384_SHA384, RSA_PKCS1_2048_8192_SHA256,
    RSA_PKCS1_2048_8192_SHA384, RSA_PKCS1_2048_8192_SHA512, RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
    RSA_PSS_2048_8192_SHA384_LEGACY_KEY, RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
};

use crate::{
    Flaw,
    fields::{oid, sequence},
};

pub(crate) const SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1");
const SHA_384: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.2");
const SHA_512: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.3");

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");
const RSA_SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.11");
const RSA_SHA_384: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.12");
const RSA_SHA_512: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.13");
const ECDSA_SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.2");
const ECDSA_SHA_384: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.3.3");

/// What an `AlgorithmIdentifier` names. Only PSS has parameters, and its verifier fixes those itself.
pub(crate) fn named(identifier: AnyRef<'_>) -> Option<ObjectIdentifier> {
    match sequence(identifier)?[..] {
        [name] => oid(name),
        [name, parameters] => oid(name).filter(|name| parameters.is_null() || *name == RSA_PSS),
        _ => None,
    }
}

pub(crate) fn hash(name: ObjectIdentifier) -> Result<&'static digest::Algorithm, Flaw> {
    match name {
        SHA_256 => Ok(&SHA256),
        SHA_384 => Ok(&SHA384),
        SHA_512 => Ok(&SHA512),
        _ => Err(Flaw::Algorithm(format!("the hash {name}"))),
    }
}

/// The verifiers of such a signature, one for each kind of key.
pub(crate) fn verifiers(
    signature: ObjectIdentifier,
    hash: ObjectIdentifier,
) -> Result<Vec<&'static dyn SignatureVerificationAlgorithm>, Flaw> {
    Ok(match (signature, hash) {
        (RSA | RSA_SHA_256, SHA_256) => vec![RSA_PKCS1_2048_8192_SHA256],
        (RSA | RSA_SHA_384, SHA_384) => vec![RSA_PKCS1_2048_8192_SHA384],
        (RSA | RSA_SHA_512, SHA_512) => vec![RSA_PKCS1_2048_8192_SHA512],
        (RSA_PSS, SHA_256) => vec![RSA_PSS_2048_8192_SHA256_LEGACY_KEY],
        (RSA_PSS, SHA_384) => vec![RSA_PSS_2048_8192_SHA384_LEGACY_KEY],
        (RSA_PSS, SHA_512) => vec![RSA_PSS_2048_8192_SHA512_LEGACY_KEY],
        (ECDSA_SHA_256, SHA_256) => vec![ECDSA_P256_SHA256, ECDSA_P384_SHA256],
        (ECDSA_SHA_384, SHA_384) => vec![ECDSA_P256_SHA384, ECDSA_P384_SHA384],
        _ => return Err(Flaw::Algorithm(format!("the signature {signature} with the hash {hash}"))),
    })
}
