//! Many callers on one model: their pairs are read together, in turns, and behind the process's other work.

use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, thread};

use onus_claims::{Pair, Reader, ReaderError, Reading};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Enough for each thread to have a few batches, and few enough that a turn takes a fraction of a second.
const PAIRS_A_THREAD: usize = 12;

type Readings = Result<Vec<Option<Reading>>, ReaderError>;

/// Some of one caller's pairs. A caller has one part waiting at a time, so a long answer holds up no short one.
struct Part {
    texts: Vec<(String, String)>,
    reply: Sender<Readings>,
}

/// A reader with threads of its own, which end when this is dropped.
#[derive(Debug)]
pub struct Batching {
    parts: Sender<Part>,
    pairs_a_turn: usize,
}

impl Batching {
    /// Starts a thread for each core, or as many as `RAYON_NUM_THREADS` says.
    pub fn start(reader: impl Reader + 'static) -> io::Result<Self> {
        let pool = ThreadPoolBuilder::new().thread_name(|_| "reader".into()).start_handler(|_| give_way());
        let pool = pool.build().map_err(io::Error::other)?;
        let ((parts, waiting), pairs_a_turn) = (mpsc::channel(), PAIRS_A_THREAD * pool.current_num_threads());
        thread::Builder::new()
            .name("reader turns".into())
            .spawn(move || take_turns(&reader, &pool, &waiting, pairs_a_turn))?;
        Ok(Self { parts, pairs_a_turn })
    }
}

impl Reader for Batching {
    fn read(&self, pairs: &[Pair<'_>]) -> Readings {
        let stopped = || ReaderError("its threads have stopped".into());
        let mut readings = Vec::with_capacity(pairs.len());
        for pairs in pairs.chunks(self.pairs_a_turn) {
            let texts = pairs.iter().map(|pair| (pair.passage.to_owned(), pair.claim.to_owned())).collect();
            let (reply, replied) = mpsc::channel();
            self.parts.send(Part { texts, reply }).map_err(|_| stopped())?;
            readings.extend(replied.recv().map_err(|_| stopped())??);
        }
        Ok(readings)
    }
}

fn take_turns(reader: &impl Reader, pool: &ThreadPool, waiting: &Receiver<Part>, pairs_a_turn: usize) {
    let read = |parts: &[Part]| {
        let texts = parts.iter().flat_map(|part| &part.texts);
        let pairs: Vec<_> = texts.map(|(passage, claim)| Pair { passage, claim }).collect();
        pool.install(|| reader.read(&pairs))
    };
    while let Ok(first) = waiting.recv() {
        let (mut count, mut parts) = (first.texts.len(), vec![first]);
        while count < pairs_a_turn
            && let Ok(part) = waiting.try_recv()
        {
            count += part.texts.len();
            parts.push(part);
        }
        let mut together = read(&parts).map(Vec::into_iter);
        for part in &parts {
            let readings = match &mut together {
                Ok(readings) => Ok(readings.take(part.texts.len()).collect()),
                // One caller's pair must not fail another's decision.
                Err(_) => read(std::slice::from_ref(part)),
            };
            part.reply.send(readings).ok();
        }
    }
}

/// Lowers this thread's priority. Only on Linux is that not the whole process's.
fn give_way() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}
