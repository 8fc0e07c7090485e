//! A real time-stamp authority: `openssl ts` behind a loopback port.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use onus_ledger::{Clock, Options, Recorder};
use serde_json::{Value, json};

use crate::{
    publishing::scene::authority,
    support::{Ran, Sandbox, listen},
};

const CONFIG: &str = "[tsa]\ndefault_tsa = main\n[main]\nserial = serial\nsigner_cert = tsa.pem\n\
                      signer_key = tsa.key\nsigner_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\n\
                      accuracy = secs:1\nordering = yes\ntsa_name = yes\nclock_precision_digits = 3\n";

fn openssl(folder: &Sandbox, arguments: &str) -> Ran {
    folder.program("openssl").args(arguments.split_whitespace()).output().unwrap().into()
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Honest,
    /// It answers the first request again and again.
    Replaying,
    /// The last byte of each reply, which is of its signature, is changed on the way.
    Garbled,
}

/// Starts an authority, and gives an instance that uses it, with its root in `root.pem`.
fn notarised(manner: Manner) -> Sandbox {
    let (office, sandbox) = (Sandbox::without_instance(), Sandbox::new());
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    openssl(&office, &format!("{new} -subj /CN=root -keyout root.key -out root.pem")).exits(0);
    let issued = "-CA root.pem -CAkey root.key -addext basicConstraints=CA:FALSE \
                  -addext extendedKeyUsage=critical,timeStamping";
    openssl(&office, &format!("{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem {issued}")).exits(0);
    office.write("tsa.cnf", CONFIG);
    sandbox.write("root.pem", office.read("root.pem"));
    sandbox.configure(&authority(&listen(move |head, query| {
        assert!(head.contains("content-type: application/timestamp-query"));
        if !(manner == Manner::Replaying && office.path("reply").exists()) {
            office.write("query", query);
            openssl(&office, "ts -reply -config tsa.cnf -queryfile query -out reply").exits(0);
        }
        let mut reply = fs::read(office.path("reply")).unwrap();
        *reply.last_mut().unwrap() ^= u8::from(manner == Manner::Garbled);
        ("200 OK".into(), reply)
    })));
    sandbox
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn an_auditor_checks_each_time_stamp_from_the_export_alone() {
    let sandbox = notarised(Manner::Honest);
    let checkpoints = [(); 3].map(|()| sandbox.grow(0)["record"].clone());
    sandbox.write("chain.jsonl", sandbox.run("export").stdout);
    let unchecked = sandbox.run("anchor stamps chain.jsonl plain --keys .onus/public --json").exits(0).json();
    assert_eq!(
        json!([unchecked["signatures_checked"], unchecked["stamps"][0]["time"]]),
        json!([false, null])
    );
    let found =
        sandbox.run("anchor stamps chain.jsonl stamps --keys .onus/public --tsa-roots root.pem --json");
    let found = found.exits(0).json();
    let stamps = found["stamps"].as_array().unwrap();
    assert_eq!(stamps.len(), 2);

    let verify = |file: &serde_json::Value, hash: &serde_json::Value| {
        let (file, hash) = (file.as_str().unwrap(), hash.as_str().unwrap());
        openssl(&sandbox, &format!("ts -verify -CAfile root.pem -digest {hash} -in stamps/{file}"))
    };
    for (stamp, checkpoint) in stamps.iter().zip(&checkpoints) {
        assert_eq!((&stamp["seq"], &stamp["hash"]), (&checkpoint["seq"], &checkpoint["hash"]));
        verify(&stamp["file"], &checkpoint["hash"]).exits(0);
        verify(&stamp["file"], &checkpoints[2]["hash"]).exits(1);
    }
    // The authority shares this machine's clock.
    let (records, time) = (sandbox.records(), stamps[0]["time"].as_str().unwrap());
    let second = |time: &str| format!("{time:.19}");
    assert!(
        (second(records[2]["ts"].as_str().unwrap())..=second(records[4]["ts"].as_str().unwrap()))
            .contains(&second(time))
    );

    sandbox.replace_in("chain.jsonl", "\"ok\":true", "\"ok\":false");
    sandbox.run("anchor stamps chain.jsonl again --keys .onus/public").fails_saying(&["does not verify"]);
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn a_genuine_time_stamp_of_something_else_is_refused() {
    let sandbox = notarised(Manner::Replaying);
    sandbox.grow(0);
    assert_eq!(
        sandbox.grow(1)["anchors"]["publishers"][0]["error"],
        "the time-stamp answers some other request"
    );
}

/// Makes three checkpoints, of which the first two have their time-stamps in the chain, and exports a bundle.
fn stamped_twice(sandbox: &Sandbox) -> [Value; 3] {
    let checkpoints = [(); 3].map(|()| sandbox.grow(0)["record"]["seq"].clone());
    sandbox.export_bundle();
    checkpoints
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn an_audit_takes_a_time_only_from_a_stamp_that_its_own_roots_vouch_for() {
    let sandbox = notarised(Manner::Honest);
    let checkpoints = stamped_twice(&sandbox);
    let report = sandbox.audit_bundle("--tsa-roots root.pem --report report.html");
    let stamps = &report["time_stamps"];
    assert_eq!(
        json!([report["ok"], stamps["verified"], stamps["reach"]["seq"]]),
        json!([true, 2, checkpoints[1]])
    );
    assert_eq!(json!([stamps["authorities"][0]["name"], stamps["postdated"]["total"]]), json!(["tsa", 0]));
    assert!(sandbox.read("report.html").contains(&format!("to number {} existed by", checkpoints[1])));

    let report = sandbox.audit_bundle("--report report.html");
    let stamps = &report["time_stamps"];
    assert_eq!(
        json!([report["ok"], stamps["not_checked"], stamps["reach"], stamps["authorities"]]),
        json!([true, 2, null, []])
    );
    let page = sandbox.read("report.html");
    assert!(page.contains("2 NOT CHECKED") && !page.contains("existed by"), "{page}");
    assert!(sandbox.receipts().iter().all(|receipt| receipt["proof"].get("time").is_none()));

    sandbox.write("other.pem", notarised(Manner::Honest).read("root.pem"));
    let report = sandbox.audit_bundle("--tsa-roots other.pem");
    let stamps = &report["time_stamps"];
    assert_eq!(json!([report["ok"], stamps["bad"]["total"], stamps["reach"]]), json!([false, 2, null]));
    assert!(
        stamps["bad"]["listed"][0]["detail"].as_str().unwrap().contains("no path to any of the given roots")
    );
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn a_time_stamp_with_one_byte_changed_fails_the_audit() {
    let sandbox = notarised(Manner::Garbled);
    let checkpoints = stamped_twice(&sandbox);
    let report = sandbox.audit_bundle("--tsa-roots root.pem");
    assert_eq!(json!([report["ok"], report["chain"]["complete"]]), json!([false, true]));
    let detail = format!(
        "the time-stamp for record {}: its signature does not verify under its certificate's key",
        checkpoints[0]
    );
    assert_eq!(report["time_stamps"]["bad"]["listed"][0], json!({"seq": checkpoints[1], "detail": detail}));
    sandbox
        .run("anchor stamps bundle/chain.jsonl stamps --keys .onus/public --tsa-roots root.pem")
        .fails_saying(&["its signature does not verify"]);
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn a_period_passes_over_the_stamps_of_earlier_records_and_needs_one_of_its_own() {
    let sandbox = notarised(Manner::Honest);
    let checkpoints = stamped_twice(&sandbox);
    let after = |checkpoint: &Value| {
        fs::remove_dir_all(sandbox.path("bundle")).unwrap();
        sandbox.run(&format!("export --bundle bundle --from {}", checkpoint.as_u64().unwrap() + 1)).exits(0);
        let report = sandbox.audit_bundle("--tsa-roots root.pem");
        let stamps = &report["time_stamps"];
        json!([report["ok"], stamps["verified"], stamps["passed_over"], stamps["bad"]["total"]])
    };
    assert_eq!(after(&checkpoints[0]), json!([true, 1, 1, 0]));
    assert_eq!(after(&checkpoints[1]), json!([false, 0, 1, 0]));
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn a_record_that_is_dated_after_its_time_stamp_is_flagged() {
    let sandbox = notarised(Manner::Honest);
    let clock = Clock::new(|| Timestamp::now() + SignedDuration::from_hours(1));
    let ahead = Recorder::open(&sandbox.path(".onus"), Options { clock, ..Options::default() }).unwrap();
    ahead.checkpoint().unwrap();
    drop(ahead);
    stamped_twice(&sandbox);
    let report = sandbox.audit_bundle("--tsa-roots root.pem");
    let first = &report["time_stamps"]["postdated"]["listed"][0];
    assert_eq!(json!([report["ok"], first["seq"]]), json!([true, 1]), "{report:#}");
}
