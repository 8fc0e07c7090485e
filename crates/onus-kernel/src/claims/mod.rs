//! `evidence.evaluate` and `decision.decide`: from a text to a recorded decision and its package.

mod comparison;
mod expectations;
mod judgement;
mod package;
mod relay;
mod submission;
mod trial;

use std::sync::Arc;

use onus_claims::Checked;
use onus_json::{Members, Node};
use onus_ledger::{Addresses, Input, Principal, StoredPackage};
use onus_rules::{Decision, Disposition, Names, Policy};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) use self::{
    comparison::Original,
    judgement::{Grounds, Judgement, find, resolve_names},
    package::PackageReference,
    submission::{DeploymentSubject, Question, Subject},
};
pub use self::{
    comparison::{Difference, ReplayComparison},
    expectations::{Expectation, ExpectationSummary, Mismatch},
    judgement::{Adjudication, Evaluation, PolicySummary},
    package::{Package, PackageId},
    relay::{Relay, Standalone},
    submission::{
        Action, ActorStanding, Ask, InlineSource, MAX_QUESTION_BYTES, MAX_SOURCE_BYTES, MAX_TEXT_BYTES,
        Submission,
    },
};
use crate::{
    Domain, Kernel, KernelError, Prepared, Progress, deserialize,
    domain::{Origin, Substrate},
    recorded::Draft,
    verdict::{InputKind, loaded, verdict_entry},
};

/// Whether an action may go ahead, and the package that holds its evidence.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Decided {
    /// The decision and its reasons.
    #[serde(flatten)]
    pub result: Decision,
    /// The evidence package of the text's claims.
    #[schema(value_type = String)]
    pub package_id: PackageId,
    /// Through a deployment: whether it stated another identity than its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub substrate_identity_mismatch: Option<bool>,
}

/// The answer to an [`Ask`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adjudicated {
    /// The evidence package.
    pub package: Package,
    /// Where an action was proposed.
    pub decided: Option<Decided>,
}

/// What a domain and a deployment both decide under, whatever finds their claims.
#[derive(Debug)]
pub(crate) struct Basis {
    pub(crate) subject: Subject,
    pub(crate) origin: Origin,
    pub(crate) policy: Policy,
    pub(crate) policy_input: Arc<Input>,
    /// The personal data of its sources, by which a claim's is numbered.
    pub(crate) addresses: Addresses,
}

