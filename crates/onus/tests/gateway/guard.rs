use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::Answer,
        rig::{CHAT, MESSAGES, Rig, ask, code, term},
        wire::*,
    },
    support::Client,
};

pub(crate) const SUPPORTED: &str = "Treasury funds HHS.";
const UNKNOWN: &str = "HHS funds Treasury.";
pub(crate) const DENIED: &str = "Treasury funds Brightwater Capital.";

/// A rig with the payments domain, and a caller that it guards.
pub(crate) fn guarded(options: &str) -> (Rig, Client) {
    let rig = Rig::new();
    rig.sandbox.run("domain put payments payments").exits(0);
    let client = rig.granted("guarded", &format!("--guard payments --domain payments {options}"));
    (rig, client)
}

fn package_path(reply: &Value) -> String {
    format!("/api/evidence-packages/{}", reply["x_router"]["guards"][0]["package_id"].as_str().unwrap())
}

#[test]
fn only_allow_is_delivered() {
    let (rig, client) = guarded("");
    rig.providers.script("alpha", [completion(SUPPORTED), completion(UNKNOWN)]);
    let response = client.post(CHAT, &ask(json!({})));
    let reply = response.json(200);
    assert_eq!(reply["choices"][0]["message"]["content"], SUPPORTED);
    assert_eq!(response.header("x-onus-guard"), "ALLOW");
    assert_eq!(client.get(&package_path(&reply)).json(200)["result"]["decision"], "ALLOW");

    for path in [CHAT, MESSAGES] {
        let refused = client.post(path, &ask(json!({})));
        assert_eq!((&*code(&refused, 403), refused.header("x-onus-guard")), ("answer_withheld", "REVIEW"));
        assert!(!refused.text().contains("HHS") && refused.header("x-should-retry") == "false");
    }
    assert_eq!(
        rig.audited().iter().map(|outcome| &outcome["withheld"]).collect::<Vec<_>>(),
        [false, true, true]
    );
}

#[test]
fn the_hosts_guard_cites_its_domain_only_to_a_token_that_was_given_it() {
    let rig = Rig::with("[routing.guard]\ndomain = \"payments\"");
    rig.sandbox.run("domain put payments payments").exits(0);
    rig.providers.script("alpha", [completion(SUPPORTED)]);
    for (options, status) in [("--domain payments", 200), ("", 404)] {
        let client = rig.granted("app", options);
        assert_eq!(client.get(&package_path(&client.post(CHAT, &ask(json!({}))).json(200))).status, status);
    }
}

#[test]
fn a_denied_answer_is_withheld_and_only_admins_and_auditors_can_read_it() {
    let (rig, client) = guarded("");
    rig.providers.script("alpha", [completion(DENIED)]);

    let refused = client.post(CHAT, &ask(json!({})));
    assert!(code(&refused, 403) == "answer_withheld" && !refused.text().contains("Brightwater"));
    let package = package_path(&refused.json(403));
    assert_eq!(client.get(&package).status, 404);
    assert_eq!(client.post(&format!("{package}/replay"), &json!({})).status, 404);
    assert!(!client.get("/api/records").json(200).to_string().contains("Brightwater"));
    for role in ["admin", "auditor"] {
        let reader = rig.server.client(&rig.sandbox.token(role));
        assert_eq!(reader.get(&package).json(200)["request"]["candidate_text"], DENIED);
    }
    assert_eq!(
        json!([rig.audited()[0]["withheld"], rig.audited()[0]["cost_nanousd"]]),
        json!([true, 20_000])
    );
}

#[test]
fn no_profile_pin_term_or_part_of_a_reply_gets_round_the_hosts_guard() {
    let rig = Rig::with("[routing.guard]\ndomain = \"payments\"\n[profiles.other]");
    rig.sandbox.run("domain put payments payments").exits(0);
    let lenient = rig.granted("lenient", "--guard payments --guard-mode shadow");
    rig.providers.script("alpha", [completion(DENIED)]);
    rig.providers.script("beta", [message(DENIED)]);

    let own = term(json!(["id"]), json!({"action": "abort"}));
    for request in
        [json!({"model": "profile:other"}), json!({"model": "pin:beta/small"}), json!({"policy_ir": own})]
    {
        for path in [CHAT, MESSAGES] {
            assert_eq!(code(&lenient.post(path, &ask(request.clone())), 403), "answer_withheld");
        }
    }
    let as_json = json!({"answer": [DENIED]}).to_string();
    let second = json!({"choices": [{"message": {"content": SUPPORTED}}, {"index": 1, "message": {"content": DENIED}}]});
    let messages = [
        json!({"content": as_json}),
        json!({"content": SUPPORTED, "tool_calls": [{"id": "a", "function": {"name": "say", "arguments": as_json}}]}),
    ];
    for reply in messages.map(|message| completion_of(message, "stop")).into_iter().chain([second]) {
        rig.providers.script("alpha", [Answer::json(200, &reply)]);
        assert_eq!(code(&rig.chat(json!({})), 403), "answer_withheld", "{reply}");
    }
    assert_eq!(rig.audited().len(), 9);
}

