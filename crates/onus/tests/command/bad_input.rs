use crate::support::{RELEASE, Sandbox};

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    let cases: [(&str, &str, &[&str]); 9] = [
        (
            "price_in = 0.08",
            "prise_in = 0.08",
            &["line 26", "routes[0].prise_in", "did you mean \"price_in\""],
        ),
        ("price_in = 0.08", "price_in = -1", &["line 26", "negative"]),
        ("price_in = 0.08", "price_in = ", &["onus.toml, line 26"]),
        ("provider = \"summit\"", "provider = \"sumit\"", &["line 33", "did you mean \"summit\""]),
        ("family = \"midsize\"", "family = \"compact\"", &["already a route bazaar/compact"]),
        ("quality = 58", "quality = \"high\"", &["routes[0].fields.quality", "number"]),
        (
            "[\"is\", \"in_eu\"]",
            "[\"is\", \"in_ue\"]",
            &["profiles.european.policy_ir[1][2][1]", "\"in_eu\""],
        ),
        ("[routing]", "[routeing]", &["did you mean \"routing\""]),
        ("[routing]", "[masking]\nkeep = [\"secret\"]\n[routing]", &["masking.keep[0]", "email"]),
    ];
    for (old, new, message) in cases {
        let sandbox = Sandbox::without_instance().with_routes();
        sandbox.replace_in(".onus/onus.toml", old, new);
        sandbox.run("route").fails_saying(message);
    }
}

#[test]
fn a_key_pasted_into_the_settings_is_not_echoed() {
    let key = format!("sk-{}", "a1".repeat(16));
    for (old, new) in
        [("\"compact-8b-instruct\"", format!("\"{key}\"")), ("\"openai\"", format!("\"{key}\""))]
    {
        let sandbox = Sandbox::without_instance().with_routes();
        sandbox.replace_in(".onus/onus.toml", old, &new);
        let ran = sandbox.run("route --json").fails_saying(&["onus.toml, line"]);
        assert!(!ran.stderr.contains("a1a1") && !ran.stdout.contains("a1a1"), "{ran:?}");
    }
}

#[test]
fn a_wrong_term_is_named_with_its_path() {
    let sandbox = Sandbox::without_instance();
    sandbox.write("term.json", "[\"and\", [\"top\"],\n [\"cmp\", \"prise_out\", \"le\", 1]]");

    sandbox.run("policy check term.json").fails_saying(&[
        "term.json, line 2",
        "[2][1]",
        "did you mean \"price_out\"",
    ]);
}

#[test]
fn a_wrong_domain_file_is_named_with_its_line() {
    let cases: [(&str, &str, &str, &[&str]); _] = [
        ("policy.json", "\"permitted\"", "\"permited\"", &["line 10", "rules[0].permited", "did you mean"]),
        ("policy.json", "\"name\": \"payments\",", "\"name\": \"a\", \"name\": \"b\",", &["line 3", "name"]),
        ("policy.json", "REFUND\": 250", "REFUND\": 9007199254740993", &["line 36"]),
        ("vocabulary.toml", "aliases = [\"Larkspur\"]", "alias = [\"Larkspur\"]", &["line 5", "alias"]),
        ("curriculum.jsonl", "\"CONTESTED\"}", "\"CONTESTD\"}", &["line 6", "did you mean \"CONTESTED\""]),
        ("curriculum.jsonl", "{\"claim\"", "[\n{\"claim\"", &["line 1", "each line must be one JSON object"]),
        ("facts/processors.csv", "object\n", "object\nTidewell,serves\n", &["line 2", "the object is empty"]),
    ];
    for (file, old, new, message) in cases {
        let sandbox = Sandbox::without_instance();
        sandbox.replace_in(&format!("payments/{file}"), old, new);
        sandbox.run("domain build payments").fails_saying(&[file]).fails_saying(message);
    }
}

#[test]
fn a_request_past_a_limit_is_refused_and_not_recorded() {
    let sandbox = Sandbox::new();
    let decide = format!("decide - --domain payments {RELEASE}");
    sandbox.run_with(&decide, &"a".repeat((1 << 20) + 1)).fails_saying(&["1 MiB"]);
    sandbox.run_with(&decide, &"Treasury funds HHS.\n".repeat(1001)).fails_saying(&["1000"]);
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(200), "]".repeat(200));
    let facts = [
        (&*deep, "128"),
        ("{\"n\":9007199254740993}", "--facts"),
        ("{\"n\":1e20}", "--facts"),
        ("[1]", "object"),
    ];
    for (facts, message) in facts {
        sandbox
            .run_with(&format!("{decide} --facts {facts}"), "Treasury funds HHS.")
            .fails_saying(&[message]);
    }
    assert_eq!(sandbox.records().len(), 1);

    sandbox.run_with(&decide, &"Treasury funds HHS.\n".repeat(1000)).exits(0);
    assert_eq!(sandbox.audited(), 1);
}

#[test]
fn an_unavailable_reader_is_an_error_and_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("model/config.json", "{}");

    sandbox
        .run("evaluate 'Treasury funds HHS.' --domain payments --reader model")
        .fails_saying(&["model.safetensors"]);
    assert_eq!(sandbox.records().len(), 1);
}

#[test]
fn wrong_usage_exits_2() {
    let sandbox = Sandbox::without_instance();
    for command in
        ["decide text", "evaluate", "audit bundle --keys k --instance-id i --allow anything", "show x"]
    {
        sandbox.run(command).exits(2);
    }
}
