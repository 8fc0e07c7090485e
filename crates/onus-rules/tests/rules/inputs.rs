//! Where a computed fact finds its input, and what follows if it is not there.

use onus_rules::{
    Disposition::{self, Allow, Deny, Review},
    Proposal,
};
use serde_json::{Value, json};

use crate::{call, read};

fn at_most_100(input: &str, optional: bool, facts: Value) -> Disposition {
    call(json!({"function": "num.at_most", "input": input, "optional": optional}), json!(100), &facts, None)
        .decision
}

#[test]
fn a_path_reaches_members_and_items() {
    let facts =
        json!({"order": {"total": 90, "lines": [{"price": 5}, {"price": 500}]}, "page.size": 7, "a[b": 7});
    for (input, decision) in [
        ("order.total", Allow),
        ("order['total']", Allow),
        ("order.lines[0].price", Allow),
        ("order.lines[1].price", Deny),
        ("order.lines[*].price", Deny),
        ("order.lines[2].price", Review),
        ("order.lines.price", Review),
        ("['page.size']", Allow),
        ("a[b", Allow),
    ] {
        assert_eq!(at_most_100(input, false, facts.clone()), decision, "{input}");
    }
}

#[test]
fn what_is_absent_or_empty_holds_only_if_it_is_optional() {
    for facts in
        [json!({}), json!({"lines": null}), json!({"lines": []}), json!({"lines": [{"price": 1}, {}]})]
    {
        assert_eq!(at_most_100("lines[*].price", false, facts.clone()), Review, "{facts}");
        assert_eq!(at_most_100("lines[*].price", true, facts.clone()), Allow, "{facts}");
    }
    assert_eq!(at_most_100("lines[*].price", true, json!({"lines": [{}, {"price": 101}]})), Deny);
    for (cc, decision) in [(json!(""), Allow), (json!([]), Allow), (json!("a@other.test"), Deny)] {
        let fact = json!({"function": "email.domain_in", "input": "cc", "optional": true});
        assert_eq!(call(fact, json!("example.com"), &json!({"cc": cc}), None).decision, decision);
    }
}

#[test]
fn a_value_that_a_tool_might_find_elsewhere_is_not_absent() {
    for facts in [
        json!({"Order": {"unit_price": 900}}),
        json!({"order": {"unitPrice": 900}}),
        json!({"order": {"unit_price": 1, "UNIT_PRICE": 900}}),
        json!({"order": "{\"unit_price\": 900}"}),
        json!({"order": [{"unit_price": 900}]}),
        json!({"order": {"unit_price": "900"}}),
        json!({"order.unit_price": 1}),
        json!({"order.unit_price": 900, "order": {"unit_price": 1}}),
    ] {
        assert_eq!(at_most_100("order.unit_price", true, facts.clone()), Review, "{facts}");
    }
}

#[test]
fn a_mistyped_path_cannot_be_optional() {
    let fact = json!({"id": "f", "function": "num.at_most", "input": "lines[].price", "optional": true, "data": ["D"]});
    let fault = read(json!({"data": {"D": 1}, "computed_facts": [fact]})).unwrap_err();
    assert!(fault.starts_with("computed_facts[0].input: expected a path"), "{fault}");
}

#[test]
fn otherwise_says_what_a_false_fact_gets_and_not_a_missing_one() {
    for (otherwise, facts, decision) in [
        ("review", json!({"x": 101}), Review),
        ("review", json!({"x": 100}), Allow),
        ("deny", json!({"x": 101}), Deny),
        ("deny", json!({}), Review),
    ] {
        let fact = json!({"function": "num.at_most", "input": "x", "otherwise": otherwise});
        assert_eq!(call(fact, json!(100), &facts, None).decision, decision);
    }
}

#[test]
fn the_first_version_reads_an_input_as_one_key() {
    let fact = json!({"id": "f", "function": "num.at_most", "input": "a.b", "data": ["D"]});
    let policy = read(json!({"data": {"D": 1}, "computed_facts": [fact]})).unwrap();
    let provenance = |facts: Value| {
        let proposal = Proposal { facts_input: Some(&facts), ..Proposal::default() };
        policy
            .under("onus-rules/1")
            .unwrap()
            .decide_call(&proposal)
            .computed_facts
            .remove(0)
            .provenance
            .unwrap()
    };
    assert_eq!(provenance(json!({"a.b": 1, "A.B": 2, "a": {"b": 2}})).output, Some(true));
    assert_eq!(provenance(json!({"a": {"b": 1}})).error.unwrap(), "facts_input: missing key \"a.b\"");
}

#[test]
fn no_record_of_the_first_version_can_have_read_what_came_later() {
    let fact = |function, key: &str, value: Value| json!({"computed_facts": [{"id": "f", "function": function, "input": "x", "data": ["D"], key: value}]});
    for document in [
        json!({"reviews": {}}),
        json!({"authority": {"actions": [{"id": "a", "action": "a", "always": "deny"}]}}),
        fact("num.at_most", "optional", json!(true)),
        fact("path.inside", "claim", json!("inside")),
    ] {
        assert!(read(document).unwrap().under("onus-rules/1").is_none());
    }
}
