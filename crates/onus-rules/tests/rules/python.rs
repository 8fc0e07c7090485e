//! `domain_policy.py` gives the same JSON as this crate, on seeded random policies, findings and inputs.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use onus_claims::{Checked, DemotionReason, Finding, Skipped};
use onus_rules::{Names, Policy, Proposal, SEMANTICS_VERSION, Totals};
use serde::Deserialize;
use serde_json::{Value, json};

const CASES: usize = 6000;
const PYTHON: &str = r#"
import json, sys
from domain_policy import *

for line in sys.stdin.buffer:
    policy, claims, action, actor, facts, names, skipped, totals = json.loads(line)
    try:
        decision = decide(policy, claims, action, actor, facts, names, skipped, totals)
        assert decision["computed_facts"] == recompute_computed_facts(policy, action, facts, totals)
        call = decide_call(policy, action, actor, facts, totals, None if claims else "cut short")
        print(json.dumps({"version": SEMANTICS_VERSION, "hash": policy_hash(policy), "decided": decision, "call": call}))
    except Fault as fault:
        print(json.dumps({"refused": fault.path}))
"#;

const VERDICTS: &[&str] = &["VERIFIED", "CONTESTED", "UNCERTAIN", "HALLUCINATED"];
const ENTITIES: &[&str] = &["ferry", "oban", "isle of mull", "οδος"];
const NAMES: &[&str] = &["Ferry", "OBAN", " Isle\u{a0}of\tMull", "ΟΔΟΣ", "boat", "oban\u{1c}", "İ"];
const ACTIONS: &[&str] = &["sail", "sail", "moor", "s\"a\\i\u{301}l\u{7f}\u{1}\u{200b}"];
const ACTORS: &[&str] = &["master", "Master", "[masked:email]", "o'\u{ad}\n"];
const INPUTS: &[&str] = &["x", "ship's \u{200b}\"y\""];
const PATHS: &[&str] = &[
    "o.x", "o.x", "l[*].x", "l[*].x", "l[1].x", "l[*]", "['o.x']", "o['x']", "o.y", "o..x", "l[+1]", "x[*]",
];
const DURATIONS: &[&str] = &["45s", "15min", "024h", "366d"];
/// Texts are made of a plain one with one of these put in somewhere.
const ODD: &[&str] = &[
    "..",
    "/../",
    "/",
    ".",
    "~",
    " ",
    "\u{a0}",
    "\u{200b}",
    "\u{85}",
    "\u{1c}",
    "\n",
    "\\",
    "$",
    "%2E",
    ":",
    ":80",
    "@",
    "#",
    "?",
    ",",
    ";",
    "\"",
    "'",
    "<",
    ">",
    "=",
    "(",
    "．．",
    "／",
    "＠",
    "é",
    "K",
    "ſ",
    "[masked:email]",
    "[masked:secret]",
];

#[test]
#[ignore = "needs Python"]
fn python_decides_as_rust_does() {
    let mut dice = Dice(2027);
    let cases: Vec<_> = (0..CASES).map(|_| dice.case().to_string()).collect();
    let answers = ask_python(&cases);
    assert_eq!(answers.lines().count(), CASES);
    for (case, answer) in cases.iter().zip(answers.lines()) {
        let (python, rust) = (serde_json::from_str::<Value>(answer).unwrap(), decide(case));
        assert!(python == rust, "case:   {case}\nPython: {python}\nRust:   {rust}");
    }
    assert_varied(&answers);
}

/// Agreement would mean little if the cases were all refused, or no rule ever matched.
fn assert_varied(answers: &str) {
    let rules = ["closed_world", "demotion_reasons", "verdicts", "entities", "forbidden_pair"];
    let rules =
        rules.iter().chain(&["require_asserted", "text_contains"]).map(|kind| format!("{kind}\", \"action"));
    let others = [
        "refused",
        "\"result\"",
        "\"review\"",
        "\"refusal\"",
        "too few",
        "unknown data",
        "never allowed",
        "always needs",
        "missing item",
        "is a key here",
        "differs only in form from \\\"x",
        "no ledger",
        "different ways",
    ];
    for wanted in rules.chain(others.map(String::from)) {
        assert!(answers.matches(&wanted).count() >= 10, "{wanted}");
    }
    for function in FUNCTIONS {
        for output in ["true", "false", "null"] {
            let gives = |rest: &&str| rest.split_once("\"output\": ").unwrap().1.starts_with(output);
            let count = answers.split(&format!("\"function\": \"{function}\"")).skip(1).filter(gives).count();
            assert!(count >= 10, "{function} gave {output} {count} times");
        }
    }
}

