//! An index changes how long a search takes, and never what it finds.

use std::{ops::ControlFlow, time::Duration};

use onus_history::{Activity, Search, Span, count_to_head, index_next};
use onus_ledger::{Entry, Options, Query, Recorder, Retention, Unindexed};
use serde_json::{Value, json};

use crate::operations::site::database;

type Holds = fn(&u64) -> bool;

const DECISIONS: u64 = 2500;

#[test]
fn on_sqlite() {
    search_count_and_purge(None);
}

mod postgres {
    #[test]
    #[ignore = "needs .ci/postgres"]
    fn on_postgres() {
        let (_running, database) = super::database();
        super::search_count_and_purge(Some(&database.url));
    }
}

fn search_count_and_purge(url: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { database: url.map(|it| it.parse().unwrap()), ..Options::default() };
    let ledger = Recorder::open(folder.path(), options).unwrap();
    let pending: Vec<_> =
        (0..DECISIONS).map(|n| ledger.submit(Entry::verdict(&verdict(n), Vec::new()).unwrap())).collect();
    let seqs: Vec<_> = pending.into_iter().map(|it| it.wait().unwrap().seq().0).collect();
    let text = |words: &str| Search { text: Some(words.to_owned()), ..Search::default() };
    let denied = Query { decision: Some("DENY".to_owned()), ..Query::default() };
    let cases: [(Search, Holds); 6] = [
        (text("ORDER-1234"), |n| *n == 1234),
        (text("ærø, third0"), |n| n % 3 == 0),
        (text("third0 third1"), |_| false),
        (Search { actor: Some("Clerk 7".to_owned()), ..text("third1") }, |n| n % 100 == 7 && n % 3 == 1),
        (Search { domain: Some("shop".to_owned()), query: denied, ..Search::default() }, |n| n % 5 == 0),
        (
            Search {
                query: Query { since: Some(ledger.now() + Duration::from_secs(9)), ..Query::default() },
                ..text("ærø")
            },
            |_| false,
        ),
    ];
    let check = || {
        for (search, holds) in &cases {
            let expected: Vec<_> = (0..DECISIONS).filter(holds).map(|n| seqs[n as usize]).collect();
            assert_eq!(every_page(&ledger, search, false), expected, "{search:?}");
            assert!(every_page(&ledger, search, true).into_iter().rev().eq(expected), "{search:?}");
        }
        assert_eq!(denials(&ledger), DECISIONS / 5);
    };
    for has_more in [true, true, false] {
        check();
        assert_eq!(index_next(&ledger).unwrap(), has_more);
    }

    let parts = || (0..32).flat_map(|part| ledger.snapshot().unwrap().index_parts(0..9, part).unwrap());
    let before: Vec<_> = parts().map(|(_, bytes)| bytes[..60].to_vec()).collect();
    let mut retention = Retention::default();
    retention.keep("verdict", "1s".parse().unwrap()).unwrap();
    std::thread::sleep(Duration::from_millis(1100));
    count_to_head(&ledger).unwrap();
    ledger.purge(&retention, None, |_| ControlFlow::Break(())).unwrap();
    let outrun = Unindexed::first(&*ledger.snapshot().unwrap()).unwrap().unwrap();
    ledger.purge(&retention, None, |_| ControlFlow::Continue(())).unwrap();
    assert_eq!((before.len(), parts().count()), (64, 0));
    let file =
        std::process::Command::new("cat").arg(folder.path().join("ledger.db")).output().unwrap().stdout;
    assert!(!before.iter().any(|part| memchr::memmem::find(&file, part).is_some()));

    assert_eq!(outrun.volume.0, 0);
    while index_next(&ledger).unwrap() {}
    ledger.amend(move |books| books.keep_index(outrun, &[b"read before a purge".to_vec()])).wait().unwrap();
    assert_eq!(parts().count(), 64, "an index that was read too early must not be kept");
    assert_eq!((every_page(&ledger, &text("ærø"), true).len(), denials(&ledger)), (0, DECISIONS / 5));
}

fn verdict(n: u64) -> Value {
    let request = json!({
        "text": format!("Ærø, third{}.", n % 3), "facts_input": {"lines": [{"id": format!("order {n}")}]},
        "actor": format!("clerk {}", n % 100), "domain_name": "shop",
    });
    let decision = if n.is_multiple_of(5) { "DENY" } else { "ALLOW" };
    json!({"capability": "decision.decide", "request": request, "result": {"decision": decision}})
}

/// With no patience, so that each volume ends a page.
fn every_page(ledger: &Recorder, search: &Search, newest_first: bool) -> Vec<u64> {
    let (mut search, mut found) = (Search { patience: Some(Duration::ZERO), ..search.clone() }, Vec::new());
    search.query.newest_first = newest_first;
    loop {
        let page = search.page(&*ledger.snapshot().unwrap(), 150).unwrap();
        found.extend(page.records.iter().map(|it| it.seq.0));
        let Some(cursor) = page.next_cursor else { return found };
        *if newest_first { &mut search.query.to } else { &mut search.query.from } = Some(cursor);
    }
}

fn denials(ledger: &Recorder) -> u64 {
    let activity =
        Activity::of(&*ledger.snapshot().unwrap(), ledger.now(), Span::Week, Duration::from_secs(60));
    json!(activity.unwrap())["intervals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["deny"].as_u64().unwrap())
        .sum()
}
