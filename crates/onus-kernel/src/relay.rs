//! Signing what a deployment answers.

use onus_claims::Checked;
use onus_domain::{Basis, Stated};
use onus_json::{Fault, Members, Node, deserialize};
use onus_records::{Caller, Findings, Gist, Question, Substrate};
use onus_rules::{Disposition, Names};
use serde_json::json;

use crate::{Adjudicated, Ask, Kernel, KernelError, Prepared};

/// A masked request on its way to a deployment.
#[derive(Debug)]
pub struct Relay(Question);

impl Relay {
    /// The standalone engine's route for this request.
    pub fn path(&self) -> &'static str {
        if self.0.proposal.is_some() { "/decide" } else { "/verify" }
    }

    /// The JSON to post there.
    pub fn body(&self) -> String {
        let body = match &self.0.proposal {
            Some(proposal) => json!(proposal.and("text", &self.0.text)),
            None => json!({"candidate_text": self.0.text}),
        };
        json!(body.and_some("question", self.0.question.as_ref())).to_string()
    }
}

impl Kernel {
    /// Masks `ask` for a deployment that decides on `basis`.
    pub fn relay(&self, basis: &Basis, ask: &Ask) -> Result<Relay, KernelError> {
        let question = self.mask(ask, basis)?;
        if question.sources.is_some() {
            return Err(KernelError::SourcesForDeployment);
        }
        Ok(Relay(question))
    }

    /// Signs what it said in `reply`.
    ///
    /// Only its findings are taken, and only if it states the identity that it was deployed with. The
    /// frozen policy is applied to them here, as an audit will apply it.
    pub fn conclude(
        &self,
        caller: Caller,
        (basis, substrate): (&Basis, &Substrate),
        Relay(mut question): Relay,
        reply: &str,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let reply = onus_json::parse(reply).map_err(|error| KernelError::UnusableAnswer(error.into()))?;
        let reply = Node::root(&reply);
        question.stated_identity = reply.optional("substrate_identity").and_then(|it| deserialize(&it).ok());
        let is_ours = question.stated_identity == Some(substrate.digest);
        let stated = is_ours.then(|| read_reply(&reply)).transpose().map_err(KernelError::UnusableAnswer)?;
        let (decision, found) = stated.unzip();
        let (findings, names) = found.unwrap_or_default();
        let prepared = self.prepare(caller, basis, substrate, &question, findings, names)?;
        match decision.filter(|&stated| stated != prepared.draft.decision.decision()) {
            Some(stated) => Err(KernelError::UnusableAnswer(Fault::new(format!(
                "its findings do not give its decision, {stated}"
            )))),
            None => Ok(prepared),
        }
    }
}

fn read_reply(reply: &Node<'_>) -> Result<(Disposition, (Checked, Names)), Fault> {
    let (Gist { decision, .. }, Stated { rule_names, .. }) = (deserialize(reply)?, deserialize(reply)?);
    Ok((decision, (deserialize::<Findings>(reply)?.into(), rule_names)))
}
