//! What an Xform may do on this host: set sampling parameters and timeouts, and filter text.

use onus_json::{Fault, Node, unknown};
use onus_sigma::{Params, Policy};
use serde_json::Value;

/// The members of a request that an Xform can reach.
pub const SAMPLING_PARAMETERS: [&str; 10] = [
    "temperature",
    "top_p",
    "top_k",
    "max_tokens",
    "min_p",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "repetition_penalty",
    "reasoning_effort",
];

const TIMEOUTS: [&str; 2] = ["timeout_ms", "first_token_timeout_ms"];

/// A step of a `filter_text` recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFilter {
    /// Unicode's canonical composition.
    Nfc,
    /// Its canonical decomposition.
    Nfd,
    /// Its compatibility composition.
    Nfkc,
    /// Its compatibility decomposition.
    Nfkd,
    /// The masking that records get.
    Mask,
}

impl TextFilter {
    const NAMES: [(&str, Self); 5] = [
        ("NFC", Self::Nfc),
        ("NFD", Self::Nfd),
        ("NFKC", Self::Nfkc),
        ("NFKD", Self::Nfkd),
        ("mask", Self::Mask),
    ];

    /// Takes the recipe that an Xform left in `params`.
    pub fn take(params: &mut Params) -> Vec<Self> {
        let filters = params.remove("_filters");
        let steps = filters.as_ref().and_then(|filters| filters.pointer("/text/recipe")?.as_array());
        steps.into_iter().flatten().filter_map(|step| Self::read(step).ok()).collect()
    }

    fn read(step: &Value) -> Result<Self, String> {
        Node::root(step).choice("step", &Self::NAMES).map_err(|fault| format!("filter_text: {fault}"))
    }
}

/// Refuses a policy whose Xform this host could not carry out, on any route.
pub(crate) fn check_xform(policy: &Policy, place: &Node<'_>) -> Result<(), Fault> {
    policy.to_json().get(4).map_or(Ok(()), check).map_err(|cause| place.fault(cause))
}

fn check(xform: &Value) -> Result<(), String> {
    let Some((operation, arguments)) = xform.as_array().and_then(|term| term.split_first()) else {
        return Ok(());
    };
    match (operation.as_str().unwrap_or_default(), arguments) {
        ("id", _) => Ok(()),
        ("seq", inner) | ("when", [_, inner @ ..]) => inner.iter().try_for_each(check),
        ("filter_text", [recipe]) => {
            recipe.as_array().into_iter().flatten().try_for_each(|step| TextFilter::read(step).map(drop))
        }
        (verb @ ("set_param" | "inject_seed" | "clamp_param" | "jitter"), [Value::String(name), ..]) => {
            let known = SAMPLING_PARAMETERS.into_iter().chain(TIMEOUTS);
            if known.clone().any(|known| known == name) {
                return Ok(());
            }
            Err(format!(
                "{verb} reaches sampling parameters and timeouts only: {}",
                unknown("parameter", name, known)
            ))
        }
        (operation, _) => Err(format!("this host cannot carry out {operation}")),
    }
}
