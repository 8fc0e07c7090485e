"""The evaluator of domain policies (earl-domain-policy/1), for checking a decision offline.

    from domain_policy import recompute_computed_facts

    facts = recompute_computed_facts(policy_document, action, record["request"]["facts_input"])
    assert facts == record["result"]["computed_facts"]

It gives the same JSON as the rules of Onus at SEMANTICS_VERSION, and needs only Python 3.8 or later.
Documents are taken as `json.load` gives them, and are never changed.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import sys
import unicodedata
from fractions import Fraction
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence, TypeVar

__all__ = ["SEMANTICS_VERSION", "Fault", "decide", "decide_call", "policy_hash", "recompute_computed_facts"]

SEMANTICS_VERSION = "onus-rules/2"
LIBRARY_VERSION = "2.0.0"
FORMAT = "earl-domain-policy/1"

_T = TypeVar("_T")
_SEVERITY = ["ALLOW", "REVIEW", "DENY"]
_OUTCOME_CLASSES = {"ALLOW": "result", "REVIEW": "review", "DENY": "refusal"}
_DISPOSITIONS = {"VERIFIED": "ALLOW", "CONTESTED": "DENY", "UNCERTAIN": "REVIEW", "HALLUCINATED": "DENY"}
_VERDICT_ALIASES = {"grounded": "VERIFIED", "conflicted": "CONTESTED"}
_DEMOTION_REASONS = [
    "contradicted",
    "sources_conflict",
    "relation_unasserted",
    "claim_unparsed",
    "claim_masked",
    "unknown_entity",
    "out_of_scope",
    "wrong_citation",
    "unknown_link",
    "computed_input_missing",
]
_DEFAULT_MIN_SUPPORT = 500
_MASK = "[masked:"
_MAX_DEPTH = 127
_MAX_SAFE_INTEGER = 2**53 - 1
# Unicode's white space. Python's own also takes in four control characters.
_WORD = re.compile(r"[\S\x1c-\x1f]+")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_DIGITS = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
_TURNS = range(-2, 3)
_TOTAL = "total.at_most"
_PLACES = 9
_MOST_APPROVALS = 5
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_STEP = re.compile(r"\['(.*?)'\]|\.([^.\[\]]+)|\[([0-9]{1,9}|\*)\]", re.DOTALL)
_BREAK = re.compile(r"(?! )[\s\x00-\x1f\x7f-\x9f]")


class Fault(ValueError):
    """A policy or an input that Onus would refuse. `path` is the place, such as `rules[2].action`."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause


