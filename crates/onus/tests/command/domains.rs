use std::fs;

use onus_json::Digest;
use serde_json::{Value, json};

use crate::support::{RELEASE, Sandbox, files_in};

fn build(sandbox: &Sandbox) -> Value {
    sandbox.run("domain build payments --json").exits(0).json()
}

#[test]
fn the_starter_is_the_example_and_passes_its_curriculum() {
    let sandbox = Sandbox::new();
    sandbox.run("domain new mine").exits(0);

    let mine = sandbox.run("domain build mine --json").exits(0);
    assert_eq!(
        (&mine.json()["substrate_identity"], &*mine.stderr),
        (&build(&sandbox)["substrate_identity"], "")
    );
    sandbox.run("domain test mine").exits(0);
    sandbox.run("domain new mine").fails_saying(&["not empty"]);
}

#[test]
fn a_build_is_reused_until_an_input_changes() {
    let sandbox = Sandbox::new();
    assert_eq!([build(&sandbox)["reused"].take(), build(&sandbox)["reused"].take()], [false, true]);
    sandbox.replace_in("payments/policy.json", "250", "300");
    assert_eq!(build(&sandbox)["reused"], true);

    let changes: [&dyn Fn(); 4] = [
        &|| sandbox.replace_in("payments/corpus/handbook.md", "1.2%", "1.3%"),
        &|| sandbox.replace_in("payments/vocabulary.toml", "finances", "bankrolls"),
        &|| sandbox.write(".onus/onus.toml", "masking.keep = [\"email\"]"),
        &|| {
            let kept = files_in(&sandbox.path(".onus/builds")).remove(0);
            fs::write(&kept, fs::read_to_string(&kept).unwrap().replace("Denver", "Dallas")).unwrap();
        },
    ];
    for change in changes {
        change();
        assert_eq!(build(&sandbox)["reused"], false);
    }
}

#[test]
fn a_working_checkpoint_names_its_inputs_and_numbers_its_policies() {
    let sandbox = Sandbox::new();
    let subject =
        || sandbox.run("evaluate 'Treasury funds HHS.' --domain payments --json").json()["subject"].take();
    let digest = |file: &str| json!(Digest::of(sandbox.read(&format!("payments/{file}"))));
    let first = subject();
    let inputs = &first["identity"]["inputs"];

    assert_eq!(first["source"], "working_checkpoint");
    assert_eq!(
        inputs["corpus"][0],
        json!({"file": "corpus/handbook.md", "sha256": digest("corpus/handbook.md")})
    );
    assert_eq!(
        [&inputs["vocabulary"], &inputs["curriculum"]],
        [&digest("vocabulary.toml"), &digest("curriculum.jsonl")]
    );
    sandbox.replace_in("payments/policy.json", "  ", "\t");
    assert_eq!(subject(), first);
    sandbox.replace_in("payments/policy.json", "250", "300");
    assert_eq!([&first["policy_version"], &subject()["policy_version"]], [1, 2]);
}

#[test]
fn files_saved_on_windows_under_other_letter_case_decide_the_same() {
    let sandbox = Sandbox::new();
    let clean = sandbox.release("Treasury finances HHS. Tidewell is based in Denver.");
    for file in files_in(&sandbox.path("payments")) {
        fs::write(&file, format!("\u{feff}{}\r\n", fs::read_to_string(&file).unwrap().replace('\n', "\r\n")))
            .unwrap();
    }
    for (old, new) in [("corpus", "Corpus"), ("policy.json", "Policy.JSON")] {
        fs::rename(sandbox.path("payments").join(old), sandbox.path("payments").join(new)).unwrap();
    }

    let mut saved = sandbox.release("\u{feff}Treasury finances HHS. Tidewell is based in Denver.\r\n");
    // A span counts every character of the text as it was sent.
    for (claim, plain) in saved["evidence"]["claims"].as_array_mut().unwrap().iter_mut().zip(0..) {
        let plain = &clean["evidence"]["claims"][plain]["span"];
        assert_eq!(claim["span"]["start"], plain["start"].as_u64().unwrap() + 1);
        claim["span"] = plain.clone();
    }
    assert_eq!((&saved["evidence"], &saved["authority"]), (&clean["evidence"], &clean["authority"]));
    sandbox.run("domain test payments").exits(0);
}

#[test]
fn a_file_that_is_not_read_is_named() {
    let sandbox = Sandbox::new();
    for file in ["corpus/deep/rates.ppt", "polcy.json", "corpus/.DS_Store", "README.md"] {
        sandbox.write(&format!("payments/{file}"), "x");
    }
    let decided = sandbox.run(&format!("decide 'Treasury funds HHS.' --domain payments {RELEASE}")).exits(0);
    let named: Vec<_> = decided.stderr.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(named, ["payments/corpus/deep/rates.ppt", "payments/polcy.json"]);

    sandbox.write("payments/corpus/latin.txt", b"Fine.\nCaf\xe9 serves tea.");
    sandbox.run("domain build payments").fails_saying(&["latin.txt, line 2", "UTF-8"]);
    sandbox.write("empty/corpus/rates.ppt", "x");
    sandbox.run("domain build empty").fails_saying(&["not a domain", "rates.ppt"]);
}

#[test]
fn a_policy_that_is_probably_not_meant_draws_a_warning_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.replace_in("payments/policy.json", "Mastercard", "Masterkard");
    sandbox.replace_in(
        "payments/policy.json",
        "\"rules\"",
        "\"dispositions\": {\"UNCERTAIN\": \"ALLOW\"}, \"rules\"",
    );
    let warnings = build(&sandbox)["warnings"].to_string();

    assert!(
        warnings.contains("line 4: dispositions.UNCERTAIN")
            && warnings.contains("line 10: rules[0].permitted[1]")
    );
}

#[test]
fn facts_are_listed_by_any_name_of_an_entity() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run("domain facts payments 'Health and Human Services'").exits(0).stdout;

    assert!(listed.contains("handbook.md:7") && !listed.contains("tidewell"), "{listed}");
    sandbox.run("domain facts payments Nobody").fails_saying(&["Nobody"]);
}

#[test]
fn a_policy_alone_is_a_domain_that_supports_no_claim_and_replaces_no_sources() {
    let sandbox = Sandbox::new();
    sandbox.write("tools/policy.json", r#"{"format": "earl-domain-policy/1"}"#);
    sandbox.run("domain put tools tools").exits(0);
    sandbox.run("token create --name agent --role caller --tools tools").exits(0);
    sandbox.run("evaluate 'Treasury funds HHS.' --domain tools").exits(4);
    assert_eq!(sandbox.audited(), 1);

    sandbox.run("domain put payments payments").exits(0);
    sandbox.run("domain put payments tools").fails_saying(&["would remove"]);
    sandbox.write("tools/Corpora/terms.md", "Treasury funds HHS.");
    sandbox.run("domain build tools").fails_saying(&["not a domain"]);
}
