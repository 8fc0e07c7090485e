//! The answer guard: a completion's claims, evaluated before it is released.

use std::sync::Arc;

use onus_domain::{Domain, Submission};
use onus_ledger::Standing;
use onus_records::{Guard, GuardResult, Principal};

use crate::{Adjudicated, Ask, Kernel, KernelError, Prepared};

/// In bytes. A turn often has whole documents before its question, and those are a prompt, which is not recorded.
const LONGEST_QUESTION: usize = 500;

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
        let question = turn.map(|turn| end_of(&self.masker.text(&turn)).to_owned());
        let ask = Ask::Evaluate(Submission { text, question, ..Submission::default() });
        let keeper = self.recorder.principal("onus:gateway", "guard")?;
        let evaluate_for = |owner| -> Vec<_> {
            let evaluations = guards.iter().map(|Guarding { guard, domain, is_callers }| {
                let owner = if guard.is_enforced() && *is_callers { owner } else { keeper };
                (
                    guard,
                    domain
                        .as_ref()
                        .and_then(|domain| self.adjudicate(owner, domain, &ask).inspect_err(&failed).ok()),
                )
            });
            evaluations.collect()
        };
        let withholds = |(guard, evaluation): &(&Guard, Option<Prepared<'_, Adjudicated>>)| {
            guard.withholds(evaluation.as_ref().map(|it| it.draft.decision.decision()))
        };
        let mut evaluations = evaluate_for(caller);
        if evaluations.iter().any(withholds) {
            evaluations = evaluate_for(keeper);
        }
        let commit = |(guard, evaluation): (&Guard, Option<Prepared<'_, Adjudicated>>)| {
            let Some(mut evaluation) = evaluation else { return Ok(GuardResult::unchecked(guard.clone())) };
            let standing = if guard.is_enforced() { Standing::Enforcing } else { Standing::Shadow };
            evaluation.draft.entry = evaluation.draft.entry.standing(standing);
            // A shadow guard stops nothing, so it calls on no reviewer.
            evaluation.draft.sequel.take_if(|_| !guard.is_enforced());
            let answer = evaluation.commit()?;
            Ok(GuardResult {
                guard: guard.clone(),
                decision: Some(answer.decision()),
                package_id: Some(answer.package.id),
                record: Some(answer.record().seq()),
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
