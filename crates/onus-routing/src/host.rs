//! A host's routes, envelope and profiles, and the terms that have been compiled under them.

use std::{collections::BTreeMap, sync::Arc};

use onus_json::{Digest, Fault, Node, deserialize};
use onus_masking::Masker;
use onus_records::{Guard, Input, InputKind, Narrowing, RoutingInputs};
use onus_sigma::{Envelope, Policy, Schema};
use serde_json::json;

use crate::{
    Caps, Catalog, DEFAULT_PROFILE, PolicyChoice, RouteRequest, Router, RoutingError,
    routes::read_routes,
    terms::{Admitted, Recent},
    xform::check_xform,
};

/// The largest term that a caller or a token may bring.
const MAX_TERM_BYTES: usize = 128 << 10;

/// A host's routes, envelope and profiles.
#[derive(Debug)]
pub struct Routing {
    catalog: Arc<Catalog>,
    catalog_input: Arc<Input>,
    envelope: Admitted<Envelope>,
    profiles: BTreeMap<String, Arc<Admitted<Policy>>>,
    cache: Cache,
}

/// A policy within its envelopes, and the records that must precede its verdicts.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub(crate) policy: Arc<Admitted<Policy>>,
    pub(crate) router: Arc<Router>,
    pub(crate) inputs: Vec<Arc<Input>>,
}

#[derive(Debug, Default)]
struct Cache {
    /// By the digest of the text as it was sent, since only admitting a term gives its identity.
    policies: Recent<Digest, Admitted<Policy>>,
    envelopes: Recent<Digest, Admitted<Envelope>>,
    compiled: Recent<(Digest, RoutingInputs, Narrowing), Compiled>,
}

impl Routing {
    /// Reads the routing tables of `onus.toml`.
    pub fn read(root: &Node<'_>, masker: &Masker) -> Result<Self, Fault> {
        let nothing = json!({});
        let table = |key| root.optional(key).unwrap_or(Node::root(&nothing));
        let (host, profiles) = (table("routing"), table("profiles"));
        host.only_keys(&["envelope", "fields", "tier_order", "caps", "guard"])?;
        for recorded in [&host, &profiles, &table("routes")] {
            masker.refuse_if_masked(recorded)?;
        }
        let schema = Schema::read(&host)?;
        let routes = read_routes(root, &table("providers"), &schema)?;
        let caps: Caps = host.optional("caps").as_ref().map(deserialize).transpose()?.unwrap_or_default();
        let guard: Option<Guard> = host.optional("guard").as_ref().map(deserialize).transpose()?;

        let declared = |key| host.value().get(key);
        let document = json!({
            "fields": declared("fields"),
            "tier_order": declared("tier_order"),
            "caps": caps,
            "guard": guard,
            "routes": routes,
        });
        let catalog = Catalog::read(&Node::root(&document)).map_err(|fault| root.fault(fault.cause))?;
        let envelope = host.optional("envelope").map(|term| schema.admit_envelope(&term)).transpose()?;
        let envelope = Admitted::shared(InputKind::Envelope, envelope.unwrap_or_default())?;
        let catalog_input = Arc::new(Input::new(InputKind::Catalog, catalog.digest, &document)?);

        let mut policies = schema.lower_profiles(&profiles)?;
        policies.entry(DEFAULT_PROFILE.to_owned()).or_insert_with(Policy::default_profile);
        let profiles = policies.into_iter().map(|(name, policy)| {
            let place = profiles.optional(&name).unwrap_or_else(|| profiles.clone());
            check_xform(&policy, &place)?;
            Ok((name, Arc::new(Admitted::shared(InputKind::Profile, policy)?)))
        });
        Ok(Self {
            profiles: profiles.collect::<Result<_, Fault>>()?,
            catalog: Arc::new(catalog),
            catalog_input,
            envelope,
            cache: Default::default(),
        })
    }

    /// The routes, and what terms may say of them.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Each profile's name, and its term in normal form as JSON text.
    pub fn profiles(&self) -> impl Iterator<Item = (&str, &str)> {
        self.profiles.iter().map(|(name, profile)| (name.as_str(), profile.text.as_str()))
    }

    /// The identity of the host's envelope, and its term likewise.
    pub fn envelope(&self) -> (Digest, &str) {
        (self.envelope.identity, &self.envelope.text)
    }

    /// Admits a caller's own term, which this host must be able to carry out.
    pub fn admit_policy(&self, term: &Node<'_>) -> Result<Policy, Fault> {
        let policy = self.catalog.schema.admit_policy(term)?;
        check_xform(&policy, term).map(|()| policy)
    }

    /// Admits the envelope of a token, as a call by that token would.
    pub fn check_envelope(&self, text: &str, masker: &Masker) -> Result<(), RoutingError> {
        self.token_envelope(text, masker).map(drop)
    }

