//! Trying a draft of a domain's policy.

use std::path::Path;

use serde_json::{Value, json};

use super::{Ask, Grounds, Judgement, resolve_names};
use crate::{Document, Kernel, KernelError, Trial};

impl Kernel {
    /// Checks `draft` as the policy of a stored domain, and gives the `result` that a verdict on `ask`
    /// would have under it. Nothing is recorded.
    pub fn try_policy(
        &self,
        reference: &str,
        draft: String,
        ask: Option<Ask<'_>>,
    ) -> Result<Trial<Value>, KernelError> {
        self.hosted_domain(reference)?;
        let masker = &self.settings.masker;
        let read = Document::json(Path::new("policy"), draft).and_then(|it| Ok((it.policy(masker)?, it)));
        let (policy, document) = match read {
            Ok(read) => read,
            Err(fault) => return Ok(Trial::refused(fault, masker)),
        };
        // A domain that is not built can still have its draft checked.
        let domain = self.hosted(reference);
        let unknown = domain.iter().flat_map(|it| it.knowledge()).flat_map(|it| resolve_names(&policy, it).1);
        let warnings =
            policy.warnings().iter().cloned().chain(unknown).map(|it| document.locate(&it)).collect();
        let result = ask.map(|ask| {
            let domain = domain?;
            let question = self.question(ask, &domain.basis)?;
            let (substrate, (findings, _)) = domain.find(&question)?;
            let (names, _) = resolve_names(&policy, domain.knowledge()?);
            Ok::<_, KernelError>(json!(
                Judgement::new(&question, Grounds::of(&policy, substrate), findings, names).outcome()
            ))
        });
        Ok(Trial::admitted(warnings, result.transpose()?))
    }
}
