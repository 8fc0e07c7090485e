use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::Answer,
        rig::{CHAT, KEY, Rig, ask, code, path, term},
        wire::*,
    },
    support::eventually,
};

const ALPHA: &str = "pin:alpha/small";

fn broken() -> Answer {
    error(500, "server_error", "down")
}

#[test]
fn a_rate_limited_route_is_left_alone_and_the_last_one_gives_the_client_its_wait() {
    let rig = Rig::new();
    rig.providers.script("alpha", [error(429, "rate_limit_error", "slow down").header("retry-after", "70")]);
    rig.providers.script("beta", [message("Hi")]);

    let refused = rig.chat(json!({"model": ALPHA}));
    assert_eq!((code(&refused, 429), refused.header("retry-after")), ("rate_limit".to_owned(), "70"));
    let still = rig.messages(json!({"model": ALPHA}));
    assert_eq!(still.json(429)["error"]["type"], "rate_limit_error");
    assert!((1..=70).contains(&still.header("retry-after").parse().unwrap()));
    assert_eq!(rig.chat(json!({})).json(200)["x_router"]["provider"], "beta");
    assert_eq!(rig.providers.seen("alpha").len(), 1);
    assert_eq!(rig.audited_paths(), ["alpha:rate_limit", "alpha:paused", "alpha:paused beta:served"]);
}

#[test]
fn a_pause_ends() {
    let rig = Rig::new();
    rig.providers.script(
        "alpha",
        [error(429, "rate_limit_error", "").header("retry-after-ms", "200"), completion("Hi")],
    );
    let retry = term(json!(["id"]), json!({"action": "retry_same", "backoff_ms": 250}));

    rig.chat(json!({"policy_ir": retry})).json(200);
    assert_eq!(rig.audited_paths(), ["alpha:rate_limit alpha:served"]);
}

#[test]
fn a_provider_that_rejects_our_key_is_a_bad_gateway() {
    let rig = Rig::new();
    rig.providers.script("alpha", [error(401, "authentication_error", "Incorrect key: plain-wo***lock")]);

    let refused = rig.chat(json!({"model": ALPHA}));
    assert_eq!((code(&refused, 502), refused.header("x-should-retry")), ("auth_error".to_owned(), "false"));
    assert!(!refused.text().contains("plain-wo"));
    assert_eq!(rig.audited_paths(), ["alpha:auth_error"]);
}

#[test]
fn a_key_that_a_provider_echoes_reaches_no_reply_log_or_record() {
    let rig = Rig::new();
    let echo = format!("bad request with {KEY}, to https://host.example/v1?key={}", KEY.replace('-', "%2D"));
    let in_stream = format!("{}data: {}\n\n", text_chunk("Hi"), json!({"error": {"message": echo}}));
    rig.providers.script("alpha", [error(400, "invalid_request_error", &echo), Answer::stream(in_stream)]);

    for stream in [false, true] {
        let reply = rig.chat(json!({"model": ALPHA, "stream": stream})).text();
        assert!(
            reply.contains("bad request with [masked:secret], to [address]") && !reply.contains("unlock"),
            "{reply}"
        );
    }
    assert_eq!(rig.providers.last("alpha").headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(rig.audited().len(), 2);
    rig.sandbox.await_log("bad_request");
    assert!(!rig.sandbox.holds(".", "unlock"));
}

#[test]
fn a_compressed_reply_reaches_the_client_plain_with_its_right_length() {
    let rig = Rig::new();
    let gzipped = |status, kind, body: String| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(body.as_bytes()).unwrap();
        let answer = Answer::new(status, kind).header("content-encoding", "gzip");
        encoder.finish().unwrap().chunks(1500).fold(answer, Answer::then)
    };
    rig.providers.script(
        "alpha",
        [
            gzipped(200, "application/json", completion_of(json!({"content": "Packed"}), "stop").to_string()),
            gzipped(
                400,
                "application/json",
                json!({"error": {"message": "Packed", "code": "context_length_exceeded"}}).to_string(),
            ),
            gzipped(200, "application/json", " ".repeat(33 << 20)),
            gzipped(200, "text/event-stream", text_chunk("Packed") + &last_chunks("stop")),
        ],
    );

    for (status, says) in [(200, "Packed"), (400, "Packed"), (502, "larger than the limit of 32 MiB")] {
        let reply = rig.chat(json!({"model": ALPHA}));
        assert!(
            reply.json(status).to_string().contains(says) && !reply.headers.contains_key("content-encoding")
        );
        assert_eq!(reply.header("content-length"), reply.body.len().to_string());
    }
    assert_eq!(Streamed::of(&rig.chat(json!({"model": ALPHA, "stream": true}))).text, "Packed");
    assert_eq!(
        rig.audited_paths(),
        ["alpha:served", "alpha:context_overflow", "alpha:bad_response", "alpha:served"]
    );
}

#[test]
fn a_redirect_is_not_followed() {
    let rig = Rig::new();
    let elsewhere = format!("{}/chat/completions", rig.providers.url("gamma"));
    rig.providers.script("alpha", [Answer::new(307, "text/plain").header("location", &elsewhere)]);

    let refused = rig.chat(json!({"model": ALPHA}));
    assert_eq!(code(&refused, 502), "bad_response");
    assert!(rig.providers.seen("gamma").is_empty() && !refused.headers.contains_key("location"));
    assert_eq!(rig.audited_paths(), ["alpha:bad_response"]);
}

