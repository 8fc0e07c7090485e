use std::io::{BufRead, BufReader, Write};

use onus_verify::{Keys, Pin, verify_package};
use serde_json::{Value, json};

use crate::support::{RELEASE, Sandbox};

#[test]
fn the_example_allows_from_its_own_folder_with_no_set_up() {
    let sandbox = Sandbox::without_instance();
    let mut command = sandbox.command(&format!("decide 'Treasury funds HHS.' {RELEASE}"));
    let output = command.current_dir(sandbox.path("payments")).output().unwrap();

    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    assert!(printed.starts_with("ALLOW\n") && printed.contains("corpus/handbook.md:7"), "{printed}");
}

#[test]
fn the_exit_status_is_the_decision_and_the_record_holds_the_answer() {
    let sandbox = Sandbox::new();
    let cases = [
        ("Treasury funds HHS.", "treasury_approver", 0, "result"),
        ("HHS funds Treasury.", "treasury_approver", 3, "review"),
        ("", "treasury_approver", 3, "review"),
        ("Treasury funds Brightwater Capital.", "treasury_approver", 4, "refusal"),
        ("Treasury funds HHS.", "intern", 4, "refusal"),
    ];
    for (text, actor, status, outcome) in cases {
        let command =
            format!("decide '{text}' --domain payments --action release_payment --actor {actor} --json");
        let mut answer = sandbox.run(&command).exits(status).json();
        assert_eq!(answer["outcome_class"], outcome);
        assert_eq!(answer["reasons"].as_array().unwrap().is_empty(), status == 0);

        let record = sandbox.run(&format!("show {} --json", answer["record"]["seq"])).json();
        let members = answer.as_object_mut().unwrap();
        assert_eq!(members.remove("record").unwrap()["hash"], record["hash"]);
        assert_eq!(members.remove("package_id").unwrap(), record["payload"]["package"]["id"]);
        assert_eq!(members.remove("review").is_some(), status == 3);
        assert_eq!(answer, record["payload"]["result"]);
    }
    assert_eq!(sandbox.audited(), 5);
}

