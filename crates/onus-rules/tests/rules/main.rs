//! Domain policy through its public API.
#![cfg(test)]

mod computed_facts;
mod decisions;
mod documents;
mod near_misses;
mod python;

use onus_rules::Policy;
use serde_json::{Value, json};

fn read(mut document: Value) -> Result<Policy, String> {
    document["format"] = json!("earl-domain-policy/1");
    Policy::read(&document).map_err(|fault| fault.to_string())
}
