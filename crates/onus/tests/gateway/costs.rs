//! A cost is exact, or else it is given as bounds.

use serde_json::{Value, json};

use crate::gateway::{
    provider::Answer,
    rig::{CHAT, Rig, ask, code},
    wire::*,
};

fn priced(rig: &Rig, usage: Value) -> Value {
    let mut reply = message_of(json!([{"type": "text", "text": "Hello"}]), "end_turn");
    reply["usage"] = usage;
    rig.providers.script("beta", [Answer::json(200, &reply)]);
    let x_router = rig.messages(json!({"model": "pin:beta/small"})).json(200)["x_router"].take();
    json!([x_router["cost_usd"], x_router["cost_bounds_usd"]])
}

#[test]
fn anthropics_cache_has_its_published_prices_and_every_iteration_counts() {
    let rig = Rig::new();
    let run = |kind: &str, input: u32| json!({"type": kind, "input_tokens": input, "output_tokens": 1000});
    let with_runs = |runs: Value| json!({"input_tokens": 20_000, "output_tokens": 1000, "iterations": runs});
    let hour = json!({"ephemeral_1h_input_tokens": 4000});
    for (usage, cost) in [
        (json!({"input_tokens": 0, "cache_read_input_tokens": 30_000}), json!([0.009, null])),
        (json!({"cache_creation_input_tokens": 10_000, "cache_creation": hour}), json!([0.0465, null])),
        (with_runs(json!([run("compaction", 180_000), run("message", 20_000)])), json!([0.63, null])),
        (
            with_runs(json!([run("advisor_message", 10_000), run("message", 20_000)])),
            json!([null, {"at_least": 0.12, "at_most": null}]),
        ),
        (
            json!({"input_tokens": 1000, "server_tool_use": {"web_search_requests": 2}}),
            json!([null, {"at_least": 0.003, "at_most": null}]),
        ),
    ] {
        assert_eq!(priced(&rig, usage.clone()), cost, "{usage}");
    }
    assert_eq!(rig.audited()[3]["cost_bounds_nanousd"], json!({"at_least": 120_000_000, "at_most": null}));
}

#[test]
fn cached_input_with_no_price_of_its_own_is_a_bound() {
    let rig = Rig::new();
    let mut reply = completion_of(json!({"content": "Hello"}), "stop");
    reply["usage"] = json!({"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 800}});
    rig.providers.script("gamma", [Answer::json(200, &reply)]);

    let x_router = &rig.chat(json!({"model": "large"})).json(200)["x_router"];
    assert_eq!(x_router["cost_bounds_usd"], json!({"at_least": 0.001, "at_most": 0.005}));
    assert_eq!(rig.audited()[0]["cost_nanousd"], Value::Null);
}

#[test]
fn a_reply_that_is_cut_off_before_its_first_token_is_charged_at_the_most_that_it_can_have_cost() {
    let rig = Rig::new();
    let client = rig.granted("thrifty", "--budget 1");
    rig.providers.script("beta", [Answer::stream(message_start()).then_hangs()]);
    let request =
        json!({"model": "pin:beta/small", "stream": true, "max_tokens": 1000, "first_token_timeout_ms": 500});
    assert_eq!(code(&client.post(CHAT, &ask(request)), 504), "timeout");

    let outcome = &rig.audited()[0];
    let (least, most) =
        (&outcome["cost_bounds_nanousd"]["at_least"], &outcome["cost_bounds_nanousd"]["at_most"]);
    assert!(
        outcome["cost_nanousd"].is_null() && least.as_u64() > Some(0) && most.as_u64() > Some(15_000_000)
    );
    assert_eq!(&rig.sandbox.run("token list --json").json()["tokens"][1]["spent_nanousd"], most);
}
