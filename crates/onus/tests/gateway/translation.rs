use serde_json::json;

use crate::gateway::{
    provider::Answer,
    rig::{CHAT, KEY, MESSAGES, Rig, code},
    wire::*,
};

const ALPHA: &str = "pin:alpha/small";
const BETA: &str = "pin:beta/small";

#[test]
fn a_same_dialect_call_is_forwarded_as_it_was_written() {
    let rig = Rig::new();
    let unusual = r#""enable_thinking":false,"messages":[{"role":"assistant","content":[{"type":"thinking","signature":"Ab+/\u003d"}]}],"tools":[{"properties": {"zebra":1.50,"apple":12345678901234567890123}}],"max_tokens":9"#;
    let chat_reply = r#"{"zebra":1.50,"choices":[{"message":{"content":"Hi","apple": 1}}]"#;
    let messages_reply = r#"{"zebra":1.50,"content":[{"type":"thinking","signature":"Ab+/\u003d"}]"#;
    let client = rig.client.with_header("anthropic-beta", "new-thing").with_header("cookie", "a=b");

    for (path, provider, reply) in [(CHAT, "alpha", chat_reply), (MESSAGES, "beta", messages_reply)] {
        rig.providers.script(provider, [Answer::new(200, "application/json").then(format!("{reply}}}"))]);
        let ours = r#""timeout_ms":60000,"first_token_timeout_ms":60000,"requirements":{},"policy_ir":null"#;
        let request = format!(r#"{{{ours},"model":"pin:{provider}/small",{unusual}}}"#);
        let answered = client.send("POST", path, &request).unwrap().text();

        let seen = rig.providers.last(provider);
        assert_eq!(seen.body, format!(r#"{{"model":"{provider}-1",{unusual}}}"#));
        assert_eq!(seen.path, format!("/{provider}{path}"));
        assert!(!format!("{:?}", seen.headers).contains(&rig.token) && !seen.headers.contains_key("cookie"));
        assert!(
            answered.starts_with(&format!(r#"{reply},"x_router":{{"provider":"{provider}""#)),
            "{answered}"
        );
    }
    let headers = rig.providers.last("beta").headers;
    assert_eq!(
        ["x-api-key", "anthropic-version", "anthropic-beta"].map(|name| &*headers[name]),
        [KEY, "2023-06-01", "new-thing"]
    );
    assert_eq!(rig.audited().len(), 2);
}

#[test]
fn an_openai_conversation_reaches_anthropic_with_both_results_in_one_turn() {
    let rig = Rig::new();
    let content = json!([
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "text", "text": "Done."},
        {"type": "tool_use", "id": "c", "name": "now", "input": {}},
    ]);
    rig.providers.script("beta", [Answer::json(200, &message_of(content, "tool_use"))]);
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}});
    let schema = json!({"type": "object", "properties": {"zebra": {}, "apple": {}}});

    let reply = rig.chat(json!({
        "model": BETA, "temperature": 1.5, "stop": "END", "user": "u1", "enable_thinking": true, "seed": 7,
        "tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}, {"type": "function", "function": {"name": "now"}}],
        "tool_choice": "required", "parallel_tool_calls": false,
        "response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema, "strict": true}},
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "name": "ann", "content": [
                {"type": "text", "text": "Look."},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}},
                {"type": "image_url", "image_url": {"url": "https://pictures.example/a.png"}},
            ]},
            {"role": "assistant", "content": "", "tool_calls": [call("fn.a:0", r#"{"n":1}"#), call("b", "")]},
            {"role": "tool", "tool_call_id": "fn.a:0", "content": "one"},
            {"role": "tool", "tool_call_id": "b", "content": "two"},
        ],
    }));

    let text = |text| json!({"type": "text", "text": text});
    let (seen, mut closed) = (rig.providers.last("beta"), schema.clone());
    closed["additionalProperties"] = json!(false);
    assert_eq!(
        seen.json(),
        json!({
            "model": "beta-1", "max_tokens": 4096, "temperature": 1, "stop_sequences": ["END"], "metadata": {"user_id": "u1"},
            "tools": [{"name": "f", "input_schema": schema}, {"name": "now", "input_schema": {"type": "object", "properties": {}}}],
            "tool_choice": {"type": "any", "disable_parallel_tool_use": true},
            "output_config": {"format": {"type": "json_schema", "schema": closed}},
            "system": [text("Be brief.")],
            "messages": [
                {"role": "user", "content": [
                    text("Look."),
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
                    {"type": "image", "source": {"type": "url", "url": "https://pictures.example/a.png"}},
                ]},
                {"role": "assistant", "content": [
                    {"type": "tool_use", "id": "fn_a_0", "name": "f", "input": {"n": 1}},
                    {"type": "tool_use", "id": "b", "name": "f", "input": {}},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "fn_a_0", "content": [text("one")]},
                    {"type": "tool_result", "tool_use_id": "b", "content": [text("two")]},
                ]},
            ],
        })
    );
    assert!(seen.body.contains(r#"{"zebra":{},"apple":{}}"#));

    let mut reply = reply.json(200);
    assert!(reply["choices"][0]["message"].as_object_mut().unwrap().remove("extra_content").is_some());
    let calls = json!([{"id": "c", "type": "function", "function": {"name": "now", "arguments": "{}"}}]);
    let message =
        json!({"role": "assistant", "content": "Done.", "reasoning_content": "Hm.", "tool_calls": calls});
    assert_eq!(reply["choices"], json!([{"index": 0, "message": message, "finish_reason": "tool_calls"}]));
    assert_eq!(reply["usage"]["total_tokens"], 15);
    assert_eq!(
        reply["x_router"]["dropped"],
        json!([
            "enable_thinking",
            "messages[].content[].image_url.detail",
            "messages[].name",
            "seed",
            "temperature above 1",
        ])
    );
    assert_eq!(rig.audited().len(), 1);
}

#[test]
fn an_anthropic_conversation_reaches_openai() {
    let rig = Rig::new();
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}});
    let said = json!({"content": "Done.", "reasoning_content": "Hm.", "tool_calls": [call("c", r#"{"n":2}"#), call("d", "")]});
    let mut answer = completion_of(said, "tool_calls");
    answer["usage"]["prompt_tokens_details"] = json!({"cached_tokens": 4});
    rig.providers.script("alpha", [Answer::json(200, &answer)]);
    let schema = json!({"type": "object"});
    let image =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});

    let reply = rig.messages(json!({
        "model": ALPHA, "max_tokens": 50, "stop_sequences": ["END"], "top_k": 5,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "f", "description": "d", "input_schema": schema}],
        "tool_choice": {"type": "tool", "name": "f", "disable_parallel_tool_use": true},
        "output_config": {"format": {"type": "json_schema", "schema": schema}, "effort": "low"},
        "messages": [
            {"role": "user", "content": "Look."},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "s"},
                {"type": "tool_use", "id": "a", "name": "f", "input": {"n": 1}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "one"}, image]},
                {"type": "text", "text": "And?"},
            ]},
        ],
    }));

    assert_eq!(
        rig.providers.last("alpha").json(),
        json!({
            "model": "alpha-1", "max_tokens": 50, "stop": ["END"],
            "tools": [{"type": "function", "function": {"name": "f", "description": "d", "parameters": schema}}],
            "tool_choice": {"type": "function", "function": {"name": "f"}}, "parallel_tool_calls": false,
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": false}},
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "Look."},
                {"role": "assistant", "content": null, "tool_calls": [call("a", r#"{"n":1}"#)]},
                {"role": "tool", "tool_call_id": "a", "content": "one"},
                {"role": "user", "content": [
                    {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
                    {"type": "text", "text": "And?"},
                ]},
            ],
        })
    );
    let reply = reply.json(200);
    assert_eq!(
        reply["content"],
        json!([
            {"type": "text", "text": "Done."},
            {"type": "tool_use", "id": "c", "name": "f", "input": {"n": 2}},
            {"type": "tool_use", "id": "d", "name": "f", "input": {}},
        ])
    );
    assert_eq!(
        json!([
            reply["stop_reason"],
            reply["usage"]["input_tokens"],
            reply["usage"]["cache_read_input_tokens"]
        ]),
        json!(["tool_use", 6, 4])
    );
    assert_eq!(
        reply["x_router"]["dropped"],
        json!([
            "messages[].content[].thinking",
            "output_config.effort",
            "reply.reasoning_content",
            "system[].cache_control",
            "top_k",
        ])
    );
    assert_eq!(rig.audited()[0]["cost_nanousd"], 6_000 + 400 + 10_000);
}

#[test]
fn a_route_that_cannot_carry_the_content_is_skipped() {
    let rig = Rig::new();
    rig.providers.script("beta", [message("Found")]);
    let search = json!([{"type": "web_search_20250305", "name": "web_search"}]);
    let audio = json!([{"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]}]);

    rig.messages(json!({"tools": search})).json(200);
    let refused = rig.chat(json!({"model": BETA, "messages": audio}));
    assert_eq!(code(&refused, 400), "untranslatable");
    assert!(refused.text().contains(r#"messages[].content[].type: \"input_audio\" has no counterpart"#));
    assert_eq!(rig.audited_paths(), ["alpha:untranslatable beta:served", "beta:untranslatable"]);
}
