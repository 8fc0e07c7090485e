//! `routing.route`: which routes may serve a request and in what order, and what a call then did.

mod attempt;
mod call;
mod catalog;
mod commitment;
mod cost;
mod guard;
mod observation;
mod provider;
mod ranking;
mod recollection;
mod settings;
mod terms;
mod trial;
mod walk;
mod xform;

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError},
};

use onus_json::{Digest, Fault, Node};
use onus_ledger::{Entry, Input, Masker, Principal, random};
use onus_sigma::{Envelope, Policy, Requirements, Schema};
use serde_json::json;

use self::terms::{Admitted, Cache, Compiled};
pub use self::{
    attempt::{Attempt, Ending, FailureReason, Halt, Skip},
    call::{Call, Outcome, Saved},
    catalog::{Caps, Route},
    commitment::Salt,
    cost::{Cost, Money, Uncounted, Usage},
    guard::{Guard, GuardMode, GuardResult, Guarding},
    observation::Observation,
    provider::{Dialect, Endpoint, Provider},
    ranking::{Narrowing, RankedRoute, Ranking, RejectedRoute},
    recollection::Recollection,
    walk::{Next, Penalty, Step, Stop},
    xform::{SAMPLING_PARAMETERS, TextFilter},
};
pub(crate) use self::{
    call::CallFacts,
    catalog::Catalog,
    observation::Snapshot,
    ranking::{Question, Read, Router},
    walk::{Course, FailoverVersion},
};
use crate::{
    Document, FileFault, Kernel, KernelError, Prepared, Settings, deserialize, read_text,
    verdict::verdict_entry,
};

pub(crate) const DEFAULT_PROFILE: &str = "default";
/// The most that a request's requirements and scope may hold, as JSON.
const MAX_REQUIREMENTS_BYTES: usize = 1024;

/// A host's providers, routes, envelope and profiles.
#[derive(Debug)]
pub struct Routing {
    catalog: Arc<Catalog>,
    catalog_input: Arc<Input>,
    envelope: Admitted<Envelope>,
    profiles: BTreeMap<String, Arc<Admitted<Policy>>>,
    providers: BTreeMap<String, Provider>,
    cache: Cache,
}

/// What a caller asks of routing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RouteRequest {
    /// The policy that ranks the routes, under the host's envelope.
    pub policy: PolicyChoice,
    /// What a route must offer. A caller's are read by [`require`](Self::require).
    pub requirements: Requirements,
    /// What a scoped route must equal.
    pub scope: Option<String>,
    /// Seeds a policy that samples. A fresh one is drawn, and recorded, by default.
    pub seed: Option<i64>,
    /// The envelope of the caller's token, as JSON text. It holds as well as the host's.
    pub envelope: Option<String>,
    /// A pin, or whatever else rules routes out.
    pub narrowing: Narrowing,
    /// The routes as they were observed. By default, nothing is known of them.
    pub observed: Option<Arc<Observation>>,
}

/// Whose policy ranks the routes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum PolicyChoice {
    /// The host's default profile.
    #[default]
    Default,
    /// One of the host's profiles.
    Profile(String),
    /// The caller's own term, as [`Routing::schema`] admitted it.
    Term(Box<Policy>),
    /// The caller's own term, as JSON text.
    Text(String),
}

impl RouteRequest {
    /// Reads a request's `requirements`, wherever it came from. Σ_pol ignores one that it does not know, so a
    /// misspelt one would go unmet in silence.
    pub fn require(&mut self, asked: &serde_json::Value) -> Result<(), Fault> {
        let asked = Node::at(asked, ["requirements"].into_iter().collect());
        asked.only_keys(&[
            "needs",
            "min_context",
            "model_family",
            "tier",
            "privacy",
            "min_tok_s",
            "scope",
        ])?;
        let need = |word: &Node<'_>| word.choice("need", &settings::CAPABILITIES.map(|name| (name, ())));
        asked.optional("needs").map(|needs| needs.list(need)).transpose()?;
        let privacy = [("no_log", ()), ("tee_required", ())];
        asked.optional("privacy").map(|it| it.choice("privacy", &privacy)).transpose()?;
        self.requirements = deserialize(&asked)?;
        self.scope = asked.optional("scope").as_ref().map(deserialize).transpose()?.or(self.scope.take());
        Ok(())
    }
}

impl Routing {
    /// What a term may name on this host.
    pub fn schema(&self) -> &Schema {
        &self.catalog.schema
    }

    /// What records call the catalog.
    pub fn catalog_digest(&self) -> Digest {
        self.catalog.digest
    }

    /// The routes, in the catalog's order.
    pub fn routes(&self) -> &[Route] {
        &self.catalog.routes
    }

    /// The providers, by name.
    pub fn providers(&self) -> &BTreeMap<String, Provider> {
        &self.providers
    }

