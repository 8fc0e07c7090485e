use std::{
    io::{self, Read},
    sync::atomic::Ordering,
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::Answer,
        rig::{CHAT, MESSAGES, Rig, ask, code},
        wire::*,
    },
    support::eventually,
};

const ALPHA: &str = "pin:alpha/small";
const BETA: &str = "pin:beta/small";

/// What a client of each dialect makes of a stream from `model`.
fn in_both_dialects(rig: &Rig, model: &str) -> [Streamed; 2] {
    [CHAT, MESSAGES]
        .map(|path| Streamed::of(&rig.client.post(path, &ask(json!({"model": model, "stream": true})))))
}

fn calls(parts: Value) -> String {
    chunk(json!({"tool_calls": parts}), None)
}

#[test]
fn text_arrives_in_all_four_pairings_with_x_router_on_the_last_chunk() {
    let rig = Rig::new();
    rig.providers.script(
        "alpha",
        [Answer::stream(text_chunk("Hi ")).then(text_chunk("you") + &last_chunks("length"))],
    );
    rig.providers.script(
        "beta",
        [Answer::stream(message_start() + &text_block("Hi you") + &message_end("max_tokens"))],
    );

    for (model, provider, cost) in [(ALPHA, "alpha", 0.00002), (BETA, "beta", 0.000105)] {
        for (stream, finish) in in_both_dialects(&rig, model).iter().zip(["length", "max_tokens"]) {
            assert_eq!(
                (&*stream.text, stream.finish.as_deref(), stream.is_done),
                ("Hi you", Some(finish), true)
            );
            assert_eq!(
                json!([stream.x_router()["provider"], stream.x_router()["cost_usd"]]),
                json!([provider, cost])
            );
        }
    }
    assert_eq!(rig.audited().len(), 4);
}

#[test]
fn a_stream_that_just_stops_gives_an_error_frame_and_no_invented_finish() {
    let rig = Rig::new();
    let half = || Answer::stream(text_chunk("Half"));
    rig.providers.script("alpha", [half(), half().then("data: {\"choi").then_breaks()]);
    rig.providers.script("beta", [Answer::stream(message_start() + &text_block("Half"))]);

    for stream in [ALPHA, BETA].iter().flat_map(|model| in_both_dialects(&rig, model)) {
        assert_eq!((&*stream.text, &stream.finish, stream.is_done), ("Half", &None, false));
        assert_eq!(stream.error.unwrap()["code"], "stream_interrupted");
    }
    for outcome in rig.audited() {
        let attempt = &outcome["attempts"][0];
        let found = json!([outcome["stop"], attempt["reason"], attempt["uncounted"].is_null()]);
        assert_eq!(found, json!(["interrupted", "stream_interrupted", false]));
    }
}

#[test]
fn a_stream_with_either_of_its_two_endings_is_whole() {
    let rig = Rig::new();
    for (ending, finish) in [(chunk(json!({}), Some("stop")), Some("stop")), (DONE.to_owned(), None)] {
        rig.providers.script("alpha", [Answer::stream(text_chunk("All") + &ending)]);
        let stream = Streamed::of(&rig.chat(json!({"stream": true})));
        assert_eq!((&*stream.text, stream.finish.as_deref(), stream.is_done), ("All", finish, true));
        assert_eq!(stream.x_router()["provider"], "alpha");
    }
    assert_eq!(rig.audited_paths(), ["alpha:served"; 2]);
}

#[test]
fn an_error_before_any_content_fails_over_and_the_headers_wait() {
    let rig = Rig::new();
    let opening = chunk(json!({"role": "assistant", "content": ""}), None);
    rig.providers.script("alpha", [Answer::stream(opening).then("data: {\"error\": {\"code\": 429}}\n\n")]);
    rig.providers.script("beta", [Answer::stream(message_start()).then(overloaded_event())]);
    rig.providers.script("gamma", [Answer::stream(text_chunk("Third") + &last_chunks("stop"))]);

    let [chat, messages] = in_both_dialects(&rig, "");
    assert_eq!([&*chat.text, &messages.text], ["Third"; 2]);
    assert_eq!(chat.events.len(), 2);
    assert_eq!(code(&rig.messages(json!({"model": BETA, "stream": true})), 502), "server_error");
    let all = "alpha:rate_limit beta:server_error gamma:served";
    assert_eq!(rig.audited_paths(), [all, all, "beta:server_error"]);
}

