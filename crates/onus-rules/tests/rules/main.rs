//! Domain policy through its public API.
#![cfg(test)]

mod computed_facts;
mod decisions;
mod documents;
mod inputs;
mod near_misses;
mod places;
mod python;
mod reviews;
mod totals;

use onus_rules::{Decision, Policy, Proposal, Totals};
use serde_json::{Value, json};

fn read(mut document: Value) -> Result<Policy, String> {
    document["format"] = json!("earl-domain-policy/1");
    Policy::read(&document).map_err(|fault| fault.to_string())
}

/// A tool call under a policy that allows any action, and has one computed `fact`, called `f`, that reads `data`.
fn call(mut fact: Value, data: Value, facts: &Value, totals: Option<&Totals>) -> Decision {
    (fact["id"], fact["data"]) = (json!("f"), json!(["D"]));
    let policy = json!({"authority": {"default": "allow"}, "data": {"D": data}, "computed_facts": [fact]});
    read(policy).unwrap().decide_call(&Proposal {
        action: "any",
        actor: None,
        facts_input: Some(facts),
        totals,
    })
}
