use std::time::Duration;

use onus_rules::{
    Amount,
    Disposition::{self, Allow, Deny, Review},
    Proposal, Totals,
};
use serde_json::{Value, json};

use crate::{call, read};

fn spend(before: &str, amounts: Value, limit: f64) -> (Disposition, Option<String>) {
    let fact = json!({"function": "total.at_most", "input": "amounts[*]", "window": "24h"});
    let totals = Totals::from([("f".to_owned(), before.parse().unwrap())]);
    let mut decided = call(fact, json!(limit), &json!({"amounts": amounts}), Some(&totals));
    (decided.decision, decided.computed_facts.remove(0).provenance.unwrap().total)
}

#[test]
fn sums_are_decimal_and_include_the_limit() {
    assert_eq!(spend("0.1", json!([0.2]), 0.3), (Allow, Some("0.3".into())));
    assert_eq!(spend("0", json!([0.1, 0.2, -0.0]), 0.3), (Allow, Some("0.3".into())));
    assert_eq!(spend("480.01", json!([19.99]), 500.0), (Allow, Some("500".into())));
    assert_eq!(spend("480.01", json!([20]), 500.0), (Deny, Some("500.01".into())));
    assert_eq!(spend("500", json!([1e-300]), 500.0), (Deny, Some("500.000000001".into())));
}

#[test]
fn nothing_but_a_number_of_zero_or_more_is_an_amount() {
    for amounts in
        [json!([-1]), json!([900, -899]), json!(["5"]), json!([true]), json!([null]), json!([1e21])]
    {
        assert_eq!(spend("0", amounts, 500.0), (Review, None));
    }
    for text in ["", ".", "+1", "-1", "1e3", "1.0000000000x", "1.éééééé", &"9".repeat(40)] {
        assert!(text.parse::<Amount>().is_err(), "{text}");
    }
}

#[test]
fn a_total_that_nobody_keeps_is_not_taken_to_be_empty() {
    let fact = json!({"function": "total.at_most", "input": "amount", "window": "24h"});
    assert_eq!(call(fact, json!(500), &json!({"amount": 1}), None).decision, Review);
}

#[test]
fn another_form_of_a_name_does_not_start_another_total() {
    let fact = json!({
        "id": "f", "function": "total.at_most", "input": "amount", "data": ["D"], "actions": ["refund"],
        "window": "15min", "per": "customer", "per_actor": true,
    });
    let policy = read(json!({"data": {"D": 500}, "computed_facts": [fact]})).unwrap();
    let shares = |action, actor, customer: Value| {
        let facts = json!({"amount": 5, "customer": customer});
        policy.shares(&Proposal { action, actor: Some(actor), facts_input: Some(&facts), totals: None })
    };
    let plain = shares("refund", "bot", json!("c7"));
    assert_eq!((plain[0].window, plain[0].amount.to_string()), (Duration::from_mins(15), "5".into()));
    assert_eq!(shares("Refund", "BOT", json!(" C\u{200b}7")), plain);
    assert_eq!(shares("refund", "bot", json!(7.0)), shares("refund", "bot", json!("7")));
    assert_ne!(shares("refund", "bot", json!("c8")), plain);
    assert_ne!(shares("refund", "other", json!("c7")), plain);
    for (action, customer) in
        [("lookup", json!("c7")), ("refund", json!("[masked:email]")), ("refund", json!(null))]
    {
        assert_eq!(shares(action, "bot", customer), []);
    }
}
