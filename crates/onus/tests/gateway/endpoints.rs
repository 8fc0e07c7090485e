use serde_json::json;

use crate::{
    gateway::{
        provider::{Answer, Gate},
        rig::{CHAT, MESSAGES, Rig, ask, code},
        wire::*,
    },
    support::eventually,
};

const EMBEDDER: &str =
    "[[routes]]\nprovider = \"gamma\"\nfamily = \"vectors\"\nprice_in = 0.5\nendpoints = [\"embeddings\"]";

#[test]
fn models_are_listed_in_the_dialect_of_the_client() {
    let rig = Rig::new();
    let openai = rig.client.get("/v1/models").json(200);
    let anthropic =
        rig.client.with_header("anthropic-version", "2023-06-01").get("/default/v1/models").json(200);

    assert_eq!(json!([openai["object"], openai["data"][0]["id"]]), json!(["list", "profile:default"]));
    assert_eq!(
        json!([anthropic["data"][0]["type"], anthropic["last_id"]]),
        json!(["model", "pin:gamma/large"])
    );
}

#[test]
fn embeddings_and_responses_go_only_to_routes_that_list_them() {
    let rig = Rig::with(EMBEDDER);
    let vectors = json!({"data": [{"embedding": [0.25]}], "usage": {"prompt_tokens": 8, "total_tokens": 8}});
    let response = json!({"output": [], "error": null, "usage": {"input_tokens": 10, "output_tokens": 5}});
    let delta = event(json!({"type": "response.output_text.delta", "delta": "Hi"}));
    let completed = event(json!({"type": "response.completed", "response": response}));
    rig.providers.script("gamma", [Answer::json(200, &vectors)]);
    rig.providers.script(
        "alpha",
        [
            Answer::json(200, &response),
            Answer::stream(delta.clone() + &completed),
            Answer::stream(delta),
            completion("Hi"),
        ],
    );

    let embedded = rig.client.post("/v1/embeddings", &json!({"input": ["a"], "dimensions": 1})).json(200);
    assert_eq!(
        json!([embedded["data"], embedded["x_router"]["cost_usd"]]),
        json!([vectors["data"], 0.000004])
    );
    let seen = rig.providers.last("gamma");
    assert_eq!(
        (&*seen.path, seen.json()),
        ("/gamma/v1/embeddings", json!({"input": ["a"], "dimensions": 1, "model": "vectors"}))
    );

    let respond = |stream| rig.client.post("/v1/responses", &json!({"input": "Hello", "stream": stream}));
    assert_eq!(respond(false).json(200)["x_router"]["cost_usd"], 0.00002);
    assert_eq!(Streamed::of(&respond(true)).x_router()["cost_usd"], 0.00002);
    assert_eq!(Streamed::of(&respond(true)).error.unwrap()["code"], "stream_interrupted");
    assert_eq!(rig.providers.last("alpha").path, "/alpha/v1/responses");

    assert_eq!(rig.chat(json!({})).json(200)["x_router"]["provider"], "alpha");
    assert_eq!(code(&rig.client.post("/v1/responses", &json!({"model": "large"})), 503), "no_candidates");
    assert_eq!(rig.audited().len(), 6);
}

#[test]
fn bad_input_is_refused_in_the_callers_dialect_with_its_place() {
    let rig = Rig::new();
    let with = |members| ask(members).to_string();
    for (body, says) in [
        ("{\"model\": ".to_owned(), "line 1 column"),
        ("[]".to_owned(), "expected a JSON object"),
        (r#"{"model": "", "model": "small"}"#.to_owned(), "\"model\" is given twice"),
        (with(json!({"messages": []})), "messages: there must be at least one"),
        (with(json!({"messages": [{}, "Hello"]})), "messages[1]: invalid type"),
        (with(json!({"stream": "yes"})), "stream: invalid type"),
        (with(json!({"max_tokens": -1})), "max_tokens: invalid value"),
        (with(json!({"timeout_ms": 0})), "timeout_ms: invalid value"),
        (with(json!({"requirements": {"privacy": "nolog"}})), "requirements.privacy: unknown privacy"),
        (with(json!({"requirements": {"min_contxt": 9}})), "did you mean \"min_context\""),
        (with(json!({"Model": "other"})), "Model: write it as \"model\""),
        (with(json!({"api_base": rig.providers.url("gamma")})), "only the host's catalog chooses"),
    ] {
        for (path, kind) in [(CHAT, json!(null)), (MESSAGES, json!("error"))] {
            let refused = rig.client.send("POST", path, &body).unwrap().json(400);
            assert_eq!(
                json!([refused["type"], refused["error"]["type"]]),
                json!([kind, "invalid_request_error"])
            );
            assert!(refused["error"]["message"].as_str().unwrap().contains(says), "{refused}");
        }
    }
    assert!(rig.providers.seen("alpha").is_empty() && rig.audited().is_empty());
}

#[test]
fn a_token_comes_in_either_header_and_a_bad_one_is_refused_in_the_callers_dialect() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("Hi")]);
    let with_key =
        |key: &str| rig.server.anonymous().with_header("x-api-key", key).post(MESSAGES, &ask(json!({})));

    with_key(&rig.token).json(200);
    let refused = with_key("wrong").json(401);
    assert_eq!(json!([refused["type"], refused["error"]["type"]]), json!(["error", "authentication_error"]));
    let auditor = rig.server.client(&rig.sandbox.token("auditor"));
    assert_eq!(auditor.post(CHAT, &ask(json!({}))).json(403)["error"]["type"], "permission_error");
    assert_eq!(rig.client.get("/v1/files").json(404)["error"]["type"], "not_found_error");
}