#[test]
fn the_users_last_turn_is_the_question_and_reasoning_asserts_nothing() {
    let (rig, client) = guarded("");
    let reply = json!({"content": "Yes.", "reasoning_content": DENIED});
    rig.providers.script("alpha", [completion_of(reply, "stop")].map(|reply| Answer::json(200, &reply)));
    for (asked, decision) in [("Does Treasury fund HHS?", "ALLOW"), ("Does HHS fund Treasury?", "REVIEW")] {
        let turns = [("user", "Hello there"), ("assistant", "Hello!"), ("user", asked)];
        let messages = turns.map(|(role, content)| json!({"role": role, "content": content}));
        let reply = client.post(CHAT, &ask(json!({"messages": messages}))).json(if decision == "ALLOW" {
            200
        } else {
            403
        });
        let package = rig.server.client(&rig.sandbox.token("auditor")).get(&package_path(&reply)).json(200);

        assert_eq!(
            json!([package["request"]["question"], package["result"]["decision"]]),
            json!([asked, decision])
        );
        assert_eq!(package["result"]["skipped"][0]["kind"], "reasoning");
    }
    assert_eq!(rig.audited().len(), 2);
    assert!(!rig.sandbox.holds(".onus", "Hello there"));
}

#[test]
fn a_guarded_stream_is_held_until_it_is_decided() {
    let (rig, client) = guarded("");
    let stream = |text: &str| Answer::stream(text.split_inclusive(' ').map(text_chunk).collect::<String>());
    let request = ask(json!({"stream": true}));

    rig.providers.script("alpha", [stream(DENIED).then(last_chunks("stop"))]);
    let refused = client.post(CHAT, &request);
    assert!(code(&refused, 403) == "answer_withheld" && !refused.text().contains("Treasury"));

    // Since the client has seen nothing, a stream that breaks can still fail over.
    rig.providers.script("alpha", [stream(DENIED).then_breaks()]);
    rig.providers.script(
        "beta",
        [Answer::stream(message_start() + &text_block(SUPPORTED) + &message_end("end_turn"))],
    );
    let released = Streamed::of(&client.post(CHAT, &request));
    assert_eq!(
        (&*released.text, &released.x_router()["guards"][0]["decision"]),
        (SUPPORTED, &json!("ALLOW"))
    );
    assert_eq!(rig.audited_paths(), ["alpha:served", "alpha:stream_interrupted beta:served"]);
}

#[test]
fn an_answer_that_cannot_be_checked_is_refused() {
    let (rig, client) = guarded("");
    let spoken = completion_of(json!({"content": SUPPORTED, "audio": {"data": "AAAA"}}), "stop");
    rig.providers.script("alpha", [Answer::json(200, &spoken), completion(&"word ".repeat(1 << 18))]);
    for _ in 0..2 {
        assert_eq!(code(&client.post(CHAT, &ask(json!({}))), 403), "answer_unchecked");
    }
    assert_eq!(rig.audited().iter().filter(|outcome| outcome["withheld"] == true).count(), 2);

    let astray = Rig::with("[routing.guard]\ndomain = \"nowhere\"");
    astray.providers.script("alpha", [completion(SUPPORTED)]);
    assert_eq!(code(&astray.chat(json!({})), 403), "answer_unchecked");
    astray.sandbox.run("token create --name a --role caller --guard nowhere").fails_saying(&["nowhere"]);
    assert_eq!(astray.audited()[0]["guards"][0]["decision"], Value::Null);
    rig.sandbox.await_log("larger than the limit");
}

#[test]
fn a_shadow_guard_only_records() {
    let (rig, client) = guarded("--guard-mode shadow");
    rig.providers.script("alpha", [Answer::stream(text_chunk(DENIED) + &last_chunks("stop"))]);

    let response = client.post(CHAT, &ask(json!({"stream": true})));
    let stream = Streamed::of(&response);
    assert_eq!((&*stream.text, &stream.x_router()["guards"]), (DENIED, &json!([])));
    assert!(!response.headers.contains_key("x-onus-guard"));

    let outcome = &rig.audited()[0];
    let evaluation = &rig.sandbox.records()[outcome["guards"][0]["record"].as_u64().unwrap() as usize];
    assert_eq!(
        json!([outcome["withheld"], outcome["guards"][0]["decision"], evaluation["mode"]]),
        json!([false, "DENY", "shadow"])
    );
}
