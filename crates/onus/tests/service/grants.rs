//! A caller has only the domains and the actors that it was given, and only so many writes.

use serde_json::{Value, json};

use crate::{
    service::running::Running,
    support::{Client, DECIDE, Response, release},
};

const SUPPORTED: &str = "Treasury funds HHS.";

fn caller(running: &Running, options: &str) -> Client {
    let made = running.sandbox.run(&format!("token create --name app --role caller {options}"));
    running.server.client(made.exits(0).stdout.trim())
}

/// Each operation of the OpenAPI document that a caller may use, as its method and its path.
fn callers_operations(running: &Running) -> Vec<(String, String, Value)> {
    let document = running.admin.get("/api/openapi.json").json(200);
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            if operation["security"].to_string().contains("caller") {
                let body = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].clone();
                operations.push((method.to_uppercase(), path.clone(), body));
            }
        }
    }
    operations
}

#[test]
fn on_every_route_anothers_object_gets_the_answer_that_an_unknown_one_gets() {
    let running = Running::new();
    running.deploy(&running.freeze(), None);
    let owner = caller(&running, "--domain payments --actor treasury_approver");
    let stranger = caller(&running, "--domain other --any-actor");
    let decided = owner.post(DECIDE, &release(SUPPORTED)).json(200);
    let ranked = owner.post("/api/route", &json!({})).json(200);
    let (package, no_package) = (decided["package_id"].as_str().unwrap(), "0".repeat(32));
    let [decided_at, ranked_at] = [&decided, &ranked].map(|it| it["record"]["seq"].to_string());
    let doubted = owner.post(DECIDE, &release("HHS funds Treasury.")).json(200);
    let (review, no_review) = (doubted["review"].as_str().unwrap(), format!("rv_{:016}", 0));

    for (method, path, schema) in callers_operations(&running) {
        let (owned, unknown) = match path.split('/').nth(2).filter(|_| path.starts_with("/api")) {
            Some("domains" | "evaluate") => (vec!["payments", "1"], "99"),
            Some("deployments") => (vec!["live", "1"], "99"),
            Some("evidence-packages") if path.contains('{') => (vec![package], no_package.as_str()),
            Some("reviews") if path.contains('{') => (vec![review], no_review.as_str()),
            Some("records") if path.ends_with("ranking") => (vec![ranked_at.as_str()], "99999"),
            Some("records") if path.contains('{') => (vec![decided_at.as_str()], "99999"),
            // Models are nobody's, and `gateway::companions` tries stored responses.
            None if path.contains("/models/{id}") || path.contains("/responses/{id}") => continue,
            _ => {
                assert!(
                    !path.replace("{profile}", "").contains('{'),
                    "{path} needs an object to be tried with"
                );
                let listed =
                    stranger.send(&method, &path.replace("{profile}", "default"), "").unwrap().text();
                assert!(!listed.contains(package) && !listed.contains("HHS"), "{path}: {listed}");
                continue;
            }
        };
        let send = |client: &Client, id: &str| -> Response {
            let body = match schema.as_str().and_then(|name| name.rsplit('/').next()) {
                Some("DecideRequest") => release(SUPPORTED).to_string(),
                Some("VerifyRequest") => json!({"text": SUPPORTED}).to_string(),
                Some("EvaluateRequest") => {
                    json!({"text": SUPPORTED, "sources": [], "domain": id}).to_string()
                }
                _ if path.ends_with("/result") => json!({"status": "ok"}).to_string(),
                _ => String::new(),
            };
            client.send(&method, &path.replace("{id}", id).replace("{seq}", id), &body).unwrap()
        };
        for id in owned {
            let (refused, absent) = (send(&stranger, id), send(&stranger, unknown));
            // The review is still open, so its owner has no approval to use.
            let owners = if id == review && method == "POST" { 409 } else { 200 };
            assert_eq!([send(&owner, id).status, refused.status], [owners, 404], "{method} {path} with {id}");
            assert_eq!(refused.text(), absent.text().replace(unknown, id), "{method} {path} with {id}");
        }
    }
}

