//! What a provider stores belongs to the token that made it, and to that provider.

use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::Answer,
        rig::{CHAT, MESSAGES, Rig, ask, code},
        wire::*,
    },
    support::Client,
};

const RESPONSES: &str = "/v1/responses";
const SECOND_ROUTE: &str = r#"
    [[routes]]
    provider = "gamma"
    family = "spare"
    price_in = 9
    price_out = 9
    supports = ["tools"]
    endpoints = ["responses"]
    "#;

fn response() -> Value {
    let cited = json!({"type": "container_file_citation", "container_id": "cntr_1", "file_id": "cfile_1"});
    let text = json!({"type": "output_text", "text": "Hello", "annotations": [cited]});
    json!({
        "id": "resp_1",
        "status": "completed",
        "output": [{"type": "reasoning", "id": "rs_1"}, {"type": "message", "id": "msg_1", "content": [text]}],
        "usage": {"input_tokens": 10, "output_tokens": 5},
    })
}

/// Every way to name what `response` made.
fn references() -> Vec<Value> {
    let file = json!({"role": "user", "content": [{"type": "input_file", "file_id": "cfile_1"}]});
    vec![
        json!({"input": "More", "previous_response_id": "resp_1"}),
        json!({"input": "More", "Previous_Response_ID": "resp_1"}),
        json!({"input": [{"type": "item_reference", "id": "msg_1"}]}),
        json!({"input": [{"id": "msg_1"}]}),
        json!({"input": [{"type": "reasoning", "id": "rs_1", "summary": []}]}),
        json!({"input": [file]}),
        json!({"input": "More", "tools": [{"type": "code_interpreter", "container": "cntr_1"}]}),
        json!({"input": "More", "tools": [{"type": "code_interpreter", "container": {"file_ids": ["cfile_1"]}}]}),
    ]
}

#[test]
fn anothers_id_gets_the_answer_of_an_unknown_one_on_every_replica_and_after_a_restart() {
    let mut rig = Rig::new();
    rig.providers.script("alpha", [Answer::json(200, &response())]);
    let stranger = rig.grant("stranger", "");
    let answers = |client: &Client| -> Vec<_> {
        references()
            .iter()
            .map(|body| client.post(RESPONSES, body))
            .map(|it| (it.status, it.text()))
            .collect()
    };
    let unknown = answers(&rig.client);
    assert!(
        unknown.iter().all(|(status, text)| *status == 404 && text.contains("object_not_found")),
        "{unknown:?}"
    );

    rig.client.post(RESPONSES, &json!({"input": "Hello"})).json(200);
    let replica = rig.sandbox.serve("");
    rig.restart();
    for server in [&rig.server, &replica] {
        assert_eq!(answers(&server.client(&stranger)), unknown);
    }
    assert_eq!(rig.providers.seen("alpha").len(), 1);
    assert!(answers(&rig.client).iter().all(|(status, _)| *status == 200));
    assert_eq!(rig.audited().len(), 1 + references().len());
}

#[test]
fn an_id_is_found_however_it_is_written_and_in_every_dialect() {
    let rig = Rig::new();
    let with = |part: Value| ask(json!({"messages": [{"role": "user", "content": [part]}]})).to_string();
    let document = json!({"type": "document", "source": {"type": "file", "file_id": "file_1"}});
    for (path, body) in [
        (CHAT, with(json!({"type": "file", "file": {"file_id": "file_1"}}))),
        (
            CHAT,
            with(json!({"type": "file", "file": {"file_id": "file_1"}})).replace("file_id", "file_\\u0069d"),
        ),
        (CHAT, with(json!({"file": {"file_id": "file_1"}})).replace("file_id\":", "FILE_ID\" \r\n\t :")),
        (CHAT, with(json!({"file": {"file_idſ": ["file_1"]}}))),
        (CHAT, with(json!({"file": {"file_id": "file_1", "x": 0}})).replace("\"x\":0", "\"file_id\":null")),
        (CHAT, ask(json!({"messages": [{"role": "assistant", "audio": {"id": "audio_1"}}]})).to_string()),
        (CHAT, ask(json!({"cached_content": "cachedContents/1"})).to_string()),
        (MESSAGES, with(json!({"type": "tool_result", "content": [document]}))),
        (
            MESSAGES,
            ask(json!({"container": {"skills": [{"type": "custom", "skill_id": "skill_1"}]}})).to_string(),
        ),
        (RESPONSES, json!({"input": "a", "conversation": {"id": "conv_1"}}).to_string()),
        (RESPONSES, json!({"input": "a", "prompt": {"id": "pmpt_1", "variables": {}}}).to_string()),
        (RESPONSES, json!({"input": "a", "tools": [{"vector_store_ids": ["vs_1"]}]}).to_string()),
    ] {
        assert_eq!(code(&rig.client.send("POST", path, &body).unwrap(), 404), "object_not_found", "{body}");
    }
    assert_eq!(rig.audited().len(), 0);
}

