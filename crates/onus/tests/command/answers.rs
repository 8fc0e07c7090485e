//! Whole answers against the files that teams have.

use onus_json::Digest;
use serde_json::{Value, json};

use crate::support::{Sandbox, document};

const HELMET: &str = "The price of the Helmet is $3.";

fn with_documents() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["terms.pdf", "terms.docx", "terms.html", "terms.xlsx", "scan.pdf", "encrypted.pdf"] {
        sandbox.write(name, document(name));
    }
    sandbox.write("terms.csv", "Extra;Price\r\nHelmet;$3\r\nChild Seat;$8\r\n");
    sandbox
        .write("terms.json", r#"[{"name": "Helmet", "price": "$3"}, {"name": "Child Seat", "price": "$8"}]"#);
    sandbox
}

#[test]
fn each_kind_of_file_is_cited_by_its_place_and_replays_without_the_file() {
    let sandbox = with_documents();
    let places = [
        ("terms.pdf", json!("page 3")),
        ("terms.docx", Value::Null),
        ("terms.html", Value::Null),
        ("terms.xlsx", json!("Extras!B4")),
        ("terms.csv", json!("B2")),
        ("terms.json", json!("[0].price")),
    ];
    for (at, (name, place)) in places.iter().enumerate() {
        sandbox.write(&format!("domain{at}/corpus/{name}"), std::fs::read(sandbox.path(name)).unwrap());
        for against in [format!("--source {name}"), format!("--domain domain{at}")] {
            let package = sandbox.run(&format!("evaluate '{HELMET}' {against} --json")).exits(0).json();
            assert_eq!(package["result"]["claims"][0]["sources"][0]["place"], *place, "{against}");
            let wrong = sandbox.run(&format!("evaluate 'The price of the Helmet is $8.' {against} --json"));
            assert_ne!(wrong.json()["result"]["decision"], "ALLOW", "{against}");
        }
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
    assert_eq!(sandbox.audited(), 24);
}

#[test]
fn a_package_holds_the_extracted_text_beside_the_files_digest() {
    let package = with_documents().run(&format!("evaluate '{HELMET}' --source terms.pdf --json")).json();
    let source = &package["request"]["sources"][0];
    assert_eq!(source["file_sha256"], json!(Digest::of(document("terms.pdf"))));
    assert!(source["text"].as_str().unwrap().starts_with("# Hire terms"));
}

#[test]
fn a_file_that_gives_no_text_is_named_with_its_cause_and_decides_nothing() {
    let sandbox = with_documents();
    sandbox.write("cut.docx", &document("terms.docx")[..900]);
    sandbox.write("cut.json", "{\n\"name\": ");
    for (name, cause) in [
        ("scan.pdf", "no text"),
        ("encrypted.pdf", "encrypted"),
        ("cut.docx", "damaged"),
        ("cut.json", "line 2"),
    ] {
        sandbox.run(&format!("evaluate '{HELMET}' --source {name}")).fails_saying(&[name, cause]);
    }
    sandbox.write("payments/corpus/scan.pdf", document("scan.pdf"));
    sandbox.run("domain build payments").fails_saying(&["corpus/scan.pdf", "no text"]);
    assert_eq!(sandbox.audited(), 0);
}

#[test]
fn the_question_comes_by_flag_or_in_a_batch_and_is_replayed() {
    let sandbox = Sandbox::new();
    sandbox.run("evaluate Yes. --domain payments --question 'Does Treasury fund HHS?'").exits(0);
    sandbox.run("evaluate Yes. --domain payments").exits(3);
    let row = json!({"text": "Yes.", "question": "Does HHS fund Treasury?"});
    let package = sandbox.run_with("evaluate --batch --domain payments", &row.to_string()).json();
    assert_eq!(package["result"]["decision"], "REVIEW");
    assert_eq!(sandbox.audited(), 3);
}

#[test]
fn the_terminal_marks_the_words_that_lack_support_and_lists_what_was_skipped() {
    let ran = Sandbox::new()
        .run("evaluate 'Happy to help! Treasury secretly funds HHS.' --domain payments")
        .exits(3);
    assert!(
        ran.stdout.contains("Treasury «secretly» funds HHS.") && ran.stdout.contains("(courtesy)"),
        "{ran:?}"
    );
}

#[test]
fn an_address_compares_equal_and_no_record_depends_on_it() {
    let package = |address: &str, claimed: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("a.txt", format!("Send returns to {address}."));
        let package =
            sandbox.run(&format!("evaluate 'Send returns to {claimed}.' --source a.txt --json")).json();
        assert!(sandbox.audited() == 1 && !sandbox.holds("bundle", "@"));
        json!([package["result"], package["request"], package["subject"]])
    };
    let same = package("ada@mill.example", "Ada@Mill.example");
    assert_eq!(same[0]["decision"], "ALLOW");
    assert_eq!(same, package("bo@yard.example", "bo@yard.example"));
    assert_eq!(package("ada@mill.example", "bo@yard.example")[0]["decision"], "REVIEW");
}

#[test]
fn calibration_proposes_a_threshold_that_a_backtest_then_applies_without_a_reader() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mill/corpus/a.md",
        "The old mill grinds rye and barley for the bakers of the valley every week.",
    );
    let answers = [
        ("Every week, rye and barley get ground for valley bakers by the old mill.", "faithful"),
        ("The old mill grinds imported spelt for wealthy bakers abroad.", "faulty"),
    ];
    let rows = answers.map(|(text, label)| json!({"text": text, "label": label}).to_string());
    sandbox.write("answers.jsonl", rows.join("\r\n"));
    let proposed =
        sandbox.run("domain calibrate mill --answers answers.jsonl --json").exits(0).json()["proposed"]
            .take();
    assert_eq!(json!([proposed["faulty_held"], proposed["faithful_passed"]]), json!([100.0, 100.0]));

    for (text, _) in answers {
        sandbox.run(&format!("evaluate '{text}' --domain mill")).exits(3);
    }
    let policy = json!({"format": "earl-domain-policy/1", "min_support": proposed["min_support"]});
    sandbox.write("mill/policy.json", policy.to_string());
    let report = sandbox.run("backtest --policy mill/policy.json --json").json();
    assert_eq!(report["changed"], 1, "{report:#}");
    for ((text, _), status) in answers.into_iter().zip([0, 3]) {
        sandbox.run(&format!("evaluate '{text}' --domain mill")).exits(status);
    }
    assert_eq!(sandbox.audited(), 4);

    sandbox.write("answers.jsonl", format!("{}\n{{\"text\": \"a\", \"label\": \"good\"}}", rows[0]));
    sandbox.run("domain calibrate mill --answers answers.jsonl").fails_saying(&[
        "answers.jsonl",
        "2",
        "label",
    ]);
}
