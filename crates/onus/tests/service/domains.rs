use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    service::running::Running,
    support::{DECIDE, document, release},
};

#[test]
fn a_domain_decides_on_its_last_build() {
    let running = Running::new();
    let admin = &running.admin;
    let run = || {
        admin.post(
            "/api/domains/ferry%20fleet/adjudication-runs",
            &json!({"candidate_text": "Selkie carries cars."}),
        )
    };
    let verdict = || run().json(200)["result"]["claims"][0]["verdict"].take();
    let build = || admin.send("POST", "/api/domains/2/build", "").unwrap();
    assert_eq!(admin.post("/api/domains", &json!({"name": "ferry fleet"})).json(201)["id"], 2);
    assert_eq!([run().status, build().status], [409, 409]);

    admin.put("/api/domains/2/sources", &json!({"files": {"corpus/a.md": "Selkie carries cars."}})).json(200);
    assert_eq!(build().json(200)["report"]["facts"], 1);
    admin
        .post("/api/domains/2/sources", &json!({"files": {"Corpus\\b.txt": "Selkie does not carry cars."}}))
        .json(200);
    assert_eq!(verdict(), "VERIFIED");
    build().json(200);
    assert_eq!(verdict(), "CONTESTED");

    admin
        .put(
            "/api/domains/2/sources",
            &json!({"files": {"facts/c.csv": "subject,relation,object\nSelkie,carries"}}),
        )
        .json(200);
    assert!(build().json(422)["detail"].as_str().unwrap().contains("facts/c.csv"));
    assert_eq!(admin.get("/api/domains/2/sources").json(200)["files"].as_object().unwrap().len(), 1);
    assert_eq!(verdict(), "CONTESTED");
    assert_eq!(running.sandbox.audited(), 3);
}

#[test]
fn a_name_or_a_path_that_could_mislead_is_refused() {
    let running = Running::new();
    for (name, status) in [("payments", 409), ("7", 422), ("+7", 422), ("a/b", 422), ("", 422), (" x", 422)] {
        running.admin.post("/api/domains", &json!({"name": name})).json(status);
    }
    for path in
        ["corpus/../../x.md", "/corpus/x.md", "corpus/x.pdf", "policy.json", "notes/a.md", "notes.exe"]
    {
        let refused = running.admin.post("/api/domains/1/sources", &json!({"files": {path: "x"}})).json(422);
        assert!(refused["detail"].as_str().unwrap().starts_with(path), "{refused}");
    }
}

#[test]
fn an_upload_is_masked_before_it_is_stored() {
    let running = Running::new();
    let files = json!({"files": {"corpus/ops.txt": "DB_PASSWORD=hunter2"}});
    running.admin.post("/api/domains/1/sources", &files).json(200);
    running.admin.post("/api/domains/1/build", &json!({})).json(200);

    assert!(!running.sandbox.holds(".onus", "hunter2"));
}

#[test]
fn an_uploaded_document_is_cited_by_its_page_and_a_scan_is_refused_by_name() {
    let running = Running::new();
    let upload = |name: &str| {
        let file = json!({"base64": BASE64_STANDARD.encode(document(name))});
        running.admin.post("/api/domains/1/sources", &json!({"files": {format!("corpus/{name}"): file}}))
    };
    let refusal = upload("scan.pdf").json(422);
    assert!(refusal["detail"].as_str().unwrap().starts_with("corpus/scan.pdf: it has no text"), "{refusal}");
    upload("terms.pdf").json(200);
    running.admin.post("/api/domains/1/build", &json!({})).json(200);

    let listed = running.admin.get("/api/domains/1/sources").json(200);
    assert!(listed["files"]["corpus/terms.pdf"]["file_sha256"].is_string());
    let asked =
        json!({"candidate_text": "The deposit is $120.", "question": "What is the deposit for Cargo?"});
    let result = running.admin.post("/api/domains/1/adjudication-runs", &asked).json(200)["result"].take();
    assert_eq!(
        json!([result["decision"], result["claims"][0]["sources"][0]["place"]]),
        json!(["ALLOW", "page 2"])
    );
    assert_eq!(running.sandbox.audited(), 1);
}

