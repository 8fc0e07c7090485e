use std::io::Read;

use serde_json::{Value, json};

use super::{
    LARGE, LOOKUP, SMALL, decisions, gated, verdicts,
    ways::{RESPONSES, TEXT, Way},
};
use crate::{
    gateway::{
        guard::{DENIED, SUPPORTED},
        provider::{Answer, Gate},
        rig::{CHAT, Rig, ask, code},
        wire::*,
    },
    support::{eventually, forger::Forger},
};

const WHOLE: Way = Way { path: CHAT, provider: "alpha", stream: false };
const STREAMED: Way = Way { stream: true, ..WHOLE };

#[test]
fn each_call_stands_alone_in_every_dialect() {
    let (rig, client) = gated();
    for way in Way::all() {
        let response = way.send(&rig, &client, way.answer(&[LARGE, SMALL, ("wipe", "{}"), LOOKUP], false));
        let got = way.read(&response);
        assert_eq!(got.brief(), [r#"c1 refund {"amount":40}"#, "c3 get_order {}"], "{way:?}");
        assert_eq!(got.finish, way.finish(true));
        assert!(
            got.text.starts_with(TEXT) && got.text.contains(r#"call to "wipe" was refused"#),
            "{}",
            got.text
        );
        assert!(!response.text().contains(r#""c0""#) && !response.text().contains(r#""c2""#));

        let outcome = rig.payloads("execution_result").pop().unwrap();
        let told = |member| {
            got.x_router["tools"].as_array().unwrap().iter().map(|it| it[member].clone()).collect::<Value>()
        };
        assert_eq!(told("decision"), json!(["DENY", "ALLOW", "DENY", "ALLOW"]));
        assert_eq!(
            (told("verdict"), outcome["cost_nanousd"].is_u64()),
            (outcome["tool_verdicts"].clone(), true)
        );
        if !way.stream {
            let [a, b, c, d] = [0, 1, 2, 3].map(|at| &outcome["tool_verdicts"][at]);
            assert_eq!(response.header("x-onus-tools"), format!("DENY {a}, ALLOW {b}, DENY {c}, ALLOW {d}"));
        }
    }
    assert_eq!(rig.payloads("verdict")[0]["request"]["call"]["tools"], "support");
    assert_eq!((rig.audited().len(), rig.payloads("executed").len()), (10, 20));
}

#[test]
fn a_reply_that_loses_every_call_ends_as_text_and_one_that_loses_none_gains_none() {
    let (rig, client) = gated();
    for way in Way::all() {
        let got = way.call(&rig, &client, &[LARGE]);
        assert_eq!((got.calls.len(), &*got.finish), (0, way.finish(false)), "{way:?}");
        assert!(
            got.text.contains(r#"call to "refund" was refused"#) && got.text.contains("small"),
            "{}",
            got.text
        );

        let got = way.call(&rig, &client, &[SMALL]);
        assert_eq!((&*got.text, got.calls.len(), &*got.finish), (TEXT, 1, way.finish(true)), "{way:?}");
    }
    assert_eq!(rig.audited().len(), 20);
}

#[test]
fn arguments_that_a_client_could_read_otherwise_are_denied() {
    let (rig, client) = gated();
    let unusable =
        [r#"{"amount": 40, "amount": 500}"#, r#"{"amount": 40, "Amount": 500}"#, "[40]", r#"{"amount": 40"#];
    for way in Way::all() {
        // Anthropic's whole reply is itself JSON.
        let count = if way.provider == "beta" && !way.stream { 3 } else { 4 };
        let calls: Vec<_> = unusable[..count].iter().map(|arguments| ("refund", *arguments)).collect();
        let got = way.call(&rig, &client, &calls);
        assert_eq!((got.calls.len(), got.text.matches("was refused").count()), (0, count), "{way:?}");
    }
    assert_eq!(decisions(&rig), ["DENY"; 38]);
    rig.audited();
}

#[test]
fn the_call_that_a_length_stop_cuts_is_denied_even_if_it_parses() {
    let (rig, client) = gated();
    for way in Way::all() {
        let got = way.read(&way.send(&rig, &client, way.answer(&[LOOKUP, SMALL], true)));
        assert_eq!(got.brief(), ["c0 get_order {}"], "{way:?}");
        assert!(
            got.text.contains("cut short") && ["length", "max_tokens", "incomplete"].contains(&&*got.finish)
        );
    }
    assert!(verdicts(&rig)[1].to_string().contains("cut short"));
    assert_eq!(decisions(&rig), ["ALLOW", "DENY"].repeat(10));
    rig.audited();
}

#[test]
fn a_stream_that_breaks_releases_nothing_and_its_calls_are_recorded_as_denied() {
    let (rig, client) = gated();
    for way in Way::all().filter(|way| way.stream) {
        let response = way.send(&rig, &client, Answer::stream(way.frames(&[SMALL])).then_breaks());
        assert_eq!(Streamed::of(&response).error.unwrap()["code"], "stream_interrupted");
        assert!(response.text().contains(TEXT) && !response.text().contains("amount"), "{}", response.text());
    }
    assert_eq!(decisions(&rig), ["DENY"; 5]);
    assert!(verdicts(&rig)[0].to_string().contains("cut short"));
    assert!(rig.audited().iter().all(|outcome| outcome["tool_verdicts"][0].is_u64()));
}

#[test]
fn text_streams_while_the_call_in_the_same_frame_waits() {
    let (rig, _) = gated();
    let call = json!([{"index": 0, "id": "c0", "function": {"name": SMALL.0, "arguments": SMALL.1}}]);
    let (frame, gate) = (chunk(json!({"content": TEXT, "tool_calls": call}), None), Gate::default());
    rig.providers.script("alpha", [Answer::stream(frame).then_waits(&gate).then(last_chunks("tool_calls"))]);
    let mut connection = rig.open(&rig.grant("raw", "--tools support"), json!({"stream": true}));

    let mut seen = String::new();
    eventually(|| {
        let mut bytes = [0; 4096];
        let length = connection.read(&mut bytes).unwrap();
        seen += str::from_utf8(&bytes[..length]).unwrap();
        seen.contains(TEXT) && seen.contains("}\n\n")
    });
    assert!(!seen.contains("refund") && verdicts(&rig).is_empty(), "{seen}");
    gate.open();
    connection.read_to_string(&mut seen).unwrap();
    assert!(seen.contains("refund"));
    rig.audited();
}

#[test]
fn an_answer_that_the_guard_withholds_releases_no_call() {
    let (rig, _) = gated();
    rig.sandbox.run("domain put payments payments").exits(0);
    let client = rig.granted("guarded", "--tools support --actor agent --guard payments");
    let call = json!([{"index": 0, "id": "c0", "function": {"name": LOOKUP.0, "arguments": LOOKUP.1}}]);
    let answer = |text| {
        Answer::stream(chunk(json!({"content": text, "tool_calls": call}), None) + &last_chunks("tool_calls"))
    };

    assert_eq!(code(&STREAMED.send(&rig, &client, answer(DENIED)), 403), "answer_withheld");
    assert!(verdicts(&rig).is_empty());
    let response = STREAMED.send(&rig, &client, answer(SUPPORTED));
    assert_eq!(STREAMED.read(&response).brief(), ["c0 get_order {}"]);
    assert!(response.header("x-onus-tools").starts_with("ALLOW"));
    assert_eq!(rig.audited().len(), 2);
}

#[test]
fn a_commit_that_fails_or_a_domain_that_is_damaged_releases_nothing_and_the_cost_is_recorded() {
    let (mut rig, _) = gated();
    let token = rig.grant("unlucky", "--tools support");
    let refused = |rig: &Rig, status, expected: &str| {
        let client = rig.server.client(&token);
        assert_eq!(code(&WHOLE.send(rig, &client, WHOLE.answer(&[LARGE, SMALL], false)), status), expected);
        let stream = Streamed::of(&STREAMED.send(rig, &client, STREAMED.answer(&[SMALL], false)));
        assert_eq!((stream.calls.len(), &stream.error.unwrap()["code"]), (0, &json!(expected)));
    };
    let database = rusqlite::Connection::open(rig.sandbox.path(".onus/ledger.db")).unwrap();
    let trigger = "CREATE TRIGGER broken BEFORE INSERT ON records WHEN NEW.type = 'executed'";
    database.execute_batch(&format!("{trigger} BEGIN SELECT RAISE(ABORT, 'full'); END")).unwrap();
    refused(&rig, 503, "ledger_unavailable");
    database.execute_batch("DROP TRIGGER broken").unwrap();

    database.execute_batch("DELETE FROM knowledge").unwrap();
    rig.restart();
    refused(&rig, 403, "tools_unchecked");
    assert_eq!(rig.audited().iter().map(|outcome| &outcome["cost_nanousd"]).collect::<Vec<_>>(), [20_000; 4]);
}

#[test]
fn the_actor_is_the_tokens_own() {
    let (rig, only) = gated();
    let several = rig.granted("several", "--tools support --actor agent --actor intern");
    let (any, none) =
        (rig.granted("any", "--tools support --any-actor"), rig.granted("none", "--tools support"));
    let cases = [
        (only.clone(), json!(["agent", "bound", 1])),
        (several.with_header("x-onus-actor", "agent"), json!(["agent", "bound", 1])),
        (several.with_header("x-onus-actor", "intern"), json!(["intern", "bound", 0])),
        (any.with_header("x-onus-actor", "agent"), json!(["agent", "vouched", 1])),
    ];
    for (client, expected) in cases {
        let released = WHOLE.call(&rig, &client, &[LOOKUP]).calls.len();
        let request = &verdicts(&rig).pop().unwrap()["request"];
        assert_eq!(json!([request["actor"], request["actor_standing"], released]), expected);
    }
    for client in [&several, &any, &none] {
        assert!(WHOLE.call(&rig, client, &[LOOKUP]).calls.is_empty());
        assert!(verdicts(&rig).pop().unwrap()["request"]["actor"].is_null());
    }
    for client in [only, several, none] {
        assert_eq!(
            code(&client.with_header("x-onus-actor", "boss").post(CHAT, &ask(json!({}))), 403),
            "forbidden"
        );
    }
    assert_eq!(rig.audited().len(), 7);
}

#[test]
fn a_token_without_a_tool_policy_is_left_alone() {
    let (rig, _) = gated();
    for way in Way::all().filter(|way| way.path != RESPONSES) {
        let got = way.call(&rig, &rig.client, &[LARGE]);
        assert_eq!((got.calls.len(), got.x_router.get("tools")), (1, None));
    }
    assert!(rig.audited().iter().all(|outcome| outcome.get("tool_verdicts").is_none()));
}

#[test]
fn an_outcome_that_misstates_its_tool_verdicts_fails_the_audit() {
    let (rig, client) = gated();
    WHOLE.call(&rig, &client, &[SMALL, LARGE]);
    let listed = rig.audited()[0]["tool_verdicts"].clone();
    let at = rig.sandbox.records().iter().position(|record| record["type"] == "execution_result").unwrap();
    for forged in [json!([listed[0], listed[0]]), json!([listed[0], listed[1], 1])] {
        let mut forger = Forger::new(&rig.sandbox);
        forger.payload(at)["tool_verdicts"] = forged;
        let report = forger.audit(&[], "");
        assert!(report["diverged"][0]["field"].as_str().unwrap().starts_with("tool_verdicts"), "{report:#}");
    }
}
