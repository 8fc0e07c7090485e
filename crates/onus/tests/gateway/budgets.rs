use std::{sync::mpsc, thread};

use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::{Answer, Gate},
        rig::{CHAT, Rig, ask, code},
        wire::*,
    },
    support::eventually,
};

/// At alpha's prices a call of [`short`] reserves a little over $0.002, and costs $0.00002.
const ONE_CALL: &str = "--budget 0.003";

fn short() -> Value {
    ask(json!({"model": "pin:alpha/small", "max_tokens": 1000}))
}

#[test]
fn cached_tokens_have_their_own_prices() {
    let rig = Rig::new();
    let mut answer = message_of(json!([]), "end_turn");
    answer["usage"] = json!({"input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550});
    rig.providers.script("beta", [Answer::json(200, &answer)]);

    let reply = rig.chat(json!({"model": "pin:beta/small"})).json(200);
    assert_eq!(
        json!([reply["x_router"]["cost_usd"], reply["usage"]["prompt_tokens"]]),
        json!([0.054399, 12_307])
    );
    assert_eq!(rig.audited()[0]["cost_nanousd"], 54_399_000);
}

#[test]
fn of_eight_calls_at_once_on_a_budget_for_one_only_one_goes_through() {
    let (rig, gate) = (Rig::new(), Gate::default());
    let client = rig.granted("thrifty", ONE_CALL);
    let body = completion_of(json!({"content": "Hi"}), "stop").to_string();
    rig.providers.script("alpha", [Answer::new(200, "application/json").then_waits(&gate).then(body)]);

    let (sender, replies) = mpsc::channel();
    for _ in 0..8 {
        let (client, sender) = (client.clone(), sender.clone());
        thread::spawn(move || sender.send(client.post(CHAT, &short())));
    }
    replies.iter().take(7).for_each(|reply| assert_eq!(code(&reply, 402), "budget_exhausted"));
    gate.open();
    replies.recv().unwrap().json(200);
    assert_eq!(rig.providers.seen("alpha").len(), 1);

    // What was reserved and not spent is free again.
    client.post(CHAT, &short()).json(200);
    assert_eq!(rig.payloads("budget_update")[1]["left_nanousd"], 3_000_000 - 20_000);
    assert_eq!((rig.payloads("budget_exhausted").len(), rig.audited().len()), (7, 9));
}

#[test]
fn a_reservation_is_released_after_an_error_and_charged_when_the_client_leaves() {
    let rig = Rig::new();
    let token = rig.grant("thrifty", ONE_CALL);
    let client = rig.server.client(&token);
    rig.providers
        .script("alpha", [error(500, "server_error", ""), Answer::new(200, "application/json").then_hangs()]);

    client.post(CHAT, &short()).json(502);
    let connection = rig.open(&token, short());
    eventually(|| rig.providers.seen("alpha").len() == 2);
    drop(connection);
    eventually(|| rig.payloads("execution_result").len() == 2);
    client.post(CHAT, &short()).json(402);
    assert_eq!(rig.audited()[0]["cost_nanousd"], 0);
}

#[test]
fn spending_and_rates_survive_a_kill_and_the_audit_lists_the_call_that_was_cut_off() {
    let mut rig = Rig::new();
    let (thrifty, slow) = (rig.grant("thrifty", ONE_CALL), rig.grant("slow", "--calls-per-minute 1"));
    rig.providers.script("alpha", [completion("Hi"), Answer::new(200, "application/json").then_hangs()]);
    rig.server.client(&slow).post(CHAT, &short()).json(200);
    let _connection = rig.open(&thrifty, short());
    eventually(|| rig.providers.seen("alpha").len() == 2);
    rig.restart();

    assert_eq!(code(&rig.server.client(&thrifty).post(CHAT, &short()), 402), "budget_exhausted");
    let limited = rig.server.client(&slow).post(CHAT, &short());
    assert_eq!(code(&limited, 429), "rate_limited");
    assert!((1..=60).contains(&limited.header("retry-after").parse().unwrap()));

    rig.sandbox.export_bundle();
    let report = rig.sandbox.audit_bundle("");
    let cut_off = &rig.payloads("budget_update")[0]["call"];
    assert_eq!(
        json!([report["ok"], report["replayed"], report["calls_without_outcome"]]),
        json!([true, 3, [cut_off]])
    );
}

#[test]
fn a_budget_bounds_a_request_with_no_limit_and_passes_over_routes_that_are_unpriced_or_too_dear() {
    let rig = Rig::with(
        "[[routes]]\nprovider = \"gamma\"\nfamily = \"free\"\n[profiles.dearest]\nscorer = [\"field\", \"price_in\"]",
    );
    let client = rig.granted("thrifty", "--budget 0.01 --budget-period day");
    rig.providers.script("alpha", [completion("Hi")]);
    rig.providers.script("gamma", [completion("Hi")]);

    let reply = client.post(CHAT, &ask(json!({"model": "profile:dearest"}))).json(200);
    assert_eq!(reply["x_router"]["decision_trace"]["rejected"][0]["reason"], "missing_capability:priced");
    assert_eq!(rig.providers.last("alpha").json()["max_tokens"], 4096);
    assert_eq!(code(&client.post(CHAT, &ask(json!({"model": "free"}))), 503), "no_candidates");
    assert_eq!(rig.chat(json!({"model": "free"})).json(200)["x_router"]["cost_usd"], Value::Null);
    assert_eq!(rig.audited_paths(), ["gamma:budget beta:budget alpha:served", "", "gamma:served"]);
}
