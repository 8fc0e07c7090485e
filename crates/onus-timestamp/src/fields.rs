//! Taking DER apart while keeping each part's bytes, since signatures are over those.

use der::{AnyRef, Decode, Reader, SliceReader, Tag, TagNumber, Tagged, asn1::ObjectIdentifier};

/// The tag of a constructed `[number]`.
pub(crate) const fn numbered(number: u32) -> Tag {
    Tag::ContextSpecific { constructed: true, number: TagNumber(number) }
}

/// The bytes within `field`, if it has this tag.
pub(crate) fn value(field: AnyRef<'_>, tag: Tag) -> Option<&[u8]> {
    (field.tag() == tag).then(|| field.value())
}

/// The fields within `field`, as they are ordered there: not every authority sorts a set.
pub(crate) fn within(field: AnyRef<'_>, tag: Tag) -> Option<Vec<AnyRef<'_>>> {
    let (mut reader, mut fields) = (SliceReader::new(value(field, tag)?).ok()?, Vec::new());
    while !reader.is_finished() {
        fields.push(AnyRef::decode(&mut reader).ok()?);
    }
    Some(fields)
}

pub(crate) fn sequence(field: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    within(field, Tag::Sequence)
}

pub(crate) fn oid(field: AnyRef<'_>) -> Option<ObjectIdentifier> {
    field.decode_as().ok()
}

/// What a CMS container holds, if it is of the type `expected`.
pub(crate) fn content(container: AnyRef<'_>, expected: ObjectIdentifier) -> Option<AnyRef<'_>> {
    let [kind, wrapped] = sequence(container)?[..] else { return None };
    AnyRef::from_der(value(wrapped, numbered(0))?).ok().filter(|_| oid(kind) == Some(expected))
}

/// An extension of a certificate or of a time-stamp.
pub(crate) struct Extension<'a> {
    pub(crate) id: ObjectIdentifier,
    pub(crate) is_critical: bool,
    pub(crate) value: &'a [u8],
}

impl<'a> Extension<'a> {
    pub(crate) fn read(field: AnyRef<'a>) -> Option<Self> {
        let (id, is_critical, content) = match sequence(field)?[..] {
            [id, content] => (id, false, content),
            [id, critical, content] => (id, critical.decode_as().ok()?, content),
            _ => return None,
        };
        Some(Self { id: oid(id)?, is_critical, value: value(content, Tag::OctetString)? })
    }
}
