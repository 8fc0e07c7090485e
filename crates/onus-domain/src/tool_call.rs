//! A tool call as a model made it, and masking it.

use onus_json::{Digest, Fault, Node, chain_form};
use onus_masking::{Masker, PersonalData};
use onus_records::{ActorStanding, Gate, Principal, Seq, ToolQuestion, ToolVerdict};
use onus_rules::Totals;
use serde_json::{Value, json};

use crate::{Action, Basis, DomainError, MAX_TEXT_BYTES, submission::within};

/// What stands in a record for a name that cannot.
const UNNAMED: &str = "(no usable name)";

/// A call that a model wants made.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// JSON text as it came, where nothing stands for `{}`; or why the call is unusable.
    pub arguments: Result<String, String>,
    /// Who makes it.
    pub actor: Option<String>,
    /// How the caller stands to the actor.
    pub actor_standing: ActorStanding,
    /// Where it is stopped.
    pub gate: Gate,
    /// The verdict of the gateway call whose reply holds it.
    pub call: Option<Seq>,
}

/// What a review needs of a call's arguments, beyond its record.
#[derive(Debug, Default)]
pub struct InFull {
    /// The arguments with their addresses and account numbers, where the record masks any: nobody can judge a
    /// payment or a message without knowing where it goes.
    pub shown: Option<Value>,
    /// The arguments, if nothing is hidden even from a reviewer. A digest of any others could confirm a guessed secret.
    exact: Option<Value>,
}

impl Basis {
    /// Masks a call. One that cannot be read is no error: it is recorded as such, and so denied.
    pub fn tool_question(
        &self,
        call: &ToolCall,
        masker: &Masker,
    ) -> Result<(ToolQuestion, InFull), DomainError> {
        let mut action = Action { name: call.name.clone(), actor: call.actor.clone(), ..Action::default() };
        let read = call.arguments.clone().and_then(|text| {
            let mut read = || {
                action.facts_input = Some(arguments(&text)?);
                action.masked(masker, self.policy())
            };
            read().map_err(|error| format!("its arguments are unusable: {error}"))
        });
        let (proposal, unreadable, in_full) = match read {
            Ok(proposal) => {
                let in_full = InFull::of(action.facts_input, proposal.facts_input.as_deref(), masker)?;
                (proposal, None, in_full)
            }
            Err(cause) => {
                action.facts_input = None;
                let unnamed =
                    |_| Action { name: UNNAMED.to_owned(), ..action.clone() }.masked(masker, self.policy());
                let proposal = action.masked(masker, self.policy()).or_else(unnamed)?;
                let cause: String = masker.text(&cause).chars().take(500).collect();
                (proposal, Some(masker.text(&cause)), InFull::default())
            }
        };
        let question = ToolQuestion {
            proposal,
            actor_standing: call.actor.as_ref().map(|_| call.actor_standing),
            unreadable,
            totals: Totals::new(),
            call: call.call,
            subject: self.subject.clone(),
        };
        let is_named_exactly = *question.proposal.action == call.name
            && question.proposal.actor.as_deref() == call.actor.as_ref();
        Ok((question, InFull { exact: in_full.exact.filter(|_| is_named_exactly), ..in_full }))
    }
}

fn arguments(text: &str) -> Result<Value, DomainError> {
    within("the text", text.len(), MAX_TEXT_BYTES)?;
    let value =
        if text.trim().is_empty() { json!({}) } else { onus_json::parse(text).map_err(Fault::from)? };
    Node::root(&value).members().map(drop)?;
    Ok(onus_json::to_value(&value)?)
}

impl InFull {
    fn of(given: Option<Value>, recorded: Option<&Value>, masker: &Masker) -> Result<Self, Fault> {
        let Some(differing) = given.as_ref().filter(|given| Some(*given) != recorded) else {
            return Ok(Self { shown: None, exact: given });
        };
        let shown = masker.keeping(&[PersonalData::Email, PersonalData::Iban]).json(differing)?.into_inner();
        Ok(Self {
            exact: given.filter(|given| *given == shown),
            shown: Some(shown).filter(|it| Some(it) != recorded),
        })
    }

    /// The same for two calls only if one caller makes them of one tool, with the same arguments, under one policy.
    pub fn fingerprint(&self, caller: Principal, verdict: &ToolVerdict) -> Option<Digest> {
        let ToolQuestion { proposal, subject, .. } = &verdict.request;
        let place = (caller, verdict.gate, verdict.read.policy, &subject.domain_name);
        chain_form(&(place, &proposal.action, &proposal.actor, self.exact.as_ref()?)).ok().map(Digest::of)
    }
}