def decide(
    policy_document: Mapping[str, Any],
    claims: Iterable[Mapping[str, Any]],
    action: str,
    actor: str | None = None,
    facts_input: Mapping[str, Any] | None = None,
    names: Mapping[str, Mapping[str, str]] | None = None,
    skipped: Iterable[Mapping[str, Any]] | None = None,
    totals: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Decide whether `action` may go ahead, given the verdicts on the text that came with it.

    `claims` may be a decision's `evidence.claims`: what the policy made of them is worked out again. `names`
    is the record's table of the canonical names behind the aliases that rules use, under `entities` and
    `relations`. `skipped` is a decision's `evidence.skipped`, which rules on text also read. `totals` is the
    request's `totals`: what each total held before. They are taken as given.
    """
    policy, aliases = _Policy(policy_document), _Names(names or {})
    evidence: dict[str, Any] = {"claims": [policy.dispose(claim, "learned", aliases) for claim in claims]}
    if skipped is not None:
        evidence["skipped"] = [policy.dispose_skipped(part) for part in skipped]
    return _decide(policy, evidence, "REVIEW", action, actor, policy.compute(action, facts_input, totals))


def decide_call(
    policy_document: Mapping[str, Any],
    action: str,
    actor: str | None = None,
    facts_input: Mapping[str, Any] | None = None,
    totals: Mapping[str, str] | None = None,
    unreadable: str | None = None,
) -> dict[str, Any]:
    """Decide a tool call, whose verdict has a `gate`. The arguments are members of its `request`."""
    policy = _Policy(policy_document)
    computed = policy.compute(action, facts_input, totals)
    result = _decide(policy, {"claims": []}, "ALLOW", action, actor, computed)
    if unreadable is not None:
        result.update(decision="DENY", outcome_class=_OUTCOME_CLASSES["DENY"])
        result["reasons"].append(_reason("DENY", None, None, unreadable))
    return result


def _decide(
    policy: _Policy,
    of_text: Mapping[str, Any],
    with_no_claim: str,
    action: str,
    actor: str | None,
    computed: list[dict[str, Any]],
) -> dict[str, Any]:
    learned, parts = of_text["claims"], of_text.get("skipped", [])
    dispositions = [claim["policy"]["disposition"] for claim in learned + computed]
    on_text = [reason for part in parts for reason in _rule_reasons(part["text"], part["matched_rules"])]
    evidence = _most_severe([*(dispositions or [with_no_claim]), *(reason["decision"] for reason in on_text)])
    authority = policy.authority.decide(action, actor, dispositions.count("ALLOW"))
    decision = _most_severe([evidence, authority["decision"]])

    reasons = [reason for claim in learned + computed for reason in _claim_reasons(claim)] + on_text
    if not dispositions and with_no_claim != "ALLOW":
        reasons.append(_reason("REVIEW", None, None, "the text makes no claim"))
    if authority["decision"] != "ALLOW":
        reasons.append(_reason(authority["decision"], None, authority["rule"], authority["detail"]))
    return {
        "decision": decision,
        "outcome_class": _OUTCOME_CLASSES[decision],
        "evidence": {"decision": evidence, **of_text},
        "authority": authority,
        "reasons": reasons,
        "computed_facts": computed,
    }


def recompute_computed_facts(
    policy_document: Mapping[str, Any],
    action: str,
    facts_input: Mapping[str, Any] | None,
    totals: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """One claim result, with its provenance, for each computed fact that applies to `action`."""
    return _Policy(policy_document).compute(action, facts_input, totals)


def policy_hash(policy_document: Mapping[str, Any]) -> str:
    """The digest by which a record names this policy."""
    return _digest(_Policy(policy_document).document)


def _claim_reasons(claim: Mapping[str, Any]) -> Iterable[dict[str, Any]]:
    default = claim["policy"]["default_disposition"]
    if default != "ALLOW":
        why = f" ({claim['demotion_reason']})" if claim["demotion_reason"] else ""
        listed = claim.get("provenance", {}).get("resembles")
        why += "" if listed is None else f": the input differs only in form from the listed {_json(listed)}"
        yield _reason(default, claim["claim"], None, f"the claim is {claim['verdict']}{why}")
    yield from _rule_reasons(claim["claim"], claim["policy"]["matched_rules"])


def _rule_reasons(text: str, rules: Iterable[Mapping[str, Any]]) -> Iterable[dict[str, Any]]:
    for rule in rules:
        words = f"a rule of type {rule['type']} matched" if rule["reason"] is None else rule["reason"]
        yield _reason(rule["action"], text, rule["id"], words)


def _reason(decision: str, claim: str | None, rule: str | None, reason: str) -> dict[str, Any]:
    return {"decision": decision, "claim": claim, "rule": rule, "reason": reason}


def _most_severe(dispositions: Iterable[str]) -> str:
    return max(dispositions, key=_SEVERITY.index)


# The policy and its rules.


class _Policy:
    def __init__(self, document: Mapping[str, Any]) -> None:
        self.document = _Node(document, "").settled()
        root = _Node(self.document, "")
        root.only_keys(
            "format name description dispositions min_support rules authority data computed_facts reviews"
        )
        root.required("format").choice([FORMAT])
        root.optional("name", _Node.string)
        root.optional("description", _Node.string)
        data = root.optional("data", _Node.members) or {}
        terms = root.optional("reviews", _read_reviews) or _Terms()
        self.dispositions = {**_DISPOSITIONS, **(root.optional("dispositions", _read_dispositions) or {})}
        self.min_support = root.optional("min_support", lambda it: it.up_to(1000)) or _DEFAULT_MIN_SUPPORT
        self.rules = root.identified("rules", _Rule)
        self.authority = _Authority(
            root.optional("authority", lambda section: section) or _Node({}, ""), terms
        )
        self.facts = root.identified("computed_facts", lambda fact: _ComputedFact(fact, data))

    def dispose(
        self, finding: Mapping[str, Any], kind: str, names: _Names, otherwise: str | None = None
    ) -> dict[str, Any]:
        claim = {**finding, "class": kind, "verdict": _Node(finding["verdict"], "verdict").verdict()}
        if claim.get("support") is not None:
            is_enough = claim["support"] >= self.min_support
            if is_enough and claim["verdict"] == "UNCERTAIN":
                claim.update(verdict="VERIFIED", demotion_reason=None, links=None, endpoints_asserted=False)
            elif not is_enough and claim["verdict"] == "VERIFIED":
                claim.update(verdict="UNCERTAIN", demotion_reason="relation_unasserted")
        default = (claim["verdict"] == "CONTESTED" and otherwise) or self.dispositions[claim["verdict"]]
        matched = [dict(rule.summary) for rule in self.rules if rule.matches(claim, names)]
        claim["policy"] = {
            "disposition": _most_severe([default, *(rule["action"] for rule in matched)]),
            "engine_verdict": claim["verdict"],
            "default_disposition": default,
            "matched_rules": matched,
        }
        return claim

    def dispose_skipped(self, part: Mapping[str, Any]) -> dict[str, Any]:
        on_text = (rule for rule in self.rules if rule.summary["type"] == "text_contains")
        matched = [
            dict(rule.summary) for rule in on_text if rule.matches({"claim": part["text"]}, _Names({}))
        ]
        return {**part, "matched_rules": matched}

    def compute(
        self, action: str, facts_input: Mapping[str, Any] | None, totals: Mapping[str, str] | None
    ) -> list[dict[str, Any]]:
        inputs = _Node(_Node(facts_input, "facts_input").settled(), "facts_input")
        applying = (fact for fact in self.facts if fact.applies_to(action))
        return [
            self.dispose(fact.compute(inputs, totals or {}), "computed", _Names({}), fact.otherwise)
            for fact in applying
        ]


def _read_dispositions(table: _Node) -> dict[str, str]:
    dispositions: dict[str, str] = {}
    for name, entry in table.members().items():
        verdict, disposition = _Node(name, entry.path).verdict(), entry.disposition()
        if dispositions.setdefault(verdict, disposition) != disposition:
            raise entry.fault("another key gives this verdict a different disposition")
    return dispositions


class _Names:
    def __init__(self, tables: Mapping[str, Mapping[str, str]]) -> None:
        self.entity_table, self.relation_table = tables.get("entities", {}), tables.get("relations", {})

    def entities(self, names: Iterable[str]) -> set[str]:
        return {self.entity_table.get(name, name) for name in names}

    def in_any_form(self, names: Iterable[str]) -> set[str]:
        return set(map(_bare, self.entities(names)))

    def relation(self, name: str) -> str:
        return self.relation_table.get(name, name)


_Matcher = Callable[[Mapping[str, Any], _Names], bool]


class _Rule:
    def __init__(self, rule: _Node) -> None:
        kind = rule.required("type").choice(_RULE_TYPES)
        keys, read = _RULE_TYPES[kind]
        rule.only_keys(f"id type action reason {keys}")
        self.summary: dict[str, Any] = {
            "id": rule.required("id").text(),
            "type": kind,
            "action": rule.required("action").raising(),
            "reason": rule.optional("reason", _Node.string),
        }
        self.matches = read(rule)


def _bare_ends(statement: Mapping[str, Any]) -> set[str]:
    return set(map(_bare, statement["endpoints"]))


def _closed_world(rule: _Node) -> _Matcher:
    entity, permitted = rule.required("entity").name(), rule.required("permitted").each(_Node.name)
    relation = rule.optional("relation", _Node.name)

    def matches(claim: Mapping[str, Any], names: _Names) -> bool:
        # A claim with no links was not parsed whole, so its relation could be any.
        statements = [claim]
        if relation is not None and claim.get("links") is not None:
            wanted = _bare(names.relation(relation))
            statements = [link for link in claim["links"] if _bare(link["relation"]) == wanted]
        centre, world = names.in_any_form([entity]), names.entities([entity, *permitted])
        return any(centre <= _bare_ends(it) and not world.issuperset(it["endpoints"]) for it in statements)

    return matches


def _demotion_reasons(rule: _Node) -> _Matcher:
    def read(reason: _Node) -> str:
        return _Node(reason.string().lower(), reason.path).choice(_DEMOTION_REASONS)

    reasons = rule.required("reasons").some(read)
    return lambda claim, _: claim["demotion_reason"] in reasons


def _verdicts(rule: _Node) -> _Matcher:
    verdicts = rule.required("verdicts").some(_Node.verdict)
    return lambda claim, _: claim["verdict"] in verdicts


def _entities(rule: _Node) -> _Matcher:
    entities = rule.required("entities").some(_Node.name)
    return lambda claim, names: not names.in_any_form(entities).isdisjoint(_bare_ends(claim))


def _forbidden_pair(rule: _Node) -> _Matcher:
    pair = rule.required("pair").each(_Node.name)
    if len(pair) != 2:
        raise rule.required("pair").fault("a pair is two names")
    return lambda claim, names: names.in_any_form(pair) <= _bare_ends(claim)


def _require_asserted(_rule: _Node) -> _Matcher:
    return lambda claim, _: (
        claim["class"] == "learned" and claim["verdict"] == "VERIFIED" and not claim["endpoints_asserted"]
    )


def _text_contains(rule: _Node) -> _Matcher:
    phrases = rule.required("phrases").some(_Node.name)
    return lambda claim, _: any(_contains(_folded(claim["claim"]), phrase) for phrase in phrases)


_RULE_TYPES: dict[str, tuple[str, Callable[[_Node], _Matcher]]] = {
    "closed_world": ("entity permitted relation", _closed_world),
    "demotion_reasons": ("reasons", _demotion_reasons),
    "verdicts": ("verdicts", _verdicts),
    "entities": ("entities", _entities),
    "forbidden_pair": ("pair", _forbidden_pair),
    "require_asserted": ("", _require_asserted),
    "text_contains": ("phrases", _text_contains),
}


# Authority, and what settles a review. Terms decide nothing here, but bad ones refuse the policy.


class _Terms(NamedTuple):
    approvals: int = 1
    reviewers: list[str] | None = None

    def amended(self, table: _Node, other_keys: str = "") -> _Terms:
        table.only_keys(f"approvals expires_after reviewers {other_keys}")
        reviewers = table.optional("reviewers", lambda names: names.some(_Node.text)) or self.reviewers
        approvals = table.optional("approvals", lambda count: count.up_to(_MOST_APPROVALS)) or self.approvals
        table.optional("expires_after", _Node.duration)
        if reviewers is not None and len(set(map(_bare_action, reviewers))) < approvals:
            raise table.fault("fewer reviewers are listed than must approve")
        return _Terms(approvals, reviewers)


def _read_reviews(section: _Node) -> _Terms:
    terms = _Terms().amended(section, "answers")
    section.optional("answers", _Node.flag)
    return terms


class _Authority:
    def __init__(self, section: _Node, terms: _Terms) -> None:
        section.only_keys("default actions")
        self.terms = terms
        self.default = section.optional("default", _Node.disposition) or "REVIEW"
        self.rules: dict[str, _ActionRule] = {}
        section.identified("actions", self._add)

    def _add(self, node: _Node) -> None:
        rule, action = _ActionRule(node, self.terms), node.required("action")
        earlier = self.rules.setdefault(action.text(), rule)
        if earlier is not rule:
            raise action.fault(f"the rule {_json(earlier.id)} already covers this action")

    def decide(self, action: str, actor: str | None, allowed: int) -> dict[str, Any]:
        rule, named = self.rules.get(action), _json(action)
        near = [listed for listed in sorted(self.rules) if _bare_action(listed) == _bare_action(action)]
        if rule is None and near:
            rule, detail = (
                self.rules[near[0]],
                f"the action {named} differs only in form from {_json(near[0])}",
            )
            return {"decision": "DENY", "rule": rule.id, "reason": rule.reason, "detail": detail}
        if rule is None:
            detail = f"no rule covers the action {named}"
            return {"decision": self.default, "rule": None, "reason": None, "detail": detail}
        if rule.actors is not None and actor is None:
            decision, detail = "DENY", f"{named} needs an actor, and none was given"
        # Every masked actor reads the same, so none can be told to be a listed one.
        elif rule.actors is not None and (actor not in rule.actors or _MASK in actor):
            decision, detail = "DENY", f"the actor {_json(actor)} may not take {named}"
        elif allowed < rule.needed:
            decision = rule.otherwise
            detail = f"too few allowed claims for {named}: {allowed} of {rule.needed}"
        else:
            decision, detail = "ALLOW", f"the conditions for {named} are met"
        if rule.always is not None and _most_severe([rule.always, decision]) != decision:
            decision = rule.always
            detail = f"{named} is never allowed" if decision == "DENY" else f"{named} always needs a review"
        return {"decision": decision, "rule": rule.id, "reason": rule.reason, "detail": detail}


class _ActionRule:
    def __init__(self, rule: _Node, terms: _Terms) -> None:
        rule.only_keys("id action actors min_allowed_claims otherwise always review reason")
        self.otherwise = rule.optional("otherwise", _Node.raising) or "REVIEW"
        self.id = rule.required("id").text()
        self.actors = rule.optional("actors", lambda actors: actors.each(_Node.text))
        self.needed = rule.optional("min_allowed_claims", _Node.count) or 0
        self.always = rule.optional("always", _Node.raising)
        rule.optional("review", terms.amended)
        self.reason = rule.optional("reason", _Node.string)


# Computed facts.

_Test = Callable[["_Node"], bool]


class _ComputedFact:
    def __init__(self, fact: _Node, data: Mapping[str, _Node]) -> None:
        is_total = fact.optional("function", lambda function: function.value == _TOTAL)
        of_total = "window per per_actor" if is_total else ""
        fact.only_keys(f"id function input data claim actions optional otherwise {of_total}")
        self.id = fact.required("id").text()
        function, self.data_names = fact.required("function"), fact.required("data")
        self.function = function.choice([*_LIBRARY, _TOTAL])
        self.data = {name: data.get(name) for name in self.data_names.some(_Node.text)}
        claim = fact.optional("claim", _Node.string)
        self.claim = self.id if claim is None else claim
        self.input = _Input(fact.required("input"), bool(fact.optional("optional", _Node.flag)))
        self.otherwise = fact.optional("otherwise", _Node.raising)
        self.per = fact.optional("per", _read_per)
        if is_total:
            fact.required("window").duration()
            fact.optional("per_actor", _Node.flag)
        self.actions = fact.optional("actions", lambda actions: actions.some(_Node.text))
        for piece in self.data.values():
            if piece is not None and self.function.startswith("geo."):
                _refuse_if_ambiguous(piece)

    def applies_to(self, action: str) -> bool:
        return self.actions is None or _bare_action(action) in map(_bare_action, self.actions)

    def compute(self, inputs: _Node, totals: Mapping[str, str]) -> dict[str, Any]:
        provenance: dict[str, Any] = {
            "id": self.id,
            "function": self.function,
            "library_version": LIBRARY_VERSION,
            "data_sha256": _digest({name: piece and piece.value for name, piece in self.data.items()}),
            "input": self.input.written,
            "input_sha256": self.input.digest(inputs),
            "output": None,
        }
        try:
            data = _Data(self.data_names.each(self._piece), self.data_names)
            is_total = self.function == _TOTAL
            provenance.update(
                self._total(data, inputs, totals.get(self.id)) if is_total else self._test(data, inputs)
            )
        except Fault as fault:
            provenance["error"] = str(fault)
        verdict, why = {
            True: ("VERIFIED", None),
            False: ("CONTESTED", "contradicted"),
            None: ("UNCERTAIN", "computed_input_missing"),
        }[provenance["output"]]
        return {
            "claim": self.claim,
            "verdict": verdict,
            "endpoints": [],
            "endpoints_asserted": False,
            "links": [],
            "demotion_reason": why,
            "unaccounted": [],
            "sources": [],
            "provenance": provenance,
        }

    def _test(self, data: _Data, inputs: _Node) -> dict[str, Any]:
        test, given = _LIBRARY[self.function](data), self.input.find(inputs)
        nothing = _NOTHING.get(self.function, []) if self.input.is_optional else []
        outcome: dict[str, Any]
        try:
            outcome = {"output": _all_hold([it for it in given if it.value not in nothing], test)}
        except Fault as fault:
            outcome = {"error": str(fault)}
        listed = _near_miss(data.pieces, given) if self.function.startswith("set.") else None
        if listed is not None:
            outcome.update(resembles=listed, output=None if "error" in outcome else False)
        return outcome

    def _total(self, data: _Data, inputs: _Node, before: str | None) -> dict[str, Any]:
        if len(data.pieces) != 1:
            raise data.names.fault(f"the function reads 1 of these, not {len(data.pieces)}")
        limit, amount = _read_amount(data.pieces[0]), sum(map(_read_amount, self.input.find(inputs)))
        for owner in self.per.find(inputs) if self.per else []:
            _read_member(owner)
        if before is None:
            raise inputs.fault("no ledger keeps this total")
        total = _units(before) + amount
        whole, fraction = divmod(total, 10**_PLACES)
        return {
            "output": total <= limit,
            "total": f"{whole}" + f".{fraction:0{_PLACES}}".rstrip("0").rstrip("."),
        }

    def _piece(self, name: _Node) -> _Node:
        piece = self.data[name.string()]
        if piece is None:
            raise name.fault(f"unknown data {_json(name.value)}")
        return piece


class _Input:
    """A place among the facts. A step is a key, an index, or None for every item."""

    def __init__(self, node: _Node, is_optional: bool) -> None:
        self.written, self.is_optional = node.text(), is_optional
        path = self.written if self.written.startswith("['") else f".{self.written}"
        found = list(_STEP.finditer(path))
        self.steps: list[str | int | None] = [self.written]
        if "".join(it[0] for it in found) == path:
            self.steps = [
                it[2] or it[1] if it[3] is None else None if it[3] == "*" else int(it[3]) for it in found
            ]
        elif is_optional:
            raise node.fault("expected a path, such as order.total, lines[0].sku or lines[*].price")

    def find(self, facts: _Node) -> list[_Node]:
        if len(self.steps) > 1 and facts.optional(self.written, lambda _: True):
            raise facts.fault(f"{_json(self.written)} is a key here, and a path in the policy")
        nodes = [facts]
        for step in self.steps:
            nodes = [found for node in nodes for found in self._take(node, step)]
        return nodes

    def digest(self, facts: _Node) -> str | None:
        try:
            values = [node.value for node in self.find(facts)]
        except Fault:
            return None
        if None in self.steps:
            return _digest(values)
        return _digest(values[0]) if values else None

    def _take(self, node: _Node, step: str | int | None) -> list[_Node]:
        if isinstance(step, str):
            members = {} if node.value is None else node.members()
            alike = [
                other for other in members if other != step and _bare_action(other) == _bare_action(step)
            ]
            if alike:
                raise node.fault(f"the key {_json(min(alike))} differs only in form from {_json(step)}")
            found, what = node.optional(step, lambda member: [member]) or [], f"key {_json(step)}"
        else:
            items = node.each(lambda item: item)
            found, what = items if step is None else items[step : step + 1], f"item {step or 0}"
        if not found and not self.is_optional:
            raise node.fault(f"missing {what}")
        return found


def _read_per(node: _Node) -> _Input:
    per = _Input(node, False)
    if None in per.steps:
        raise node.fault("this must name one value")
    return per


def _read_amount(node: _Node) -> int:
    if not 0 <= node.number() <= 1e18:
        raise node.fault("expected an amount from 0 to 1e18")
    return _units(repr(node.value))


def _units(decimal: str) -> int:
    """Sums are exact. What is past the last place rounds up."""
    return math.ceil(Fraction(decimal) * Fraction(10**_PLACES))


def _all_hold(inputs: Iterable[_Node], test: _Test) -> bool:
    """One that does not hold settles it, even if another cannot be read."""
    faults = []
    for given in inputs:
        try:
            if not test(given):
                return False
        except Fault as fault:
            faults.append(fault)
    if faults:
        raise faults[0]
    return True


class _Data(NamedTuple):
    """The pieces of data that a fact names, and the list that names them."""

    pieces: list[_Node]
    names: _Node

    def numbers(self, wanted: int) -> list[float]:
        """A range may be two pieces, or one that holds both ends."""
        is_range = wanted == 2 and len(self.pieces) == 1
        numbers = self.pieces[0].each(_Node.number) if is_range else [piece.number() for piece in self.pieces]
        if len(numbers) != wanted:
            raise self.names.fault(f"the function reads {wanted} of these, not {len(numbers)}")
        return numbers


def _between(low: float, high: float) -> _Test:
    return lambda given: low <= given.number() <= high


def _membership(data: _Data, wanted: bool) -> _Test:
    members = {member for piece in data.pieces for member in piece.each(_read_member)}
    return lambda given: (_read_member(given) in members) == wanted


def _near_miss(lists: Sequence[_Node], inputs: Sequence[_Node]) -> Any:
    """Neither set function holds for a value that differs from a listed one only in form."""

    def resembles(listed: Any, given: Any) -> bool:
        bare = [_bare(it) for it in (listed, given) if isinstance(it, str)]
        if len(bare) == 2:
            return bare[0] == bare[1]
        numbers = [float(it) for it in bare if _DIGITS.fullmatch(it)]
        return any(number in (listed, given) for number in numbers)

    members = [member for piece in lists for member in piece.value]
    readable = [
        it.value for it in inputs if type(it.value) in (str, int, float) and _MASK not in str(it.value)
    ]
    near = (it for given in readable if given not in members for it in members if resembles(it, given))
    return next(near, None)


def _read_member(node: _Node) -> str | float:
    if not isinstance(node.value, str):
        return node.number("a string or a number")
    if _MASK in node.value:
        raise node.fault("the value was masked")
    return node.value


def _points_inside(data: _Data, wanted: bool) -> _Test:
    polygons = [_read_polygon(piece) for piece in data.pieces]
    return lambda given: all(
        any(_covers(polygon, point) for polygon in polygons) == wanted for point in given.some(_read_point)
    )


def _path_avoids(data: _Data) -> _Test:
    polygons = [_read_polygon(piece) for piece in data.pieces]

    def holds(given: _Node) -> bool:
        # A leg that never meets a boundary lies wholly on the side where it starts.
        path = given.some(_read_point)
        legs: list[_Segment] = []
        for start, end in zip(path, path[1:]):
            turn = start.turn_to(end)
            if turn is None:
                raise given.fault("a leg spans 180 degrees of longitude; add a point between its ends")
            legs += [_Segment(start.turned(turns), end.turned(turns + turn)) for turns in _TURNS]
        edges = (edge for polygon in polygons for edge in polygon)
        is_inside = any(_covers(polygon, point) for polygon in polygons for point in path)
        return not is_inside and not any(edge.meets(leg) for edge in edges for leg in legs)

    return holds


_LIBRARY: dict[str, Callable[[_Data], _Test]] = {
    "email.domain_in": lambda data: _places(data, _read_host, _receives),
    "geo.all_points_inside": lambda data: _points_inside(data, True),
    "geo.no_point_inside": lambda data: _points_inside(data, False),
    "geo.path_avoids": _path_avoids,
    "num.at_least": lambda data: _between(data.numbers(1)[0], math.inf),
    "num.at_most": lambda data: _between(-math.inf, data.numbers(1)[0]),
    "num.between": lambda data: _between(*data.numbers(2)),
    "path.inside": lambda data: _places(data, _read_path, _is_inside),
    "set.member_of": lambda data: _membership(data, True),
    "set.not_member_of": lambda data: _membership(data, False),
    "url.host_in": lambda data: _places(data, _read_host, _serves),
}
# How a tool's caller says that there is none.
_NOTHING: dict[str, list[Any]] = {"email.domain_in": [[], ""], "path.inside": [[]], "url.host_in": [[]]}


# Where a path, a URL or an address leads, by its text alone. What is not plainly on a list is not on it.


def _places(data: _Data, read: Callable[[_Node], _T], is_on: Callable[[list[_T], _Node], bool]) -> _Test:
    listed = [read(item) for piece in data.pieces for item in piece.one_or_more()]

    def holds(given: _Node) -> bool:
        if given.value == []:
            raise given.fault("missing item 0")
        return _all_hold(given.one_or_more(), lambda place: is_on(listed, place))

    return holds


class _Path(NamedTuple):
    is_absolute: bool
    names: list[str]


def _read_path(node: _Node) -> _Path:
    path = node.string()
    if _MASK in path:
        raise node.fault("the value was masked")
    is_absolute = path.startswith("/")
    names: list[str] = []
    for name in path.split("/"):
        if name == ".." and names and names[-1] != "..":
            names.pop()
        elif name not in ("", ".") and not (name == ".." and is_absolute):
            names.append(name)
    is_home = not is_absolute and names and _bare(names[0]).startswith("~")
    if is_home or not _is_plain_path(path):
        raise node.fault("programs read this path in different ways")
    return _Path(is_absolute, names)


def _is_plain_path(path: str) -> bool:
    names = [_bare(name) for name in path.split("/") if name not in ("", ".", "..")]
    return not (
        not path
        or re.search(r"""^[~"']|:""", _bare(path.split("/")[0]))
        or re.search(r"\A\s|\s\Z|[\x00-\x1f\x7f]", path)
        or any(re.search(r"\A\.?\Z|\A\.\.|[/\\$]|%(2e|2f|5c|25)", name) for name in names)
    )