#[test]
fn an_error_after_content_ends_the_stream_and_no_other_model_goes_on() {
    let rig = Rig::new();
    rig.providers.script(
        "alpha",
        [Answer::stream(text_chunk("First") + "data: {\"error\": {\"message\": \"down\"}}\n\n")],
    );
    rig.providers
        .script("beta", [Answer::stream(message_start() + &text_block("Second") + &message_end("end_turn"))]);

    for stream in in_both_dialects(&rig, "") {
        assert_eq!((&*stream.text, stream.is_done), ("First", false));
        assert_eq!(stream.error.unwrap()["message"], "alpha/small: down");
    }
    assert!(rig.providers.seen("beta").is_empty());
    assert_eq!(rig.audited_paths(), ["alpha:server_error"; 2]);
}

#[test]
fn the_text_is_the_same_however_the_bytes_are_framed() {
    let rig = Rig::new();
    let text = "naïve € 😀";
    let streams = [
        ("alpha", ALPHA, text_chunk(text) + &last_chunks("stop")),
        ("beta", BETA, message_start() + &text_block(text) + &message_end("end_turn")),
    ];
    for (provider, model, frames) in streams {
        let frames = frames.replace('\n', "\r\n").replace("data: ", "data:");
        rig.providers.script(
            provider,
            [frames.bytes().fold(Answer::stream(": hi\n"), |answer, byte| answer.then([byte]))],
        );
        for stream in in_both_dialects(&rig, model) {
            assert_eq!((&*stream.text, stream.is_done), (text, true));
        }
    }
    assert_eq!(rig.audited().len(), 4);
}

