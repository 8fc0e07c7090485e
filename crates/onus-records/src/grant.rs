//! What a token is given.

use std::{fmt, num::NonZeroU32, str::FromStr};

use jiff::Timestamp;
use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::{Guard, Money};

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Everything.
    Admin,
    /// Decide, and read its own results.
    Caller,
    /// Read and export everything, and change nothing.
    Auditor,
    /// Read reviews, and hand in signed opinions on them.
    Reviewer,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Role {
    type Err = Fault;

    fn from_str(word: &str) -> Result<Self, Fault> {
        let roles = [
            ("admin", Self::Admin),
            ("caller", Self::Caller),
            ("auditor", Self::Auditor),
            ("reviewer", Self::Reviewer),
        ];
        Node::root(&json!(word)).choice("role", &roles)
    }
}

/// The limits of one token. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    /// A Σ_pol predicate, as JSON text, that holds as well as the host's envelope.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<String>,
    /// What it may spend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// How many calls and other requests that write it may make in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub calls_per_minute: Option<NonZeroU32>,
    /// What checks its completions, as well as the host's guard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<Guard>,
    /// The stored domain whose policy decides the tool calls in its completions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<String>,
}

/// What a token may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// In each period.
    #[serde(rename = "limit_nanousd")]
    #[schema(value_type = u64)]
    pub limit: Money,
    /// When it starts afresh.
    #[serde(default)]
    pub period: BudgetPeriod,
}

/// When a budget starts afresh, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Period)]
pub enum BudgetPeriod {
    /// Never.
    #[default]
    Total,
    /// On the first of each month.
    Month,
    /// At each midnight.
    Day,
}

impl BudgetPeriod {
    /// The name of the period that holds `time`. Names sort as their periods do.
    pub fn at(self, time: Timestamp) -> String {
        match self {
            Self::Total => "total".to_owned(),
            Self::Month => time.strftime("%Y-%m").to_string(),
            Self::Day => time.strftime("%Y-%m-%d").to_string(),
        }
    }
}
