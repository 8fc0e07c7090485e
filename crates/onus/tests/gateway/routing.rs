use serde_json::{Value, json};

use crate::{
    gateway::{
        provider::{Answer, Gate},
        rig::{CHAT, Rig, ask, code, term},
        wire::*,
    },
    support::eventually,
};

fn answering(settings: &str) -> Rig {
    let rig = Rig::with(settings);
    rig.providers.script("alpha", [completion("Hi")]);
    rig.providers.script("beta", [message("Hi")]);
    rig.providers.script("gamma", [completion("Hi")]);
    rig
}

fn next() -> Value {
    json!({"action": "next_candidate"})
}

#[test]
fn a_model_is_a_profile_a_family_or_a_pin() {
    let rig = answering("[profiles.dearest]\nscorer = [\"field\", \"price_in\"]");
    for (model, provider) in [
        ("", "alpha"),
        ("profile:dearest", "gamma"),
        ("family:large", "gamma"),
        ("small", "alpha"),
        ("pin:beta/small", "beta"),
    ] {
        assert_eq!(rig.chat(json!({"model": model})).json(200)["x_router"]["provider"], provider, "{model}");
    }
    let by_path = rig.client.post("/dearest/v1/messages", &ask(json!({"model": "whatever-it-sends"})));
    assert_eq!(by_path.json(200)["x_router"]["provider"], "gamma");

    for model in ["gpt-4", "profile:cheap", "pin:gamma/small", "pin:small", "family:"] {
        let unknown = rig.chat(json!({"model": model}));
        assert_eq!(code(&unknown, 404), "model_not_found");
        assert!(
            unknown.text().contains("profile:dearest, profile:default, family:large, family:small, pin:")
        );
    }
    assert_eq!(rig.audited().len(), 6);
}

#[test]
fn a_reply_names_its_route_its_policy_and_its_record() {
    let rig = answering("");
    let x_router = rig.chat(json!({"tools": [{}]})).json(200)["x_router"].take();

    let verdict = &rig.sandbox.records()[x_router["record"]["seq"].as_u64().unwrap() as usize];
    assert_eq!(
        json!([verdict["hash"], verdict["mode"], verdict["enforcement"]]),
        json!([x_router["record"]["hash"], "enforce", "enforcing"])
    );
    for name in ["policy_identity", "policy_fingerprint"] {
        assert_eq!(x_router[name].as_str().unwrap(), verdict["payload"]["result"][name]);
    }
    let named = ["provider", "model_family", "served_model_id", "served_by"].map(|name| &x_router[name]);
    assert_eq!(named, ["alpha", "small", "alpha-1", "alpha"]);
    assert_eq!(x_router["decision_trace"]["ranked"][1]["provider"], "beta");
    assert_eq!(rig.audited()[0]["call"], verdict["seq"]);
    assert!(!rig.sandbox.holds(".", "Hello"));
}

#[test]
fn needs_are_derived_from_the_request() {
    let rig = answering("");
    let with = |part: Value| json!([{"role": "user", "content": [part]}]);
    let refusal =
        |reply: crate::support::Response| reply.json(503)["error"]["message"].as_str().unwrap().to_owned();

    for (mut request, need) in [
        (json!({"tools": [{}]}), "tools"),
        (json!({"response_format": {"type": "json_object"}}), "json_mode"),
        (json!({"messages": with(json!({"type": "image_url"}))}), "vision"),
        (json!({"requirements": {"needs": ["seed"]}}), "seed"),
    ] {
        request["model"] = json!("large");
        assert!(refusal(rig.chat(request)).ends_with(&format!("gamma/large: missing_capability:{need}")));
    }
    let nested = with(json!({"type": "tool_result", "content": [{"type": "image"}]}));
    assert!(refusal(rig.messages(json!({"model": "large", "messages": nested}))).ends_with("vision"));
    let schema = json!({"format": {"type": "json_schema"}});
    assert!(refusal(rig.messages(json!({"model": "large", "output_config": schema}))).ends_with("json_mode"));
    assert!(rig.audited().iter().all(|outcome| outcome["stop"] == "no_candidates"));
}