def _is_inside(folders: list[_Path], node: _Node) -> bool:
    is_absolute, names = _read_path(node)
    alike = [folder.names for folder in folders if folder.is_absolute == is_absolute]
    if not is_absolute and folders and not alike:
        raise node.fault("the path is relative, and no listed folder is")
    return any(names[: len(it)] == it and ".." not in names[len(it) :] for it in alike)


def _read_host(node: _Node) -> str:
    """A leading dot stands for every host under it."""
    is_wild = node.string().startswith("*.")
    host = _plain_host(node.string()[2:] if is_wild else node.string())
    if host is None:
        raise node.fault("expected a host in ASCII, such as example.com or *.example.com")
    return f".{host}" if is_wild else host


def _plain_host(host: str) -> str | None:
    plain = re.fullmatch(r"([\w-]+(?:\.[\w-]+)*)\.?", host, re.ASCII)
    return plain[1].lower() if plain else None


def _is_listed(hosts: list[str], given: str) -> bool:
    host = _plain_host(given)
    return host is not None and any(host == it or (it[0] == "." and host.endswith(it)) for it in hosts)


def _serves(hosts: list[str], node: _Node) -> bool:
    url = re.fullmatch(r"https?://([^/?#:]*)(:[0-9]*)?([/?#][^ ]*)?", node.string(), re.ASCII | re.IGNORECASE)
    return url is not None and not _BREAK.search(url[0]) and _is_listed(hosts, url[1])


