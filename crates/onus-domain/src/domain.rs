//! A domain in memory.

use std::{collections::BTreeSet, sync::OnceLock};

use onus_claims::{Checked, FULL_SUPPORT, Fact, KnowledgeBase};
use onus_files::{FileFault, Progress};
use onus_json::Digest;
use onus_masking::{Masked, Masker};
use onus_records::{
    AuthoredInputs, Expectation, ExpectationSummary, Identity, Question, SUPPORT_MODEL, Scope, Substrate,
    resolve_names,
};
use onus_rules::{Names, Policy};

use crate::{
    Basis, Build, DomainError, Knowledge, Origin, Submission, engine::running_engine, reader::LoadedReader,
};

/// A domain in memory, ready to decide.
#[derive(Debug)]
pub struct Domain {
    /// Its policy and its names.
    pub basis: Basis,
    pub(crate) reader: Option<LoadedReader>,
    /// Its own sources, if it has any.
    knowledge: Option<(KnowledgeBase, Substrate)>,
    /// What the policy's names stand for in them. A policy can list thousands, so this is found once.
    names: OnceLock<Names>,
    /// What decides a request that brings its own sources.
    inline: Substrate,
    pub(crate) curriculum: Vec<Masked<Expectation>>,
    pub(crate) build: Option<Build>,
    pub(crate) warnings: Vec<FileFault>,
}

impl Domain {
    /// One with no sources of its own.
    pub(crate) fn new(
        origin: Origin,
        policy: Policy,
        reader: Option<LoadedReader>,
    ) -> Result<Self, DomainError> {
        let identity = Identity {
            format: Identity::FORMAT.to_owned(),
            scope: Scope::InlineSources,
            engine: running_engine()?.clone(),
            kb_sha256: None,
            checkpoint_files: reader.as_ref().map(|reader| reader.digests.clone()).unwrap_or_default(),
            reader: reader.as_ref().map(LoadedReader::identity).transpose()?,
            support_model_sha256: Some(*SUPPORT_MODEL),
            policy_hash: policy.hash(),
            inputs: None,
        };
        let (basis, inline) = (Basis::new(origin, policy)?, Substrate::new(&identity, None)?);
        let (knowledge, names, curriculum, build, warnings) = Default::default();
        Ok(Self { basis, reader, knowledge, names, inline, curriculum, build, warnings })
    }

    pub(crate) fn with_knowledge(
        mut self,
        Knowledge { base, bytes, digest }: Knowledge,
        scope: Scope,
        inputs: Option<AuthoredInputs>,
    ) -> Result<Self, DomainError> {
        let identity = Identity { scope, kb_sha256: Some(digest), inputs, ..self.inline.identity.clone() };
        self.knowledge = Some((base, Substrate::new(&identity, Some(bytes))?));
        Ok(self)
    }

    /// The substrate identity of what decides claims against the domain's own sources.
    pub fn substrate_identity(&self) -> Digest {
        self.knowledge.as_ref().map_or(&self.inline, |(_, substrate)| substrate).digest
    }

    /// Its policy.
    pub fn policy(&self) -> &Policy {
        self.basis.policy()
    }

    /// Whether its decisions can take as long as an entailment model does.
    pub fn has_reader(&self) -> bool {
        self.reader.is_some()
    }

    /// What its sources say.
    pub fn knowledge(&self) -> Result<&KnowledgeBase, DomainError> {
        self.grounded().map(|(knowledge, _)| knowledge)
    }

    /// Its facts: all of them, or those about `entity` by any of its names.
    pub fn facts(&self, entity: Option<&str>) -> Result<Vec<Fact>, DomainError> {
        let knowledge = self.knowledge()?;
        let unknown = |name| DomainError::UnknownEntity(str::to_owned(name));
        let known = entity.map(|name| knowledge.entity(name).ok_or_else(|| unknown(name))).transpose()?;
        Ok(knowledge.facts(known.as_deref()))
    }

    /// What grounding read, unless the domain is frozen or has no sources.
    pub fn build(&self) -> Option<&Build> {
        self.build.as_ref()
    }

    /// What was obeyed or passed over, and is probably not meant.
    pub fn warnings(&self) -> &[FileFault] {
        &self.warnings
    }

    /// Checks each claim of the curriculum on its own, recording nothing. `None` if there is none.
    pub fn test(&self, progress: &dyn Progress) -> Result<Option<ExpectationSummary>, DomainError> {
        let (knowledge, reader) = (self.knowledge()?, self.reader.as_ref().map(LoadedReader::as_reader));
        let texts: BTreeSet<&str> = self.curriculum.iter().map(|it| it.claim()).collect();
        let mut claims = Vec::new();
        progress.begin("testing", texts.len() as u64);
        for text in texts {
            claims.extend(self.policy().evaluate(knowledge.check(text, reader)?, self.names()?).claims);
            progress.advance(1);
        }
        progress.end();
        Ok(ExpectationSummary::of(&self.curriculum, &claims))
    }

    /// Its name, if it is stored in the instance.
    pub fn stored_name(&self) -> Option<&str> {
        self.basis.origin.domain.and(self.basis.subject.domain_name.as_deref()).map(String::as_str)
    }

    /// The `support` of a text's weakest claim: the highest `min_support` that passes it. Nothing is recorded.
    pub fn weakest_support(&self, submission: &Submission, masker: &Masker) -> Result<u16, DomainError> {
        let (_, Checked { claims, skipped }, _) =
            self.find(&self.basis.question(submission, None, masker)?)?;
        let idle = skipped.iter().flatten().map(|_| FULL_SUPPORT);
        Ok(claims.iter().filter_map(|claim| claim.support).chain(idle).min().unwrap_or(0))
    }

    /// The claims engine's part of `question`, and the substrate that it was found on.
    pub fn find(&self, question: &Question) -> Result<(&Substrate, Checked, Names), DomainError> {
        let inline = question.ground_sources()?;
        let (knowledge, substrate, names) = match &inline {
            Some(knowledge) => (knowledge, &self.inline, resolve_names(self.policy(), knowledge).0),
            None => (self.knowledge()?, &self.grounded()?.1, self.names()?.clone()),
        };
        let reader = self.reader.as_ref().map(LoadedReader::as_reader);
        Ok((substrate, knowledge.check(question.answer(), reader)?, names))
    }

    fn names(&self) -> Result<&Names, DomainError> {
        let knowledge = self.knowledge()?;
        Ok(self.names.get_or_init(|| resolve_names(self.policy(), knowledge).0))
    }

    pub(crate) fn grounded(&self) -> Result<&(KnowledgeBase, Substrate), DomainError> {
        self.knowledge.as_ref().ok_or(DomainError::NoSources)
    }
}