    /// The names of the profiles.
    pub fn profiles(&self) -> impl Iterator<Item = &str> {
        self.profiles.keys().map(String::as_str)
    }

    /// What no call can exceed.
    pub fn caps(&self) -> &Caps {
        &self.catalog.caps
    }

    /// The guard of every call.
    pub fn guard(&self) -> Option<&Guard> {
        self.catalog.guard.as_ref()
    }
}

impl Kernel {
    /// The routing in force.
    pub fn routing(&self) -> Arc<Routing> {
        Arc::clone(&self.routing.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Reads the providers, routes and profiles again, and records that `admin` did. Calls in flight
    /// keep the routing that they began with, and after an error so does everyone.
    pub fn reload_routing(&self, admin: Principal) -> Result<Arc<Routing>, KernelError> {
        let Settings { folder, file, masker, .. } = &self.settings;
        // The whole file must be good, or the next start would fail; and masking is not reloaded.
        let read =
            |root: &Node<'_>| Settings::read(folder, file, root).and_then(|_| Routing::read(root, masker));
        let routing =
            read_text(file, Document::MAX_BYTES).and_then(|text| Document::toml(file, text)?.read(read));
        let routing = Arc::new(routing.map_err(FileFault::without_folder)?);
        let action = json!({
            "action": "routing.reload",
            "caller": admin,
            "catalog": routing.catalog.digest,
            "envelope": routing.envelope.identity,
        });
        self.ledger.submit(Entry::admin_action(&action)?).wait()?;
        *self.routing.write().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&routing);
        Ok(routing)
    }

    /// Ranks the configured routes for `request`.
    pub fn route(
        &self,
        caller: Principal,
        request: RouteRequest,
    ) -> Result<Prepared<'_, Ranking>, KernelError> {
        let asked = self.ask(request, None)?;
        if asked.observed.routing().routes().is_empty() {
            return Err(KernelError::Refused(
                "there are no routes to rank; add [[routes]] to onus.toml in the instance's folder"
                    .to_owned(),
            ));
        }
        let (ranking, _, entry) = asked.rank(caller, usize::MAX)?;
        Ok(Prepared::without_package(&self.ledger, entry, ranking))
    }

    fn ask(&self, request: RouteRequest, call: Option<CallFacts>) -> Result<Asked, KernelError> {
        let masker = &self.settings.masker;
        let observed =
            request.observed.clone().unwrap_or_else(|| Arc::new(Observation::none(self.routing())));
        let compiled = observed.routing().compile(&request, masker)?;
        let (profile, policy_ir) = match request.policy {
            PolicyChoice::Default => (Some(DEFAULT_PROFILE.to_owned()), None),
            PolicyChoice::Profile(name) => (Some(name), None),
            PolicyChoice::Term(_) | PolicyChoice::Text(_) => (None, Some(compiled.policy.text.clone())),
        };
        let question = Question {
            profile,
            policy_ir,
            requirements: deserialize(&Node::root(&masked(&request.requirements, &request.scope, masker)?))?,
            scope: request.scope.map(|scope| masker.text(&scope)),
            seed: request.seed.map_or_else(|| random().map(|bytes| u32::from_le_bytes(bytes).into()), Ok)?,
            narrowing: request.narrowing,
            call,
        };
        Ok(Asked { question, compiled, observed })
    }
}

/// A masked request, with all that ranking it will read.
struct Asked {
    question: Question,
    compiled: Arc<Compiled>,
    observed: Arc<Observation>,
}

impl Asked {
    /// The ranking with at most `named` routes in each list, the whole order, and the verdict.
    fn rank(&self, caller: Principal, named: usize) -> Result<(Ranking, Course, Entry), KernelError> {
        let Compiled { router, inputs, .. } = &*self.compiled;
        let (plan, verdict) = router.rank(&self.question, self.observed.snapshot());
        let inputs = inputs.iter().chain(self.observed.input()).cloned().collect();
        let ranking = router.named(&plan, self.question.seed, named);
        let course = Course { router: Arc::clone(router), ordered: plan.ordered };
        Ok((ranking, course, verdict_entry(verdict, caller, inputs)?))
    }
}

fn masked(
    requirements: &Requirements,
    scope: &Option<String>,
    masker: &Masker,
) -> Result<serde_json::Value, KernelError> {
    let requirements = onus_json::to_value(requirements)?;
    if requirements.to_string().len() + scope.as_ref().map_or(0, String::len) > MAX_REQUIREMENTS_BYTES {
        let cause =
            format!("the requirements and scope are larger than the limit of {MAX_REQUIREMENTS_BYTES} bytes");
        return Err(KernelError::TooLarge(cause));
    }
    Ok(masker.json(&requirements)?.into_inner())
}
