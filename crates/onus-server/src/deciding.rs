//! The way of every request for a decision: a place in a queue, the kernel, and a durable answer.

use std::sync::Arc;

use axum::{
    extract::{FromRequest, Request},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use onus_domain::Domain;
use onus_gateway::{caller_in, name_record, take_turns};
use onus_instance::{Instance, InstanceError, Token};
use onus_json::Digest;
use onus_kernel::{Answer, Answered, Ask, KernelError, Prepared, Retry};
use onus_records::{ActorStanding, Caller, Link, PackageId, Reach};
use opentelemetry::Context;
use serde::de::DeserializeOwned;
use tokio::{sync::OwnedSemaphorePermit, task::JoinHandle};

use crate::{
    access::Secret, body::Raw, metrics::Metrics, problem::Problem, service::Service, supervisor::Supervised,
    traces,
};

const MAX_KEY_BYTES: usize = 255;
/// A request this small is decided in about the time that it would take to hand it to another thread.
const DECIDED_IN_PLACE: usize = 1 << 10;

/// An authenticated request for a decision, with its body.
pub(crate) struct Asked<T>(pub(crate) Asker, pub(crate) T);

pub(crate) struct Asker {
    pub(crate) service: Arc<Service>,
    pub(crate) token: Token,
    span: Option<Context>,
    retry: Option<Retry>,
    is_small: bool,
}

/// What it takes to prepare a decision.
#[derive(Clone, Copy)]
enum Effort {
    Ordinary,
    Reading,
}

/// What a ask is for.
#[derive(Clone)]
pub(crate) enum Target {
    /// A stored domain's id or name.
    Domain(String),
    /// The sources that come with the request.
    OwnSources,
    /// A deployment's id or name.
    Deployment(String),
    /// Whatever a package was issued for, in this process.
    OriginOf(PackageId),
}

impl<T: DeserializeOwned> FromRequest<Arc<Service>> for Asked<T> {
    type Rejection = Problem;

    async fn from_request(mut request: Request, service: &Arc<Service>) -> Result<Self, Problem> {
        let token = request.extensions_mut().remove::<Token>().zip(request.extensions_mut().remove());
        let (token, Secret(secret)) =
            token.ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "this needs a bearer token"))?;
        let key = request.headers().get("idempotency-key").cloned();
        if key.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
            return Err(Problem::new(
                StatusCode::BAD_REQUEST,
                format!("an Idempotency-Key is 1 to {MAX_KEY_BYTES} bytes"),
            ));
        }
        let (target, span) = (request.uri().clone(), request.extensions_mut().remove());
        let body = Raw::from_request(request, service).await?;
        service.count_bytes(&token, body.0.len())?;
        let digest = || Digest::of(format!("{} {}", Digest::of(&body.0), target.path()));
        // A person's JWT may be renewed between two tries, so their key must be its own secret.
        let retry = key.as_ref().map(HeaderValue::as_bytes).map(|key| {
            Retry::new(token.principal, if token.is_person { key } else { secret.as_bytes() }, key, digest())
        });
        Ok(Self(
            Asker {
                service: Arc::clone(service),
                token,
                span,
                retry,
                is_small: body.0.len() <= DECIDED_IN_PLACE,
            },
            body.parse()?,
        ))
    }
}

impl Asker {
    pub(crate) fn caller(&self) -> Caller {
        caller_in(self.token.principal, self.span.as_ref())
    }

