use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, files_in, forger::Forger};

const EVERY_ALLOWANCE: &str = "--allow purged,no_reader,other_claims_engine";
/// Records 1 and 2 load the policy and the substrate.
const DENIAL: usize = 3;
/// Records 4 to 6 load the catalog, the envelope and the profile.
const ROUTE: usize = 7;

fn history() -> Sandbox {
    let sandbox = Sandbox::new().with_routes();
    assert_eq!(sandbox.release("Treasury funds Brightwater Capital.")["decision"], "DENY");
    sandbox.run("route --need tools").exits(0);
    sandbox
}

/// The one finding of a failed audit: its record, and its field or reason.
#[track_caller]
fn finding(report: &Value) -> (usize, &str) {
    let findings: Vec<_> =
        ["diverged", "not_replayed"].iter().flat_map(|list| report[list].as_array().unwrap()).collect();
    assert!(report["ok"] == false && findings.len() == 1, "{report:#}");
    let what = findings[0]["field"].as_str().or(findings[0]["reason"].as_str());
    (findings[0]["seq"].as_u64().unwrap() as usize, what.unwrap())
}

#[test]
fn an_unchanged_chain_signed_afresh_passes() {
    let report = Forger::new(&history()).audit(&[], "");

    assert_eq!((&report["ok"], &report["replayed"]), (&json!(true), &json!(2)));
}

#[test]
fn a_signed_change_to_a_decision_is_found() {
    let sandbox = history();
    let changes = [
        (DENIAL, "/result/decision", json!("ALLOW"), "result.decision"),
        (DENIAL, "/result/evidence/claims/0/verdict", json!("VERIFIED"), "result.evidence.claims[0].verdict"),
        (
            DENIAL,
            "/result/evidence/claims/0/sources/0/line",
            json!(1),
            "result.evidence.claims[0].sources[0].line",
        ),
        (DENIAL, "/request/text", json!("Treasury funds HHS."), "result.decision"),
        (DENIAL, "/request/policy_hash", json!("0".repeat(64)), "request.policy_hash"),
        (DENIAL, "/request/facts_input", json!({"amount": 1}), "request.facts_input_sha256"),
        (DENIAL, "/request/policy_version", json!(9), "package.subject.policy_version"),
        (DENIAL, "/capability", json!("evidence.evaluate"), "capability"),
        (DENIAL, "/capability", json!("something.else"), "unreadable"),
        (DENIAL, "/semantics/rules", json!("onus-rules/0"), "unknown_semantics"),
        (DENIAL, "/semantics/claims", json!("onus-claims/0"), "semantics.claims"),
        (DENIAL, "/package/id", json!("../../../../etc/hostname"), "unreadable"),
        (DENIAL, "/package/payload_sha256", json!("0".repeat(64)), "package.payload_sha256"),
        (ROUTE, "/result/ranked/0", json!("summit/flagship"), "result.ranked[0]"),
        (ROUTE, "/result/plan_sha256", json!("0".repeat(64)), "result.plan_sha256"),
        (ROUTE, "/request/requirements", json!({}), "result.ranked"),
        (ROUTE, "/semantics/sigma_pol", json!("later"), "unknown_semantics"),
        (ROUTE, "/read/catalog", json!("0".repeat(64)), "input_missing"),
    ];
    for (seq, pointer, value, expected) in changes {
        let mut forger = Forger::new(&sandbox);
        *forger.payload(seq).pointer_mut(pointer).unwrap() = value;
        assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), (seq, expected), "{pointer}");
    }
}

#[test]
fn an_input_that_is_not_what_its_digest_says_is_found() {
    let sandbox = history();
    let changes = [
        (1, "/content/name", json!("another"), (DENIAL, "input_altered")),
        (2, "/content/engine/release_tag", json!("v9"), (DENIAL, "input_altered")),
        (4, "/content/routes/0/model", json!("another"), (ROUTE, "input_altered")),
        (5, "/content", json!(r#"["top"]"#), (ROUTE, "read.envelope")),
    ];
    for (seq, pointer, value, expected) in changes {
        let mut forger = Forger::new(&sandbox);
        *forger.payload(seq).pointer_mut(pointer).unwrap() = value;
        assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), expected, "{pointer}");
    }
}

#[test]
fn a_policy_cannot_stand_in_a_record_that_can_be_purged() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    forger.records[1]["type"] = json!("proposal");

    assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), (DENIAL, "input_missing"));
}

#[test]
fn a_decision_cannot_read_what_a_later_record_loads() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    forger.records.swap(2, DENIAL);

    assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), (2, "input_missing"));
}

#[test]
fn a_package_that_says_more_than_its_record_is_found() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    forger.change_package(DENIAL, |package| package["result"]["decision"] = json!("ALLOW"));

    assert_eq!(finding(&forger.audit(&[], "")), (DENIAL, "package.result.decision"));
}