impl Kernel {
    /// Checks the claims of a text against `domain`, or against the sources that come with it.
    pub fn evaluate(
        &self,
        caller: Principal,
        domain: &Domain,
        submission: &Submission,
    ) -> Result<Prepared<'_, Package>, KernelError> {
        let Prepared { ledger, draft } = self.adjudicate(caller, domain, Ask::Evaluate(submission))?;
        let (entry, decision) = (draft.entry, draft.decision.package);
        Ok(Prepared { ledger, draft: Draft { entry, decision, package: |package| Some(package) } })
    }

    /// Evaluates, decides or replays on `domain`.
    pub fn adjudicate(
        &self,
        caller: Principal,
        domain: &Domain,
        ask: Ask<'_>,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let question = self.question(ask, &domain.basis)?;
        let (substrate, found) = domain.find(&question)?;
        self.sign(caller, &domain.basis, substrate, &question, found)
    }

    /// The evidence package `id`, as it was issued.
    pub fn package(&self, id: PackageId) -> Result<StoredPackage, KernelError> {
        self.ledger.snapshot()?.package(&id.to_string())?.ok_or_else(|| id.not_found())
    }

    /// The domain that the package `id` was issued for, as it is now. For a deployment's package that
    /// is the frozen package, in this process.
    pub fn domain_of(&self, id: PackageId, progress: &dyn Progress) -> Result<Arc<Domain>, KernelError> {
        match self.origin_of(id)? {
            Origin { domain: Some(id), .. } => self.hosted(&id.to_string()),
            Origin { folder, reader, .. } => {
                self.domain(folder.as_deref(), reader.as_deref(), progress).map(Arc::new)
            }
        }
    }

    /// The name of the domain that the package `id` was issued for, if it was for one.
    pub fn domain_named_in(&self, id: PackageId) -> Result<Option<String>, KernelError> {
        let package = parsed(&self.package(id)?.text)?;
        Ok(package.pointer("/subject/domain_name").and_then(Value::as_str).map(str::to_owned))
    }

    /// The id of the deployment that the package `id` came through, if it did.
    pub fn deployment_of(&self, id: PackageId) -> Result<Option<u64>, KernelError> {
        Ok(self.origin_of(id)?.deployment)
    }

    fn origin_of(&self, id: PackageId) -> Result<Origin, KernelError> {
        Ok(deserialize(&Node::root(&parsed(&self.package(id)?.origin)?))?)
    }

    fn question(&self, ask: Ask<'_>, basis: &Basis) -> Result<Question, KernelError> {
        let masker = &self.settings.masker;
        match ask {
            Ask::Evaluate(submission) => Question::new(submission, None, basis, masker),
            Ask::Decide(submission, action) => Question::new(submission, Some(action), basis, masker),
            Ask::Replay(id) => {
                let original = parsed(&self.package(id)?.text)?;
                let original = Node::root(&original);
                let question = Question::new(
                    &Submission::of_package(&original.required("request")?)?,
                    None,
                    basis,
                    masker,
                )?;
                Ok(Question { replay_of: Some(Original::of_package(&original)?), ..question })
            }
        }
    }

    /// Applies the policy to what was found, and prepares the package and the record.
    fn sign(
        &self,
        caller: Principal,
        basis: &Basis,
        substrate: &Substrate,
        question: &Question,
        (findings, names): (Checked, Names),
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let judgement = Judgement::new(question, Grounds::of(&basis.policy, substrate), findings, names);
        let key = self.ledger.drafting_key()?;
        let (reference, text) = package::issue(judgement.package_contents(), &key, self.ledger.now())?;
        let verdict = judgement.verdict()?.and("package", reference);
        let inputs = vec![Arc::clone(&basis.policy_input), Arc::clone(&substrate.input)];
        let origin =
            serde_json::to_string(&basis.origin).map_err(|error| KernelError::Refused(error.to_string()))?;
        let stored = StoredPackage { id: reference.id.to_string(), text: text.clone(), origin };
        let entry = verdict_entry(verdict, caller, inputs)?.with_package(stored);

        let (Judgement { result, evaluation, decision, .. }, package_id) = (judgement, reference.id);
        let substrate_identity_mismatch = result.substrate_identity_mismatch;
        let decided = decision.map(|result| Decided { result, package_id, substrate_identity_mismatch });
        let package = Package { id: package_id, result, evaluation, text, key: key.id().clone() };
        let decision = Adjudicated { package, decided };
        Ok(Prepared {
            ledger: &self.ledger,
            draft: Draft { entry, decision, package: |it| Some(&mut it.package) },
        })
    }
}

impl Adjudicated {
    /// The action's decision where there is one, and else the claims'.
    pub fn decision(&self) -> Disposition {
        self.decided.as_ref().map_or(self.package.result.decision, |decided| decided.result.decision)
    }
}

impl Basis {
    pub(crate) fn new(origin: Origin, policy: Policy) -> Result<Self, KernelError> {
        let policy_input = Arc::new(loaded(InputKind::Policy, policy.hash(), policy.document())?);
        Ok(Self {
            subject: Subject::default(),
            origin,
            policy,
            policy_input,
            addresses: Addresses::default(),
        })
    }
}

fn parsed(stored: &str) -> Result<Value, KernelError> {
    onus_json::parse(stored)
        .map_err(|error| KernelError::Refused(format!("the stored package is damaged: {error}")))
}
