//! The answer guard: a completion's claims, evaluated before it is released.

use std::sync::Arc;

use onus_ledger::{Principal, Seq, Standing};
use onus_rules::Disposition;
use serde::{Deserialize, Serialize};

use crate::{Domain, Kernel, KernelError, Package, PackageId, Prepared, Submission};

/// In bytes. A turn often has whole documents before its question, and those are a prompt, which is not recorded.
const LONGEST_QUESTION: usize = 500;

/// A domain that completions are checked against.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// The stored domain's name or id.
    pub domain: String,
    /// Whether its decision is acted on.
    #[serde(default)]
    pub mode: GuardMode,
}

/// Whether a guard's decision is acted on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuardMode {
    /// Only a completion that is ALLOW is delivered.
    #[default]
    Enforce,
    /// It is only recorded.
    Shadow,
}

/// What one guard made of a completion. All but the guard is null if it could not be checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GuardResult {
    /// Whose result it is.
    pub guard: Guard,
    /// The most severe disposition of any claim.
    pub decision: Option<Disposition>,
    /// The evidence package.
    pub package_id: Option<PackageId>,
    /// The evaluation's record.
    pub record: Option<Seq>,
}

/// A guard at work on one caller's completion.
#[derive(Debug)]
pub struct Guarding {
    /// Which one.
    pub guard: Guard,
    /// Its domain, unless that could not be loaded.
    pub domain: Option<Arc<Domain>>,
    /// Whether the caller may read the domain's sentences, which a package cites.
    pub is_callers: bool,
}

impl Guard {
    /// Whether a completion must wait for it.
    pub fn is_enforced(&self) -> bool {
        self.mode == GuardMode::Enforce
    }

    fn withholds(&self, decision: Option<Disposition>) -> bool {
        self.is_enforced() && decision != Some(Disposition::Allow)
    }
}

impl GuardResult {
    /// The result of a guard that had no chance to check.
    pub fn unchecked(guard: Guard) -> Self {
        Self { guard, decision: None, package_id: None, record: None }
    }

    /// Whether the caller may not see the completion.
    pub fn withholds(&self) -> bool {
        self.guard.withholds(self.decision)
    }
}

impl Kernel {
    /// Evaluates `text` for each guard on its domain, and waits until that is durable.
    ///
    /// The end of the user's last `turn` is the question. A package holds it and the text, and a caller can read
    /// its own packages. So those of a completion that is withheld, those of a shadow guard and those of a domain
    /// that is not the caller's belong to the guard. `failed` is told why a guard could not check.
    pub fn guard_answer(
        &self,
        caller: Principal,
        guards: &[Guarding],
        text: String,
        turn: Option<String>,
        failed: impl Fn(&KernelError),
    ) -> Result<Vec<GuardResult>, KernelError> {
        let question = turn.map(|turn| end_of(&self.settings.masker.text(&turn)).to_owned());
        let submission = Submission { question, ..Submission::new(text) };
        let keeper = self.ledger.principal("onus:gateway", "guard")?;
        let evaluate_for = |owner| -> Vec<_> {
            let evaluations = guards.iter().map(|Guarding { guard, domain, is_callers }| {
                let owner = if guard.is_enforced() && *is_callers { owner } else { keeper };
                (
                    guard,
                    domain.as_ref().and_then(|domain| {
                        self.evaluate(owner, domain, &submission).inspect_err(&failed).ok()
                    }),
                )
            });
            evaluations.collect()
        };
        let withholds = |(guard, evaluation): &(&Guard, Option<Prepared<'_, Package>>)| {
            guard.withholds(evaluation.as_ref().map(|it| it.draft.decision.result.decision))
        };
        let mut evaluations = evaluate_for(caller);
        if evaluations.iter().any(withholds) {
            evaluations = evaluate_for(keeper);
        }
        let commit = |(guard, evaluation): (&Guard, Option<Prepared<'_, Package>>)| {
            let Some(mut evaluation) = evaluation else { return Ok(GuardResult::unchecked(guard.clone())) };
            let standing = if guard.is_enforced() { Standing::Enforcing } else { Standing::Shadow };
            evaluation.draft.entry = evaluation.draft.entry.standing(standing);
            let package = evaluation.commit()?;
            Ok(GuardResult {
                guard: guard.clone(),
                decision: Some(package.result.decision),
                package_id: Some(package.id),
                record: Some(package.record().seq()),
            })
        };
        evaluations.into_iter().map(commit).collect()
    }
}

/// The last paragraph of a turn, from the first word at which it is short enough.
fn end_of(turn: &str) -> &str {
    let paragraph = turn.trim().rsplit("\n\n").next().unwrap_or_default();
    let mut starts = std::iter::once(0).chain(paragraph.match_indices(char::is_whitespace).map(|(at, _)| at));
    let start = starts.find(|start| paragraph.len() - start <= LONGEST_QUESTION);
    start.and_then(|start| paragraph.get(start..)).unwrap_or_default().trim_start()
}
