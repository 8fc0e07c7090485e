//! The shared inputs that earlier records loaded, each held to its digest.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, OnceLock},
};

use onus_json::{Digest, Fault, Node, deserialize};
use onus_records::{ClaimsInputs, InputKind, Narrowing, RouteQuestion, RoutingInputs, Shared, Substrate};
use onus_routing::{Catalog, RouteState, Router};
use onus_rules::Policy;
use onus_sigma::Term;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{
    Failure, Obstacle,
    difference::{diverged, path},
};

/// A gateway replaces its snapshot within a second, so a verdict reads one of the last so many.
pub const STATES_KEPT: usize = 1024;

/// What a decision may read.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Each input, with the record that loaded it, or why that record is no good.
    loaded: BTreeMap<(InputKind, Digest), (u64, Result<Loaded, Fault>)>,
    /// The newest `proposal` records.
    states: VecDeque<State>,
}

#[derive(Debug)]
enum Loaded {
    Policy(Box<Policy>),
    Substrate(Box<Substrate>),
    Catalog(Arc<Catalog>),
    /// Only a catalog's schema can admit it, so its identity is checked when it is used.
    Term(Value),
}

#[derive(Debug)]
struct State {
    seq: u64,
    digest: Digest,
    payload: String,
    /// Its join with the first catalog that it was read with.
    joined: OnceLock<(Digest, Arc<RouteState>)>,
}

impl Inputs {
    /// Takes in a `policy_loaded` or a `proposal` record. One that is not understood matters only if a decision reads it.
    pub fn load(&mut self, seq: u64, payload: &str) {
        match serde_json::from_str::<Shared<IgnoredAny>>(payload) {
            Ok(Shared { kind: InputKind::RouteState, digest, .. }) => self.states.push_back(State {
                seq,
                digest,
                payload: payload.to_owned(),
                joined: OnceLock::new(),
            }),
            Ok(Shared { kind, digest, .. }) => {
                _ = self.loaded.entry((kind, digest)).or_insert_with(|| (seq, Loaded::read(payload)))
            }
            Err(_) => {}
        }
    }

    /// Forgets old route state, once no verdict is waiting to be replayed.
    pub fn trim(&mut self) {
        self.states.drain(..self.states.len().saturating_sub(STATES_KEPT));
        self.states.iter_mut().for_each(|state| _ = state.joined.take());
    }

    /// The policy and the substrate that the verdict at `seq` read.
    pub fn grounds(&self, seq: u64, read: &ClaimsInputs) -> Result<(&Policy, &Substrate), Failure> {
        match (
            self.get(seq, InputKind::Policy, read.policy)?,
            self.get(seq, InputKind::Substrate, read.substrate)?,
        ) {
            (Loaded::Policy(policy), Loaded::Substrate(substrate)) => Ok((policy, substrate)),
            _ => Err(Obstacle::Unreadable.because("its inputs are not a policy and a substrate")),
        }
    }

    /// The catalog that it read.
    pub fn catalog(&self, seq: u64, digest: Digest) -> Result<&Arc<Catalog>, Failure> {
        match self.get(seq, InputKind::Catalog, digest)? {
            Loaded::Catalog(catalog) => Ok(catalog),
            _ => Err(Obstacle::Unreadable.because("its catalog is not one")),
        }
    }

    /// What ranked the routes for it: the profile or the term that it names, within its envelopes.
    pub fn router(&self, seq: u64, read: RoutingInputs, request: &RouteQuestion) -> Result<Router, Failure> {
        let schema = &self.catalog(seq, read.catalog)?.schema;
        let policy = match (read.profile, &request.policy_ir) {
            (Some(digest), None) => {
                self.term(seq, InputKind::Profile, digest, |term| schema.admit_policy(term))?
            }
            (None, Some(text)) => schema.admit_policy(&Node::root(&parse_term(text)?))?,
            _ => {
                return Err(
                    Obstacle::Unreadable.because("it must name a profile or hold a term, and not both")
                );
            }
        };
        self.router_under(seq, read, policy, &request.narrowing)
    }

