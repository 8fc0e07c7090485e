//! Frozen packages: a domain and its engine in one folder, in which no byte can change unnoticed.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use onus_files::{Document, FileFault, create_folder, file_digest, read_text};
use onus_json::{Digest, Members, Node, deserialize, package_form};
use onus_masking::Masker;
use onus_reader::ModelFiles;
use onus_records::{Identity, Scope};
use onus_rules::Policy;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Domain, DomainError, Knowledge, Origin,
    engine::{running_binary, running_engine},
    files::POLICY,
    reader::LoadedReader,
};

const FORMAT: &str = "onus-frozen-domain/1";
const MANIFEST: &str = "manifest.json";
const IDENTITY: &str = "identity.json";
const KNOWLEDGE: &str = "knowledge.json";
const ENGINE: &str = "onus";
const READER: &str = "reader";
const ALTERED: &str = "this file has changed since the package was frozen";

/// What a manifest says beyond what follows from its identity.
#[derive(Deserialize)]
struct Manifest {
    name: Option<String>,
    policy: CapturedPolicy,
    substrate: Identity,
}

#[derive(Deserialize)]
struct CapturedPolicy {
    version: Option<u32>,
}

/// The identity that `domain` has  once frozen.
pub fn frozen_identity(domain: &Domain) -> Result<Identity, DomainError> {
    Ok(Identity { scope: Scope::FrozenPackage, inputs: None, ..domain.grounded()?.1.identity.clone() })
}

/// Writes the package into the new folder `out`, unless it is there already.
pub fn freeze(domain: &Domain, identity: &Identity, knowledge: &[u8], out: &Path) -> Result<(), DomainError> {
    if checked_binary(out, identity.digest()?).is_ok() {
        return Ok(());
    }
    let manifest = Manifest {
        name: domain.basis.subject.domain_name.as_deref().cloned(),
        policy: CapturedPolicy { version: domain.basis.subject.policy_version },
        substrate: identity.clone(),
    };
    create_folder(out, |draft| {
        let write = |name, bytes: &[u8]| fs::write(draft.join(name), bytes).map_err(FileFault::of(out));
        write(IDENTITY, package_form(&json!(identity))?.as_bytes())?;
        write(POLICY, package_form(domain.policy().document())?.as_bytes())?;
        write(KNOWLEDGE, knowledge)?;
        write(MANIFEST, manifest.text()?.as_bytes())?;
        copy(&running_binary()?, &draft.join(ENGINE))?;
        for (name, path) in domain.reader.iter().flat_map(|reader| reader.files.paths()) {
            copy(&path, &draft.join(READER).join(name))?;
        }
        // The binary or the model may have been replaced on disk since it was digested.
        Manifest::check(draft).map(drop)
    })
}

/// The engine in `folder`, if that holds the package with this identity, unchanged.
pub fn checked_binary(folder: &Path, identity: Digest) -> Result<PathBuf, DomainError> {
    if Manifest::check(folder)?.substrate.digest()? != identity {
        return Err(FileFault::new(&folder.join(IDENTITY), ALTERED).into());
    }
    Ok(folder.join(ENGINE))
}

pub(crate) fn is_frozen(folder: &Path) -> bool {
    // Any two, so that a package that has lost one is still told what it lacks.
    [MANIFEST, IDENTITY, KNOWLEDGE].iter().filter(|name| folder.join(name).exists()).count() >= 2
}

pub(crate) fn load_frozen(folder: &Path, origin: Origin, masker: &Masker) -> Result<Domain, DomainError> {
    let Manifest { name, policy: captured, substrate: frozen } = Manifest::check(folder)?;
    let path = |name| folder.join(name);
    let document = Document::open(&path(POLICY))?;
    // It was checked when it was frozen, and must open whatever is refused since.
    let policy = document.read(|root| Policy::stored(root.value()))?;
    let bytes = fs::read(path(KNOWLEDGE)).map_err(FileFault::of(&path(KNOWLEDGE)))?;
    let knowledge = Knowledge::from_bytes(&bytes).map_err(FileFault::of(&path(KNOWLEDGE)))?;
    let reader = frozen.reader.as_ref().map(|reader| {
        let thresholds =
            deserialize(&Node::root(&reader.thresholds)).map_err(FileFault::of(&path(IDENTITY)))?;
        Ok::<_, DomainError>(LoadedReader::load(ModelFiles::open(&path(READER))?)?.at(thresholds))
    });

    // The identity is made again from what was loaded, so it always names what really decides.
    let mut domain = Domain::new(origin, policy, reader.transpose()?)?;
    domain.basis.subject.domain_name = name.map(|name| masker.text(&name));
    domain.basis.subject.policy_version = captured.version;
    domain.warnings.extend(domain.basis.policy().warnings().iter().map(|fault| document.locate(fault)));
    if frozen.engine != *running_engine()? {
        let cause = "this is not the program that is running, so decisions get another substrate identity; \
                     run it to decide under the frozen one";
        domain.warnings.push(FileFault::new(&path(ENGINE), cause));
    }
    domain.with_knowledge(knowledge, Scope::FrozenPackage, None)
}

impl Manifest {
    /// Reads the manifest in `folder`, and holds it and every other file to their digests.
    fn check(folder: &Path) -> Result<Self, DomainError> {
        let path = folder.join(MANIFEST);
        let text = read_text(&path, Document::MAX_BYTES)?;
        let manifest: Self = Document::json(&path, text.clone())?.read(|root| {
            root.required("format")?.choice("format", &[(FORMAT, ())])?;
            deserialize(root)
        })?;
        if manifest.text()? != text {
            return Err(FileFault::new(&path, ALTERED).into());
        }
        for (name, digest) in manifest.files()? {
            if file_digest(&folder.join(&name))? != digest {
                return Err(FileFault::new(&folder.join(name), ALTERED).into());
            }
        }
        Ok(manifest)
    }

    /// The exact bytes of `manifest.json`, which holds the digest of the rest of itself.
    fn text(&self) -> Result<String, DomainError> {
        let files = self.files()?;
        let manifest = json!({
            "format": FORMAT,
            "name": self.name,
            "policy": {"version": self.policy.version, "hash": self.substrate.policy_hash},
            "substrate": self.substrate,
            "substrate_identity": files.get(IDENTITY),
            "files": files,
        });
        let digest = Digest::of(package_form(&manifest)?);
        Ok(package_form(&manifest.and("manifest_sha256", digest))?)
    }

    /// Every other file's digest is in the identity.
    fn files(&self) -> Result<BTreeMap<String, Digest>, DomainError> {
        let identity = &self.substrate;
        let own = [
            (IDENTITY, Some(identity.digest()?)),
            (POLICY, Some(identity.policy_hash)),
            (KNOWLEDGE, identity.kb_sha256),
            (ENGINE, Some(identity.engine.binary_sha256)),
        ];
        let own = own.into_iter().filter_map(|(name, digest)| Some((name.to_owned(), digest?)));
        let plain = identity.checkpoint_files.iter().filter(|(name, _)| !name.contains('/'));
        Ok(own.chain(plain.map(|(name, digest)| (format!("{READER}/{name}"), *digest))).collect())
    }
}

fn copy(from: &Path, to: &Path) -> Result<(), FileFault> {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
    copied
        .map(drop)
        .map_err(|error| FileFault::new(from, format!("cannot be copied into the package: {error}")))
}
