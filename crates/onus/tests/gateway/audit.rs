use onus_json::Digest;
use serde_json::{Value, json};

use crate::{
    gateway::{
        guard::{DENIED, SUPPORTED, guarded},
        provider::Answer,
        rig::{CHAT, Rig, ask},
        wire::*,
    },
    support::{Sandbox, eventually, forger::Forger},
};

/// The first finding of the audit, once the last record of `kind` has been changed and all are signed afresh.
fn finding(rig: &Rig, kind: &str, change: impl FnOnce(&mut Value)) -> String {
    let mut forger = Forger::new(&rig.sandbox);
    let seq = forger.records.iter().rposition(|record| record["type"] == kind).unwrap();
    change(forger.payload(seq));
    let report = forger.audit(&[], "");
    assert_eq!(report["ok"], false, "{report:#}");
    report["diverged"][0]["field"]
        .as_str()
        .or(report["not_replayed"][0]["reason"].as_str())
        .unwrap()
        .to_owned()
}

#[test]
fn an_outcome_that_the_fail_plan_does_not_give_is_found() {
    let rig = Rig::with("[profiles.default]\nretry.rate_limit = { action = \"abort\" }");
    rig.providers.script("alpha", [error(500, "server_error", "")]);
    rig.providers.script("beta", [message("Hi")]);
    rig.chat(json!({})).json(200);
    let attempts = rig.audited()[0]["attempts"].take();
    let skipped = json!({"route": "alpha/small", "backoff_ms": 0, "ending": "skipped", "reason": "budget", "elapsed_ms": 0});

    for (pointer, value, field) in [
        ("/attempts/1/route", json!("gamma/large"), "attempts[1].route"),
        ("/attempts/1/backoff_ms", json!(9), "attempts[1].backoff_ms"),
        ("/attempts/0/reason", json!("rate_limit"), "attempts[1]"),
        ("/attempts/0", skipped, "attempts[0].reason"),
        ("/attempts", json!([attempts[1]]), "attempts[0].route"),
        ("/attempts", json!([attempts[0]]), "attempts[1]"),
        ("/attempts/1/usage/output", json!(4), "cost_nanousd"),
        ("/served", json!("alpha/small"), "served"),
        ("/stop", json!("attempt_cap"), "stop"),
        ("/request_sha256", json!("0".repeat(64)), "request_sha256"),
        ("/call", json!(1), "unreadable"),
        ("/semantics/failover", json!("onus-failover/9"), "unknown_semantics"),
    ] {
        assert_eq!(
            finding(&rig, "execution_result", |outcome| *outcome.pointer_mut(pointer).unwrap() = value),
            field
        );
    }

    let mut forger = Forger::new(&rig.sandbox);
    forger.records.push(forger.records.last().unwrap().clone());
    assert_eq!(forger.audit(&[], "")["not_replayed"][0]["seq"], forger.records.len() - 1);
}

#[test]
fn changed_or_missing_route_state_is_found() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("Hi")]);
    eventually(|| rig.chat(json!({})).status == 200 && !rig.payloads("proposal").is_empty());

    assert_eq!(
        finding(&rig, "proposal", |state| state["content"]["breakers"] = json!({"beta": true})),
        "input_altered"
    );
    assert_eq!(finding(&rig, "proposal", |state| state["digest"] = json!("0".repeat(64))), "input_missing");
}

#[test]
fn an_answer_released_against_its_guard_is_found() {
    let (rig, client) = guarded("");
    rig.providers.script("alpha", [completion(DENIED)]);
    client.post(CHAT, &ask(json!({}))).json(403);

    for (pointer, value, field) in [
        ("/withheld", json!(false), "withheld"),
        ("/guards/0/decision", json!("ALLOW"), "guards[0]"),
        ("/guards/0/record", json!(null), "guards[0]"),
        ("/guards/0/guard/mode", json!("shadow"), "guards[0].mode"),
        ("/guards", json!([]), "guards"),
    ] {
        assert_eq!(
            finding(&rig, "execution_result", |outcome| *outcome.pointer_mut(pointer).unwrap() = value),
            field
        );
    }
}

#[test]
fn a_call_that_left_out_the_hosts_guard_is_found() {
    let rig = Rig::with("[routing.guard]\ndomain = \"payments\"");
    rig.chat(json!({})).json(502);

    let unguarded =
        |verdict: &mut Value| _ = verdict["request"]["call"].as_object_mut().unwrap().remove("guards");
    assert_eq!(finding(&rig, "verdict", unguarded), "request.call.guards");
}

