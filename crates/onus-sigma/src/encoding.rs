//! The canonical encoding, and the two names that derive from it.

use std::fmt;

use onus_json::Digest;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    SEMANTICS_VERSION,
    signature::{Pred, Scorer, Selector, Xform},
};

/// The canonical, version-prefixed text of a term in normal form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Encoding(String);

impl Encoding {
    pub(crate) fn of(syntax: &Syntax) -> Self {
        Self(format!("{SEMANTICS_VERSION}:{}", syntax.encoded()))
    }

    /// The term's identity: two terms have the same one exactly when their normal forms are equal.
    pub fn identity(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// The short key that other Σ_pol hosts show. It can collide, so it is no identity.
    pub fn fingerprint(&self) -> String {
        let lane = |start: u64, factor: u64, modulus: u64| {
            self.0.bytes().fold(start, |hash, byte| (hash * factor + u64::from(byte)) % modulus)
        };
        format!("{}-{}", lane(5381, 31, 2_147_483_647), lane(52_711, 37, 2_147_483_629))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A term as it is written, which is all that the encoding and the JSON form need.
pub(crate) enum Syntax {
    Op(&'static str, Vec<Syntax>),
    Param(Value),
}

pub(crate) trait Written {
    fn syntax(&self) -> Syntax;
}

impl Syntax {
    pub(crate) fn encoded(&self) -> String {
        match self {
            Self::Op(op, args) => {
                let args: String = args.iter().map(|arg| format!(" {}", arg.encoded())).collect();
                format!("({op}{args})")
            }
            Self::Param(value) => encode_param(value),
        }
    }

    pub(crate) fn into_json(self) -> Value {
        match self {
            Self::Op(op, args) => {
                [json!(op)].into_iter().chain(args.into_iter().map(Self::into_json)).collect()
            }
            Self::Param(value) => value,
        }
    }
}

fn encode_param(value: &Value) -> String {
    match value {
        Value::Number(number) => encode_number(number.as_f64().unwrap_or_default()),
        Value::String(text) => encode_string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(encode_param).collect::<Vec<_>>().join(",")),
        Value::Object(record) if record.is_empty() => "[]".to_owned(),
        Value::Object(record) => {
            let mut members: Vec<_> = record.iter().collect();
            members.sort_unstable_by_key(|&(key, _)| key);
            let members =
                members.iter().map(|(key, value)| format!("{}:{}", encode_string(key), encode_param(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        Value::Bool(_) | Value::Null => value.to_string(),
    }
}

fn encode_string(text: &str) -> String {
    let escapes = [('\\', "\\\\"), ('"', "\\\""), ('\n', "\\n"), ('\r', "\\r"), ('\t', "\\t")];
    format!(
        "\"{}\"",
        escapes.iter().fold(text.to_owned(), |text, &(raw, escaped)| text.replace(raw, escaped))
    )
}

/// C's `%.17g`, which for a whole number up to 2^53 is the plain integer that the grammar asks for.
fn encode_number(number: f64) -> String {
    let without_zeros = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    let number = number + 0.0;
    let scientific = format!("{number:.16e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        16 => format!("{number:.0}"),
        exponent @ -4..16 => without_zeros(&format!("{number:.*}", exponent.abs_diff(16) as usize)),
        exponent => format!("{}e{exponent:+03}", without_zeros(mantissa)),
    }
}

/// A number as JSON, without a fraction where it has none.
pub(crate) fn number_value(number: f64) -> Value {
    onus_json::to_value(&number).unwrap_or_default()
}

fn num(number: f64) -> Syntax {
    Syntax::Param(number_value(number))
}

fn text(text: &str) -> Syntax {
    Syntax::Param(json!(text))
}

fn op<const N: usize>(name: &'static str, args: [Syntax; N]) -> Syntax {
    Syntax::Op(name, args.into())
}

fn variadic(name: &'static str, children: &[impl Written]) -> Syntax {
    Syntax::Op(name, children.iter().map(Written::syntax).collect())
}

impl Written for Pred {
    fn syntax(&self) -> Syntax {
        match self {
            Self::Top => op("top", []),
            Self::Bot => op("bot", []),
            Self::MeetsReq => op("meets_req", []),
            Self::ScopeMatches => op("scope_matches", []),
            Self::And(children) => variadic("and", children),
            Self::Or(children) => variadic("or", children),
            Self::Not(inner) => op("not", [inner.syntax()]),
            Self::Is(field) => op("is", [text(field.name())]),
            Self::Cmp(field, rel, number) => op("cmp", [text(field.name()), text(rel.name()), num(*number)]),
            Self::TierEq(tier) => op("tier_eq", [text(tier)]),
            Self::MinTier(tier, _) => op("min_tier", [text(tier)]),
            Self::FamilyEq(family) => op("family_eq", [text(family)]),
            Self::ProviderEq(provider) => op("provider_eq", [text(provider)]),
            Self::ServedByEq(peer) => op("served_by_eq", [text(peer)]),
            Self::HasCap(capability) => op("has_cap", [text(capability)]),
        }
    }
}

impl Written for Scorer {
    fn syntax(&self) -> Syntax {
        match self {
            Self::Zero => op("zero", []),
            Self::Add(children) => variadic("add", children),
            Self::Scale(weight, inner) => op("scale", [num(*weight), inner.syntax()]),
            Self::Gate(pred, inner) => op("gate", [pred.syntax(), inner.syntax()]),
            Self::Neg(inner) => op("neg", [inner.syntax()]),
            Self::Normalize(inner) => op("normalize", [inner.syntax()]),
            Self::Clamp(bounds, inner) => op("clamp", [num(bounds.low), num(bounds.high), inner.syntax()]),
            Self::Field(field) => op("field", [text(field.name())]),
            Self::Lit(number) => op("lit", [num(*number)]),
        }
    }
}

impl Written for Selector {
    fn syntax(&self) -> Syntax {
        match self {
            Self::Argmax => op("argmax", []),
            Self::Ordered => op("ordered", []),
            Self::Sample(temperature) => op("sample", [num(*temperature)]),
            Self::Chain(chain) => op("chain", [Syntax::Param(chain.written.clone())]),
            Self::TopK(k, inner) => op("top_k", [num(*k), inner.syntax()]),
            Self::Prefer(pred, inner) => op("prefer", [pred.syntax(), inner.syntax()]),
        }
    }
}

impl Written for Xform {
    fn syntax(&self) -> Syntax {
        match self {
            Self::Id => op("id", []),
            Self::Seq(steps) => variadic("seq", steps),
            Self::SetParam(name, value) => op("set_param", [text(name), Syntax::Param(value.clone())]),
            Self::InjectSeed(name) => op("inject_seed", [text(name)]),
            Self::ClampParam(name, bounds) => {
                op("clamp_param", [text(name), num(bounds.low), num(bounds.high)])
            }
            Self::Jitter(name, amount) => op("jitter", [text(name), num(*amount)]),
            Self::FilterText(recipe) => op("filter_text", [Syntax::Param(recipe.clone())]),
            Self::FilterImage(recipe) => op("filter_image", [Syntax::Param(recipe.clone())]),
            Self::Custom(custom) => op("custom", [text(&custom.name)]),
            Self::When(pred, inner) => op("when", [pred.syntax(), inner.syntax()]),
        }
    }
}