    /// The same, with `policy` in place of its own.
    pub fn router_under(
        &self,
        seq: u64,
        read: RoutingInputs,
        mut policy: onus_sigma::Policy,
        narrowing: &Narrowing,
    ) -> Result<Router, Failure> {
        let catalog = self.catalog(seq, read.catalog)?;
        for digest in [Some(read.envelope), read.token_envelope].into_iter().flatten() {
            policy = policy.within(
                &self.term(seq, InputKind::Envelope, digest, |it| catalog.schema.admit_envelope(it))?,
            );
        }
        Ok(Router::new(Arc::clone(catalog), policy, narrowing, read)?)
    }

    /// The route state that it read, if it read any.
    pub fn state(&self, seq: u64, read: RoutingInputs) -> Result<Option<Arc<RouteState>>, Failure> {
        let Some(digest) = read.state else { return Ok(None) };
        let state = self.states.iter().rfind(|state| state.digest == digest && state.seq < seq);
        let missing = || format!("no recent proposal holds the route state {digest}");
        let state = state.ok_or_else(|| Obstacle::InputMissing.because(missing()))?;
        if let Some((_, joined)) = state.joined.get().filter(|(with, _)| *with == read.catalog) {
            return Ok(Some(Arc::clone(joined)));
        }
        let content = shared(&state.payload)?.content;
        let joined = Arc::new(RouteState::read(self.catalog(seq, read.catalog)?, &Node::root(&content))?);
        if joined.digest() != digest {
            let (at, found) = (state.seq, joined.digest());
            return Err(
                Obstacle::InputAltered.because(format!("record {at}: its digest is {found}, not {digest}"))
            );
        }
        _ = state.joined.set((read.catalog, Arc::clone(&joined)));
        Ok(Some(joined))
    }

    /// What an input calls itself.
    pub(crate) fn name(&self, kind: InputKind, digest: Digest) -> Option<String> {
        match self.get(u64::MAX, kind, digest).ok()? {
            Loaded::Policy(policy) => policy.document().get("name")?.as_str().map(str::to_owned),
            Loaded::Substrate(substrate) => json!(substrate.identity.scope).as_str().map(str::to_owned),
            Loaded::Catalog(_) | Loaded::Term(_) => None,
        }
    }

    fn get(&self, seq: u64, kind: InputKind, digest: Digest) -> Result<&Loaded, Failure> {
        match self.loaded.get(&(kind, digest)).filter(|(loaded_at, _)| *loaded_at < seq) {
            Some((_, Ok(loaded))) => Ok(loaded),
            Some((at, Err(fault))) => Err(Obstacle::InputAltered.because(format!("record {at}: {fault}"))),
            None => {
                Err(Obstacle::InputMissing.because(format!("no earlier record loads the {kind} {digest}")))
            }
        }
    }

    fn term<T: Clone + Into<Term>>(
        &self,
        seq: u64,
        kind: InputKind,
        digest: Digest,
        admit: impl Fn(&Node<'_>) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        let Loaded::Term(term) = self.get(seq, kind, digest)? else {
            return Err(Obstacle::Unreadable.because(format!("its {kind} is not one")));
        };
        let term = admit(&Node::root(term))?;
        let identity = term.clone().into().encoding().identity();
        if identity == digest {
            return Ok(term);
        }
        Err(diverged(&path("read").join(&*kind.to_string()), Some(&json!(digest)), Some(&json!(identity))))
    }
}

impl Loaded {
    fn read(payload: &str) -> Result<Self, Fault> {
        let Shared { content, digest, kind } = shared(payload)?;
        let content = Node::at(&content, path("content"));
        let (found, loaded) = match kind {
            InputKind::Policy => {
                Policy::stored(content.value()).map(|it| (it.hash(), Self::Policy(it.into())))?
            }
            InputKind::Substrate => {
                Substrate::new(content.value(), None).map(|it| (it.digest, Self::Substrate(it.into())))?
            }
            InputKind::Catalog => Catalog::read(&content).map(|it| (it.digest, Self::Catalog(it.into())))?,
            _ => (digest, Self::Term(parse_term(content.string()?)?)),
        };
        if found != digest {
            return Err(content.fault(format!("its digest is {found}, not {digest}")));
        }
        Ok(loaded)
    }
}

fn shared(payload: &str) -> Result<Shared, Fault> {
    deserialize(&Node::root(&onus_json::parse(payload)?))
}

fn parse_term(text: &str) -> Result<Value, Fault> {
    Ok(onus_json::parse_rounding(text)?)
}
