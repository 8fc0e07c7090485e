//! A provider's opaque state comes back to it, in either dialect, and reaches no other.

use serde_json::{Value, json};

use crate::gateway::{
    provider::Answer,
    rig::{CHAT, MESSAGES, Rig, ask, code},
    tools::gated,
    wire::*,
};

const SIGNATURE: &str = "CpsBAdHtim8Zr0xX+sealed==";
const SECOND_ANTHROPIC: &str = "[providers.delta]\nkind = 'anthropic'\nbase_url = 'URL'\n\
    [[routes]]\nprovider = 'delta'\nfamily = 'spare'\nsupports = ['tools']\n";

fn signed_call() -> Value {
    json!({
        "index": 0, "id": "call_1", "type": "function", "function": {"name": "refund", "arguments": "{\"amount\":4}"},
        "extra_content": {"google": {"thought_signature": SIGNATURE}},
    })
}

fn signed_message() -> Value {
    json!({"role": "assistant", "content": null, "tool_calls": [signed_call()]})
}

fn thinking() -> Value {
    json!([
        {"type": "thinking", "thinking": "Let me see.", "signature": SIGNATURE},
        {"type": "redacted_thinking", "data": "EmwKAhgB"},
        {"type": "tool_use", "id": "call_1", "name": "refund", "input": {"amount": 4}},
    ])
}

/// A request to `model` that goes on from the assistant's `turn`.
fn after(model: &str, path: &str, turn: &Value) -> Value {
    let result = match path {
        CHAT => json!({"role": "tool", "tool_call_id": "call_1", "content": "Done"}),
        _ => {
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "Done"}]})
        }
    };
    json!({"model": model, "messages": [{"role": "user", "content": "Refund"}, turn, result]})
}

/// Sends the next turn to each of the other routes, none of which may see any state.
fn reaches_no_other(rig: &Rig, path: &str, turn: &Value, others: &[(&str, &str)]) {
    for (provider, model) in others {
        let answer = if ["beta", "delta"].contains(provider) { message("Done") } else { completion("Done") };
        rig.providers.script(provider, [answer]);
        let reply = rig.client.post(path, &after(model, path, turn)).json(200);
        let sent = rig.providers.last(provider).body;
        assert!(
            sent.contains("call_1")
                && !["sealed", "onus:", "Emw", "extra_content"].iter().any(|it| sent.contains(it)),
            "{sent}"
        );
        assert_eq!(
            reply["x_router"]["decision_trace"]["decision_path"][0]["adapted"],
            json!(["foreign_state_omitted"])
        );
    }
}

#[test]
fn geminis_signature_goes_through_an_anthropic_client_and_back() {
    for is_gated in [false, true] {
        let (rig, agent) = gated();
        let client = if is_gated { &agent } else { &rig.client };
        let stream = chunk(signed_message(), None) + &last_chunks("tool_calls");
        let whole = Answer::json(200, &completion_of(signed_message(), "tool_calls"));
        rig.providers.script("alpha", [whole, Answer::stream(stream), completion("Done")]);
        let content = client.post(MESSAGES, &ask(json!({}))).json(200)["content"].take();
        let events = Streamed::of(&client.post(MESSAGES, &ask(json!({"stream": true})))).events;
        let carrier =
            content.as_array().unwrap().iter().find(|block| block["type"] == "redacted_thinking").unwrap();
        assert!(events.iter().any(|event| event["content_block"] == *carrier));

        let turn = json!({"role": "assistant", "content": content});
        client.post(MESSAGES, &after("pin:alpha/small", MESSAGES, &turn)).json(200);
        let sent = rig.providers.last("alpha").json();
        assert_eq!(sent["messages"][1]["tool_calls"][0]["extra_content"], signed_call()["extra_content"]);
        reaches_no_other(&rig, MESSAGES, &turn, &[("beta", "pin:beta/small"), ("gamma", "large")]);
        rig.audited();
    }
}

