//! The course of one tool call: decided, perhaps held for a person, forwarded, and its outcome recorded.

use std::{fmt::Display, sync::Arc, time::Duration};

use onus_domain::{Basis, ToolCall};
use onus_instance::Instance;
use onus_kernel::{Gated, Refusal, Release};
use onus_records::{ActorStanding, Gate, Principal, Review, ReviewState, Salt, Seq, ToolOutcome, ToolStatus};
use rmcp::model::{CallToolResult, ContentBlock, RequestId};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    channel::Channel,
    message::{Message, Object, PROGRESS},
};

/// The member of a result's `_meta` that ties it to the chain.
const RECORD: &str = "onus/record";
/// How often a call that waits says so. Clients restart their time limit on progress.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Who calls the tools, and what decides.
#[derive(Debug)]
pub struct Guard {
    /// Where calls are decided and recorded.
    pub instance: Arc<Instance>,
    /// The policy.
    pub basis: Basis,
    /// The caller in each record.
    pub caller: Principal,
    /// The actor of each call.
    pub actor: Option<String>,
}

pub(crate) struct Call {
    guard: Arc<Guard>,
    channel: Arc<Channel>,
    id: RequestId,
    cancellation: oneshot::Receiver<Message>,
}

/// Why a call has no result from the server.
enum Stop {
    /// The client wants no reply.
    Cancelled,
    Refused(Refusal),
    Failed(String),
}

impl Call {
    pub(crate) fn begin(guard: Arc<Guard>, channel: Arc<Channel>, id: RequestId, request: &Message) -> Self {
        let cancellation = channel.flights(|flights| flights.call(&id, request));
        Self { guard, channel, id, cancellation }
    }

    pub(crate) async fn run(mut self, request: Message) {
        let has_result_types = request.own_version().is_some();
        let ended = match self.release(&request).await {
            Ok(release) => self.execute(release, request).await,
            Err(stop) => Err(stop),
        };
        self.channel.flights(|flights| flights.end_call(&self.id));
        let reply = match ended {
            Ok(reply) => reply,
            Err(Stop::Cancelled) => return,
            Err(Stop::Failed(cause)) => Message::stand_in(self.id, cause).text,
            Err(Stop::Refused(refusal)) => {
                let reason = format!("Onus did not allow this call: {refusal}");
                let mut result = CallToolResult::error(vec![ContentBlock::text(reason)]);
                result.result_type.take_if(|_| !has_result_types);
                let result = Object::of(&result).with("_meta", json!({RECORD: {"seq": refusal.verdict.seq}}));
                Object::of(&json!({"jsonrpc": "2.0", "id": self.id})).with("result", result).to_string()
            }
        };
        self.channel.tell_client(reply).await;
    }

    async fn release(&mut self, request: &Message) -> Result<Release, Stop> {
        let Guard { instance, basis, caller, actor } = &*Arc::clone(&self.guard);
        let arguments = request.params.raw("arguments").filter(|text| *text != "null");
        let call = ToolCall {
            name: request.params.get("name").unwrap_or_default(),
            arguments: Ok(arguments.unwrap_or_default().to_owned()),
            actor: actor.clone(),
            actor_standing: ActorStanding::Vouched,
            gate: Gate::Mcp,
            call: None,
        };
        let mut gated = instance.kernel().gate(*caller, basis, call).await;
        let (token, mut beats) = (request.progress_token(), 0);
        loop {
            let review = match gated.map_err(undecided)? {
                Gated::Released(release) => {
                    if let Some(token) = token.filter(|_| beats > 0) {
                        self.channel.flights(|flights| flights.shift(token, beats.into()));
                    }
                    return Ok(release);
                }
                Gated::Refused(refusal) => return Err(Stop::Refused(refusal)),
                Gated::Held(review) => review,
            };
            if beats == 0 {
                tracing::info!("a call waits for review {}", review.id);
            }
            self.wait(&review, token.as_ref(), &mut beats).await?;
            gated = instance.kernel().redeem(*caller, &review.id).await;
        }
    }