#[test]
fn show_says_whether_a_saved_request_or_reply_is_the_recorded_one() {
    let rig = Rig::new();
    rig.providers
        .script("alpha", [completion("Hi"), Answer::stream(text_chunk("Hi")).then(last_chunks("stop"))]);
    let requests = [false, true].map(|stream| ask(json!({"stream": stream})));
    let replies = requests.each_ref().map(|request| rig.client.post(CHAT, request).text());
    let outcomes: Vec<_> =
        rig.sandbox.records().into_iter().filter(|it| it["type"] == "execution_result").collect();
    let show = |seq: &Value, request: String, reply: String| {
        rig.sandbox.write("request", request);
        rig.sandbox.write("reply", reply);
        let ran = rig.sandbox.run(&format!("show {seq} --request request --reply reply --json"));
        json!([ran.json()["request"]["matches"], ran.json()["reply"]["matches"], ran.status])
    };

    for ((request, reply), outcome) in requests.iter().zip(&replies).zip(&outcomes) {
        let verdict = &outcome["payload"]["call"];
        assert_eq!(show(verdict, request.to_string(), reply.clone()), json!([true, true, 0]));
        let from_an_editor = format!("\u{feff}{reply}\n").replace('\n', "\r\n");
        assert_eq!(show(&outcome["seq"], format!("{request:#}"), from_an_editor), json!([true, true, 0]));
        assert_eq!(show(verdict, request.to_string(), reply.replace("Hi", "Ho")), json!([true, false, 1]));
        assert_eq!(
            show(verdict, request.to_string().replace("Hello", "Hallo"), reply.clone()),
            json!([false, true, 1])
        );
    }
    rig.sandbox
        .run("show 0 --request request")
        .fails_saying(&["not the verdict or the outcome of a gateway call"]);
    rig.audited();
}

#[test]
fn only_the_caller_can_show_what_a_prompt_was() {
    let rig = Rig::new();
    rig.providers.script("alpha", [completion("Hi")]);
    let request = ask(json!({})).to_string();
    let [reply, again] = [(); 2].map(|()| rig.client.send("POST", CHAT, &request).unwrap());
    let (salt, outcomes) = (reply.header("x-onus-salt"), rig.audited());
    assert_ne!(outcomes[0]["request_sha256"], outcomes[1]["request_sha256"]);
    for secret in [salt, &Digest::of(&request).to_string(), &Digest::of(&reply.body).to_string()] {
        assert!(!rig.sandbox.holds(".", secret), "{secret}");
    }

    let seq = rig.sandbox.records().iter().position(|record| record["type"] == "execution_result").unwrap();
    let caller = Sandbox::without_instance();
    caller.write("record", rig.client.get(&format!("/api/records/{seq}")).body);
    caller.write("request", &request);
    caller.write("reply", &reply.body);
    caller.run("prove record --request request --reply reply").exits(0);
    caller.run(&format!("prove record --request request --salt {salt}")).exits(0);
    caller.run(&format!("prove record --request request --salt {}", again.header("x-onus-salt"))).exits(1);
    assert!(caller.run("prove record --request request").exits(1).stdout.contains("--salt"));
    caller.replace_in("record", "\"withheld\":false", "\"withheld\":true");
    caller.run("prove record --reply reply").fails_saying(&["altered"]);
    assert!(!caller.path(".onus").exists());
}

#[test]
fn an_actor_that_the_chain_never_gave_to_the_token_is_found() {
    let (rig, _) = guarded("");
    let client = rig.granted("bound", "--domain payments --actor treasury_approver");
    let request = json!({"text": SUPPORTED, "action": "release_payment", "actor": "treasury_approver"});
    client.post("/api/domains/payments/decide", &request).json(200);

    assert_eq!(finding(&rig, "admin_action", |made| made["actors"] = json!(["intern"])), "request.actor");
    // Nothing else in that record can make the binding unreadable, which would leave the token vouching for anyone.
    let disguised = |made: &mut Value| {
        (made["actors"], made["role"], made["grant"]) =
            (json!(["intern"]), json!("other"), json!({"other": 1}));
    };
    assert_eq!(finding(&rig, "admin_action", disguised), "request.actor");
    assert_eq!(finding(&rig, "admin_action", |made| made["actors"] = json!("any")), "request.actor_standing");
    assert_eq!(finding(&rig, "admin_action", |made| made["principal"] = json!("")), "request.actor_standing");
}
