use onus_kernel::{Gated, ToolCall};
use onus_records::{ReviewOutcome, ReviewState, ToolOutcome, ToolStatus};
use serde_json::json;

use super::rig::{Rig, basis, call, policy, reason_of, refund};

#[test]
fn an_allowed_call_is_released_and_concluded_in_that_order() {
    let rig = Rig::new();
    let Gated::Released(release) = rig.gate(call("get_order", "")) else { panic!() };
    let outcome = ToolOutcome { status: ToolStatus::Ok, result_sha256: None };
    rig.runtime.block_on(rig.kernel.conclude_tool(release, outcome)).unwrap();
    assert_eq!(rig.types(), ["verdict", "executed", "execution_result"]);
    assert_eq!(rig.sandbox.audited(), 1);

    let table = rig.sandbox.run("export --format csv").exits(0).stdout;
    assert!(table.contains("decision.decide,ALLOW,get_order,agent"), "{table}");
    assert!(table.contains("the action of record 5: ok"), "{table}");
}

#[test]
fn an_unnamed_tool_gets_the_default_and_a_near_miss_or_another_actor_is_refused() {
    let rig = Rig::new();
    rig.held(call("drop_table", "{}"));
    assert!(rig.refusal(call("Get-Order", "{}")).contains("differs only in form"));
    let stranger = ToolCall { actor: Some("stranger".into()), ..call("get_order", "{}") };
    assert!(rig.refusal(stranger).contains("may not take"));
    assert_eq!(rig.sandbox.audited(), 3);
}