def _receives(hosts: list[str], node: _Node) -> bool:
    text = node.string().replace("[masked:email]@", "someone@")
    if _MASK in text:
        raise node.fault("the value was masked")

    def is_listed(mailbox: str) -> bool:
        named = re.fullmatch(r"([^<]*)<(.*)>", mailbox)
        name, address = named.groups() if named else ("", mailbox)
        local, _, host = address.partition("@")
        is_plain = (
            local != "" and " " not in local and re.fullmatch(r"[\w.+'=\x80-\U0010ffff-]*", _bare(local))
        )
        return bool(is_plain) and not re.search(r"[@<>:=\\]", _bare(name)) and _is_listed(hosts, host)

    mailboxes, is_quoted = [""], False
    for piece in re.split('([",;])', text.rstrip(",; ")):
        is_quoted ^= piece == '"'
        if piece in (",", ";") and not is_quoted:
            mailboxes.append("")
        else:
            mailboxes[-1] += piece
    return not is_quoted and not _BREAK.search(text) and all(is_listed(it.strip(" ")) for it in mailboxes)


# Geometry in exact fractions, on a map whose east edge joins its west.


class _Point(NamedTuple):
    lat: Fraction
    lon: Fraction

    def turned(self, turns: int) -> _Point:
        return _Point(self.lat, Fraction(float(self.lon) + 360.0 * turns))

    def turn_to(self, other: _Point) -> int | None:
        """The turn that brings the other nearest, unless it is as far one way round as the other."""
        east = float(other.lon) - float(self.lon)
        return None if abs(east) == 180 else (east < -180) - (east > 180)


