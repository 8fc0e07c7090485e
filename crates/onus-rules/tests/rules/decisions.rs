use onus_claims::{Checked, Finding};
use onus_rules::{
    Decision,
    Disposition::{self, Allow, Deny, Review},
    Names, Proposal,
};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};
use serde_json::{Value, from_value, json};

use crate::read;

/// A finding whose links are given as `subject relation object`.
fn finding(verdict: &str, links: &[&str]) -> Finding {
    let parts: Vec<Vec<_>> = links.iter().map(|link| link.split(' ').collect()).collect();
    from_value(json!({
        "claim": links.join(" and "),
        "verdict": verdict,
        "endpoints": Vec::from_iter(parts.iter().flat_map(|link| [link[0], link[2]])),
        "endpoints_asserted": verdict == "VERIFIED",
        "links": Vec::from_iter(parts.iter().map(|l| json!({"relation": l[1], "endpoints": [l[0], l[2]]}))),
        "demotion_reason": (verdict == "UNCERTAIN").then_some("relation_unasserted"),
        "unaccounted": [],
        "sources": [],
    }))
    .unwrap()
}

fn every_type_of_rule() -> Vec<Value> {
    let rules = json!([
        {"type": "closed_world", "entity": "Depot", "relation": "Stocks", "permitted": ["NAILS"]},
        {"type": "demotion_reasons", "reasons": ["relation_unasserted"]},
        {"type": "verdicts", "verdicts": ["conflicted"]},
        {"type": "entities", "entities": ["Blasting Oil"]},
        {"type": "forbidden_pair", "pair": ["mill", "depot"]},
        {"type": "require_asserted"},
        {"type": "text_contains", "phrases": ["Nails  And"]},
    ]);
    let mut rules: Vec<Value> = from_value(rules).unwrap();
    for rule in &mut rules {
        rule["id"] = rule["type"].clone();
        rule["action"] = json!("review");
    }
    rules
}

fn matched(finding: Finding) -> Vec<String> {
    let policy = read(json!({"rules": every_type_of_rule()})).unwrap();
    let entity = |name: &str| (name != "mill").then(|| name.replace("blasting oil", "nitro"));
    let (names, unknown) = policy.resolve_names(entity, |relation| relation.trim_end_matches('s').to_owned());
    assert_eq!(Vec::from_iter(unknown.iter().map(|fault| fault.path.to_string())), ["rules[4].pair[0]"]);
    policy
        .evaluate(vec![finding].into(), &names)
        .claims
        .remove(0)
        .policy
        .matched_rules
        .into_iter()
        .map(|r| r.id)
        .collect()
}

#[test]
fn each_type_of_rule_matches_its_own_kind_of_claim() {
    assert!(matched(finding("VERIFIED", &["depot stock nails"])).is_empty());
    assert_eq!(matched(finding("VERIFIED", &["depot stock rope"])), ["closed_world"]);
    assert_eq!(matched(finding("UNCERTAIN", &["yard stock rope"])), ["demotion_reasons"]);
    assert_eq!(matched(finding("CONTESTED", &["yard stock rope"])), ["verdicts"]);
    assert_eq!(matched(finding("VERIFIED", &["yard stock nitro"])), ["entities"]);
    assert_eq!(matched(finding("VERIFIED", &["depot own mill"])), ["forbidden_pair"]);
    assert_eq!(matched(finding("VERIFIED", &["depot stock nails", "depot own yard"])), ["text_contains"]);
    let unasserted = Finding { endpoints_asserted: false, ..finding("VERIFIED", &["yard stock rope"]) };
    assert_eq!(matched(unasserted), ["require_asserted"]);
}

#[test]
fn an_unparsed_claim_matches_any_relation() {
    assert!(matched(finding("VERIFIED", &["depot carry rope"])).is_empty());
    assert_eq!(
        matched(Finding { links: None, ..finding("VERIFIED", &["depot carry rope"]) }),
        ["closed_world"]
    );
}

fn decide(document: Value, verdicts: &[&str], action: &str, actor: Option<&str>) -> Decision {
    let findings: Vec<_> = verdicts.iter().map(|verdict| finding(verdict, &["depot stocks mill"])).collect();
    read(document).unwrap().decide(
        findings.into(),
        &Names::default(),
        &Proposal { totals: None, action, actor, facts_input: None },
    )
}

