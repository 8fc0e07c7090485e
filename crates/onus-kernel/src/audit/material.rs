//! What a replay may read: inputs that earlier records loaded, and the bundle's files, each held to
//! its digest.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::{self, Read},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use onus_claims::KnowledgeBase;
use onus_json::{Digest, Fault, Node, package_form};
use onus_rules::{Names, Policy};
use onus_verify::{Keys, MAX_PACKAGE_BYTES, Pin, verify_package};
use serde_json::Value;

use super::{Obstacle, actors::Bindings, ranking::States, replay::Failure};
use crate::{
    PackageId,
    bundle::Bundle,
    claims::resolve_names,
    deserialize,
    domain::{Identity, LoadedReader},
    routing::Catalog,
    verdict::InputKind,
};

/// SQLite holds no larger value, so no honest export does.
const MAX_KNOWLEDGE_BYTES: usize = 1_000_000_000;
/// How many knowledge bases stay in memory. A long chain can name any number.
const KNOWLEDGE_KEPT: usize = 8;

pub(super) struct Material<'a> {
    bundle: Bundle,
    keys: &'a Keys,
    readers: Vec<LoadedReader>,
    /// Each input, with the record that loaded it, or why that record is no good.
    loaded: BTreeMap<(InputKind, Digest), (u64, Result<Loaded, Fault>)>,
    knowledge: Mutex<HashMap<Digest, Knowledge>>,
    /// By the digests of a policy and a knowledge base.
    names: Mutex<BTreeMap<(Digest, Digest), Names>>,
    pub(super) states: States,
    pub(super) bindings: Bindings,
}

/// `None` for a knowledge base that is in the bundle, and that this engine cannot read.
type Knowledge = Result<Option<Arc<KnowledgeBase>>, Failure>;

pub(crate) enum Loaded {
    Policy(Box<Policy>),
    Substrate(Box<Identity>, Value),
    Catalog(Arc<Catalog>),
    /// Only a catalog's schema can admit it, so its identity is checked when it is used.
    Term(Value),
}

impl<'a> Material<'a> {
    pub(super) fn new(bundle: Bundle, keys: &'a Keys, readers: Vec<LoadedReader>) -> Self {
        Self {
            bundle,
            keys,
            readers,
            loaded: BTreeMap::new(),
            knowledge: Mutex::default(),
            names: Mutex::default(),
            states: States::default(),
            bindings: Bindings::default(),
        }
    }

    /// Takes in a `policy_loaded` record. One that is not understood matters only if a decision reads it.
    pub(super) fn load(&mut self, seq: u64, payload: &str) {
        let Ok(payload) = onus_json::parse(payload) else { return };
        let payload = Node::root(&payload);
        let name =
            || Ok((deserialize(&payload.required("kind")?)?, deserialize(&payload.required("digest")?)?));
        let Ok::<_, Fault>((kind, digest)) = name() else { return };
        self.loaded.entry((kind, digest)).or_insert_with(|| (seq, Loaded::read(kind, digest, &payload)));
    }

    /// The input that the verdict at `seq` names.
    pub(super) fn input(&self, seq: u64, kind: InputKind, digest: Digest) -> Result<&Loaded, Failure> {
        match self.loaded.get(&(kind, digest)).filter(|(loaded_at, _)| *loaded_at < seq) {
            Some((_, Ok(loaded))) => Ok(loaded),
            Some((at, Err(fault))) => Err(Obstacle::InputAltered.because(format!("record {at}: {fault}"))),
            None => {
                Err(Obstacle::InputMissing.because(format!("no earlier record loads the {kind} {digest}")))
            }
        }
    }

    /// What an input calls itself.
    pub(super) fn name(&self, kind: InputKind, digest: Digest) -> Option<String> {
        let name = match self.loaded.get(&(kind, digest))?.1.as_ref().ok()? {
            Loaded::Policy(policy) => policy.document().get("name"),
            Loaded::Substrate(_, record) => record.get("scope"),
            Loaded::Catalog(_) | Loaded::Term(_) => None,
        };
        name?.as_str().map(str::to_owned)
    }