#[test]
fn a_token_speaks_only_for_its_actors_and_the_record_says_on_whose_word() {
    let running = Running::new();
    for (options, status, standing) in [
        ("", 403, Value::Null),
        ("--actor intern --actor Treasury_Approver", 403, Value::Null),
        ("--actor treasury_approver", 200, json!("bound")),
        ("--any-actor", 200, json!("vouched")),
    ] {
        let client = caller(&running, &format!("--domain payments {options}"));
        assert_eq!(client.post(DECIDE, &release(SUPPORTED)).status, status, "{options}");
        assert_eq!(
            running.sandbox.records().last().unwrap()["payload"]["request"]["actor_standing"],
            standing
        );
    }
    assert_eq!(running.sandbox.audited(), 2);
}

#[test]
fn a_token_has_nothing_unless_it_is_given_and_the_list_shows_what_it_has() {
    let running = Running::new();
    let made = |request: Value| running.admin.post("/api/tokens", &request);
    let bare = made(json!({"name": "bare", "role": "caller"})).json(201);
    assert_eq!(
        running.server.client(bare["token"].as_str().unwrap()).post(DECIDE, &release(SUPPORTED)).status,
        404
    );
    made(json!({"name": "wide", "role": "caller", "domains": ["1"], "actors": "any"})).json(201);
    made(json!({"name": "a", "role": "auditor", "domains": ["payments"]})).json(422);
    made(json!({"name": "a", "role": "caller", "actors": ["ada@mill.example"]})).json(422);

    let listed = running.sandbox.run("token list").exits(0).stdout;
    let shown = |line: &str| line.split_whitespace().skip(1).take(4).collect::<Vec<_>>().join(" ");
    assert_eq!(
        listed.lines().skip(2).map(shown).collect::<Vec<_>>(),
        ["bare caller (none) (none)", "wide caller payments (any)"]
    );
}

#[test]
fn every_route_that_writes_is_rate_limited_for_each_token() {
    let running = Running::with("--writes-per-minute 2");
    let [spent, fresh] = [(); 2].map(|()| running.client("admin").with_header("connection", "close"));
    (0..2).for_each(|_| drop(spent.post(DECIDE, &release(SUPPORTED)).json(200)));

    let document = running.admin.get("/api/openapi.json").json(200);
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let roles = operation["security"].to_string();
            if roles.contains("admin") && !roles.contains("auditor") {
                let refused = spent.send(&method.to_uppercase(), &path.replace(['{', '}'], ""), "").unwrap();
                assert!(
                    refused.status == 429 && refused.headers.contains_key("retry-after"),
                    "{method} {path}"
                );
            }
        }
    }
    spent.get("/api/records").json(200);
    fresh.post(DECIDE, &release(&"Treasury funds HHS. ".repeat(900))).json(200);
    fresh.post(DECIDE, &release(SUPPORTED)).json(429);
}

#[test]
fn a_tokens_own_limit_counts_its_decisions_on_every_replica() {
    let running = Running::new();
    let made = running
        .sandbox
        .run("token create --name a --role caller --any-domain --any-actor --calls-per-minute 1");
    running.server.client(made.stdout.trim()).post(DECIDE, &release(SUPPORTED)).json(200);
    running.sandbox.serve("").client(made.stdout.trim()).post(DECIDE, &release(SUPPORTED)).json(429);
}

#[test]
fn a_replay_counts_for_the_size_of_its_package() {
    let running = Running::with("--writes-per-minute 3");
    let request = json!({"text": "Treasury funds HHS. ".repeat(900), "sources": ["Treasury funds HHS."]});
    let package = running.client("admin").post("/api/evaluate", &request).json(200);
    let (other, id) = (running.client("admin"), package["package_id"].as_str().unwrap());
    let replay = || other.send("POST", &format!("/api/evidence-packages/{id}/replay"), "").unwrap().status;

    assert_eq!([replay(), replay()], [200, 429]);
}
