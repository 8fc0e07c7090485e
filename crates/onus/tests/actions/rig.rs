//! A kernel on a sandbox's instance, with a policy for a shop's tools.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use ed25519_dalek::{Signer, SigningKey};
use jiff::{SignedDuration, Timestamp};
use onus_domain::{Basis, Origin};
use onus_kernel::{Gated, Kernel, KernelError, ToolCall};
use onus_ledger::{Clock, Options, Recorder};
use onus_masking::Masker;
use onus_records::{
    ActorStanding, AdminAction, Gate, Opinion, Principal, Review, ReviewOutcome, ReviewerKey, SignedOpinion,
};
use onus_rules::Policy;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::support::Sandbox;

pub(crate) struct Rig {
    pub(crate) kernel: Kernel,
    pub(crate) caller: Principal,
    pub(crate) other: Principal,
    pub(crate) basis: Basis,
    pub(crate) runtime: Runtime,
    pub(crate) sandbox: Sandbox,
    seconds_ahead: Arc<AtomicI64>,
}

pub(crate) fn policy() -> Value {
    json!({
        "format": "earl-domain-policy/1",
        "authority": {"actions": [
            {"id": "lookup", "action": "get_order", "actors": ["agent"]},
            {"id": "refund", "action": "refund"},
            {"id": "send", "action": "send"},
            {"id": "close", "action": "close_account", "always": "review", "review": {"approvals": 2}},
        ]},
        "reviews": {"expires_after": "5min"},
        "data": {"small": 100, "cap": 500, "ours": "example.com"},
        "computed_facts": [
            {"id": "small", "function": "num.at_most", "input": "order.amount", "data": ["small"],
             "actions": ["refund"], "otherwise": "review"},
            {"id": "cap", "function": "total.at_most", "input": "order.amount", "data": ["cap"],
             "actions": ["refund"], "window": "20min", "per": "order.customer"},
            {"id": "ours", "function": "email.domain_in", "input": "to", "data": ["ours"],
             "actions": ["send"], "otherwise": "review"},
        ],
    })
}

pub(crate) fn basis(policy: &Value) -> Basis {
    Basis::new(Origin::default(), Policy::read(policy).unwrap()).unwrap()
}

pub(crate) fn call(name: &str, arguments: &str) -> ToolCall {
    ToolCall {
        name: name.to_owned(),
        arguments: Ok(arguments.to_owned()),
        actor: Some("agent".to_owned()),
        actor_standing: ActorStanding::Vouched,
        gate: Gate::Mcp,
        call: None,
    }
}

pub(crate) fn refund(customer: &str, amount: f64) -> ToolCall {
    call("refund", &json!({"order": {"customer": customer, "amount": amount}}).to_string())
}

/// Each name has its own.
pub(crate) fn key(name: &str) -> SigningKey {
    SigningKey::from_bytes(onus_json::Digest::of(name).as_bytes())
}

pub(crate) fn signed(name: &str, review: &Review, outcome: ReviewOutcome) -> SignedOpinion {
    let opinion = Opinion { outcome, reason: "I looked at the order".to_owned(), claims: Vec::new() };
    let signature = key(name).sign(opinion.statement(review.verdict.hash).unwrap().as_bytes());
    let public_key = ReviewerKey(key(name).verifying_key().to_bytes());
    SignedOpinion { opinion, public_key, signature: hex::encode(signature.to_bytes()) }
}

impl Rig {
    /// Dana and Emil are reviewers, and so is the agent itself.
    pub(crate) fn new() -> Self {
        let (sandbox, seconds_ahead) = (Sandbox::new(), Arc::new(AtomicI64::new(0)));
        let (ahead, start) = (Arc::clone(&seconds_ahead), Timestamp::now());
        let clock = Clock::new(move || start + SignedDuration::from_secs(ahead.load(Ordering::SeqCst)));
        let recorder =
            Recorder::open(&sandbox.path(".onus"), Options { clock, ..Options::default() }).unwrap();
        let [caller, other] = ["one", "other"].map(|name| recorder.principal("test", name).unwrap());
        let kernel = Kernel::new(recorder, Masker::default());
        for name in ["dana", "emil", "agent"] {
            let public_key = ReviewerKey(key(name).verifying_key().to_bytes());
            let action =
                AdminAction::ReviewerAdd { reviewer: name.to_owned(), public_key, callers: Vec::new() };
            kernel.administer(other, move |commit| commit.record_for_reviewer(&action)).unwrap();
        }
        let runtime = Builder::new_current_thread().build().unwrap();
        Self { kernel, caller, other, basis: basis(&policy()), runtime, sandbox, seconds_ahead }
    }

    pub(crate) fn pass_seconds(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Ordering::SeqCst);
    }

    pub(crate) fn gate(&self, call: ToolCall) -> Gated {
        self.runtime.block_on(self.kernel.gate(self.caller, &self.basis, call)).unwrap()
    }

    pub(crate) fn releases(&self, call: ToolCall) -> bool {
        matches!(self.gate(call), Gated::Released(_))
    }

    #[track_caller]
    pub(crate) fn held(&self, call: ToolCall) -> Review {
        match self.gate(call) {
            Gated::Held(review) => review,
            other => panic!("not held: {other:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn refusal(&self, call: ToolCall) -> String {
        reason_of(self.gate(call))
    }

    pub(crate) fn hear(
        &self,
        name: &str,
        review: &Review,
        outcome: ReviewOutcome,
    ) -> Result<Review, KernelError> {
        self.runtime.block_on(self.kernel.hear(self.other, &review.id, signed(name, review, outcome)))
    }

    #[track_caller]
    pub(crate) fn approve(&self, name: &str, review: &Review) -> Review {
        self.hear(name, review, ReviewOutcome::Approved).unwrap()
    }

    pub(crate) fn redeem(&self, review: &Review) -> Gated {
        self.runtime.block_on(self.kernel.redeem(self.caller, &review.id)).unwrap()
    }

    /// The types of the records after the last enrolment, without the policy's.
    pub(crate) fn types(&self) -> Vec<String> {
        let types = self.sandbox.records().into_iter().map(|it| it["type"].as_str().unwrap().to_owned());
        types.skip(4).filter(|kind| kind != "policy_loaded").collect()
    }
}

#[track_caller]
pub(crate) fn reason_of(gated: Gated) -> String {
    match gated {
        Gated::Refused(refusal) => refusal.to_string(),
        other => panic!("not refused: {other:?}"),
    }
}
