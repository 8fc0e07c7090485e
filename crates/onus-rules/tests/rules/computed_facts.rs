use onus_json::Digest;
use onus_rules::{ClaimResult, Names, Proposal};
use serde_json::{Value, json};

use crate::read;

fn computed(function: &str, pieces: &Value, input: Value) -> ClaimResult {
    let pieces = pieces.as_array().unwrap().iter().enumerate();
    let data: serde_json::Map<_, _> = pieces.map(|(n, piece)| (format!("D{n}"), piece.clone())).collect();
    let fact = json!({"id": "f", "function": function, "input": "x", "data": Vec::from_iter(data.keys())});
    let policy = read(json!({"data": data, "computed_facts": [fact]})).unwrap();
    let proposal =
        Proposal { totals: None, action: "any", actor: None, facts_input: Some(&json!({"x": input})) };
    policy.decide(Vec::new().into(), &Names::default(), &proposal).computed_facts.remove(0)
}

pub(crate) fn check(function: &str, data: Value, holds: Value, fails: Value, malformed: Value) {
    for (inputs, output) in [(holds, Some(true)), (fails, Some(false)), (malformed, None)] {
        for input in inputs.as_array().unwrap() {
            let provenance = computed(function, &data, input.clone()).provenance.unwrap();
            assert_eq!(provenance.output, output, "{function} {input}");
        }
    }
}

/// A U that opens to the north, and a triangle beside it.
fn polygons() -> Value {
    json!([[[0, 0], [0, 6], [4, 6], [4, 4], [2, 4], [2, 2], [4, 2], [4, 0]], [[10, 10], [13, 13], [10, 13]]])
}

#[test]
fn a_boundary_is_inside_and_a_hair_beyond_it_is_not() {
    let inside = json!([[[1, 1], [11, 12]], [[2, 1]], [[2, 3]], [[4, 6]], [[10.1, 10.1]]]);
    let outside = json!([[[1, 1], [3, 3]], [[4, 3]], [[2, -1]], [[10.100000000000001, 10.1]]]);
    let malformed = json!([[], [1, 1], [[91, 0]], [[0, 181]], [["1", 1]], [[1, 1, 1]], [[1, 1], null], null]);
    check("geo.all_points_inside", polygons(), inside, outside, malformed);
    check(
        "geo.no_point_inside",
        polygons(),
        json!([[[3, 3], [9, 9]]]),
        json!([[[3, 3], [4, 4]]]),
        json!([[]]),
    );
}

#[test]
fn a_path_must_not_cross_graze_or_run_along_a_polygon() {
    let avoids = json!([[[3, 3]], [[3, 3], [5, 3], [5, 7]], [[0, 7], [0, 9]], [[7, 7], [7, 7]]]);
    let touches = json!([[[1, 1]], [[1, -1], [1, 7]], [[3, 7], [5, 5]], [[0, -1], [0, 7]], [[1, 1], [1, 2]]]);
    check("geo.path_avoids", polygons(), avoids, touches, json!([[]]));
}

#[test]
fn comparisons_include_equality_and_take_numbers_only() {
    check("num.at_least", json!([5]), json!([5, 6.5]), json!([4.999]), json!(["5", true, [5]]));
    check("num.at_most", json!([5]), json!([5, -1]), json!([5.001]), json!([null]));
    for range in [json!([1, 2]), json!([[1, 2]])] {
        check("num.between", range, json!([1, 1.5, 2]), json!([0, 3]), json!(["1"]));
    }
}

#[test]
fn a_masked_value_is_in_no_set_and_outside_none() {
    let (lists, members, others) = (json!([["a", 1], ["b"]]), json!(["b", 1.0]), json!(["c", "11", 2]));
    let malformed = json!([true, ["a"], "[masked:iban]"]);
    check("set.member_of", lists.clone(), members.clone(), others.clone(), malformed.clone());
    check("set.not_member_of", lists, others, members, malformed);
}

#[test]
fn bad_data_warns_and_is_never_verified() {
    check("geo.no_point_inside", json!([[[0, 0], [1, 1]]]), json!([]), json!([]), json!([[[5, 5]]]));
    check("num.at_most", json!([1, 2]), json!([]), json!([]), json!([0]));
    let fact = json!({"id": "f", "function": "num.at_most", "input": "x", "data": ["LIMT"]});
    let policy = read(json!({"data": {"LIMIT": 1}, "computed_facts": [fact]})).unwrap();
    assert!(
        policy.warnings()[0]
            .to_string()
            .starts_with("computed_facts[0].data[0]: unknown data \"LIMT\"; did you")
    );
}

#[test]
fn provenance_names_the_library_and_digests_what_was_read() {
    let provenance = computed("num.at_most", &json!([7.0]), json!(3.0)).provenance.unwrap();
    assert_eq!(provenance.library_version, "2.0.0");
    assert_eq!(
        (provenance.data_sha256, provenance.input_sha256),
        (Digest::of("{\"D0\":7}"), Some(Digest::of("3")))
    );
}
