//! `onus-audit`, as an auditor runs it on a stored bundle.
#![cfg(test)]

use std::process::Command;

use serde_json::Value;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../onus/tests/stored/2");

fn audit(instance_id: &str, options: &[&str]) -> (Option<i32>, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_onus-audit"));
    command.current_dir(SAMPLE).env("HF_HUB_CACHE", "no-such-cache").args(["bundle", "--json"]).args(options);
    let ran = command.args(["--keys", "instance/public", "--instance-id", instance_id]).output().unwrap();
    (ran.status.code(), serde_json::from_slice(&ran.stdout).unwrap())
}

#[test]
fn it_passes_a_bundle_only_for_its_own_instance() {
    let id = std::fs::read_to_string(format!("{SAMPLE}/instance/public/instance-id")).unwrap();
    let (status, report) = audit(id.trim(), &["--allow", "other_claims_engine"]);
    assert!(status == Some(0) && report["replayed"].as_u64() > Some(0), "{report:#}");
    let (status, report) = audit("another", &[]);
    assert!(status == Some(1) && report["ok"] == false, "{report:#}");
}

#[test]
fn a_model_that_is_not_on_the_machine_is_not_downloaded() {
    let (status, report) = audit("any", &["--reader", "cross-encoder/nli-deberta-v3-small"]);
    assert!(status == Some(1) && report["error"].to_string().contains("onus reader fetch"), "{report}");
}
