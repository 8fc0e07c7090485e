//! What an operator who holds the chain's key, and no reviewer's, cannot get past an audit.

use ed25519_dalek::pkcs8::{EncodePublicKey, spki::der::pem::LineEnding};
use jiff::{SignedDuration, Timestamp};
use onus_kernel::Gated;
use onus_records::{Review, ReviewOutcome, ToolOutcome, ToolStatus};
use serde_json::{Value, json};

use super::rig::{Rig, call, key, refund, signed};
use crate::support::{INSTANCE, forger::Forger};

const VERDICT: usize = 5;
const REQUESTED: usize = 6;
const DECIDED: usize = 7;
const EXECUTED: usize = 8;
const RESULT: usize = 9;

/// One refund, from its verdict to its result.
fn approved_refund() -> (Rig, Review) {
    let rig = Rig::new();
    let review = rig.held(refund("c1", 150.0));
    rig.approve("dana", &review);
    let Gated::Released(release) = rig.redeem(&review) else { panic!() };
    let outcome = ToolOutcome { status: ToolStatus::Ok, result_sha256: None };
    rig.runtime.block_on(rig.kernel.conclude_tool(release, outcome)).unwrap();
    (rig, review)
}

#[track_caller]
fn first_breach(report: &Value) -> (usize, &str) {
    assert_eq!(report["ok"], false);
    let first = &report["violations"][0];
    (
        first["seq"].as_u64().unwrap_or_else(|| panic!("{report:#}")) as usize,
        first["breach"].as_str().unwrap(),
    )
}

fn merge(payload: &mut Value, more: Value) {
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
}

fn delay(record: &mut Value, seconds: i64) {
    let time: Timestamp = record["ts"].as_str().unwrap().parse().unwrap();
    record["ts"] = json!(format!("{:.3}", time + SignedDuration::from_secs(seconds)));
}

#[test]
fn an_honest_action_passes_and_is_counted() {
    let (rig, _) = approved_refund();
    let report = Forger::new(&rig.sandbox).audit(&[], "--html report.html");
    assert_eq!(report["ok"], true, "{report:#}");
    let counts = json!({"reviews": 1, "approved": 1, "rejected": 0, "expired": 0, "released": 1, "without_result": []});
    assert_eq!(report["actions"], counts);
    assert_eq!(
        (&report["reviewers"][0]["name"], &report["reviewers"][0]["opinions"]),
        (&json!("dana"), &json!(1))
    );
    assert!(rig.sandbox.read("report.html").contains(report["reviewers"][0]["public_key"].as_str().unwrap()));
}

#[test]
fn an_opinion_that_was_changed_or_is_of_another_verdict_is_forged() {
    let (rig, review) = approved_refund();
    let mut other = review.clone();
    other.verdict.hash = onus_json::Digest::of("another verdict");
    let rejection = signed("dana", &review, ReviewOutcome::Rejected).signature;
    let changes = [
        json!({"reason": "another reason"}),
        json!({"signature": rejection}),
        json!(signed("dana", &other, ReviewOutcome::Approved)),
    ];
    for change in changes {
        let mut forger = Forger::new(&rig.sandbox);
        merge(forger.payload(DECIDED), change);
        assert_eq!(first_breach(&forger.audit(&[], "")), (DECIDED, "forged"));
    }
}

#[test]
fn an_approval_by_a_stranger_or_by_the_requester_fails() {
    let (rig, review) = approved_refund();
    for (name, breach) in [("stranger", "unenrolled"), ("agent", "own_request")] {
        let mut forger = Forger::new(&rig.sandbox);
        merge(forger.payload(DECIDED), json!(signed(name, &review, ReviewOutcome::Approved)));
        assert_eq!(first_breach(&forger.audit(&[], "")), (DECIDED, breach));
    }
    let mut forger = Forger::new(&rig.sandbox);
    forger.payload(DECIDED)["reviewer"] = json!("emil");
    assert_eq!(forger.audit(&[], "")["diverged"][0]["field"], "reviewer");
}

