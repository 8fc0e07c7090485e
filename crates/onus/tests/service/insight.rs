//! What the console reads: counts, whole rankings, and trials of drafts.

use serde_json::{Value, json};

use crate::{
    service::running::Running,
    support::{DECIDE, release},
};

const TRIAL: &str = "/api/domains/payments/policy/trial";

#[test]
fn the_overview_counts_each_decision_once() {
    let running = Running::new();
    let totals = |span: &str| {
        let overview =
            std::iter::repeat_with(|| running.admin.get(&format!("/api/overview?span={span}")).json(200))
                .find(|overview| overview["uncounted"] == 0)
                .unwrap();
        let intervals = overview["intervals"].as_array().unwrap();
        ["allow", "review", "deny", "routed"]
            .map(|it| intervals.iter().map(|each| each[it].as_u64().unwrap()).sum::<u64>())
    };
    for text in ["Treasury funds HHS.", "Treasury funds HHS.", "Treasury funds Quillon."] {
        running.admin.post(DECIDE, &release(text)).json(200);
    }
    assert_eq!(totals("hour"), [2, 0, 1, 0]);

    running.admin.post(DECIDE, &release("HHS funds Treasury.")).json(200);
    running.admin.post("/api/route", &json!({})).json(200);
    assert_eq!(["month", "hour"].map(totals), [[2, 1, 1, 1]; 2]);
    running.admin.get("/api/overview?span=year").json(400);
}

#[test]
fn a_recorded_ranking_is_recollected_whole_and_only_by_those_who_may_read_it() {
    let running = Running::new();
    let (owner, other) = (running.client("caller"), running.client("caller"));
    let term =
        json!(["policy", ["is", "in_eu"], ["zero"], ["sample", 1], ["id"], ["always", {"action": "abort"}]]);
    for request in
        [json!({"profile": "european", "requirements": {"needs": ["tools"]}}), json!({"policy_ir": term})]
    {
        let decided = owner.post("/api/route", &request).json(200);
        let path = format!("/api/records/{}/ranking", decided["record"]["seq"]);
        let again = owner.get(&path).json(200);

        assert_eq!((&again["ranked"], &again["rejected"]), (&decided["ranked"], &decided["rejected"]));
        assert_eq!((&again["reproduced"], &again["outcome"]), (&json!(true), &Value::Null));
        other.get(&path).json(404);
    }
    running.admin.get("/api/records/0/ranking").json(404);
}

#[test]
fn a_ranking_that_does_not_follow_from_its_inputs_is_not_reproduced() {
    let running = Running::new();
    let seq =
        running.admin.post("/api/route", &json!({"profile": "best"})).json(200)["record"]["seq"].clone();
    let forgery = "DROP TRIGGER only_purges; \
        UPDATE records SET payload = replace(payload, 'summit/', 'house/') WHERE type = 'verdict'; COMMIT";
    running.lock_ledger().execute_batch(forgery).unwrap();

    assert_eq!(running.admin.get(&format!("/api/records/{seq}/ranking")).json(200)["reproduced"], false);
}

#[test]
fn a_trial_of_the_policy_in_force_gives_the_recorded_result_and_records_nothing() {
    let running = Running::new();
    let request = release("Treasury funds HHS. Larkspur supports the Discover network.");
    let seq = running.admin.post(DECIDE, &request).json(200)["record"]["seq"].clone();
    let verdict = running.admin.get(&format!("/api/records/{seq}")).json(200)["payload"].clone();
    let input = format!("/api/inputs/{}", verdict["read"]["policy"].as_str().unwrap());
    let mut policy = running.admin.get(&input).json(200)["payload"]["content"].clone();
    let records = running.sandbox.records().len();
    let tried = |policy: &Value| {
        running.admin.post(TRIAL, &json!({"policy": policy.to_string(), "request": request})).json(200)
    };

    assert_eq!(tried(&policy)["result"], verdict["result"]);
    policy["rules"] = json!([]);
    assert_eq!([&verdict["result"]["decision"], &tried(&policy)["result"]["decision"]], ["DENY", "REVIEW"]);
    let ranked = running.admin.post("/api/routing/trial", &json!({"profile": "best"})).json(200);
    assert_eq!(ranked["result"]["ranked"][0]["provider"], "summit");
    assert_eq!(running.sandbox.records().len(), records);
}

#[test]
fn a_draft_is_told_the_line_of_its_fault() {
    let running = Running::new();
    let head = "\u{feff}{\"format\": \"earl-domain-policy/1\",\r\n\"name\": \"draft\",\r\n";
    let check = |rest: &str| running.admin.post(TRIAL, &json!({"policy": format!("{head}{rest}")})).json(200);

    for rest in ["\"rulez\": []}", "\"name\": \"twice\"}", "]"] {
        assert_eq!(check(rest)["fault"]["line"], 3, "{rest}");
    }
    let lax = check("\"authority\": {\"default\": \"allow\"}}");
    assert_eq!((&lax["fault"], &lax["warnings"][0]["line"]), (&Value::Null, &json!(3)));

    let term = "[\"policy\", [\"top\"],\n[\"field\", \"prise_out\"], [\"argmax\"], [\"id\"], [\"always\", {\"action\": \"abort\"}]]";
    let fault = &running.admin.post("/api/routing/trial", &json!({"policy_ir": term})).json(200)["fault"];
    assert_eq!(fault["line"], 2);
    assert!(fault["cause"].as_str().unwrap().contains("price_out"), "{fault}");
}
