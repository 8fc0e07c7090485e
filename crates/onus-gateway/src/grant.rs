//! Who calls, and what their token allows.

use std::num::NonZeroU32;

use jiff::Timestamp;
use onus_kernel::{
    Kernel, KernelError, Reach,
    routing::{Guard, Money},
};
use onus_ledger::Principal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A caller that the host has authenticated.
#[derive(Clone, Debug)]
pub struct Caller {
    /// What records call it.
    pub principal: Principal,
    /// What its spending and its rate are counted under.
    pub account: String,
    /// What it may do.
    pub grant: Grant,
    /// The stored domains whose sentences it may read.
    pub domains: Reach,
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
    pub period: Period,
}

/// When a budget starts afresh, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    /// Never.
    #[default]
    Total,
    /// On the first of each month.
    Month,
    /// At each midnight.
    Day,
}

impl Grant {
    /// Refuses a grant that `kernel` could not record, or that would refuse every call.
    pub fn check(&self, kernel: &Kernel) -> Result<(), KernelError> {
        let masker = &kernel.settings().masker;
        self.envelope.iter().try_for_each(|text| kernel.routing().check_envelope(text, masker))?;
        self.guard.iter().try_for_each(|guard| kernel.hosted_domain(&guard.domain).map(drop))?;
        onus_json::chain_form(&onus_json::to_value(self)?)?;
        Ok(())
    }
}

impl Period {
    /// The name of the period that holds `time`. Names sort as their periods do.
    pub(crate) fn at(self, time: Timestamp) -> String {
        match self {
            Self::Total => "total".to_owned(),
            Self::Month => time.strftime("%Y-%m").to_string(),
            Self::Day => time.strftime("%Y-%m-%d").to_string(),
        }
    }
}
