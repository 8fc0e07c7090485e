//! Tool calls, and their records.

use onus_json::{Digest, chain_form};
use serde_json::{Value, json};

use super::rig::{Rig, call, outcomes, payloads, refund, reply};

#[test]
fn an_allowed_call_goes_on_as_it_came_and_its_result_opens_its_record() {
    let mut rig = Rig::new();
    let request = refund(1, 100).to_string().replace("100", "1.00e2");
    rig.client.says(&request);
    assert_eq!(rig.server.hears_text(), request);
    assert_eq!(payloads(&rig.sandbox, "executed").len(), 1);

    let result =
        json!({"structuredContent": {"z": 1.5, "a": "paid to Ada"}, "content": [], "_meta": {"theirs": 1}});
    rig.server.says(reply(1, result.clone()));
    let mut heard = rig.client.hears()["result"].take();
    let record = heard["_meta"].as_object_mut().unwrap().remove("onus/record").unwrap();
    assert_eq!(heard, result);

    heard.as_object_mut().unwrap().remove("_meta");
    let opened = Digest::of(record["salt"].as_str().unwrap().to_owned() + &chain_form(&heard).unwrap());
    let outcome = &payloads(&rig.sandbox, "execution_result")[0];
    assert_eq!((&outcome["result_sha256"], &outcome["status"]), (&json!(opened), &json!("ok")));
    assert_eq!(outcome["verdict"]["seq"], record["seq"]);
    assert!(!rig.end().holds("bundle", "paid to Ada"));
}

#[test]
fn each_kind_of_reply_has_its_outcome_and_keeps_its_numbers() {
    let mut rig = Rig::new();
    let endings = [
        r#""result":{"content":[],"structuredContent":{"n":123456789012345678901234567890}"#,
        r#""result":{"content":[],"isError":true"#,
        r#""error":{"code":-32602,"message":"no such tool""#,
        r#""result":{"task":{"taskId":"t","status":"working"}"#,
        r#""result":{"resultType":"input_required","requestState":"s""#,
    ];
    for ending in endings {
        rig.client.says(refund(1, 5));
        rig.server.hears();
        rig.server.says(format!(r#"{{"jsonrpc":"2.0","id":1,{ending}}}}}"#));
        assert!(rig.client.hears_text().contains(ending), "{ending}");
    }
    assert_eq!(outcomes(&rig.end()), ["ok", "error", "error", "unknown", "unknown"]);
}

#[test]
fn a_denied_call_is_a_tool_error_with_the_reason() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 101));
    let result = rig.client.hears()["result"].take();
    assert_eq!((&result["isError"], result.get("resultType")), (&json!(true), None));
    assert!(result["content"][0]["text"].as_str().unwrap().contains("small"), "{result}");
    assert_eq!(payloads(&rig.end(), "executed"), [Value::Null; 0]);
}

#[test]
fn a_held_call_holds_up_nothing_and_once_cancelled_is_not_forwarded() {
    let mut rig = Rig::new();
    rig.client.says(call(1, "close", json!({})));
    assert_eq!(rig.client.hears()["params"]["progressToken"], 1);
    // The server cannot answer what it was never sent.
    rig.server.says(reply(1, json!({"content": []})));
    rig.client
        .says(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    rig.nothing_was_forwarded();
    assert_eq!(payloads(&rig.end(), "executed"), [Value::Null; 0]);
}

#[test]
fn a_call_cancelled_on_its_way_has_an_unknown_outcome() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 5));
    rig.server.hears();
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    rig.client.says(&notice);
    assert_eq!(rig.server.hears(), notice);
    assert_eq!(outcomes(&rig.end()), ["unknown"]);
}

#[test]
fn a_ledger_that_cannot_commit_lets_no_call_and_no_result_through() {
    let mut rig = Rig::new();
    rig.client.says(refund(1, 5));
    rig.server.hears();
    let ledger = rusqlite::Connection::open(rig.sandbox.path(".onus/ledger.db")).unwrap();
    ledger
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END")
        .unwrap();

    rig.server.says(reply(1, json!({"content": []})));
    assert!(rig.client.hears()["error"]["message"].as_str().unwrap().contains("do not repeat it"));
    rig.client.says(refund(2, 5));
    assert!(rig.client.hears()["error"]["message"].as_str().unwrap().contains("the tool did not run"));

    ledger.execute_batch("DROP TRIGGER full").unwrap();
    rig.end();
}
