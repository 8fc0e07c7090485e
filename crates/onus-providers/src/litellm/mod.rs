//! A LiteLLM proxy's configuration, as the `[providers]` and `[[routes]]` of `onus.toml`.
//!
//! Start at [`import`]. Whatever is not carried over is named, and no secret is ever copied.

mod prices;
mod provider;

use std::collections::BTreeMap;

use onus_json::{Fault, Node};
use onus_routing::Route;
use serde_json::{Map, Value, json};

use self::provider::{Deployment, ENTRA_SWITCH};
use crate::Provider;

/// The most bytes in the name of a provider or a family.
const MAX_NAME: usize = 80;

/// What became of a configuration.
#[derive(Debug)]
pub struct Imported {
    /// The tables for `onus.toml`.
    pub toml: String,
    /// The routes in them, as `PROVIDER/FAMILY`.
    pub routes: Vec<String>,
    /// Each place in the configuration that was not carried over as it was, with the reason.
    pub left: Vec<Left>,
}

/// The routes and providers that the settings already have.
pub type Present<'a> = (&'a [Route], &'a BTreeMap<String, Provider>);

/// Something that was not carried over.
pub type Left = (String, String);

/// The settings of one place in the configuration. Those that nothing takes are named at the end.
struct Settings {
    place: String,
    members: Map<String, Value>,
}

struct Catalog<'a> {
    providers: BTreeMap<String, Value>,
    routes: Vec<Map<String, Value>>,
    names: Vec<String>,
    present: Present<'a>,
}

/// Reads `config`, which is YAML, with the price list `prices`. What is `present` stays as it is.
pub fn import(config: &str, prices: &Value, present: Present<'_>) -> Result<Imported, Fault> {
    let mut yaml: serde_norway::Value = serde_norway::from_str(config).map_err(Fault::new)?;
    yaml.apply_merge().map_err(Fault::new)?;
    let config = serde_json::to_value(yaml).map_err(Fault::new)?;
    let root = Node::root(&config);
    let (mut catalog, mut left) =
        (Catalog { present, providers: BTreeMap::new(), routes: Vec::new(), names: Vec::new() }, Vec::new());
    for (index, entry) in root.required("model_list")?.items()?.enumerate() {
        let read = || {
            let name = entry.required("model_name")?.string()?;
            let place = format!("model_list[{index}] ({name:.80})");
            Ok::<_, Fault>((name, Settings::of(&entry.required("litellm_params")?, &place)?, place))
        };
        let unread = |fault| left.push((format!("model_list[{index}]"), format!("no route: {fault}")));
        let Ok((name, mut params, place)) = read().map_err(unread) else { continue };
        let is_azure =
            params.members.get("model").and_then(Value::as_str).is_some_and(|it| it.starts_with("azure"));
        if let Some(switch) =
            config.get("litellm_settings").and_then(|it| it.get(ENTRA_SWITCH)).filter(|_| is_azure)
        {
            params.members.insert(ENTRA_SWITCH.to_owned(), switch.clone());
        }
        adopt_credentials(&root, &mut params);
        let info = entry.optional("model_info").map(|it| Settings::of(&it, &place)).transpose()?;
        let mut info = info.unwrap_or_else(|| Settings { place: place.clone(), members: Map::new() });
        let mut notes = Vec::new();
        match catalog.add(name, &mut params, &mut info, prices, &mut notes) {
            Ok(()) => {
                left.extend(notes.into_iter().map(|note| (place.clone(), note)));
                left.extend(params.rest().chain(info.rest()));
            }
            Err(cause) => left.push((place, format!("no route: {cause}"))),
        }
    }
    for (section, node) in
        root.members()?.filter(|(name, _)| !["model_list", "credential_list"].contains(name))
    {
        match Settings::of(&node, section) {
            Ok(mut settings) => {
                settings.take(ENTRA_SWITCH);
                left.extend(settings.rest());
            }
            Err(_) => left.push((section.to_owned(), advice(section).to_owned())),
        }
    }
    let tables = json!({"providers": catalog.providers, "routes": catalog.routes});
    let toml = if catalog.names.is_empty() {
        String::new()
    } else {
        toml::to_string(&tables).map_err(Fault::new)?
    };
    Ok(Imported { toml, routes: catalog.names, left })
}

