//! The bodies of requests for a decision. An unknown member is refused: a misspelt one would be ignored.

use onus_domain::{Action, InlineSource, Submission};
use onus_json::{Fault, Node};
use onus_records::Expectation;
use onus_routing::{PolicyChoice, RouteRequest};
use onus_sigma::Requirements;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DecideRequest {
    /// The text whose claims are the evidence.
    #[schema(example = "Treasury funds HHS.")]
    text: String,
    /// What the text replies to. It gives meaning to "yes" and to a bare value, and is no evidence.
    question: Option<String>,
    /// The action's name in the domain's policy.
    #[schema(example = "release_payment", min_length = 1)]
    action: String,
    /// Who takes the action. It must be one that the token was given.
    actor: Option<String>,
    /// What computed facts read.
    #[schema(value_type = Option<Object>)]
    facts_input: Option<Map<String, Value>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VerifyRequest {
    /// The text whose claims are checked.
    #[serde(alias = "text")]
    #[schema(example = "Treasury funds HHS.")]
    candidate_text: String,
    /// What the text replies to. It gives meaning to "yes" and to a bare value, and is no evidence.
    question: Option<String>,
    /// What they should receive.
    #[schema(value_type = Option<Vec<Expectation>>)]
    expectations: Option<Value>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EvaluateRequest {
    /// The text whose claims are checked.
    text: String,
    /// What the text replies to. It gives meaning to "yes" and to a bare value, and is no evidence.
    question: Option<String>,
    /// The passages to check them against.
    #[schema(value_type = Vec<Source>)]
    sources: Value,
    /// What the claims should receive.
    #[schema(value_type = Option<Vec<Expectation>>)]
    expectations: Option<Value>,
    /// A stored domain whose policy and reader apply. Its own sources are not read.
    pub(super) domain: Option<String>,
}

/// A passage, with or without a name.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes what `Submission::read` takes")]
enum Source {
    Text(String),
    Named(InlineSource),
    /// A file, such as a PDF, whose name says its kind.
    File {
        name: String,
        #[schema(content_encoding = "base64")]
        base64: String,
    },
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RankRequest {
    /// One of the host's profiles; `default` if there is no `policy_ir` either.
    profile: Option<String>,
    /// A Σ_pol term, which the host's envelope still bounds. Send it as JSON text if it holds a number past 2^53.
    policy_ir: Option<Value>,
    /// What a route must offer.
    #[schema(value_type = Option<Requirements>)]
    requirements: Option<Value>,
    /// What a scoped route must equal.
    scope: Option<String>,
    /// Seeds a policy that samples. A random one is drawn, and recorded, by default.
    seed: Option<i64>,
}

/// A body with no members, or none at all.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

impl DecideRequest {
    pub(crate) fn parts(self) -> (Submission, Action) {
        let Self { text, question, action: name, actor, facts_input } = self;
        let action = Action { name, actor, facts_input: facts_input.map(Value::Object), ..Action::default() };
        (Submission { text, question, ..Submission::default() }, action)
    }
}

impl VerifyRequest {
    pub(crate) fn submission(self) -> Result<Submission, Fault> {
        submission(self.candidate_text, self.question, None, self.expectations)
    }
}

impl EvaluateRequest {
    pub(super) fn has_files(&self) -> bool {
        self.sources.as_array().is_some_and(|all| all.iter().any(|source| source.get("base64").is_some()))
    }

    pub(super) fn submission(self) -> Result<Submission, Fault> {
        Node::at(&self.sources, ["sources"].into_iter().collect()).items().map(drop)?;
        submission(self.text, self.question, Some(self.sources), self.expectations)
    }
}

impl RankRequest {
    pub(super) fn request(self) -> Result<RouteRequest, Fault> {
        let policy = match (self.profile, self.policy_ir) {
            (None, None) => PolicyChoice::Default,
            (Some(name), None) => PolicyChoice::Profile(name),
            (None, Some(Value::String(text))) => PolicyChoice::Text(text),
            (None, Some(term)) => PolicyChoice::Text(term.to_string()),
            (Some(_), Some(term)) => {
                return Err(Node::root(&term).fault("give a profile or a policy_ir, not both"));
            }
        };
        let mut request =
            RouteRequest { policy, scope: self.scope, seed: self.seed, ..RouteRequest::default() };
        self.requirements.iter().try_for_each(|asked| request.require(asked))?;
        Ok(request)
    }
}

fn submission(
    text: String,
    question: Option<String>,
    sources: Option<Value>,
    expectations: Option<Value>,
) -> Result<Submission, Fault> {
    Submission::read(&Node::root(
        &json!({"text": text, "question": question, "sources": sources, "expectations": expectations}),
    ))
}
