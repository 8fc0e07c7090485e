"""The evaluator from Python's side. crates/onus-rules/tests/rules/python.rs holds it equal to the Rust."""

import copy
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from onus import domain_policy
from onus.domain_policy import Fault, decide, policy_hash, recompute_computed_facts

POLICY = {
    "format": "earl-domain-policy/1",
    "rules": [
        {
            "id": "ports",
            "type": "closed_world",
            "entity": "The Ferry",
            "permitted": ["Oban"],
            "action": "deny",
        }
    ],
    "authority": {"actions": [{"id": "go", "action": "sail", "actors": ["master"], "min_allowed_claims": 2}]},
    "data": {"SOUND": [[0, 0], [0, 3], [1, 3.0]]},
    "computed_facts": [
        {"id": "in", "function": "geo.all_points_inside", "input": "route", "data": ["SOUND"]}
    ],
}
NAMES = {"entities": {"the ferry": "ferry"}}


def calls_at(port, verdict="VERIFIED"):
    return {
        "claim": f"The ferry calls at {port}.",
        "verdict": verdict,
        "endpoints": ["ferry", port],
        "endpoints_asserted": True,
        "demotion_reason": None,
    }


def verdict_on(route):
    return recompute_computed_facts(POLICY, "sail", {"route": route})[0]["verdict"]


@pytest.mark.parametrize(
    ("claims", "actor", "decision"),
    [
        ([calls_at("oban")], "master", "ALLOW"),
        ([calls_at("oban", "Grounded")], "master", "ALLOW"),
        ([], "master", "REVIEW"),
        ([calls_at("oban")], "cook", "DENY"),
        ([calls_at("oban"), calls_at("mull")], "master", "DENY"),
    ],
)
def test_evidence_and_authority_make_one_decision(claims, actor, decision):
    assert decide(POLICY, claims, "sail", actor, {"route": [[0, 1]]}, NAMES)["decision"] == decision


def test_a_recorded_disposition_is_worked_out_again_and_no_argument_is_changed():
    honest = decide(POLICY, [calls_at("mull")], "sail", "master", {"route": [[0, 1]]}, NAMES)
    forged = copy.deepcopy(honest["evidence"]["claims"])
    forged[0]["policy"].update(disposition="ALLOW", matched_rules=[])
    arguments = (POLICY, forged, "sail", "master", {"route": [[0, 1.0]]}, NAMES)
    before = repr(arguments)
    assert decide(*arguments) == honest
    assert repr(arguments) == before


def test_geometry_does_not_round():
    # The edge passes through (1/3, 1), which lies between these two doubles.
    assert verdict_on([[0.3333333333333333, 1]]) == "VERIFIED"
    assert verdict_on([[0.33333333333333337, 1]]) == "CONTESTED"


@pytest.mark.parametrize("route", [None, [], [[0, True]], [[0, "1"]], [[91, 0]], [[0, 1, 2]]])
def test_malformed_input_is_uncertain(route):
    assert verdict_on(route) == "UNCERTAIN"


def test_tuples_and_whole_floats_are_what_they_would_be_in_a_record():
    assert recompute_computed_facts(POLICY, "sail", {"route": [(0.0, 1.0)]}) == recompute_computed_facts(
        POLICY, "sail", {"route": [[0, 1]]}
    )
    assert policy_hash({**POLICY, "data": {"SOUND": [[0, 0], [0, 3], [1, 3]]}}) == policy_hash(POLICY)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 2**53, 10**400, Decimal(1), {1: 2}, "\ud800"])
def test_what_no_record_can_hold_is_refused_with_its_place(value):
    with pytest.raises(Fault, match=r"^facts_input\.route\[0\]: "):
        verdict_on([value])


def test_a_value_that_holds_itself_is_refused():
    route = []
    route.append(route)
    with pytest.raises(Fault, match="nests more than"):
        verdict_on(route)


def test_a_misspelt_key_is_refused_with_its_place():
    with pytest.raises(Fault, match=r"^rules\[0\]\.permited: "):
        policy_hash({**POLICY, "rules": [{**POLICY["rules"][0], "permited": []}]})


def test_the_readme_example_runs_on_the_file_alone(tmp_path):
    shutil.copy(domain_policy.__file__, tmp_path)
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(from onus\.domain_policy .*?)```", readme, re.DOTALL)
    subprocess.run([sys.executable, "-S", "-c", example.replace("onus.", "")], cwd=tmp_path, check=True)