#[test]
fn parallel_tool_calls_are_distinct_and_indexed_from_zero() {
    let rig = Rig::new();
    let begin = |index: Value, id, name| {
        calls(json!([{"index": index, "id": id, "function": {"name": name, "arguments": "{\"n\":"}}]))
    };
    let more = |index: Value, json| calls(json!([{"index": index, "function": {"arguments": json}}]));
    let in_turn = |first: Value, second: Value| {
        [
            begin(first.clone(), "a", "f"),
            more(first, "1}"),
            begin(second.clone(), "b", "g"),
            more(second, "2}"),
        ]
    };
    let interleaved =
        [begin(json!(0), "a", "f"), begin(json!(1), "b", "g"), more(json!(0), "1}"), more(json!(1), "2}")];
    let expected = [["a", "f", r#"{"n":1}"#], ["b", "g", r#"{"n":2}"#]];

    for parts in [
        interleaved,
        in_turn(Value::Null, Value::Null),
        in_turn(json!(0), json!(0)),
        in_turn(json!(1), json!(2)),
    ] {
        let parts = parts.concat().replace("\"index\":null,", "");
        rig.providers
            .script("alpha", [Answer::stream(text_chunk("Both.") + &parts + &last_chunks("tool_calls"))]);
        for stream in in_both_dialects(&rig, ALPHA) {
            assert_eq!(stream.calls, expected, "{parts}");
            assert_eq!(stream.text, "Both.");
        }
    }

    let tool = |index, [id, name, json]: [&str; 3]| {
        let deltas = [json.split_at(3).0, json.split_at(3).1]
            .map(|part| json!({"type": "input_json_delta", "partial_json": part}));
        block(index, json!({"type": "tool_use", "id": id, "name": name, "input": {}}), &deltas)
    };
    let blocks = text_block("Both.") + &tool(1, expected[0]) + &tool(2, expected[1]);
    rig.providers.script("beta", [Answer::stream(message_start() + &blocks + &message_end("tool_use"))]);
    for (stream, finish) in in_both_dialects(&rig, BETA).iter().zip(["tool_calls", "tool_use"]) {
        assert_eq!(stream.calls, expected);
        assert_eq!(stream.finish.as_deref(), Some(finish));
    }
    assert_eq!(rig.audited().len(), 10);
}

#[test]
fn no_arguments_add_up_to_an_empty_object_and_a_call_in_one_chunk_is_whole() {
    let rig = Rig::new();
    let expected = [["a", "now", "{}"], ["b", "add", r#"{"n":1}"#]];
    let parts = json!([
        {"index": 0, "id": "a", "function": {"name": "now", "arguments": ""}},
        {"index": 1, "id": "b", "function": {"name": "add", "arguments": r#"{"n":1}"#}},
    ]);
    for frames in [
        calls(parts.clone()) + &last_chunks("tool_calls"),
        chunk(json!({"tool_calls": parts}), Some("stop")) + DONE,
    ] {
        rig.providers.script("alpha", [Answer::stream(frames)]);
        let [chat, messages] = in_both_dialects(&rig, ALPHA);
        assert_eq!([chat.calls, messages.calls], [expected; 2]);
        assert_eq!(messages.finish.unwrap(), "tool_use");
    }

    let nothing = json!({"type": "input_json_delta", "partial_json": ""});
    let blocks = block(0, json!({"type": "tool_use", "id": "a", "name": "now", "input": {}}), &[nothing])
        + &block(1, json!({"type": "tool_use", "id": "b", "name": "add", "input": {"n": 1}}), &[]);
    rig.providers.script("beta", [Answer::stream(message_start() + &blocks + &message_end("tool_use"))]);
    assert_eq!(Streamed::of(&rig.chat(json!({"model": BETA, "stream": true}))).calls, expected);
    assert_eq!(rig.audited().len(), 5);
}

#[test]
fn usage_comes_once_and_only_when_asked_for_and_the_cost_is_always_recorded() {
    let rig = Rig::new();
    let counted = r#""usage":{"prompt_tokens":10,"completion_tokens":5},"choices""#;
    let in_every_chunk =
        (text_chunk("Hi") + &chunk(json!({}), Some("stop"))).replace("\"choices\"", counted) + DONE;
    for (provider, model, frames) in [
        ("alpha", ALPHA, text_chunk("Hi") + &last_chunks("stop")),
        ("alpha", ALPHA, in_every_chunk),
        ("beta", BETA, message_start() + &text_block("Hi") + &message_end("end_turn")),
    ] {
        rig.providers.script(provider, [Answer::stream(frames)]);
        for asks in [true, false] {
            let request = json!({"model": model, "stream": true, "stream_options": {"include_usage": asks}});
            let stream = Streamed::of(&rig.chat(request));
            let with_usage = stream
                .events
                .iter()
                .filter(|chunk| !chunk["usage"].is_null() || chunk["choices"] == json!([]));
            let last = stream.events.last().unwrap();
            assert_eq!(with_usage.collect::<Vec<_>>(), Vec::from_iter(asks.then_some(last)));
            assert_eq!(last["usage"]["completion_tokens"].as_u64(), asks.then_some(5));
            assert_eq!((&*stream.text, stream.finish.unwrap()), ("Hi", "stop".to_owned()));
        }
    }
    assert_eq!(rig.providers.last("alpha").json()["stream_options"], json!({"include_usage": true}));
    let costs: Value = rig.audited().iter().map(|outcome| outcome["cost_nanousd"].clone()).collect();
    assert_eq!(costs, json!([20_000, 20_000, 20_000, 20_000, 105_000, 105_000]));
}

#[test]
fn a_client_that_leaves_cancels_the_provider_and_the_outcome_is_recorded() {
    let rig = Rig::new();
    for (calls, frames) in [(1, String::new()), (2, text_chunk("Some words"))] {
        rig.providers.script("alpha", [Answer::stream(&*frames).then_hangs()]);
        let mut connection = rig.open(&rig.token, json!({"stream": true}));
        eventually(|| rig.providers.seen("alpha").len() == calls);
        if !frames.is_empty() {
            connection.read_exact(&mut [0; 12]).unwrap();
        }
        drop(connection);
        eventually(|| rig.providers.last("alpha").is_cancelled.load(Ordering::SeqCst));
        eventually(|| rig.payloads("execution_result").len() == calls);
    }
    let outcomes = rig.audited();
    assert!(
        outcomes.iter().all(|outcome| outcome["stop"] == "client_left" && outcome["reply_sha256"].is_null())
    );
    assert!(outcomes.iter().all(|it| it["cost_nanousd"].is_null() && it["cost_bounds_nanousd"].is_object()));
}

#[test]
fn a_slow_client_slows_its_provider() {
    const CHUNKS: usize = 1000;

    let rig = Rig::new();
    let padded =
        text_chunk("x").replace("\"id\"", &format!("\"padding\":\"{}\",\"id\"", "p".repeat(64 << 10)));
    rig.providers
        .script("alpha", [Answer::stream("").then_repeats(&*padded, CHUNKS).then(last_chunks("stop"))]);
    let mut connection = rig.open(&rig.token, json!({"stream": true}));
    connection.read_exact(&mut [0; 12]).unwrap();

    let written = || rig.providers.last("alpha").written.load(Ordering::SeqCst);
    eventually(|| (written(), thread::sleep(Duration::from_millis(300))).0 == written());
    // What is in flight is in the kernel's socket buffers.
    assert!(written() < padded.len() * CHUNKS / 2, "{}", written());
    assert!(io::copy(&mut connection, &mut io::sink()).unwrap() as usize > padded.len() * CHUNKS);
    assert_eq!(rig.audited_paths(), ["alpha:served"]);
}

#[test]
fn the_outcome_is_durable_before_the_stream_ends() {
    let mut rig = Rig::new();
    rig.providers.script("alpha", [Answer::stream(text_chunk("Hi") + &last_chunks("stop"))]);
    assert!(Streamed::of(&rig.chat(json!({"stream": true}))).is_done);
    rig.restart();

    assert_eq!(rig.audited_paths(), ["alpha:served"]);
}
