//! `evidence.evaluate` and `decision.decide`: from a text to a recorded decision and its package.

use std::sync::Arc;

use onus_claims::Checked;
use onus_domain::{Action, Basis, Domain, Origin, Submission};
use onus_json::{Fault, Members};
use onus_ledger::{Entry, LedgerError, StoredPackage, random};
use onus_records::{Attribution, Contents, Judgement, Original, PackageId, Principal, Question, Substrate};
use onus_rules::{Decision, Disposition, Names};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Kernel, KernelError, Package, Prepared, package::sign, recorded::Draft};

/// What is asked of a domain or a deployment.
#[derive(Clone, Debug)]
pub enum Ask {
    /// Whether the sources support a text's claims.
    Evaluate(Submission),
    /// Whether an action may go ahead on the evidence of a text.
    Decide(Submission, Action),
    /// An earlier package's text, evaluated again and compared with it.
    Replay(PackageId),
}

/// Whether an action may go ahead, and the package that holds its evidence.
#[derive(Clone, Debug, Serialize, ToSchema)]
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
pub struct Adjudicated {
    /// The evidence package.
    pub package: Package,
    /// Where an action was proposed.
    pub decided: Option<Decided>,
}

impl Kernel {
    /// Evaluates, decides or replays on `domain`.
    pub fn adjudicate(
        &self,
        caller: Principal,
        domain: &Domain,
        ask: &Ask,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let question = self.mask(ask, &domain.basis)?;
        let (substrate, findings, names) = domain.find(&question)?;
        Ok(self.prepare(caller, &domain.basis, substrate, &question, findings, names)?)
    }

    /// The evidence package `id`, as it was issued.
    pub fn package(&self, id: PackageId) -> Result<StoredPackage, KernelError> {
        self.recorder.snapshot()?.package(&id.to_string())?.ok_or(KernelError::NoPackage(id))
    }

    /// What it says.
    pub fn contents_of(&self, id: PackageId) -> Result<Contents<'static>, KernelError> {
        serde_json::from_str(&self.package(id)?.text).map_err(KernelError::DamagedPackage)
    }

    /// Where its domain was.
    pub fn origin_of(&self, id: PackageId) -> Result<Origin, KernelError> {
        serde_json::from_str(&self.package(id)?.origin).map_err(KernelError::DamagedPackage)
    }

    pub(crate) fn mask(&self, ask: &Ask, basis: &Basis) -> Result<Question, KernelError> {
        Ok(match ask {
            Ask::Evaluate(submission) => basis.question(submission, None, &self.masker)?,
            Ask::Decide(submission, action) => basis.question(submission, Some(action), &self.masker)?,
            Ask::Replay(id) => {
                let Contents { request, result, .. } = self.contents_of(*id)?;
                let question = basis.question(&Submission::of_package(request), None, &self.masker)?;
                Question { replay_of: Some(Original::new(*id, &result)), ..question }
            }
        })
    }

    /// Applies the policy to what was found, signs the package, and drafts the record.
    pub(crate) fn prepare(
        &self,
        caller: Principal,
        basis: &Basis,
        substrate: &Substrate,
        question: &Question,
        findings: Checked,
        names: Names,
    ) -> Result<Prepared<'_, Adjudicated>, LedgerError> {
        let judgement = Judgement::new(question, basis.policy(), substrate, findings, names);
        let (key, issued_at) = (self.recorder.drafting_key()?, self.recorder.now());
        let id = PackageId::new(issued_at, random()?);
        let (reference, text) = sign(judgement.package(), id, issued_at, &key)?;

        let by = Attribution { caller: Some(caller), package: Some(reference) };
        let inputs = vec![basis.policy_input(), Arc::clone(&substrate.input)];
        let origin = serde_json::to_string(&basis.origin).map_err(Fault::new)?;
        let stored = StoredPackage { id: id.to_string(), text: text.clone(), origin };
        let entry = Entry::verdict(&judgement.verdict()?.and_all(by), inputs)?.with_package(stored);

        let Judgement { result, evaluation, decision, .. } = judgement;
        let substrate_identity_mismatch = result.substrate_identity_mismatch;
        let decided = decision.map(|result| Decided { result, package_id: id, substrate_identity_mismatch });
        let package = Package { id, result, evaluation, text, key: key.id().clone(), issued_at };
        let draft =
            Draft { entry, decision: Adjudicated { package, decided }, package: |it| Some(&mut it.package) };
        Ok(Prepared { recorder: &self.recorder, draft })
    }
}

impl Adjudicated {
    /// The action's decision where there is one, and else the claims'.
    pub fn decision(&self) -> Disposition {
        self.decided.as_ref().map_or(self.package.result.decision, |decided| decided.result.decision)
    }
}