fn decide(case: &str) -> Value {
    type Case =
        (Value, Vec<Finding>, String, Option<String>, Option<Value>, Names, Option<Vec<Skipped>>, Totals);
    let (document, claims, action, actor, facts, names, skipped, totals) =
        Case::deserialize(onus_json::parse(case).unwrap()).unwrap();
    let proposal = Proposal {
        totals: Some(&totals),
        action: &action,
        actor: actor.as_deref(),
        facts_input: facts.as_ref(),
    };
    let is_cut_short = claims.is_empty();
    let call = |policy: &Policy| {
        let mut decision = policy.decide_call(&proposal);
        if is_cut_short {
            decision.deny("cut short");
        }
        decision
    };
    match Policy::read(&document) {
        Ok(policy) => json!({
            "version": SEMANTICS_VERSION,
            "hash": policy.hash(),
            "decided": policy.decide(Checked { claims, skipped }, &names, &proposal),
            "call": call(&policy),
        }),
        Err(fault) => json!({"refused": fault.path.to_string()}),
    }
}

fn ask_python(cases: &[String]) -> String {
    let mut python = Command::new("python3")
        .args(["-B", "-c", PYTHON])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../clients/python/src/onus"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, input) = (python.stdin.take().unwrap(), cases.join("\n"));
    thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// Read from serde's complaint, so that a reason added to the engine is tried on Python too.
fn demotion_reasons() -> Vec<String> {
    let complaint = DemotionReason::deserialize(json!("?")).unwrap_err().to_string();
    complaint.split('`').skip(3).step_by(2).map(String::from).collect()
}

const FUNCTIONS: &[&str] = &[
    "email.domain_in",
    "geo.all_points_inside",
    "geo.no_point_inside",
    "geo.path_avoids",
    "num.at_least",
    "num.at_most",
    "num.between",
    "path.inside",
    "set.member_of",
    "set.not_member_of",
    "total.at_most",
    "url.host_in",
];

/// Draws from small pools, so that names, numbers and points often coincide.
struct Dice(u64);

impl Dice {
    fn case(&mut self) -> Value {
        let function = self.pick(FUNCTIONS);
        let mut policy = self.policy(function);
        let mut facts: Value = INPUTS.iter().map(|&name| (name, self.input(function))).collect();
        facts["o"] = json!({"x": self.input(function)});
        facts["l"] = self.list(0, 3, |dice| json!({"x": dice.input(function)}));
        facts["who"] = self.member();
        if self.below(8) == 0 {
            facts[self.pick(&["X", "_x", "o.x"])] = self.input(function);
        }
        let totals: Value = (0..self.below(8))
            .map(|n| (format!("fact {n}"), self.pick(&["0", "0.1", "0.9", "10.000000001"])))
            .collect();
        match self.below(8) {
            0 | 1 => self.damage(&mut policy),
            2 => self.damage(&mut policy["data"]),
            3 => self.damage(&mut facts),
            _ => {}
        }
        let aliases = json!({"entities": {"boat": "ferry"}, "relations": {"stops at": "serve"}});
        let names = self.pick(&[aliases, json!({})]);
        let part = |dice: &mut Self| json!({"text": dice.pick(NAMES), "kind": "courtesy", "span": {"start": 0, "end": 1}});
        let skipped = (self.below(3) > 0).then(|| self.list(0, 1, part));
        json!([
            policy,
            self.list(0, 2, Self::finding),
            self.pick(ACTIONS),
            self.maybe(ACTORS),
            facts,
            names,
            skipped,
            totals
        ])
    }

    fn policy(&mut self, function: &str) -> Value {
        let dispositions = ["allow", "ALLOW", "Review", "deny"];
        let verdicts = ["grounded", "VERIFIED", "Conflicted", "uncertain", "HALLUCINATED"];
        let table: Value =
            (0..self.below(3)).map(|_| (self.pick(&verdicts), self.pick(&dispositions))).collect();
        let rules: Vec<_> = (0..self.below(4)).map(|n| self.rule(n, &verdicts)).collect();
        let actions: Vec<_> = (0..self.below(4)).map(|n| self.action_rule(n)).collect();
        let facts: Vec<_> = (0..self.below(3)).map(|n| self.computed_fact(n, function)).collect();
        json!({
            "format": "earl-domain-policy/1",
            "name": self.maybe(NAMES),
            "dispositions": table,
            "min_support": self.maybe(&[300, 700]),
            "rules": rules,
            "authority": {"default": self.maybe(&dispositions), "actions": actions},
            "data": {"A": self.data(function), "B": self.data(function), "RANGE": [self.number(), self.number()]},
            "computed_facts": facts,
            "reviews": self.terms().map(|mut terms| {
                terms["answers"] = json!(self.maybe(&[true, false]));
                terms
            }),
        })
    }

    fn terms(&mut self) -> Option<Value> {
        (self.below(4) == 0).then(|| {
            json!({
                "approvals": self.maybe(&[1, 1, 2]),
                "expires_after": self.maybe(DURATIONS),
                "reviewers": (self.below(2) == 0).then(|| self.some(1, ACTORS)),
            })
        })
    }

    fn rule(&mut self, n: usize, verdicts: &[&str]) -> Value {
        let mut rule = match self.below(8) {
            0 | 1 => json!({
                "type": "closed_world",
                "entity": self.pick(NAMES),
                "permitted": self.some(0, NAMES),
                "relation": self.maybe(&["Serve", "stops  at", "own"]),
            }),
            2 => json!({"type": "demotion_reasons", "reasons": self.some(1, &demotion_reasons())}),
            3 => json!({"type": "verdicts", "verdicts": self.some(1, verdicts)}),
            4 => json!({"type": "entities", "entities": self.some(1, NAMES)}),
            5 => json!({"type": "forbidden_pair", "pair": [self.pick(NAMES), self.pick(NAMES)]}),
            6 => json!({"type": "require_asserted"}),
            _ => json!({"type": "text_contains", "phrases": self.some(1, NAMES)}),
        };
        rule["id"] = json!(format!("rule {}", n + self.below(30) / 29));
        rule["action"] = json!(self.pick(&["review", "DENY"]));
        rule["reason"] = json!(self.maybe(&["", "because"]));
        rule
    }

    fn action_rule(&mut self, n: usize) -> Value {
        json!({
            "id": format!("action {n}"),
            "action": ACTIONS[(n + 1 + self.below(30) / 29) % ACTIONS.len()],
            "actors": (self.below(2) == 0).then(|| self.some(0, ACTORS)),
            "min_allowed_claims": self.maybe(&[0.0, 1.0, 2.0]),
            "otherwise": self.maybe(&["review", "Deny"]),
            "always": (self.below(3) == 0).then(|| self.pick(&["Review", "deny"])),
            "review": self.terms(),
            "reason": self.maybe(&["", "because"]),
        })
    }

    fn computed_fact(&mut self, n: usize, function: &str) -> Value {
        let data = match self.below(12) {
            0 => json!(["A", "a\u{200b}"]),
            1 | 2 => json!(["RANGE"]),
            3..7 => json!(["B", "A"]),
            _ => json!(["A"]),
        };
        let inputs = self.pick(&[INPUTS, PATHS]);
        let mut fact = json!({
            "id": format!("fact {n}"),
            "optional": self.maybe(&[true, false]),
            "otherwise": self.maybe(&["review", "DENY"]),
            "function": function,
            "input": self.pick(inputs),
            "data": data,
            "claim": self.maybe(&["", "the ferry is near Oban"]),
            "actions": (self.below(3) == 0).then(|| self.some(1, ACTIONS)),
        });
        if function == "total.at_most" {
            fact["window"] = json!(self.pick(DURATIONS));
            fact["per"] = json!(self.maybe(&["who", "who", "who", "o.x", "o", "l[*].x"]));
            fact["per_actor"] = json!(self.maybe(&[true, false]));
        }
        fact
    }

    fn finding(&mut self) -> Value {
        let link = |dice: &mut Self| json!({"relation": dice.pick(&["serve", "own"]), "endpoints": dice.some(1, ENTITIES)});
        let verdict = self.maybe(VERDICTS).unwrap_or("VERIFIED");
        let finding = json!({
            "claim": self.some(1, NAMES).join(" "),
            "verdict": verdict,
            "endpoints": self.some(0, ENTITIES),
            "endpoints_asserted": self.below(2) == 0,
            "links": (self.below(3) > 0).then(|| self.list(0, 2, link)),
            "demotion_reason": self.maybe(&demotion_reasons()),
            "unaccounted": self.some(0, NAMES),
            "sources": [{"file": "corpus/a.md", "line": 1, "sentence": "A."}],
            "score": self.maybe(&[0.987_654_321]),
            "support": self.maybe(&[0, 400, 600, 1000]),
        });
        json!(Finding::deserialize(finding).unwrap())
    }

    fn data(&mut self, function: &str) -> Value {
        match function.split_once('.').unwrap().0 {
            "geo" => self.list(3, 6, Self::point),
            "num" | "total" => json!(self.number()),
            "path" => self.texts(&["/srv/data", "/srv/data/", "/srv", ".", "docs", ".."], 12),
            "url" | "email" => self.texts(&["example.com", "*.Example.com", "example.com."], 12),
            _ => self.list(0, 5, Self::member),
        }
    }

    fn input(&mut self, function: &str) -> Value {
        match function.split_once('.').unwrap().0 {
            "geo" => self.list(1, 3, Self::point),
            "num" | "total" => json!(self.number()),
            "path" => {
                self.texts(&["/srv/data/a", "/srv/data2", "/../srv/x/../data", "docs/a", "../../a", ""], 2)
            }
            "url" => {
                self.texts(&["https://example.com", "HTTP://a.example.com:8/b?c", "https://aexample.com/"], 2)
            }
            "email" => self.texts(
                &[
                    "a@example.com",
                    "\"B, c\" <[masked:email]@EXAMPLE.com>; d@example.com",
                    "a@b.example.com,",
                    "",
                ],
                2,
            ),
            _ => self.member(),
        }
    }

    /// One text or a list, where one in `odds` is odd.
    fn texts(&mut self, plain: &[&str], odds: usize) -> Value {
        let text = |dice: &mut Self| {
            let mut text = dice.pick(plain).to_owned();
            if dice.below(odds) == 0 {
                let anywhere = dice.below(text.len() + 1);
                text.insert_str(dice.pick(&[0, anywhere, anywhere, text.len()]), dice.pick(ODD));
            }
            json!(text)
        };
        if self.below(3) == 0 { self.list(0, 3, text) } else { text(self) }
    }

    /// On a grid of tenths, where points that look collinear are so only sometimes.
    fn point(&mut self) -> Value {
        json!([(); 2].map(|()| match self.below(200) {
            0 => self.pick(&[90.0, -180.0, 170.0, -170.0, 180.5, 1e-100, 1e-101]),
            _ => self.below(5) as f64 / 10.0,
        }))
    }

    fn number(&mut self) -> f64 {
        match self.below(4) {
            0 => self.below(1 << 30) as f64 / self.pick(&[3.0, -7e12, 1e300]),
            _ => self.pick(&[
                0.0,
                -0.0,
                1.0,
                0.1,
                1e-5,
                0.0001,
                5e-324,
                2.980_232_238_769_531_2e-8,
                -3.457_069_396_972_656_2e-6,
                9_007_199_254_740_991.0,
                1e21,
                -1.5e300,
            ]),
        }
    }

    fn member(&mut self) -> Value {
        if self.below(2) == 0 { json!(self.number()) } else { json!(self.pick(&["1", "oban", "Oban"])) }
    }

    /// Replaces, removes or adds one value, anywhere in `value`.
    fn damage(&mut self, value: &mut Value) {
        let junk = json!([null, true, -1, 0.5, "", " \u{85}", "allow", "[masked:iban]", [], [1], {}]);
        let junk = self.pick(junk.as_array().unwrap());
        match (value, self.below(8)) {
            (Value::Object(members), 0) => _ = members.insert("extra".into(), junk),
            (Value::Array(items), 0) => _ = items.pop(),
            (Value::Object(members), 2..) if !members.is_empty() => {
                let at = self.below(members.len());
                self.damage(members.values_mut().nth(at).unwrap());
            }
            (Value::Array(items), 2..) if !items.is_empty() => {
                let at = self.below(items.len());
                self.damage(&mut items[at]);
            }
            (value, _) => *value = junk,
        }
    }

    fn list(&mut self, least: usize, most: usize, item: impl Fn(&mut Self) -> Value) -> Value {
        (0..least + self.below(most - least + 1)).map(|_| item(self)).collect()
    }

    fn some<T: Clone>(&mut self, least: usize, pool: &[T]) -> Vec<T> {
        (0..least + self.below(4 - least)).map(|_| self.pick(pool)).collect()
    }

    fn maybe<T: Clone>(&mut self, pool: &[T]) -> Option<T> {
        (self.below(3) > 0).then(|| self.pick(pool))
    }

    fn pick<T: Clone>(&mut self, pool: &[T]) -> T {
        pool[self.below(pool.len())].clone()
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}
