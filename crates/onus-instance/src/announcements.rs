//! Announcing new and settled reviews, at least once.
//!
//! A cursor follows the chain, and puts each such record into an outbox. Any process may take a message from there,
//! and each message has its own retries, so one that keeps failing holds up no other.

use std::{ops::ControlFlow, sync::atomic::Ordering, thread, time::Duration};

use jiff::Timestamp;
use onus_ledger::{Books, LedgerError, Query, Record, Shelf, Snapshot, random};
use onus_records::{HeldVerdict, RecordType, ReviewId, ReviewState, Seq, StepOf};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Instance,
    webhook::{Secrets, Webhook},
};

/// The first record that has not been looked at.
const CURSOR: Shelf<Seq> = Shelf::new("webhook cursor");
/// By the time of the next attempt.
const OUTBOX: Shelf<Message> = Shelf::new("webhook outbox");

const KINDS: [RecordType; 3] =
    [RecordType::ApprovalRequested, RecordType::ApprovalDecided, RecordType::ApprovalExpired];
const READ_AT_ONCE: u64 = 20_000;
/// The cursor passes fewer records than this, with nothing to announce, without a commit.
const READ_AGAIN: u64 = 1000;
const SENT_AT_ONCE: u32 = 16;
const ROUNDS: usize = 16;
/// How long other processes leave a message to the one that took it. It outlasts an attempt.
const LEASE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
const GIVE_UP_AFTER: Duration = Duration::from_hours(72);

/// It holds nothing that retention or erasure would have to reach.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Message {
    seq: Seq,
    happened_at: Timestamp,
    failures: u32,
}

impl Instance {
    /// Expires the reviews that are overdue, and sends the webhook what is due. It gives warnings to log.
    ///
    /// Call it about once a second, from as many processes as there are. It blocks, for as long as a receiver
    /// takes, so an async task must not call it.
    pub fn tend_reviews(&self) -> Result<Vec<String>, LedgerError> {
        self.kernel.expire_reviews()?;
        let Some(webhook) = &self.settings.webhook else { return Ok(Vec::new()) };
        self.follow_chain()?;
        let mut warnings = Vec::new();
        match webhook.secrets() {
            Ok(secrets) => {
                for _ in 0..ROUNDS {
                    if !self.send_due(webhook, &secrets, &mut warnings)? || !warnings.is_empty() {
                        break;
                    }
                }
            }
            Err(_) if webhook.has_complained.swap(true, Ordering::Relaxed) => {}
            Err(fault) => warnings.push(format!("this process sends no webhook: {fault}")),
        }
        Ok(warnings)
    }

    fn follow_chain(&self) -> Result<(), LedgerError> {
        let ledger = self.ledger.snapshot()?;
        let (stored, end) = (CURSOR.get(&*ledger, "")?, ledger.head()?.map_or(0, |head| head.seq.0 + 1));
        drop(ledger);
        let from = match stored {
            Some(cursor) => cursor.0,
            // A new webhook hears of what still waits, and not of the chain's whole past.
            None => {
                let open = self.kernel.open_cases(usize::MAX, |_| true)?;
                open.iter().map(|case| case.review.verdict.seq.0).fold(end, u64::min)
            }
        };
        let to = end.min(from.saturating_add(READ_AT_ONCE)).max(from);
        let (ledger, mut found) = (self.ledger.snapshot()?, Vec::new());
        for kind in KINDS.iter().filter(|_| from < to) {
            let (from, to, kind) = (Some(Seq(from)), Some(Seq(to - 1)), Some(kind.to_string()));
            ledger.scan(&Query { from, to, kind, ..Query::default() }, &mut |record| {
                let happened_at = announced(&record).and_then(|_| record.ts.parse().ok());
                found.extend(happened_at.map(|happened_at| Message {
                    seq: record.seq,
                    happened_at,
                    failures: 0,
                }));
                ControlFlow::Continue(())
            })?;
        }
        drop(ledger);
        if stored.is_some() && found.is_empty() && to - from < READ_AGAIN {
            return Ok(());
        }
        let moved = self.ledger.amend(move |books| {
            if CURSOR.get(books.view(), "")? != stored {
                return Ok(());
            }
            found.iter().try_for_each(|message| message.queue(books, Duration::ZERO).map(drop))?;
            CURSOR.put(books, "", &Seq(to))
        });
        moved.wait()
    }

