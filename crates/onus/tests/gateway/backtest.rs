use serde_json::{Value, json};

use crate::{
    gateway::{
        rig::{CHAT, Rig, ask},
        wire::{completion, message},
    },
    support::eventually,
};

fn answering() -> Rig {
    let rig = Rig::with("[profiles.dearest]\nscorer = [\"field\", \"price_in\"]");
    rig.providers.script("alpha", [completion("Hi")]);
    rig.providers.script("beta", [message("Hi")]);
    rig.providers.script("gamma", [completion("Hi")]);
    rig
}

fn backtest(rig: &Rig, options: &str) -> Value {
    rig.sandbox.run(&format!("backtest --json {options}")).json()
}

#[test]
fn pins_and_envelopes_hold_and_recorded_tokens_are_priced_on_each_route() {
    let rig = answering();
    rig.sandbox.write("cheap.json", r#"["cmp", "price_in", "le", 3]"#);
    let first = rig.chat(json!({})).json(200)["x_router"]["record"]["seq"].take();
    rig.chat(json!({"model": "pin:alpha/small"})).json(200);
    rig.granted("bound", "--envelope cheap.json").post(CHAT, &ask(json!({}))).json(200);

    let report = backtest(&rig, "--profile dearest --replacing default");
    let brief = |it: &Value| {
        let (was, now) = (&it["recorded"], &it["backtested"]);
        json!([it["outcome"], was["decisions"], was["cost_nanousd"], now["decisions"], now["cost_nanousd"]])
    };
    // Each reply has 10 tokens in and 5 out.
    assert_eq!(
        report["shares"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([
            ["alpha/small", 3, 60_000, 1, 20_000],
            ["beta/small", 0, 0, 1, 105_000],
            ["gamma/large", 0, 0, 1, 150_000]
        ])
    );
    let cut =
        rig.sandbox.run(&format!("backtest --profile dearest --replacing default --to {first}")).exits(3);
    assert!(cut.stdout.contains("from $0.00002 to $0.00015") && cut.stdout.contains("latency"), "{cut:?}");
}

#[test]
fn a_range_reads_the_state_that_was_observed_before_it() {
    let rig = answering();
    eventually(|| rig.chat(json!({})).status == 200 && !rig.payloads("proposal").is_empty());
    let last = rig.chat(json!({})).json(200)["x_router"]["record"]["seq"].take();
    assert_eq!(backtest(&rig, "--profile default")["ok"], true);

    // Only the route that has served has a latency.
    let untried = json!(["cmp", "latency_ms", "gt", 1e9]);
    let term = json!(["policy", untried, ["zero"], ["argmax"], ["id"], ["always", {"action": "abort"}]]);
    rig.sandbox.write("untried.json", term.to_string());
    let report = backtest(&rig, &format!("--policy untried.json --from {last}"));
    assert_eq!(json!([report["decisions"], report["changes"][0]["to"]]), json!([1, "beta/small"]));
}
