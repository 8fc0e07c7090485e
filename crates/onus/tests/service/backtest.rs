use serde_json::json;

use crate::{
    service::running::Running,
    support::{DECIDE, release},
};

#[test]
fn an_auditor_backtests_a_policy_on_a_domain_and_not_on_its_deployments() {
    let running = Running::new();
    let (admin, auditor) = (&running.admin, running.client("auditor"));
    let package = admin.post("/api/domains/payments/freeze", &json!({})).json(201);
    admin
        .post("/api/deployments", &json!({"name": "live", "frozen_domain_package_id": package["id"]}))
        .json(201);
    for path in [DECIDE, "/api/deployments/live/decide"] {
        admin.post(path, &release("Treasury funds HHS.")).json(200);
    }
    admin
        .post("/api/evaluate", &json!({"text": "Treasury funds HHS.", "sources": ["Treasury funds HHS."]}))
        .json(200);

    let in_force = auditor.post("/api/backtest", &json!({"domain": "1"})).json(200);
    assert_eq!(
        json!([in_force["decisions"], in_force["changed"], in_force["passed_over"]]),
        json!([1, 0, 2])
    );
    let rule = json!({"id": "watch", "type": "entities", "entities": ["Health and Human Services"], "action": "deny"});
    let policy = json!({"format": "earl-domain-policy/1", "rules": [rule]});
    let report = auditor.post("/api/backtest", &json!({"domain": "payments", "policy": policy})).json(200);
    assert_eq!(report["changes"][0]["rules"], json!([{"rule": "rule watch", "decisions": 1}]));
}

#[test]
fn a_term_or_a_profile_is_backtested_and_a_muddled_request_is_refused() {
    let running = Running::new();
    running.admin.post("/api/route", &json!({})).json(200);
    let term = json!(["policy", ["bot"], ["zero"], ["argmax"], ["id"], ["always", {"action": "abort"}]]);
    for (body, to) in [
        (json!({"term": term, "since": "2001-01-01"}), "no route"),
        (json!({"profile": "best", "replacing": "default"}), "summit/flagship"),
    ] {
        assert_eq!(running.admin.post("/api/backtest", &body).json(200)["changes"][0]["to"], to);
    }
    for (body, status) in [
        (json!({}), 422),
        (json!({"term": term, "profile": "best"}), 422),
        (json!({"term": ["top"]}), 422),
        (json!({"domain": "payments", "policy": {}}), 422),
        (json!({"profile": "best", "since": "lately"}), 400),
        (json!({"profile": "bset"}), 404),
        (json!({"domain": "paymants"}), 404),
    ] {
        assert_eq!(running.admin.post("/api/backtest", &body).status, status, "{body}");
    }
}
