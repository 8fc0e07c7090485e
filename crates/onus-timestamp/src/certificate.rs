//! The fields of a certificate that `rustls-webpki` does not show.

use std::time::Duration;

use der::{
    AnyRef, Decode, Tag, TagNumber, Tagged,
    asn1::{BitStringRef, GeneralizedTime, ObjectIdentifier, UtcTime},
};

use crate::fields::{Extension, numbered, oid, sequence, value, within};

pub(crate) const TIME_STAMPING: &ObjectIdentifier = &ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.8");
const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const ORGANIZATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
const KEY_IDENTIFIER: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.14");
const KEY_USAGE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.15");
const EXTENDED_KEY_USAGE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.37");

/// The bits `digitalSignature` and `nonRepudiation` of a key usage.
const SIGNS: u8 = 0b1100_0000;

pub(crate) struct Certificate<'a> {
    serial: AnyRef<'a>,
    issuer: AnyRef<'a>,
    subject: AnyRef<'a>,
    /// Its first and last second, from 1970.
    pub(crate) validity: [Duration; 2],
    extensions: Vec<Extension<'a>>,
}

impl<'a> Certificate<'a> {
    pub(crate) fn read(der: &'a [u8]) -> Option<Self> {
        let mut fields = sequence(*sequence(AnyRef::from_der(der).ok()?)?.first()?)?;
        // An old root states no version.
        fields.retain(|field| field.tag() != numbered(0));
        let [serial, _algorithm, issuer, validity, subject, _key, ref optional @ ..] = fields[..] else {
            return None;
        };
        let [from, until] = sequence(validity)?[..] else { return None };
        let extensions = optional.iter().find_map(|field| sequence(*within(*field, numbered(3))?.first()?));
        let extensions = extensions.into_iter().flatten().map(Extension::read).collect::<Option<_>>()?;
        Some(Self { serial, issuer, subject, validity: [time(from)?, time(until)?], extensions })
    }

    /// Its subject's common name and organization.
    pub(crate) fn name(&self) -> String {
        let parts = sequence(self.subject).into_iter().flatten();
        let parts: Vec<_> =
            parts.filter_map(|part| within(part, Tag::Set)).flatten().filter_map(sequence).collect();
        let text = |wanted| {
            parts.iter().find_map(|part| match part[..] {
                [kind, text] if oid(kind) == Some(wanted) => Some(String::from_utf8_lossy(text.value())),
                _ => None,
            })
        };
        [COMMON_NAME, ORGANIZATION].into_iter().filter_map(text).collect::<Vec<_>>().join(", ")
    }

    /// Whether a CMS `SignerIdentifier`, in a `SignerInfo` of this `version`, is of this certificate.
    pub(crate) fn is_named_by(&self, version: u8, identifier: AnyRef<'_>) -> bool {
        let by_key = value(identifier, Tag::ContextSpecific { constructed: false, number: TagNumber(0) });
        let key = self.extension(KEY_IDENTIFIER).and_then(|it| AnyRef::from_der(it.value).ok());
        match version {
            1 => sequence(identifier).is_some_and(|fields| fields == [self.issuer, self.serial]),
            3 => by_key.is_some() && by_key == key.map(AnyRef::value),
            _ => false,
        }
    }

    /// RFC 3161, 2.3: the key is kept for time-stamps alone. Any other certificate from the same root could otherwise
    /// date what it likes.
    pub(crate) fn is_for_time_stamps(&self) -> bool {
        let may_sign = |usage: &Extension<'_>| {
            BitStringRef::from_der(usage.value)
                .is_ok_and(|it| it.raw_bytes().first().is_some_and(|bits| bits & SIGNS != 0))
        };
        let is_reserved = |usage: &Extension<'_>| {
            usage.is_critical
                && Vec::<ObjectIdentifier>::from_der(usage.value).is_ok_and(|all| all == [*TIME_STAMPING])
        };
        self.extension(EXTENDED_KEY_USAGE).is_some_and(is_reserved)
            && self.extension(KEY_USAGE).is_none_or(may_sign)
    }

    fn extension(&self, id: ObjectIdentifier) -> Option<&Extension<'a>> {
        self.extensions.iter().find(|extension| extension.id == id)
    }
}

fn time(field: AnyRef<'_>) -> Option<Duration> {
    let short = field.decode_as::<UtcTime>().map(|time| time.to_unix_duration());
    short.or_else(|_| field.decode_as::<GeneralizedTime>().map(|time| time.to_unix_duration())).ok()
}