class _Segment(NamedTuple):
    start: _Point
    end: _Point

    def side(self, point: _Point) -> Fraction:
        """Positive when the point is to the left, looking along the segment; zero when it is in line."""
        a, b = self
        return (b.lon - a.lon) * (point.lat - a.lat) - (b.lat - a.lat) * (point.lon - a.lon)

    def holds(self, point: _Point) -> bool:
        # Along one line, the order of tuples is the order of places.
        return min(self) <= point <= max(self) and self.side(point) == 0

    def meets(self, other: _Segment) -> bool:
        def straddles(line: _Segment, ends: _Segment) -> bool:
            return line.side(ends.start) * line.side(ends.end) < 0

        crosses = straddles(self, other) and straddles(other, self)
        return crosses or any(map(self.holds, other)) or any(map(other.holds, self))


def _covers(polygon: Sequence[_Segment], point: _Point) -> bool:
    is_at_pole = abs(point.lat) == 90 and any(edge.start.lat == point.lat for edge in polygon)
    return is_at_pole or any(_covers_on_plane(polygon, point.turned(turns)) for turns in _TURNS)


def _covers_on_plane(polygon: Sequence[_Segment], point: _Point) -> bool:
    """By the even-odd rule, along a ray to the east. The boundary counts as inside."""
    northward = (_Segment(*sorted(edge)) for edge in polygon)
    crossings = sum(edge.start.lat <= point.lat < edge.end.lat and edge.side(point) > 0 for edge in northward)
    return crossings % 2 == 1 or any(edge.holds(point) for edge in polygon)


