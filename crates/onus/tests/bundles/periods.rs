use std::fs;

use onus_kernel::Gated;
use serde_json::{Value, json};

use super::{edit_json, fails_with, passes};
use crate::{
    actions::rig::{Rig, refund},
    support::{RELEASE, Sandbox, copy_folder},
};

const TEXTS: [&str; 5] = [
    "Treasury funds HHS.",
    "Treasury funds Brightwater Capital.",
    "Treasury funds NIH.",
    "Treasury funds Quillfeather.",
    "Treasury funds Marrowgate.",
];

/// Five decisions, with a checkpoint and a new key among them, and the record of each.
fn decided() -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    for (index, text) in TEXTS.iter().enumerate() {
        sandbox.release(text);
        if index == 1 {
            sandbox.run("checkpoint").exits(0);
            sandbox.run("key rotate").exits(0);
        }
    }
    let verdicts = sandbox.records().into_iter().filter(|record| record["type"] == "verdict").collect();
    (sandbox, verdicts)
}

/// The options that cut out the second to the fourth of them.
fn middle(verdicts: &[Value]) -> String {
    format!("--from {} --to {}", verdicts[1]["ts"].as_str().unwrap(), verdicts[4]["ts"].as_str().unwrap())
}

#[test]
fn a_period_replays_alone_and_holds_no_other_decision() {
    let (sandbox, verdicts) = decided();
    for out in ["period", "period.tar.zst"] {
        sandbox.run(&format!("export --bundle {out} {}", middle(&verdicts))).exits(0);
        let report = passes(&sandbox, &format!("{out} {}", middle(&verdicts)));
        assert_eq!((&report["replayed"], &report["scope"]["kind"]), (&json!(3), &json!("period")));
    }
    assert!(sandbox.holds("period", "Quillfeather") && !sandbox.holds("period", "Marrowgate"));
    assert!(!sandbox.holds("period", verdicts[0]["payload"]["nonce"].as_str().unwrap()));
    fails_with(&sandbox, "period --from 2001-01-01", "every record from");
    fails_with(&sandbox, "period --to 2101-01-01", "every record until");
    let other = sandbox.run("audit period --keys .onus/public --instance-id other").exits(1);
    assert!(other.stdout.contains("another instance"), "{other:?}");
    sandbox.run("export --bundle none --from 2101-01-01").fails_saying(&["no record"]);
}

#[test]
fn a_record_dropped_at_either_end_fails_however_the_proof_is_trimmed() {
    let (sandbox, verdicts) = decided();
    sandbox.run(&format!("export --bundle period {}", middle(&verdicts))).exits(0);
    let chain = sandbox.read("period/chain.jsonl");
    let lines: Vec<_> = chain.split_inclusive('\n').collect();
    for (kept, members) in [(&lines[1..], ["before", "from"]), (&lines[..lines.len() - 1], ["after", "to"])] {
        copy_folder(&sandbox.path("period"), &sandbox.path("cut"));
        sandbox.write("cut/chain.jsonl", kept.concat());
        fails_with(&sandbox, "cut", "does not follow");
        edit_json(&sandbox, "cut/proof.json", |proof| members.iter().for_each(|it| proof[it] = Value::Null));
        fails_with(&sandbox, "cut", "proof_mismatch");
    }
}

#[test]
fn an_operator_who_exports_less_than_the_period_is_found_by_the_auditors_own_dates() {
    let (sandbox, verdicts) = decided();
    let seq = |index: usize| &verdicts[index]["seq"];
    for (out, from, to) in
        [("late", seq(2), json!(seq(4).as_u64().unwrap() - 1)), ("early", seq(1), seq(2).clone())]
    {
        sandbox.run(&format!("export --bundle {out} --from {from} --to {to}")).exits(0);
        passes(&sandbox, out);
        fails_with(&sandbox, &format!("{out} {}", middle(&verdicts)), "nothing shows");
    }
}

#[test]
fn an_input_from_outside_the_tree_is_not_taken() {
    let (sandbox, verdicts) = decided();
    sandbox.run(&format!("export --bundle period {}", middle(&verdicts))).exits(0);
    edit_json(&sandbox, "period/proof.json", |proof| {
        proof["beside"][0]["path"] = proof["beside"][1]["path"].clone()
    });
    fails_with(&sandbox, "period", "is not in the signed tree");
}