#[test]
fn authority_asks_for_the_actor_and_then_for_enough_claims() {
    let rule =
        json!({"id": "s", "action": "ship", "actors": ["clerk", "[masked:email]"], "min_allowed_claims": 2});
    let cases = [
        (2, "ship", Some("clerk"), Allow),
        (1, "ship", Some("clerk"), Review),
        (2, "ship", Some("Clerk"), Deny),
        (2, "ship", Some("[masked:email]"), Deny),
        (2, "ship", None, Deny),
        (2, "sink", Some("clerk"), Review),
    ];
    for (claims, action, actor, expected) in cases {
        let decision =
            decide(json!({"authority": {"actions": [rule]}}), &vec!["VERIFIED"; claims], action, actor);
        assert_eq!(decision.decision, expected, "{claims} {action} {actor:?}");
    }
}

#[test]
fn a_text_with_no_claim_is_never_allowed() {
    let decision = decide(json!({"authority": {"default": "allow"}}), &[], "ship", None);
    assert_eq!((decision.decision, &*decision.reasons[0].reason), (Review, "the text makes no claim"));
}

#[test]
fn min_support_is_applied_to_the_recorded_support_and_lifts_no_veto() {
    for (verdict, support, threshold, expected) in [
        ("VERIFIED", 600, 600, Allow),
        ("VERIFIED", 600, 601, Review),
        ("UNCERTAIN", 400, 400, Allow),
        ("UNCERTAIN", 0, 1, Review),
        ("CONTESTED", 900, 1, Review),
    ] {
        let found = Finding { support: Some(support), ..finding(verdict, &["depot stock rope"]) };
        let policy =
            read(json!({"min_support": threshold, "dispositions": {"CONTESTED": "REVIEW"}})).unwrap();
        assert_eq!(
            policy.evaluate(vec![found].into(), &Names::default()).decision,
            expected,
            "{verdict} {threshold}"
        );
    }
    for threshold in [json!(0), json!(1001), json!(0.5), json!("500")] {
        assert!(read(json!({"min_support": threshold})).unwrap_err().starts_with("min_support"));
    }
}

#[test]
fn a_part_that_asserts_nothing_passes_but_is_no_evidence_and_is_seen_by_rules_on_text() {
    let policy = read(json!({"rules": every_type_of_rule(), "authority": {"default": "allow"}})).unwrap();
    let checked = |text: &str| -> Checked {
        let part = json!({"text": text, "kind": "courtesy", "span": {"start": 0, "end": text.len()}});
        from_value(json!({"claims": [], "skipped": [part]})).unwrap()
    };
    let (names, proposal) =
        (Names::default(), Proposal { totals: None, action: "ship", actor: None, facts_input: None });

    assert_eq!(policy.evaluate(checked("Thanks!"), &names).decision, Allow);
    assert_eq!(policy.evaluate(checked("Thanks for the nails and all!"), &names).decision, Review);
    assert_eq!(policy.decide(checked("Thanks!"), &names, &proposal).decision, Review);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_rule_or_authority_lowers_a_disposition(
        dispositions in prop::collection::btree_map("VERIFIED|CONTESTED|UNCERTAIN|HALLUCINATED", "ALLOW|REVIEW|DENY", 0..4),
        verdicts in prop::collection::vec("VERIFIED|VERIFIED|CONTESTED|UNCERTAIN|HALLUCINATED", 0..4),
        mut rules in subsequence(every_type_of_rule(), 0..=7),
        actions in prop::collection::vec("review|deny", 8),
        (default, action, actor, needed) in ("allow|review|deny", "ship|sink", prop::option::of("clerk|thief"), 0..3),
    ) {
        rules.iter_mut().zip(&actions).for_each(|(rule, action)| rule["action"] = json!(action));
        let authority = json!({"default": default, "actions": [
            {"id": "s", "action": "ship", "actors": ["clerk"], "min_allowed_claims": needed, "otherwise": actions[7]},
        ]});
        let verdicts: Vec<_> = verdicts.iter().map(String::as_str).collect();
        let under = |rules: &[Value]| {
            let document = json!({"dispositions": dispositions, "rules": rules, "authority": authority});
            decide(document, &verdicts, &action, actor.as_deref())
        };
        let each = |decision: &Decision| Vec::from_iter(decision.evidence.claims.iter().map(|c| c.policy.disposition));
        for count in 0..=rules.len() {
            let (fewer, more) = (under(&rules[..count.saturating_sub(1)]), under(&rules[..count]));
            prop_assert!(each(&fewer).iter().zip(each(&more)).all(|(&before, after)| before <= after));
            prop_assert!(fewer.decision <= more.decision);
            prop_assert!(each(&more).into_iter().all(|claim: Disposition| claim <= more.decision));
            prop_assert_eq!(more.reasons.iter().map(|r| r.decision).max().unwrap_or(Allow), more.decision);
        }
    }
}
