//! The payments example under a policy that calls for reviewers, two of whom are enrolled.

use std::process::Child;

use ed25519_dalek::{Signer, SigningKey, pkcs8::DecodePrivateKey};
use serde_json::{Value, json};

use super::{Client, DECIDE, Ran, Sandbox};

pub(crate) const SUPPORTED: &str = "Treasury funds HHS.";

impl Sandbox {
    /// Each reviewer's key is in `NAME.pem`. The domain is in its folder, and is stored under the same name.
    pub(crate) fn expect_reviews(&self) {
        let example: Value = serde_json::from_str(&self.read("payments/policy.json")).unwrap();
        let policy = json!({
            "format": "earl-domain-policy/1",
            "rules": example["rules"],
            "authority": {"default": "review", "actions": [
                {"id": "refund", "action": "refund"},
                {"id": "close", "action": "close", "always": "review", "review": {"approvals": 2}},
                {"id": "hurry", "action": "hurry", "always": "review", "review": {"expires_after": "1s"}},
                {"id": "audit", "action": "audit", "always": "review", "review": {"reviewers": ["emil"]}},
                {"id": "wipe", "action": "wipe", "always": "deny"},
            ]},
            "reviews": {"answers": true},
            "data": {"small": 100, "day": 500},
            "computed_facts": [
                {"id": "small", "function": "num.at_most", "input": "amount", "data": ["small"],
                 "actions": ["refund"], "otherwise": "review"},
                {"id": "daily", "function": "total.at_most", "input": "amount", "data": ["day"], "window": "24h",
                 "actions": ["refund"]},
            ],
        });
        self.write("payments/policy.json", policy.to_string());
        self.run("domain put payments payments").exits(0);
        for name in ["dana", "emil"] {
            self.run(&format!("reviewer add {name} --key {name}.pem")).exits(0);
        }
    }

    /// `onus decide` on a supported text.
    pub(crate) fn propose(&self, action_and_options: &str) -> Ran {
        self.run(&format!("decide '{SUPPORTED}' --domain payments --json --action {action_and_options}"))
    }

    /// The review that it opens.
    #[track_caller]
    pub(crate) fn held(&self, action_and_options: &str) -> String {
        self.propose(action_and_options).exits(3).json()["review"].as_str().unwrap().to_owned()
    }

    pub(crate) fn settle(&self, verb: &str, id: &str, reviewer: &str) -> Ran {
        self.run(&format!("review {verb} {id} --key {reviewer}.pem --reason 'I looked at it' --json"))
    }

    /// `onus` with no instance of its own, calling the server at `url`.
    pub(crate) fn remotely(&self, url: &str, token: &str, arguments: &str) -> Child {
        self.command(&format!("{arguments} --url {url} --dir nowhere"))
            .env("ONUS_TOKEN", token)
            .spawn()
            .unwrap()
    }

    /// The body that gives `outcome` on a verdict, made as the manual says and with none of the product's code.
    pub(crate) fn opinion(&self, reviewer: &str, verdict: &Value, outcome: &str) -> Value {
        let key = SigningKey::from_pkcs8_pem(&self.read(&format!("{reviewer}.pem"))).unwrap();
        let statement = format!(
            r#"{{"claims":[],"format":"onus-review/1","outcome":"{outcome}","reason":"Seen","verdict":{verdict}}}"#
        );
        let signature = hex::encode(key.sign(statement.as_bytes()).to_bytes());
        json!({"outcome": outcome, "reason": "Seen", "public_key": hex::encode(key.verifying_key()), "signature": signature})
    }

    pub(crate) fn count_of(&self, kind: &str) -> usize {
        self.records().iter().filter(|record| record["type"] == kind).count()
    }
}

impl Client {
    /// Opens a review of `action`, and gives its route and its verdict's hash.
    #[track_caller]
    pub(crate) fn held(&self, action: &str) -> (String, Value) {
        let decided = self.post(DECIDE, &json!({"text": SUPPORTED, "action": action})).json(200);
        (format!("/api/reviews/{}", decided["review"].as_str().unwrap()), decided["record"]["hash"].clone())
    }
}

pub(crate) fn ended(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}