#[test]
fn a_missing_or_altered_file_fails_whatever_is_allowed() {
    let sandbox = history();
    for (folder, altered, missing) in [
        ("knowledge", "knowledge_altered", "knowledge_missing"),
        ("packages", "package_invalid", "package_missing"),
    ] {
        sandbox.export_bundle();
        let file = files_in(&sandbox.path("bundle").join(folder)).remove(0);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("Brightwater", "Darkwater")).unwrap();
        assert_eq!(finding(&sandbox.audit_bundle(EVERY_ALLOWANCE)), (DENIAL, altered));
        fs::remove_file(file).unwrap();
        assert_eq!(finding(&sandbox.audit_bundle(EVERY_ALLOWANCE)), (DENIAL, missing));
    }
}

#[test]
fn a_removed_payload_passes_only_with_a_recorded_purge_that_the_auditor_allows() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    assert_eq!(finding(&forger.audit(&[DENIAL], EVERY_ALLOWANCE)), (DENIAL, "payload_removed"));

    forger.record_purge(DENIAL);
    assert_eq!(finding(&forger.audit(&[DENIAL], "")), (DENIAL, "purged"));
    let excused = forger.audit(&[DENIAL], "--allow purged");
    assert_eq!((&excused["ok"], &excused["not_replayed"][0]["seq"]), (&json!(true), &json!(DENIAL)));
}

#[test]
fn under_another_claims_engine_the_rules_are_still_replayed() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    forger.change_substrate(|identity| identity["engine"]["semantics_version"] = json!("onus-claims/0"));
    assert_eq!(finding(&forger.audit(&[], "")), (DENIAL, "other_claims_engine"));
    assert_eq!(forger.audit(&[], "--allow other_claims_engine")["ok"], true);

    forger.payload(DENIAL)["result"]["decision"] = json!("ALLOW");
    assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), (DENIAL, "result.decision"));
}

#[test]
fn claiming_a_reader_does_not_hide_a_verdict_that_facts_settle() {
    let sandbox = history();
    let mut forger = Forger::new(&sandbox);
    forger.change_substrate(|identity| {
        identity["reader"] = json!({"semantics_version": onus_reader::SEMANTICS_VERSION, "thresholds": {}})
    });
    forger.payload(DENIAL)["result"]["evidence"]["claims"][0]["verdict"] = json!("VERIFIED");

    assert_eq!(finding(&forger.audit(&[], EVERY_ALLOWANCE)), (DENIAL, "result.evidence.claims[0].verdict"));
}

#[test]
fn a_faithful_decision_under_an_unexpected_policy_fails() {
    let sandbox = history();
    sandbox.export_bundle();
    let inputs = sandbox.audit_bundle("")["inputs"].take();
    let digests: Vec<_> =
        inputs.as_array().unwrap().iter().map(|input| input["digest"].as_str().unwrap()).collect();
    let expect = format!("--expect {}", digests.join(" "));
    assert_eq!(sandbox.audit_bundle(&expect)["ok"], true);

    sandbox.replace_in(
        "payments/policy.json",
        "\"rules\"",
        "\"dispositions\": {\"CONTESTED\": \"ALLOW\"}, \"rules\"",
    );
    assert_eq!(sandbox.release("Treasury funds Brightwater Capital.")["decision"], "ALLOW");
    assert_eq!(sandbox.audited(), 3);
    let report = sandbox.audit_bundle(&expect);
    let last = &report["inputs"][5];
    assert_eq!(report["ok"], false);
    assert_eq!(
        json!([last["kind"], last["expected"], last["first_seq"], last["decisions"]]),
        json!(["policy", false, 10, 1])
    );
}

#[test]
fn an_anchor_exposes_a_tail_that_was_cut_off() {
    let sandbox = history();
    sandbox.run("checkpoint").exits(0);
    sandbox.write("anchor.jsonl", sandbox.run("show 8 --json").stdout);
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle("--anchor anchor.jsonl")["ok"], true);

    let chain = sandbox.read("bundle/chain.jsonl");
    sandbox.write("bundle/chain.jsonl", chain.split_inclusive('\n').take(ROUTE).collect::<String>());
    assert_eq!(sandbox.audit_bundle("")["ok"], true);
    assert_eq!(
        sandbox.audit_bundle("--anchor anchor.jsonl")["chain"]["problems"][0]["code"],
        "anchor_mismatch"
    );
}

#[test]
fn another_instance_or_other_keys_fail() {
    let (sandbox, stranger) = (history(), Sandbox::new());
    sandbox.export_bundle();

    sandbox.run("audit bundle --keys .onus/public --instance-id other").exits(1);
    let keys = stranger.path(".onus/public");
    sandbox.run(&format!("audit bundle --keys '{}' --instance-id test-instance", keys.display())).exits(1);
}
