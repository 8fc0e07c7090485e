//! The CMS signature on a token (RFC 5652), and the certificate that it names (RFC 5816).

use der::{AnyRef, Encode, Tag, Tagged, asn1::ObjectIdentifier};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use rustls_pki_types::CertificateDer;
use webpki::EndEntityCert;

use crate::{
    Flaw, Token,
    algorithm::{hash, named, verifiers},
    certificate::Certificate,
    fields::{numbered, oid, sequence, value, within},
    token::TST_INFO,
};

const CONTENT_TYPE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.4");
const SIGNING_CERTIFICATE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.2.12");
const SIGNING_CERTIFICATE_2: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.2.47");

/// A token's one `SignerInfo`, and the certificates that came with it.
pub(crate) struct Signer<'a> {
    pub(crate) certificates: Vec<CertificateDer<'static>>,
    version: u8,
    identifier: AnyRef<'a>,
    hash: ObjectIdentifier,
    /// Each signed attribute's type and values.
    attributes: Vec<(ObjectIdentifier, Vec<AnyRef<'a>>)>,
    /// The attributes' own bytes as a set, which is what was signed.
    signed: Vec<u8>,
    algorithm: ObjectIdentifier,
    signature: &'a [u8],
}

impl<'a> Signer<'a> {
    pub(crate) fn of(token: &Token<'a>) -> Option<Self> {
        let [version, hashes, _content, ref optional @ .., signers] = token.signed_data[..] else {
            return None;
        };
        let [signer] = within(signers, Tag::Set)?[..] else { return None };
        let [signer_version, identifier, hash, attributes, algorithm, signature, ..] = sequence(signer)?[..]
        else {
            return None;
        };
        let hash = named(hash)?;
        let is_listed = within(hashes, Tag::Set)?.into_iter().any(|listed| named(listed) == Some(hash));
        if !(is_listed && matches!(version.decode_as::<u8>().ok()?, 3..=5)) {
            return None;
        }
        let attribute = |field| match sequence(field)?[..] {
            [kind, values] => Some((oid(kind)?, within(values, Tag::Set)?)),
            _ => None,
        };
        // The set may also hold attribute certificates, which have other tags.
        let certificates =
            optional.iter().find_map(|field| within(*field, numbered(0))).into_iter().flatten();
        let certificates = certificates.filter(|field| field.tag() == Tag::Sequence);
        Some(Self {
            certificates: certificates.map(|it| it.to_der().ok().map(Into::into)).collect::<Option<_>>()?,
            version: signer_version.decode_as().ok()?,
            identifier,
            hash,
            attributes: within(attributes, numbered(0))?.into_iter().map(attribute).collect::<Option<_>>()?,
            signed: AnyRef::new(Tag::Set, attributes.value()).ok()?.to_der().ok()?,
            algorithm: named(algorithm)?,
            signature: value(signature, Tag::OctetString)?,
        })
    }

    /// The certificate whose key signed `content` as a time-stamp. Nothing is known yet of who issued it.
    pub(crate) fn author_of(&self, content: &[u8]) -> Result<(EndEntityCert<'_>, Certificate<'_>), Flaw> {
        let stated = self.attribute(MESSAGE_DIGEST)?.and_then(|it| value(it, Tag::OctetString));
        if stated != Some(digest(hash(self.hash)?, content).as_ref())
            || self.attribute(CONTENT_TYPE)?.and_then(oid) != Some(TST_INFO)
        {
            return Err(Flaw::OtherContent);
        }
        let der = self.certificate()?;
        let fields = Certificate::read(der).ok_or(Flaw::Malformed("certificate"))?;
        if !fields.is_named_by(self.version, self.identifier) {
            return Err(Flaw::NoCertificate);
        }
        let author = EndEntityCert::try_from(der)?;
        let verifies = |verifier| author.verify_signature(verifier, &self.signed, self.signature).is_ok();
        if !verifiers(self.algorithm, self.hash)?.into_iter().any(verifies) {
            return Err(Flaw::Signature);
        }
        Ok((author, fields))
    }

    /// The certificate that the signed attributes name by its hash, so that no other for the same key can stand in.
    fn certificate(&self) -> Result<&CertificateDer<'static>, Flaw> {
        let unreadable = || Flaw::Malformed("signing-certificate attribute");
        let (attribute, default) = match self.attribute(SIGNING_CERTIFICATE_2)? {
            Some(attribute) => (attribute, &SHA256),
            None => (self.attribute(SIGNING_CERTIFICATE)?.ok_or_else(unreadable)?, &SHA1_FOR_LEGACY_USE_ONLY),
        };
        // The first that it lists is the signer's.
        let first = || sequence(*sequence(*sequence(attribute)?.first()?)?.first()?);
        let (algorithm, wanted) = match first().ok_or_else(unreadable)?[..] {
            [wanted, ..] if wanted.tag() == Tag::OctetString => (default, wanted),
            [algorithm, wanted, ..] => (hash(named(algorithm).ok_or_else(unreadable)?)?, wanted),
            _ => return Err(unreadable()),
        };
        let is_wanted = |der: &&CertificateDer<'_>| digest(algorithm, der).as_ref() == wanted.value();
        self.certificates.iter().find(is_wanted).ok_or(Flaw::NoCertificate)
    }

    /// The value of a signed attribute, which may have only one.
    fn attribute(&self, kind: ObjectIdentifier) -> Result<Option<AnyRef<'a>>, Flaw> {
        let mut values = self.attributes.iter().filter(|(it, _)| *it == kind).flat_map(|(_, values)| values);
        match (values.next(), values.next()) {
            (first, None) => Ok(first.copied()),
            _ => Err(Flaw::Malformed("signed attributes")),
        }
    }
}
