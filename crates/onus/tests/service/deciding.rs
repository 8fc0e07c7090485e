use std::{collections::BTreeSet, thread};

use serde_json::{Value, json};

use crate::{
    service::running::Running,
    support::{DECIDE, release},
};

#[test]
fn the_api_decides_as_the_command_line_does_into_the_same_chain() {
    let running = Running::new();
    for text in ["Treasury funds HHS.", "HHS funds Treasury.", "Treasury funds Brightwater Capital."] {
        let response = running.admin.post(DECIDE, &release(text));
        let [mut served, mut printed] = [response.json(200), running.sandbox.release(text)];
        assert_eq!(response.header("onus-record-hash"), served["record"]["hash"]);
        for answer in [&mut served, &mut printed] {
            assert!(answer["record"].take()["seq"].is_u64() && answer["package_id"].take().is_string());
            assert_eq!(answer["review"].take().is_string(), answer["decision"] == "REVIEW");
        }
        assert_eq!(served, printed);
    }
    assert_eq!(running.sandbox.audited(), 6);
}

#[test]
fn a_package_is_issued_stored_verified_and_replayed() {
    let Running { admin, sandbox, server, .. } = &Running::new();
    let expectations = json!([{"claim": "treasury funds hhs", "expected_disposition": "ALLOW"}]);
    let run = json!({"candidate_text": "Treasury funds HHS.", "expectations": expectations});
    let issued = admin.post("/api/domains/1/adjudication-runs", &run);
    let mut package = issued.json(200);
    let path = format!("/api/evidence-packages/{}", package["package_id"].as_str().unwrap());

    assert_eq!(package["evaluation"]["expectations"]["all_matched"], true);
    assert_eq!(
        (&package["subject"]["domain_id"], &package["subject"]["domain_name"]),
        (&json!(1), &json!("payments"))
    );
    assert_eq!(
        package["issuer"]["key_id"],
        server.anonymous().get("/api/evidence/public-key").json(200)["key_id"]
    );
    assert_eq!(admin.get(&path).body, issued.body);
    assert_eq!(
        admin.send("POST", &format!("{path}/replay"), "").unwrap().json(200)["evaluation"]["replay"]["identical"],
        true
    );
    sandbox.run(&format!("replay {}", package["package_id"].as_str().unwrap())).exits(0);

    assert_eq!(admin.post("/api/evidence-packages/verify", &package).json(200)["valid"], true);
    package["result"]["decision"] = json!("DENY");
    assert_eq!(admin.post("/api/evidence-packages/verify", &package).json(200)["valid"], false);
    assert_eq!(sandbox.audited(), 3);
}

#[test]
fn sources_that_come_with_a_request_are_all_that_it_is_checked_against() {
    let running = Running::new();
    let decision =
        |request: Value| running.admin.post("/api/evaluate", &request).json(200)["result"]["decision"].take();
    let sources =
        json!(["Larkspur Pay supports Discover.", {"name": "b.md", "text": "Treasury *audits* HHS."}]);

    assert_eq!(
        decision(json!({"text": "Larkspur Pay supports Discover. Treasury audits HHS.", "sources": sources})),
        "ALLOW"
    );
    assert_eq!(
        decision(
            json!({"text": "Larkspur Pay supports Discover.", "sources": sources, "domain": "payments"})
        ),
        "DENY"
    );
    assert_eq!(
        decision(json!({"text": "Treasury funds HHS.", "sources": sources, "domain": "payments"})),
        "REVIEW"
    );
    assert_eq!(running.sandbox.audited(), 3);
}

#[test]
fn routes_are_ranked_by_a_profile_or_a_term() {
    let running = Running::new();
    let first =
        |request: Value| running.admin.post("/api/route", &request).json(200)["ranked"][0]["provider"].take();
    let term =
        json!(["policy", ["top"], ["field", "context"], ["argmax"], ["id"], ["always", {"action": "abort"}]]);

    assert_eq!(first(json!({"requirements": {"needs": ["tools"]}})), "bazaar");
    assert_eq!(first(json!({"profile": "european"})), "house");
    assert_eq!(first(json!({"policy_ir": term})), "summit");
    assert_eq!(running.sandbox.audited(), 3);
}

#[test]
fn a_retry_with_its_key_gets_the_first_record() {
    let running = Running::new();
    let (keyed, request) =
        (running.admin.with_header("idempotency-key", "order-7"), release("Treasury funds HHS."));
    let answers: BTreeSet<_> = thread::scope(|scope| {
        let retries: Vec<_> =
            (0..16).map(|_| scope.spawn(|| keyed.post(DECIDE, &request).json(200).to_string())).collect();
        retries.into_iter().map(|retry| retry.join().unwrap()).collect()
    });
    assert_eq!(answers.len(), 1);

    running.admin.put("/api/domains/1/policy", &json!({"format": "earl-domain-policy/1"})).json(200);
    let restarted = running.sandbox.serve("");
    let again = restarted
        .client(&running.admin_token)
        .with_header("idempotency-key", "order-7")
        .post(DECIDE, &request);
    assert!(answers.contains(&again.json(200).to_string()) && again.header("idempotent-replayed") == "true");
    keyed.post(DECIDE, &release("HHS funds Treasury.")).json(422);
    assert_eq!(running.sandbox.audited(), 1);

    running.client("caller").with_header("idempotency-key", "order-7").post(DECIDE, &request).json(200);
    assert_eq!(running.sandbox.audited(), 2);
}