#[test]
fn a_key_that_the_operator_enrolled_fails_once_the_auditor_pins_the_real_ones() {
    let (rig, _) = approved_refund();
    for name in ["dana", "emil"] {
        rig.sandbox.write(
            &format!("{name}.pem"),
            key(name).verifying_key().to_public_key_pem(LineEnding::LF).unwrap(),
        );
    }
    let forger = Forger::new(&rig.sandbox);
    assert_eq!(forger.audit(&[], "--reviewers dana.pem")["ok"], true);
    assert_eq!(first_breach(&forger.audit(&[], "--reviewers emil.pem")), (DECIDED, "unpinned"));
}

#[test]
fn a_late_approval_or_a_late_use_fails_and_the_deadline_cannot_be_moved() {
    let (rig, _) = approved_refund();
    for late in [DECIDED, EXECUTED] {
        let mut forger = Forger::new(&rig.sandbox);
        forger.records[late..].iter_mut().for_each(|record| delay(record, 300));
        assert_eq!(first_breach(&forger.audit(&[], "")), (late, "untimely"));
    }
    let mut forger = Forger::new(&rig.sandbox);
    forger.payload(REQUESTED)["expires_at"] = json!("2100-01-01T00:00:00Z");
    assert_eq!(forger.audit(&[], "")["diverged"][0]["field"], "expires_at");
}

#[test]
fn an_approval_that_is_used_twice_or_by_another_caller_fails() {
    let (rig, _) = approved_refund();
    let mut forger = Forger::new(&rig.sandbox);
    forger.records.push(forger.records[EXECUTED].clone());
    assert_eq!(first_breach(&forger.audit(&[], "")), (RESULT + 1, "reused"));

    let mut forger = Forger::new(&rig.sandbox);
    forger.payload(EXECUTED)["caller"] = json!(rig.other);
    assert_eq!(first_breach(&forger.audit(&[], "")), (EXECUTED, "reused"));
}

#[test]
fn an_action_that_is_carried_out_with_no_approval_fails() {
    let (rig, _) = approved_refund();
    for (removed, first) in
        [(DECIDED..EXECUTED, DECIDED), (REQUESTED..EXECUTED, REQUESTED), (DECIDED..RESULT, DECIDED)]
    {
        let mut forger = Forger::new(&rig.sandbox);
        forger.records.drain(removed);
        assert_eq!(first_breach(&forger.audit(&[], "")), (first, "unapproved"));
    }
}

#[test]
fn one_reviewer_cannot_stand_for_two() {
    let rig = Rig::new();
    let review = rig.held(call("close_account", "{}"));
    rig.approve("dana", &review);
    let mut forger = Forger::new(&rig.sandbox);
    forger.records.push(forger.records[DECIDED].clone());
    forger.payload(DECIDED + 1)["state"] = json!("approved");
    assert_eq!(first_breach(&forger.audit(&[], "")), (DECIDED + 1, "reused"));
}

#[test]
fn a_denial_cannot_be_reviewed_or_released() {
    let (honest, _) = approved_refund();
    let rig = Rig::new();
    rig.refusal(refund("c1", 600.0));
    for step in [REQUESTED, EXECUTED] {
        let mut forger = Forger::new(&rig.sandbox);
        let (verdict, mut record) = (forger.records[VERDICT].clone(), honest.sandbox.records()[step].clone());
        let (payload, key_id) = (&verdict["payload"], &verdict["key_id"]);
        merge(&mut record, json!({"key_id": key_id, "ts": verdict["ts"]}));
        let link = json!({"seq": VERDICT, "hash": verdict["hash"]});
        merge(
            &mut record["payload"],
            json!({"_key_id": key_id, "caller": payload["caller"], "verdict": link}),
        );
        forger.records.push(record);
        assert_eq!(first_breach(&forger.audit(&[], "")), (VERDICT + 1, "unapproved"));
    }
}

