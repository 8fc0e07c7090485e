use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    service::running::Running,
    support::{DECIDE, Sandbox, release},
};

const ANYONE: &str = "nobody admin caller auditor reviewer";
const ANY_TOKEN: &str = "admin caller auditor reviewer";
const USERS: &str = "admin caller auditor";
const DECIDERS: &str = "admin caller";
const READERS: &str = "admin auditor";
const STAFF: &str = "admin auditor reviewer";
const REVIEWERS: &str = "admin reviewer";
const ADMINS: &str = "admin";

/// Every route, and who gets past its guard.
const ROUTES: &[(&str, &str)] = &[
    ("GET /health", ANYONE),
    ("GET /ready", ANYONE),
    ("GET /metrics", READERS),
    ("GET /api/openapi.json", ANYONE),
    ("GET /api/evidence/public-key", ANYONE),
    ("GET /api/evidence/verifier", ANYONE),
    ("GET /api/evidence/policy-evaluator", ANYONE),
    ("POST /api/domains/{id}/decide", DECIDERS),
    ("POST /api/domains/{id}/adjudication-runs", DECIDERS),
    ("POST /api/evaluate", DECIDERS),
    ("POST /api/route", DECIDERS),
    ("POST /api/evidence-packages/{id}/replay", DECIDERS),
    ("POST /api/deployments/{id}/verify", DECIDERS),
    ("POST /api/deployments/{id}/decide", DECIDERS),
    ("GET /api/domains", READERS),
    ("POST /api/domains", ADMINS),
    ("GET /api/domains/{id}", READERS),
    ("GET /api/domains/{id}/sources", READERS),
    ("PUT /api/domains/{id}/sources", ADMINS),
    ("POST /api/domains/{id}/sources", ADMINS),
    ("POST /api/domains/{id}/build", ADMINS),
    ("GET /api/domains/{id}/facts", READERS),
    ("POST /api/domains/{id}/test", READERS),
    ("GET /api/domains/{id}/policy", READERS),
    ("PUT /api/domains/{id}/policy", ADMINS),
    ("GET /api/domains/{id}/policy/versions", READERS),
    ("POST /api/domains/{id}/policy/trial", READERS),
    ("POST /api/domains/{id}/freeze", ADMINS),
    ("GET /api/frozen-packages", READERS),
    ("GET /api/frozen-packages/{id}", READERS),
    ("GET /api/deployments", READERS),
    ("POST /api/deployments", ADMINS),
    ("GET /api/deployments/{id}", READERS),
    ("DELETE /api/deployments/{id}", ADMINS),
    ("GET /api/evidence-packages", USERS),
    ("GET /api/evidence-packages/{id}", USERS),
    ("POST /api/evidence-packages/verify", USERS),
    ("GET /api/records", USERS),
    ("GET /api/records/{seq}", USERS),
    ("GET /api/records/{seq}/ranking", USERS),
    ("GET /api/inputs/{digest}", READERS),
    ("GET /api/overview", READERS),
    ("GET /api/export", READERS),
    ("GET /api/export/bundle", READERS),
    ("POST /api/backtest", READERS),
    ("POST /api/checkpoints", ADMINS),
    ("POST /api/keys/rotate", ADMINS),
    ("GET /api/anchors", READERS),
    ("POST /api/retention/purge", ADMINS),
    ("POST /api/principals/erase", ADMINS),
    ("POST /api/routing/reload", ADMINS),
    ("GET /api/routing", READERS),
    ("POST /api/routing/trial", READERS),
    ("POST /x/rank", DECIDERS),
    ("GET /api/reviews", ANY_TOKEN),
    ("GET /api/reviews/{id}", ANY_TOKEN),
    ("POST /api/reviews/{id}/opinions", REVIEWERS),
    ("POST /api/reviews/{id}/execution", DECIDERS),
    ("POST /api/reviews/{id}/result", DECIDERS),
    ("POST /api/reviews/{id}/curriculum", ADMINS),
    ("GET /api/reviewers", STAFF),
    ("POST /api/reviewers", REVIEWERS),
    ("DELETE /api/reviewers/{name}", ADMINS),
    ("GET /api/session", ANY_TOKEN),
    ("GET /api/tokens", READERS),
    ("POST /api/tokens", ADMINS),
    ("DELETE /api/tokens/{id}", ADMINS),
    ("POST /api/tokens/{id}/objects", ADMINS),
    ("GET /api/evidence/public-keys", READERS),
    ("DELETE /api/domains/{id}", ADMINS),
    ("GET /api/domains/{id}/source", READERS),
    ("DELETE /api/domains/{id}/source", ADMINS),
    ("GET /api/deployments/{id}/health", READERS),
    ("POST /api/records/{seq}/trial", READERS),
    ("GET /api/export/needs", READERS),
    ("GET /api/routing/health", READERS),
    ("POST /api/routing/reset", ADMINS),
    ("POST /api/routing/check", ADMINS),
    ("GET /api/sign-on", ANYONE),
    ("POST /api/sign-on", ANYONE),
];

