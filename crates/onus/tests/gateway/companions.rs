//! The routes that clients call beside those that make a reply.

use serde_json::{Value, json};

use crate::gateway::{
    guard::{DENIED, SUPPORTED, guarded},
    provider::Answer,
    rig::{Rig, ask, code},
    tools::gated,
    wire::*,
};

const COUNT: &str = "/v1/messages/count_tokens";
const RESPONSES: &str = "/v1/responses";

fn response(text: &str) -> Value {
    let message =
        json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]});
    json!({"id": "resp_1", "status": "completed", "output": [message], "usage": {"input_tokens": 10, "output_tokens": 5}})
}

#[test]
fn a_count_is_routed_and_recorded_and_costs_nothing() {
    let rig = Rig::new();
    rig.providers.script("beta", [Answer::json(200, &json!({"input_tokens": 12}))]);
    rig.providers
        .script("alpha", [Answer::json(200, &json!({"object": "response.input_tokens", "input_tokens": 9}))]);
    let poor = rig.granted("poor", "--budget 0.000000001");
    assert_eq!(poor.post(&format!("{COUNT}?beta=true"), &ask(json!({}))).json(200)["input_tokens"], 12);
    let seen = rig.providers.last("beta");
    assert_eq!(
        (&*seen.path, seen.json()),
        ("/beta/v1/messages/count_tokens", ask(json!({"model": "beta-1"})))
    );
    assert_eq!(poor.post("/v1/responses/input_tokens", &json!({"input": "Hi"})).json(200)["input_tokens"], 9);

    let refused = rig.client.post(COUNT, &ask(json!({"model": "large"})));
    assert_eq!((&*code(&refused, 400), &refused.json(400)["type"]), ("untranslatable", &json!("error")));
    rig.sandbox.write("partners.json", r#"["min_tier", "partner"]"#);
    let confined = rig.granted("confined", "--envelope partners.json");
    assert_eq!(code(&confined.post(COUNT, &ask(json!({}))), 400), "untranslatable");
    assert_eq!(rig.providers.seen("beta").len(), 1);

    assert_eq!(rig.audited_paths()[..2], ["alpha:untranslatable beta:served", "alpha:served"]);
    assert!(rig.audited().iter().all(|outcome| outcome["cost_nanousd"] == 0));
    assert_eq!(rig.payloads("verdict")[0]["request"]["call"]["counting"], true);
}

#[test]
fn a_provider_that_cannot_count_still_serves() {
    let rig = Rig::new();
    rig.providers.script("beta", [error(503, "api_error", "down")]);
    (0..5).for_each(|_| assert_eq!(rig.client.post(COUNT, &ask(json!({}))).status, 502));
    let ranked = rig.client.post("/x/rank", &json!({"policy_ir": ["policy", ["not", ["is", "breaker_open"]], ["neg", ["field", "price_in"]], ["argmax"], ["id"], ["always", {"action": "abort"}]]}));
    assert_eq!(ranked.json(200)["rejected"], json!([]));
}

#[test]
fn a_model_is_described_by_any_of_its_names() {
    let rig = Rig::new();
    for name in ["small", "family:small", "pin:beta/small", "pin:beta%2Fsmall", "profile:default"] {
        assert_eq!(rig.client.get(&format!("/v1/models/{name}")).json(200)["id"], name.replace("%2F", "/"));
    }
    let anthropic = rig.client.with_header("anthropic-version", "2023-06-01");
    assert_eq!(anthropic.get("/v1/models/small").json(200)["type"], "model");
    assert_eq!(anthropic.get("/v1/models/huge").json(404)["error"]["type"], "not_found_error");
}

#[test]
fn a_stored_response_is_its_makers_alone_to_read_cancel_and_delete() {
    let (rig, agent) = gated();
    rig.providers.script("alpha", [Answer::json(200, &response("Hello"))]);
    rig.client.post(RESPONSES, &json!({"input": "Hi"})).json(200);
    let stranger = rig.granted("stranger", "");
    let asks = [("GET", ""), ("GET", "/input_items?limit=2&order=asc"), ("POST", "/cancel"), ("DELETE", "")];
    for (method, rest) in asks {
        let path = format!("{RESPONSES}/resp_1{rest}");
        let calls = rig.providers.seen("alpha").len();
        assert_eq!(code(&stranger.send(method, &path, "").unwrap(), 404), "object_not_found");
        assert_eq!(rig.client.send(method, &path, "").unwrap().json(200), response("Hello"));
        let seen = rig.providers.last("alpha");
        assert_eq!(
            (&*seen.method, seen.path, rig.providers.seen("alpha").len()),
            (method, format!("/alpha{path}"), calls + 1)
        );
    }
    assert_eq!(code(&rig.client.get(&format!("{RESPONSES}/resp_1?api_key=x")), 400), "invalid_request");

    agent.post(RESPONSES, &json!({"input": "Hi"})).json(200);
    assert_eq!(code(&agent.get(&format!("{RESPONSES}/resp_1")), 403), "tool_not_checkable");
    rig.providers.script("alpha", [error(404, "invalid_request_error", "No such response")]);
    assert_eq!(code(&rig.client.get(&format!("{RESPONSES}/resp_1")), 404), "object_not_found");
}

#[test]
fn the_guard_checks_every_text_that_a_response_gives() {
    let (rig, client) = guarded("");
    let stream = |pieces: &str, done: &str, last: &str| {
        let deltas = pieces
            .split_inclusive(' ')
            .map(|it| json!({"type": "response.output_text.delta", "output_index": 0, "delta": it}));
        let ends = [
            json!({"type": "response.output_text.done", "text": done}),
            json!({"type": "response.completed", "response": response(last)}),
        ];
        Answer::stream(deltas.chain(ends).map(event).collect::<String>())
    };
    let mut pictured = response(SUPPORTED);
    pictured["output"][0] = json!({"type": "image_generation_call", "result": "AAAA"});
    let question = json!([{"role": "user", "content": [{"type": "input_text", "text": "Who funds HHS?"}]}]);
    for (answer, is_streamed, refusal) in [
        (Answer::json(200, &response(DENIED)), false, Some("answer_withheld")),
        (Answer::json(200, &pictured), false, Some("answer_unchecked")),
        (stream(DENIED, SUPPORTED, SUPPORTED), true, Some("answer_withheld")),
        (stream(SUPPORTED, DENIED, SUPPORTED), true, Some("answer_withheld")),
        (stream(SUPPORTED, SUPPORTED, DENIED), true, Some("answer_withheld")),
        (Answer::json(200, &response(SUPPORTED)), false, None),
        (stream(SUPPORTED, SUPPORTED, SUPPORTED), true, None),
    ] {
        rig.providers.script("alpha", [answer]);
        let reply = client.post(RESPONSES, &json!({"input": question, "stream": is_streamed}));
        let Some(refusal) = refusal else {
            assert!(reply.text().contains("funds") && reply.header("x-onus-guard") == "ALLOW");
            continue;
        };
        assert!(code(&reply, 403) == refusal && !reply.text().contains("Brightwater"));
        assert_eq!(
            client.get(&format!("{RESPONSES}/resp_1")).status,
            404,
            "a withheld answer must not be fetched"
        );
    }
    let checked = rig.payloads("verdict").pop().unwrap();
    assert_eq!(
        json!([checked["request"]["text"], checked["request"]["question"]]),
        json!([SUPPORTED, "Who funds HHS?"])
    );
    rig.audited();
}
