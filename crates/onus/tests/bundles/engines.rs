//! `.ci/engine` audits with the real first release. These are the refusals, and this release's side of the protocol.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{INSTANCE, ONUS, RELEASE, Ran, Sandbox, copy_folder};

/// The bundle of the first release, whose claims engine this one does not have.
fn audit_sample(prepare: impl FnOnce(&Sandbox), engine: &str) -> Ran {
    let sandbox = Sandbox::without_instance();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1"), &sandbox.path(""));
    prepare(&sandbox);
    sandbox
        .run(&format!("audit bundle --keys instance/public --instance-id sample --engine '{engine}' --json"))
}

#[test]
fn an_engine_of_another_version_replays_nothing() {
    let report = audit_sample(|_| (), ONUS).exits(1).json();
    assert_eq!(report["scope"]["engines"][0]["replayed"], 0);
    let skipped = report["not_replayed"].as_array().unwrap();
    assert!(
        skipped.len() == 3
            && skipped.iter().all(|it| it["detail"].to_string().contains("no --engine is that version"))
    );
}

#[test]
fn a_program_that_is_no_engine_is_an_error() {
    audit_sample(|_| (), "/bin/true").fails_saying(&["does not answer as a release"]);
}

#[test]
fn a_program_in_the_bundle_is_never_run() {
    let link = |sandbox: &Sandbox| std::os::unix::fs::symlink(ONUS, sandbox.path("bundle/onus")).unwrap();
    audit_sample(link, "bundle/onus").fails_saying(&["nothing in a bundle is run"]);
}

#[test]
fn this_release_accounts_for_each_verdict_in_a_folder_that_is_no_chain() {
    let sandbox = Sandbox::new();
    let mut policy: Value = serde_json::from_str(&sandbox.read("payments/policy.json")).unwrap();
    policy["data"] = json!({"cap": 100});
    policy["computed_facts"] = json!([{"id": "cap", "function": "total.at_most", "input": "amount", "data": ["cap"], "window": "1h"}]);
    sandbox.write("payments/policy.json", policy.to_string());
    for _ in 0..3 {
        sandbox
            .run(&format!(
                r#"decide 'Treasury funds HHS.' --domain payments {RELEASE} --facts {{"amount":5}}"#
            ))
            .exits(0);
    }
    sandbox.export_bundle();
    let records = sandbox.records();
    sandbox.write("bundle/chain.jsonl", [1, 2, 3, 5].map(|seq| format!("{}\n", records[seq])).concat());
    ["bundle/bundle.json", "bundle/proof.json"]
        .iter()
        .for_each(|it| fs::remove_file(sandbox.path(it)).unwrap());
    let mut command =
        sandbox.command(&format!("audit bundle --keys .onus/public --instance-id {INSTANCE} --json"));
    let answer = Ran::from(command.env("ONUS_REPLAY", "1").output().unwrap()).exits(1).json();
    assert_eq!(
        [&answer["replayed"], &answer["diverged"], &answer["not_replayed"]],
        [&json!(2), &json!([]), &json!([])]
    );
}