#[test]
fn every_refusal_is_a_problem_document_that_names_the_cause() {
    let running = Running::new();
    let too_many = release(&"Treasury funds HHS.\n".repeat(1001)).to_string();
    let cases = [
        ("POST", DECIDE, r#"{"text": "a", "text": "b"}"#, 400, "column"),
        (
            "POST",
            DECIDE,
            r#"{"text": "a", "action": "b", "facts_input": {"n": 9007199254740993}}"#,
            400,
            "exactly",
        ),
        ("POST", DECIDE, r#"["a", "b", null, null]"#, 422, "an object"),
        ("POST", "/api/tokens", r#"{"name": "a", "role": "caller", "grant": [null, null]}"#, 422, "grant"),
        ("POST", DECIDE, r#"{"text": "a"}"#, 422, "action"),
        ("POST", DECIDE, r#"{"text": "a", "action": "b", "facts": {}}"#, 422, "facts_input"),
        (
            "POST",
            DECIDE,
            r#"{"text": "a", "action": "b", "facts_input": "DB_PASSWORD=hunter2"}"#,
            422,
            "[masked:secret]",
        ),
        ("POST", DECIDE, &too_many, 413, "1000"),
        ("POST", "/api/domains/other/decide", r#"{"text": "a", "action": "b"}"#, 404, "no domain \"other\""),
        ("POST", "/api/evaluate", r#"{"text": "a", "sources": [1]}"#, 422, "sources[0]"),
        ("POST", "/api/route", r#"{"profile": "bets"}"#, 404, "did you mean \"best\""),
        ("POST", "/api/route", r#"{"policy_ir": ["policy"]}"#, 422, "policy"),
        ("GET", "/api/records?desicion=DENY", "", 400, "desicion"),
        ("GET", "/api/evidence-packages/nope", "", 400, "32 hex digits"),
        ("GET", "/api/nothing", "", 404, "no such route"),
        ("PUT", "/api/route", "{}", 405, "method"),
    ];
    for (method, path, body, status, cause) in cases {
        let response = running.admin.send(method, path, body).unwrap();
        let problem = response.json(status);
        assert_eq!(
            (response.header("content-type"), &problem["status"]),
            ("application/problem+json", &json!(status))
        );
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(running.sandbox.audited(), 0);
}

#[test]
fn a_requirement_that_cannot_be_read_is_refused_wherever_it_is_sent() {
    let running = Running::new();
    for requirements in [json!({"privacy": "no-log"}), json!({"needs": ["tool"]}), json!({"min_contxt": 1})] {
        let body = json!({"requirements": requirements});
        for (path, status) in [("/api/route", 422), ("/api/routing/trial", 422), ("/x/rank", 400)] {
            assert!(
                running.admin.post(path, &body).json(status).to_string().contains("requirements"),
                "{path}"
            );
        }
    }
}

#[test]
fn a_package_still_verifies_after_a_rotation_and_anothers_does_not() {
    let (running, other) = (Running::new(), Running::new());
    let issue = |it: &Running| it.admin.post("/api/evaluate", &json!({"text": "a", "sources": []})).text();
    let packages = [issue(&running), issue(&other)];
    running.admin.post("/api/keys/rotate", &json!({})).json(200);
    let verify =
        |package: String| running.admin.send("POST", "/api/evidence-packages/verify", &package).unwrap();
    assert_eq!(packages.map(|package| verify(package).json(200)["valid"].take()), [true, false]);
}

#[test]
fn a_fault_of_the_hosts_files_is_logged_and_its_paths_are_not_told() {
    let running = Running::new();
    running.sandbox.write(".onus/frozen", "in the way");
    let refusal = running.admin.post("/api/domains/1/freeze", &json!({})).json(500).to_string();
    assert!(!refusal.contains("frozen"), "{refusal}");
    running.sandbox.await_log("frozen");
}

#[test]
fn no_digest_that_outlives_a_purge_confirms_a_guess_at_a_request_or_a_source() {
    let running = Running::new();
    let (body, source) = (release("Ada is ill.").to_string(), "Write to ada@mill.example.");
    running.admin.with_header("idempotency-key", "k").send("POST", DECIDE, &body).unwrap().json(200);
    running.sandbox.write("notes/corpus/a.txt", source);
    running.sandbox.write("notes/corpus/b.html", source);
    for against in ["--domain notes", "--source notes/corpus/b.html"] {
        running.sandbox.run(&format!("evaluate '{source}' {against}")).exits(0);
    }
    let request = onus_json::Digest::of(format!("{} {DECIDE}", onus_json::Digest::of(&body)));
    for guess in [request, onus_json::Digest::of(&body), onus_json::Digest::of(source)] {
        assert!(!running.sandbox.holds(".onus", &guess.to_string()));
    }
}
