use serde_json::{Value, json};

use super::sandbox;
use crate::support::Sandbox;

/// The engine passes the first of these, and holds the second.
const TEXT: &str = "HHS administers the Rural Clinics Program. Tidewell funds HHS.";

fn labelled(sandbox: &Sandbox, options: &str, labels: &str) -> String {
    let decided = sandbox.run(&format!("decide '{TEXT}' --json {options}")).exits(3).json();
    let id = decided["review"].as_str().unwrap();
    sandbox.run(&format!("review approve {id} --key dana.pem --reason Seen {labels}")).exits(0);
    id.to_owned()
}

fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[test]
fn a_folders_curriculum_and_calibration_read_what_a_reviewer_found_once() {
    let sandbox = sandbox();
    sandbox.write("payments/curriculum.jsonl", sandbox.read("payments/curriculum.jsonl").trim_end());
    let id = labelled(&sandbox, "--domain payments --action pay", "--supported 0 --unsupported 1");
    for (added, present) in [(2, 0), (0, 2)] {
        let teach = format!("review teach {id} --domain payments --answers labelled.jsonl --json");
        let taught = sandbox.run(&teach).exits(0).json();
        for file in ["curriculum", "answers"] {
            assert_eq!((count(&taught[file]["added"]), count(&taught[file]["present"])), (added, present));
        }
    }

    assert_eq!(sandbox.run("domain test payments --json").exits(0).json()["matched"], 9);
    let curve = sandbox.run("domain calibrate payments --answers labelled.jsonl --json").exits(0).json();
    assert_eq!(
        json!([curve["faithful"], curve["faulty"], curve["proposed"]["faithful_passed"]]),
        json!([1, 1, 100.0])
    );
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn a_stored_domains_curriculum_fails_where_the_engine_and_the_reviewer_differ() {
    let sandbox = sandbox();
    std::fs::rename(sandbox.path("payments"), sandbox.path("elsewhere")).unwrap();
    let id = labelled(&sandbox, "--domain payments --action pay", "--unsupported 0");
    let server = sandbox.serve("");
    let admin = server.client(&sandbox.token("admin"));

    let taught = admin.post(&format!("/api/reviews/{id}/curriculum"), &json!({})).json(200);
    assert_eq!((count(&taught["added"]), &taught["is_built"]), (1, &json!(true)));
    let records = sandbox.records().len();
    assert!(
        sandbox
            .run(&format!("review teach {id} --domain payments"))
            .exits(0)
            .stdout
            .contains("0 line(s) added")
    );
    assert_eq!(sandbox.records().len(), records);
    let tested = admin.post("/api/domains/payments/test", &json!({})).json(200);
    let mismatch = &tested["mismatches"][0];
    assert_eq!(
        json!([mismatch["expected_verdict"], mismatch["actual_verdict"]]),
        json!(["UNCERTAIN", "VERIFIED"])
    );

    // Teaching must not put an upload into force that nobody has built.
    admin
        .post("/api/domains/payments/sources", &json!({"files": {"corpus/draft.md": "Tidewell funds HHS."}}))
        .json(200);
    let id = labelled(&sandbox, "--domain payments --action pay", "--unsupported 1");
    assert_eq!(admin.post(&format!("/api/reviews/{id}/curriculum"), &json!({})).json(200)["is_built"], false);
    sandbox.run("evaluate 'Tidewell funds HHS.' --domain payments").exits(3);
    assert_eq!(sandbox.audited(), 3);
}

#[test]
fn only_what_settled_reviewers_agree_on_is_taught_and_with_the_sources_that_they_saw() {
    let sandbox = sandbox();
    sandbox.write("passage.txt", "HHS administers the Rural Clinics Program. Tidewell is a processor.");
    let id = labelled(&sandbox, "--domain payments --action close --source passage.txt", "--supported 0,1");
    let teach = |options: &str| sandbox.run(&format!("review teach {id} {options} --json"));
    teach("--answers labelled.jsonl").fails_saying(&["still open"]);
    sandbox.run(&format!("review reject {id} --key emil.pem --reason No --unsupported 1")).exits(0);

    teach("--domain payments").fails_saying(&["their own sources"]);
    let added = teach("--answers labelled.jsonl").exits(0).json()["answers"]["added"].clone();
    assert_eq!((count(&added), &added[0]["sources"][0]["name"]), (1, &json!("passage.txt")));
    let faulty = json!({"text": "Mars is red.", "sources": ["Grass is green."], "label": "faulty"});
    sandbox.write("labelled.jsonl", format!("{}{faulty}", sandbox.read("labelled.jsonl")));
    let curve = sandbox.run("domain calibrate --answers labelled.jsonl --json").exits(0).json();
    assert_eq!(curve["proposed"]["faithful_passed"], 100.0);
}
