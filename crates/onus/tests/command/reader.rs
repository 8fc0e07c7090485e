use std::fs;

use serde_json::{Value, json};

use crate::support::{INSTANCE, Ran, Sandbox, listen};

const DEFAULT: &str = "cross-encoder/nli-deberta-v3-small";
/// The facts leave this open, so a reader is asked.
const OPEN: &str = "evaluate 'Tidewell handles Discover cards.' --json";

fn reasons(report: &Value) -> Value {
    report["not_replayed"].as_array().unwrap().iter().map(|it| it["reason"].clone()).collect()
}

#[test]
fn a_decision_that_a_reader_saw_replays_only_with_the_same_weights() {
    let sandbox = Sandbox::new().with_model();
    sandbox.run(&format!("{OPEN} --domain payments --reader model")).json();
    sandbox.run("evaluate 'Treasury funds HHS.' --domain payments --reader model").exits(0);
    sandbox.export_bundle();

    let without = sandbox.audit_bundle("");
    assert_eq!(
        json!([without["ok"], without["replayed"], reasons(&without)]),
        json!([false, 1, ["no_reader"]])
    );
    assert_eq!(sandbox.audit_bundle("--allow no_reader")["ok"], true);
    let with = sandbox.audit_bundle("--reader model");
    assert_eq!(json!([with["ok"], with["replayed"]]), json!([true, 2]));
    sandbox.write("model/config.json", sandbox.read("model/config.json") + "\n");
    assert_eq!(reasons(&sandbox.audit_bundle("--reader model")), json!(["no_reader"]));
}

#[test]
fn the_reader_and_its_thresholds_are_part_of_the_identity() {
    let sandbox = Sandbox::new().with_model();
    let identity = |settings: Option<&str>| {
        settings.inspect(|settings| sandbox.write("payments/reader.toml", settings));
        sandbox.run(&format!("{OPEN} --domain payments")).json()["subject"]["substrate_identity"].take()
    };
    let [none, usual, strict] =
        [None, Some("model = '../model'"), Some("model = '../model'\nentailment = 0.99")].map(identity);

    assert!(none != usual && usual != strict && strict != none);
    assert_eq!(identity(Some("model = '../model'\ncontradiction = 0.98")), usual);
}

#[test]
fn a_frozen_package_carries_its_reader() {
    let sandbox = Sandbox::new().with_model();
    sandbox.run("freeze payments --reader model --out frozen").exits(0);
    fs::remove_dir_all(sandbox.path("model")).unwrap();

    let package = sandbox.run(&format!("{OPEN} --domain frozen")).json();
    assert!(package["subject"]["identity"]["checkpoint_files"]["model.safetensors"].is_string());
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle("--reader frozen/reader")["replayed"], 1);
    sandbox.write("frozen/reader/tokenizer.json", "{}");
    sandbox.run(&format!("{OPEN} --domain frozen")).exits(1);
}

#[test]
fn a_model_that_is_not_there_is_an_error_and_no_verdict() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("evaluate 'Treasury funds HHS.' --domain payments --reader ./missing");

    ran.fails_saying(&["missing"]);
    assert_eq!(sandbox.audited(), 0);
}

#[test]
fn sources_take_the_default_reader_and_a_domain_only_the_one_that_it_names() {
    let sandbox = Sandbox::new().with_model();
    let has_reader = |options: &str| {
        let mut command = sandbox.command(&format!("{OPEN} {options}"));
        let package = Ran::from(command.env("ONUS_DEFAULT_READER", "model").output().unwrap()).json();
        !package["subject"]["identity"]["reader"].is_null()
    };
    assert!(has_reader("--source payments/corpus/handbook.md"));
    assert!(!has_reader("--source payments/corpus/handbook.md --reader none"));
    assert!(!has_reader("--domain payments"));
    sandbox.write("payments/reader.toml", "model = '../model'");
    assert!(has_reader("--domain payments") && !has_reader("--domain payments --reader none"));
}

#[test]
#[ignore = "needs the default model from Hugging Face (580 MB)"]
fn with_no_flag_a_paraphrase_is_verified_and_replays_with_its_support() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "notes.txt",
        "After years of losses, the harbour board shut the northern pier for good in 2019.",
    );
    let claim = |text: &str| {
        let mut command = sandbox.command(&format!("evaluate '{text}' --source notes.txt --json"));
        Ran::from(command.env_remove("ONUS_DEFAULT_READER").output().unwrap()).json()["result"]["claims"][0]
            .take()
    };

    let found = claim("The northern pier was closed in 2019.");
    assert_eq!(json!([found["verdict"], found["endpoints_asserted"]]), json!(["VERIFIED", false]));
    assert!((500..1000).contains(&found["support"].as_u64().unwrap()));
    assert_ne!(claim("The northern pier was reopened in 2019.")["verdict"], "VERIFIED");
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle(&format!("--reader {DEFAULT}"))["replayed"], 2);
}

#[test]
fn a_model_that_was_fetched_serves_an_audit_by_its_name() {
    let sandbox = Sandbox::new().with_model();
    let model = sandbox.path("model");
    let hub = listen(move |head, _| {
        let file = head.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
        let commit = || json!({"sha": "0".repeat(40)}).to_string().into_bytes();
        ("200 OK".to_owned(), fs::read(model.join(file)).unwrap_or_else(|_| commit()))
    });
    let run = |arguments: &str| {
        let mut command = sandbox.command(arguments);
        command.env("HF_ENDPOINT", &hub).env("HF_HUB_CACHE", "cache").env_remove("HF_HUB_OFFLINE");
        Ran::from(command.output().unwrap())
    };
    sandbox.run(&format!("{OPEN} --domain payments --reader model")).json();
    sandbox.export_bundle();
    let audit = format!("audit bundle --keys .onus/public --instance-id {INSTANCE} --reader acme/tiny");

    run(&audit).fails_saying(&["onus reader fetch"]);
    assert!(run("reader fetch acme/tiny").exits(0).stdout.contains("models--acme--tiny"));
    run(&audit).exits(0);
}
