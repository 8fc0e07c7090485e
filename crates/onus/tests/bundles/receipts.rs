use serde_json::{Value, json};

use super::{edit_json, fails_with, passes};
use crate::support::{RELEASE, Sandbox, copy_folder};

fn write_receipt(sandbox: &Sandbox, arguments: &str) -> Value {
    let ran = sandbox.run(&format!("receipt {arguments}")).exits(0);
    sandbox.write("receipt.json", &ran.stdout);
    ran.json()
}

#[test]
fn a_receipt_proves_its_record_and_replays_only_with_the_inputs_that_it_otherwise_keeps_back() {
    let sandbox = Sandbox::new();
    sandbox.release("Treasury funds Quillfeather.");
    let seq = sandbox.release("Treasury funds HHS.")["record"]["seq"].take();
    sandbox.release("Treasury funds Marrowgate.");

    let receipt = write_receipt(&sandbox, &seq.to_string()).to_string();
    assert!(["Quillfeather", "Marrowgate", "earl-domain-policy"].iter().all(|it| !receipt.contains(it)));
    let report = passes(&sandbox, "receipt.json");
    assert_eq!(
        (&report["replayed"], &report["not_replayed"][0]["reason"]),
        (&json!(0), &json!("inputs_withheld"))
    );

    let receipt = write_receipt(&sandbox, &format!("{seq} --inputs")).to_string();
    assert!(["Quillfeather", "Marrowgate"].iter().all(|it| !receipt.contains(it)));
    assert_eq!(passes(&sandbox, "receipt.json")["replayed"], 1);
    sandbox.run("receipt 99").fails_saying(&["no record 99"]);
}

#[test]
fn every_kind_of_record_has_a_receipt() {
    let sandbox = Sandbox::new();
    sandbox.release("Nobody knows this.");
    sandbox.run("checkpoint").exits(0);
    sandbox.run("key rotate").exits(0);
    for seq in 0..sandbox.records().len() {
        write_receipt(&sandbox, &seq.to_string());
        passes(&sandbox, "receipt.json");
    }
}

#[test]
fn a_signed_record_that_is_not_in_the_tree_fails() {
    let sandbox = Sandbox::new();
    copy_folder(&sandbox.path(".onus"), &sandbox.path("fork"));
    sandbox.release("Treasury funds HHS.");
    sandbox.run(&format!("decide 'Treasury funds HHS.' --domain payments {RELEASE} --dir fork")).exits(0);
    let ours = write_receipt(&sandbox, "3");
    write_receipt(&sandbox, "3 --dir fork");
    edit_json(&sandbox, "receipt.json", |receipt| receipt["proof"] = ours["proof"].clone());
    fails_with(&sandbox, "receipt.json", "not those of the signed tree");
}

#[test]
fn a_changed_record_or_package_fails() {
    let sandbox = Sandbox::new();
    sandbox.release("Treasury funds HHS.");
    write_receipt(&sandbox, "3");
    edit_json(&sandbox, "receipt.json", |it| it["record"]["payload"]["result"]["decision"] = json!("DENY"));
    fails_with(&sandbox, "receipt.json", "payload_tampered");
    write_receipt(&sandbox, "3");
    edit_json(&sandbox, "receipt.json", |it| {
        it["packages"] = it["packages"].to_string().replace("HHS", "NIH").parse().unwrap()
    });
    fails_with(&sandbox, "receipt.json", "package_invalid");
}
