use serde_json::{Value, json};

use super::{
    LARGE, SMALL, gated,
    ways::{RESPONSES, Way},
};
use crate::gateway::rig::{CHAT, MESSAGES, code};

fn request(path: &'static str, members: &Value) -> (Way, Value) {
    let way = Way { path, provider: if path == MESSAGES { "beta" } else { "alpha" }, stream: false };
    let mut request = way.request();
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    (way, request)
}

#[test]
fn what_could_run_a_tool_at_the_provider_is_refused_by_its_place() {
    let (rig, client) = gated();
    let addition = json!([{"role": "system", "content": [{"type": "tool_addition"}]}]);
    let cases = [
        (CHAT, json!({"web_search_options": {}}), "\"web_search_options\""),
        (CHAT, json!({"plugins": [{"id": "web"}]}), "\"plugins\""),
        (
            CHAT,
            json!({"tools": [{"type": "function"}, {"type": "custom"}]}),
            "tools[1], of the type \"custom\"",
        ),
        (CHAT, json!({"tools": [{"type": "function", "Type": "web_search"}]}), "\"web_search\""),
        (CHAT, json!({"tools": [{"google_search": {}}]}), "\"google_search\" of tools[0]"),
        (MESSAGES, json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}), "tools[0]"),
        (MESSAGES, json!({"tools": [{"type": "bash_code_execution_20250825"}]}), "tools[0]"),
        (MESSAGES, json!({"MCP_servers": [{"name": "m"}]}), "\"MCP_servers\""),
        (MESSAGES, json!({"container": {"skills": []}}), "\"container\""),
        (MESSAGES, json!({"messages": addition}), "messages[0].content[0]"),
        (RESPONSES, json!({"tools": [{"type": "mcp"}]}), "\"mcp\""),
        (RESPONSES, json!({"tools": [{"type": "code_interpreter"}]}), "\"code_interpreter\""),
        (RESPONSES, json!({"tool_choice": {"type": "web_search_preview"}}), "tool_choice"),
        (RESPONSES, json!({"prompt": {"id": "pmpt_1"}}), "\"prompt\""),
        (RESPONSES, json!({"conversation": "conv_1"}), "\"conversation\""),
        (RESPONSES, json!({"input": [{"type": "additional_tools", "tools": []}]}), "input[0]"),
    ];
    for (path, members, place) in cases {
        let error = client.post(path, &request(path, &members).1).json(403)["error"].take();
        assert!(
            error["code"] == "tool_not_checkable" && error["message"].as_str().unwrap().contains(place),
            "{error}"
        );
    }
    assert_eq!(
        code(&client.post(RESPONSES, &json!({"input": "Hello", "background": true})), 400),
        "invalid_request"
    );
    assert!(rig.providers.seen("alpha").is_empty() && rig.providers.seen("beta").is_empty());
}

#[test]
fn tools_that_the_client_runs_are_sent_on() {
    let (rig, client) = gated();
    let function = json!({"name": "refund", "parameters": {"type": "object"}});
    let cases = [
        (CHAT, json!({"tools": [{"type": "function", "function": function}], "web_search_options": null})),
        (CHAT, json!({"functions": [function], "function_call": "auto"})),
        (
            MESSAGES,
            json!({"tools": [{"name": "refund", "input_schema": {}}, {"type": "bash_20250124", "name": "bash"}]}),
        ),
        (RESPONSES, json!({"tools": [{"type": "function", "name": "refund"}], "tool_choice": "required"})),
    ];
    for (path, members) in cases {
        let (way, request) = request(path, &members);
        rig.providers.script(way.provider, [way.answer(&[SMALL], false)]);
        assert_eq!(way.read(&client.post(path, &request)).calls.len(), 1);
        assert_eq!(rig.providers.last(way.provider).json()["tools"], members["tools"]);
    }
    rig.audited();
}

#[test]
fn the_gateway_answers_the_calls_that_it_removed_from_a_stored_response() {
    let (mut rig, _) = gated();
    let token = rig.grant("stateful", "--tools support");
    let own = json!({"type": "function_call_output", "call_id": "c1", "output": "done"});
    for (stream, input, sent) in
        [(false, json!([own]), &own), (true, json!("Why?"), &json!({"role": "user", "content": "Why?"}))]
    {
        Way { path: RESPONSES, provider: "alpha", stream }.call(
            &rig,
            &rig.server.client(&token),
            &[LARGE, SMALL],
        );
        rig.restart();
        let (way, request) = request(RESPONSES, &json!({"previous_response_id": "resp_1", "input": input}));
        rig.providers.script("alpha", [way.answer(&[], false)]);
        rig.server.client(&token).post(RESPONSES, &request).json(200);

        let input = &rig.providers.last("alpha").json()["input"];
        assert_eq!(
            json!([input[0]["type"], input[0]["call_id"], input[1], input[2]]),
            json!(["function_call_output", "c0", sent, null])
        );
        assert!(input[0]["output"].as_str().unwrap().contains("was refused"));
    }
    rig.audited();
}
