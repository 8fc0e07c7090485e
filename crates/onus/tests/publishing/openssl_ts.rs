//! A real time-stamp authority: `openssl ts` behind a loopback port.

use crate::{
    publishing::scene::authority,
    support::{Ran, Sandbox, listen},
};

const CONFIG: &str = "[tsa]\ndefault_tsa = main\n[main]\nserial = serial\nsigner_cert = tsa.pem\n\
                      signer_key = tsa.key\nsigner_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\n\
                      accuracy = secs:1\nordering = yes\ntsa_name = yes\nclock_precision_digits = 3\n";

fn openssl(folder: &Sandbox, arguments: &str) -> Ran {
    folder.program("openssl").args(arguments.split_whitespace()).output().unwrap().into()
}

/// Starts an authority, and gives an instance that uses it, with its root in `root.pem`. One that
/// `replays` answers the first request again and again.
fn notarised(replays: bool) -> Sandbox {
    let (office, sandbox) = (Sandbox::without_instance(), Sandbox::new());
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    openssl(&office, &format!("{new} -subj /CN=root -keyout root.key -out root.pem")).exits(0);
    let issued = "-CA root.pem -CAkey root.key -addext basicConstraints=CA:FALSE \
                  -addext extendedKeyUsage=critical,timeStamping";
    openssl(&office, &format!("{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem {issued}")).exits(0);
    office.write("tsa.cnf", CONFIG);
    sandbox.write("root.pem", office.read("root.pem"));
    sandbox.configure(&authority(&listen(move |head, query| {
        assert!(head.contains("content-type: application/timestamp-query"));
        if !(replays && office.path("reply").exists()) {
            office.write("query", query);
            openssl(&office, "ts -reply -config tsa.cnf -queryfile query -out reply").exits(0);
        }
        ("200 OK".into(), std::fs::read(office.path("reply")).unwrap())
    })));
    sandbox
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn an_auditor_checks_each_time_stamp_from_the_export_alone() {
    let sandbox = notarised(false);
    let checkpoints = [(); 3].map(|()| sandbox.grow(0)["record"].clone());
    sandbox.write("chain.jsonl", sandbox.run("export").stdout);
    let found = sandbox.run("anchor stamps chain.jsonl stamps --keys .onus/public --json").exits(0).json();
    let stamps = found["stamps"].as_array().unwrap();
    assert_eq!(stamps.len(), 2);

    let verify = |file: &serde_json::Value, hash: &serde_json::Value| {
        let (file, hash) = (file.as_str().unwrap(), hash.as_str().unwrap());
        openssl(&sandbox, &format!("ts -verify -CAfile root.pem -digest {hash} -in stamps/{file}"))
    };
    for (stamp, checkpoint) in stamps.iter().zip(&checkpoints) {
        assert_eq!((&stamp["seq"], &stamp["hash"]), (&checkpoint["seq"], &checkpoint["hash"]));
        verify(&stamp["file"], &checkpoint["hash"]).exits(0);
        verify(&stamp["file"], &checkpoints[2]["hash"]).exits(1);
    }
    // The authority shares this machine's clock.
    let (records, time) = (sandbox.records(), stamps[0]["time"].as_str().unwrap());
    let second = |time: &str| format!("{time:.19}");
    assert!(
        (second(records[2]["ts"].as_str().unwrap())..=second(records[4]["ts"].as_str().unwrap()))
            .contains(&second(time))
    );

    sandbox.replace_in("chain.jsonl", "\"ok\":true", "\"ok\":false");
    sandbox.run("anchor stamps chain.jsonl again --keys .onus/public").fails_saying(&["does not verify"]);
}

#[test]
#[ignore = "needs openssl: run .ci/anchors"]
fn a_genuine_time_stamp_of_something_else_is_refused() {
    let sandbox = notarised(true);
    sandbox.grow(0);
    assert_eq!(
        sandbox.grow(1)["anchors"]["publishers"][0]["error"],
        "the time-stamp answers some other request"
    );
}
