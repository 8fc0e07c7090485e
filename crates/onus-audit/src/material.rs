//! What a replay may read: the shared inputs, the bundle's files and the auditor's models, each held to its digest.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    io,
    sync::{Arc, Mutex, PoisonError},
};

use onus_claims::KnowledgeBase;
use onus_json::Digest;
use onus_reader::{Model, Remembering};
use onus_records::{Identity, PackageId, resolve_names};
use onus_rules::{Names, Policy};
use onus_verify::Keys;

use crate::{Bundle, Failure, Inputs, Obstacle, actors::Bindings, packages::Held};

/// SQLite holds no larger value, so no honest export does.
const MAX_KNOWLEDGE_BYTES: usize = 1_000_000_000;
/// How many knowledge bases stay in memory. A long chain can name any number.
const KNOWLEDGE_KEPT: usize = 8;

pub(crate) struct Material<'a> {
    pub(crate) bundle: &'a Bundle,
    pub(crate) packages: Held,
    /// As they are from a receipt, unless they were asked for.
    pub(crate) are_inputs_withheld: bool,
    /// Then no token and no earlier decision is here.
    pub(crate) is_for_later_release: bool,
    pub(crate) keys: &'a Keys,
    readers: Vec<Remembering<Model>>,
    pub(crate) inputs: Inputs,
    knowledge: Mutex<HashMap<Digest, Knowledge>>,
    /// By the digests of a policy and a knowledge base.
    names: Mutex<BTreeMap<(Digest, Digest), Names>>,
    pub(crate) bindings: Bindings,
}

/// `None` for a knowledge base that is in the bundle, and that this engine cannot read.
type Knowledge = Result<Option<Arc<KnowledgeBase>>, Failure>;

impl<'a> Material<'a> {
    pub(crate) fn new(bundle: &'a Bundle, keys: &'a Keys, readers: Vec<Model>) -> Self {
        Self {
            bundle,
            packages: Held::default(),
            are_inputs_withheld: false,
            is_for_later_release: false,
            keys,
            readers: readers.into_iter().map(Remembering::new).collect(),
            inputs: Inputs::default(),
            knowledge: Mutex::default(),
            names: Mutex::default(),
            bindings: Bindings::default(),
        }
    }

    pub(crate) fn knowledge(&self, digest: Digest) -> Knowledge {
        let mut kept = self.knowledge.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() >= KNOWLEDGE_KEPT && !kept.contains_key(&digest) {
            kept.clear();
        }
        let read = || {
            let what = format!("the knowledge base {digest}");
            let bytes = self
                .bundle
                .read(&Bundle::knowledge(digest), MAX_KNOWLEDGE_BYTES)
                .map_err(|error| Obstacle::KnowledgeMissing.because(format!("{what}: {error}")))?;
            if Digest::of(&bytes) != digest {
                return Err(Obstacle::KnowledgeAltered.because(format!("{what} has another digest")));
            }
            Ok(KnowledgeBase::from_bytes(&bytes).ok().map(Arc::new))
        };
        kept.entry(digest).or_insert_with(read).clone()
    }

    /// What the policy's names stand for in the knowledge base that has this digest.
    pub(crate) fn names(&self, policy: &Policy, digest: Digest, knowledge: &KnowledgeBase) -> Names {
        let mut kept = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        kept.entry((policy.hash(), digest)).or_insert_with(|| resolve_names(policy, knowledge).0).clone()
    }

    /// The auditor's copy of the model that `identity` names.
    pub(crate) fn reader(&self, identity: &Identity) -> Option<&Remembering<Model>> {
        let named = identity
            .checkpoint_files
            .iter()
            .map(|(name, digest)| (name.clone(), digest.to_string()))
            .collect();
        self.readers.iter().find(|reader| *reader.inner().digests() == named)
    }

    /// A package as the bundle has it.
    pub(crate) fn package_text(&self, id: PackageId) -> io::Result<Cow<'_, str>> {
        self.packages.text(id, self.bundle)
    }

    /// A package that one of the auditor's keys signed, and the digest of what it signed.
    pub(crate) fn package(&self, id: PackageId) -> Result<(Cow<'_, str>, Digest), Failure> {
        let text = self
            .package_text(id)
            .map_err(|error| Obstacle::PackageMissing.because(format!("the package {id}: {error}")))?;
        let digest = self
            .packages
            .verified(id, &text, self.keys)
            .map_err(|cause| Obstacle::PackageInvalid.because(format!("the package {id}: {cause}")))?;
        Ok((text, digest.to_bytes().into()))
    }
}
