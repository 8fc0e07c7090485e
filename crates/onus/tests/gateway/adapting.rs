//! An ordinary request survives a failover to any route, and the record says what that took.

use serde_json::{Value, json};

use crate::gateway::{
    provider::Answer,
    rig::{Rig, code, path},
    wire::*,
};

/// A rig whose first route is down, so that a call falls to Anthropic's dialect, and then to OpenAI's again.
fn failing_over() -> Rig {
    let rig = Rig::new();
    rig.providers.script("alpha", [error(503, "api_error", "down")]);
    rig.providers.script("beta", [message("Hello")]);
    rig.providers.script("gamma", [completion("Hello")]);
    rig
}

/// What the last call's last attempt adapted.
fn adapted(rig: &Rig) -> Value {
    rig.audited().last().unwrap()["attempts"].as_array().unwrap().last().unwrap()["adapted"].clone()
}

#[test]
fn a_sampler_that_does_nothing_is_left_out_and_two_that_do_pass_the_route_over() {
    let rig = failing_over();
    for (asked, sent) in [((0.2, 1.0), json!([0.2, null])), ((1.0, 0.9), json!([null, 0.9]))] {
        rig.chat(json!({"temperature": asked.0, "top_p": asked.1})).json(200);
        let body = rig.providers.last("beta").json();
        assert_eq!(json!([body["temperature"], body["top_p"]]), sent);
        assert_eq!(adapted(&rig), json!(["neutral_sampling_omitted"]));
    }
    let reply = rig.chat(json!({"temperature": 0.2, "top_p": 0.9})).json(200);
    assert!(
        path(&reply["x_router"]["decision_trace"]["decision_path"])
            .ends_with("beta:untranslatable gamma:served")
    );
    assert_eq!((rig.providers.seen("beta").len(), adapted(&rig)), (2, Value::Null));
}

#[test]
fn a_stop_sequence_that_the_provider_refuses_is_applied_by_the_gateway() {
    let rig = failing_over();
    let call = json!({"type": "tool_use", "id": "t1", "name": "late", "input": {}});
    let whole = message_of(json!([{"type": "text", "text": "One\n\nTwo"}, call]), "tool_use");
    let pieces = ["On", "e\n", "\nTw", "o"].map(|text| json!({"type": "text_delta", "text": text}));
    let stream = message_start()
        + &block(0, json!({"type": "text", "text": ""}), &pieces)
        + &block(1, call, &[json!({"type": "input_json_delta", "partial_json": "{}"})])
        + &message_end("tool_use");
    rig.providers.script("beta", [Answer::json(200, &whole), Answer::stream(stream)]);

    let reply = rig.chat(json!({"stop": ["\n\n", "END"]})).json(200);
    assert_eq!(
        reply["choices"][0],
        json!({"index": 0, "message": {"role": "assistant", "content": "One"}, "finish_reason": "stop"})
    );
    assert_eq!(rig.providers.last("beta").json()["stop_sequences"], json!(["END"]));

    let stream = Streamed::of(&rig.chat(json!({"stop": "\n", "stream": true})));
    assert_eq!((&*stream.text, stream.finish.as_deref(), stream.calls.len()), ("One", Some("stop"), 0));
    assert_eq!(rig.providers.last("beta").json()["stop_sequences"], Value::Null);

    let stream = Streamed::of(&rig.messages(json!({"stop_sequences": ["\n\n"], "stream": true})));
    assert_eq!((&*stream.text, stream.finish.as_deref()), ("One", Some("stop_sequence")));
    let unmet = Streamed::of(&rig.chat(json!({"stop": "\n\n\n", "stream": true})));
    assert_eq!((&*unmet.text, unmet.calls.len()), ("One\n\nTwo", 1));
    assert_eq!(adapted(&rig), json!(["stops_applied"]));
}

#[test]
fn a_fifth_stop_sequence_and_a_long_user_fit_openai() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("a 5 b")]);
    let user = "u".repeat(150);
    let reply = rig
        .messages(json!({"stop_sequences": ["1", "2", "3", "4", "5"], "metadata": {"user_id": user}}))
        .json(200);
    assert_eq!(
        json!([reply["content"][0]["text"], reply["stop_reason"], reply["stop_sequence"]]),
        json!(["a ", "stop_sequence", "5"])
    );
    let sent = rig.providers.last("alpha").json();
    assert_eq!((sent["stop"].as_array().unwrap().len(), sent["user"].as_str().unwrap().len()), (4, 64));
    assert_eq!(adapted(&rig), json!(["stops_applied", "user_hashed"]));

    rig.messages(json!({"metadata": {"user_id": "ada"}})).json(200);
    assert_eq!((&rig.providers.last("alpha").json()["user"], adapted(&rig)), (&json!("ada"), Value::Null));
}

