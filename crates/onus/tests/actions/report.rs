//! What the audit's report tells of policies, decisions and approvals.

use onus_kernel::Gated;
use onus_records::{ReviewOutcome, ToolOutcome, ToolStatus};
use serde_json::{Value, json};

use super::rig::{Rig, basis, call, policy, refund};
use crate::support::forger::Forger;

const DAY: i64 = 24 * 60 * 60;

fn report_on(rig: &Rig) -> Value {
    rig.sandbox.export_bundle();
    let report = rig.sandbox.audit_bundle("--report report.html");
    assert_eq!(report["ok"], true, "{report:#}");
    report
}

/// These members of each row.
fn columns(rows: &Value, pointers: &[&str]) -> Value {
    let row = |row: &Value| pointers.iter().map(|it| json!(row.pointer(it))).collect::<Value>();
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn each_review_is_told_with_who_settled_it_and_what_came_of_it() {
    let rig = Rig::new();
    assert!(rig.releases(refund("c0", 5.0)));
    let [done, rejected, unused] = ["c1", "c2", "c3"].map(|customer| rig.held(refund(customer, 150.0)));
    rig.held(call("send", r#"{"to": "<b>\u202e\u200b\u0007@example.org"}"#));
    rig.approve("dana", &done);
    rig.hear("emil", &rejected, ReviewOutcome::Rejected).unwrap();
    rig.approve("emil", &unused);
    let Gated::Released(release) = rig.redeem(&done) else { panic!() };
    let outcome = ToolOutcome { status: ToolStatus::Error, result_sha256: None };
    rig.runtime.block_on(rig.kernel.conclude_tool(release, outcome)).unwrap();

    let report = report_on(&rig);
    assert_eq!(report["decisions"]["by_kind"], json!({"tool_call": {"allow": 1, "review": 4}}));
    let rows = &report["approvals"]["listed"];
    assert_eq!(
        columns(rows, &["/request/action", "/opinions/0/reviewer", "/state", "/result", "/unconfirmed"]),
        json!([
            ["refund", "dana", "approved", "error", null],
            ["refund", "emil", "rejected", null, null],
            ["refund", "emil", "approved", null, null],
            ["send", null, "open", null, null],
        ])
    );
    assert!(rows[0]["executed"]["seq"].is_u64() && rows[2]["executed"].is_null());
    let page = rig.sandbox.read("report.html");
    for part in
        ["Rejected by emil", "I looked at the order", "Carried out", "&#60;b&#62;", r"\u{202e}\u{200b}"]
    {
        assert!(page.contains(part), "no {part:?} in {page}");
    }
    assert!(!page.contains(['\u{202e}', '\u{200b}', '\u{7}']) && !page.contains("<b>"));
}

#[test]
fn an_approval_that_the_audit_cannot_confirm_is_marked() {
    let rig = Rig::new();
    let review = rig.held(refund("c1", 150.0));
    rig.approve("dana", &review);
    let decided = review.verdict.seq.0 as usize + 2;
    let unconfirmed = |report: Value| report["approvals"]["listed"][0]["unconfirmed"].clone();

    let mut forger = Forger::new(&rig.sandbox);
    assert_eq!(unconfirmed(forger.audit(&[decided], "")), decided);
    forger.payload(decided)["reason"] = json!("another reason");
    assert_eq!(unconfirmed(forger.audit(&[], "--report report.html")), decided);
    assert!(rig.sandbox.read("report.html").contains(&format!("NOT CONFIRMED: see record {decided}")));

    std::fs::remove_dir_all(rig.sandbox.path("bundle")).unwrap();
    rig.sandbox.run(&format!("export --bundle bundle --from {decided}")).exits(0);
    assert_eq!(unconfirmed(rig.sandbox.audit_bundle("")), review.verdict.seq.0);
}

#[test]
fn a_policy_that_returns_has_a_new_row_until_it_is_taken_to_serve_beside_another() {
    let mut rig = Rig::new();
    let policies = ["old", "new"].map(|name| {
        let mut policy = policy();
        policy["name"] = json!(name);
        policy
    });
    for turn in [0, 0, 1, 0, 1, 0, 1, 0, 1, 0] {
        rig.basis = basis(&policies[turn]);
        assert!(rig.releases(call("get_order", "{}")));
    }
    let rows = report_on(&rig)["policies"]["listed"].take();
    assert_eq!(
        columns(&rows, &["/decisions", "/interleaved"]),
        json!([[2, false], [1, false], [1, false], [1, false], [3, true], [2, true]])
    );
    assert!(rows[0]["digest"] == rows[2]["digest"] && rows[0]["digest"] != rows[1]["digest"]);
}

#[test]
fn decisions_are_counted_by_day_and_past_a_month_of_days_by_month() {
    let rig = Rig::new();
    let counts_after = |days| {
        for _ in 0..days {
            rig.refusal(refund("c1", 900.0));
            rig.pass_seconds(DAY);
        }
        let dates = report_on(&rig)["decisions"]["by_date"].as_object().unwrap().clone();
        let total: u64 = dates.values().map(|outcomes| outcomes["deny"].as_u64().unwrap()).sum();
        (dates.keys().map(String::len).max().unwrap(), total)
    };
    assert_eq!(counts_after(31), ("2026-10-31".len(), 31));
    assert_eq!(counts_after(1), ("2026-10".len(), 32));
}

#[test]
fn only_the_first_500_reviews_are_listed_and_the_page_says_so() {
    let rig = Rig::new();
    let gate = |number: u32| rig.kernel.gate(rig.caller, &rig.basis, refund(&format!("c{number}"), 150.0));
    for held in (0..502).map(gate).collect::<Vec<_>>() {
        assert!(matches!(rig.runtime.block_on(held).unwrap(), Gated::Held(_)));
    }
    let approvals = report_on(&rig)["approvals"].take();
    assert_eq!((&approvals["total"], approvals["listed"].as_array().unwrap().len()), (&json!(502), 500));
    assert!(rig.sandbox.read("report.html").contains("The first 500 of 502."));
}
