//! Everything that can be checked of one record without looking at another.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::Signature;

use crate::checkpoints::Checkpoint;
use crate::json::{Document, Form, MAX_DEPTH, Node};
use crate::lines::{Line, MAX_LINE_BYTES};
use crate::purges::Purge;
use crate::report::{Findings, Quoted};
use crate::rotation::Rotation;
use crate::signatures::Signatures;
use crate::voucher::Voucher;
use crate::{Code, Digest, Keys};

const SCHEMA_VERSION: &str = "1.0";
const FIELDS: [&str; 14] = [
    "assurance",
    "dev",
    "enforcement",
    "hash",
    "key_id",
    "mode",
    "payload",
    "payload_hash",
    "prev_hash",
    "schema_version",
    "seq",
    "sig",
    "ts",
    "type",
];
/// Types whose payload no retention policy may remove.
const STRUCTURAL: [&str; 4] = ["genesis", "policy_loaded", "key_rotated", "checkpoint"];

/// A record, as [`verify_chain_with`](crate::verify_chain_with) shows it to its visitor.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// Its place in the chain.
    pub seq: u64,
    /// When the producer says that it was made.
    pub ts: &'a str,
    /// Its `type`.
    pub kind: &'a str,
    /// The hash that its signature is over.
    pub hash: Digest,
    /// The payload as the export spells it, or `None` if it was removed. It is a JSON object with no
    /// duplicate member and no unsafe integer, but need not be canonical: `500` may be spelled `500.0`.
    pub payload: Option<&'a str>,
    /// The hash of the record that it follows, unless what it states is no digest.
    pub prev_hash: Option<Digest>,
    /// Its whole line.
    pub line: &'a str,
}

/// A line that could be read as a record, and what is wrong with it.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) line_number: u64,
    pub(crate) seq: u64,
    pub(crate) kind: String,
    pub(crate) key_id: String,
    /// As the record states it; as recomputed, if what it states is no digest.
    pub(crate) hash: Digest,
    pub(crate) prev_hash: Option<Digest>,
    pub(crate) statement: Option<Statement>,
    /// A member that the format does not define, and so nothing signs.
    pub(crate) unsigned_member: Option<String>,
    /// What its key signs on, if that is a short-lived one.
    pub(crate) voucher: Option<Arc<Voucher>>,
    pub(crate) findings: Findings,
    pub(crate) ts: String,
    signature: Option<Signature>,
    line: String,
    payload: Option<Range<usize>>,
}

/// What a payload says about the chain itself.
#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Checkpoint(Checkpoint),
    Rotation(Rotation),
    Purge(Purge),
    Mandate(Arc<Voucher>),
}

/// A line that could not be read as a record.
#[derive(Debug, thiserror::Error)]
#[error("line {line_number}: {cause}")]
pub(crate) struct Unreadable {
    line_number: u64,
    cause: String,
    /// Whether the rest of the input was left unread.
    pub(crate) ends_input: bool,
}

impl Entry {
    /// Makes every check but that of the signature, which is [`check_signatures`].
    pub(crate) fn read(line: Line) -> Result<Self, Unreadable> {
        let (line_number, ends_input) = (line.number, line.is_too_long());
        let unreadable = |cause| Unreadable { line_number, cause, ends_input };
        if ends_input {
            return Err(unreadable(format!(
                "longer than {} MiB; reading stopped here",
                MAX_LINE_BYTES >> 20
            )));
        }
        let line =
            String::from_utf8(line.bytes).map_err(|error| unreadable(format!("not UTF-8: {error}")))?;
        // The record's own braces do not count toward its payload's depth.
        let document = Document::read(&line, Form::Rfc8785, MAX_DEPTH + 1)
            .map_err(|error| unreadable(error.to_string()))?;
        let entry = Self::check(document.root(), line_number).map_err(unreadable)?;
        Ok(Self { line, ..entry })
    }

    fn check(record: Node<'_>, line_number: u64) -> Result<Self, String> {
        let fields = Fields::read(record)?;
        let mut findings = Findings::default();
        fields.check_spelling(&mut findings);
        let hash = fields.check_hash(&mut findings);
        let statement = fields.check_payload(record, &mut findings);
        let unknown = record.members().map(|(name, _)| name).find(|name| !FIELDS.contains(name));
        Ok(Self {
            line_number,
            seq: fields.seq,
            hash,
            prev_hash: Digest::parse(&fields.prev_hash),
            statement,
            voucher: None,
            unsigned_member: unknown.map(str::to_owned),
            signature: decode_signature(&fields.sig, &mut findings),
            findings,
            payload: fields.payload.map(Node::span),
            kind: fields.kind.into_owned(),
            key_id: fields.key_id.into_owned(),
            ts: fields.ts.into_owned(),
            line: String::new(),
        })
    }