    /// Has `ask` decided on `target`.
    pub(crate) async fn adjudicate(self, target: Target, mut ask: Ask) -> Result<Response, Problem> {
        let (service, caller) = (&self.service, self.caller());
        self.check_target(&target).await?;
        if let Ask::Decide(_, action) = &mut ask {
            action.actor_standing = self.standing_of(action.actor.as_deref())?;
        }
        if let Ask::Replay(id) = ask {
            // A replay records its package's text again, though its request has none.
            let bytes =
                service.quick(move |instance| instance.kernel().package(id).map(|it| it.text.len())).await?;
            service.count_bytes(&self.token, bytes)?;
        }
        let place = service.decisions.enter()?;
        if let Some(first) = self.first_answer().await? {
            return Ok(first);
        }
        let domain = match target {
            Target::Deployment(reference) => return Box::pin(self.relay(reference, ask, place)).await,
            Target::OwnSources => {
                let load = || service.slow(|instance| instance.domain(None, None, &()).map(Arc::new));
                Arc::clone(service.sourceless.get_or_try_init(load).await?)
            }
            Target::OriginOf(id) => service.slow(move |instance| instance.domain_of(id, &())).await?,
            Target::Domain(reference) => service.domain(reference).await?,
        };
        let place = self.place_for(domain.has_reader(), place)?;
        let effort = match ask {
            _ if domain.has_reader() => Effort::Reading,
            Ask::Evaluate(_) | Ask::Decide(..) if self.is_small => {
                return self.in_place(place, &domain, &ask).await;
            }
            _ => Effort::Ordinary,
        };
        self.record(place, effort, move |instance| instance.kernel().adjudicate(caller, &domain, &ask)).await
    }

    /// A domain that the token was not given, and a deployment of one, get the answer that an unknown one gets.
    async fn check_target(&self, target: &Target) -> Result<(), Problem> {
        let given = &self.token.domains;
        let (what, name) = match target.clone() {
            _ if *given == Reach::Any => return Ok(()),
            Target::OwnSources => return Ok(()),
            Target::Domain(reference) if given.has(&reference) => return Ok(()),
            Target::Domain(reference) => (
                "domain",
                self.service
                    .quick(move |instance| found(instance.hosted_domain(&reference).map(|it| it.name)))
                    .await?,
            ),
            Target::Deployment(reference) => (
                "deployment",
                self.service
                    .quick(move |instance| found(instance.domain_deployed_as(&reference)))
                    .await?
                    .flatten(),
            ),
            Target::OriginOf(id) => match self
                .service
                .quick(move |instance| instance.kernel().contents_of(id))
                .await?
                .subject
                .named
                .domain_name
                .as_deref()
                .cloned()
            {
                None => return Ok(()),
                name => ("domain", name),
            },
        };
        let unknown = || Problem::new(StatusCode::NOT_FOUND, format!("this token was given no such {what}"));
        name.filter(|name| given.has(name)).map(drop).ok_or_else(unknown)
    }

