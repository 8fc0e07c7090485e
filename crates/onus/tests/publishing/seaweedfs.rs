//! A real S3 store with Object Lock. What an administrator does to it is signed by curl.

use std::env;

use crate::{
    publishing::scene::bucket,
    support::{INSTANCE, Ran, Sandbox, files_in},
};

/// A new bucket, and an instance that publishes to it.
struct Vault {
    sandbox: Sandbox,
    url: String,
}

impl Vault {
    fn new(name: &str, is_locked: bool) -> Self {
        let url = format!("{}/{name}-{}", env::var("TEST_S3").unwrap(), std::process::id());
        let vault = Self { sandbox: Sandbox::new(), url };
        let made =
            vault.call("PUT", "", &["--header", &format!("x-amz-bucket-object-lock-enabled: {is_locked}")]);
        assert_eq!(made, "200");
        // A bucket's first object can wait longer for its volume than Onus waits for an answer.
        assert_eq!(vault.call("PUT", "first", &["--data", "x", "--retry", "5"]), "200");
        vault.sandbox.configure(&format!("{}prefix = 'audit trail'", bucket(&vault.url)));
        vault
    }

    /// Gives the status.
    fn call(&self, method: &str, key: &str, options: &[&str]) -> String {
        let user = ["TEST_S3_ACCESS_KEY", "TEST_S3_SECRET_KEY"].map(|name| env::var(name).unwrap()).join(":");
        let mut curl = self.sandbox.program("curl");
        curl.args(["--silent", "--output", "reply", "--write-out", "%{http_code}", "--request", method])
            .args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &user])
            .args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(options)
            .arg(format!("{}/{}", self.url, key.replace(' ', "%20")));
        Ran::from(curl.output().unwrap()).exits(0).stdout
    }

    fn fetch(&self) -> serde_json::Value {
        self.sandbox.run(&format!("anchor fetch vault got --instance-id {INSTANCE} --json")).exits(0).json()
    }
}

#[test]
#[ignore = "needs SeaweedFS: run .ci/anchors"]
fn an_anchor_cannot_be_deleted_and_is_found_under_whatever_hides_it() {
    let vault = Vault::new("locked", true);
    let sandbox = &vault.sandbox;
    sandbox.grow(0);
    sandbox.back_up();
    (0..3).for_each(|_| drop(sandbox.grow(0)));
    let receipts = sandbox.receipts();
    let proof = |index: usize, name: &str| receipts[index]["proof"][name].as_str().unwrap();
    assert_eq!(proof(0, "lock_mode"), "COMPLIANCE");

    let version = format!("{}?versionId={}", proof(1, "key"), proof(1, "version_id"));
    assert_eq!(vault.call("DELETE", &version, &[]), "403");
    assert_eq!(vault.call("PUT", proof(0, "key"), &["--data", "rewritten"]), "200");
    for line in sandbox.records().iter().skip(3).filter(|record| record["type"] == "checkpoint") {
        let key = format!(
            "audit trail/{INSTANCE}/{:016}-{}.jsonl",
            line["seq"].as_u64().unwrap(),
            line["hash"].as_str().unwrap()
        );
        assert_eq!(vault.call("DELETE", &key, &[]), "204");
        assert_eq!(vault.call("GET", &key, &[]), "404");
    }
    let fetched = vault.fetch();
    assert!(fetched["anchors"] == 4 && fetched["not_anchors"].as_array().unwrap().len() == 1, "{fetched}");
    assert!(sandbox.problems_against("got").is_empty());

    sandbox.restore();
    assert_eq!(sandbox.problems_against("got"), ["anchor_mismatch"; 3]);
    sandbox.run("key rotate").fails_saying(&["the chain is behind", "record 8"]);
    sandbox.run("anchor accept-fork --reason drill").exits(0);
    sandbox.grow(0);
    sandbox.grow(0);
    assert!(!sandbox.holds(".onus", &env::var("TEST_S3_SECRET_KEY").unwrap()));
}

#[test]
#[ignore = "needs SeaweedFS: run .ci/anchors"]
fn more_anchors_than_one_listing_holds_are_all_fetched() {
    let vault = Vault::new("many", true);
    let sandbox = &vault.sandbox;
    sandbox.configure(&format!("[ledger]\ncheckpoint_records = 2\n{}", bucket(&vault.url)));
    sandbox
        .run_with("evaluate --batch --domain payments", &"{\"text\": \"HHS pays.\"}\n".repeat(260))
        .exits(0);
    sandbox.run("checkpoint").exits(0);
    let checkpoints = sandbox.records().iter().filter(|record| record["type"] == "checkpoint").count();
    assert!(checkpoints > 250);
    assert_eq!(vault.fetch()["anchors"], checkpoints);
    assert_eq!(files_in(&sandbox.path("got")).len(), checkpoints);

    sandbox.back_up();
    sandbox.grow(0);
    sandbox.restore();
    // Under another URL the ledger knows nothing of the bucket, so the lost anchor is on a later page.
    sandbox.replace_in(".onus/onus.toml", "127.0.0.1", "localhost");
    sandbox.run("checkpoint").fails_saying(&["the chain is behind"]);
}

#[test]
#[ignore = "needs SeaweedFS: run .ci/anchors"]
fn keys_come_from_the_usual_chain_when_no_variable_is_named() {
    let sandbox = Vault::new("chained", true).sandbox;
    let named = "access_key_env = 'TEST_S3_ACCESS_KEY'\nsecret_key_env = 'TEST_S3_SECRET_KEY'";
    sandbox.replace_in(".onus/onus.toml", named, "profile = 'anchors'");
    let checkpoint = || {
        let mut command = sandbox.command("checkpoint");
        command.env_clear().env("AWS_EC2_METADATA_DISABLED", "true").env("HOME", sandbox.path("home"));
        Ran::from(command.output().unwrap())
    };
    checkpoint().fails_saying(&["AWS gave no credentials"]);
    let [id, secret] = ["TEST_S3_ACCESS_KEY", "TEST_S3_SECRET_KEY"].map(|name| env::var(name).unwrap());
    let profile = format!("[anchors]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n");
    sandbox.write("home/.aws/credentials", profile);
    checkpoint().exits(0);
}

#[test]
#[ignore = "needs SeaweedFS: run .ci/anchors"]
fn a_bucket_with_no_lock_or_a_wrong_key_is_a_failure() {
    let sandbox = Vault::new("plain", false).sandbox;
    sandbox.run("checkpoint").fails_saying(&["vault: ", "Object Lock"]);
    let ran = sandbox.command("checkpoint").env("TEST_S3_SECRET_KEY", "wrong").output().unwrap();
    Ran::from(ran).fails_saying(&["HTTP 403 SignatureDoesNotMatch"]);
}
