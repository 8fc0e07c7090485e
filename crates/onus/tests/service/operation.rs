use std::{io::Write, net::TcpStream, thread};

use serde_json::{Value, json};

use crate::{
    service::running::{Running, rest_of},
    support::{DECIDE, Ran, Sandbox, eventually, example, release},
};

#[test]
fn a_body_past_the_limit_gets_413_whether_or_not_it_is_sent() {
    let running = Running::with("--max-body-bytes 1000");

    assert!(rest_of(running.begin_decision(1 << 30)).starts_with("HTTP/1.1 413"));
    running.admin.post(DECIDE, &release(&"a".repeat(4 << 20))).json(413);
    running.admin.post(DECIDE, &release(&"a".repeat(900))).json(200);
}

#[test]
fn a_slow_client_gets_408() {
    let running = Running::with("--client-timeout 1");
    let (idle, mut half_a_head, half_a_body) =
        (running.connect(), running.connect(), running.begin_decision(100));
    half_a_head.write_all(b"GET /health HTTP/1.1\r\nho").unwrap();

    for answer in [rest_of(half_a_head), rest_of(half_a_body)] {
        assert!(
            answer.starts_with("HTTP/1.1 408") && answer.contains("application/problem+json"),
            "{answer}"
        );
    }
    assert_eq!(rest_of(idle), "");
}

#[test]
fn a_request_is_in_flight_until_it_is_answered_or_its_client_leaves() {
    let running = Running::new();
    let waiting: Vec<_> = (0..12).map(|_| running.begin_decision(100)).collect();
    // The request for the metrics is one too.
    running.await_metric("onus_http_requests_in_flight 13");
    running.admin.post(DECIDE, &release("Treasury funds HHS.")).json(200);
    drop(waiting);
    running.await_metric("onus_http_requests_in_flight 1");
}