def _read_polygon(node: _Node) -> list[_Segment]:
    corners = node.each(_read_point)
    if len(corners) < 3:
        raise node.fault("a polygon has at least three points")
    corners = _unrolled(corners, node)
    return list(map(_Segment, corners, corners[1:] + corners[:1]))


def _unrolled(corners: list[_Point], node: _Node) -> list[_Point]:
    """The corners, each carried to the side of the one before."""
    turns, unrolled = 0, []
    for corner, after in zip(corners, corners[1:] + corners[:1]):
        unrolled.append(corner.turned(turns))
        turn = corner.turn_to(after)
        if turn is None or abs(float(after.lon) - float(corner.lon)) == 360:
            raise node.fault("an edge spans 180 or 360 degrees of longitude; add corners along it")
        turns += turn
    longitudes = [float(corner.lon) for corner in unrolled] or [0.0]
    if turns or max(longitudes) - min(longitudes) > 360:
        raise node.fault(
            "the polygon goes right round the world, so either side could be its inside; split it in two"
        )
    return unrolled


def _refuse_if_ambiguous(node: _Node) -> None:
    """Other bad data only makes its fact UNCERTAIN."""
    try:
        corners = node.each(_read_point)
    except Fault:
        return
    _unrolled(corners, node)


def _read_point(node: _Node) -> _Point:
    numbers = node.each(_Node.number)
    if len(numbers) != 2:
        raise node.fault("a point is [latitude, longitude]")
    if not all(number == 0 or 1e-100 <= abs(number) <= limit for number, limit in zip(numbers, (90, 180))):
        raise node.fault("a coordinate is out of range")
    return _Point(*map(Fraction, numbers))


