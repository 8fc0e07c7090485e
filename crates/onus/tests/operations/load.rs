//! Clients that decide without pause, and the reckoning of what they were told.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use serde_json::Value;

use crate::{
    operations::site::Site,
    support::{Client, DECIDE, Server, eventually, release},
};

const CLIENTS_EACH: usize = 4;

pub(crate) struct Load<'s> {
    site: &'s Site,
    replicas: Vec<Replica>,
    acknowledged: Mutex<Vec<(u64, String)>>,
    /// Requests that got an error, or no answer.
    failed: AtomicUsize,
    is_over: AtomicBool,
}

struct Replica {
    client: Mutex<Client>,
    served: AtomicUsize,
}

/// What became of the requests.
pub(crate) struct Reckoning {
    pub(crate) failed: usize,
    /// Decisions that are in the chain, though their callers were never told.
    pub(crate) unacknowledged: usize,
    pub(crate) records: Vec<Value>,
}

impl<'s> Load<'s> {
    /// Runs `fault` under load. Every server must serve before and after it, every acknowledged decision
    /// must be in the export, and the verifier must find that complete.
    pub(crate) fn during(site: &'s Site, servers: &[&Server], fault: impl FnOnce(&Self)) -> Reckoning {
        Self::to(site, servers).run(fault)
    }

    pub(crate) fn to(site: &'s Site, servers: &[&Server]) -> Self {
        let replica =
            |server: &&Server| Replica { client: Mutex::new(server.client(&site.caller)), served: 0.into() };
        let (acknowledged, failed, is_over) = Default::default();
        Self { site, replicas: servers.iter().map(replica).collect(), acknowledged, failed, is_over }
    }

    pub(crate) fn run(self, fault: impl FnOnce(&Self)) -> Reckoning {
        /// Ends the clients even when the test fails.
        struct Ending<'a>(&'a AtomicBool);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                self.0.store(true, SeqCst);
            }
        }

        thread::scope(|scope| {
            let _ending = Ending(&self.is_over);
            for replica in self.replicas.iter().flat_map(|replica| [replica; CLIENTS_EACH]) {
                scope.spawn(|| self.call(replica));
            }
            self.await_service();
            fault(&self);
            self.await_service();
        });
        self.reckon()
    }

    /// Waits until each replica has acknowledged more than can have been under way.
    pub(crate) fn await_service(&self) {
        let served = || self.replicas.iter().map(|replica| replica.served.load(SeqCst));
        let due: Vec<_> = served().map(|count| count + 3 * CLIENTS_EACH).collect();
        eventually(|| served().zip(&due).all(|(count, due)| count >= *due));
    }

    pub(crate) fn await_failure(&self) {
        let before = self.failed.load(SeqCst);
        eventually(|| self.failed.load(SeqCst) > before);
    }

    pub(crate) fn replace(&self, replica: usize, server: &Server) {
        *self.replicas[replica].client.lock().unwrap() = server.client(&self.site.caller);
    }

    /// Counts a decision's `answer` among those that must be in the chain.
    pub(crate) fn acknowledge(&self, answer: &Value) {
        let record = &answer["record"];
        let record = (record["seq"].as_u64().unwrap(), record["hash"].as_str().unwrap().to_owned());
        self.acknowledged.lock().unwrap().push(record);
    }

    fn call(&self, replica: &Replica) {
        let body = release("Treasury funds HHS.").to_string();
        while !self.is_over.load(SeqCst) {
            let client = replica.client.lock().unwrap().clone();
            match client.send("POST", DECIDE, &body) {
                Ok(response) if response.status != 503 => {
                    self.acknowledge(&response.json(200));
                    replica.served.fetch_add(1, SeqCst);
                }
                _ => _ = self.failed.fetch_add(1, SeqCst),
            }
            // The other tests need a turn, and the audit replays all of this.
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn reckon(self) -> Reckoning {
        // An audit begins with the verifier, and fails unless that finds the chain complete.
        let replayed = self.site.audited();
        let records: Vec<Value> =
            self.site.read("bundle/chain.jsonl").lines().map(|line| line.parse().unwrap()).collect();
        let verdicts = records.iter().filter(|record| record["type"] == "verdict");
        let verdicts: BTreeMap<_, _> =
            verdicts.map(|it| (it["seq"].as_u64().unwrap(), &it["hash"])).collect();
        let (acknowledged, failed) = (self.acknowledged.into_inner().unwrap(), self.failed.into_inner());

        assert_eq!(replayed, verdicts.len() as u64);
        assert_eq!(acknowledged.iter().collect::<BTreeSet<_>>().len(), acknowledged.len());
        for (seq, hash) in &acknowledged {
            assert_eq!(verdicts.get(seq).and_then(|it| it.as_str()), Some(&**hash), "record {seq} is lost");
        }
        let unacknowledged = verdicts.len() - acknowledged.len();
        assert!(unacknowledged <= failed, "{unacknowledged} records answer no request");
        println!("{} acknowledged, {} exported, {failed} failed", acknowledged.len(), verdicts.len());
        Reckoning { failed, unacknowledged, records }
    }
}