    pub(super) fn knowledge(&self, digest: Digest) -> Knowledge {
        let mut kept = self.knowledge.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() >= KNOWLEDGE_KEPT && !kept.contains_key(&digest) {
            kept.clear();
        }
        let read = || {
            let what = format!("the knowledge base {digest}");
            let bytes = read_file(&self.bundle.knowledge(digest), MAX_KNOWLEDGE_BYTES)
                .map_err(|error| Obstacle::KnowledgeMissing.because(format!("{what}: {error}")))?;
            if Digest::of(&bytes) != digest {
                return Err(Obstacle::KnowledgeAltered.because(format!("{what} has another digest")));
            }
            Ok(KnowledgeBase::from_bytes(&bytes).ok().map(Arc::new))
        };
        kept.entry(digest).or_insert_with(read).clone()
    }

    /// What the policy's names stand for in the knowledge base that has this digest.
    pub(super) fn names(&self, policy: &Policy, digest: Digest, knowledge: &KnowledgeBase) -> Names {
        let mut kept = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        kept.entry((policy.hash(), digest)).or_insert_with(|| resolve_names(policy, knowledge).0).clone()
    }

    /// The auditor's copy of the model that `identity` names.
    pub(super) fn reader(&self, identity: &Identity) -> Option<&LoadedReader> {
        self.readers.iter().find(|reader| reader.digests == identity.checkpoint_files)
    }

    /// A package that one of the auditor's keys signed, and the digest of what it signed.
    pub(super) fn package(&self, id: PackageId) -> Result<(String, String), Failure> {
        let bytes = read_file(&self.bundle.package(id), MAX_PACKAGE_BYTES)
            .map_err(|error| Obstacle::PackageMissing.because(format!("the package {id}: {error}")))?;
        let invalid = |cause: String| Obstacle::PackageInvalid.because(format!("the package {id}: {cause}"));
        let report = verify_package(&bytes, Pin::AnyOf(self.keys));
        if let Some(check) = report.checks.iter().find(|check| check.ok == Some(false)) {
            return Err(invalid(format!("{}: {}", check.name, check.detail)));
        }
        let package = String::from_utf8(bytes).map_err(|error| invalid(error.to_string()))?;
        Ok((package, report.payload_sha256.map(|digest| digest.to_string()).unwrap_or_default()))
    }
}

impl Loaded {
    pub(crate) fn read(kind: InputKind, digest: Digest, payload: &Node<'_>) -> Result<Self, Fault> {
        let content = payload.required("content")?;
        let (found, loaded) = match kind {
            InputKind::Policy => {
                let policy = Policy::stored(content.value())?;
                (policy.hash(), Self::Policy(Box::new(policy)))
            }
            InputKind::Substrate => {
                let canonical =
                    package_form(content.value()).map_err(|error| content.fault(error.to_string()))?;
                (Digest::of(canonical), Self::Substrate(deserialize(&content)?, content.value().clone()))
            }
            InputKind::Catalog => {
                let catalog = Catalog::read(&content)?;
                (catalog.digest, Self::Catalog(Arc::new(catalog)))
            }
            InputKind::Envelope | InputKind::Profile => (digest, Self::Term(parse_term(&content)?)),
        };
        if found != digest {
            return Err(content.fault(format!("its digest is {found}, not {digest}")));
        }
        Ok(loaded)
    }
}

/// A term that was recorded as text.
pub(super) fn parse_term(text: &Node<'_>) -> Result<Value, Fault> {
    onus_json::parse_rounding(text.string()?).map_err(|error| text.fault(error.to_string()))
}

/// A pipe or a device in a bundle would hold the audit up for ever, so only a plain file is opened.
fn read_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > limit as u64 {
        return Err(io::Error::other(format!("not a file of at most {limit} bytes")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}