#[test]
fn anthropics_thinking_goes_through_an_openai_client_and_back() {
    let rig = Rig::new();
    let deltas = [
        json!({"type": "thinking_delta", "thinking": "Let me "}),
        json!({"type": "thinking_delta", "thinking": "see."}),
        json!({"type": "signature_delta", "signature": SIGNATURE}),
    ];
    let stream = message_start()
        + &block(0, json!({"type": "thinking", "thinking": "", "signature": ""}), &deltas)
        + &block(1, thinking()[1].clone(), &[])
        + &block(2, thinking()[2].clone(), &[])
        + &message_end("tool_use");
    rig.providers.script(
        "beta",
        [Answer::json(200, &message_of(thinking(), "tool_use")), Answer::stream(stream), message("Done")],
    );
    let turn = rig.chat(json!({"model": "pin:beta/small"})).json(200)["choices"][0]["message"].take();
    let events = Streamed::of(&rig.chat(json!({"model": "pin:beta/small", "stream": true}))).events;
    assert!(
        events.iter().any(|event| event["choices"][0]["delta"]["extra_content"] == turn["extra_content"])
    );

    rig.client.post(CHAT, &after("pin:beta/small", CHAT, &turn)).json(200);
    assert_eq!(rig.providers.last("beta").json()["messages"][1]["content"], thinking());
    reaches_no_other(&rig, CHAT, &turn, &[("alpha", "pin:alpha/small")]);
}

#[test]
fn within_a_dialect_state_is_untouched_for_its_maker_and_taken_out_for_others_even_after_a_restart() {
    let mut rig = Rig::new();
    let settings =
        rig.sandbox.read(".onus/onus.toml") + &SECOND_ANTHROPIC.replace("URL", &rig.providers.url("delta"));
    rig.sandbox.write(".onus/onus.toml", settings);
    // Google writes = as an escape.
    let escaped = completion_of(signed_message(), "tool_calls").to_string().replace('=', "\\u003d");
    rig.providers.script("alpha", [Answer::new(200, "application/json").then(escaped)]);
    rig.providers.script("beta", [Answer::json(200, &message_of(thinking(), "tool_use"))]);
    let chat_turn = rig.chat(json!({})).json(200)["choices"][0]["message"].take();
    rig.restart();
    rig.client.post(CHAT, &after("pin:alpha/small", CHAT, &chat_turn)).json(200);
    assert_eq!(rig.providers.last("alpha").json()["messages"][1], signed_message());
    reaches_no_other(&rig, CHAT, &chat_turn, &[("gamma", "large")]);

    let turn = json!({"role": "assistant", "content": rig.messages(json!({"model": "pin:beta/small"})).json(200)["content"]});
    let mut next = after("pin:beta/small", MESSAGES, &turn);
    next["thinking"] = json!({"type": "enabled", "budget_tokens": 1024});
    rig.client.post(MESSAGES, &next).json(200);
    assert_eq!(rig.providers.last("beta").json()["messages"][1]["content"], thinking());
    reaches_no_other(&rig, MESSAGES, &turn, &[("delta", "spare")]);
    next["model"] = json!("spare");
    rig.client.post(MESSAGES, &next).json(200);
    assert_eq!(
        rig.providers.last("delta").json()["thinking"],
        Value::Null,
        "it would be refused with no thinking to go on from"
    );
}

#[test]
fn sealed_reasoning_is_left_out_for_another_provider_and_a_sealed_history_cannot_go_there() {
    let rig = Rig::with("[[routes]]\nprovider = 'gamma'\nfamily = 'spare'\nendpoints = ['responses']");
    let [reasoning, compaction] = ["reasoning", "compaction"]
        .map(|kind| json!({"type": kind, "encrypted_content": format!("{kind}-sealed")}));
    let answer =
        Answer::json(200, &json!({"id": "resp_1", "status": "completed", "output": [reasoning, compaction]}));
    ["alpha", "gamma"].into_iter().for_each(|name| rig.providers.script(name, [answer.clone()]));
    let send = |model: &str, item: &Value| {
        rig.client.post(
            "/v1/responses",
            &json!({"model": model, "input": [item, {"role": "user", "content": "More"}]}),
        )
    };
    send("small", &reasoning).json(200);
    assert_eq!(code(&send("spare", &compaction), 400), "untranslatable");
    send("spare", &reasoning).json(200);
    assert!(!rig.providers.last("gamma").body.contains("sealed"));
}

#[test]
fn a_call_that_gemini_did_not_make_is_marked_as_unsigned() {
    let mut rig = Rig::new();
    rig.sandbox.replace_in(".onus/onus.toml", "gamma = { kind = \"openai\"", "gamma = { kind = \"gemini\"");
    rig.sandbox.replace_in(
        ".onus/onus.toml",
        "family = \"large\"",
        "family = \"large\"\nmodel = \"gemini-3-pro\"",
    );
    rig.restart();
    rig.providers.script("gamma", [completion("Done")]);
    rig.client
        .post(MESSAGES, &after("large", MESSAGES, &json!({"role": "assistant", "content": thinking()})))
        .json(200);
    let signature = &rig.providers.last("gamma").json()["messages"][1]["tool_calls"][0]["extra_content"];
    assert_eq!(*signature, json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));
}