# Reading a document, with faults that say where.


class _Node:
    def __init__(self, value: Any, path: str) -> None:
        self.value, self.path = value, path

    def fault(self, cause: str) -> Fault:
        return Fault(self.path, cause)

    def expected(self, wanted: str) -> Fault:
        kinds = {type(None): "null", bool: "a boolean", str: "a string", list: "an array", dict: "an object"}
        return self.fault(f"expected {wanted}, found {kinds.get(type(self.value), 'a number')}")

    def settled(self, depth: int = 0) -> Any:
        """The value as a record holds it, with every whole number an integer."""
        value = self.value
        if isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
            raise self.fault("the string holds half of a surrogate pair")
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, (int, float)):
            if not _is_recordable(value):
                raise self.fault("the chain cannot hold this number exactly; write it as a string")
            return int(value) if value == int(value) else value
        if depth == _MAX_DEPTH:
            raise self.fault(f"the JSON nests more than {_MAX_DEPTH} deep")
        if isinstance(value, (list, tuple)):
            return self.each(lambda item: item.settled(depth + 1))
        if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
            return {name: member.settled(depth + 1) for name, member in self.members().items()}
        raise self.fault(f"this {type(value).__name__} is not JSON")

    def members(self) -> dict[str, _Node]:
        if not isinstance(self.value, Mapping):
            raise self.expected("an object")
        return {name: self._member(name) for name in self.value}

    def _member(self, name: str) -> _Node:
        return _Node(self.value[name], f"{self.path}.{name}" if self.path else name)

    def only_keys(self, known: str) -> None:
        for name, member in self.members().items():
            _Node(name, member.path).choice(known.split())

    def optional(self, name: str, read: Callable[[_Node], _T]) -> _T | None:
        """A null member is an absent one."""
        is_there = isinstance(self.value, Mapping) and self.value.get(name) is not None
        return read(self._member(name)) if is_there else None

    def required(self, name: str) -> _Node:
        member = self.members().get(name)
        if member is None or member.value is None:
            raise self.fault(f"missing key {_json(name)}")
        return member

    def each(self, read: Callable[[_Node], _T]) -> list[_T]:
        if not isinstance(self.value, (list, tuple)):
            raise self.expected("an array")
        return [read(_Node(item, f"{self.path}[{index}]")) for index, item in enumerate(self.value)]

    def one_or_more(self) -> list[_Node]:
        return self.each(lambda item: item) if isinstance(self.value, list) else [self]

    def some(self, read: Callable[[_Node], _T]) -> list[_T]:
        items = self.each(read)
        if not items:
            raise self.fault("this list must not be empty")
        return items

    def identified(self, name: str, read: Callable[[_Node], _T]) -> list[_T]:
        """Reads the optional list `name`, whose items must each have an id that no other has."""
        seen = set()

        def read_once(item: _Node) -> _T:
            result, identifier = read(item), item.required("id")
            if identifier.text() in seen:
                raise identifier.fault(f"{_json(identifier.value)} is used twice")
            seen.add(identifier.text())
            return result

        return self.optional(name, lambda items: items.each(read_once)) or []

    def number(self, wanted: str = "a finite number") -> float:
        if type(self.value) is bool or not isinstance(self.value, (int, float)):
            raise self.expected(wanted)
        return float(self.value)

    def count(self) -> int:
        if type(self.value) is not int or not 0 <= self.value <= _MAX_SAFE_INTEGER:
            raise self.expected("a whole number of 0 or more")
        return self.value

    def up_to(self, most: int) -> int:
        if type(self.value) is not int or not 1 <= self.value <= most:
            raise self.expected(f"a whole number from 1 to {most}")
        return self.value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.expected("true or false")
        return self.value

    def duration(self) -> int:
        parts = re.fullmatch("0*([0-9]{1,9})(s|min|h|d)", self.value) if isinstance(self.value, str) else None
        seconds = int(parts[1]) * _SECONDS[parts[2]] if parts else 0
        if not 1 <= seconds <= 366 * _SECONDS["d"]:
            raise self.fault(
                'expected a length of time up to 366 days, such as "45s", "15min", "24h" or "30d"'
            )
        return seconds

    def string(self) -> str:
        if not isinstance(self.value, str):
            raise self.expected("a string")
        return self.value

    def text(self) -> str:
        if not _WORD.search(self.string()):
            raise self.fault("this must not be empty")
        return self.string()

    def name(self) -> str:
        return _folded(self.text())

    def choice(self, choices: Iterable[str]) -> str:
        if self.string() not in choices:
            raise self.fault(f"{_json(self.string()[:80])} is not one of: {', '.join(choices)}")
        return self.string()

    def _choice_in_any_case(self, choices: Sequence[str]) -> str:
        folded = self.string().lower() if self.string().isascii() else None
        return next((choice for choice in choices if choice.lower() == folded), None) or self.choice(choices)

    def disposition(self) -> str:
        return self._choice_in_any_case(_SEVERITY)

    def raising(self) -> str:
        """What a rule does, which is never to allow."""
        return self._choice_in_any_case(_SEVERITY[1:])

    def verdict(self) -> str:
        verdict = self._choice_in_any_case([*_DISPOSITIONS, *_VERDICT_ALIASES])
        return _VERDICT_ALIASES.get(verdict, verdict)


