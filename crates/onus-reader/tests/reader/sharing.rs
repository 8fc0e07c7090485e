//! One model among many callers.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use onus_claims::{Pair, Reader, ReaderError, Reading};
use onus_reader::{Batching, Model, Remembering};

use crate::tiny::Tiny;

/// The tiny model, but that it notes the passages of each call, and fails on an empty one.
#[derive(Clone)]
struct Watched {
    model: Arc<Model>,
    calls: Arc<Mutex<Vec<Vec<String>>>>,
    /// A call waits for this.
    gate: Arc<Mutex<()>>,
}

impl Watched {
    fn new() -> Self {
        Self { model: Arc::new(Tiny::new().load().unwrap()), calls: Arc::default(), gate: Arc::default() }
    }

    fn calls(&self) -> Vec<Vec<String>> {
        self.calls.lock().unwrap().clone()
    }
}

impl Reader for Watched {
    fn read(&self, pairs: &[Pair<'_>]) -> Result<Vec<Option<Reading>>, ReaderError> {
        self.calls.lock().unwrap().push(pairs.iter().map(|pair| pair.passage.to_owned()).collect());
        drop(self.gate.lock());
        if pairs.iter().any(|pair| pair.passage.is_empty()) {
            return Err(ReaderError("empty".into()));
        }
        self.model.read(pairs)
    }
}

fn pairs<'a>(passages: &[&'a str]) -> Vec<Pair<'a>> {
    passages.iter().map(|passage| Pair { passage, claim: "a" }).collect()
}

#[test]
fn a_pair_is_read_once_and_only_the_same_pair_is_taken_for_it() {
    let (watched, long) = (Watched::new(), "x".repeat(600));
    let reader = Remembering::new(watched.clone());
    let shifted = [Pair { passage: "ab", claim: "c" }, Pair { passage: "a", claim: "bc" }];
    for asked in [pairs(&["pier", "ferry", "pier", &long]), pairs(&[&long, "car", "ferry"]), shifted.into()] {
        assert_eq!(reader.read(&asked).unwrap(), watched.model.read(&asked).unwrap());
    }
    assert_eq!(watched.calls(), [vec!["pier", "ferry", &long], vec!["car"], vec!["ab", "a"]]);
}

#[test]
fn a_failure_is_not_remembered() {
    let reader = Remembering::new(Watched::new());
    for _ in 0..2 {
        assert_eq!(reader.read(&pairs(&["pier", ""])).unwrap_err().0, "empty");
    }
    assert!(reader.read(&pairs(&["pier"])).unwrap()[0].is_some());
}

#[test]
fn callers_are_read_together_and_neither_a_long_one_nor_a_failing_one_holds_up_the_rest() {
    let watched = Watched::new();
    let (reader, long) = (&Batching::start(watched.clone()).unwrap(), pairs(&["long"; 2000]));
    let short = ["pier", "", "ferry"].map(|passage| pairs(&[passage]));
    thread::scope(|scope| {
        let gate = watched.gate.lock().unwrap();
        let first = scope.spawn(|| reader.read(&long));
        while watched.calls().is_empty() {
            thread::yield_now();
        }
        let others = short.each_ref().map(|pairs| scope.spawn(move || reader.read(pairs)));
        thread::sleep(Duration::from_millis(500));
        drop(gate);
        for (other, pairs) in others.into_iter().zip(&short) {
            let expected = (!pairs[0].passage.is_empty()).then(|| watched.model.read(pairs).unwrap());
            assert_eq!(other.join().unwrap().ok(), expected);
        }
        assert_eq!(
            first.join().unwrap().unwrap(),
            watched.model.read(&long[..1]).unwrap().repeat(long.len())
        );
    });
    let second_turn = &watched.calls()[1];
    assert!(short.iter().all(|pairs| second_turn.iter().any(|it| it == pairs[0].passage)), "{second_turn:?}");
}
