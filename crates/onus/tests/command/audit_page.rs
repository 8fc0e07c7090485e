use serde_json::json;

use crate::support::{INSTANCE, Sandbox, forger::Forger};

const MARKUP: &str = "</td><script>alert(1)</script><img src=//x.example>\u{202e}";

/// The names of the page's elements, each once.
fn elements(page: &str) -> Vec<&str> {
    let mut names: Vec<_> = page.split('<').filter_map(|tag| tag.split([' ', '>']).next()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[test]
fn a_passed_audit_is_filed_with_its_inputs_and_its_limits() {
    let sandbox = Sandbox::new();
    sandbox.release("Treasury funds HHS.");
    sandbox.export_bundle();
    let report = sandbox.audit_bundle("--html report.html");

    let page = sandbox.read("report.html");
    let chain = onus_json::Digest::of(sandbox.read("bundle/chain.jsonl")).to_string();
    let policy = report["inputs"][0]["digest"].as_str().unwrap();
    for part in
        [">PASSED<", INSTANCE, &chain, policy, "1 replayed, 0 diverged", "With no anchor", "never recorded"]
    {
        assert!(page.contains(part), "no {part:?} in {page}");
    }
    assert!(["src=", "href=", "url(", "@import", "<script"].iter().all(|request| !page.contains(request)));
}

#[test]
fn a_failed_audit_is_filed_too_and_recorded_markup_stays_text() {
    let failed = |text: &str| {
        let sandbox = Sandbox::new();
        sandbox.replace_in("payments/policy.json", "\"payments\"", &json!(text).to_string());
        sandbox.release("Treasury funds Brightwater Capital.");
        let mut forger = Forger::new(&sandbox);
        forger.payload(3)["result"]["decision"] = json!(text);
        assert_eq!(forger.audit(&[], "--html report.html")["ok"], false);
        sandbox.read("report.html")
    };
    let (page, plain) = (failed(MARKUP), failed("ALLOW"));

    assert!(page.contains(">FAILED<") && page.contains("result.decision"), "{page}");
    assert_eq!(page.matches("&#60;script&#62;alert(1)").count(), 2);
    assert_eq!(elements(&page), elements(&plain));
    assert!(!page.contains('\u{202e}'));
}

#[test]
fn a_report_that_cannot_be_written_or_a_file_for_a_bundle_fails_the_command() {
    let sandbox = Sandbox::new();
    sandbox.export_bundle();
    let audit = format!("audit bundle --keys .onus/public --instance-id {INSTANCE} --html");
    sandbox.run(&format!("{audit} nowhere/report.html")).fails_saying(&["nowhere/report.html"]);
    let lone = audit.replace("bundle", "bundle/chain.jsonl");
    sandbox.run(&format!("{lone} report.html")).fails_saying(&["unpack an archive"]);
}