#[test]
fn an_address_keeps_its_number_across_uploads_and_reaches_no_file() {
    let running = Running::new();
    for (name, text) in [("a", "Send bills to ada@mill.example."), ("b", "Send parcels to bo@mill.example.")]
    {
        running
            .admin
            .post("/api/domains/1/sources", &json!({"files": {format!("corpus/{name}.txt"): text}}))
            .json(200);
    }
    running.admin.post("/api/domains/1/build", &json!({})).json(200);
    for (address, decision) in
        [("bo@mill.example", "ALLOW"), ("ada@mill.example", "REVIEW"), ("cy@x.example", "REVIEW")]
    {
        let asked = json!({"candidate_text": format!("Send parcels to {address}.")});
        let package = running.admin.post("/api/domains/1/adjudication-runs", &asked).json(200);
        assert_eq!(package["result"]["decision"], decision, "{address}");
    }
    assert_eq!(running.sandbox.audited(), 3);
    assert!(!running.sandbox.holds(".onus", "mill.example"));
}

#[test]
fn a_policy_is_versioned_by_its_content_and_holds_at_once() {
    let running = Running::new();
    let (admin, path) = (&running.admin, "/api/domains/payments/policy");
    let mut policy: Value = serde_json::from_str(&running.sandbox.read("payments/policy.json")).unwrap();
    policy["data"]["LARGEST_REFUND"] = json!(250.0);
    assert_eq!(admin.put(path, &policy).json(200)["version"], 1);

    policy["rules"][0] =
        json!({"id": "watch", "type": "entities", "entities": ["hhs", "nobody"], "action": "review"});
    let second = admin.put(path, &policy).json(200);
    assert!(second["version"] == 2 && second["warnings"][0].as_str().unwrap().contains("nobody"));
    assert_eq!(admin.post(DECIDE, &release("Treasury funds HHS.")).json(200)["decision"], "REVIEW");

    policy["rules"][0]["action"] = json!("allow");
    assert!(admin.put(path, &policy).json(422)["detail"].as_str().unwrap().starts_with("rules[0].action"));
    assert_eq!(admin.get(path).json(200)["policy_hash"], second["policy_hash"]);
    assert_eq!(admin.get(&format!("{path}/versions")).json(200)["versions"].as_array().unwrap().len(), 2);
}

#[test]
fn a_put_from_the_command_line_reaches_a_running_server_whole_or_not_at_all() {
    let running = Running::new();
    let decision =
        || running.admin.post(DECIDE, &release("Treasury funds HHS.")).json(200)["decision"].take();
    assert_eq!(decision(), "ALLOW");
    running.sandbox.replace_in(
        "payments/corpus/handbook.md",
        "Treasury funds HHS.",
        "Treasury does not fund HHS.",
    );
    running.sandbox.replace_in("payments/policy.json", "\"rules\"", "\"rulez\"");
    running.sandbox.run("domain put payments payments").fails_saying(&["policy.json, line 4"]);
    assert_eq!(running.admin.get("/api/domains/1").json(200)["revision"], 1);

    running.sandbox.replace_in("payments/policy.json", "\"rulez\"", "\"rules\"");
    running.sandbox.run("domain put payments payments").exits(0);
    assert_eq!(decision(), "DENY");
    assert_eq!(running.admin.post("/api/domains/1/test", &json!({})).json(200)["all_matched"], false);
    running.admin.post("/api/domains/1/freeze", &json!({})).json(409);

    let actions: Vec<_> = running
        .sandbox
        .records()
        .iter()
        .filter_map(|it| it["payload"]["action"].as_str().map(str::to_owned))
        .collect();
    let expected =
        "domain.create domain.upload domain.policy domain.build token.create domain.upload domain.build";
    assert_eq!(actions.join(" "), expected);
}

#[test]
fn the_command_line_decides_on_a_stored_domain_by_its_name() {
    let running = Running::new();
    running.sandbox.run("domain put stored payments").exits(0);

    let package =
        running.sandbox.run("evaluate 'Treasury funds HHS.' --domain stored --json").exits(0).json();
    assert_eq!(package["subject"]["domain_id"], 2);
    assert_eq!(
        running.admin.get("/api/domains/stored/facts?entity=Larkspur").json(200)["facts"][0]["endpoints"][0],
        "larkspur pay"
    );
}
