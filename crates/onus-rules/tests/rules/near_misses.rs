//! What differs only in form slips past no rule, and the map has no edge. Earlier records keep their rules.

use onus_claims::Checked;
use onus_rules::{
    Decision,
    Disposition::{self, Allow, Deny, Review},
    Names, Policy, Proposal,
};
use serde_json::{Value, from_value, json};

use crate::read;

fn with_fact(function: &str, data: Value) -> Value {
    let fact =
        json!({"id": "f", "function": function, "input": "it", "data": ["d"], "actions": ["ship_goods"]});
    json!({"data": {"d": data}, "computed_facts": [fact], "authority": {"default": "allow"}})
}

fn decide(policy: &Policy, action: &str, input: &Value) -> Decision {
    let proposal = Proposal { totals: None, action, actor: None, facts_input: Some(&json!({"it": input})) };
    policy.decide(Vec::new().into(), &Names::default(), &proposal)
}

fn decided(function: &str, data: Value, input: Value) -> Disposition {
    decide(&read(with_fact(function, data)).unwrap(), "ship_goods", &input).decision
}

#[test]
fn a_near_miss_holds_for_neither_set_function_and_the_reason_names_the_listed_value() {
    let list = json!(["Iran", "1001", 7, "Côte d'Ivoire"]);
    for (input, listed) in [
        (json!("iran"), "\"Iran\""),
        (json!("İRAN"), "\"Iran\""),
        (json!("Iran "), "\"Iran\""),
        (json!("I\u{200b}r\u{a0}an"), "\"Iran\""),
        (json!("Ｉｒａｎ"), "\"Iran\""),
        (json!("Co\u{302}te d'Ivoire"), "\"Côte d'Ivoire\""),
        (json!(1001), "\"1001\""),
        (json!("7.0"), "7"),
    ] {
        for function in ["set.member_of", "set.not_member_of"] {
            let decision = decide(&read(with_fact(function, list.clone())).unwrap(), "ship_goods", &input);
            assert_eq!(decision.decision, Deny, "{function} {input}");
            assert!(decision.reasons[0].reason.ends_with(&format!("the listed {listed}")), "{decision:?}");
        }
    }
    assert_eq!(decided("set.not_member_of", list.clone(), json!("Iraq")), Allow);
    assert_eq!(decided("set.member_of", json!(["iran", "Iran"]), json!("Iran")), Allow);
}

#[test]
fn another_spelling_of_an_action_escapes_neither_its_rule_nor_its_facts() {
    let mut document = with_fact("num.at_most", json!(5));
    assert_eq!(decide(&read(document.clone()).unwrap(), "Ship-Goods ", &json!(9)).decision, Deny);
    document["authority"]["actions"] = json!([{"id": "r", "action": "ship_goods"}]);
    let authority = decide(&read(document).unwrap(), "SHIP_GOODS", &json!(1)).authority;
    assert!(authority.decision == Deny && authority.detail.ends_with("\"ship_goods\""), "{authority:?}");
}

#[test]
fn a_phrase_or_an_entity_is_found_in_any_form_but_not_across_other_words() {
    let rules = json!([
        {"id": "t", "type": "text_contains", "phrases": ["wire transfer", "sext"], "action": "deny"},
        {"id": "e", "type": "entities", "entities": ["Café Nord"], "action": "deny"},
    ]);
    let policy = read(json!({"rules": rules})).unwrap();
    for (claim, endpoint, expected) in [
        ("Use a wi\u{ad}re\u{200b}transfer.", "a", Deny),
        ("Use a ｗｉｒｅ **transfer**.", "a", Deny),
        ("Use a w i r e transfer.", "a", Deny),
        ("It is open.", "cafe\u{301}nord", Deny),
        ("It is extra.", "cafe sud", Allow),
    ] {
        let finding = json!({
            "claim": claim, "verdict": "VERIFIED", "endpoints": [endpoint], "endpoints_asserted": true,
            "unaccounted": [], "sources": [],
        });
        let checked: Checked = from_value(json!({"claims": [finding]})).unwrap();
        assert_eq!(policy.evaluate(checked.clone(), &Names::default()).decision, expected, "{claim}");
        assert_eq!(
            policy.under("onus-rules/1").unwrap().evaluate(checked, &Names::default()).decision,
            Allow
        );
    }
}

#[test]
fn edges_and_legs_go_the_short_way_round() {
    let pacific = json!([[-10, 170], [-10, -170], [10, -170], [10, 170]]);
    for (lon, expected) in [(175, Deny), (180, Deny), (-180, Deny), (-170, Deny), (-169, Allow), (0, Allow)] {
        assert_eq!(decided("geo.no_point_inside", pacific.clone(), json!([[0, lon]])), expected, "{lon}");
    }
    let greenwich = json!([[-10, -10], [-10, 10], [10, 10], [10, -10]]);
    for (path, over_pacific, over_greenwich) in [
        (json!([[0, 160], [0, -160]]), Deny, Allow),
        (json!([[0, -160], [0, 160]]), Deny, Allow),
        (json!([[0, -20], [0, 20]]), Allow, Deny),
        (json!([[0, -90], [0, 90]]), Review, Review),
    ] {
        let found = [&pacific, &greenwich].map(|zone| decided("geo.path_avoids", zone.clone(), path.clone()));
        assert_eq!(found, [over_pacific, over_greenwich], "{path}");
    }
}

#[test]
fn an_ambiguous_shape_is_refused_and_a_stored_one_decides_nothing() {
    for shape in [
        json!([[0, -90], [0, 90], [10, 0]]),
        json!([[80, 0], [80, 120], [80, -120]]),
        json!([[-90, -180], [-90, 180], [90, 180], [90, -180]]),
    ] {
        let mut document = with_fact("geo.no_point_inside", shape);
        assert!(read(document.clone()).unwrap_err().starts_with("data.d: "));
        document["format"] = json!("earl-domain-policy/1");
        assert_eq!(
            decide(&Policy::stored(&document).unwrap(), "ship_goods", &json!([[-50, 0]])).decision,
            Review
        );
    }
}

#[test]
fn the_first_version_still_decides_as_it_did() {
    let pacific = json!([[-10, 170], [-10, -170], [10, -170], [10, 170]]);
    for (function, data, input) in [
        ("set.not_member_of", json!(["Iran"]), json!("iran")),
        ("geo.no_point_inside", pacific, json!([[0, 175]])),
    ] {
        let policy = read(with_fact(function, data)).unwrap();
        let first = decide(policy.under("onus-rules/1").unwrap(), "ship_goods", &input);
        assert_eq!(
            (first.decision, &*first.computed_facts[0].provenance.as_ref().unwrap().library_version),
            (Allow, "1.0.0")
        );
        assert!(policy.under("onus-rules/9").is_none());
    }
}
