//! A token with a tool policy: refunds of up to 100 are allowed, `close_account` needs a review, and all else is denied.

mod deciding;
mod requests;
mod reviews;
mod sieves;
mod ways;

use serde_json::{Value, json};

use crate::{gateway::rig::Rig, support::Client};

/// A tool's name, and its arguments.
type Call<'a> = (&'a str, &'a str);

const SMALL: Call<'_> = ("refund", r#"{"amount": 40}"#);
const LARGE: Call<'_> = ("refund", r#"{"amount": 98765}"#);
const CLOSE: Call<'_> = ("close_account", r#"{"account": "acme"}"#);
const LOOKUP: Call<'_> = ("get_order", "{}");

pub(crate) fn gated() -> (Rig, Client) {
    let rig = Rig::new();
    let policy = json!({
        "format": "earl-domain-policy/1",
        "name": "support tools",
        "authority": {"default": "deny", "actions": [
            {"id": "lookup", "action": "get_order", "actors": ["agent"]},
            {"id": "refund", "action": "refund"},
            {"id": "close", "action": "close_account", "always": "review"},
        ]},
        "data": {"limit": 100},
        "computed_facts": [
            {"id": "small", "function": "num.at_most", "input": "amount", "data": ["limit"], "actions": ["refund"]},
        ],
    });
    rig.sandbox.write("support/policy.json", policy.to_string());
    rig.sandbox.write("support/corpus/refunds.md", "A refund is at most 100.");
    rig.sandbox.run("domain put support support").exits(0);
    let client = rig.granted("agent", "--tools support --actor agent");
    (rig, client)
}

/// The payload of each tool call's verdict.
fn verdicts(rig: &Rig) -> Vec<Value> {
    rig.payloads("verdict").into_iter().filter(|verdict| verdict["gate"] == "gateway").collect()
}

fn decisions(rig: &Rig) -> Vec<String> {
    verdicts(rig).iter().map(|verdict| verdict["result"]["decision"].as_str().unwrap().to_owned()).collect()
}
