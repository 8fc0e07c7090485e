//! What a term can observe of a route.

#[derive(Clone, Debug)]
pub(crate) enum NumField {
    PriceIn,
    PriceOut,
    LatencyMs,
    TokS,
    SuccessRate,
    Credits,
    Context,
    /// The name, and the value of a candidate that lacks it.
    Declared(String, f64),
}

#[derive(Clone, Debug)]
pub(crate) enum BoolField {
    HasTee,
    NoLog,
    BreakerOpen,
    Disabled,
    /// The name, and the value of a candidate that lacks it.
    Declared(String, bool),
}

#[derive(Clone, Debug)]
pub(crate) enum Field {
    Num(NumField),
    Bool(BoolField),
}

pub(crate) static CORE: [Field; 11] = [
    Field::Num(NumField::PriceIn),
    Field::Num(NumField::PriceOut),
    Field::Num(NumField::LatencyMs),
    Field::Num(NumField::TokS),
    Field::Num(NumField::SuccessRate),
    Field::Num(NumField::Credits),
    Field::Num(NumField::Context),
    Field::Bool(BoolField::HasTee),
    Field::Bool(BoolField::NoLog),
    Field::Bool(BoolField::BreakerOpen),
    Field::Bool(BoolField::Disabled),
];

impl NumField {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::PriceIn => "price_in",
            Self::PriceOut => "price_out",
            Self::LatencyMs => "latency_ms",
            Self::TokS => "tok_s",
            Self::SuccessRate => "success_rate",
            Self::Credits => "credits",
            Self::Context => "context",
            Self::Declared(name, _) => name,
        }
    }
}

impl BoolField {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::HasTee => "has_tee",
            Self::NoLog => "no_log",
            Self::BreakerOpen => "breaker_open",
            Self::Disabled => "disabled",
            Self::Declared(name, _) => name,
        }
    }
}

impl Field {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Num(field) => field.name(),
            Self::Bool(field) => field.name(),
        }
    }
}
