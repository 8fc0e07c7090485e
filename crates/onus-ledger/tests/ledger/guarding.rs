//! What a store refuses, even to someone with its own tools.

use onus_ledger::Query;
use onus_records::RecordType;

use crate::instance::{Instance, append, export};

on_both_stores![
    triggers_refuse_every_change_to_a_record_but_a_purge,
    a_newer_schema_is_refused_at_opening_and_by_an_open_handle,
    a_folder_is_not_joined_to_the_chain_of_another_instance,
    a_search_for_a_nul_finds_nothing,
];

fn triggers_refuse_every_change_to_a_record_but_a_purge(instance: Instance) {
    let ledger = instance.open();
    append(&ledger, "x").unwrap();
    let purge = serde_json::json!({"action": "retention_purge"});
    ledger.submit(onus_ledger::Entry::new(RecordType::AdminAction, &purge).unwrap()).wait().unwrap();
    ledger.rotate_key().unwrap();
    ledger.checkpoint().unwrap();
    let before = export(&ledger);

    let columns = ["ts", "type", "assurance", "enforcement", "key_id", "mode", "payload_hash", "prev_hash"];
    let columns = columns.into_iter().chain(["hash", "sig", "caller", "capability", "decision"]);
    let alterations =
        columns.map(|column| format!("{column} = 'x'")).chain(["seq = 9".into(), "dev = true".into()]);
    let under_cover =
        alterations.map(|set| format!("UPDATE records SET payload = NULL, {set} WHERE seq = 1"));
    let structural = [0, 2, 3, 4].map(|seq| format!("UPDATE records SET payload = NULL WHERE seq = {seq}"));
    let plain = [
        "UPDATE records SET payload = '{}' WHERE seq = 1",
        "DELETE FROM records WHERE seq = 4",
        "DELETE FROM records",
        instance.either(
            "REPLACE INTO records VALUES (1, '', '', '', 0, '', '', '', '', '', '', '', '', '', '', '')",
            "TRUNCATE records",
        ),
    ];
    for sql in under_cover.chain(structural).chain(plain.map(String::from)) {
        assert!(instance.run(&sql).is_err_and(|error| error.contains("only by the purge")), "{sql}");
    }
    assert_eq!(export(&ledger), before);

    instance.run("UPDATE records SET payload = NULL WHERE seq = 1").unwrap();
    assert!(instance.run("UPDATE records SET payload = '{}' WHERE seq = 1").is_err());
}

fn a_newer_schema_is_refused_at_opening_and_by_an_open_handle(instance: Instance) {
    let ledger = instance.open();
    instance
        .run(instance.either("PRAGMA user_version = 999", "UPDATE schema_version SET version = 999"))
        .unwrap();

    for refusal in [instance.open_with(|_| {}).unwrap_err(), append(&ledger, "x").unwrap_err()] {
        assert!(refusal.to_string().contains("version 999, is from a newer release"), "{refusal}");
    }
}

fn a_folder_is_not_joined_to_the_chain_of_another_instance(instance: Instance) {
    instance.open();
    std::fs::write(instance.path("public/instance-id"), "other\n").unwrap();

    let refusal = instance.open_with(|options| options.instance_id = None).unwrap_err();
    assert!(refusal.to_string().contains(r#"belongs to the instance "other""#), "{refusal}");
}

fn a_search_for_a_nul_finds_nothing(instance: Instance) {
    let ledger = instance.open();
    let search = ledger.amend(|books| {
        let query = Query { decision: Some("\0".to_owned()), ..Query::default() };
        let view = books.view();
        Ok([
            view.first(&query)?.is_some(),
            view.package("\0")?.is_some(),
            view.record_of_package("\0")?.is_some(),
            view.principal("idp", "\0")?.is_some(),
            view.shelved("counts", "\0")?.is_some(),
        ])
    });

    assert_eq!(search.wait().unwrap(), [false; 5]);
}
