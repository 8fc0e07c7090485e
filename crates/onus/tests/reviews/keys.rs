use std::os::unix::fs::PermissionsExt;

use super::sandbox;
use crate::support::Sandbox;

#[test]
fn a_new_key_is_private_and_the_instance_keeps_only_its_public_half() {
    let sandbox = sandbox();
    let pem = sandbox.read("dana.pem");
    assert_eq!(sandbox.path("dana.pem").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!sandbox.holds(".onus", pem.lines().nth(1).unwrap()));

    sandbox.run("reviewer add another --key dana.pem").fails_saying(&["already enrolled, for \"dana\""]);
    assert_eq!(sandbox.read("dana.pem"), pem);
}

#[test]
fn a_failed_enrolment_leaves_no_key_and_a_bad_file_is_left_alone() {
    let (sandbox, short) = (Sandbox::new(), "ab".repeat(31));
    sandbox.run("reviewer add ada@example.com --key new.pem").fails_saying(&["masked"]);
    sandbox.run(&format!("reviewer add ada --key {short}")).fails_saying(&["64 hex digits"]);
    assert!(!sandbox.path("new.pem").exists() && !sandbox.path(&short).exists());

    sandbox.write("notes.txt", "hunter2");
    let refused = sandbox.run("reviewer add ada --key notes.txt").fails_saying(&["notes.txt", "Ed25519"]);
    assert!(!refused.stderr.contains("hunter2") && sandbox.read("notes.txt") == "hunter2");
}

#[test]
fn a_key_is_made_with_no_instance_enrolled_by_its_public_half_and_pinned_by_the_auditor() {
    let (theirs, sandbox) = (Sandbox::without_instance(), sandbox());
    let made = theirs.run("reviewer key fay.pem --json").exits(0).json();
    assert!(!theirs.path(".onus").exists());
    let (pem, digits) = (made["pem"].as_str().unwrap(), made["public_key"].as_str().unwrap());
    assert_eq!(theirs.run(&format!("reviewer key {digits}")).exits(0).stdout, pem);

    sandbox.write("mailed.pem", format!("\u{feff}\r\n  {}", pem.replace('\n', " \r\n  ")));
    assert_eq!(sandbox.run("reviewer add fay --key mailed.pem --json").exits(0).json()["keys"][0], digits);
    sandbox.run(&format!("reviewer add gus --key {digits}")).fails_saying(&["for \"fay\""]);
    let id = sandbox.held("pay");
    sandbox.settle("approve", &id, "mailed").fails_saying(&["this is a public key"]);
    let approve = format!("review approve {id} --key - --reason Seen");
    sandbox.run_with(&approve, &theirs.read("fay.pem")).exits(0);

    sandbox.write("fay.pub.pem", pem);
    sandbox.write("dana.pub.pem", sandbox.run("reviewer key dana.pem").exits(0).stdout);
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle("--reviewers fay.pub.pem")["ok"], true);
    assert_eq!(sandbox.audit_bundle("--reviewers dana.pub.pem")["ok"], false);
}

#[test]
fn a_removed_key_signs_nothing_more_and_what_it_signed_stands() {
    let sandbox = sandbox();
    let second =
        sandbox.run("reviewer add dana --key second.pem --json").exits(0).json()["public_key"].clone();
    let [before, after] = [(); 2].map(|()| sandbox.held("pay"));
    sandbox.settle("approve", &before, "second").exits(0);

    sandbox.run(&format!("reviewer remove dana --key {}", second.as_str().unwrap())).exits(0);
    sandbox.settle("approve", &after, "second").fails_saying(&["no reviewer is enrolled with this key"]);
    assert_eq!(
        sandbox.run("reviewer list --json").json()["reviewers"][0]["keys"].as_array().unwrap().len(),
        1
    );
    sandbox.run("reviewer remove dana").exits(0);
    sandbox.settle("reject", &after, "dana").fails_saying(&["no reviewer is enrolled with this key"]);
    assert!(sandbox.run("reviewer list").stdout.contains("dana  (removed)"));

    sandbox.run(&format!("review wait {before}")).exits(0);
    assert_eq!(sandbox.audited(), 2);
}
