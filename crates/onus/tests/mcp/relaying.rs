//! What passes through, and what may not.

use serde_json::{Value, json};

use super::rig::{Rig, refund, reply};

#[test]
fn unknown_methods_members_and_numbers_pass_byte_for_byte() {
    let mut rig = Rig::new();
    let odd = r#"{"z": 123456789012345678901234567890, "a": [1.10, 1e400, -0], "s": "\ud800\u00e9"}"#;
    let request = format!(r#"{{"method": "x/y", "id": "a", "params": {odd}, "jsonrpc": "2.0", "extra": 1}}"#);
    let answer = format!(r#"{{"result": {odd}, "id": "a", "jsonrpc": "2.0", "extra": 2}}"#);
    let notice = format!(r#"{{"jsonrpc": "2.0", "method": "notifications/x", "params": [{odd}]}}"#);

    for text in [&request, &notice, &answer] {
        rig.client.says(text);
        assert_eq!(&rig.server.hears_text(), text);
    }
    rig.server.says("Listening on stdio");
    for text in [&request, &notice, &answer] {
        rig.server.says(text);
        assert_eq!(&rig.client.hears_text(), text);
    }
    rig.end();
}

#[test]
fn no_other_form_of_a_call_reaches_the_server() {
    let mut rig = Rig::new();
    let params = r#"{"name": "refund", "arguments": {"amount": 999}}"#;
    let with = |members: &str| format!(r#"{{"jsonrpc": "2.0", {}}}"#, members.replace('P', params));
    let forms = [
        format!("[{}]", refund(1, 999)),
        format!("{0} {0}", refund(1, 999)),
        with(r#""method": "tools/call", "params": P"#),
        with(r#""id": null, "method": "tools/call", "params": P"#),
        with(r#""id": 1.5, "method": "tools/call", "params": P"#),
        with(r#""id": 1, "method": "ping", "method": "tools/call", "params": P"#),
        with(r#""id": 1, "method": "ping", "Method": "tools/call", "params": P"#),
        with(r#""id": 1, "result": {}, "method": ["tools/call"], "params": P"#),
        with(r#""id": 1, "method": "Tools/Call ", "params": P"#),
        with(r#""id": 1, "method": "tools/call", "params": ["refund", {"amount": 999}]"#),
        with(r#""id": 1, "method": "tools/call", "params": {"name": "refund"}, "paramſ": P"#),
        with(r#""id": 1, "method": "tools/call", "params": {"name": "refund", "n\u0061me": "close"}"#),
        with(r#""id": 1, "method": "tools/call", "params": {"name": "refund", "Arguments": {}}"#),
    ];
    for form in forms {
        rig.client.says(&form);
        assert!(rig.client.hears()["error"]["message"].as_str().unwrap().starts_with("Onus: "), "{form}");
    }

    let decided = [
        with(r#""id": 1, "method": "tools\/c\u0061ll", "params": P"#),
        with(r#""id": 1, "result": {}, "method": "tools/call", "params": P"#),
        with(
            r#""id": 1, "method": "tools/call", "params": {"name": "refund", "arguments": "{\"amount\": 1}"}"#,
        ),
        refund(1, 999).to_string().replace(r#""amount""#, r#""amount":1,"amount""#),
        refund(1, 100).to_string().replace("100", "100.00000000000000000001"),
        refund(1, 999).to_string().replace(r#""name""#, r#""task":{"ttl":1000},"name""#),
        refund(1, 999).to_string().replace(r#""name""#, r#""requestState":"s","inputResponses":{},"name""#),
    ];
    for form in decided {
        rig.client.says(&form);
        assert_eq!(rig.client.hears()["result"]["isError"], true, "{form}");
    }

    // Python's SDK ends a line at a carriage return.
    rig.client.says(with(&format!("\"method\": \"notifications/x\", \"params\":\r{}\r", refund(1, 999))));
    assert!(!rig.server.hears_text().contains('\r'));
    rig.end();
}

#[test]
fn an_id_is_not_used_again_while_the_server_could_answer_it() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 5));
    rig.server.hears();
    for again in [refund(1, 6), json!({"jsonrpc": "2.0", "id": "1", "method": "ping"})] {
        rig.client.says(again);
        let refusal = rig.client.hears();
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&Value::Null, &json!(-32600)));
    }

    rig.client
        .says(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    rig.server.hears();
    rig.client.says(refund(1, 6));
    assert_eq!(rig.client.hears()["error"]["code"], -32600);
    rig.server.says(reply(1, json!({"content": []})));
    rig.end();
}

#[test]
fn a_message_or_a_request_over_the_limit_is_refused_and_the_session_goes_on() {
    let mut rig = Rig::new();
    rig.client.says(" ".repeat(32 << 20) + &refund(1, 5).to_string());
    assert_eq!(rig.client.hears()["error"]["message"], "Onus: a message may have 32 MiB at most");

    for id in 0..256 {
        rig.client.says(json!({"jsonrpc": "2.0", "id": id, "method": "resources/list"}));
        assert_eq!(rig.server.hears()["id"], id);
    }
    rig.client.says(refund(256, 5));
    assert_eq!(
        rig.client.hears()["error"]["message"],
        "Onus: 256 requests are unanswered, which is the limit"
    );
    for id in 0..256 {
        rig.server.says(reply(id, json!({})));
        assert_eq!(rig.client.hears()["id"], id);
    }
    rig.end();
}
