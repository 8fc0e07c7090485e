//! Both ends of a call to a deployment: the standalone engine that answers, and the instance that signs.

use std::path::Path;

use onus_claims::Checked;
use onus_json::{Digest, Fault, Members, Node};
use onus_ledger::{Masker, Principal};
use onus_rules::{Disposition, Names};
use serde_json::{Value, json};

use super::{Action, Adjudicated, Ask, Grounds, Judgement, Question, Submission};
use crate::{Deployed, Domain, Kernel, KernelError, Prepared, deserialize, domain::frozen, members::with};

/// A frozen package that answers on its own. It signs and records nothing.
#[derive(Debug)]
pub struct Standalone {
    domain: Domain,
    masker: Masker,
}

/// A masked request on its way to a deployment.
#[derive(Debug)]
pub struct Relay(Question);

impl Standalone {
    /// Loads the frozen package in `folder`, refusing one in which anything has changed.
    pub fn open(folder: &Path) -> Result<Self, KernelError> {
        // What personal data to keep is for the instance that signs to say, and it has masked the rest.
        let masker = Masker::secrets_only();
        Ok(Self { domain: frozen::load(folder, Default::default(), &masker)?, masker })
    }

    /// The package, loaded.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// `{substrate_identity, identity}`.
    pub fn identity(&self) -> Result<Value, KernelError> {
        let (_, substrate) = self.domain.grounded()?;
        Ok(json!({"substrate_identity": substrate.digest, "identity": substrate.record}))
    }

    /// The `result` that an instance would record, with the identity that gave it.
    pub fn answer(&self, submission: &Submission, action: Option<&Action>) -> Result<Value, KernelError> {
        let question = Question::new(submission, action, &self.domain.basis, &self.masker)?;
        let (substrate, (findings, names)) = self.domain.find(&question)?;
        let stated = [("substrate_identity", json!(substrate.digest)), ("rule_names", json!(names))];
        let judgement =
            Judgement::new(&question, Grounds::of(self.domain.policy(), substrate), findings, names);
        Ok(with(json!(judgement.outcome()), stated))
    }
}

impl Relay {
    /// The standalone engine's route for this request.
    pub fn path(&self) -> &'static str {
        if self.0.proposal.is_some() { "/decide" } else { "/verify" }
    }

    /// The JSON to post there.
    pub fn body(&self) -> String {
        let body = match &self.0.proposal {
            Some(proposal) => with(json!(proposal), [("text", json!(self.0.text))]),
            None => json!({"candidate_text": self.0.text}),
        };
        json!(body.and_some("question", self.0.question.as_ref())).to_string()
    }
}

impl Kernel {
    /// Masks `ask` for `deployed`.
    pub fn relay(&self, deployed: &Deployed, ask: Ask<'_>) -> Result<Relay, KernelError> {
        let question = self.question(ask, &deployed.basis)?;
        if question.sources.is_some() {
            return Err(KernelError::Refused(
                "a deployment decides on its own sources, and takes no others".to_owned(),
            ));
        }
        Ok(Relay(question))
    }

    /// Signs what `deployed` said in `reply`.
    ///
    /// Only its findings are taken, and only if it states the identity that it was deployed with. The
    /// frozen policy is applied to them here, as an audit will apply it.
    pub fn conclude(
        &self,
        caller: Principal,
        deployed: &Deployed,
        Relay(mut question): Relay,
        reply: &str,
    ) -> Result<Prepared<'_, Adjudicated>, KernelError> {
        let unusable =
            |cause: String| KernelError::Deployment(format!("the deployment's answer is unusable: {cause}"));
        let reply = onus_json::parse(reply).map_err(|error| unusable(error.to_string()))?;
        let reply = Node::root(&reply);
        question.stated_identity =
            reply.optional("substrate_identity").and_then(|it| deserialize::<Digest>(&it).ok());
        let is_ours = question.stated_identity == Some(deployed.substrate.digest);
        let stated =
            is_ours.then(|| read_reply(&reply)).transpose().map_err(|fault| unusable(fault.to_string()))?;
        let (decision, found) = stated.unzip();

        let prepared =
            self.sign(caller, &deployed.basis, &deployed.substrate, &question, found.unwrap_or_default())?;
        match decision.filter(|&stated| stated != prepared.draft.decision.decision()) {
            Some(stated) => Err(unusable(format!("its findings do not give its decision, {stated}"))),
            None => Ok(prepared),
        }
    }
}

fn read_reply(reply: &Node<'_>) -> Result<(Disposition, (Checked, Names)), Fault> {
    let found = (
        deserialize(reply.optional("evidence").as_ref().unwrap_or(reply))?,
        deserialize(&reply.required("rule_names")?)?,
    );
    Ok((deserialize(&reply.required("decision")?)?, found))
}
