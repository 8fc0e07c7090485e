//! Domains: the sources, policy and reader that claims are decided on.

mod build;
mod files;
pub(crate) mod frozen;
mod identity;
mod loader;
mod reader;
mod source_file;

use std::{collections::BTreeSet, path::PathBuf, sync::OnceLock};

use onus_claims::{Checked, FULL_SUPPORT, Fact, KnowledgeBase};
use onus_json::Digest;
use onus_ledger::Masker;
use onus_rules::{Names, Policy};
use serde::{Deserialize, Serialize};

pub use self::{
    build::Build,
    files::{DomainFiles, MAX_DOMAIN_BYTES},
    loader::Loader,
    source_file::MAX_FILE_BYTES,
};
pub(crate) use self::{
    build::Knowledge,
    files::MAX_DOMAIN_FILES,
    identity::{Identity, Scope, Substrate},
    loader::{Built, Checkpoint},
    reader::LoadedReader,
    source_file::{SourceFile, masked_source},
};
use crate::{
    Expectation, ExpectationSummary, FileFault, KernelError, Progress, Submission,
    claims::{Basis, Question, find, resolve_names},
};

/// A domain in memory, ready to decide.
#[derive(Debug)]
pub struct Domain {
    pub(crate) basis: Basis,
    reader: Option<LoadedReader>,
    /// Its own sources, if it has any.
    knowledge: Option<(KnowledgeBase, Substrate)>,
    /// What the policy's names stand for in them. A policy can list thousands, so this is found once.
    names: OnceLock<Names>,
    /// What decides a request that brings its own sources.
    inline: Substrate,
    curriculum: Vec<Expectation>,
    build: Option<Build>,
    warnings: Vec<FileFault>,
}

/// How to load a domain again, for a replay. It is stored beside each package and never exported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) reader: Option<String>,
    /// A stored domain's id.
    pub(crate) domain: Option<u64>,
    pub(crate) deployment: Option<u64>,
}

impl Domain {
    /// The substrate identity of what decides claims against the domain's own sources.
    pub fn substrate_identity(&self) -> Digest {
        self.knowledge.as_ref().map_or(&self.inline, |(_, substrate)| substrate).digest
    }

    /// Its policy.
    pub fn policy(&self) -> &Policy {
        &self.basis.policy
    }

    /// Whether its decisions can take as long as an entailment model does.
    pub fn has_reader(&self) -> bool {
        self.reader.is_some()
    }

    /// What its sources say.
    pub fn knowledge(&self) -> Result<&KnowledgeBase, KernelError> {
        self.grounded().map(|(knowledge, _)| knowledge)
    }

    /// Its facts: all of them, or those about `entity` by any of its names.
    pub fn facts(&self, entity: Option<&str>) -> Result<Vec<Fact>, KernelError> {
        let knowledge = self.knowledge()?;
        let unknown = |name| KernelError::NotFound(format!("the domain knows no {name:?}"));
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
    pub fn test(&self, progress: &dyn Progress) -> Result<Option<ExpectationSummary>, KernelError> {
        let (knowledge, reader) = (self.knowledge()?, self.reader.as_ref().map(LoadedReader::as_reader));
        let texts: BTreeSet<_> = self.curriculum.iter().map(Expectation::claim).collect();
        let mut claims = Vec::new();
        progress.begin("testing", texts.len() as u64);
        for text in texts {
            claims
                .extend(self.policy().evaluate(find(text.into(), knowledge, reader)?, self.names()?).claims);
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
    pub fn weakest_support(&self, submission: &Submission, masker: &Masker) -> Result<u16, KernelError> {
        let (_, (Checked { claims, skipped }, _)) =
            self.find(&Question::new(submission, None, &self.basis, masker)?)?;
        let idle = skipped.iter().flatten().map(|_| FULL_SUPPORT);
        Ok(claims.iter().filter_map(|claim| claim.support).chain(idle).min().unwrap_or(0))
    }

    /// The claims engine's part of `question`, and the substrate that it was found on.
    pub(crate) fn find(&self, question: &Question) -> Result<(&Substrate, (Checked, Names)), KernelError> {
        let inline = question.ground_sources()?;
        let (knowledge, substrate, names) = match &inline {
            Some(knowledge) => (knowledge, &self.inline, resolve_names(self.policy(), knowledge).0),
            None => (self.knowledge()?, &self.grounded()?.1, self.names()?.clone()),
        };
        let reader = self.reader.as_ref().map(LoadedReader::as_reader);
        Ok((substrate, (find(question.answer(), knowledge, reader)?, names)))
    }

    fn names(&self) -> Result<&Names, KernelError> {
        let knowledge = self.knowledge()?;
        Ok(self.names.get_or_init(|| resolve_names(self.policy(), knowledge).0))
    }

    pub(crate) fn grounded(&self) -> Result<&(KnowledgeBase, Substrate), KernelError> {
        let cause = "there is nothing to check the text against: give a domain or sources";
        self.knowledge.as_ref().ok_or_else(|| KernelError::Refused(cause.to_owned()))
    }
}