#[test]
fn periods_join_with_no_gap_and_only_to_their_own_chain() {
    let sandbox = Sandbox::new();
    copy_folder(&sandbox.path(".onus"), &sandbox.path("fork"));
    for text in &TEXTS[..2] {
        sandbox.release(text);
        sandbox.run(&format!("decide '{text}' --domain payments --action release_payment --dir fork"));
    }
    sandbox.run("export --bundle first --to 3").exits(0);
    passes(&sandbox, "first --save-head head.json");
    sandbox.run("export --bundle second --from 4").exits(0);
    assert_eq!(passes(&sandbox, "second --after head.json")["scope"]["continues"]["seq"], 3);

    sandbox.run("export --bundle forked --from 4 --dir fork").exits(0);
    fails_with(&sandbox, "forked --after head.json --save-head next.json", "two chains");
    assert!(!sandbox.path("next.json").exists());
    sandbox.release(TEXTS[0]);
    sandbox.run("export --bundle gapped --from 5").exits(0);
    fails_with(&sandbox, "gapped --after head.json", "--from 4");
}

#[test]
fn a_head_carries_reviews_and_totals_across_every_cut() {
    let rig = Rig::new();
    let review = rig.held(refund("c1", 150.0));
    rig.approve("dana", &review);
    assert!(matches!(rig.redeem(&review), Gated::Released(_)) && rig.releases(refund("c1", 50.0)));
    let sandbox = &rig.sandbox;
    for cut in review.verdict.seq.0..sandbox.records().len() as u64 - 1 {
        sandbox.run(&format!("export --bundle {cut}a.tar.zst --to {cut}")).exits(0);
        sandbox.run(&format!("export --bundle {cut}b.tar.zst --from {}", cut + 1)).exits(0);
        passes(sandbox, &format!("{cut}a.tar.zst --save-head head.json"));
        assert_eq!(passes(sandbox, &format!("{cut}b.tar.zst --after head.json"))["not_replayed"], json!([]));

        fails_with(sandbox, &format!("{cut}b.tar.zst"), "before_period");
        passes(sandbox, &format!("{cut}b.tar.zst --allow before_period"));
    }
}

#[test]
fn a_purge_after_the_period_accounts_for_its_payloads() {
    let (sandbox, verdicts) = decided();
    sandbox.write(".onus/onus.toml", "retention.verdict = \"1s\"");
    std::thread::sleep(std::time::Duration::from_millis(1100));
    sandbox.run("retention purge").exits(0);
    sandbox.run(&format!("export --bundle period {}", middle(&verdicts))).exits(0);
    passes(&sandbox, "period --allow purged");
    edit_json(&sandbox, "period/proof.json", |proof| proof["beside"] = json!([]));
    fails_with(&sandbox, "period --allow purged", "payload_removed");
    fs::remove_file(sandbox.path("period/proof.json")).unwrap();
    fails_with(&sandbox, "period --allow purged", "proof.json");
}

#[test]
fn a_retired_key_cannot_sign_the_next_period() {
    let sandbox = Sandbox::new();
    sandbox.release(TEXTS[0]);
    copy_folder(&sandbox.path(".onus"), &sandbox.path("stolen"));
    sandbox.run("key rotate").exits(0);
    sandbox.run("export --bundle first").exits(0);
    passes(&sandbox, "first --save-head head.json");
    sandbox.run(&format!("decide '{}' --domain payments {RELEASE} --dir stolen", TEXTS[0])).exits(0);
    sandbox.run(&format!("decide '{}' --domain payments {RELEASE} --dir stolen", TEXTS[0])).exits(0);
    let next = sandbox.records().len();
    sandbox.run(&format!("export --bundle second --from {next} --dir stolen")).exits(0);
    fails_with(&sandbox, "second --after head.json", "had retired it");
}

#[test]
fn anchors_that_show_nothing_of_a_period_fail_it() {
    let (sandbox, verdicts) = decided();
    let checkpoint = sandbox.records().into_iter().find(|record| record["type"] == "checkpoint").unwrap();
    sandbox.write("anchor.jsonl", checkpoint.to_string());
    sandbox.run(&format!("export --bundle with {}", middle(&verdicts))).exits(0);
    assert_eq!(passes(&sandbox, "with --anchor anchor.jsonl")["chain"]["anchored_to"], checkpoint["seq"]);
    sandbox.run(&format!("export --bundle without --from {}", verdicts[3]["seq"])).exits(0);
    fails_with(&sandbox, "without --anchor anchor.jsonl", "none of the anchors");
}