    /// Adds the key that it brings a voucher for to `keys`.
    pub(crate) fn introduce(&mut self, keys: &mut Keys, instance_id: Option<&str>) {
        let Some(Statement::Mandate(voucher)) = &self.statement else { return };
        // An auditor who pins the short-lived keys themselves needs no root.
        if keys.holds(voucher.key.as_bytes()) && !keys.holds(voucher.root.as_bytes()) {
            return;
        }
        if let Err(cause) = keys.honour_from(self.line_number, Arc::clone(voucher), instance_id) {
            self.findings.add(Code::BadVoucher, cause);
        }
    }

    pub(crate) fn has_payload(&self) -> bool {
        self.payload.is_some()
    }

    pub(crate) fn as_record(&self) -> Record<'_> {
        let payload = self.payload.clone().and_then(|span| self.line.get(span));
        Record {
            seq: self.seq,
            ts: &self.ts,
            kind: &self.kind,
            hash: self.hash,
            payload,
            prev_hash: self.prev_hash,
            line: &self.line,
        }
    }
}

/// Adds to each entry what is wrong with its signature.
pub(crate) fn check_signatures(entries: &mut [&mut Entry], keys: &Keys, signatures: &Signatures) {
    for run in entries.chunk_by_mut(|a, b| a.key_id == b.key_id) {
        let pinned = run.first().and_then(|entry| keys.get(&entry.key_id));
        let mut key = pinned;
        for entry in run.iter_mut() {
            if let Some(voucher) = keys.voucher(&entry.key_id, entry.line_number) {
                if let Err(cause) = voucher.check_time(&entry.ts) {
                    entry.findings.add(Code::BadVoucher, cause);
                }
                (key, entry.voucher) = (Some(&voucher.key), Some(Arc::clone(voucher)));
            } else if pinned.is_none() {
                let detail = format!("none of the keys given has the id {}", Quoted(&entry.key_id));
                entry.findings.add(Code::UnknownKey, detail);
            }
        }
        let Some(key) = key else { continue };
        let signed: Vec<_> = run.iter().filter_map(|entry| Some((entry.hash, entry.signature?))).collect();
        let with_signature = run.iter_mut().filter(|entry| entry.signature.is_some());
        for (entry, _) in with_signature.zip(signatures.verify(key, &signed)).filter(|(_, holds)| !holds) {
            entry.findings.add(Code::BadSignature, format!("{} did not sign this hash", entry.key_id));
        }
    }
}

/// The fields without which a line is no record.
struct Fields<'d> {
    schema_version: Cow<'d, str>,
    seq: u64,
    ts: Cow<'d, str>,
    kind: Cow<'d, str>,
    payload: Option<Node<'d>>,
    payload_hash: Cow<'d, str>,
    prev_hash: Cow<'d, str>,
    hash: Cow<'d, str>,
    key_id: Cow<'d, str>,
    sig: Cow<'d, str>,
}

impl<'d> Fields<'d> {
    fn read(record: Node<'d>) -> Result<Self, String> {
        if !record.is_object() {
            return Err("a record must be a JSON object".into());
        }
        let field = |name| record.get(name).ok_or_else(|| format!("{name} is missing"));
        let text = |name| field(name)?.as_str().ok_or_else(|| format!("{name} must be a string"));
        let optional_text = |node: Node<'_>| node.is_string() || node.is_null();
        let require = |name, fits: fn(Node<'_>) -> bool, what| {
            Some(field(name)?).filter(|&node| fits(node)).ok_or_else(|| format!("{name} must be {what}"))
        };
        let seq = field("seq")?.text().parse().map_err(|_| "seq must be an integer, 0 or more")?;
        require("assurance", |node| node.is_string(), "a string")?;
        require("mode", optional_text, "a string or null")?;
        require("enforcement", optional_text, "a string or null")?;
        require("dev", |node| node.is_bool(), "true or false")?;
        let payload = require("payload", |node| node.is_object() || node.is_null(), "an object or null")?;
        Ok(Self {
            schema_version: text("schema_version")?,
            seq,
            ts: text("ts")?,
            kind: text("type")?,
            payload: payload.is_object().then_some(payload),
            payload_hash: text("payload_hash")?,
            prev_hash: text("prev_hash")?,
            hash: text("hash")?,
            key_id: text("key_id")?,
            sig: text("sig")?,
        })
    }

