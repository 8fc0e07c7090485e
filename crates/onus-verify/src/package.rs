//! Verifies an evidence package.

use std::borrow::Cow;
use std::fmt::{self, Display};

use ed25519_dalek::{Signature, Verifier, VerifyingKey};
use serde::Serialize;

use crate::json::{Document, Form, MAX_DEPTH, Node};
use crate::lines::BYTE_ORDER_MARK;
use crate::report::Quoted;
use crate::voucher::Voucher;
use crate::{Digest, Keys};

/// The size of the largest package that is verified.
pub const MAX_PACKAGE_BYTES: usize = 64 << 20;

const FORMAT: &str = "earl-evidence-package/1";

/// Who must have signed a package. It carries its own key, so without a pin anyone may have.
#[derive(Clone, Copy, Debug)]
pub enum Pin<'a> {
    /// Anyone.
    None,
    /// The key whose raw bytes have this SHA-256 digest, in hex. Here and below, a key that it vouches for will do.
    KeyId(&'a str),
    /// One of these keys.
    AnyOf(&'a Keys),
}

/// The outcome of verifying a package. It displays as the human report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PackageReport {
    /// No check failed.
    pub valid: bool,
    /// Every check, in order; `format` alone if the package is not a strict JSON object.
    pub checks: Vec<Check>,
    /// The digest of the bytes that the signature must cover, as recomputed.
    pub payload_sha256: Option<Digest>,
}

/// One check of a package.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Which check it is.
    pub name: &'static str,
    /// Whether it passed; `None` if it did not run.
    pub ok: Option<bool>,
    /// What it showed, or why it failed or did not run.
    pub detail: String,
}

/// Verifies the package in `bytes`, which is UTF-8 JSON in any layout.
pub fn verify_package(bytes: &[u8], pin: Pin<'_>) -> PackageReport {
    let (report, signed) = check_all_but_signature(bytes, pin);
    report.concluded(holding(&[signed], pin) == [true])
}

/// What [`verify_package`] reports of each package. Their signatures cost less when they are checked together.
pub fn verify_packages(packages: &[impl AsRef<[u8]>], keys: &Keys) -> Vec<PackageReport> {
    let pin = Pin::AnyOf(keys);
    let (reports, signed): (Vec<_>, Vec<_>) =
        packages.iter().map(|package| check_all_but_signature(package.as_ref(), pin)).unzip();
    let runs = signed.chunk_by(|a, b| a.as_ref().map(|it| it.key) == b.as_ref().map(|it| it.key));
    let holding = runs.flat_map(|run| holding(run, pin));
    reports.into_iter().zip(holding).map(|(report, holds)| report.concluded(holds)).collect()
}

/// What a package says that its issuer signed.
struct Signed {
    key: VerifyingKey,
    is_pinned: bool,
    content: String,
    signature: Signature,
}

/// Whether each signature holds, in a run that has one key or no signatures at all.
fn holding(run: &[Option<Signed>], pin: Pin<'_>) -> Vec<bool> {
    match (run.first(), pin) {
        // Only the auditor's keys are worth a table.
        (Some(Some(Signed { key, is_pinned: true, .. })), Pin::AnyOf(keys)) => {
            let batch: Vec<_> = run.iter().flatten().map(|it| (&it.content, it.signature)).collect();
            keys.signatures.verify(key, &batch)
        }
        _ => {
            let holds = |it: &Signed| it.key.verify(it.content.as_bytes(), &it.signature).is_ok();
            run.iter().map(|signed| signed.as_ref().is_some_and(holds)).collect()
        }
    }
}

/// A package's checks, in which that of the signature fails until the signature is shown to hold.
struct Unfinished(Vec<Check>, Option<Digest>);

impl Unfinished {
    fn concluded(self, signature_holds: bool) -> PackageReport {
        let Self(mut checks, payload_sha256) = self;
        if signature_holds && let Some(check) = checks.iter_mut().find(|it| it.name == "signature") {
            *check = ran(check.name, Ok("the issuer's key signed this content".into()));
        }
        PackageReport { valid: checks.iter().all(|check| check.ok != Some(false)), checks, payload_sha256 }
    }
}

fn check_all_but_signature(bytes: &[u8], pin: Pin<'_>) -> (Unfinished, Option<Signed>) {
    let document = match read(bytes) {
        Ok(document) => document,
        Err(cause) => return (Unfinished(vec![ran("format", Err(cause))], None), None),
    };
    let package = Package(document.root());
    let signed = package.0.canonical_without("signature");
    let digest = Digest::of(&signed);
    let key = package.public_key(pin);
    let key_id = key.clone().map(|key| Digest::of(key.as_bytes()));
    let signature = key.clone().and_then(|key| Ok((key, package.signature()?)));
    let pinned = check_pin(&package, key, pin);
    let is_pinned = pinned.ok == Some(true);
    let checks = vec![
        ran("format", package.states("format", FORMAT)),
        ran("key_id", key_id.and_then(|id| package.states("issuer.key_id", id))),
        ran("payload_sha256", package.states("signature.payload_sha256", digest)),
        ran("signature", signature.clone().and(Err("the issuer's key did not sign this content".into()))),
        pinned,
        package.check_digest(
            "candidate_text_sha256",
            "request.candidate_text",
            "request.candidate_text_sha256",
            |node| node.as_str().map(|text| Digest::of(&*text)),
        ),
        package.check_digest(
            "substrate_identity",
            "subject.identity",
            "subject.substrate_identity",
            |node| node.is_object().then(|| Digest::of(node.canonical())),
        ),
    ];
    let signed = signature.ok().map(|(key, signature)| Signed { key, is_pinned, content: signed, signature });
    (Unfinished(checks, Some(digest)), signed)
}

