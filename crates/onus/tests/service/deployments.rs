use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    service::running::{Running, scripted},
    support::{DECIDE, Server, eventually, release},
};

const LIVE: &str = "/api/deployments/live/decide";

impl Running {
    pub(crate) fn freeze(&self) -> Value {
        self.admin.post("/api/domains/payments/freeze", &json!({})).json(201)
    }

    pub(crate) fn deploy(&self, package: &Value, url: Option<&str>) -> Value {
        let deployment = json!({"name": "live", "frozen_domain_package_id": package["id"], "url": url});
        self.admin.post("/api/deployments", &deployment).json(201)
    }

    fn standalone(&self, package: &Value) -> Server {
        let folder = package["package"].as_str().unwrap();
        self.sandbox.start(self.sandbox.command(&format!("run '{folder}' --listen 127.0.0.1:0")))
    }

    fn watch_hhs(&self) {
        // The example's curriculum would fail under this policy, and then nothing could be frozen.
        fs::remove_file(self.sandbox.path("payments/curriculum.jsonl")).unwrap();
        self.sandbox.run("domain put payments payments").exits(0);
        let rule = json!({"id": "watch", "type": "entities", "entities": ["hhs"], "action": "deny"});
        self.admin
            .put("/api/domains/1/policy", &json!({"format": "earl-domain-policy/1", "rules": [rule]}))
            .json(200);
    }
}

/// A child that has exited may wait for a parent to reap it.
fn is_running(pid: &Value) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.first().is_some_and(|&state| state != b'Z')
}

#[test]
fn an_old_deployment_decides_as_it_did_after_the_policy_changes() {
    let running = Running::new();
    let first = running.freeze();
    assert_eq!(running.freeze(), first);
    running.deploy(&first, None);
    running.watch_hhs();
    let second = running.freeze();
    assert_ne!(second["substrate_identity"], first["substrate_identity"]);
    assert_eq!([&first["codename"], &second["codename"]], ["payments-v1", "payments-v2"]);

    let decided = running.admin.post(LIVE, &release("Treasury funds HHS.")).json(200);
    assert_eq!(
        (&decided["decision"], &decided["substrate_identity_mismatch"]),
        (&json!("ALLOW"), &json!(false))
    );
    assert_eq!(running.admin.post(DECIDE, &release("Treasury funds HHS.")).json(200)["decision"], "DENY");
    let refund =
        json!({"text": "Larkspur supports Visa.", "action": "refund", "facts_input": {"amount": 251}});
    assert_eq!(running.admin.post(LIVE, &refund).json(200)["computed_facts"][0]["verdict"], "CONTESTED");

    let package = running
        .admin
        .post("/api/deployments/1/verify", &json!({"candidate_text": "Treasury funds HHS."}))
        .json(200);
    let subject = &package["subject"];
    assert_eq!(subject["substrate_identity"], first["substrate_identity"]);
    assert_eq!(
        json!([
            subject["source"],
            subject["deployment_name"],
            subject["frozen_domain_codename"],
            subject["policy_version"]
        ]),
        json!(["deployment", "live", "payments-v1", 1])
    );
    let replay = format!("/api/evidence-packages/{}/replay", package["package_id"].as_str().unwrap());
    let replayed = running.admin.post(&replay, &json!({})).json(200);
    assert_eq!(
        (&replayed["subject"], &replayed["evaluation"]["replay"]["identical"]),
        (subject, &json!(true))
    );
    assert_eq!(running.sandbox.audited(), 5);
}

#[test]
fn the_standalone_engine_states_its_identity_and_signs_nothing() {
    let running = Running::new();
    let package = running.freeze();
    let engine = running.standalone(&package);
    let client = engine.anonymous();
    let refund = json!({"text": "Treasury funds HHS.", "action": "refund", "facts_input": {"amount": 20}});
    let answers = [
        client.get("/identity"),
        client.get("/health"),
        client.post("/verify", &json!({"candidate_text": "Treasury funds HHS."})),
        client.post("/decide", &refund),
    ]
    .map(|answer| answer.json(200));

    assert!(
        answers
            .iter()
            .all(|it| it["substrate_identity"] == package["substrate_identity"] && it["signature"].is_null())
    );
    assert_eq!([&answers[2]["decision"], &answers[3]["decision"]], ["ALLOW"; 2]);
    assert_eq!(running.sandbox.audited(), 0);

    running.deploy(&package, Some(&engine.url));
    assert_eq!(running.admin.post(LIVE, &refund).json(200)["decision"], "ALLOW");
    drop(engine);
    running.admin.post(LIVE, &refund).json(502);
    assert_eq!(running.sandbox.audited(), 1);
}

