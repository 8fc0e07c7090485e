//! `onus run`: one frozen package, with no instance behind it. It takes no token and signs nothing.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    middleware::from_fn_with_state,
    routing::{get, post},
};
use onus_domain::{Action, Standalone, Submission};
use serde_json::{Value, json};

use crate::{
    Limits, Listener, ServeError,
    api::requests::{DecideRequest, VerifyRequest},
    body::Body,
    metrics::Metrics,
    observe::observe,
    problem::Problem,
    work::{Queue, blocking},
};

struct Engine {
    package: Standalone,
    queue: Queue,
}

/// Serves `/identity`, `/health`, `/verify` and `/decide` for `package` until SIGTERM or SIGINT.
pub async fn run_standalone(
    package: Standalone,
    listener: Listener,
    limits: Limits,
) -> Result<(), ServeError> {
    let identity = Json(package.identity().map_err(onus_instance::InstanceError::from)?);
    let health = Json(json!({"status": "ok", "substrate_identity": package.domain().substrate_identity()}));
    let depth = if package.domain().has_reader() { limits.reader_queue_depth } else { limits.queue_depth };
    let router = Router::new()
        .route("/identity", get(identity))
        .route("/health", get(health))
        .route("/verify", post(verify))
        .route("/decide", post(decide))
        .layer(from_fn_with_state((Arc::new(Metrics::new()), None, limits.body()), observe))
        .with_state(Arc::new(Engine { package, queue: Queue::new("decisions", depth) }));
    listener.serve(router, limits.client_time).await
}

async fn verify(
    State(engine): State<Arc<Engine>>,
    Body(request): Body<VerifyRequest>,
) -> Result<Json<Value>, Problem> {
    engine.answer(request.submission()?, None).await
}

async fn decide(
    State(engine): State<Arc<Engine>>,
    Body(request): Body<DecideRequest>,
) -> Result<Json<Value>, Problem> {
    let (submission, action) = request.parts();
    engine.answer(submission, Some(action)).await
}

impl Engine {
    async fn answer(
        self: Arc<Self>,
        submission: Submission,
        action: Option<Action>,
    ) -> Result<Json<Value>, Problem> {
        let place = self.queue.enter()?;
        blocking(move || (self.package.answer(&submission, action.as_ref()), drop(place)).0).await.map(Json)
    }
}
