//! The operations of each sort. Values are built through `normal_form`, so they are always normal.

use serde_json::Value;

use crate::field::{BoolField, NumField};
use crate::schema::Custom;

#[derive(Clone, Debug)]
pub(crate) enum Pred {
    Top,
    Bot,
    MeetsReq,
    ScopeMatches,
    And(Vec<Pred>),
    Or(Vec<Pred>),
    Not(Box<Pred>),
    Is(BoolField),
    Cmp(NumField, Rel, f64),
    TierEq(String),
    /// The tier, and the tiers above it in the host's order.
    MinTier(String, Vec<String>),
    FamilyEq(String),
    ProviderEq(String),
    ServedByEq(String),
    HasCap(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Scorer {
    Zero,
    Add(Vec<Scorer>),
    Scale(f64, Box<Scorer>),
    Gate(Pred, Box<Scorer>),
    Neg(Box<Scorer>),
    Normalize(Box<Scorer>),
    Clamp(Bounds, Box<Scorer>),
    Field(NumField),
    Lit(f64),
}

#[derive(Clone, Debug)]
pub(crate) enum Selector {
    Argmax,
    Ordered,
    Sample(f64),
    Chain(Chain),
    TopK(f64, Box<Selector>),
    Prefer(Pred, Box<Selector>),
}

#[derive(Clone, Debug)]
pub(crate) enum Xform {
    Id,
    Seq(Vec<Xform>),
    SetParam(String, Value),
    InjectSeed(String),
    ClampParam(String, Bounds),
    Jitter(String, f64),
    FilterText(Value),
    FilterImage(Value),
    Custom(Custom),
    When(Pred, Box<Xform>),
}

#[derive(Clone, Debug)]
pub(crate) struct Chain {
    /// Each link's provider and family.
    pub(crate) links: Vec<(String, String)>,
    /// The identity depends on which of its two names each key was given.
    pub(crate) written: Value,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Bounds {
    /// Unlike `f64::clamp`, this is defined for crossed bounds: the low one is tested first.
    pub(crate) fn clamp(self, value: f64) -> f64 {
        if value < self.low {
            self.low
        } else if value > self.high {
            self.high
        } else {
            value
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rel {
    Lt,
    Le,
    Eq,
    Ne,
    Ge,
    Gt,
}

impl Rel {
    pub(crate) const ALL: [Self; 6] = [Self::Lt, Self::Le, Self::Eq, Self::Ne, Self::Ge, Self::Gt];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Lt => "lt",
            Self::Le => "le",
            Self::Eq => "eq",
            Self::Ne => "ne",
            Self::Ge => "ge",
            Self::Gt => "gt",
        }
    }

    pub(crate) fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Lt => left < right,
            Self::Le => left <= right,
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Ge => left >= right,
            Self::Gt => left > right,
        }
    }
}
