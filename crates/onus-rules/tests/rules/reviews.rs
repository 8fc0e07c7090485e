//! Tool calls, and the terms of their reviews.

use std::time::Duration;

use onus_rules::{
    Disposition::{Allow, Deny, Review},
    Proposal, ReviewTerms,
};
use serde_json::json;

use crate::read;

#[test]
fn always_raises_a_decision_and_never_lowers_one() {
    let actions = json!([
        {"id": "a", "action": "get_order"},
        {"id": "b", "action": "close", "always": "review", "actors": ["agent"]},
        {"id": "c", "action": "wipe", "always": "deny"},
    ]);
    let policy = read(json!({"authority": {"actions": actions}})).unwrap();
    for (action, actor, decision) in [
        ("get_order", "agent", Allow),
        ("close", "agent", Review),
        ("close", "other", Deny),
        ("wipe", "agent", Deny),
        ("Wipe", "agent", Deny),
        ("unnamed", "agent", Review),
    ] {
        let decided = policy.decide_call(&Proposal { action, actor: Some(actor), ..Proposal::default() });
        assert_eq!(
            (decided.decision, decided.explanation().is_empty()),
            (decision, decision == Allow),
            "{action}"
        );
    }
}

#[test]
fn an_action_changes_only_the_terms_that_it_names() {
    let reviews = json!({"expires_after": "15min", "reviewers": ["dana", "lee"], "answers": true});
    let actions = json!([{"id": "r", "action": "refund", "review": {"approvals": 2}}]);
    let policy = read(json!({"reviews": reviews, "authority": {"actions": actions}})).unwrap();
    let reviewers = Some(vec!["dana".into(), "lee".into()]);
    let general = ReviewTerms { approvals: 1, expires_after: Duration::from_mins(15), reviewers };
    assert_eq!((policy.terms_for("other"), policy.terms_for_answers()), (&general, Some(&general)));
    assert_eq!(*policy.terms_for("refund"), ReviewTerms { approvals: 2, ..general });
    assert_eq!(read(json!({})).unwrap().terms_for_answers(), None);
}

#[test]
fn terms_that_nobody_could_meet_are_refused() {
    for (reviews, start) in [
        (json!({"approvals": 0}), "reviews.approvals: expected a whole number from 1 to 5"),
        (json!({"approvals": 2, "reviewers": ["dana", "Dana"]}), "reviews: fewer reviewers"),
        (json!({"reviewers": []}), "reviews.reviewers: this list must not be empty"),
        (json!({"expires_after": "0s"}), "reviews.expires_after: expected a length of time"),
        (json!({"expires_after": "5m"}), "reviews.expires_after: expected a length of time"),
        (json!({"expires_after": "367d"}), "reviews.expires_after: expected a length of time"),
        (json!({"aprovals": 2}), "reviews.aprovals: unknown key"),
    ] {
        let message = read(json!({"reviews": reviews})).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
}
