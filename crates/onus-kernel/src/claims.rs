//! `evidence.evaluate` and `decision.decide`: from a text to a recorded decision and its package.

use std::{fmt, sync::Arc};

use onus_claims::Checked;
use onus_domain::{Action, Basis, Domain, Origin, Submission};
use onus_json::{Fault, Members};
use onus_ledger::{Entry, LedgerError, Recording, StoredPackage, random};
use onus_records::{
    Attribution, Caller, Contents, Judgement, Matter, Original, PackageId, Principal, Question, ReviewId,
    Stake, Substrate,
};
use onus_rules::{Decision, Disposition, Names, Policy};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Kernel, KernelError, Package, Prepared, Recorded,
    case::Prospect,
    package::sign,
    recorded::{Draft, Sequel},
    totals::Stakes,
};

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
    /// The review that a REVIEW opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewId>,
}

/// The answer to an [`Ask`].
#[derive(Clone, Debug)]
pub struct Adjudicated {
    /// The evidence package.
    pub package: Package,
    /// Where an action was proposed.
    pub decided: Option<Decided>,
    /// The review that it opened, whether of an action or of an answer.
    pub review: Option<ReviewId>,
}

/// What the claims engine found. Like a [`Prepared`] decision, it cannot be read or printed.
pub struct Examined<'d> {
    basis: &'d Basis,
    substrate: &'d Substrate,
    question: Question,
    findings: Checked,
    names: Names,
}

impl fmt::Debug for Examined<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Examined")
    }
}

impl Kernel {
    /// Evaluates, decides or replays on `domain`.
    pub fn adjudicate(
        &self,
        caller: impl Into<Caller>,
        domain: &Domain,
        ask: &Ask,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        self.judge(caller.into(), self.examine(domain, ask)?)
    }

    /// The first half of that, for a server that does each half for many requests in turn.
    pub fn examine<'d>(&self, domain: &'d Domain, ask: &Ask) -> Result<Examined<'d>, KernelError> {
        let question = self.mask(ask, &domain.basis)?;
        let (substrate, findings, names) = domain.find(&question)?;
        Ok(Examined { basis: &domain.basis, substrate, question, findings, names })
    }

    /// The second half.
    pub fn judge(
        &self,
        caller: Caller,
        examined: Examined<'_>,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let Examined { basis, substrate, question, findings, names } = examined;
        Ok(self.prepare(caller, basis, substrate, &question, findings, names)?)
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
        caller: Caller,
        basis: &Basis,
        substrate: &Substrate,
        question: &Question,
        findings: Checked,
        names: Names,
    ) -> Result<Prepared<'_, Adjudicated>, LedgerError> {
        let policy = basis.shared_policy();
        let stakes = Stakes(Stake::all(&policy, question.proposal.as_ref(), &question.subject));
        let again = (!stakes.is_empty())
            .then(|| (question.clone(), substrate.clone(), findings.clone(), names.clone()));
        let judgement = Judgement::new(question, basis.policy(), substrate, findings, names);
        let (key, issued_at) = (self.recorder.drafting_key()?, self.recorder.now());
        let id = PackageId::new(issued_at, random()?);
        let (reference, text) = sign(judgement.package(), id, issued_at, &key)?;

        let by = Attribution { package: Some(reference), ..Attribution::to(caller) };
        let inputs = vec![basis.policy_input(), Arc::clone(&substrate.input)];
        let origin = serde_json::to_string(&basis.origin).map_err(Fault::new)?;
        let stored = StoredPackage { id: id.to_string(), text: text.clone(), origin };
        let entry = move |judgement: &Judgement<'_>| {
            Entry::verdict(&judgement.verdict()?.and_all(by), inputs)?.with_package(stored)
        };
        let again = again.map(|grounds| (grounds, entry.clone()));
        let entry = entry(&judgement)?;

        let Judgement { result, evaluation, decision, .. } = judgement;
        let substrate_identity_mismatch = result.substrate_identity_mismatch;
        let decided = decision.map(|result| Decided {
            result,
            package_id: id,
            substrate_identity_mismatch,
            review: None,
        });
        let prospect = prospect(caller.principal, &policy, question, result.claims.len());
        let package = Package { id, result, evaluation, text, key: key.id().clone(), issued_at };
        let sequel: Sequel<Adjudicated> = Box::new(move |mut draft, books| {
            // The package holds the claims alone, so no total changes it.
            if let Some(((mut question, substrate, findings, names), entry)) = again {
                question.totals = stakes.totals(books)?;
                let judgement = Judgement::new(&question, &policy, &substrate, findings, names);
                draft.entry = entry(&judgement)?;
                draft
                    .decision
                    .decided
                    .iter_mut()
                    .zip(judgement.decision)
                    .for_each(|(it, now)| it.result = now);
            }
            follow(draft.append(books)?, stakes, prospect, books)
        });
        let decision = Adjudicated { package, decided, review: None };
        let draft = Draft { entry, decision, package: |it| Some(&mut it.package), sequel: Some(sequel) };
        Ok(Prepared { recorder: &self.recorder, draft })
    }
}

/// A replay of a package asks nothing new, and so opens no review.
fn prospect(caller: Principal, policy: &Policy, question: &Question, claims: usize) -> Option<Prospect> {
    let of_answer = policy.terms_for_answers().filter(|_| question.replay_of.is_none());
    let terms = question.proposal.as_ref().map(|it| policy.terms_for(&it.action)).or(of_answer)?.clone();
    Some(Prospect {
        matter: Matter::of_claims(caller, question, claims),
        terms,
        arguments: None,
        fingerprint: None,
    })
}

/// Counts a verdict that is ALLOW, and opens the review of one that is REVIEW.
fn follow(
    mut recorded: Recorded<Adjudicated>,
    stakes: Stakes,
    prospect: Option<Prospect>,
    books: &mut Recording<'_, '_, '_>,
) -> Result<Recorded<Adjudicated>, LedgerError> {
    let (verdict, answer) = (recorded.record().link(), &mut recorded.decision);
    if answer.decision() == Disposition::Allow {
        stakes.count(books, verdict.seq)?;
    } else if let Some(prospect) = prospect.filter(|_| answer.decision() == Disposition::Review) {
        let of_answer = || "the answer has a claim that needs review, or has no claim".to_owned();
        let why = answer.decided.as_ref().map_or_else(of_answer, |it| it.result.explanation());
        answer.review = Some(prospect.open(books, verdict, why, stakes)?.id);
        answer.decided.iter_mut().for_each(|decided| decided.review.clone_from(&answer.review));
    }
    Ok(recorded)
}

impl Adjudicated {
    /// The action's decision where there is one, and else the claims'.
    pub fn decision(&self) -> Disposition {
        self.decided.as_ref().map_or(self.package.result.decision, |decided| decided.result.decision)
    }
}