#[test]
fn a_body_may_hold_32_mib_and_no_more() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("Hi")]);
    let of_size = |bytes: usize| {
        let empty = ask(json!({"padding": ""})).to_string();
        empty.replace("\"padding\":\"", &format!("\"padding\":\"{}", "x".repeat(bytes - empty.len())))
    };

    rig.client.send("POST", CHAT, &of_size(32 << 20)).unwrap().json(200);
    let patient = rig.client.with_header("expect", "100-continue");
    assert_eq!(
        patient.send("POST", MESSAGES, &of_size((32 << 20) + 1)).unwrap().json(413)["error"]["type"],
        "request_too_large"
    );
    assert_eq!(rig.audited().len(), 1);
}

#[test]
fn no_provider_is_called_while_the_ledger_cannot_commit() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("Hi")]);
    rig.chat(json!({})).json(200);
    let database = rusqlite::Connection::open(rig.sandbox.path(".onus/ledger.db")).unwrap();
    let refuse = |kind: &str| {
        let trigger = format!("CREATE TRIGGER broken BEFORE INSERT ON records WHEN NEW.type = '{kind}'");
        database
            .execute_batch(&format!(
                "DROP TRIGGER IF EXISTS broken; {trigger} BEGIN SELECT RAISE(ABORT, 'full'); END"
            ))
            .unwrap();
    };

    refuse("verdict");
    assert_eq!(code(&rig.chat(json!({})), 503), "ledger_unavailable");
    assert_eq!(rig.providers.seen("alpha").len(), 1);

    // Nor does a reply end without its outcome.
    refuse("execution_result");
    assert_eq!(code(&rig.chat(json!({})), 503), "ledger_unavailable");
    rig.providers.script("alpha", [Answer::stream(text_chunk("Hi") + &last_chunks("stop"))]);
    let stream = Streamed::of(&rig.chat(json!({"stream": true})));
    assert_eq!((stream.finish, &stream.error.unwrap()["code"]), (None, &json!("ledger_unavailable")));
    assert_eq!(rig.sandbox.audited(), 3);
}

#[test]
fn a_stream_in_flight_is_finished_before_the_server_stops() {
    let (mut rig, gate) = (Rig::new(), Gate::default());
    rig.providers
        .script("alpha", [Answer::stream(text_chunk("Hi")).then_waits(&gate).then(last_chunks("stop"))]);
    let client = rig.client.clone();
    let in_flight = std::thread::spawn(move || client.post(CHAT, &ask(json!({"stream": true}))));
    eventually(|| rig.providers.seen("alpha").len() == 1);

    rig.server.terminate();
    eventually(|| rig.server.anonymous().send("GET", "/health", "").is_err());
    gate.open();
    assert!(Streamed::of(&in_flight.join().unwrap()).is_done && rig.server.child.wait().unwrap().success());
    assert_eq!(rig.audited_paths(), ["alpha:served"]);
}

#[test]
fn attempts_tokens_and_cost_are_in_the_metrics() {
    let rig = Rig::new();
    rig.providers.script("beta", [message("Hi")]);
    rig.chat(json!({})).json(200);

    let metrics = rig.server.client(&rig.sandbox.token("auditor")).get("/metrics").text();
    for line in [
        r#"onus_gateway_attempts_total{route="alpha/small",ending="failed",reason="network_error"} 1"#,
        r#"onus_gateway_tokens_total{route="beta/small",kind="output"} 5"#,
        r#"onus_gateway_cost_dollars_total{route="beta/small"} 0.000105"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
}