#[test]
fn a_users_own_data_names_no_object_and_wins_none() {
    let rig = Rig::new();
    let data = json!({"file_id": "file_1", "id": "file_1"});
    let call = json!({"type": "tool_use", "id": "t1", "name": "open", "input": data});
    let mut echo = response();
    echo["metadata"] = data.clone();
    rig.providers.script("alpha", [Answer::json(200, &echo)]);
    rig.providers.script("beta", [Answer::json(200, &message_of(json!([call]), "tool_use"))]);

    let tools = json!([{"name": "open", "input_schema": {"default": data}}]);
    let turns = json!([{"role": "user", "content": "file_id"}, {"role": "assistant", "content": [call]}]);
    rig.messages(json!({"model": "pin:beta/small", "messages": turns, "tools": tools})).json(200);
    let moved = json!({"type": "message", "id": "msg_9", "role": "assistant", "content": "Hello"});
    rig.client.post(RESPONSES, &json!({"input": [moved], "metadata": data})).json(200);

    assert!(!rig.providers.last("alpha").body.contains("msg_9"));
    assert_eq!(rig.client.post(RESPONSES, &json!({"input": [{"content": [data]}]})).status, 404);
}

#[test]
fn a_variables_name_neither_hides_a_file_nor_makes_one() {
    let rig = Rig::new();
    rig.providers.script("alpha", [Answer::json(200, &response())]);
    rig.client.post(RESPONSES, &json!({"input": "Hello"})).json(200);
    let with = |variables: Value| {
        rig.client
            .post(RESPONSES, &json!({"input": "a", "prompt": {"id": "resp_1", "variables": variables}}))
            .status
    };

    assert_eq!(with(json!({"input": {"type": "input_file", "file_id": "file_9"}})), 404);
    assert_eq!(with(json!({"conversation": "hello there"})), 200);
}

#[test]
fn reasoning_that_carries_its_own_content_loses_an_id_that_is_not_the_callers() {
    let rig = Rig::new();
    rig.providers.script("alpha", [Answer::json(200, &response())]);
    let body = json!({"input": [{"type": "reasoning", "id": "rs_1", "encrypted_content": "gAAAA"}]});
    for is_own in [false, true] {
        rig.client.post(RESPONSES, &body).json(200);
        assert_eq!(rig.providers.last("alpha").body.contains("rs_1"), is_own);
    }
}

#[test]
fn a_streams_id_goes_only_to_the_provider_that_holds_it() {
    let rig = Rig::with(SECOND_ROUTE);
    let events = [
        json!({"type": "response.output_text.delta", "delta": "Hello"}),
        json!({"type": "response.completed", "response": response()}),
    ];
    rig.providers
        .script("alpha", [Answer::stream(events.map(event).concat()), error(503, "api_error", "down")]);
    rig.providers.script("gamma", [Answer::json(200, &response())]);
    assert_eq!(rig.client.post(RESPONSES, &json!({"input": "Hello", "stream": true})).status, 200);

    assert_eq!(rig.client.post(RESPONSES, &references()[0]).status, 502);
    let elsewhere = json!({"input": "More", "previous_response_id": "resp_1", "model": "pin:gamma/spare"});
    assert_eq!(rig.client.post(RESPONSES, &elsewhere).status, 404);
    assert_eq!(rig.audited_paths(), ["alpha:served", "alpha:server_error"]);
}

#[test]
fn an_administrator_gives_a_token_what_was_made_outside_the_gateway() {
    let rig = Rig::with(SECOND_ROUTE);
    rig.providers.script("gamma", [Answer::json(200, &response())]);
    rig.sandbox.run("token give caller --provider gama vs_1").fails_saying(&["did you mean \"gamma\""]);
    rig.sandbox.run("token give caller --provider gamma vs_1").exits(0);

    let search = json!({"input": "a", "tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]});
    assert_eq!(rig.client.post(RESPONSES, &search).json(200)["x_router"]["provider"], "gamma");
    assert_eq!(rig.granted("stranger", "").post(RESPONSES, &search).status, 404);
    assert!(rig.payloads("admin_action").iter().any(|action| action["objects"] == json!(["vs_1"])));
}

#[test]
fn a_thread_is_refused_in_the_words_that_make_anthropics_sdk_do_without() {
    let rig = Rig::new();
    let refused =
        rig.messages(json!({"thread": {"type": "continue", "previous_message_id": "msg_1"}})).json(400);
    assert_eq!(refused["error"]["details"]["error_code"], "thread_unsupported_request");
    assert!(rig.providers.seen("alpha").is_empty() && rig.providers.seen("beta").is_empty());
}
