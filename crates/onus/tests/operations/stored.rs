//! What earlier releases stored must open, whole. `tests/stored/make` writes the samples.

use std::path::Path;

use onus_verify::{Keys, Pin, verify_package};
use serde_json::Value;

use crate::{
    operations::{
        database::Database,
        site::{database, decide},
    },
    support::{DECIDE, RELEASE, Ran, Sandbox, copy_folder},
};

const SAMPLES: [&str; 2] = ["1", "2"];
/// Those with tool calls, reviews, a witness and what a periodic audit keeps.
const WITH_ACTIONS: [&str; 1] = ["2"];

fn samples() -> impl Iterator<Item = Sandbox> {
    SAMPLES.into_iter().map(unpacked)
}

/// A sample in a folder of its own, with its instance in place.
pub(super) fn unpacked(version: &str) -> Sandbox {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(version);
    let sandbox = Sandbox::without_instance();
    copy_folder(&sample, &sandbox.path(""));
    copy_folder(&sample.join("instance"), &sandbox.path(".onus"));
    sandbox
}

/// Puts the sample's dump into `database`, in place of its SQLite ledger.
pub(super) fn restore(sample: &Sandbox, database: &Database) {
    let restore = ["--no-owner", "--dbname", &database.url, "postgres.dump"];
    Ran::from(sample.program("pg_restore").args(restore).output().unwrap()).exits(0);
    std::fs::remove_file(sample.path(".onus/ledger.db")).unwrap();
    sample.write(".onus/onus.toml", format!("ledger.url = {:?}", database.url));
}

fn decisions(sample: &Sandbox) -> u64 {
    if sample.path("shop").exists() { 7 } else { 4 }
}

/// The report on a file of the sample's, which must pass.
fn audit_of(sample: &Sandbox, file_and_options: &str) -> Value {
    sample
        .run(&format!("audit {file_and_options} --keys .onus/public --instance-id sample --json"))
        .exits(0)
        .json()
}

fn stored_json(sample: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sample.read(name)).unwrap()
}

/// The ledger holds the same chain, and its keys, token, domain, packages and stored reply all work.
pub(super) fn goes_on(sample: &Sandbox) {
    assert_eq!(sample.run("export").exits(0).stdout, sample.read("bundle/chain.jsonl"));
    let package = stored_json(sample, "package.json");
    let id = package["package_id"].as_str().unwrap();
    assert_eq!(sample.run(&format!("show {id} --json")).exits(0).json(), package);

    let token = &sample.run("token list --json").json()["tokens"][0];
    assert!(token["domains"] == "any" && token["actors"] == "any", "{token}");

    let server = sample.serve("");
    let client = server.client(sample.read("token").trim());
    let body =
        r#"{"text": "Treasury funds HHS.", "action": "release_payment", "actor": "treasury_approver"}"#;
    let again = client.with_header("idempotency-key", "first").send("POST", DECIDE, body);
    assert_eq!(again.unwrap().json(200), stored_json(sample, "reply.json"));
    assert_eq!(decide(&client).json(200)["decision"], "ALLOW");
    sample.export_bundle();
    audits(sample, 1);
}

/// What another claims engine found is taken as recorded, and all else is decided again.
fn audits(sample: &Sandbox, added: u64) -> Value {
    let report = sample.audit_bundle("--allow other_claims_engine");
    let passed_over = report["not_replayed"].as_array().unwrap().len() as u64;
    assert_eq!(
        (&report["ok"], &report["replayed"]),
        (&true.into(), &(decisions(sample) + added - passed_over).into()),
        "{report:#}"
    );
    let is_ours = sample.read("package.json").contains(onus_claims::SEMANTICS_VERSION);
    assert_eq!(sample.audit_bundle("")["ok"], is_ours);
    report
}

#[test]
fn a_sqlite_ledger_goes_on() {
    samples().for_each(|sample| goes_on(&sample));
}

mod postgres {
    use super::*;

    #[test]
    #[ignore = "needs .ci/postgres"]
    fn a_restored_dump_goes_on() {
        for sample in samples() {
            let (_running, database) = database();
            restore(&sample, &database);
            goes_on(&sample);
        }
    }
}

#[test]
fn a_bundle_replays() {
    for sample in samples() {
        assert_eq!(audits(&sample, 0)["outcomes_checked"], 1);
    }
}

#[test]
fn every_verdict_is_listed_with_its_decision_and_its_subject() {
    for sample in samples() {
        let listed = sample.run("log --type verdict --json").json()["records"].take();
        let is_read =
            |it: &&Value| (it["decision"].is_string() || it["ending"] == "unserved") && it["about"] != "";
        assert_eq!(
            listed.as_array().unwrap().iter().filter(is_read).count() as u64,
            decisions(&sample),
            "{listed:#}"
        );
    }
}

#[test]
fn a_period_and_a_receipt_replay_under_their_witness() {
    for sample in WITH_ACTIONS.map(unpacked) {
        let period = audit_of(
            &sample,
            "period.tar.zst --witness witness.key --reviewers dana.pub.pem --allow before_period",
        );
        assert_eq!(period["actions"]["approved"], 1, "{period:#}");
        audit_of(&sample, "receipt.json --witness witness.key --allow before_period");
        assert!(sample.run("witness status witness").exits(0).stdout.contains("onus/sample"));
    }
}

#[test]
fn reviews_and_totals_go_on_from_the_last_audit() {
    for sample in WITH_ACTIONS.map(unpacked) {
        let records = sample.records();
        let held = records
            .iter()
            .filter(|it| it["payload"]["result"]["decision"] == "REVIEW" && it["payload"]["gate"] == "mcp");
        let ids: Vec<_> = held.map(|it| format!("rv_{:.16}", it["hash"].as_str().unwrap())).collect();
        let state_of =
            |id: &str| sample.run(&format!("review show {id} --json")).exits(0).json()["state"].take();
        assert_eq!(state_of(&ids[0]), "approved");
        assert!(["open", "expired"].contains(&state_of(&ids[1]).as_str().unwrap()));

        let call = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund", "arguments": {"amount": 2000}}}"#;
        let reply = sample.run_with("mcp --domain shop --actor agent -- sh shop.sh", &format!("{call}\n"));
        assert_eq!(reply.json()["result"]["isError"], true);
        sample.run(&format!("export --bundle next.tar.zst --from {}", records.len())).exits(0);
        assert_eq!(audit_of(&sample, "next.tar.zst --after head.json")["replayed"], 1);
    }
}

#[test]
fn a_package_verifies() {
    for sample in samples() {
        let keys = Keys::load(&[sample.path(".onus/public")]).unwrap();
        let report = verify_package(sample.read("package.json").as_bytes(), Pin::AnyOf(&keys));
        assert!(report.valid, "{report}");
    }
}

#[test]
fn a_frozen_domain_decides() {
    for sample in samples() {
        sample.run(&format!("decide 'Treasury funds HHS.' --domain frozen {RELEASE}")).exits(0);
        sample
            .run(&format!("decide 'Treasury funds Brightwater Capital.' --domain frozen {RELEASE}"))
            .exits(4);
    }
}