/// Each of these is also served under a profile.
const GATEWAY: &[(&str, &str)] = &[
    ("GET /v1/models", USERS),
    ("GET /v1/models/{id}", USERS),
    ("GET /v1/models/{id}/{family}", USERS),
    ("POST /v1/chat/completions", DECIDERS),
    ("POST /v1/messages", DECIDERS),
    ("POST /v1/messages/count_tokens", DECIDERS),
    ("POST /v1/responses", DECIDERS),
    ("POST /v1/responses/input_tokens", DECIDERS),
    ("GET /v1/responses/{id}", DECIDERS),
    ("GET /v1/responses/{id}/input_items", DECIDERS),
    ("POST /v1/responses/{id}/cancel", DECIDERS),
    ("DELETE /v1/responses/{id}", DECIDERS),
    ("POST /v1/embeddings", DECIDERS),
];

#[test]
fn every_route_admits_exactly_its_roles() {
    let running = Running::new();
    let document = running.admin.get("/api/openapi.json").json(200);
    let paths = document["paths"].as_object().unwrap().iter();
    let served: BTreeSet<_> = paths
        .flat_map(|(path, item)| {
            item.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
        })
        .collect();
    let profiled = GATEWAY.iter().map(|(route, roles)| (route.replace(" /", " /{profile}/"), *roles));
    let plain = ROUTES.iter().chain(GATEWAY).map(|(route, roles)| ((*route).to_owned(), *roles));
    let routes: Vec<_> = plain.chain(profiled).collect();
    assert_eq!(served, routes.iter().map(|(route, _)| route.clone()).collect(), "each route needs a row");

    let revoked = running.sandbox.run("token create --name old --role admin").stdout;
    running.sandbox.run("token revoke old").exits(0);
    let clients = [
        ("auditor", running.client("auditor"), 403),
        ("nobody", running.server.anonymous(), 401),
        ("nobody", running.server.client(revoked.trim()), 401),
        ("reviewer", running.client("reviewer"), 403),
        ("caller", running.client("caller"), 403),
        ("admin", running.admin.clone(), 403),
    ];
    let records = running.sandbox.records().len();
    for (role, client, refusal) in clients {
        // A refusal leaves the body unread, after which the server may close the connection.
        let client = client.with_header("connection", "close");
        for (route, admitted) in &routes {
            let (method, path) = route.split_once(' ').unwrap();
            let path = path.replace("{id}", "1").replace("{seq}", "0").replace("{profile}", "default");
            let path = path.replace("{digest}", "0").replace("{name}", "dana").replace("{family}", "m");
            let status = client.send(method, &path, if method == "GET" { "" } else { "{}" }).unwrap().status;
            let expected = (!admitted.contains(role)).then_some(refusal);
            assert_eq!([401, 403].contains(&status).then_some(status), expected, "{route} as {role}");
        }
        if ["auditor", "nobody"].contains(&role) {
            assert_eq!(running.sandbox.records().len(), records, "{role} changed something");
        }
    }
}

#[test]
fn a_new_instance_has_no_token() {
    let sandbox = Sandbox::without_instance();
    let server = sandbox.serve("");

    assert_eq!(sandbox.run("token list --json").json()["tokens"], json!([]));
    let refused = server.client("").get("/api/domains");
    assert_eq!((refused.status, refused.header("www-authenticate")), (401, "Bearer"));
}

#[test]
fn a_token_is_kept_only_as_a_digest_and_stops_at_once() {
    let running = Running::new();
    let request = json!({"name": "Ada Example", "role": "caller", "domains": "any", "actors": "any"});
    let new = running.admin.post("/api/tokens", &request).json(201);
    let secret = new["token"].as_str().unwrap();
    let caller = running.server.client(secret);
    caller.post(DECIDE, &release(&format!("My token is {secret}"))).json(200);

    running
        .admin
        .send("DELETE", &format!("/api/tokens/{}", new["id"].as_str().unwrap()), "")
        .unwrap()
        .json(200);
    caller.post(DECIDE, &release("Treasury funds HHS.")).json(401);
    let listed = running.admin.get("/api/tokens");
    assert!(listed.json(200)["tokens"][1]["revoked_at"].is_string() && !listed.text().contains(secret));
    assert!(!running.sandbox.holds(".", secret));
    assert!(!running.admin.get("/api/export").text().contains("Ada Example"));
}

#[test]
fn a_caller_reads_only_its_own_results() {
    let running = Running::new();
    let (owner, other) = (running.client("caller"), running.client("caller"));
    let decided = owner.post(DECIDE, &release("Treasury funds HHS.")).json(200);
    let package = format!("/api/evidence-packages/{}", decided["package_id"].as_str().unwrap());
    let record = format!("/api/records/{}", decided["record"]["seq"]);

    for (client, status, count) in [(&owner, 200, 1), (&other, 404, 0)] {
        assert_eq!([client.get(&package).status, client.get(&record).status], [status; 2]);
        assert_eq!(client.get("/api/records").json(200)["records"].as_array().unwrap().len(), count);
        assert_eq!(
            client.get("/api/evidence-packages").json(200)["packages"].as_array().unwrap().len(),
            count
        );
        assert_eq!(client.get("/api/records/0").status, 404);
        assert_eq!(client.post(&format!("{package}/replay"), &json!({})).status, status);
    }
    running.client("auditor").get(&package).json(200);
}
