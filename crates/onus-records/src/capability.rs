//! The three decisions.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Which decision a verdict is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Capability {
    /// Which routes may serve a request, and in what order.
    #[serde(rename = "routing.route")]
    Route,
    /// Whether the sources support a text's claims.
    #[serde(rename = "evidence.evaluate")]
    Evaluate,
    /// Whether an action may go ahead.
    #[serde(rename = "decision.decide")]
    Decide,
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
