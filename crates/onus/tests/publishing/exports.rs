//! Stretches of the chain, and its renderings.

use std::{
    io::{BufRead, BufReader, Read},
    sync::{Arc, Mutex},
};

use onus_json::Digest;
use onus_ledger::{Clock, Entry, Options, Recorder};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// Texts that callers may submit, and how a spreadsheet is given each.
const AWKWARD: [(&str, &str); 9] = [
    ("=1+1", "'=1+1"),
    ("+cmd|' /C calc'!A0", "'+cmd|' /C calc'!A0"),
    ("@SUM(1)", "'@SUM(1)"),
    (" \u{feff}-2+3", "' \u{feff}-2+3"),
    ("\t=1", "'\t'=1"),
    ("＝1", "'＝1"),
    ("a;=1\r\n\"=2", "a;'=1\r'\n'\"=2"),
    ("1+1=2, \"né\" - *so*\u{2028}<b>", "1+1=2, \"né\" - *so*\u{2028}<b>"),
    (" ", " "),
];

/// Records 1 onwards are verdicts on each of `texts`, at its time.
fn instance_of<'a>(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Sandbox {
    let (sandbox, time) =
        (Sandbox::without_instance(), Arc::new(Mutex::new("2026-01-01T00:00:00Z".to_owned())));
    let (mut options, now) = (Options::default(), Arc::clone(&time));
    options.clock = Clock::new(move || now.lock().unwrap().parse().unwrap());
    options.checkpoints.interval = std::time::Duration::MAX;
    let ledger = Recorder::open(&sandbox.path(".onus"), options).unwrap();
    for (text, at) in texts {
        *time.lock().unwrap() = at.to_owned();
        let digest = Digest::of(text);
        let request = json!({
        "capability": "decision.decide",
        "read": {"policy": digest, "substrate": digest},
        "request": {"text": text, "action": "pay", "actor": text},
        "result": {"decision": "DENY"},
        "rule_names": {},
        "semantics": {"claims": "", "rules": ""},
        });
        ledger.submit(Entry::verdict(&request, Vec::new()).unwrap()).wait().unwrap();
    }
    sandbox
}

pub(crate) fn awkward_instance() -> Sandbox {
    let sandbox = instance_of(AWKWARD.map(|(text, _)| (text, "2026-01-02T00:00:00Z")));
    sandbox.release("Treasury funds Quillon.");
    sandbox.grow(0);
    sandbox
}

fn seqs(sandbox: &Sandbox, bounds: &str) -> Value {
    sandbox
        .run(&format!("export {bounds}"))
        .exits(0)
        .json_lines()
        .iter()
        .map(|it| it["seq"].clone())
        .collect()
}

fn rows(sandbox: &Sandbox) -> Vec<std::collections::HashMap<String, String>> {
    let text = sandbox.run("export --format CSV").exits(0).stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn consecutive_periods_join_into_the_chain_though_the_clock_went_back() {
    let times =
        ["2026-01-01T23:59:59.999Z", "2026-01-02T00:00:00Z", "2026-01-01T12:00:00Z", "2026-01-03T00:00:00Z"];
    let sandbox = instance_of(times.map(|time| ("text", time)));
    assert_eq!(seqs(&sandbox, "--until 2026-01-02"), json!([0, 1]));
    assert_eq!(seqs(&sandbox, "--since 2026-01-02 --until 2026-01-03"), json!([2, 3]));
    assert_eq!(seqs(&sandbox, "--since 2026-01-03T01:00:00+01:00"), json!([4]));
    assert_eq!(seqs(&sandbox, "--since 2026-01-02 --from 1 --to 2"), json!([2]));
    assert_eq!(seqs(&sandbox, "--from 3 --to 18446744073709551615"), json!([3, 4]));
    for nothing in ["--from 5", "--since 2027-01-01", "--until 2026-01-01"] {
        assert_eq!(seqs(&sandbox, nothing), json!([]));
    }
    let parts = ["--to 1", "--from 2"].map(|bounds| sandbox.run(&format!("export {bounds}")).stdout);
    assert_eq!(parts.concat(), sandbox.run("export").stdout);
}

#[test]
fn bounds_that_are_reversed_or_ambiguous_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("export --from 2 --to 1").fails_saying(&["`from` is after `to`"]);
    sandbox.run("export --since 2026-01-02 --until 2026-01-02").fails_saying(&["must be before"]);
    for usage in ["--since 2026-01-02T09:00", "--until 1/2/2026", "--format xml", "--bundle b --format csv"] {
        sandbox.run(&format!("export {usage}")).exits(2);
    }
}

#[test]
fn an_export_under_way_neither_sees_nor_delays_later_records() {
    // Far more than a pipe holds, so the export is still running while the chain grows.
    let long = "x".repeat(100_000);
    let sandbox = instance_of([(long.as_str(), "2026-01-02T00:00:00Z"); 10]);
    let mut export = sandbox.command("export").spawn().unwrap();
    let (mut out, mut text) = (BufReader::new(export.stdout.take().unwrap()), String::new());
    out.read_line(&mut text).unwrap();
    sandbox.grow(0);
    assert!(export.try_wait().unwrap().is_none());
    out.read_to_string(&mut text).unwrap();
    assert!(export.wait().unwrap().success());
    assert_eq!(text, sandbox.run("export --to 10").stdout);
}

#[test]
fn in_csv_a_formula_stays_text() {
    let sandbox = awkward_instance();
    let rows = rows(&sandbox);
    for (row, (_, cell)) in rows[1..].iter().zip(AWKWARD) {
        assert_eq!([&row["about"], &row["actor"]], [cell, cell]);
    }
    let decided = rows.iter().find(|row| row["action"] == "release_payment").unwrap();
    assert!(
        decided["decision"] == "DENY"
            && decided["capability"] == "decision.decide"
            && !decided["reasons"].is_empty()
    );
    let hashes: Vec<_> = sandbox.records().iter().map(|record| record["hash"].clone()).collect();
    assert_eq!(hashes, rows.iter().map(|row| row["hash"].as_str()).collect::<Vec<_>>());
}

#[test]
fn no_cell_is_longer_than_a_spreadsheet_holds() {
    let long = ["😀".repeat(40_000), "\n".repeat(15_999) + "=1"];
    for row in
        rows(&instance_of(long.iter().map(|text| (text.as_str(), "2026-01-02T00:00:00Z")))).iter().skip(1)
    {
        assert!(row["about"].ends_with('…') && row["about"].encode_utf16().count() <= 32_767);
    }
}

#[test]
fn in_oscal_each_record_is_an_observation_with_a_lasting_id() {
    let sandbox = awkward_instance();
    let result = |bounds: &str| {
        sandbox.run(&format!("export --format oscal {bounds}")).exits(0).json()["assessment-results"]["results"][0].take()
    };
    let (whole, part) = (result(""), result("--from 8 --to 9"));
    assert_eq!(whole["observations"].as_array().unwrap().len(), sandbox.records().len());
    assert_eq!(whole["start"], "2026-01-01T00:00:00.000Z");
    assert_eq!(part["observations"][0], whole["observations"][8]);
    let about = json!({"name": "about", "ns": "urn:onus:record:1", "value": "1+1=2, \"né\" - *so* <b>"});
    assert!(part["observations"][0]["props"].as_array().unwrap().contains(&about));
    assert_eq!(result("--from 99").get("observations"), None);
}
