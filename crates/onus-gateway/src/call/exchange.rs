//! Sending one request and reading its reply, against the clock and the client's patience.

use std::time::Duration;

use onus_providers::Provider;
use onus_records::{FailureReason, Halt};
use reqwest::Request;
use tokio::time::{Instant, timeout_at};

use super::{Run, milliseconds};
use crate::{
    MAX_BODY_BYTES, client::Client, eventstream, failure::Failure, head::JSON, members::Members,
    reply::Reply, request::Timeouts, sse, take_turns, upstream::Answer,
};

/// Why a reply was not read to its end.
pub(super) enum Cut {
    Failure(Failure),
    Halt(Halt),
}

enum Decoder {
    Lines(sse::Decoder),
    Frames(eventstream::Decoder),
}

pub(super) struct Exchange {
    pub(super) began: Instant,
    pub(super) status: Option<u16>,
    /// The wait for a stream's first token.
    pub(super) latency: Option<Duration>,
    /// The time spent waiting for the client, which says nothing of the provider.
    pub(super) held_up: Duration,
    ends_by: Instant,
    /// Until the first token has come.
    begins_by: Option<Instant>,
    /// How far each sign of life puts that off, unless a caller or a policy chose it. A model may think for minutes.
    renewal: Option<Duration>,
}

impl Exchange {
    /// A reply that is not streamed has no first token, so only a timeout that was asked for limits that.
    pub(super) fn new(run: &Run<'_>, asked: Timeouts) -> Self {
        let (began, cap) = (Instant::now(), run.routes.routing.catalog().caps.first_token_timeout_ms);
        let first_token =
            asked.first_token_ms.map(|asked| asked.min(cap)).or(run.request.stream.then_some(cap));
        let ends_by =
            asked.total_ms.map_or(run.terms.deadline, |ms| run.terms.deadline.min(began + milliseconds(ms)));
        let begins_by = first_token.map(|ms| began + milliseconds(ms)).filter(|&by| by < ends_by);
        let renewal = asked.first_token_ms.is_none().then(|| milliseconds(cap));
        Self { began, status: None, latency: None, held_up: Duration::ZERO, ends_by, begins_by, renewal }
    }

    pub(super) async fn run(
        &mut self,
        run: &mut Run<'_>,
        provider: &Provider,
        request: Request,
        reply: &mut Reply,
    ) -> Result<(), Cut> {
        let sent = run.gateway.upstream.send(provider, request);
        let answer = self.bounded(&mut run.client, sent).await?;
        self.status = Some(answer.status);
        let mut answer = self.bounded(&mut run.client, answer.accepted()).await?;
        if run.request.stream && !answer.is_of(JSON) {
            return self.relay(run, answer, reply).await;
        }
        let body = self.bounded(&mut run.client, answer.whole(MAX_BODY_BYTES)).await?;
        take_turns(run.gateway.calls_in_flight()).await;
        if run.request.is_count { reply.read_count(&body) } else { reply.read_whole(&body) }?;
        if run.request.stream {
            return Err(Failure::new(FailureReason::BadResponse, "the provider did not stream").into());
        }
        Ok(())
    }

    /// Nothing more is read until the client has taken what was, so a slow client slows the provider.
    async fn relay(&mut self, run: &mut Run<'_>, mut answer: Answer, reply: &mut Reply) -> Result<(), Cut> {
        let mut decoder = match answer.is_of(eventstream::MEDIA_TYPE) {
            true => Decoder::Frames(eventstream::Decoder::default()),
            false => Decoder::Lines(sse::Decoder::default()),
        };
        while !reply.has_ended() {
            let read = match self.bounded(&mut run.client, answer.chunk()).await {
                Ok(Some(chunk)) => decoder.read(Some(&chunk), reply),
                // What a clean end cuts in half is no event; whether the reply is whole decides.
                Ok(None) => {
                    let last =
                        decoder.read(None, reply).err().filter(|it| it.reason != FailureReason::BadResponse);
                    self.pass_on(run, reply).await?;
                    return Ok(last.map_or_else(|| reply.check_whole(), Err)?);
                }
                Err(Cut::Failure(broken)) if broken.reason == FailureReason::NetworkError => {
                    return Ok(reply.check_whole()?);
                }
                Err(cut) => return Err(cut),
            };
            if let Some(wait) = self.begins_by.and(self.renewal) {
                self.begins_by = Some(Instant::now() + wait).filter(|by| *by < self.ends_by);
            }
            self.pass_on(run, reply).await?;
            read?;
        }
        answer.release();
        Ok(reply.check_whole()?)
    }

    /// The client is sent nothing before the first real delta, so until then another route can serve it.
    async fn pass_on(&mut self, run: &mut Run<'_>, reply: &mut Reply) -> Result<(), Cut> {
        if !reply.has_begun() {
            return Ok(());
        }
        self.begins_by = None;
        self.latency.get_or_insert_with(|| self.began.elapsed());
        let frames = if run.is_held() { Vec::new() } else { reply.take_frames() };
        if frames.is_empty() {
            return Ok(());
        }
        // No other route can be tried now, so a long stream need not keep a large prompt.
        run.request.members = Members::default();
        let waiting = Instant::now();
        let is_there = timeout_at(self.ends_by, run.client.send(frames)).await;
        self.held_up += waiting.elapsed();
        match is_there {
            Ok(true) => Ok(()),
            Ok(false) => Err(Cut::Halt(Halt::ClientLeft)),
            Err(_) => Err(Cut::Halt(Halt::Deadline)),
        }
    }

    async fn bounded<T>(
        &self,
        client: &mut Client,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Cut> {
        let late = if self.begins_by.is_some() { "the first token was late" } else { "the reply was late" };
        tokio::select! {
            biased;
            () = client.left() => Err(Cut::Halt(Halt::ClientLeft)),
            () = tokio::time::sleep_until(self.begins_by.unwrap_or(self.ends_by)) => {
                Err(Failure::new(FailureReason::Timeout, late).into())
            }
            done = work => Ok(done?),
        }
    }
}

impl Decoder {
    /// Gives `reply` the events that a `chunk`, or the end of the stream, completes.
    fn read(&mut self, chunk: Option<&[u8]>, reply: &mut Reply) -> Result<(), Failure> {
        match (&mut *self, chunk) {
            (Self::Lines(lines), Some(chunk)) => lines.push(chunk)?,
            (Self::Lines(lines), None) => lines.end(),
            (Self::Frames(frames), chunk) => frames.push(chunk.unwrap_or_default())?,
        }
        while !reply.has_ended() {
            let event = match self {
                Self::Lines(lines) => lines.next_event(),
                Self::Frames(frames) => frames.next_event()?,
            };
            let Some(event) = event else { break };
            reply.read_event(event)?;
        }
        Ok(())
    }
}

impl From<Failure> for Cut {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}