def _is_recordable(number: float) -> bool:
    """From 1e21 on the chain writes an exponent, so no reader takes the number for an exact integer."""
    size = abs(number)
    return size <= _MAX_SAFE_INTEGER or (1e21 <= size <= sys.float_info.max and float(size) == size)


def _folded(text: str) -> str:
    """Lower case with single spaces, so that neither can be used to slip past a rule."""
    return " ".join(_WORD.findall(text)).lower()


def _spaced(text: str) -> str:
    shown = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    folded = unicodedata.normalize("NFKC", "".join(letter.lower() for letter in shown.upper()))
    return " ".join(_WORD.findall(folded.replace("i\u0307", "i")))


def _bare(text: str) -> str:
    """What is left once case, spacing, invisible characters and Unicode form are taken away."""
    return _spaced(text).replace(" ", "")


def _bare_action(name: str) -> str:
    return re.sub("[_-]", "", _bare(name))


def _contains(text: str, phrase: str) -> bool:
    """In any form. With other spacing, the phrase must begin and end with a word."""
    plain, wanted = (_spaced(re.sub("[*_`]", "", it)) for it in (text, phrase))
    spelled = "(?<![a-z0-9])" + " ?".join(map(re.escape, wanted.replace(" ", ""))) + "(?![a-z0-9])"
    return phrase in text or (bool(wanted) and (wanted in plain or bool(re.search(spelled, plain))))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _digest(value: Any) -> str:
    return hashlib.sha256(_json(value).encode()).hexdigest()