#[test]
fn a_total_that_forgets_an_earlier_refund_fails() {
    let rig = Rig::new();
    assert!(rig.releases(refund("c1", 100.0)));
    let mut forger = Forger::new(&rig.sandbox);
    forger.records.push(forger.records[VERDICT].clone());
    let diverged = &forger.audit(&[], "")["diverged"][0];
    assert_eq!(
        [&diverged["field"], &diverged["recorded"], &diverged["replayed"]],
        ["request.totals.cap", "0", "100"]
    );
}

#[test]
fn hiding_an_approval_fails_and_purging_a_verdict_needs_the_auditors_leave() {
    let (rig, _) = approved_refund();
    assert!(rig.releases(refund("c1", 50.0)));
    let mut forger = Forger::new(&rig.sandbox);
    assert_eq!(forger.audit(&[DECIDED], "--allow purged")["ok"], false);

    forger.record_purge(VERDICT);
    assert_eq!(forger.audit(&[VERDICT], "")["ok"], false);
    let report = forger.audit(&[VERDICT], "--allow purged");
    assert_eq!(report["ok"], true, "{report:#}");
    // The verdict, its four steps, and the later refund whose total counted it.
    assert_eq!(report["not_replayed"].as_array().unwrap().len(), 6);
}

/// Adds a record that says the payload at `seq` was purged.
fn purge(forger: &mut Forger<'_>, seq: usize) {
    let kind = forger.records[seq]["type"].as_str().unwrap().to_owned();
    forger.record_purge(seq);
    forger.records.last_mut().unwrap()["payload"]["by_type"] = json!({kind: 1});
}

#[test]
fn a_purged_enrolment_excuses_only_the_enrolment() {
    // Purging changes no hash, so the signatures still hold.
    const DANA: usize = 1;
    let rig = Rig::new();
    let review = rig.held(refund("c1", 200.0));
    rig.hear("dana", &review, ReviewOutcome::Rejected).unwrap();
    assert!(rig.releases(refund("c1", 100.0)));
    let mut forger = Forger::new(&rig.sandbox);
    purge(&mut forger, DANA);
    let report = forger.audit(&[DANA], "--allow purged");
    assert_eq!((&report["ok"], &report["replayed"]), (&json!(true), &json!(2)), "{report:#}");

    forger.payload(DECIDED)["signature"] = json!("00".repeat(64));
    assert_eq!(first_breach(&forger.audit(&[DANA], "--allow purged")), (DECIDED, "forged"));
}

#[test]
fn the_purge_of_another_opinion_does_not_excuse_a_rejected_action() {
    let rig = Rig::new();
    let [rejected, other] = ["a", "b"].map(|name| rig.held(call(name, "{}")));
    rig.hear("dana", &rejected, ReviewOutcome::Rejected).unwrap();
    rig.approve("dana", &other);
    assert!(matches!(rig.redeem(&other), Gated::Released(_)));
    let mut forger = Forger::new(&rig.sandbox);
    let (approval, executed) = (forger.records.len() - 2, forger.records.len() - 1);
    purge(&mut forger, approval);
    assert_eq!(forger.audit(&[approval], "--allow purged")["ok"], true);

    forger.payload(executed)["verdict"] = json!(rejected.verdict);
    assert_eq!(first_breach(&forger.audit(&[approval], "--allow purged")), (executed, "unapproved"));
}

#[test]
fn an_opinion_is_held_to_the_pinned_keys_even_in_a_receipt() {
    let (rig, _) = approved_refund();
    rig.sandbox.write("emil.pem", key("emil").verifying_key().to_public_key_pem(LineEnding::LF).unwrap());
    rig.sandbox.write("receipt.json", rig.sandbox.run(&format!("receipt {DECIDED}")).exits(0).stdout);
    let audit = format!("audit receipt.json --keys .onus/public --instance-id {INSTANCE} --json");
    rig.sandbox.run(&audit).exits(0);
    assert_eq!(
        first_breach(&rig.sandbox.run(&format!("{audit} --reviewers emil.pem")).json()),
        (DECIDED, "unpinned")
    );
}