#[test]
fn a_call_that_cannot_be_read_is_a_recorded_denial() {
    let rig = Rig::new();
    let huge = json!({"id": "x".repeat(1 << 20)}).to_string();
    let unreadable =
        [r#"{"id": 1"#, "[1]", "null", r#"{"id": 1, "id": 2}"#, r#"{"id": 9007199254740993}"#, &huge];
    for arguments in unreadable {
        assert!(rig.refusal(call("get_order", arguments)).contains("unusable"), "{arguments:.40}");
    }
    for name in ["", &"x".repeat(2000)] {
        assert!(rig.refusal(call(name, "{}")).contains("name"));
    }
    let cut = ToolCall { arguments: Err("it was cut short".into()), ..call("get_order", "") };
    assert_eq!(rig.refusal(cut), "it was cut short");
    assert_eq!(rig.sandbox.audited(), 9);
}

#[test]
fn an_approval_releases_its_call_once() {
    let rig = Rig::new();
    let review = rig.held(refund("c1", 150.0));
    assert!(matches!(rig.redeem(&review), Gated::Held(_)));
    rig.approve("dana", &review);
    assert!(rig.runtime.block_on(rig.kernel.redeem(rig.other, &review.id)).is_err());
    assert!(matches!(rig.redeem(&review), Gated::Released(_)));
    assert!(reason_of(rig.redeem(&review)).contains("already used"));
    assert_ne!(rig.held(refund("c1", 150.0)).id, review.id);
    assert_eq!(rig.sandbox.audited(), 2);
}

#[test]
fn only_the_very_same_call_made_again_picks_up_an_approval() {
    let rig = Rig::new();
    let to = |address: &str| call("send", &json!({"to": address, "n": 1}).to_string());
    rig.approve("dana", &rig.held(to("ann@elsewhere.org")));

    // The records of the two addresses read alike.
    rig.held(to("bob@elsewhere.org"));
    rig.held(ToolCall { actor: Some("another".into()), ..to("ann@elsewhere.org") });
    let mut edited = policy();
    edited["name"] = json!("edited");
    for (caller, basis) in [(rig.other, &rig.basis), (rig.caller, &basis(&edited))] {
        let gated = rig.runtime.block_on(rig.kernel.gate(caller, basis, to("ann@elsewhere.org")));
        assert!(matches!(gated, Ok(Gated::Held(_))));
    }
    assert!(rig.releases(call("send", r#"{ "n": 1.0, "to": "ann@elsewhere.org" }"#)));
    rig.held(to("ann@elsewhere.org"));
    assert_eq!(rig.sandbox.audited(), 6);
}

#[test]
fn a_reviewer_sees_an_address_that_the_chain_never_holds_and_nobody_sees_a_card() {
    let rig = Rig::new();
    assert!(rig.releases(call("send", r#"{"to": "Ann <ann@example.com>"}"#)));
    let arguments = json!({"to": "mallory@elsewhere.org", "text": "card 4111 1111 1111 1111"}).to_string();
    let review = rig.held(call("send", &arguments));
    let shown = || rig.runtime.block_on(rig.kernel.case(&review.id)).unwrap().arguments;
    assert_eq!(shown(), Some(json!({"to": "mallory@elsewhere.org", "text": "card [masked:card]"})));
    assert!(!rig.sandbox.holds(".onus", "4111 1111"));

    rig.approve("dana", &review);
    assert_eq!(shown(), None);
    // Another card would read the same, so only the call that waits can use this approval.
    rig.held(call("send", &arguments));
    rig.sandbox.audited();
    assert!(
        rig.sandbox.holds("bundle", "[masked:email]@elsewhere.org")
            && !rig.sandbox.holds("bundle", "mallory")
    );
}

#[test]
fn two_approvals_must_be_of_two_people_and_neither_the_actor() {
    let rig = Rig::new();
    let review = rig.held(call("close_account", "{}"));
    let refusal = |name| rig.hear(name, &review, ReviewOutcome::Approved).unwrap_err().to_string();
    assert!(refusal("agent").contains("their own request"));
    assert!(refusal("stranger").contains("no reviewer"));
    assert_eq!(rig.approve("dana", &review).state, ReviewState::Open);
    assert!(refusal("dana").contains("another reviewer"));
    assert_eq!(rig.approve("emil", &review).state, ReviewState::Approved);
    assert!(
        rig.hear("dana", &review, ReviewOutcome::Rejected)
            .unwrap_err()
            .to_string()
            .contains("already approved")
    );
    rig.sandbox.audited();
}

#[test]
fn a_review_expires_on_the_second_and_an_approval_as_long_after_it_was_given() {
    let rig = Rig::new();
    let [late, unused, swept] = ["a", "b", "c"].map(|name| rig.held(call(name, "{}")));
    rig.pass_seconds(299);
    rig.approve("dana", &unused);
    rig.pass_seconds(1);
    assert!(rig.hear("dana", &late, ReviewOutcome::Approved).unwrap_err().to_string().contains("expired"));
    assert!(reason_of(rig.redeem(&late)).contains("expired"));
    assert!(rig.kernel.open_cases(10, |_| true).unwrap().is_empty());

    rig.pass_seconds(299);
    assert!(reason_of(rig.redeem(&unused)).contains("not used by"));
    rig.held(call("b", "{}"));
    rig.pass_seconds(1);
    for _ in 0..2 {
        rig.kernel.expire_reviews().unwrap();
    }
    let records = rig.sandbox.records();
    let expired = records.iter().filter(|it| it["type"] == "approval_expired");
    assert_eq!(
        expired.map(|it| it["payload"]["review"].clone()).collect::<Vec<_>>(),
        [json!(late.id), json!(swept.id)]
    );
    rig.sandbox.audited();
}

#[test]
fn a_backtest_decides_recorded_tool_calls_again() {
    let rig = Rig::new();
    assert!(rig.releases(refund("c1", 80.0)) && rig.releases(refund("c1", 20.0)));
    let mut stricter = policy();
    stricter["data"]["small"] = json!(50);
    rig.sandbox.write("stricter.json", stricter.to_string());
    let report = rig.sandbox.run("backtest --policy stricter.json --json").exits(3).json();
    assert_eq!((&report["decisions"], &report["changed"]), (&json!(2), &json!(1)), "{report:#}");
}
