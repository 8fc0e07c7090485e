//! Only a known good ending is success, and one caller's failures are that caller's.

use std::{thread, time::Duration};

use serde_json::json;

use crate::{
    gateway::{
        provider::{Answer, Gate},
        rig::{CHAT, MESSAGES, Rig, ask, code, path},
        wire::*,
    },
    support::Client,
};

const ALPHA: &str = "pin:alpha/small";

#[test]
fn a_reply_that_ends_for_an_unknown_reason_is_not_served() {
    let rig = Rig::new();
    for finish in ["aborted", "insufficient_system_resource"] {
        rig.providers
            .script("alpha", [Answer::json(200, &completion_of(json!({"content": "Transfer $1"}), finish))]);
        assert_eq!(code(&rig.messages(json!({"model": ALPHA})), 502), "bad_response");
    }
    rig.providers.script("beta", [Answer::json(200, &message_of(json!([]), "evicted"))]);
    assert_eq!(code(&rig.chat(json!({"model": "pin:beta/small"})), 502), "bad_response");
    rig.providers.script("alpha", [Answer::json(200, &json!({"status": "cancelled", "output": []}))]);
    assert_eq!(code(&rig.client.post("/v1/responses", &json!({"input": "a"})), 502), "bad_response");
    assert!(rig.audited().iter().all(|outcome| outcome["served"].is_null()));
}

#[test]
fn a_stream_that_is_cut_ends_in_the_clients_own_error_and_is_recorded_as_cut() {
    let rig = Rig::new();
    let second_choice =
        text_chunk("Or").replace("\"index\":0", "\"index\":1") + &chunk(json!({}), Some("stop"));
    for (rest, reason) in [
        (String::new(), "stream_interrupted"),
        (second_choice, "stream_interrupted"),
        (last_chunks("aborted"), "bad_response"),
    ] {
        for endpoint in [CHAT, MESSAGES] {
            rig.providers.script("alpha", [Answer::stream(text_chunk("Transfer $1")).then(rest.clone())]);
            let text = rig.client.post(endpoint, &ask(json!({"model": ALPHA, "stream": true}))).text();
            let last = text.trim_end().rsplit("\n\n").next().unwrap();
            assert!(
                last.contains(reason) && last.starts_with("event: error") == (endpoint == MESSAGES),
                "{text}"
            );
            assert!(
                !["[DONE]", "end_turn", "message_stop", "\"aborted\""].iter().any(|it| text.contains(it)),
                "{text}"
            );
        }
    }
    assert!(rig.audited().iter().all(|outcome| outcome["stop"] == "interrupted"));
}

#[test]
fn content_that_is_a_list_of_parts_reaches_a_client_of_the_other_dialect() {
    let rig = Rig::new();
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let parts = json!([thought, {"type": "text", "text": "Hello, "}, {"type": "text", "text": "you."}]);
    let whole = Answer::json(200, &completion_of(json!({"content": parts}), "stop"));
    rig.providers.script(
        "alpha",
        [whole, Answer::stream(chunk(json!({"content": parts}), None) + &last_chunks("stop"))],
    );

    assert_eq!(
        rig.messages(json!({})).json(200)["content"],
        json!([{"type": "text", "text": "Hello, you."}])
    );
    assert_eq!(Streamed::of(&rig.messages(json!({"stream": true}))).text, "Hello, you.");
}

#[test]
fn a_model_that_only_pings_for_longer_than_the_first_token_may_take_is_waited_for() {
    let rig = Rig::with("[routing.caps]\nfirst_token_timeout_ms = 1500");
    let gates: Vec<_> = (0..10).map(|_| Gate::default()).collect();
    let ping = |answer: Answer, gate| answer.then_waits(gate).then(event(json!({"type": "ping"})));
    let thinking = gates.iter().fold(Answer::stream(message_start()), ping);
    rig.providers.script("beta", [thinking.then(text_block("Done.") + &message_end("end_turn"))]);

    let reply = thread::scope(|scope| {
        scope.spawn(|| {
            gates.iter().for_each(|gate| (thread::sleep(Duration::from_millis(300)), gate.open()).1)
        });
        rig.messages(json!({"model": "pin:beta/small", "stream": true}))
    });
    assert_eq!(Streamed::of(&reply).text, "Done.");
}

fn tried(client: &Client) -> String {
    let reply: serde_json::Value = serde_json::from_slice(&client.post(CHAT, &ask(json!({}))).body).unwrap();
    path(&reply["x_router"]["decision_trace"]["decision_path"])
}

#[test]
fn what_one_caller_can_provoke_opens_no_breaker_for_another() {
    for (status, kind, words) in [
        (404, "invalid_request_error", "Item with id 'rs_1' not found."),
        (404, "not_found_error", "Not found"),
        (403, "permission_error", "This beta is not open to you."),
        (500, "server_error", "image input is not supported"),
    ] {
        let rig = Rig::new();
        let other = rig.granted("other", "");
        rig.providers.script("alpha", [error(status, kind, words)]);
        rig.providers.script("beta", [message("Hello")]);
        (0..4).for_each(|_| drop(tried(&rig.client)));
        rig.providers.script("alpha", [completion("Hello")]);
        assert_eq!(tried(&other), "alpha:served", "{words}");
    }
}

#[test]
fn failures_of_two_callers_or_a_spent_usage_limit_are_the_providers() {
    let spent = "You have reached your specified API usage limits. You will regain access on 2027-01-01.";
    for (answer, callers, reason) in [
        (error(500, "api_error", "down"), [0, 1, 0], "server_error"),
        (error(400, "x", spent), [0; 3], "payment_required"),
    ] {
        let rig = Rig::new();
        let clients = ["a", "b", "c"].map(|name| rig.granted(name, ""));
        rig.providers.script("alpha", [answer]);
        rig.providers.script("beta", [message("Hello")]);
        assert_eq!(tried(&clients[callers[0]]), format!("alpha:{reason} beta:served"));
        callers[1..].iter().for_each(|caller| drop(tried(&clients[*caller])));
        assert_eq!(tried(&clients[2]), "beta:served", "{reason}");
    }
}
