use serde_json::json;

use crate::{
    operations::site::Site,
    support::{DECIDE, Sandbox, eventually, release},
};

const TEXT: &str = "Treasury funds Quillfeather.";
const ONE_SECOND: &str = "[retention]\nverdict = '1s'\n";

on_both_stores![purged_text_is_gone_from_everywhere_and_the_audit_lists_it, a_server_purges_on_its_schedule];

fn purged_text_is_gone_from_everywhere_and_the_audit_lists_it(site: Site) {
    let server = site.serve("");
    let client = server.client(&site.caller);
    let retry = || client.with_header("idempotency-key", "once").post(DECIDE, &release(TEXT));
    let first = retry().json(200);
    let package = format!("/api/evidence-packages/{}", first["package_id"].as_str().unwrap());
    assert_eq!(retry().json(200), first);

    site.configure(ONE_SECOND);
    eventually(|| site.run("retention purge --dry-run --json").json()["payloads"] == 1);
    assert!(site.keeps("Quillfeather") && client.get(&package).status == 200);
    assert_eq!(site.run("retention purge --json").exits(0).json()["by_type"]["verdict"]["payloads"], 1);

    assert!(!site.keeps("Quillfeather"));
    assert_eq!((client.get(&package).status, retry().status), (404, 409));
    site.release("Treasury funds HHS.");
    site.replace_in("payments/policy.json", "\"Mastercard\"", "\"Discover\"");
    let backtest = site.run("backtest --domain payments --allow purged --json").exits(0).json();
    assert_eq!([&backtest["decisions"], &backtest["not_run"][0]["decisions"]], [1, 1]);
    site.export_bundle();
    assert_eq!(site.audit_bundle("")["ok"], false);
    let report = site.audit_bundle("--allow purged");
    let purge = &report["purges"]["listed"][0];
    assert_eq!(json!([purge["types"], purge["from_seq"]]), json!(["1 verdict", first["record"]["seq"]]));
    assert_eq!(report["decisions"]["by_kind"]["unknown"], json!({"unknown": 1}));
    let skipped = &report["not_replayed"][0];
    assert_eq!(
        json!([
            report["ok"],
            report["chain"]["complete"],
            report["replayed"],
            skipped["seq"],
            skipped["reason"]
        ]),
        json!([true, true, 1, first["record"]["seq"], "purged"])
    );
}

fn a_server_purges_on_its_schedule(site: Site) {
    site.configure(&format!("{ONE_SECOND}purge_seconds = 1"));
    let servers = [(); 2].map(|()| site.serve(""));
    servers[0].client(&site.caller).post(DECIDE, &release(TEXT)).json(200);

    let purges = || -> Vec<_> {
        let payloads = site.records().into_iter().map(|record| record["payload"].clone());
        payloads.filter(|payload| payload["action"] == "retention_purge").collect()
    };
    // The record first: a search of the files can miss text that is moving from SQLite's log to its database.
    eventually(|| !purges().is_empty());
    eventually(|| !site.keeps("Quillfeather"));
    let counts: Vec<_> = purges().iter().map(|purge| purge["by_type"].clone()).collect();
    assert_eq!(counts, [json!({"verdict": 1})]);
}

#[test]
fn a_period_that_cannot_be_kept_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.run("retention purge").fails_saying(&["no period"]);

    for (line, cause) in [
        ("checkpoint = '1d'", "never purged"),
        ("verdicts = '1d'", r#"did you mean "verdict""#),
        ("verdict = '6m'", "days or years"),
        ("verdict = 90", "days or years"),
        ("proposal = '1d'", "give verdict a period"),
        ("purge_seconds = 0", "nonzero"),
    ] {
        sandbox.write(".onus/onus.toml", format!("[retention]\n{line}"));
        sandbox.run("retention purge").fails_saying(&["onus.toml, line 2", cause]);
    }
}
