//! Who calls, and what their token allows.

use onus_records::{Grant, Principal, Reach};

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
