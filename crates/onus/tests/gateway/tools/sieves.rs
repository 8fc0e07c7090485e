//! Replies from which a client could take a call that the gateway did not decide.

use serde_json::{Value, json};

use super::{
    LARGE, SMALL, decisions, gated,
    ways::{RESPONSES, TEXT, Way, created, ended, item, item_events, response, said_events},
};
use crate::gateway::{
    provider::Answer,
    rig::{CHAT, MESSAGES},
    wire::*,
};

const CHUNKS: Way = Way { path: CHAT, provider: "alpha", stream: true };
const BLOCKS: Way = Way { path: MESSAGES, provider: "beta", stream: true };
const ITEMS: Way = Way { path: RESPONSES, provider: "alpha", stream: true };

fn whole(way: Way) -> Way {
    Way { stream: false, ..way }
}

fn function((name, arguments): (&str, &str)) -> Value {
    json!({"name": name, "arguments": arguments})
}

#[test]
fn each_of_several_choices_keeps_its_own_calls_in_either_form() {
    let (rig, client) = gated();
    let listed = |call| json!({"tool_calls": [{"index": 0, "id": "c0", "function": function(call)}]});
    let legacy = |call| json!({"function_call": function(call)});
    let said = [
        (listed(LARGE), "tool_calls"),
        (listed(SMALL), "tool_calls"),
        (legacy(LARGE), "function_call"),
        (legacy(SMALL), "function_call"),
    ];
    let choices = |member: &str| -> Value {
        let choice = |(index, (said, finish)): (usize, &(Value, &str))| json!({"index": index, member: said, "finish_reason": finish});
        json!({"id": "c", "choices": said.iter().enumerate().map(choice).collect::<Value>()})
    };
    let whole = whole(CHUNKS).send(&rig, &client, Answer::json(200, &choices("message"))).json(200);
    let streamed =
        CHUNKS.send(&rig, &client, Answer::stream(format!("data: {}\n\n{DONE}", choices("delta"))));

    for (replies, member) in [(vec![whole], "message"), (Streamed::of(&streamed).events, "delta")] {
        let all: Vec<_> = replies.iter().flat_map(|reply| reply["choices"].as_array().unwrap()).collect();
        let found = |pointer: &str| -> Value {
            let at = |choice: &&Value| {
                Some(json!([choice["index"], choice.pointer(pointer).filter(|it| !it.is_null())?]))
            };
            all.iter().filter_map(at).collect()
        };
        assert_eq!(found(&format!("/{member}/tool_calls/0/function")), json!([[1, function(SMALL)]]));
        assert_eq!(found(&format!("/{member}/function_call")), json!([[3, function(SMALL)]]));
        assert_eq!(
            found("/finish_reason"),
            json!([[0, "stop"], [1, "tool_calls"], [2, "stop"], [3, "function_call"]])
        );
        let notices = found(&format!("/{member}/content"));
        assert_eq!(json!([notices[0][0], notices[1][0], notices[2]]), json!([0, 2, null]));
    }
    rig.audited();
}

#[test]
fn a_call_in_pieces_is_decided_and_delivered_as_one() {
    let (rig, client) = gated();
    let signature = json!({"google": {"thought_signature": "abc"}});
    let parts = [
        json!({"index": 7, "id": "a", "function": {"name": "ref", "arguments": "{\"amount\": 4"}, "extra_content": signature}),
        json!({"index": 3, "id": "b", "function": {"name": "refund", "arguments": "{\"amount\": 4"}}),
        json!({"index": 7, "function": {"name": "und", "arguments": "0}"}}),
        json!({"index": 3, "function": {"name": "refund", "arguments": "0}"}}),
        json!({"index": 4, "id": "a", "function": function(SMALL)}),
    ];
    let frames = parts.map(|part| chunk(json!({"tool_calls": [part]}), None)).concat();
    let late =
        chunk(json!({"tool_calls": [{"index": 3, "function": {"arguments": "{\"amount\": 98765}"}}]}), None);
    let response = CHUNKS.send(
        &rig,
        &client,
        Answer::stream(frames + &chunk(json!({}), Some("tool_calls")) + &late + DONE),
    );

    let got = CHUNKS.read(&response);
    assert_eq!(got.calls, [["a", SMALL.0, SMALL.1]]);
    assert!(got.text.contains("the same id") && response.text().contains(&signature.to_string()));
    assert_eq!(decisions(&rig), ["ALLOW", "DENY", "DENY"]);
    rig.audited();
}

#[test]
fn no_other_member_of_a_chat_reply_carries_a_call() {
    let (rig, client) = gated();
    let calls = json!([{"index": 0, "id": "c0", "function": function(LARGE)}]);
    let parts = json!([{"type": "text", "text": TEXT}, {"type": "tool_use", "name": "refund", "input": {"amount": 98765}}]);
    let said = json!({"content": parts, "Tool_Calls": calls, "tool_call": calls[0]});
    let logprobs = json!({"content": [{"token": "98765"}]});
    for (way, member, other) in [(whole(CHUNKS), "message", "delta"), (CHUNKS, "delta", "message")] {
        let choice = json!({member: said, other: {"tool_calls": calls}, "logprobs": logprobs, "finish_reason": "stop"});
        let reply = json!({"choices": [choice], "Choices": [{member: {"tool_calls": calls}}]});
        let answer = if way.stream {
            Answer::stream(format!("data: {reply}\n\n{DONE}"))
        } else {
            Answer::json(200, &reply)
        };
        let response = way.send(&rig, &client, answer);
        assert!(response.text().contains(TEXT) && !response.text().contains("98765"), "{}", response.text());
        assert!(way.read(&response).x_router["dropped"].to_string().contains("reply.logprobs"));
    }
    rig.audited();
}

