use std::{process::Child, thread, time::Duration};

use serde_json::Value;

use crate::support::{ONUS, RELEASE, Ran, Sandbox};

fn decide() -> String {
    format!("decide 'Treasury funds HHS.' --domain payments {RELEASE} --json")
}

fn kill_after(mut child: Child, wait: Duration) {
    thread::sleep(wait);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn twenty_processes_on_a_new_folder_make_one_chain() {
    let sandbox = Sandbox::without_instance();
    let children: Vec<_> = (0..20).map(|_| sandbox.command(&decide()).spawn().unwrap()).collect();
    let answers: Vec<Value> = children
        .into_iter()
        .map(|child| Ran::from(child.wait_with_output().unwrap()).exits(0).json())
        .collect();

    let records = sandbox.records();
    assert_eq!(records.len(), 23);
    assert!(answers.iter().all(|it| records[it["record"]["seq"].as_u64().unwrap() as usize]["hash"] == it["record"]["hash"]));
    assert_eq!(sandbox.audited(), 20);
}

#[test]
fn a_kill_during_init_or_a_rotation_leaves_an_instance_that_opens() {
    for wait in (0..12).map(|step| Duration::from_micros(200 * step * step)) {
        let sandbox = Sandbox::without_instance();
        kill_after(sandbox.command("init --instance-id mine").spawn().unwrap(), wait);
        sandbox.run("init --instance-id mine").exits(0);
        kill_after(sandbox.command("key rotate").spawn().unwrap(), wait);

        sandbox.run("checkpoint").exits(0);
        assert_eq!(sandbox.audited(), 0);
    }
}

#[test]
fn a_locked_database_is_an_error_and_no_decision() {
    let sandbox = Sandbox::new();
    sandbox.run(&decide()).exits(0);
    let rival = rusqlite::Connection::open(sandbox.path(".onus/ledger.db")).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();

    assert!(!sandbox.run(&decide()).fails_saying(&["locked"]).stdout.contains("ALLOW"));
    drop(rival);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn a_full_disk_is_an_error_and_no_decision() {
    let sandbox = Sandbox::new();
    sandbox.run(&decide()).exits(0);
    sandbox.write("long.txt", "Treasury funds HHS.\n".repeat(900));
    let script =
        format!("trap '' XFSZ; ulimit -f 400; exec \"$0\" decide - --domain payments {RELEASE} < long.txt");
    let ran = Ran::from(sandbox.program("sh").args(["-c", &script, ONUS]).output().unwrap());

    assert_eq!(ran.fails_saying(&["database"]).stdout, "");
    sandbox.run(&decide()).exits(0);
    assert_eq!(sandbox.audited(), 2);
}

fn chain_with_a_rotation() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".onus/onus.toml", "[ledger]\ncheckpoint_records = 4");
    sandbox.release("Treasury funds HHS.\u{2028}Zoë owes 1e20 € \u{85} 😀.");
    sandbox.run("key rotate").exits(0);
    sandbox.release("Treasury funds HHS.");
    sandbox.run("checkpoint").exits(0);
    sandbox
}

#[test]
fn the_log_lists_checkpoints_and_rotations_among_the_decisions() {
    let sandbox = chain_with_a_rotation();
    let listed = |options: &str| {
        let log = sandbox.run(&format!("log --json {options}")).json();
        log["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["type"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };

    assert_eq!(
        listed(""),
        "genesis policy_loaded policy_loaded verdict checkpoint approval_requested key_rotated verdict checkpoint"
    );
    assert_eq!(listed("-n 2"), "verdict checkpoint");
    assert_eq!(listed("-n 1 --from 6"), "key_rotated");
    assert_eq!(listed("--type verdict"), "verdict verdict");
    assert_eq!(sandbox.run("checkpoint --json").json()["record"], Value::Null);
    assert_eq!(sandbox.audited(), 2);
}

#[test]
#[ignore = "needs qed-verify"]
fn qed_verify_accepts_an_export_after_a_rotation() {
    let sandbox = chain_with_a_rotation().with_routes();
    sandbox.write(
        "huge.json",
        r#"["policy", ["top"], ["lit", 1e20], ["argmax"], ["id"], ["always", {"action": "abort"}]]"#,
    );
    for command in ["route --policy huge.json", "key rotate", "key rotate"] {
        sandbox.run(command).exits(0);
    }

    sandbox.passes_qed_verify();
}

#[test]
fn reading_commands_make_no_instance() {
    let sandbox = Sandbox::without_instance();
    for command in ["log", "show 0", "export", "checkpoint", "key rotate"] {
        sandbox.run(command).fails_saying(&["no instance in .onus"]);
    }
    assert!(!sandbox.path(".onus").exists());
}

#[test]
fn init_keeps_an_existing_instance_and_its_settings() {
    let sandbox = Sandbox::new();
    sandbox.write(".onus/onus.toml", "# mine");

    sandbox.run("init").exits(0);
    sandbox.run("init --instance-id other").fails_saying(&["test-instance"]);
    assert_eq!(sandbox.read(".onus/onus.toml"), "# mine");
}

#[test]
fn a_bundle_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("out/notes.txt", "mine");

    sandbox.run("export --bundle out").fails_saying(&["out: this folder is not empty"]);
    assert_eq!(sandbox.read("out/notes.txt"), "mine");
}
