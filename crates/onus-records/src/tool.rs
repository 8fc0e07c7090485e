//! A tool call that Onus stands before: its verdict, its release and its result.

use std::{borrow::Cow, fmt};

use onus_json::Digest;
use onus_masking::Masked;
use onus_rules::{Decision, Policy, Totals};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ActorStanding, Capability, Link, ProposedAction, Seq, Subject};

/// Where a tool call is stopped until it is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// In a provider's reply, before the client sees it.
    Gateway,
    /// Before an MCP server.
    Mcp,
}

/// The decided members of a verdict on a tool call. It has no text, and so no substrate and no package.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolVerdict<R = Decision> {
    /// Always `decision.decide`.
    pub capability: Capability,
    /// Only this kind of verdict has it.
    pub gate: Gate,
    /// The shared input.
    pub read: ToolInputs,
    /// What was asked.
    pub request: ToolQuestion,
    /// What was decided.
    pub result: R,
    /// The version that decided it.
    pub semantics: ToolSemantics,
}

/// What a verdict on a tool call read.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolInputs {
    /// The policy's hash.
    pub policy: Digest,
}

/// The versions that it follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolSemantics {
    /// That of the rules.
    pub rules: Cow<'static, str>,
}

/// Its `request`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolQuestion {
    /// The tool's name is the action, and its arguments are the facts.
    #[serde(flatten)]
    pub proposal: ProposedAction,
    /// Where there is an actor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor_standing: Option<ActorStanding>,
    /// Why the call could not be read. It is then denied, and its arguments are not recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<Masked<String>>,
    /// What its totals held before it.
    #[serde(default, skip_serializing_if = "Totals::is_empty")]
    pub totals: Totals,
    /// The verdict of the gateway call whose reply held it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Seq>,
    /// The domain.
    #[serde(flatten)]
    pub subject: Subject,
}

/// The payload of an `executed` record. It is durable before the action is let through, and a verdict has at most one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Executed {
    /// The decision on the action.
    pub verdict: Link,
}

/// The payload of an action's `execution_result`. That of a gateway call has no `verdict`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolResult {
    /// The decision on the action.
    pub verdict: Link,
    /// What came of it.
    #[serde(flatten)]
    pub outcome: ToolOutcome,
}

/// What came of an action.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolOutcome {
    /// How it ended.
    pub status: ToolStatus,
    /// A commitment to its result, which is never recorded.
    #[serde(default)]
    pub result_sha256: Option<Digest>,
}

/// How an action ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// The tool did its work.
    Ok,
    /// The tool said that it failed.
    Error,
    /// No answer came, so it may or may not have run.
    Unknown,
}

impl ToolVerdict {
    /// Serving and the audit both come here.
    pub fn decide(policy: &Policy, gate: Gate, request: ToolQuestion) -> Self {
        let mut result = policy.decide_call(&request.proposal.with(&request.totals));
        request.unreadable.iter().for_each(|cause| result.deny(cause));
        Self {
            capability: Capability::Decide,
            gate,
            read: ToolInputs { policy: policy.hash() },
            request,
            result,
            semantics: ToolSemantics { rules: policy.semantics().into() },
        }
    }
}

impl fmt::Display for ToolStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