#[test]
fn the_limit_goes_in_the_member_that_the_provider_takes() {
    let mut rig = Rig::new();
    rig.sandbox.replace_in(
        ".onus/onus.toml",
        "tier = \"partner\"",
        "limit_member = \"max_completion_tokens\"",
    );
    rig.restart();
    ["alpha", "gamma"].into_iter().for_each(|name| rig.providers.script(name, [completion("Hello")]));
    for (provider, model, given, sent) in [
        ("alpha", "small", "max_completion_tokens", json!([null, 7])),
        ("alpha", "small", "max_tokens", json!([7, null])),
        ("gamma", "large", "max_completion_tokens", json!([null, 7])),
        ("gamma", "large", "max_tokens", json!([null, 7])),
    ] {
        rig.chat(json!({"model": model, given: 7})).json(200);
        let body = rig.providers.last(provider).json();
        assert_eq!(json!([body["max_tokens"], body["max_completion_tokens"]]), sent);
    }
    assert_eq!(adapted(&rig), json!(["limit_renamed"]));
}

#[test]
fn a_schema_is_strict_only_if_openai_can_hold_it() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("{}")]);
    let closed = |required| json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": required, "additionalProperties": false});
    let nested = json!({"type": "object", "properties": {"list": {"type": "array", "items": closed(json!([]))}}, "required": ["list"], "additionalProperties": false});
    for (schema, is_strict) in [(closed(json!(["a"])), true), (closed(json!([])), false), (nested, false)] {
        let tools = json!([{"name": "t", "input_schema": schema, "strict": true}]);
        rig.messages(
            json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}, "tools": tools}),
        )
        .json(200);
        let sent = rig.providers.last("alpha").json();
        assert_eq!(
            sent["response_format"]["json_schema"],
            json!({"name": "reply", "schema": schema, "strict": is_strict})
        );
        assert_eq!(sent["tools"][0]["function"]["strict"], is_strict);
    }
    assert_eq!(adapted(&rig), json!(["schema_not_strict"]));
}

#[test]
fn constraints_that_anthropic_cannot_enforce_are_told_to_the_model() {
    let rig = failing_over();
    let ask = |schema: Value| {
        rig.chat(json!({"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}}))
    };
    let properties = json!({
        "minimum": {"type": "integer", "description": "Age", "minimum": 0},
        "tags": {"type": "array", "minItems": 1, "maxItems": 3, "items": {"type": "string", "format": "date", "maxLength": 9}},
    });
    ask(json!({"type": "object", "properties": properties})).json(200);
    let properties = json!({
        "minimum": {"type": "integer", "description": "Age\n\n{minimum: 0}"},
        "tags": {"type": "array", "minItems": 1, "description": "{maxItems: 3}",
            "items": {"type": "string", "format": "date", "description": "{maxLength: 9}"}},
    });
    assert_eq!(
        rig.providers.last("beta").json()["output_config"]["format"]["schema"],
        json!({"type": "object", "properties": properties, "additionalProperties": false})
    );
    assert_eq!(adapted(&rig), json!(["constraints_described", "schema_closed"]));

    assert_eq!(
        code(&ask(json!({"type": "object", "additionalProperties": {"type": "string"}})), 502),
        "server_error"
    );
    assert_eq!(rig.audited_paths().last().unwrap(), "alpha:server_error beta:untranslatable");
}

#[test]
fn turns_and_schemas_that_anthropic_refuses_are_fitted_or_pass_it_over() {
    let rig = failing_over();
    let turn = |role, content| json!({"role": role, "content": content});
    rig.chat(json!({"messages": [turn("user", "Why?"), turn("assistant", "Answer: ")]})).json(200);
    assert_eq!(rig.providers.last("beta").json()["messages"][1]["content"][0]["text"], "Answer:");
    assert_eq!(adapted(&rig), json!(["prefill_trimmed"]));

    let object = |member| json!({"type": "object", "properties": {"next": member}});
    let format = |last| {
        let mut schema = object(json!({"$ref": "#/$defs/a"}));
        schema["$defs"] = json!({"a": object(json!({"$ref": "#/$defs/b"})), "b": object(last)});
        json!({"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}})
    };
    for (request, is_sent) in [
        (json!({"messages": [turn("system", "Say hello.")]}), false),
        (format(json!({"$ref": "#/$defs/a"})), false),
        (format(json!({"type": "string"})), true),
    ] {
        let before = rig.providers.seen("beta").len();
        rig.chat(request);
        let attempts = rig.audited_paths().pop().unwrap();
        assert_eq!(rig.providers.seen("beta").len() > before, is_sent, "{attempts}");
        assert_eq!(attempts.contains("beta:untranslatable"), !is_sent, "{attempts}");
    }
}
