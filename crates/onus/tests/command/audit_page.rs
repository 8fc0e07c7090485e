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
        assert_eq!(forger.audit(&[], "--report report.html")["ok"], false);
        sandbox.read("report.html")
    };
    let (page, plain) = (failed(MARKUP), failed("ALLOW"));

    assert!(page.contains(">FAILED<") && page.contains("result.decision"), "{page}");
    assert_eq!(page.matches("&#60;script&#62;alert(1)").count(), 3);
    assert_eq!(elements(&page), elements(&plain));
    assert!(!page.contains('\u{202e}'));
}

#[test]
fn a_report_that_cannot_be_written_or_a_file_for_a_bundle_fails_the_command() {
    let sandbox = Sandbox::new();
    sandbox.export_bundle();
    let audit = format!("audit bundle --keys .onus/public --instance-id {INSTANCE} --report");
    sandbox.run(&format!("{audit} nowhere/report.html")).fails_saying(&["nowhere/report.html"]);
    let lone = audit.replace("bundle", "bundle/chain.jsonl");
    sandbox.run(&format!("{lone} report.html")).fails_saying(&["unpack any other archive"]);
}

#[test]
fn roots_with_no_time_stamp_to_check_fail_the_audit() {
    let sandbox = Sandbox::new();
    sandbox.write("roots/tsa.pem", include_str!("../../../onus-timestamp/tests/samples/root.pem"));
    sandbox.export_bundle();
    assert_eq!(sandbox.audit_bundle("--tsa-roots roots --report report.html")["ok"], false);
    assert!(sandbox.read("report.html").contains("no time-stamp covers these records"));
    let audit = format!("audit bundle --keys .onus/public --instance-id {INSTANCE} --tsa-roots .onus/public");
    sandbox.run(&audit).fails_saying(&[".onus/public", "holds no certificate"]);
}

#[test]
fn each_kind_of_decision_is_counted_under_its_domain() {
    let sandbox = Sandbox::new();
    sandbox.release("Treasury funds HHS.");
    sandbox.release("Treasury funds Brightwater Capital.");
    sandbox.run_with("evaluate - --domain payments", "Treasury funds HHS.").exits(0);
    sandbox.export_bundle();
    let report = sandbox.audit_bundle("");
    assert_eq!(
        report["decisions"]["by_kind"],
        json!({"claims": {"allow": 1}, "action": {"allow": 1, "deny": 1}})
    );
    let policy = &report["policies"]["listed"][0];
    assert_eq!(
        json!([policy["domain"], policy["digest"], policy["decisions"]]),
        json!(["payments", report["inputs"][0]["digest"], 3])
    );
}
