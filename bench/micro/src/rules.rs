//! The payments example's rules and authority, in Onus and in Cedar. Both start from a checked claim.

use std::hint::black_box;

use anyhow::{Result, ensure};
use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use onus_claims::Finding;
use onus_rules::{Disposition, Names, Policy, Proposal};
use serde_json::json;

/// Cedar has two outcomes, so here REVIEW is a denial too.
const CEDAR: &str = r#"
    forbid (principal, action, resource) when { context.verdict != "VERIFIED" };
    forbid (principal, action, resource) when {
        context.relation == "supports" && context.endpoints.contains("larkspur pay")
        && !["larkspur pay", "visa", "mastercard"].containsAll(context.endpoints)
    };
    forbid (principal, action, resource) when { context.reason == "computed_input_missing" };
    permit (principal == Actor::"treasury_approver", action == Action::"release_payment", resource)
        when { context.claims >= 1 };
    permit (principal, action == Action::"refund", resource) when { context.claims >= 2 };
"#;

const CASES: [(&str, &str, bool); 3] = [
    ("treasury_approver", "visa", true),
    ("treasury_approver", "discover", false),
    ("intern", "visa", false),
];

/// The mean over the cases. Cedar's requests are built beforehand, and Onus's time includes copying its claim.
pub(crate) fn time_both() -> Result<(f64, f64)> {
    let policy = Policy::read(&onus_json::parse(include_str!("../../../examples/payments/policy.json"))?)?;
    let (names, policies) = (Names::default(), CEDAR.parse::<PolicySet>()?);
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    let (mut ours, mut theirs) = (0.0, 0.0);
    for (actor, network, is_allowed) in CASES {
        let endpoints = ["larkspur pay", network];
        let finding: Finding = serde_json::from_value(json!({
            "claim": format!("Larkspur Pay supports {network}."), "verdict": "VERIFIED",
            "endpoints": endpoints, "endpoints_asserted": true, "unaccounted": [], "sources": [],
            "links": [{"relation": "supports", "endpoints": endpoints}],
        }))?;
        let proposal =
            Proposal { totals: None, action: "release_payment", actor: Some(actor), facts_input: None };
        let onus = || policy.decide(vec![black_box(&finding).clone()].into(), &names, &proposal);

        let context = json!({"verdict": "VERIFIED", "relation": "supports", "endpoints": endpoints, "reason": "", "claims": 1});
        let request = Request::new(
            format!("Actor::{actor:?}").parse()?,
            r#"Action::"release_payment""#.parse()?,
            r#"Domain::"payments""#.parse()?,
            Context::from_json_value(context, None)?,
            None,
        )?;
        let cedar = || authorizer.is_authorized(black_box(&request), &policies, &entities);

        let answers = [onus().decision == Disposition::Allow, cedar().decision() == Decision::Allow];
        ensure!(answers == [is_allowed; 2], "for {actor} and {network} they answer {answers:?}");
        ours += crate::median_micros(100, onus);
        theirs += crate::median_micros(100, cedar);
    }
    Ok((ours / CASES.len() as f64, theirs / CASES.len() as f64))
}