#[test]
fn a_whole_number_is_decided_and_hashed_the_same_however_it_is_spelled() {
    let sandbox = Sandbox::new();
    sandbox.write("facts.json", "\u{feff}{\"amount\": 2.5e2}\r\n");
    let refund = |facts: &str| {
        let command =
            format!("decide 'Treasury funds HHS.' --domain payments --action refund --facts {facts} --json");
        sandbox.run(&command).exits(0).json()["computed_facts"].take()
    };

    assert_eq!(refund(r#"{"amount":250}"#), refund(r#"{"amount":250.0}"#));
    assert_eq!(refund(r#"{"amount":250}"#), refund("@facts.json"));
    assert_eq!(sandbox.audited(), 4);
}

#[test]
fn secrets_and_personal_data_reach_no_file_and_no_answer() {
    let sandbox = Sandbox::new();
    let private = ["hunter2", "@example.org", "4111 1111 1111 1111"];
    sandbox.write("payments/corpus/notes.txt", "Ops emails ada@example.org.\nDB_PASSWORD=hunter2\n");
    sandbox.write("passage.txt", "The card is 4111 1111 1111 1111.");
    let answers = [
        "decide 'Ops emails bo@example.org.' --domain payments --action refund --actor ada@example.org \
         --facts '{\"password\": \"hunter2\", \"amount\": 1}' --json",
        "evaluate 'The old card is 4111 1111 1111 1111.' --source passage.txt --json",
    ]
    .map(|command| sandbox.run(command).exits(3));

    assert_eq!(answers[0].json()["evidence"]["claims"][0]["demotion_reason"], "claim_masked");
    assert_eq!(sandbox.audited(), 2);
    for text in private {
        assert!(!sandbox.holds(".onus", text) && !sandbox.holds("bundle", text), "{text}");
        assert!(answers.iter().all(|answer| !answer.stdout.contains(text)), "{text}");
    }
}

#[test]
fn a_kind_of_personal_data_can_be_kept() {
    let sandbox = Sandbox::new();
    sandbox.replace_in("payments/policy.json", "treasury_approver", "ada@example.org");
    let decide =
        "decide 'Treasury funds HHS.' --domain payments --action release_payment --actor ada@example.org";
    sandbox.run(decide).fails_saying(&["policy.json, line", "actors[0]", "[masking] keep"]);

    sandbox.write(".onus/onus.toml", "[masking]\nkeep = [\"email\"]");
    sandbox.run(decide).exits(0);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn a_package_verifies_alone_and_holds_its_sources() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.md", "# Ferries\n\nThe **Selkie** carries 40 cars.\n");
    let issued = sandbox.run("evaluate 'The Selkie carries 40 cars.' --source notes.md --json").exits(0);

    let keys = Keys::load(&[sandbox.path(".onus/public")]).unwrap();
    let report = verify_package(issued.stdout.as_bytes(), Pin::AnyOf(&keys));
    assert!(report.checks.iter().all(|check| check.ok == Some(true)), "{report}");
    let package = issued.json();
    assert_eq!(package["request"]["sources"][0]["text"], sandbox.read("notes.md"));
    assert_eq!(package["result"]["claims"][0]["sources"][0]["line"], 3);
    let id = package["package_id"].as_str().unwrap();
    assert_eq!(sandbox.run(&format!("show {id} --json")).stdout, issued.stdout);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn packages_can_have_a_key_of_their_own() {
    let sandbox = Sandbox::new();
    let evaluate = || sandbox.command("evaluate 'Treasury funds HHS.' --domain payments --json");
    let outputs =
        [evaluate().output(), evaluate().env("EARL_EVIDENCE_SIGNING_KEY_PATH", "other/key.pem").output()];
    let [usual, own] =
        outputs.map(|output| serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap());

    assert_ne!(usual["issuer"]["key_id"], own["issuer"]["key_id"]);
    assert_eq!(sandbox.audited(), 2);
}

#[test]
fn a_batch_answers_every_line_in_order_and_a_bad_one_in_its_place() {
    let sandbox = Sandbox::new();
    let mut lines: Vec<_> = (0..150)
        .map(|n| json!({"text": format!("Treasury funds HHS in {}.", 1900 + n)}).to_string())
        .collect();
    lines[1] = json!({"text": "Gulls eat crabs.", "sources": ["Gulls eat crabs."]}).to_string();
    lines[2] = json!({"text": "x", "source": []}).to_string();
    let input = format!("\u{feff}{}\r\n\r\n", lines.join("\r\n"));
    let ran = sandbox
        .run_with("evaluate --batch --domain payments", &input)
        .fails_saying(&["line 3", "\"sources\"?"]);

    let answers = ran.json_lines();
    assert_eq!(answers.len(), 150);
    assert_eq!(answers[1]["result"]["decision"], "ALLOW");
    assert_eq!(answers[2]["line"], 3);
    assert!(
        (3..150)
            .all(|n| answers[n]["request"]["claims"][0] == format!("Treasury funds HHS in {}.", 1900 + n))
    );
    assert_eq!(sandbox.audited(), 149);
}

#[test]
fn a_batch_answers_a_line_before_the_next_is_written() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("evaluate --batch --domain payments").spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in 0..2 {
        writeln!(child.stdin.as_ref().unwrap(), r#"{{"text": "Treasury funds HHS."}}"#).unwrap();
        assert!(answers.next().unwrap().unwrap().contains("VERIFIED"));
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn expectations_find_their_claims_whatever_the_case_spacing_and_punctuation() {
    let sandbox = Sandbox::new();
    let expectations = [
        json!({"claim": "treasury  FUNDS hhs", "expected_verdict": "grounded"}),
        json!({"claim": "HHS funds Treasury!", "expected_disposition": "allow"}),
        json!({"claim": "Nobody said this.", "expected_verdict": "VERIFIED"}),
    ];
    sandbox.write("expected.jsonl", expectations.map(|line| line.to_string()).join("\n"));
    let command =
        "evaluate 'Treasury funds HHS. HHS funds Treasury.' --domain payments --expectations expected.jsonl";
    let summary = &sandbox.run(&format!("{command} --json")).json()["evaluation"]["expectations"];

    assert_eq!(
        [&summary["matched"], &summary["mismatched"], &summary["all_matched"]],
        [&json!(1), &json!(1), &json!(false)]
    );
    assert_eq!(summary["mismatches"][0]["actual_disposition"], "REVIEW");
    assert_eq!(summary["unmatched_expectations"][0]["claim"], "Nobody said this.");
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn a_replay_is_identical_until_the_domain_changes() {
    let sandbox = Sandbox::new();
    let id = sandbox.release("Treasury funds HHS. Tidewell is based in Baltimore.")["package_id"].take();
    let replay = format!("replay {} --json", id.as_str().unwrap());
    let same = sandbox.run(&replay).exits(0).json();
    assert_eq!((&same["replay_of"], &same["evaluation"]["replay"]["claims_compared"]), (&id, &json!(2)));

    sandbox.replace_in("payments/corpus/handbook.md", "Treasury funds HHS.", "Treasury does not fund HHS.");
    let changed = sandbox.run(&replay).exits(1).json();
    let expected = json!({"claim": "Treasury funds HHS.", "field": "verdict", "original": "VERIFIED", "replayed": "CONTESTED"});
    assert_eq!(changed["evaluation"]["replay"]["differences"][0], expected);
    assert_eq!(sandbox.audited(), 3);
}

#[test]
fn a_claim_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    let decided =
        sandbox.run_with(&format!("decide - --domain payments {RELEASE}"), "Treasury \x1b[2Jfunds HHS.");

    assert!(decided.stdout.contains("funds HHS") && !decided.stdout.contains('\x1b'));
    assert!(!sandbox.run("log").stdout.contains('\x1b'));
}