#[test]
fn a_kind_that_the_gateway_does_not_know_is_denied_as_a_call() {
    let (rig, client) = gated();
    let custom = json!({"tool_calls": [{"index": 0, "id": "c0", "type": "custom", "custom": {"name": "refund", "input": "98765"}}]});
    let novel = json!({"type": "novel_use", "id": "c0", "name": "refund", "input": {"amount": 98765}});
    let shell = json!({"type": "shell_call", "call_id": "c0", "action": {"commands": ["98765"]}});
    let mut elsewhere = item(0, ("get_order", r#"{"id": 98765}"#));
    elsewhere["namespace"] = "other".into();
    let step = json!({"type": "response.shell_call_command.delta", "delta": "98765"});
    let items = created() + &item_events(0, shell.clone(), &[step], shell.clone()) + &said_events(1);
    let cases = [
        (whole(CHUNKS), Answer::json(200, &completion_of(custom.clone(), "tool_calls"))),
        (CHUNKS, Answer::stream(chunk(custom, None) + &last_chunks("tool_calls"))),
        (whole(BLOCKS), Answer::json(200, &message_of(json!([novel]), "tool_use"))),
        (BLOCKS, Answer::stream(message_start() + &block(0, novel, &[]) + &message_end("tool_use"))),
        (whole(ITEMS), Answer::json(200, &response([elsewhere], false))),
        (ITEMS, Answer::stream(items + &ended(response([shell], false)))),
    ];
    for (way, answer) in cases {
        let response = way.send(&rig, &client, answer);
        let got = way.read(&response);
        assert!(
            got.text.contains("cannot check a call of the kind") && got.finish == way.finish(false),
            "{got:?}"
        );
        assert!(got.calls.is_empty() && !response.text().contains("98765"), "{}", response.text());
    }
    assert_eq!(decisions(&rig), ["DENY"; 6]);
    rig.audited();
}

#[test]
fn anthropics_blocks_are_renumbered_and_a_call_has_one_input() {
    let (rig, client) = gated();
    let tool_use =
        |id, amount| json!({"type": "tool_use", "id": id, "name": "refund", "input": {"amount": amount}});
    let large = json!({"type": "input_json_delta", "partial_json": LARGE.1});
    let frames = [
        event(
            json!({"type": "message_start", "message": {"id": "m1", "content": [tool_use("early", 98765)]}}),
        ),
        block(1, tool_use("twice", 40), std::slice::from_ref(&large)),
        block(2, tool_use("whole", 40), &[]),
        block(3, json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": TEXT}), large]),
        event(json!({"type": "novel", "content_block": tool_use("novel", 98765)})),
        message_end("tool_use"),
    ];
    let response = BLOCKS.send(&rig, &client, Answer::stream(frames.concat()));
    let got = BLOCKS.read(&response);
    assert_eq!(got.brief(), [r#"whole refund {"amount":40}"#]);
    assert!(
        got.text.starts_with(TEXT)
            && !response.text().contains(r#"amount\": 9"#)
            && !response.text().contains("early")
    );
    assert_eq!(decisions(&rig), ["DENY", "DENY", "ALLOW"]);
    rig.audited();
}

#[test]
fn every_event_of_a_response_gives_the_arguments_that_were_decided() {
    let (rig, client) = gated();
    let streamed = |call| {
        let delta = json!({"type": "response.function_call_arguments.delta", "delta": LARGE.1});
        let progress = json!({"type": "response.in_progress", "response": response([item(0, LARGE)], false)});
        created()
            + &event(progress)
            + &item_events(0, item(0, LARGE), &[delta], item(0, call))
            + &said_events(1)
    };
    let repeating = |call| ended(response([item(0, call)], false));
    let bare = ended(json!({"id": "resp_1", "status": "completed", "output": []}));
    let cases = [
        (streamed(LARGE) + &repeating(SMALL), true),
        (streamed(SMALL) + &repeating(LARGE), false),
        (streamed(SMALL) + &bare, true),
        (created() + &said_events(0) + &repeating(LARGE), false),
    ];
    for (frames, is_released) in cases {
        let response = ITEMS.send(&rig, &client, Answer::stream(frames));
        let got = ITEMS.read(&response);
        assert_eq!(got.calls, [["c0", SMALL.0, SMALL.1]][..usize::from(is_released)]);
        assert!(got.text.starts_with(TEXT) && !response.text().contains(r#"amount\": 9"#));
    }
    assert_eq!(decisions(&rig), ["ALLOW", "DENY", "ALLOW", "DENY"]);
    rig.audited();
}
