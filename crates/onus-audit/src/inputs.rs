//! The shared inputs that earlier records loaded, each held to its digest.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, OnceLock},
};

use onus_json::{Digest, Fault, Node, deserialize};
use onus_records::{
    ClaimsInputs, InputKind, Narrowing, RecordType, RouteQuestion, RoutingInputs, Shared, Substrate,
};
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
    policies: Loaded<Policy>,
    substrates: Loaded<Substrate>,
    catalogs: Loaded<Arc<Catalog>>,
    /// Only a catalog's schema can admit a term, so its identity is checked when it is used.
    terms: Loaded<Value>,
    /// The newest `proposal` records.
    states: VecDeque<State>,
}

/// Each input, with the record that loaded it, or why that record is no good.
type Loaded<T> = BTreeMap<(InputKind, Digest), (u64, Result<T, Fault>)>;

#[derive(Debug)]
struct State {
    seq: u64,
    digest: Digest,
    payload: String,
    /// Its join with the first catalog that it was read with.
    joined: OnceLock<(Digest, Arc<RouteState>)>,
}

impl Inputs {
    /// Takes in the record at `seq`, if it holds an input. One that is not understood matters only if a decision reads it.
    pub fn load(&mut self, seq: u64, record_type: &str, payload: Option<&str>) {
        let Some((payload, Ok(named))) = payload.map(|it| (it, serde_json::from_str(it))) else { return };
        let Shared::<IgnoredAny> { kind, digest, .. } = named;
        if RecordType::named(record_type) != Some(kind.record_type()) {
            return;
        }
        let record = (seq, kind, digest, payload);
        match kind {
            InputKind::Policy => {
                keep(&mut self.policies, record, |it| Policy::stored(it.value()).map(|it| (it.hash(), it)))
            }
            InputKind::Substrate => keep(&mut self.substrates, record, |it| {
                Substrate::new(it.value(), None).map(|it| (it.digest, it))
            }),
            InputKind::Catalog => {
                keep(&mut self.catalogs, record, |it| Catalog::read(it).map(|it| (it.digest, it.into())))
            }
            InputKind::Envelope | InputKind::Profile => {
                keep(&mut self.terms, record, |it| Ok((digest, parse_term(it.string()?)?)))
            }
            InputKind::RouteState => self.states.push_back(State {
                seq,
                digest,
                payload: payload.to_owned(),
                joined: OnceLock::new(),
            }),
        }
    }

    /// Forgets old route state, once no verdict is waiting to be replayed.
    pub fn trim(&mut self) {
        self.states.drain(..self.states.len().saturating_sub(STATES_KEPT));
        self.states.iter_mut().for_each(|state| _ = state.joined.take());
    }

    /// The policy and the substrate that the verdict at `seq` read.
    pub fn grounds(&self, seq: u64, read: &ClaimsInputs) -> Result<(&Policy, &Substrate), Failure> {
        Ok((
            self.policy(seq, read.policy)?,
            get(&self.substrates, seq, InputKind::Substrate, read.substrate)?,
        ))
    }

    /// The policy alone.
    pub fn policy(&self, seq: u64, digest: Digest) -> Result<&Policy, Failure> {
        get(&self.policies, seq, InputKind::Policy, digest)
    }

    /// The catalog that it read.
    pub fn catalog(&self, seq: u64, digest: Digest) -> Result<&Arc<Catalog>, Failure> {
        get(&self.catalogs, seq, InputKind::Catalog, digest)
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
        let policy = get(&self.policies, u64::MAX, kind, digest).map(|it| json!(it.document().get("name")));
        let scope = |_| get(&self.substrates, u64::MAX, kind, digest).map(|it| json!(it.identity.scope));
        policy.or_else(scope).ok()?.as_str().map(str::to_owned)
    }

    fn term<T: Clone + Into<Term>>(
        &self,
        seq: u64,
        kind: InputKind,
        digest: Digest,
        admit: impl Fn(&Node<'_>) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        let term = admit(&Node::root(get(&self.terms, seq, kind, digest)?))?;
        let identity = term.clone().into().encoding().identity();
        if identity == digest {
            return Ok(term);
        }
        Err(diverged(&path("read").join(&*kind.to_string()), Some(&json!(digest)), Some(&json!(identity))))
    }
}

/// `read` gives what a record's content is, with the digest that it really has.
fn keep<T>(
    loaded: &mut Loaded<T>,
    (seq, kind, digest, payload): (u64, InputKind, Digest, &str),
    read: impl Fn(&Node<'_>) -> Result<(Digest, T), Fault>,
) {
    let checked = |Shared { content, .. }| {
        let content = Node::at(&content, path("content"));
        let (found, input) = read(&content)?;
        (found == digest)
            .then_some(input)
            .ok_or_else(|| content.fault(format!("its digest is {found}, not {digest}")))
    };
    loaded.entry((kind, digest)).or_insert_with(|| (seq, shared(payload).and_then(checked)));
}

fn get<T>(loaded: &Loaded<T>, seq: u64, kind: InputKind, digest: Digest) -> Result<&T, Failure> {
    match loaded.get(&(kind, digest)).filter(|(loaded_at, _)| *loaded_at < seq) {
        Some((_, Ok(input))) => Ok(input),
        Some((at, Err(fault))) => Err(Obstacle::InputAltered.because(format!("record {at}: {fault}"))),
        None => Err(Obstacle::InputMissing.because(format!("no earlier record loads the {kind} {digest}"))),
    }
}

fn shared(payload: &str) -> Result<Shared, Fault> {
    deserialize(&Node::root(&onus_json::parse(payload)?))
}

fn parse_term(text: &str) -> Result<Value, Fault> {
    Ok(onus_json::parse_rounding(text)?)
}
