use onus_kernel::Gated;
use onus_records::ReviewOutcome;

use super::rig::{Rig, basis, policy, refund};

#[test]
fn a_total_fills_exactly_for_each_customer_and_empties_as_its_window_moves() {
    let rig = Rig::new();
    for _ in 0..4 {
        assert!(rig.releases(refund("c1", 99.9)));
        rig.pass_seconds(100);
    }
    assert!(rig.releases(refund("c1", 100.0)) && rig.releases(refund("c1", 0.4)));
    assert_eq!(rig.refusal(refund(" C1", 0.01)), r#""cap" does not hold"#);
    assert!(rig.releases(refund("c2", 100.0)));

    rig.pass_seconds(799);
    rig.refusal(refund("c1", 99.9));
    rig.pass_seconds(1);
    assert!(rig.releases(refund("c1", 99.9)));
    rig.refusal(refund("c1", 0.01));
    assert_eq!(rig.sandbox.audited(), 11);
}

#[test]
fn an_open_review_holds_its_amount_until_it_is_rejected_or_expires() {
    let rig = Rig::new();
    let [rejected, _expired, approved] = [200.0, 180.0, 120.0].map(|amount| rig.held(refund("c1", amount)));
    rig.refusal(refund("c1", 1.0));
    rig.hear("dana", &rejected, ReviewOutcome::Rejected).unwrap();
    rig.approve("dana", &approved);
    rig.pass_seconds(301);
    rig.kernel.expire_reviews().unwrap();

    rig.refusal(refund("c1", 380.01));
    rig.held(refund("c1", 380.0));
    assert_eq!(rig.sandbox.audited(), 6);
}

#[test]
fn a_negative_amount_makes_no_room() {
    let rig = Rig::new();
    rig.held(refund("c1", 500.0));
    rig.held(refund("c1", -400.0));
    rig.refusal(refund("c1", 1.0));
    rig.sandbox.audited();
}

#[test]
fn calls_that_share_a_commit_cannot_overspend_across_many_pages() {
    let rig = Rig::new();
    for _ in 0..2 {
        let queued: Vec<_> =
            (0..160).map(|_| rig.kernel.gate(rig.caller, &rig.basis, refund("c1", 3.3))).collect();
        let gated = queued.into_iter().map(|it| rig.runtime.block_on(it).unwrap());
        assert_eq!(gated.filter(|it| matches!(it, Gated::Released(_))).count(), 151);
        rig.pass_seconds(1200);
    }
    assert_eq!(rig.sandbox.audited(), 320);
}

#[test]
fn a_clock_that_is_set_back_frees_nothing() {
    let rig = Rig::new();
    rig.pass_seconds(2000);
    rig.held(refund("c1", 500.0));
    rig.pass_seconds(-1900);
    rig.refusal(refund("c1", 1.0));
    rig.sandbox.audited();
}

#[test]
fn an_approval_that_is_saved_up_keeps_its_room_and_counts_from_its_use() {
    let mut policy = policy();
    policy["reviews"]["expires_after"] = "15min".into();
    let mut rig = Rig::new();
    rig.basis = basis(&policy);
    let review = rig.held(refund("c1", 500.0));
    rig.pass_seconds(800);
    rig.approve("dana", &review);
    rig.pass_seconds(800);
    rig.refusal(refund("c1", 1.0));
    assert!(rig.releases(refund("c1", 500.0)));
    rig.pass_seconds(1199);
    rig.refusal(refund("c1", 1.0));
    rig.pass_seconds(1);
    assert!(rig.releases(refund("c1", 100.0)));
    assert_eq!(rig.sandbox.audited(), 4);
}
