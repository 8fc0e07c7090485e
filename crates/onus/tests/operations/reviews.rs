//! Two replicas, and the races between them that must have one winner.

use std::{sync::Barrier, thread};

use serde_json::{Value, json};

use crate::{
    operations::site::Site,
    support::{Client, DECIDE, Response, Server, reviews::SUPPORTED},
};

const ROUNDS: usize = 10;

on_both_stores![
    two_reviewers_racing_on_two_replicas_give_one_outcome,
    two_replicas_racing_to_use_an_approval_use_it_once,
    two_replicas_cannot_overspend_a_total,
];

fn two_reviewers_racing_on_two_replicas_give_one_outcome(site: Site) {
    let (_servers, [one, other]) = replicas(&site);
    for _ in 0..ROUNDS {
        let (review, hash) = one.held("pay");
        let (approval, rejection) =
            (site.opinion("dana", &hash, "approved"), site.opinion("emil", &hash, "rejected"));
        let [won, lost] =
            by_status(race(&format!("{review}/opinions"), [(&one, approval), (&other, rejection)]));
        let state = won.json(200)["state"].as_str().unwrap().to_owned();
        assert_eq!(lost.json(409)["detail"], format!("the review is already {state}"));
        assert!([&one, &other].iter().all(|replica| replica.get(&review).json(200)["state"] == state));
    }
    assert_eq!((site.count_of("approval_decided"), site.audited()), (ROUNDS, ROUNDS as u64));
}

fn two_replicas_racing_to_use_an_approval_use_it_once(site: Site) {
    let (_servers, [one, other]) = replicas(&site);
    for _ in 0..ROUNDS {
        let (review, hash) = one.held("pay");
        other.post(&format!("{review}/opinions"), &site.opinion("dana", &hash, "approved")).json(200);
        let answers =
            race(&format!("{review}/execution"), [&one, &other].map(|replica| (replica, json!({}))));
        assert_eq!(by_status(answers).map(|it| it.status), [200, 409]);
    }
    assert_eq!((site.count_of("executed"), site.audited()), (ROUNDS, ROUNDS as u64));
}

fn two_replicas_cannot_overspend_a_total(site: Site) {
    let (_servers, replicas) = replicas(&site);
    let refund = json!({"text": SUPPORTED, "action": "refund", "facts_input": {"amount": 30}});
    let answers: [_; 40] = race(DECIDE, std::array::from_fn(|at| (&replicas[at % 2], refund.clone())));
    let allowed = answers.iter().filter(|answer| answer.json(200)["decision"] == "ALLOW");
    assert_eq!((allowed.count(), site.audited()), (500 / 30, 40));
}

fn replicas(site: &Site) -> ([Server; 2], [Client; 2]) {
    site.expect_reviews();
    let (token, servers) = (site.token("admin"), [(); 2].map(|()| site.serve("")));
    let clients = servers.each_ref().map(|server| server.client(&token));
    (servers, clients)
}

fn race<const N: usize>(path: &str, requests: [(&Client, Value); N]) -> [Response; N] {
    let start = &Barrier::new(N);
    thread::scope(|scope| {
        let racing = requests.map(|(client, body)| {
            scope.spawn(move || {
                start.wait();
                client.post(path, &body)
            })
        });
        racing.map(|it| it.join().unwrap())
    })
}

fn by_status(mut answers: [Response; 2]) -> [Response; 2] {
    answers.sort_by_key(|answer| answer.status);
    answers
}