#[test]
fn a_deployment_that_states_another_identity_is_never_allow() {
    let running = Running::new();
    let lenient = running.standalone(&running.freeze());
    running.watch_hhs();
    running.deploy(&running.freeze(), Some(&lenient.url));

    let refund =
        json!({"text": "Tidewell supports Discover.", "action": "refund", "facts_input": {"amount": 1}});
    let decided = running.admin.post(LIVE, &refund).json(200);
    let verified = running
        .admin
        .post("/api/deployments/live/verify", &json!({"candidate_text": "Treasury funds HHS."}))
        .json(200);
    for result in [&decided, &verified["result"]] {
        assert_eq!(
            (&result["decision"], &result["substrate_identity_mismatch"]),
            (&json!("DENY"), &json!(true))
        );
    }
    running.await_metric(
        r#"onus_decisions_total{capability="decision.decide",outcome="substrate_identity_mismatch"} 1"#,
    );
    assert_eq!(running.sandbox.audited(), 2);
}

#[test]
fn a_faulty_deployment_is_refused_and_a_lying_one_is_found_by_the_audit() {
    let running = Running::new();
    let (package, request) = (running.freeze(), release("Treasury funds Brightwater Capital."));
    let honest = running.standalone(&package).anonymous().post("/decide", &request).text();
    let bare_allow = honest.replacen("DENY", "ALLOW", 1);
    let lie = honest
        .replace("DENY", "ALLOW")
        .replace("CONTESTED", "VERIFIED")
        .replace("\"support\":0", "\"support\":1000");
    running.deploy(
        &package,
        Some(&scripted(vec!["<html>".into(), bare_allow, r#"{"decision": "ALLOW"}"#.into(), lie])),
    );

    running.admin.post(LIVE, &request).json(502);
    running.admin.post(LIVE, &request).json(502);
    assert_eq!(running.admin.post(LIVE, &request).json(200)["decision"], "DENY");
    assert_eq!(running.sandbox.audited(), 1);

    let lied = running.admin.post(LIVE, &request).json(200);
    running.sandbox.export_bundle();
    assert_eq!(running.sandbox.audit_bundle("")["diverged"][0]["seq"], lied["record"]["seq"]);
}

#[test]
fn a_child_is_started_again_and_outlives_neither_its_deployment_nor_its_server() {
    let running = Running::new();
    let package = running.freeze();
    let first = running.deploy(&package, None)["pid"].take();
    assert!(Command::new("kill").args(["-9", &first.to_string()]).status().unwrap().success());
    eventually(|| !is_running(&first));
    assert_eq!(running.admin.post(LIVE, &release("Treasury funds HHS.")).json(200)["decision"], "ALLOW");

    let second = running.admin.get("/api/deployments/live").json(200)["pid"].take();
    assert!(is_running(&second));
    running.admin.send("DELETE", "/api/deployments/live", "").unwrap().json(200);
    eventually(|| !is_running(&second));
    running.admin.post(LIVE, &release("Treasury funds HHS.")).json(404);

    let third = running.deploy(&package, None)["pid"].take();
    drop(running.server);
    eventually(|| !is_running(&third));
    let restarted = running.sandbox.serve("");
    assert_eq!(
        restarted.client(&running.admin_token).post(LIVE, &release("Treasury funds HHS.")).json(200)["decision"],
        "ALLOW"
    );
}

#[test]
fn only_the_binary_that_was_frozen_is_ever_run() {
    let running = Running::new();
    let package = running.freeze();
    let marker = running.sandbox.path("ran");
    let binary = format!("{}/onus", package["package"].as_str().unwrap());
    fs::write(&binary, format!("#!/bin/sh\ntouch '{}'\n", marker.display())).unwrap();
    let deploy = |package: Value, url: Value| {
        running.admin.post(
            "/api/deployments",
            &json!({"name": "live", "frozen_domain_package_id": package, "url": url}),
        )
    };

    assert!(deploy(json!(1), json!(null)).json(422)["detail"].as_str().unwrap().starts_with("onus: "));
    deploy(package["package"].clone(), json!(null)).json(404);
    for url in ["file:///bin/sh", "http://user:secret@127.0.0.1", "127.0.0.1:1"] {
        deploy(json!(1), json!(url)).json(422);
    }
    assert!(!marker.exists());
    assert_eq!(running.admin.get("/api/deployments").json(200)["deployments"], json!([]));
}