    /// The hash joins its inputs with a separator, which is unambiguous only while they keep these shapes.
    fn check_spelling(&self, findings: &mut Findings) {
        if self.schema_version != SCHEMA_VERSION {
            let found = Quoted(&self.schema_version);
            findings.add(
                Code::Malformed,
                format!("schema_version is {found}; this verifier reads {SCHEMA_VERSION}"),
            );
        }
        if !is_timestamp(&self.ts) {
            findings.add(
                Code::Malformed,
                format!("ts {} is not like 2026-01-31T23:59:59.000Z", Quoted(&self.ts)),
            );
        }
        for (name, text) in
            [("payload_hash", &self.payload_hash), ("prev_hash", &self.prev_hash), ("hash", &self.hash)]
        {
            if Digest::parse(text).is_none() {
                findings.add(Code::Malformed, format!("{name} must be 64 lower-case hex digits"));
            }
        }
    }

    fn check_hash(&self, findings: &mut Findings) -> Digest {
        let seq = self.seq.to_string();
        let inputs = [&*self.schema_version, &seq, &self.ts, &self.kind, &self.payload_hash, &self.prev_hash];
        let (stated, computed) = (Digest::parse(&self.hash), Digest::of(inputs.join("\x1f")));
        if stated != Some(computed) {
            findings.add(
                Code::HashMismatch,
                format!("the record's fields hash to {computed}, which is not its hash"),
            );
        }
        stated.unwrap_or(computed)
    }

    fn check_payload(&self, record: Node<'_>, findings: &mut Findings) -> Option<Statement> {
        let Some(payload) = self.payload else {
            if STRUCTURAL.contains(&&*self.kind) {
                let detail = format!("the payload of a {} record may never be removed", self.kind);
                findings.add(Code::StructuralPayloadMissing, detail);
            }
            return None;
        };
        let computed = Digest::of(payload.canonical());
        if Digest::parse(&self.payload_hash) != Some(computed) {
            findings
                .add(Code::PayloadTampered, format!("the payload hashes to {computed}, not to payload_hash"));
        }
        check_mirrors(record, payload, findings);
        match &*self.kind {
            "checkpoint" => Checkpoint::read(payload, findings).map(Statement::Checkpoint),
            "key_rotated" => Rotation::read(payload, &self.key_id, findings).map(Statement::Rotation),
            // Another producer's mandates are of other kinds.
            "mandate_issued" => {
                let voucher = Voucher::read(payload.get("voucher")?);
                let voucher = voucher.map_err(|cause| findings.add(Code::BadVoucher, cause));
                voucher.ok().map(|voucher| Statement::Mandate(Arc::new(voucher)))
            }
            "admin_action" => Purge::read(payload).map(Statement::Purge),
            _ => None,
        }
    }
}

/// Only a column's copy in the payload is signed.
fn check_mirrors(record: Node<'_>, payload: Node<'_>, findings: &mut Findings) {
    for reserved in ["_assurance", "_dev", "_enforcement", "_key_id", "_mode"] {
        let name = reserved.trim_start_matches('_');
        let (column, copy) = (record.get(name), payload.get(reserved));
        if column.map(Node::canonical) != copy.map(Node::canonical) {
            let [column, copy] = [column, copy].map(describe);
            findings.add(
                Code::MirrorMismatch,
                format!("{name} is {column}, but the payload's {reserved} is {copy}"),
            );
        }
    }
}

fn describe(column: Option<Node<'_>>) -> String {
    match column {
        None => "missing".into(),
        Some(node) if node.is_null() || node.is_bool() => node.canonical().into(),
        Some(node) => node.as_str().map_or("of another type".into(), |text| Quoted(&text).to_string()),
    }
}

fn decode_signature(text: &str, findings: &mut Findings) -> Option<Signature> {
    let signature = URL_SAFE_NO_PAD.decode(text).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
    if signature.is_none() {
        findings.add(Code::BadSignature, "sig must be 64 bytes in base64url, without padding");
    }
    signature
}

fn is_timestamp(text: &str) -> bool {
    let shape = text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00-00T00:00:00.000Z")
}
