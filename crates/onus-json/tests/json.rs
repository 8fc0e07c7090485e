//! The strict reader and the canonical forms, through the public API.
#![cfg(test)]

use std::fs;

use onus_json::{
    Digest, Members, Node, Path, Step, chain_form, line_of, object, package_form, parse, parse_rounding,
    to_value,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

#[test]
fn a_duplicate_member_is_refused_with_its_place() {
    let error = parse("{\"a\": 1,\n  \"\\u0061\": 2}").unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 3: the member \"a\" appears twice");
}

#[test]
fn a_digest_is_exactly_64_hex_digits() {
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!((Digest::of("abc").to_string(), json!(Digest::of("abc"))), (abc.to_owned(), json!(abc)));
    assert_eq!(abc.to_uppercase().parse::<Digest>().unwrap(), Digest::of("abc"));
    let others = ["", "0", "0x", "0g", "é", "0000"].map(|start| abc.replacen("ba", start, 1));
    assert!(others.iter().all(|text| text.parse::<Digest>().is_err()));
}

#[test]
fn a_number_that_would_change_is_refused() {
    let changing = ["9007199254740992", "-9007199254740993", "1e16", "100000000000000000000000", "1e-400"];
    for literal in changing.into_iter().chain(["500.0000000000000001", "9007199254740990.5"]) {
        assert!(parse(literal).unwrap_err().cause.contains("cannot hold"), "{literal}");
        assert!(parse_rounding(literal).is_ok(), "{literal}");
    }
    assert!(parse(&format!("0.{}", "3".repeat(100_000))).is_err());
}

#[test]
fn every_spelling_of_a_double_is_read() {
    let text =
        "[500.0, 5e2, -0.0, 0.10000000000000001, 1e21, 5e-324, 9007199254740991, 1.5000000000000000000]";
    assert_eq!(parse(text).unwrap(), json!([500, 500, 0, 0.1, 1e21, 5e-324, 9_007_199_254_740_991_i64, 1.5]));
}

#[test]
fn what_json_forbids_is_refused() {
    let texts = [
        "",
        "[1,]",
        "{\"a\":1,}",
        "[,1]",
        "01",
        "1.",
        "+1",
        "1e400",
        "NaN",
        "'a'",
        "\"\\ud800\"",
        "\"a\nb\"",
    ];
    for text in texts.into_iter().chain(["{\"a\" 1}", "[1 2]", "1 1", "\"open", "{\"a\":1", "tru"]) {
        assert!(parse_rounding(text).is_err(), "{text}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    assert_eq!(parse("\u{feff}{\r\n\"a\": [1]\r\n}\r\n").unwrap(), json!({"a": [1]}));
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(chain_form(&parse(&nested(127)).unwrap()).is_ok());
    assert!(chain_form(&parse(&nested(128)).unwrap()).is_err());
    assert!(parse(&nested(129)).unwrap_err().cause.contains("limit of 128"));
    assert!(parse(&"[".repeat(1_000_000)).is_err());
}

#[test]
fn the_package_form_spells_numbers_and_sorts_as_python_does() {
    let value =
        json!({"😀": [2.0, -0.0, 0.0001, 0.00001234, 1e-7, 1e-100, 1e22], "\u{fb33}": "\u{7f}\u{1f}/"});
    let python = "{\"\u{fb33}\":\"\u{7f}\\u001f/\",\"😀\":[2,0,0.0001,1.234e-05,1e-07,1e-100,10000000000000000000000]}";
    assert_eq!(package_form(&value).unwrap(), python);
}

#[test]
fn names_sort_by_their_characters_and_not_as_they_are_written() {
    let names = ["a", "a\0", "a\n", "a ", "a!", "a\"", "a#", "a[", "a\\", "a]", "aa", "aé", "", "\u{7f}"];
    let value: Value =
        names.iter().rev().map(|name| (*name, json!({"z": [{"b": 1, "a": 2}], "y": {}}))).collect();
    assert_eq!(chain_form(&value).unwrap(), serde_json_canonicalizer::to_string(&value).unwrap());
}

#[test]
fn joined_members_are_sorted_together_and_none_may_repeat() {
    let joined = object("m", 2.0).and_some("absent", None::<u8>).and_all(json!({"z": null, "a": 1}));
    assert_eq!(
        chain_form(&(&joined).and("b", object("c", "d"))).unwrap(),
        r#"{"a":1,"b":{"c":"d"},"m":2,"z":null}"#
    );
    assert_eq!(chain_form(&joined.and("z", 1)).unwrap_err().to_string(), r#"the member "z" appears twice"#);
    assert!(chain_form(&[1].and("a", 1)).is_err());
}

#[test]
fn a_float_that_reads_back_as_an_unsafe_integer_has_no_form() {
    assert!(chain_form(&json!([1e18])).is_err());
    assert!(package_form(&json!(u64::MAX)).is_err());
}

#[test]
fn a_fault_is_traced_to_its_line() {
    let text = "{\"name\": \"[\",\n \"rules\": [\n  {\"id\": 1},\n  {\"id\": 2,\n   \"acton\": 3}]}";
    let document = parse(text).unwrap();
    let rules = Node::root(&document).required("rules").unwrap();
    let fault = rules.list(|rule| rule.only_keys(&["id", "action"])).unwrap_err();
    assert_eq!(fault.to_string(), "rules[1].acton: unknown key \"acton\"; did you mean \"action\"?");
    assert_eq!(line_of(text, &fault.path), Some(5));
    assert_eq!(line_of(text, &Path::from_iter([Step::from("rules"), Step::from(7)])), None);
}

#[test]
#[ignore = "needs the shared conformance folder"]
fn the_rfc_8785_test_data_is_reproduced() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/conformance/rfc8785");
    let inputs: Vec<_> = fs::read_dir(format!("{folder}/input")).unwrap().map(Result::unwrap).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let value = parse_rounding(&fs::read_to_string(input.path()).unwrap()).unwrap();
        let expected =
            fs::read_to_string(format!("{folder}/output/{}", input.file_name().display())).unwrap();
        assert_eq!(chain_form(&value).unwrap(), expected);
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = "[\\x00-\\x7f\u{2028}\u{e000}-\u{ffff}😀-😆]{0,6}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any::<f64>().prop_filter("recordable", |x| !(9e15..1e21).contains(&x.abs())).prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8785), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_chain_form_equals_an_independent_implementation(value in values()) {
        prop_assert_eq!(chain_form(&value).unwrap(), serde_json_canonicalizer::to_string(&value).unwrap());
    }

    #[test]
    fn what_is_written_is_read_back(value in values()) {
        let settled = to_value(&value).unwrap();
        prop_assert_eq!(&parse(&chain_form(&value).unwrap()).unwrap(), &settled);
        prop_assert_eq!(&parse(&format!("{value:#}")).unwrap(), &settled);
    }
}