#[test]
fn a_success_that_is_not_one_fails_over() {
    let rig = Rig::with("[routing.caps]\nbreaker_ms = 0");
    rig.providers.script("beta", [message("Hi")]);
    let mut expected = Vec::new();
    for (answer, reason) in [
        (None, "network_error"),
        (Some(Answer::new(200, "text/html").then("<html>")), "bad_response"),
        (Some(Answer::json(200, &json!({"choices": []}))), "bad_response"),
        (Some(Answer::new(200, "application/json").then("{\"id\"").then_breaks()), "network_error"),
        (Some(error(200, "rate_limit_error", "busy")), "rate_limit"),
        (Some(Answer::json(200, &completion_of(json!({}), "content_filter"))), "content_filter"),
    ] {
        rig.providers.script("alpha", answer);
        assert_eq!(rig.chat(json!({})).json(200)["choices"][0]["message"]["content"], "Hi");
        expected.push(format!("alpha:{reason} beta:served"));
    }
    assert_eq!(rig.audited_paths(), expected);
    // The refused attempt is charged for too.
    assert_eq!(rig.audited().last().unwrap()["cost_nanousd"], 20_000 + 105_000);
}

#[test]
fn a_late_first_token_fails_over_and_the_deadline_ends_the_call() {
    let rig = Rig::new();
    rig.providers.script("alpha", [Answer::stream(": waiting\n\n").then_hangs()]);
    rig.providers
        .script("beta", [Answer::stream(message_start() + &text_block("Hi") + &message_end("end_turn"))]);

    assert_eq!(Streamed::of(&rig.chat(json!({"stream": true, "first_token_timeout_ms": 700}))).text, "Hi");
    assert_eq!(code(&rig.chat(json!({"timeout_ms": 1000})), 504), "timeout");
    rig.providers.script("alpha", [Answer::stream(text_chunk("Hi")).then_hangs()]);
    let cut =
        Streamed::of(&rig.chat(json!({"stream": true, "first_token_timeout_ms": 700, "timeout_ms": 1000})));
    assert_eq!(cut.error.unwrap()["message"], "alpha/small: the reply was late");

    // Three timeouts that a caller chose say nothing against the provider.
    assert_eq!(rig.client.post("/x/rank", &json!({})).json(200)["ranked"][0]["provider"], "alpha");
    assert_eq!(
        rig.audited_paths(),
        ["alpha:timeout beta:served", "alpha:timeout beta:deadline", "alpha:timeout"]
    );
}

#[test]
fn three_failures_open_a_breaker_and_bad_requests_do_not() {
    let rig = Rig::new();
    rig.providers.script("beta", [message("Hi")]);
    let path_taken = || path(&rig.chat(json!({})).json(200)["x_router"]["decision_trace"]["decision_path"]);

    rig.providers.script("alpha", [error(400, "invalid_request_error", "no")]);
    (0..4).for_each(|_| assert_eq!(path_taken(), "alpha:bad_request beta:served"));
    rig.providers.script("alpha", [broken()]);
    (0..3).for_each(|_| assert_eq!(path_taken(), "alpha:server_error beta:served"));
    assert_eq!(path_taken(), "beta:served");
    assert_eq!(rig.payloads("proposal").last().unwrap()["content"]["breakers"], json!({"alpha": true}));

    rig.providers.script("alpha", [completion("Back")]);
    rig.chat(json!({"model": ALPHA})).json(200);
    assert_eq!(path_taken(), "alpha:served");
    assert_eq!(rig.audited().len(), 10);
}

#[test]
fn the_host_caps_the_attempts_and_waits_of_a_callers_plan() {
    let rig = Rig::with("[routing.caps]\nattempts = 3\nbackoff_ms = 20");
    rig.providers.script("alpha", [broken()]);
    let stubborn =
        term(json!(["id"]), json!({"action": "retry_same", "attempts": 1000, "backoff_ms": [5, 1e9]}));

    assert_eq!(code(&rig.chat(json!({"policy_ir": stubborn})), 502), "server_error");
    let outcome = &rig.audited()[0];
    let waits: Value =
        outcome["attempts"].as_array().unwrap().iter().map(|it| it["backoff_ms"].clone()).collect();
    assert_eq!(json!([waits, outcome["stop"]]), json!([[0, 5, 20], "attempt_cap"]));
    assert_eq!(rig.providers.seen("alpha").len(), 3);
}

#[test]
fn a_profile_can_disable_a_provider_for_everyone_and_a_callers_plan_only_for_itself() {
    let rig =
        Rig::with("[profiles.strict]\nretry.unknown = { action = \"disable_provider\", disable_ms = 2000 }");
    let other = rig.granted("other", "");
    rig.providers.script("alpha", [broken()]);
    rig.providers.script("beta", [message("Hi")]);
    let first = |client: &crate::support::Client| {
        client.post("/x/rank", &json!({})).json(200)["ranked"][0]["provider"].clone()
    };

    let harsh = term(json!(["id"]), json!({"action": "disable_provider", "open_breaker_ms": 1e9}));
    rig.chat(json!({"policy_ir": harsh})).json(200);
    assert_eq!([first(&rig.client), first(&other)], ["beta", "alpha"]);

    let third = rig.granted("third", "");
    other.post(CHAT, &ask(json!({"model": "profile:strict"}))).json(200);
    assert_eq!(first(&third), "beta");
    eventually(|| first(&third) == "alpha");
    assert_eq!(rig.audited_paths(), ["alpha:server_error beta:served"; 2]);
}

#[test]
fn a_provider_whose_key_is_not_set_is_skipped() {
    let rig = Rig::new();
    rig.providers.script("gamma", [completion("Hi")]);
    let keyless = rig.sandbox.serve("");

    keyless.client(&rig.token).post(CHAT, &ask(json!({}))).json(200);
    assert_eq!(rig.audited_paths(), ["alpha:no_key beta:no_key gamma:served"]);
}