#[test]
fn no_term_or_pin_gets_past_the_envelope_of_the_host_or_of_the_token() {
    let rig = answering("[routing]\nenvelope = [\"cmp\", \"price_in\", \"ge\", 2]");
    rig.sandbox.write("partners.json", r#"["min_tier", "partner"]"#);
    let bound = rig.granted("bound", "--envelope partners.json");
    let own = json!({"policy_ir": term(json!(["id"]), next())});

    assert_eq!(rig.chat(own.clone()).json(200)["x_router"]["provider"], "beta");
    assert_eq!(code(&rig.chat(json!({"model": "pin:alpha/small"})), 503), "no_candidates");
    assert_eq!(bound.post(CHAT, &ask(own.clone())).json(200)["x_router"]["provider"], "gamma");
    assert_eq!(code(&bound.post(CHAT, &ask(json!({"model": "pin:beta/small"}))), 503), "no_candidates");
    assert_eq!(bound.post("/x/rank", &own).json(200)["rejected"][1]["reason"], "min_tier");
    assert_eq!(bound.post("/api/route", &json!({})).json(200)["ranked"][0]["provider"], "gamma");
    assert!(rig.providers.seen("alpha").is_empty());
    assert_eq!(rig.audited().len(), 4);

    rig.sandbox.write("typo.json", r#"["min_tier", "partners"]"#);
    rig.sandbox
        .run("token create --name typo --role caller --envelope typo.json")
        .fails_saying(&["did you mean"]);
}

#[test]
fn an_xform_sets_parameters_and_filters_text() {
    let rig = answering("");
    let xform = json!([
        "seq",
        ["clamp_param", "temperature", 0, 1],
        ["clamp_param", "max_tokens", 1, 100],
        ["inject_seed", "seed"],
        ["when", ["provider_eq", "beta"], ["set_param", "top_p", 0.5]],
        ["filter_text", ["NFKC", "mask"]],
    ]);
    let call = json!({"id": "ｘ", "function": {"name": "f", "arguments": r#"{"to": "ann@example.com"}"#}});
    let messages = json!([{"role": "user", "content": "ﬁnd ann＠example.com"}, {"role": "assistant", "tool_calls": [call]}]);
    let mut request = json!({"policy_ir": term(xform, next()), "temperature": 1.7, "max_completion_tokens": 500, "messages": messages});

    rig.chat(request.clone()).json(200);
    let seen = rig.providers.last("alpha").json();
    let seed = &rig.payloads("verdict")[0]["request"]["seed"];
    assert_eq!(
        json!([seen["temperature"], seen["max_completion_tokens"], seen["seed"], seen["top_p"]]),
        json!([1, 100, seed, null])
    );
    assert_eq!(seen["messages"][0]["content"], "find [masked:email]");
    assert_eq!(
        seen["messages"][1]["tool_calls"][0],
        json!({"id": "ｘ", "function": {"name": "f", "arguments": r#"{"to":"[masked:email]"}"#}})
    );

    request["model"] = json!("pin:beta/small");
    assert_eq!(rig.chat(request).json(200)["x_router"]["dropped"], json!(["seed", "temperature above 1"]));
    let seen = rig.providers.last("beta");
    assert_eq!(json!([seen.json()["top_p"], seen.json()["max_tokens"]]), json!([0.5, 100]));
    assert!(!seen.body.contains("example.com"));
    assert_eq!(rig.audited().len(), 2);
}

#[test]
fn a_term_that_this_host_cannot_carry_out_is_refused_before_any_call() {
    let rig = answering("");
    for (xform, says) in [
        (json!(["set_param", "model", "other"]), "sampling parameters and timeouts only"),
        (
            json!(["when", ["is", "no_log"], ["set_param", "base_url", "x"]]),
            "sampling parameters and timeouts only",
        ),
        (json!(["filter_text", ["NFKC", "rot13"]]), "rot13"),
        (json!(["filter_image", ["blur"]]), "cannot carry out filter_image"),
        (json!(["custom", "mine"]), "policy_ir[4][1]: unknown custom transform"),
    ] {
        let refused = rig.chat(json!({"policy_ir": term(xform, next())}));
        assert!(
            code(&refused, 400) == "invalid_policy" && refused.text().contains(says),
            "{}",
            refused.text()
        );
    }
    assert!(rig.providers.seen("alpha").is_empty() && rig.audited().is_empty());
}

#[test]
fn observed_state_is_recorded_and_a_ranking_that_read_it_replays() {
    let rig = answering("");
    rig.providers.script("alpha", [error(500, "server_error", "")]);
    rig.chat(json!({})).json(200);
    let scorer = json!([
        "add",
        ["field", "success_rate"],
        ["neg", ["normalize", ["clamp", 0, 1e6, ["field", "latency_ms"]]]]
    ]);
    let policy = json!({"policy_ir": ["policy", ["top"], scorer, ["argmax"], ["id"], ["always", next()]]});
    let order = || {
        let ranked = rig.client.post("/x/rank", &policy).json(200)["ranked"].take();
        [0, 1, 2].map(|place| ranked[place]["provider"].clone())
    };

    eventually(|| order() == ["beta", "gamma", "alpha"]);
    let fast = rig.client.post("/x/rank", &json!({"requirements": {"min_tok_s": 0.01}})).json(200);
    assert_eq!(fast["rejected"].as_array().unwrap().len(), 2);
    assert_eq!(
        rig.payloads("proposal")[0]["content"]["ema"]["alpha|small"],
        json!({"success_rate_ewma": 0.8})
    );
    assert_eq!(rig.audited().len(), 1);
}

#[test]
fn a_reload_drops_no_call_and_a_bad_file_leaves_the_old_catalog() {
    let (rig, gate) = (answering(""), Gate::default());
    let admin = rig.server.client(&rig.sandbox.token("admin"));
    let reload = || admin.post("/api/routing/reload", &json!({}));
    rig.providers
        .script("alpha", [Answer::stream(text_chunk("Old")).then_waits(&gate).then(last_chunks("stop"))]);
    let client = rig.client.clone();
    let in_flight = std::thread::spawn(move || client.post(CHAT, &ask(json!({"stream": true}))));
    eventually(|| rig.providers.seen("alpha").len() == 1);

    rig.sandbox.replace_in(".onus/onus.toml", "price_in = 1\n", "price_in = 100\n");
    reload().json(200);
    assert_eq!(rig.chat(json!({})).json(200)["x_router"]["provider"], "beta");
    gate.open();
    assert_eq!(Streamed::of(&in_flight.join().unwrap()).x_router()["cost_usd"], 0.00002);

    rig.sandbox.replace_in(".onus/onus.toml", "price_in = 3\n", "prise_in = 300\n");
    let refused = reload();
    assert!(refused.status == 422 && refused.text().contains("line 21"), "{}", refused.text());
    assert_eq!(rig.chat(json!({})).json(200)["x_router"]["provider"], "beta");

    rig.sandbox.replace_in(".onus/onus.toml", "prise_in", "price_in");
    let hangup = rig.sandbox.program("kill").args(["-HUP", &rig.server.child.id().to_string()]).status();
    assert!(hangup.unwrap().success());
    eventually(|| rig.chat(json!({})).json(200)["x_router"]["provider"] == "gamma");
    assert_eq!(rig.payloads("admin_action").iter().filter(|it| it["action"] == "routing.reload").count(), 2);
    rig.audited();
}

#[test]
fn a_verdict_over_two_hundred_routes_is_under_two_kilobytes() {
    let route = |number| {
        format!(
            "[[routes]]\nprovider = \"gamma\"\nfamily = \"{number:f<80}\"\nprice_in = 0.5\nprice_out = 1\n"
        )
    };
    let rig = answering(&(3..200).map(route).collect::<String>());
    rig.sandbox.run("domain put payments payments").exits(0);
    rig.sandbox.write("any.json", r#"["cmp", "price_in", "le", 9]"#);
    let client = rig.granted("bound", "--envelope any.json --budget 5 --guard payments --guard-mode shadow");
    eventually(|| client.post(CHAT, &ask(json!({}))).status == 200 && !rig.payloads("proposal").is_empty());

    let verdict = rig
        .sandbox
        .records()
        .into_iter()
        .rfind(|record| record["payload"]["capability"] == "routing.route")
        .unwrap();
    assert_eq!(verdict["payload"]["result"]["ranked_count"], 200);
    assert!(verdict.to_string().len() < 2048, "{}", verdict.to_string().len());
    rig.audited();
}
