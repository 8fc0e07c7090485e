//! Publishing to a folder, and what an auditor finds with it.

use std::fs;

use serde_json::json;

use crate::{
    publishing::scene::ARCHIVE,
    support::{INSTANCE, Sandbox, files_in},
};

#[test]
fn each_checkpoint_is_published_and_its_receipt_is_in_the_next() {
    let sandbox = Sandbox::archiving();
    let first = sandbox.grow(0)["record"].clone();
    let file = format!("{INSTANCE}/0000000000000002-{}.jsonl", first["hash"].as_str().unwrap());
    assert_eq!(sandbox.read(&format!("archive/{file}")), sandbox.run("export --from 2").stdout);
    assert!(sandbox.receipts().is_empty());

    sandbox.grow(0);
    let [receipt] = &sandbox.receipts()[..] else { panic!() };
    let expected = json!({
        "publisher": "folder", "target": "../archive", "seq": 2, "ok": true, "at": receipt["at"], "proof": {"file": file},
    });
    assert_eq!(*receipt, expected);
    assert!(sandbox.problems_against("archive").is_empty());
}

#[test]
fn checkpoints_that_decisions_wrote_are_published_later_and_in_order() {
    let sandbox = Sandbox::archiving();
    sandbox.configure(&format!("[ledger]\ncheckpoint_records = 2\n{ARCHIVE}"));
    sandbox
        .run_with("evaluate --batch --domain payments", &"{\"text\": \"Treasury funds HHS.\"}\n".repeat(70));
    assert!(files_in(&sandbox.path("archive")).is_empty());
    sandbox.run("checkpoint --if-due").exits(0);

    let seqs_of =
        |records: Vec<serde_json::Value>| records.iter().map(|it| it["seq"].clone()).collect::<Vec<_>>();
    let checkpoints =
        seqs_of(sandbox.records().into_iter().filter(|it| it["type"] == "checkpoint").collect());
    assert_eq!(files_in(&sandbox.path("archive")).len(), checkpoints.len());
    // The backlog of receipts is more than one checkpoint takes.
    sandbox.grow(0);
    assert_eq!(seqs_of(sandbox.receipts()), checkpoints[..64]);
    sandbox.grow(0);
    assert_eq!(seqs_of(sandbox.receipts())[..checkpoints.len()], checkpoints);
}

#[test]
fn processes_that_publish_together_leave_one_receipt_a_checkpoint() {
    let sandbox = Sandbox::archiving();
    for _ in 0..3 {
        sandbox.run("key rotate").exits(0);
        let running: Vec<_> = (0..4).map(|_| sandbox.command("checkpoint").spawn().unwrap()).collect();
        running.into_iter().for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    }
    assert_eq!(sandbox.receipts().iter().map(|receipt| &receipt["seq"]).collect::<Vec<_>>(), [2, 4]);
}

#[test]
fn a_cut_off_tail_is_found_only_with_the_anchors() {
    let sandbox = Sandbox::archiving();
    sandbox.grow(0);
    sandbox.grow(0);
    sandbox.export_bundle();
    sandbox.write("bundle/chain.jsonl", sandbox.run("export --to 2").stdout);
    assert_eq!(sandbox.audit_bundle("")["ok"], true);
    assert_eq!(sandbox.audit_bundle("--anchor archive")["chain"]["problems"][0]["code"], "anchor_mismatch");
}

#[test]
fn an_auditor_fetches_one_instance_with_no_ledger_and_is_told_of_strays() {
    let sandbox = Sandbox::archiving();
    sandbox.grow(0);
    sandbox.write("archive/other-instance/notes.txt", "not ours");
    sandbox.write(&format!("archive/{INSTANCE}/notes.txt"), "no anchor");
    sandbox.write("auditor.toml", ARCHIVE.replace("../archive", sandbox.path("archive").to_str().unwrap()));
    let fetch =
        |rest: &str| sandbox.run(&format!("--dir none --config auditor.toml --json anchor fetch {rest}"));

    let fetched = fetch(&format!("archive got --instance-id {INSTANCE}")).exits(0).json();
    assert_eq!(fetched, json!({"anchors": 1, "last_seq": 2, "forks": [], "not_anchors": ["notes.txt"]}));
    assert!(sandbox.problems_against("got").is_empty() && !sandbox.path("none").exists());
    fetch("archive empty --instance-id mistyped").fails_saying(&["no anchor", "mistyped"]);
    fetch("archiv empty --instance-id x").fails_saying(&["did you mean \"archive\""]);
}

#[test]
fn an_instance_id_cannot_lead_out_of_the_folder() {
    let sandbox = Sandbox::without_instance();
    sandbox.run("init --instance-id ../eu/1").exits(0);
    fs::create_dir(sandbox.path("archive")).unwrap();
    sandbox.configure(ARCHIVE);
    sandbox.grow(0);
    assert_eq!(files_in(&sandbox.path("archive/%2E%2E%2Feu%2F1")).len(), 1);
}