    /// Waits until `review` is settled. If the wait is given up it stays open, and the same call can use it later.
    async fn wait(&mut self, review: &Review, token: Option<&Value>, beats: &mut u32) -> Result<(), Stop> {
        let waiting = async {
            loop {
                if let Some(token) = token {
                    let message = format!("Waiting for a person to review this call ({})", review.id);
                    let params = json!({"progressToken": token, "progress": *beats, "message": message});
                    let notice = json!({"jsonrpc": "2.0", "method": PROGRESS, "params": params});
                    self.channel.tell_client(notice.to_string()).await;
                }
                *beats = beats.saturating_add(1);
                let now = self.guard.instance.await_review(&review.id, HEARTBEAT).await.map_err(undecided)?;
                if now.state != ReviewState::Open {
                    return Ok(());
                }
            }
        };
        tokio::select! {
            biased;
            _ = &mut self.cancellation => Err(Stop::Cancelled),
            () = self.channel.leaving.cancelled() => {
                Err(Stop::Failed(format!("the session ended while the call waited for review {}", review.id)))
            }
            settled = waiting => settled,
        }
    }

    /// Forwards the call, and gives the reply once its outcome is on record.
    async fn execute(&mut self, release: Release, request: Message) -> Result<String, Stop> {
        let unknown = ToolOutcome { status: ToolStatus::Unknown, result_sha256: None };
        let (reply, outcome) = match self.forward(request).await {
            Ok(reply) if reply.is_stand_in => (Ok(reply.text), unknown),
            Ok(reply) => match sealed(reply, release.verdict.seq) {
                Ok((reply, outcome)) => (Ok(reply), outcome),
                Err(cause) => (Err(unrecorded(cause)), unknown),
            },
            Err(stop) => (Err(stop), unknown),
        };
        let recorded = self.guard.instance.kernel().conclude_tool(release, outcome).await.map_err(unrecorded);
        reply.and_then(|reply| recorded.map(|()| reply))
    }

    async fn forward(&mut self, request: Message) -> Result<Message, Stop> {
        let (channel, id) = (&self.channel, &self.id);
        let gone =
            || Stop::Failed("the server did not answer before the end; the tool may have run".to_owned());
        let room = tokio::select! {
            biased;
            _ = &mut self.cancellation => return Err(Stop::Cancelled),
            room = channel.to_server.reserve() => room.map_err(|_| gone())?,
        };
        let reply = channel.flights(|flights| flights.expect_reply(id));
        room.send(request);
        tokio::select! {
            biased;
            reply = reply => reply.map_err(|_| gone()),
            notice = &mut self.cancellation => {
                _ = channel.to_server.send(notice.map_err(|_| gone())?).await;
                Err(Stop::Cancelled)
            }
            () = channel.over.cancelled() => Err(gone()),
        }
    }
}

/// The server's reply with its salt added, and what the chain keeps of it.
fn sealed(reply: Message, seq: Seq) -> Result<(String, ToolOutcome), impl Display> {
    let Some(result) = reply.members.get::<Object>("result") else {
        let is_error = reply.members.raw("error").is_some();
        let status = if is_error { ToolStatus::Error } else { ToolStatus::Unknown };
        return Ok((reply.text, ToolOutcome { status, result_sha256: None }));
    };
    // A task's handle, or a request for more input, says nothing yet of what the tool did.
    let is_unfinished = result.get::<String>("resultType").is_some_and(|kind| kind != "complete")
        || result.get::<Object>("task").is_some();
    let status = match result.get("isError") {
        Some(true) => ToolStatus::Error,
        _ if is_unfinished => ToolStatus::Unknown,
        _ => ToolStatus::Ok,
    };
    let meta = result.get::<Object>("_meta").unwrap_or_default();
    let result = result.without("_meta");
    // A client that has only parsed the result can write the canonical form again.
    let text = result.to_string();
    let canonical = onus_json::parse(&text).ok().and_then(|value| onus_json::chain_form(&value).ok());
    onus_ledger::random().map(Salt::new).map(|salt| {
        let result_sha256 = Some(salt.commit(canonical.unwrap_or(text).as_bytes()));
        let result = result.with("_meta", meta.with(RECORD, json!({"seq": seq, "salt": salt.as_str()})));
        (reply.members.with("result", result).to_string(), ToolOutcome { status, result_sha256 })
    })
}

fn undecided(cause: impl Display) -> Stop {
    tracing::error!("a call could not be decided: {cause}");
    Stop::Failed("the call could not be decided and recorded, so the tool did not run".to_owned())
}

fn unrecorded(cause: impl Display) -> Stop {
    tracing::error!("a call's outcome could not be recorded: {cause}");
    Stop::Failed(
        "the call went to the server, but its outcome could not be recorded; do not repeat it".to_owned(),
    )
}
