//! What a deployment costs and can do, by its own settings or else by LiteLLM's price list.

use serde_json::{Map, Value, json};

use super::{Settings, provider::Deployment};

/// A route's price for a million tokens, and LiteLLM's for one.
const PRICES: [(&str, &str); 5] = [
    ("price_in", "input_cost_per_token"),
    ("price_out", "output_cost_per_token"),
    ("price_cache_read", "cache_read_input_token_cost"),
    ("price_cache_write", "cache_creation_input_token_cost"),
    ("price_cache_write_1h", "cache_creation_input_token_cost_above_1hr"),
];
const USUAL_OUTPUT: f64 = 4096.0;
const SUPPORTS: [(&str, &str); 3] = [
    ("tools", "supports_function_calling"),
    ("vision", "supports_vision"),
    ("json_mode", "supports_response_schema"),
];

/// The keys of a route but for its names.
pub(super) fn route(
    deployment: &Deployment,
    params: &mut Settings,
    info: &mut Settings,
    prices: &Value,
    notes: &mut Vec<String>,
) -> Result<Map<String, Value>, String> {
    let base_model = info.text("base_model").or(params.text("base_model"));
    let listed = listing(deployment, base_model.as_deref(), prices);
    info.take("id");
    let mut fact = |name: &str| params.take(name).or(info.take(name)).or_else(|| listed?.get(name).cloned());
    let mut route = Map::new();
    for (key, name) in PRICES {
        // To twelve places, or the price of a token would come out as 0.15000000000000002 a million.
        let price = fact(name).as_ref().and_then(number).map(|price| (price * 1e18).round() / 1e12);
        route.extend(price.map(|price| (key.to_owned(), price.into())));
    }
    // A route's `max_output` is what a request with no limit is given and has reserved, and not the most that it may ask.
    for (key, name, below) in
        [("context", "max_input_tokens", f64::MAX), ("max_output", "max_output_tokens", USUAL_OUTPUT)]
    {
        let tokens = fact(name).as_ref().and_then(number).filter(|tokens| (1.0..below).contains(tokens));
        route.extend(tokens.map(|tokens| (key.to_owned(), (tokens as u32).into())));
    }
    let has_responses = listed.and_then(|it| it.get("supported_endpoints")?.as_array()).map_or(
        deployment.table.get("base_url").is_some_and(|it| it == "https://api.openai.com/v1"),
        |endpoints| {
            endpoints.contains(&json!("/v1/responses")) && ["openai", "azure"].contains(&&*deployment.vendor)
        },
    );
    let usual = if deployment.listed.contains("embed") { "embedding" } else { "chat" };
    let endpoints: &[_] = match fact("mode").as_ref().and_then(Value::as_str).unwrap_or(usual) {
        "chat" if has_responses => &["chat", "responses"],
        "chat" => &["chat"],
        "responses" => &["responses"],
        "embedding" if deployment.vendor.starts_with("vertex_ai") => {
            return Err("Vertex has no embeddings in OpenAI's dialect".to_owned());
        }
        "embedding" => &["embeddings"],
        other => return Err(format!("the gateway serves no calls of the mode \"{other:.40}\"")),
    };
    // LiteLLM sends a model that it does not know whatever it is asked for.
    let mut has = |name| fact(name).map_or(listed.is_none(), |flag| flag == true);
    let supports: Vec<_> = SUPPORTS.into_iter().filter(|(_, name)| has(name)).map(|(word, _)| word).collect();
    if endpoints != ["embeddings"] && !supports.is_empty() {
        route.insert("supports".to_owned(), json!(supports));
    }
    route.insert("endpoints".to_owned(), json!(endpoints));

    let is_tiered = |name: &String| name.starts_with("input_cost_per_token_above");
    if !route.contains_key("price_in") {
        notes.push("no price was found, so its costs are unknown and no budget can use it".to_owned());
    } else if listed.and_then(Value::as_object).is_some_and(|it| it.keys().any(is_tiered)) {
        notes.push("its higher price for long prompts is not carried".to_owned());
    }
    Ok(route)
}

/// A model of that name at another vendor has other prices.
fn listing<'p>(deployment: &Deployment, base_model: Option<&str>, prices: &'p Value) -> Option<&'p Value> {
    let Deployment { vendor, listed, model, .. } = deployment;
    let vendor = vendor.trim_end_matches("_beta").trim_end_matches("_chat");
    let is_vendors = |entry: &&Value| {
        entry.get("litellm_provider").and_then(Value::as_str).is_some_and(|it| it.starts_with(vendor))
    };
    let find =
        |name: &str| prices.get(format!("{vendor}/{name}")).or_else(|| prices.get(name).filter(is_vendors));
    match base_model {
        Some(name) => find(name).or_else(|| prices.get(name)),
        None => find(listed).or_else(|| find(model)),
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it: &f64| it.is_finite() && *it >= 0.0)
}