impl Display for PackageReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { name, ok, detail } in &self.checks {
            let outcome = ok.map_or("not run", |ok| if ok { "ok" } else { "FAILED" });
            writeln!(f, "{name:21} : {outcome:7}  {detail}")?;
        }
        let result = match (self.valid, self.checks.iter().all(|check| check.ok.is_some())) {
            (true, true) => "VALID",
            (true, false) => "VALID SO FAR -- not every check ran",
            (false, _) => "INVALID",
        };
        write!(f, "{:21} : {result}", "result")
    }
}

/// What a check showed, or why it failed.
type Outcome = Result<String, String>;

fn ran(name: &'static str, outcome: Outcome) -> Check {
    let ok = Some(outcome.is_ok());
    let (Ok(detail) | Err(detail)) = outcome;
    Check { name, ok, detail }
}

fn read(bytes: &[u8]) -> Result<Document<'_>, String> {
    if bytes.len() > MAX_PACKAGE_BYTES {
        return Err(format!("the package is larger than {} MiB", MAX_PACKAGE_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).map_err(|error| format!("not UTF-8: {error}"))?;
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let document = Document::read(text, Form::Python, MAX_DEPTH).map_err(|error| error.to_string())?;
    if document.root().is_object() { Ok(document) } else { Err("a package must be a JSON object".into()) }
}

/// The pin is held against the key that verified the signature, never against the id that the package states.
fn check_pin(package: &Package<'_>, key: Result<VerifyingKey, String>, pin: Pin<'_>) -> Check {
    let name = "pinned_key";
    let is_pinned = |key: &VerifyingKey| match pin {
        Pin::None => false,
        Pin::KeyId(id) => id.eq_ignore_ascii_case(&Digest::of(key.as_bytes()).to_string()),
        Pin::AnyOf(keys) => keys.find(key.as_bytes()).is_some(),
    };
    if matches!(pin, Pin::None) {
        return Check { name, ok: None, detail: "no key was pinned, so anyone may have issued it".into() };
    }
    let compare = |key: VerifyingKey| match package.get("issuer.voucher") {
        _ if is_pinned(&key) => Ok("the issuer's key is pinned".into()),
        None => Err(format!("the issuer's key, {}, is not pinned", Digest::of(key.as_bytes()))),
        Some(voucher) => {
            let voucher = Voucher::read(voucher)?;
            if voucher.key != key {
                return Err("the voucher is for another key than the issuer's".into());
            }
            if !is_pinned(&voucher.root) {
                return Err(format!("the issuer's root key, {}, is not pinned", Digest::of(voucher.root)));
            }
            voucher.check_time(&package.text("issued_at")?)?;
            Ok("a pinned key vouches for the issuer's".into())
        }
    };
    ran(name, key.and_then(compare))
}

/// A package's members, named by dotted paths.
struct Package<'d>(Node<'d>);

impl<'d> Package<'d> {
    fn public_key(&self, pin: Pin<'_>) -> Result<VerifyingKey, String> {
        let bytes = self.hex("issuer.public_key")?;
        if let Pin::AnyOf(keys) = pin
            && let Some(decompressed) = keys.find(&bytes)
        {
            return Ok(decompressed);
        }
        VerifyingKey::from_bytes(&bytes).map_err(|_| "issuer.public_key is not an Ed25519 key".into())
    }

    fn signature(&self) -> Result<Signature, String> {
        self.states("signature.algorithm", "Ed25519")?;
        Ok(Signature::from_bytes(&self.hex("signature.value")?))
    }

    /// Does not run when the package has neither the content nor a digest of it.
    fn check_digest(
        &self,
        name: &'static str,
        content: &str,
        stated: &str,
        digest: impl Fn(Node<'d>) -> Option<Digest>,
    ) -> Check {
        if self.get(content).is_none() && self.get(stated).is_none() {
            return Check { name, ok: None, detail: format!("the package has no {content}") };
        }
        let digest =
            self.get(content).and_then(digest).ok_or_else(|| format!("{content} is missing or mistyped"));
        ran(name, digest.and_then(|digest| self.states(stated, digest)))
    }

    fn states(&self, path: &str, expected: impl Display) -> Outcome {
        let (found, expected) = (self.text(path)?, expected.to_string());
        if found == expected {
            Ok(expected)
        } else {
            Err(format!("{path} is {}, not {expected}", Quoted(&found)))
        }
    }

    fn hex<const N: usize>(&self, path: &str) -> Result<[u8; N], String> {
        let mut bytes = [0; N];
        hex::decode_to_slice(&*self.text(path)?, &mut bytes)
            .map_err(|_| format!("{path} must be {} hex digits", 2 * N))?;
        Ok(bytes)
    }

    fn text(&self, path: &str) -> Result<Cow<'d, str>, String> {
        self.get(path).and_then(Node::as_str).ok_or_else(|| format!("{path} is missing or not a string"))
    }

    fn get(&self, path: &str) -> Option<Node<'d>> {
        path.split('.').try_fold(self.0, Node::get).filter(|node| !node.is_null())
    }
}
