//! The `[[routes]]` of `onus.toml`.

use std::collections::{BTreeMap, BTreeSet};

use onus_json::{Fault, Node, deserialize, unknown};
use onus_records::Endpoint;
use onus_sigma::{Candidate, Schema};
use serde_json::Value;

use crate::{
    Dialect, Route,
    dialect::{PRICED, serves},
};

pub(crate) const CAPABILITIES: [&str; 4] = ["tools", "vision", "json_mode", "seed"];
/// What a provider says of all its routes, and a route may say otherwise.
pub const INHERITED: [&str; 3] = ["tier", "has_tee", "no_log"];
/// Keeps a routing verdict small whatever the routes are called.
const MAX_NAME_BYTES: usize = 80;

pub(crate) fn read_routes(
    root: &Node<'_>,
    providers: &Node<'_>,
    schema: &Schema,
) -> Result<Vec<Route>, Fault> {
    let providers: BTreeMap<_, _> = providers.members()?.collect();
    providers
        .values()
        .filter_map(|it| it.optional("tier"))
        .try_for_each(|tier| schema.tiers_from(&tier).map(drop))?;
    let Some(routes) = root.optional("routes") else { return Ok(Vec::new()) };
    let mut seen = BTreeSet::new();
    routes.list(|table| {
        let route = read_route(table, &providers, schema)?;
        let name = route.name();
        if !seen.insert(name.clone()) {
            return Err(table.fault(format!("there is already a route {name}")));
        }
        Ok(route)
    })
}

fn read_route(
    route: &Node<'_>,
    providers: &BTreeMap<&str, Node<'_>>,
    schema: &Schema,
) -> Result<Route, Fault> {
    let own = [
        "provider",
        "family",
        "model",
        "price_in",
        "price_out",
        "price_cache_read",
        "price_cache_write",
        "price_cache_write_1h",
        "context",
        "max_output",
        "supports",
        "endpoints",
        "fields",
        "scope",
    ];
    route.only_keys(&[&own[..], &INHERITED].concat())?;
    let named = route.required("provider")?;
    let provider_id = name(&named)?;
    let provider = providers.get(provider_id.as_str());
    let provider =
        provider.ok_or_else(|| named.fault(unknown("provider", &provider_id, providers.keys().copied())))?;
    let inherited = |key| route.optional(key).or_else(|| provider.optional(key));
    let text = |key| route.optional(key).map(|text| text.string().map(str::to_owned)).transpose();
    let amount = |key| route.optional(key).as_ref().map(amount).transpose();

    let mut candidate = Candidate {
        provider_id,
        model_family: name(&route.required("family")?)?,
        tier: inherited("tier")
            .map(|tier| schema.tiers_from(&tier).map(|(name, _)| name.clone()))
            .transpose()?,
        scope: text("scope")?,
        price_in: amount("price_in")?,
        price_out: amount("price_out")?,
        ..Candidate::default()
    };
    candidate.capabilities.extend(amount("context")?.map(|tokens| ("context".to_owned(), tokens.into())));
    if let Some(supports) = route.optional("supports") {
        let names =
            supports.list(|word| word.choice("capability", &CAPABILITIES.map(|name| (name, name))))?;
        candidate.capabilities.extend(names.iter().map(|name| (format!("supports_{name}"), true.into())));
    }
    let dialect = Dialect::of(provider)?;
    let endpoints = read_endpoints(route, dialect)?;
    if endpoints == [Endpoint::Embeddings] {
        candidate.price_out = candidate.price_out.or(candidate.price_in.and(Some(0.0)));
    }
    let priced = candidate.price_in.and(candidate.price_out).and(Some(PRICED));
    let served = endpoints.into_iter().map(serves);
    candidate.capabilities.extend(served.chain(priced).map(|name| (name.to_owned(), true.into())));
    for key in ["has_tee", "no_log"] {
        if let Some(flag) = inherited(key) {
            candidate.fields.insert(key.to_owned(), deserialize::<bool>(&flag)?.into());
        }
    }
    if let Some(fields) = route.optional("fields") {
        for (field, value) in fields.members()? {
            schema.check_field_value(field, &value)?;
            candidate.fields.insert(field.to_owned(), recordable(&value)?);
        }
    }
    // Anthropic prices its cache at a tenth, five quarters and twice the input.
    let is_anthropic = dialect == Dialect::Anthropic;
    let published =
        |twentieths: f64| candidate.price_in.filter(|_| is_anthropic).map(|price| price * twentieths / 20.0);
    Ok(Route {
        model: text("model")?.unwrap_or_else(|| candidate.model_family.clone()),
        price_cache_read: amount("price_cache_read")?.or(published(2.0)),
        price_cache_write: amount("price_cache_write")?.or(published(25.0)),
        price_cache_write_1h: amount("price_cache_write_1h")?.or(published(40.0)),
        max_output: route.optional("max_output").as_ref().map(deserialize).transpose()?,
        candidate,
    })
}

fn read_endpoints(route: &Node<'_>, dialect: Dialect) -> Result<Vec<Endpoint>, Fault> {
    let Some(listed) = route.optional("endpoints") else { return Ok(vec![Endpoint::Chat]) };
    listed.list(|word| {
        let endpoint = deserialize(word)?;
        dialect
            .path(endpoint)
            .map(|_| endpoint)
            .ok_or_else(|| word.fault("a provider of this kind has no such endpoint"))
    })
}

/// `/` and `|` join a provider to a family, in a pin and in observed state.
fn name(node: &Node<'_>) -> Result<String, Fault> {
    let name = node.string()?;
    if (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.contains(|c: char| c.is_control() || "/|".contains(c))
    {
        return Ok(name.to_owned());
    }
    Err(node.fault(format!("a name is 1 to {MAX_NAME_BYTES} bytes long, with no / or |")))
}

fn amount(node: &Node<'_>) -> Result<f64, Fault> {
    recordable(node)?;
    Some(node.number()?)
        .filter(|amount| *amount >= 0.0)
        .ok_or_else(|| node.fault("this must not be negative"))
}

fn recordable(node: &Node<'_>) -> Result<Value, Fault> {
    onus_json::to_value(node.value()).map_err(|error| node.fault(error.to_string()))
}
