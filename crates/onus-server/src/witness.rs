//! `onus witness serve`: C2SP's `tlog-witness`, with no instance behind it. A log's signature stands for a token.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use jiff::Timestamp;
use onus_json::Digest;
use onus_tlog::{AddCheckpoint, LogKey};
use onus_witness::{Refusal, Witness, WitnessError};

use crate::{
    Limits, Listener, ServeError,
    body::{BodyLimits, Raw},
    problem::Problem,
    work::{Queue, blocking},
};

/// Requests take turns at the folder's lock, and each holds a thread meanwhile.
const WAITING: usize = 64;

struct Service {
    witness: Witness,
    logs: Vec<LogKey>,
    queue: Queue,
}

/// Cosigns the checkpoints of `logs` until SIGTERM or SIGINT.
pub async fn run_witness(witness: Witness, logs: Vec<LogKey>, listener: Listener) -> Result<(), ServeError> {
    tracing::info!(key = %witness.key(), log_keys = logs.len(), "witnessing");
    let time = Limits::default().client_time;
    let router = Router::new()
        .route("/add-checkpoint", post(add_checkpoint))
        .route("/{origin_sha256}/checkpoint", get(last_cosigned))
        .layer(Extension(BodyLimits { bytes: AddCheckpoint::MAX_BYTES, time }))
        .with_state(Arc::new(Service { witness, logs, queue: Queue::new("requests", WAITING) }));
    listener.serve(router, time).await
}

async fn add_checkpoint(State(service): State<Arc<Service>>, Raw(body): Raw) -> Result<Response, Problem> {
    let text =
        str::from_utf8(&body).map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body is not UTF-8"))?;
    let request: AddCheckpoint =
        text.parse().map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?;
    let (origin, size, place) = (request.note.origin.clone(), request.note.head.size, service.queue.enter()?);
    blocking(move || {
        let refusal =
            match (service.witness.add_checkpoint(&service.logs, request, Timestamp::now()), drop(place)).0 {
                Ok(cosignature) => {
                    tracing::info!(origin, size, "cosigned");
                    return Ok(cosignature.into_response());
                }
                Err(refusal) => refusal,
            };
        let status = match refusal {
            Refusal::Backwards => StatusCode::BAD_REQUEST,
            Refusal::Unsigned => StatusCode::FORBIDDEN,
            Refusal::UnknownLog => StatusCode::NOT_FOUND,
            Refusal::OtherSize(size) => {
                let kind = [(header::CONTENT_TYPE, "text/x.tlog.size")];
                return Ok((StatusCode::CONFLICT, kind, format!("{size}\n")).into_response());
            }
            Refusal::Inconsistent => {
                tracing::warn!(origin, size, "{refusal}; see `onus witness status`");
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Refusal::Failed(error) => return Err(failed(error)),
        };
        Err(Problem::new(status, refusal))
    })
    .await
}

async fn last_cosigned(
    State(service): State<Arc<Service>>,
    Path(wanted): Path<String>,
) -> Result<String, Problem> {
    let place = service.queue.enter()?;
    let notes = blocking(move || (service.witness.cosigned().map_err(failed), drop(place)).0).await?;
    let note = notes.iter().find(|note| Digest::of(&note.origin).to_string() == wanted);
    note.map(ToString::to_string)
        .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "this witness has cosigned nothing for that log"))
}

fn failed(error: WitnessError) -> Problem {
    Problem::logged(StatusCode::INTERNAL_SERVER_ERROR, "the witness's folder is unusable", error)
}