    /// Whether there was anything to send.
    fn send_due(
        &self,
        webhook: &Webhook,
        secrets: &Secrets,
        warnings: &mut Vec<String>,
    ) -> Result<bool, LedgerError> {
        if due(&*self.ledger.snapshot()?, self.ledger.now())?.is_empty() {
            return Ok(false);
        }
        let taken = self.ledger.amend(|books| {
            let lease = |(key, message): (String, Message)| {
                OUTBOX.remove(books, &key)?;
                Ok((message.queue(books, LEASE)?, message))
            };
            due(books.view(), books.now())?.into_iter().map(lease).collect::<Result<Vec<_>, _>>()
        });
        let (taken, ledger) = (taken.wait()?, self.ledger.snapshot()?);
        let texts =
            taken.iter().map(|(_, it)| self.compose(&*ledger, it.seq)).collect::<Result<Vec<_>, _>>()?;
        drop(ledger);

        let now = self.ledger.now();
        let send = |text: Option<(String, String)>| {
            text.map_or(Ok(()), |(id, body)| webhook.send(secrets, &id, now.as_second(), &body))
        };
        let outcomes = thread::scope(|scope| {
            let sending: Vec<_> = texts.into_iter().map(|text| scope.spawn(move || send(text))).collect();
            sending
                .into_iter()
                .map(|it| it.join().or(Err(LedgerError::Stopped)))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let kept = self.ledger.amend(move |books| {
            let conclude =
                |((key, message), outcome): ((String, Message), _)| message.conclude(books, &key, outcome);
            taken.into_iter().zip(outcomes).map(conclude).collect::<Result<Vec<_>, _>>()
        });
        warnings.extend(kept.wait()?.into_iter().flatten());
        Ok(true)
    }

    /// The id and the body that announce the record `seq`, unless it has been purged.
    fn compose(&self, ledger: &dyn Snapshot, seq: Seq) -> Result<Option<(String, String)>, LedgerError> {
        let Some(record) = ledger.record(seq)? else { return Ok(None) };
        let Some((verdict, state)) = announced(&record) else { return Ok(None) };
        let Some(verdict) = ledger.record(verdict)? else { return Ok(None) };
        let action = verdict.read().ok().flatten().and_then(|it: HeldVerdict| it.request.action);
        let body = json!({
            "type": if state == ReviewState::Open { "review.opened".to_owned() } else { format!("review.{state}") },
            "timestamp": record.ts,
            "data": {
                "id": ReviewId::of(verdict.hash),
                "instance_id": self.ledger.instance_id(),
                "seq": verdict.seq,
                "action": action,
                "state": state,
            },
        });
        Ok(Some((format!("msg_{:.32}", record.hash), body.to_string())))
    }
}

impl Message {
    /// Gives its key.
    fn queue(&self, books: &Books<'_, '_>, pause: Duration) -> Result<String, LedgerError> {
        let key =
            format!("{:.3}/{:020}", books.now().checked_add(pause).unwrap_or(Timestamp::MAX), self.seq.0);
        OUTBOX.put(books, &key, self).map(|()| key)
    }

    /// Gives a warning if it failed.
    fn conclude(
        self,
        books: &Books<'_, '_>,
        key: &str,
        outcome: Result<(), String>,
    ) -> Result<Option<String>, LedgerError> {
        // If the lease ran out, the message is another process's now.
        let is_ours = OUTBOX.get(books.view(), key)?.is_some();
        OUTBOX.remove(books, key)?;
        let Some(cause) = outcome.err().filter(|_| is_ours) else { return Ok(None) };
        let failed = format!("the webhook did not take the message of record {}: {cause}", self.seq);
        if books.now().duration_since(self.happened_at).unsigned_abs() >= GIVE_UP_AFTER {
            return Ok(Some(format!("{failed}; it is given up")));
        }
        // Up to a quarter more, so that what failed together does not come back together.
        let [spread] = random()?;
        let pause = Duration::from_secs(1 << self.failures.min(12)).min(LONGEST_PAUSE);
        Self { failures: self.failures + 1, ..self }.queue(books, pause + pause * spread.into() / 1024)?;
        Ok(Some(format!("{failed}; it will be sent again")))
    }
}

/// The verdict and the state in `record`, unless it is an approval after which more are needed.
fn announced(record: &Record) -> Option<(Seq, ReviewState)> {
    let StepOf { verdict, state } = record.read().ok()??;
    let is_news = |state: &_| *state != ReviewState::Open || record.is(RecordType::ApprovalRequested);
    Some((verdict.seq, state.filter(is_news)?))
}

fn due(ledger: &dyn Snapshot, now: Timestamp) -> Result<Vec<(String, Message)>, LedgerError> {
    let (first, now) = (OUTBOX.first(ledger, "", SENT_AT_ONCE)?, format!("{now:.3}~"));
    Ok(first.into_iter().take_while(|(key, _)| *key < now).collect())
}
