use std::sync::{Arc, Mutex};

use serde_json::json;

use super::sandbox;
use crate::support::{listen, reviews::ended};

#[test]
fn an_answer_is_shown_with_each_claim_beside_its_source() {
    let sandbox = sandbox();
    let evaluated =
        sandbox.run("evaluate 'Treasury funds HHS. HHS funds Treasury.' --domain payments").exits(3);
    let id = evaluated.stdout.split_whitespace().last().unwrap();

    let shown = sandbox.run(&format!("review show {id}")).exits(0).stdout;
    for part in
        ["source of claim 0\n  | corpus/handbook.md:7: Treasury funds HHS.", "claim 1: REVIEW, UNCERTAIN"]
    {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(sandbox.run("review list").stdout.contains("(an answer)"));
}

#[test]
fn what_a_model_wrote_is_shown_whole_and_cannot_drive_the_terminal_or_pass_for_a_line() {
    let sandbox = sandbox();
    let nasty = format!("x\u{1b}[2J\r\u{9b}\u{202e}\u{200b}\u{2028}\nforged{}forged नमस्ते", " ".repeat(200));
    sandbox
        .write("facts.json", json!({"note": nasty, nasty.clone(): 1, "last": "z".repeat(5000)}).to_string());
    let decide =
        format!("decide - --domain payments --action '{nasty}' --actor '{nasty}' --facts @facts.json --json");
    let decided = sandbox.run_with(&decide, "Treasury funds HHS.\nforged?").exits(3).json();
    let id = decided["review"].as_str().unwrap();
    sandbox.run(&format!("review reject {id} --key dana.pem --reason '{nasty}'")).exits(0);
    let waited = sandbox.run(&format!("review wait {id}")).exits(4).stdout;
    sandbox.run_with(&decide, "Treasury funds HHS.").exits(3);

    let (shown, listed) =
        (sandbox.run(&format!("review show {id}")).exits(0).stdout, sandbox.run("review list").stdout);
    for text in [&shown, &listed, &waited] {
        assert!(!text.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}', '\u{200b}', '\u{2028}']), "{text}");
    }
    let is_quoted =
        |line: &str| ["  | ", "  : "].iter().any(|bar| line.starts_with(bar)) && line.chars().count() <= 80;
    assert!(shown.lines().filter(|line| line.contains("forged")).all(is_quoted), "{shown}");
    assert!(shown.matches('z').count() >= 5000 && shown.contains("\\u202e") && shown.contains("नमस्ते"));
    assert_eq!([listed.lines().count(), waited.lines().count()], [2, 1]);
}

#[test]
fn a_reviewer_is_shown_and_signs_only_what_the_verdicts_hash_covers() {
    let sandbox = sandbox();
    let [small, large] =
        [101, 399].map(|amount| sandbox.held(&format!("refund --facts {}", json!({"amount": amount}))));
    let dossier = |id| sandbox.run(&format!("review show {id} --json")).exits(0).json();
    let served = Arc::new(Mutex::new(json!(null)));
    let lie = Arc::clone(&served);
    let url = listen(move |head, _| {
        let status = if head.starts_with("GET") { "200 OK" } else { "418 Signed" };
        (status.to_owned(), lie.lock().unwrap().to_string().into_bytes())
    });
    let approve = format!("review approve {large} --key dana.pem --reason Small");

    let (mut edited, mut swapped, mut relabelled) = (dossier(&large), dossier(&large), dossier(&small));
    edited["record"]["payload"]["request"]["facts_input"]["amount"] = json!(101);
    swapped["record"] = dossier(&small)["record"].clone();
    relabelled["id"] = json!(large);
    for false_dossier in [edited, swapped, relabelled] {
        *served.lock().unwrap() = false_dossier;
        for command in [&approve, &format!("review show {large}")] {
            ended(sandbox.remotely(&url, "token", command)).fails_saying(&["do not trust this server"]);
        }
    }

    let mut beside = dossier(&large);
    (beside["arguments"], beside["action"]) = (json!({"amount": 101}), json!("lookup"));
    *served.lock().unwrap() = beside;
    let shown = ended(sandbox.remotely(&url, "token", &format!("review show {large}"))).exits(0);
    assert!(shown.stdout.contains("\"amount\": 399") && !shown.stdout.contains("lookup"), "{shown:?}");
    assert!(shown.stderr.contains("not its record's"));
    let other = dossier(&small)["hash"].as_str().unwrap().to_owned();
    sandbox.run(&format!("{approve} --verdict {other}")).fails_saying(&["nothing was signed"]);
}