#[test]
fn while_the_ledger_cannot_commit_the_server_is_unready_and_sheds_load() {
    let running = Running::with("--queue-depth 2");
    let (anyone, request) = (running.server.anonymous(), release("Treasury funds HHS."));
    anyone.get("/ready").json(200);

    let lock = running.lock_ledger();
    thread::scope(|scope| {
        let waiting = [(); 2].map(|()| scope.spawn(|| running.admin.post(DECIDE, &request)));
        running.await_metric(r#"onus_queue_depth{queue="decisions"} 2"#);
        for refused in [running.admin.post(DECIDE, &request), anyone.get("/ready")] {
            assert_eq!((refused.status, refused.header("retry-after")), (503, "1"));
        }
        anyone.get("/health").json(200);
        drop(lock);
        waiting.into_iter().for_each(|decision| _ = decision.join().unwrap().json(200));
    });
    anyone.get("/ready").json(200);
    assert_eq!(running.sandbox.audited(), 2);
}

#[test]
fn reader_work_takes_no_place_from_other_decisions() {
    let model = example("../crates/onus-reader/tests/tiny-model");
    let running =
        Running::with(&format!("--queue-depth 1 --reader-queue-depth 1 --reader '{}'", model.display()));
    let read =
        || running.admin.post("/api/evaluate", &json!({"text": "Ada sails.", "sources": ["Ada rows."]}));

    let lock = running.lock_ledger();
    thread::scope(|scope| {
        let reading = scope.spawn(read);
        running.await_metric(r#"onus_queue_depth{queue="reader"} 1"#);
        assert!(read().json(503)["detail"].as_str().unwrap().contains("use a reader"));
        let deciding = scope.spawn(|| running.admin.post(DECIDE, &release("Treasury funds HHS.")));
        running.await_metric(r#"onus_queue_depth{queue="decisions"} 1"#);
        drop(lock);
        assert_eq!([reading, deciding].map(|it| it.join().unwrap().status), [200; 2]);
    });
}

#[test]
fn an_export_is_said_to_need_the_reader_once_one_has_decided() {
    let model = example("../crates/onus-reader/tests/tiny-model");
    let running = Running::with(&format!("--reader '{}'", model.display()));
    let needs_reader = || running.admin.get("/api/export/needs").json(200)["reader"].clone();

    running.admin.post(DECIDE, &release("Treasury funds HHS.")).json(200);
    assert_eq!(needs_reader(), false);
    running.admin.post("/api/evaluate", &json!({"text": "Ada sails.", "sources": ["Ada rows."]})).json(200);
    assert_eq!(needs_reader(), true);
}

#[test]
fn a_client_is_told_to_close_a_connection_whose_body_was_not_read() {
    let running = Running::new();
    let request = release("Treasury funds HHS.");

    assert_eq!(running.server.anonymous().post(DECIDE, &request).header("connection"), "close");
    assert!(!running.admin.post(DECIDE, &request).headers.contains_key("connection"));
    assert!(!running.admin.get("/health").headers.contains_key("connection"));
}

#[test]
fn a_publisher_that_is_down_shows_in_the_metrics_and_is_caught_up() {
    let sandbox = Sandbox::new();
    sandbox.write("blocked", "a file, where the folder should be");
    sandbox.write(".onus/onus.toml", "anchors.archive = { kind = 'folder', path = '../blocked' }");
    let server = sandbox.serve("");
    let admin = server.client(&sandbox.token("admin"));
    let is_failing = |flag| {
        admin.get("/metrics").text().contains(&format!("onus_anchor_failing{{publisher=\"archive\"}} {flag}"))
    };

    let seq = admin.post("/api/checkpoints", &json!({})).json(200)["record"]["seq"].take();
    eventually(|| is_failing(1));
    admin.post("/api/evaluate", &json!({"text": "Ada rows.", "sources": ["Ada rows."]})).json(200);
    std::fs::remove_file(sandbox.path("blocked")).unwrap();
    std::fs::create_dir(sandbox.path("blocked")).unwrap();

    eventually(|| admin.get("/api/anchors").json(200)["publishers"][0]["published"] == seq);
    assert!(is_failing(0));
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle("--anchor blocked")["chain"]["anchored_to"], seq);
}

#[test]
fn sigterm_lets_a_decision_finish() {
    let running = Running::new();
    let (lock, _idle) = (running.lock_ledger(), running.connect());
    thread::scope(|scope| {
        let waiting = scope.spawn(|| running.admin.post(DECIDE, &release("Treasury funds HHS.")));
        running.await_metric(r#"onus_queue_depth{queue="decisions"} 1"#);
        running.server.terminate();
        eventually(|| TcpStream::connect(running.server.url.trim_start_matches("http://")).is_err());
        drop(lock);
        assert_eq!(waiting.join().unwrap().json(200)["decision"], "ALLOW");
    });

    assert!(running.server.wait().success());
    assert_eq!(running.sandbox.audited(), 1);
}

#[test]
fn the_log_and_the_metrics_know_a_request_by_its_route_and_hold_none_of_its_text() {
    let running = Running::new();
    let answer =
        running.admin.with_header("x-request-id", "trace-7").post(DECIDE, &release("Treasury funds HHS."));
    assert_eq!(answer.header("x-request-id"), "trace-7");
    running.admin.get("/api/domains/private-words").json(404);
    running
        .await_metric(r#"onus_http_requests_total{method="GET",route="/api/domains/{id}",status="404"} 1"#);
    running.await_metric(r#"onus_decisions_total{capability="decision.decide",outcome="ALLOW"} 1"#);
    running.server.terminate();
    running.server.wait();

    let log = running.sandbox.read("server.log");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["span"]["request_id"] == "trace-7").unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/api/domains/{id}/decide"), &json!(200)));
    assert!(line["span"]["token_id"].is_string());
    assert!(["Treasury", "private-words", &running.admin_token].iter().all(|text| !log.contains(text)));
}

#[test]
fn an_idle_server_writes_the_checkpoint_that_falls_due() {
    let sandbox = Sandbox::new();
    sandbox.write(".onus/onus.toml", "ledger.checkpoint_seconds = 1");
    let _server = sandbox.serve("");

    eventually(|| sandbox.records().iter().any(|record| record["type"] == "checkpoint"));
}

#[test]
fn a_taken_address_is_named() {
    let running = Running::new();
    let address = running.server.url.trim_start_matches("http://");

    running.sandbox.run(&format!("serve --listen {address}")).fails_saying(&["cannot listen", address]);
}

#[test]
#[ignore = "needs openssl and curl"]
fn with_a_certificate_it_serves_only_https() {
    let sandbox = Sandbox::new();
    let run = |program: &str, arguments: &str| {
        Ran::from(sandbox.program(program).args(arguments.split(' ')).output().unwrap())
    };
    let subject = "-subj /CN=onus -addext subjectAltName=IP:127.0.0.1";
    run("openssl", &format!("req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem {subject}"))
        .exits(0);
    sandbox.run("serve --tls-cert cert.pem --tls-key cert.pem").fails_saying(&["no private key"]);
    let server = sandbox.serve("--tls-cert cert.pem --tls-key key.pem");

    assert_eq!(
        run("curl", &format!("-sf --noproxy * --cacert cert.pem {}/health", server.url)).json()["status"],
        "ok"
    );
    assert_ne!(
        run("curl", &format!("-sf --noproxy * {}/health", server.url.replace("https", "http"))).status,
        0
    );
}