    fn standing_of(&self, actor: Option<&str>) -> Result<ActorStanding, Problem> {
        match (&self.token.actors, actor) {
            (Reach::Any, _) | (_, None) => Ok(ActorStanding::Vouched),
            (given, Some(actor)) if given.has(actor) => Ok(ActorStanding::Bound),
            (_, Some(actor)) => Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("this token was not given the actor \"{actor:.100}\""),
            )),
        }
    }

    /// Records whatever `prepare` decides, which must take little time.
    pub(crate) async fn decide<T: Answer>(
        self,
        prepare: impl FnOnce(&Instance) -> Result<Prepared<'_, T>, KernelError> + Send + 'static,
    ) -> Result<Response, Problem> {
        let place = self.service.decisions.enter()?;
        match self.first_answer().await? {
            Some(first) => Ok(first),
            None => self.record(place, Effort::Ordinary, prepare).await,
        }
    }

    async fn relay(
        &self,
        reference: String,
        ask: Ask,
        place: OwnedSemaphorePermit,
    ) -> Result<Response, Problem> {
        let (service, caller) = (&self.service, self.caller());
        let supervised = service.supervised(reference).await?;
        let place = self.place_for(supervised.deployed.has_reader(), place)?;
        let deployed = Arc::clone(&supervised.deployed);
        let relay = service.quick(move |instance| instance.kernel().relay(&deployed.basis, &ask)).await?;
        let reply = service.supervisor.call(&supervised, relay.path(), relay.body()).await?;
        self.record(place, Effort::Ordinary, move |instance| {
            instance.kernel().conclude(
                caller,
                (&supervised.deployed.basis, &supervised.deployed.substrate),
                relay,
                &reply,
            )
        })
        .await
    }

    /// Work with a reader gives up its place among the others, so that it cannot crowd them out.
    fn place_for(
        &self,
        has_reader: bool,
        place: OwnedSemaphorePermit,
    ) -> Result<OwnedSemaphorePermit, Problem> {
        if has_reader { self.service.readings.enter() } else { Ok(place) }
    }

    async fn first_answer(&self) -> Result<Option<Response>, Problem> {
        let Some(retry) = self.retry else { return Ok(None) };
        Ok(self
            .service
            .quick(move |instance| instance.kernel().first_answer(&retry))
            .await?
            .map(|it| self.respond(it)))
    }

    async fn record<T: Answer>(
        &self,
        place: OwnedSemaphorePermit,
        effort: Effort,
        prepare: impl FnOnce(&Instance) -> Result<Prepared<'_, T>, KernelError> + Send + 'static,
    ) -> Result<Response, Problem> {
        let (retry, metrics) = (self.retry, Arc::clone(&self.service.metrics));
        let work = move |instance: &Instance| prepare(instance).map(|it| commit(it, retry, place, metrics));
        let committing = match effort {
            Effort::Ordinary => self.service.quick(work).await?,
            Effort::Reading => self.service.slow(work).await?,
        };
        Ok(self.respond(committing.await??))
    }

    /// For a decision that takes microseconds, and no read of the database.
    async fn in_place(
        &self,
        place: OwnedSemaphorePermit,
        domain: &Domain,
        ask: &Ask,
    ) -> Result<Response, Problem> {
        let Service { instance, decisions, metrics, .. } = &*self.service;
        take_turns(decisions.taken()).await;
        let examined = instance.kernel().examine(domain, ask)?;
        take_turns(decisions.taken()).await;
        let prepared = instance.kernel().judge(self.caller(), examined)?;
        Ok(self.respond(commit(prepared, self.retry, place, Arc::clone(metrics)).await??))
    }

    fn respond(&self, Answered { json, seq, hash, made, review }: Answered) -> Response {
        name_record(self.span.as_ref(), Link { seq, hash });
        let record = [("onus-record-seq", seq.to_string()), ("onus-record-hash", hash.to_string())];
        let repeated = made.is_none().then_some([("idempotent-replayed", "true")]);
        if let Some((span, (capability, outcome))) = self.span.as_ref().zip(made) {
            traces::note_decision(span, capability.to_string(), outcome);
        }
        let review = review.map(|id| [("onus-review", id.0)]);
        ([(header::CONTENT_TYPE, "application/json")], record, repeated, review, json).into_response()
    }
}

impl Service {
    /// The deployment with this id or name.
    pub(crate) async fn supervised(&self, reference: String) -> Result<Arc<Supervised>, Problem> {
        let deployment = self.quick(move |instance| instance.deployment(&reference)).await?;
        if let Some(known) = self.supervisor.known(deployment.id) {
            return Ok(known);
        }
        Ok(self.supervisor.adopt(self.quick(|instance| instance.deployed(deployment)).await?, None))
    }

    /// A stored domain. One that must first be loaded does not take a worker from the others.
    pub(crate) async fn domain(&self, reference: String) -> Result<Arc<Domain>, Problem> {
        match self.instance.hosted_if_loaded(&reference).await? {
            Some(domain) => Ok(domain),
            None => self.slow(move |instance| instance.hosted(&reference)).await,
        }
    }
}

/// A client that leaves cannot stop a commit, so a task of its own keeps the place and does the counting.
fn commit<T: Answer>(
    prepared: Prepared<'_, T>,
    retry: Option<Retry>,
    place: OwnedSemaphorePermit,
    metrics: Arc<Metrics>,
) -> JoinHandle<Result<Answered, KernelError>> {
    let answer = prepared.answer(retry);
    tokio::spawn(async move {
        let answered = answer.await;
        drop(place);
        answered.inspect(|answered| answered.made.iter().for_each(|made| metrics.count_decision(made)))
    })
}

fn found<T>(looked_up: Result<T, InstanceError>) -> Result<Option<T>, InstanceError> {
    match looked_up {
        Err(InstanceError::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}
