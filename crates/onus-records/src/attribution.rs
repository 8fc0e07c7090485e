//! The members of a payload that are not decided, and so are not replayed.

use serde::{Deserialize, Serialize};

use crate::{Capability, Gate, GuardMode, PackageReference, Principal};

/// Who asked, and where the evidence is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Attribution {
    /// Nobody, for work that fell due.
    pub caller: Option<Principal>,
    /// The evidence package of a verdict on claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<PackageReference>,
    /// The span of the request, if that was traced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
}

/// Who asks for a decision, and in which span.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    /// Who.
    pub principal: Principal,
    /// Where the request is traced.
    pub trace: Option<Trace>,
}

/// A span of OpenTelemetry's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// Its trace.
    #[serde(with = "hex")]
    pub trace_id: [u8; 16],
    /// Itself.
    #[serde(with = "hex")]
    pub span_id: [u8; 8],
}

impl From<Principal> for Caller {
    fn from(principal: Principal) -> Self {
        Self { principal, trace: None }
    }
}

/// What tells one verdict from another, whatever its capability.
#[derive(Debug, Deserialize)]
pub struct Heading {
    /// Which decision it is.
    pub capability: Capability,
    /// Where it is a verdict on a tool call.
    pub gate: Option<Gate>,
    /// Whether Onus itself acts on it: `enforcing`, or else `advisory`.
    #[serde(rename = "_enforcement")]
    pub enforcement: Option<String>,
    /// Whether it is acted on at all.
    #[serde(rename = "_mode")]
    pub mode: Option<GuardMode>,
}

impl Attribution {
    /// The names of its members, and of those that the ledger adds.
    pub const UNDECIDED: [&str; 9] =
        ["_assurance", "_dev", "_enforcement", "_key_id", "_mode", "caller", "nonce", "package", "trace"];

    /// With no package.
    pub fn to(caller: impl Into<Caller>) -> Self {
        let Caller { principal, trace } = caller.into();
        Self { caller: Some(principal), package: None, trace }
    }
}

/// The versions that a payload follows. They are read first, since another version may give the rest another shape.
#[derive(Debug, Deserialize)]
pub struct Versioned<S> {
    /// Those versions.
    pub semantics: S,
}