    /// The identity and the normal form of the term that `policy` stands for, before any envelope.
    pub fn term_of(&self, policy: PolicyChoice, masker: &Masker) -> Result<(Digest, String), RoutingError> {
        let compiled = self.compile(&RouteRequest { policy, ..RouteRequest::default() }, masker)?;
        Ok((compiled.policy.identity, compiled.policy.text.clone()))
    }

    pub(crate) fn compile(
        &self,
        request: &RouteRequest,
        masker: &Masker,
    ) -> Result<Arc<Compiled>, RoutingError> {
        let policy = match &request.policy {
            PolicyChoice::Default => self.profile(DEFAULT_PROFILE, masker)?,
            PolicyChoice::Profile(name) => self.profile(name, masker)?,
            // Admitted again, since the record must replay under this catalog's fields and tiers.
            PolicyChoice::Term(policy) => self.own_policy(&policy.to_json().to_string(), masker)?,
            PolicyChoice::Text(text) => self.own_policy(text, masker)?,
        };
        let token = request.envelope.as_ref().map(|text| self.token_envelope(text, masker)).transpose()?;
        let read = RoutingInputs {
            catalog: self.catalog.digest,
            envelope: self.envelope.identity,
            token_envelope: token.as_ref().map(|envelope| envelope.identity),
            profile: policy.input.as_ref().map(|_| policy.identity),
            state: None,
        };
        self.cache.compiled.get_or_make((policy.identity, read, request.narrowing.clone()), || {
            let envelopes = [Some(&self.envelope), token.as_deref()].into_iter().flatten();
            let bounded = envelopes.clone().fold(policy.term.clone(), |term, it| term.within(&it.term));
            let router = Router::new(Arc::clone(&self.catalog), bounded, &request.narrowing, read)?;
            let inputs = envelopes.flat_map(|envelope| &envelope.input).chain(&policy.input);
            let inputs = [&self.catalog_input].into_iter().chain(inputs).cloned().collect();
            Ok(Compiled { policy, router: Arc::new(router), inputs })
        })
    }

    fn profile(&self, name: &str, masker: &Masker) -> Result<Arc<Admitted<Policy>>, RoutingError> {
        let known = || self.profiles.keys().cloned().collect();
        let unknown =
            || RoutingError::UnknownProfile { name: masker.text(name).into_inner(), known: known() };
        self.profiles.get(name).cloned().ok_or_else(unknown)
    }

    fn own_policy(&self, text: &str, masker: &Masker) -> Result<Arc<Admitted<Policy>>, RoutingError> {
        self.cache.policies.get_or_make(Digest::of(text), || {
            admit("policy_ir", text, masker, |term| self.admit_policy(term).map(Admitted::own))
        })
    }

    fn token_envelope(&self, text: &str, masker: &Masker) -> Result<Arc<Admitted<Envelope>>, RoutingError> {
        self.cache.envelopes.get_or_make(Digest::of(text), || {
            admit("token_envelope", text, masker, |term| {
                Admitted::shared(InputKind::Envelope, self.catalog.schema.admit_envelope(term)?)
            })
        })
    }
}

fn admit<T>(
    what: &'static str,
    text: &str,
    masker: &Masker,
    read: impl FnOnce(&Node<'_>) -> Result<T, Fault>,
) -> Result<T, RoutingError> {
    if text.len() > MAX_TERM_BYTES {
        return Err(RoutingError::TermTooLarge { what, limit: MAX_TERM_BYTES });
    }
    let term = onus_json::parse_rounding(text).map_err(|error| Fault::new(format!("{what}: {error}")))?;
    let term = Node::at(&term, [what].into_iter().collect());
    masker.refuse_if_masked(&term)?;
    Ok(read(&term)?)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::terms::KEPT;

    fn compile(routing: &Routing, filter: Value) -> Arc<Compiled> {
        let term = json!(["policy", filter, ["zero"], ["argmax"], ["id"], ["always", {"action": "abort"}]]);
        let request = RouteRequest { policy: PolicyChoice::Text(term.to_string()), ..Default::default() };
        routing.compile(&request, &Masker::default()).unwrap()
    }

    #[test]
    fn two_spellings_of_a_term_share_one_compilation_until_newer_terms_push_it_out() {
        let routing = Routing::read(&Node::root(&json!({})), &Masker::default()).unwrap();
        let first = compile(&routing, json!(["meets_req"]));
        assert!(Arc::ptr_eq(&first, &compile(&routing, json!(["and", ["top"], ["meets_req"]]))));

        for price in 0..KEPT.get() {
            compile(&routing, json!(["cmp", "price_in", "le", price]));
        }
        assert!(!Arc::ptr_eq(&first, &compile(&routing, json!(["meets_req"]))));
    }
}