impl Catalog<'_> {
    fn add(
        &mut self,
        name: &str,
        params: &mut Settings,
        info: &mut Settings,
        prices: &Value,
        notes: &mut Vec<String>,
    ) -> Result<(), String> {
        if name.contains('*') {
            return Err("a catalog names each model, so list those that the wildcard stands for".to_owned());
        }
        let deployment = Deployment::read(params, notes)?;
        let mut route = prices::route(&deployment, params, info, prices, notes)?;
        let family = name.replace(|c: char| c.is_control() || "/|".contains(c), "-");
        if family.is_empty() || family.len() > MAX_NAME {
            return Err(format!("a family's name is 1 to {MAX_NAME} bytes long"));
        }
        if family != name {
            notes.push(format!("a family's name has no / or |, so callers must ask for {family:?}"));
        }
        let Deployment { vendor, model, table, .. } = deployment;
        let ((routes, providers), new) =
            (self.present, Provider::read(&Node::root(&table)).map_err(|it| it.to_string())?);
        let is_there =
            |route: &Route| providers.get(route.provider()).is_some_and(|it| it.host() == new.host());
        if let Some(same) =
            routes.iter().find(|it| it.family() == family && it.model() == model && is_there(it))
        {
            return Err(format!("the settings have {} already, for the same model", same.name()));
        }
        let provider = self.provider_for(&vendor, table, &family);
        self.names.push(format!("{provider}/{family}"));
        let head = [("provider", provider), ("family", family), ("model", model)];
        let mut whole: Map<_, _> =
            head.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
        whole.append(&mut route);
        self.routes.push(whole);
        Ok(())
    }

    /// Deployments with the same address and credentials share a provider, unless they are of one family.
    fn provider_for(&mut self, vendor: &str, table: Value, family: &str) -> String {
        let names =
            (1..).map(|number| if number == 1 { vendor.to_owned() } else { format!("{vendor}-{number}") });
        let serves = |name: &String| {
            !self.present.1.contains_key(name)
                && self.providers.get(name).is_none_or(|known| *known == table)
                && !self.names.contains(&format!("{name}/{family}"))
        };
        let name = { names }.find(serves).unwrap_or_default();
        self.providers.insert(name.clone(), table);
        name
    }
}

impl Settings {
    fn of(node: &Node<'_>, place: &str) -> Result<Self, Fault> {
        let given = node.members()?.filter(|(_, it)| !it.value().is_null());
        Ok(Self {
            place: place.to_owned(),
            members: given.map(|(name, it)| (name.to_owned(), it.value().clone())).collect(),
        })
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        self.members.shift_remove(name)
    }

    /// YAML reads `2024-10-21` as text, and `123` as a number.
    fn text(&mut self, name: &str) -> Option<String> {
        self.take(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    fn rest(self) -> impl Iterator<Item = Left> {
        let Self { place, members } = self;
        members.into_iter().map(move |(name, _)| (format!("{place}: {name:.80}"), advice(&name).to_owned()))
    }
}

/// A deployment may name an entry of `credential_list` in place of its own keys.
fn adopt_credentials(root: &Node<'_>, params: &mut Settings) {
    let list = root.value().get("credential_list").and_then(Value::as_array);
    let name = params.members.get("litellm_credential_name");
    let entry =
        list.into_iter().flatten().find(|entry| name.is_some() && entry.get("credential_name") == name);
    if let Some(Value::Object(values)) = entry.and_then(|entry| entry.get("credential_values")) {
        params.take("litellm_credential_name");
        values
            .iter()
            .for_each(|(name, value)| _ = params.members.entry(name).or_insert_with(|| value.clone()));
    }
}

fn advice(setting: &str) -> &'static str {
    match setting {
        "rpm" | "tpm" | "max_parallel_requests" | "max_budget" | "budget_duration" => {
            "not carried: limits belong to a token, by `onus token create`"
        }
        "master_key" | "database_url" => "not carried: callers get tokens, by `onus token create`",
        "fallbacks" | "context_window_fallbacks" | "content_policy_fallbacks" | "default_fallbacks" => {
            "not carried: a call fails over within its family; a profile can rank several families"
        }
        "num_retries" | "max_retries" | "retry_policy" | "allowed_fails" | "cooldown_time" => {
            "not carried: a profile's `retry` says this"
        }
        "routing_strategy" | "weight" | "order" => "not carried: a profile's `scorer` ranks the routes",
        "timeout" | "stream_timeout" | "request_timeout" => "not carried: see `routing.caps`",
        "temperature" | "top_p" | "max_tokens" | "seed" | "reasoning_effort" => {
            "not carried: a profile's Xform sets this"
        }
        "include" => "not carried: import each of those files too",
        _ => "not carried",
    }
}
