//! The little that the tally needs of one verdict, from the payload that its replay has parsed.

use onus_records::{Capability, Heading};
use serde::Serialize;
use serde_json::Value;

use crate::listed::clipped;

/// What a decision was about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DecisionKind {
    /// Whether the sources support a text.
    Claims,
    /// Whether an action may go ahead.
    Action,
    /// Whether a tool call may.
    ToolCall,
    /// Which model serves a request.
    Route,
    /// Its payload is gone, or is no verdict.
    #[default]
    Unknown,
}

/// How a decision came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// ALLOW.
    Allow,
    /// REVIEW.
    Review,
    /// DENY.
    Deny,
    /// At least one route was ranked.
    Routed,
    /// None was.
    NoRoute,
    /// Its payload is gone, or does not say.
    #[default]
    Unknown,
}

/// What was put up for review.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    /// The domain.
    pub domain: Option<String>,
    /// None for an answer.
    pub action: Option<String>,
    /// Who would take it.
    pub actor: Option<String>,
    /// The start of its arguments, or else of its text.
    pub content: Option<String>,
}

/// Where a policy is in force.
#[derive(Default)]
pub(crate) struct Place {
    /// A domain, or a routing profile.
    pub(crate) name: Option<String>,
    pub(crate) deployment: Option<String>,
}

#[derive(Default)]
pub(crate) struct Decided {
    pub(crate) kind: DecisionKind,
    pub(crate) outcome: Outcome,
    pub(crate) place: Place,
    /// Only of a REVIEW.
    pub(crate) request: Option<Box<Request>>,
}

impl Decided {
    pub(crate) fn of(heading: &Heading, payload: &Value) -> Self {
        let request = payload.get("request");
        let text = |name| request?.get(name)?.as_str().map(clipped);
        let result = |name| payload.get("result")?.get(name);
        let kind = match heading {
            Heading { capability: Capability::Route, .. } => {
                let ranked = result("ranked_count").and_then(Value::as_f64);
                let outcome =
                    ranked.map(|count| if count > 0.0 { Outcome::Routed } else { Outcome::NoRoute });
                let place = Place { name: text("profile"), deployment: None };
                return Self {
                    kind: DecisionKind::Route,
                    outcome: outcome.unwrap_or_default(),
                    place,
                    request: None,
                };
            }
            Heading { gate: Some(_), .. } => DecisionKind::ToolCall,
            Heading { capability: Capability::Decide, .. } => DecisionKind::Action,
            Heading { capability: Capability::Evaluate, .. } => DecisionKind::Claims,
        };
        let outcome = match result("decision").and_then(Value::as_str) {
            Some("ALLOW") => Outcome::Allow,
            Some("REVIEW") => Outcome::Review,
            Some("DENY") => Outcome::Deny,
            _ => Outcome::Unknown,
        };
        let place = Place { name: text("domain_name"), deployment: text("deployment_name") };
        let request = (outcome == Outcome::Review).then(|| {
            let arguments = request.and_then(|it| it.get("facts_input")).filter(|it| !it.is_null());
            let content = arguments.map(|it| clipped(&it.to_string())).or_else(|| text("text"));
            Box::new(Request {
                domain: place.name.clone(),
                action: text("action"),
                actor: text("actor"),
                content,
            })
        });
        Self { kind, outcome, place, request }
    }
}
