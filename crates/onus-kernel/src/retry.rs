//! Answering a retried request from its first record.

use onus_json::{Digest, Members};
use onus_ledger::{Committed, LedgerError, Shelf, Snapshot};
use onus_records::{Capability, Principal, ReviewId, Seq};
use onus_routing::Ranking;
use serde::{Deserialize, Serialize};

use crate::{Adjudicated, Kernel, KernelError, Prepared, Recorded, case::CASES};

/// By the digest of a caller and their key.
const KEYS: Shelf<FirstRequest> = Shelf::new("idempotency keys");
/// By the record's seq. Each is purged with its record.
const REPLIES: Shelf<String> = Shelf::new("replies");

/// A request that may have been made before.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// The digests of the key and of the request, under the token's secret. They outlive a purge, and confirm no guess.
    keyed: [Digest; 2],
    /// As ledger schema 1 first stored them. These are only looked for.
    plain: [Digest; 2],
}

#[derive(Serialize, Deserialize)]
struct FirstRequest {
    request: Digest,
    seq: Seq,
    hash: Digest,
}

/// A durable decision, as the JSON that answers its request.
#[derive(Clone, Debug)]
pub struct Answered {
    /// The answer.
    pub json: String,
    /// Its record's position.
    pub seq: Seq,
    /// Its record's hash.
    pub hash: Digest,
    /// The capability and the outcome of a decision that was made now. A repeated answer has none.
    pub made: Option<(Capability, String)>,
    /// The review that it opened.
    pub review: Option<ReviewId>,
}

/// A decision that can answer a request.
pub trait Answer: Send + 'static {
    /// The JSON that `onus --json` prints and the API returns.
    fn to_json(&self, record: Committed) -> String;

    /// Its capability, and its outcome in one word.
    fn outcome(&self) -> (Capability, String);

    /// The review that it opened.
    fn review(&self) -> Option<ReviewId> {
        None
    }
}

impl Retry {
    /// `caller` chose `key` for the request whose target and body have the digest `request`. `secret` is the same
    /// for each of its requests, and is stored nowhere.
    pub fn new(caller: Principal, secret: &[u8], key: &[u8], request: Digest) -> Self {
        let plain = [Digest::of([caller.to_string().as_bytes(), key].concat()), request];
        Self { keyed: plain.map(|digest| Digest::of([secret, digest.as_bytes()].concat())), plain }
    }

    fn first_answer(
        &self,
        ledger: &dyn Snapshot,
    ) -> Result<Option<Result<Answered, KernelError>>, LedgerError> {
        let first = |[key, own]: [Digest; 2]| {
            Some(KEYS.get(ledger, &key.to_string()).transpose()?.map(|first| (first, own)))
        };
        let Some((FirstRequest { request, seq, hash }, own)) =
            first(self.keyed).or_else(|| first(self.plain)).transpose()?
        else {
            return Ok(None);
        };
        if request != own {
            return Ok(Some(Err(KernelError::KeyReused)));
        }
        let json = REPLIES.get(ledger, &reply_key(seq))?.ok_or(KernelError::AnswerPurged(seq));
        let review = CASES.get(ledger, &ReviewId::of(hash).0)?.map(|case| case.review.id);
        Ok(Some(json.map(|json| Answered { json, seq, hash, made: None, review })))
    }
}

impl Kernel {
    /// The answer that `retry` was first given, if it has been made before.
    pub fn first_answer(&self, retry: &Retry) -> Result<Option<Answered>, KernelError> {
        retry.first_answer(&*self.recorder.snapshot()?)?.transpose()
    }
}

impl<T: Answer> Prepared<'_, T> {
    /// Queues the decision, and gives a future of its durable answer. If `retry` has been answered
    /// meanwhile, by any process, that answer is given and this decision is not recorded.
    pub fn answer(
        self,
        retry: Option<Retry>,
    ) -> impl Future<Output = Result<Answered, KernelError>> + Send + use<T> {
        let Self { recorder, draft } = self;
        let answered = |decision: &Recorded<T>| Answered {
            json: decision.to_json(decision.record()),
            seq: decision.record().seq(),
            hash: decision.record().hash(),
            made: Some(decision.outcome()),
            review: decision.review(),
        };
        let pending = recorder.record(move |books| {
            // Without a key the JSON is written by the caller, since every decision waits for this thread.
            let Some(retry) = retry else { return draft.append(books).map(Stage::Unwritten) };
            if let Some(first) = retry.first_answer(books.view())? {
                return Ok(Stage::Written(first));
            }
            let decision = draft.append(books)?;
            let answer = answered(&decision);
            let [key, request] = retry.keyed;
            KEYS.put(books, &key.to_string(), &FirstRequest { request, seq: answer.seq, hash: answer.hash })?;
            REPLIES.put_with(books, answer.seq, &reply_key(answer.seq), &answer.json)?;
            Ok(Stage::Written(Ok(answer)))
        });
        async move {
            match pending.await? {
                Stage::Unwritten(decision) => Ok(answered(&decision)),
                Stage::Written(answer) => answer,
            }
        }
    }
}

enum Stage<T> {
    Unwritten(Recorded<T>),
    Written(Result<Answered, KernelError>),
}

fn reply_key(seq: Seq) -> String {
    format!("{:020}", seq.0)
}

impl Answer for Adjudicated {
    fn to_json(&self, record: Committed) -> String {
        self.decided
            .as_ref()
            .map_or_else(|| self.package.text.clone(), |decided| with_record(decided, record))
    }

    fn outcome(&self) -> (Capability, String) {
        let capability = if self.decided.is_some() { Capability::Decide } else { Capability::Evaluate };
        match self.package.result.substrate_identity_mismatch {
            Some(true) => (capability, "substrate_identity_mismatch".to_owned()),
            _ => (capability, self.decision().to_string()),
        }
    }

    fn review(&self) -> Option<ReviewId> {
        self.review.clone()
    }
}

impl Answer for Ranking {
    fn to_json(&self, record: Committed) -> String {
        with_record(self, record)
    }

    fn outcome(&self) -> (Capability, String) {
        (Capability::Route, if self.ranked.is_empty() { "no_candidates" } else { "ranked" }.to_owned())
    }
}

fn with_record(decision: &impl Serialize, record: Committed) -> String {
    // Every member's name is a string, and nothing else can fail.
    serde_json::to_string(&decision.and("record", record)).unwrap_or_default()
}
